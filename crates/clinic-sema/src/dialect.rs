//! The language that one program is written in: a target, under the program's options.

use std::collections::BTreeSet;
use std::ops::RangeBounds;

use clinic_syntax::{Options, Version};

use crate::Target;
use crate::target::{Exceptions, FEATURES_OF_2_0, PROMOTED_IN_3_1, Quirk};
use crate::types::{Scalar, Space};

#[derive(Clone)]
pub(crate) struct Dialect<'a> {
    pub(crate) target: &'a Target,
    pub(crate) options: &'a Options,
    pub(crate) version: Version,
    /// The capabilities that have macros.
    pub(crate) advertised: BTreeSet<&'a str>,
    capabilities: BTreeSet<&'a str>,
    /// What a pointer points into when its declaration does not say.
    pub(crate) default_space: Space,
    pub(crate) has_double: bool,
}

pub(crate) const GENERIC: &str = "__opencl_c_generic_address_space";
pub(crate) const PIPES: &str = "__opencl_c_pipes";
pub(crate) const BLOCKS: &str = "__opencl_c_device_enqueue";
pub(crate) const GLOBAL_VARIABLES: &str = "__opencl_c_program_scope_global_variables";
pub(crate) const READ_WRITE_IMAGES: &str = "__opencl_c_read_write_images";

impl<'a> Dialect<'a> {
    pub(crate) fn new(target: &'a Target, options: &'a Options) -> Self {
        let version = target.version(options);
        let offered = target.capabilities.iter().map(String::as_str);
        let mut capabilities: BTreeSet<_> = offered
            .filter(|name| version >= Version::Cl30 || !name.starts_with("__opencl_c_"))
            .collect();
        if version == Version::Cl20 {
            capabilities.extend(FEATURES_OF_2_0);
        }
        if version >= Version::Cl31 {
            capabilities.extend(PROMOTED_IN_3_1);
        }
        let exceptions = target.compiler.versions.get(&version.max(Version::Cl12).to_string());
        let listed = |list: fn(&Exceptions) -> &BTreeSet<String>| {
            exceptions.into_iter().flat_map(list).map(String::as_str)
        };
        listed(|it| &it.lacks).for_each(|name| _ = capabilities.remove(name));
        capabilities.extend(listed(|it| &it.adds));
        let advertised = capabilities.clone();
        listed(|it| &it.broken).for_each(|name| _ = capabilities.remove(name));
        capabilities.extend(listed(|it| &it.unadvertised));
        capabilities.retain(|name| !target.compiler.broken.iter().any(|broken| broken == name));
        capabilities.extend(
            target
                .compiler
                .unadvertised
                .iter()
                .map(String::as_str)
                .filter(|name| version >= Version::Cl20 || !name.starts_with("__opencl_c_")),
        );
        capabilities.extend(target.compiler.builtins.iter().map(String::as_str));
        let default_space =
            if capabilities.contains(GENERIC) { Space::Generic } else { Space::Private };
        let has_double = capabilities.contains("cl_khr_fp64");
        Self { target, options, version, advertised, capabilities, default_space, has_double }
    }

    /// The same on a device that computes in `half`.
    pub(crate) fn with_half(&self) -> Self {
        let mut dialect = self.clone();
        dialect.capabilities.insert("cl_khr_fp16");
        dialect.advertised.insert("cl_khr_fp16");
        dialect
    }

    pub(crate) fn has(&self, capability: &str) -> bool {
        self.capabilities.contains(capability)
    }

    /// Whether the compiler is known to be built on one of these releases of Clang.
    pub(crate) fn is_clang(&self, releases: impl RangeBounds<u32>) -> bool {
        self.target.clang_release().is_some_and(|release| releases.contains(&release))
    }

    /// What a parameter that is written as an array points into, when it does not say.
    pub(crate) fn array_parameter_space(&self) -> Space {
        if self.target.has(Quirk::PrivateArrayParameters) {
            Space::Private
        } else {
            self.default_space
        }
    }

    pub(crate) fn has_scalar(&self, scalar: Scalar) -> bool {
        match scalar {
            Scalar::Half => self.has("cl_khr_fp16"),
            Scalar::Double => self.has_double,
            _ => true,
        }
    }

    /// A compiler that takes `half` without advertising it has no built-in functions for it.
    pub(crate) fn has_functions_of(&self, scalar: Scalar) -> bool {
        self.has_scalar(scalar)
            && (scalar != Scalar::Half || self.advertised.contains("cl_khr_fp16"))
    }

    /// The scalar that `size_t` stands for.
    pub(crate) fn size(&self) -> Scalar {
        if self.target.address_bits == 32 { Scalar::UInt } else { Scalar::ULong }
    }
}
