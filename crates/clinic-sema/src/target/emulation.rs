//! What `clinic run --emulate` claims for a device. The host's queries and the compiler's macros both
//! come from here, so that they agree.

use serde::{Deserialize, Serialize};

use super::Target;

/// The extensions of AMD whose functions Clinic can supply.
pub const AMD_EXTENSIONS: [&str; 2] = ["cl_amd_media_ops", "cl_amd_media_ops2"];
/// Those that `--emulate sub-groups` claims.
pub const SUB_GROUP_EXTENSIONS: [&str; 10] = [
    "cl_khr_subgroups",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_intel_subgroups",
];
/// What `--emulate intel` claims besides [`SUB_GROUP_EXTENSIONS`].
const INTEL_EXTENSIONS: [&str; 6] = [
    "cl_intel_required_subgroup_size",
    "cl_intel_subgroups_char",
    "cl_intel_subgroups_long",
    "cl_intel_subgroups_short",
    "cl_khr_fp16",
    "cl_khr_integer_dot_product",
];
const INTEL_FEATURES: [&str; 3] = [
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    "__opencl_c_subgroups",
];
const NVIDIA_EXTENSIONS: [&str; 2] = ["cl_nv_compiler_options", "cl_nv_pragma_unroll"];
/// The macro by which programs know NVIDIA's compiler.
const NVIDIA_VERSION: &str = "__NV_CL_C_VERSION";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Vendor {
    Amd,
    Intel,
    Nvidia,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Emulation {
    pub vendor: Option<Vendor>,
    pub sub_groups: bool,
}

impl Vendor {
    /// The lanes of a sub-group, in a kernel that requires no size.
    pub fn width(self) -> u32 {
        match self {
            Self::Amd => 64,
            Self::Intel | Self::Nvidia => 32,
        }
    }

    /// The extension with its queries, which only its own devices have.
    pub fn attribute_extension(self) -> &'static str {
        match self {
            Self::Amd => "cl_amd_device_attribute_query",
            Self::Intel => "cl_intel_device_attribute_query",
            Self::Nvidia => "cl_nv_device_attribute_query",
        }
    }

    fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Amd => &AMD_EXTENSIONS,
            Self::Intel => &INTEL_EXTENSIONS,
            Self::Nvidia => &NVIDIA_EXTENSIONS,
        }
    }
}

impl Emulation {
    /// Whether devices claim the extensions for sub-groups from the start.
    pub fn has_sub_groups(self) -> bool {
        self.sub_groups || self.vendor == Some(Vendor::Intel)
    }

    pub fn extensions(self) -> impl Iterator<Item = &'static str> {
        let of_vendor = self.vendor.into_iter().flat_map(|vendor| {
            vendor.extensions().iter().copied().chain([vendor.attribute_extension()])
        });
        of_vendor.chain(SUB_GROUP_EXTENSIONS.into_iter().filter(move |_| self.has_sub_groups()))
    }

    /// The optional features of OpenCL C 3.0.
    pub fn features(self) -> impl Iterator<Item = &'static str> {
        INTEL_FEATURES.into_iter().filter(move |_| self.vendor == Some(Vendor::Intel))
    }

    /// What is defined for a program that tests it.
    pub fn macros(self) -> Vec<&'static str> {
        let is_nvidia = self.vendor == Some(Vendor::Nvidia);
        // Of the three compilers, only NVIDIA's has a macro for its queries.
        let extensions = self.extensions().filter(|name| is_nvidia || !name.ends_with("_query"));
        extensions.chain(self.features()).chain(is_nvidia.then_some(NVIDIA_VERSION)).collect()
    }
}

/// What one of [`Emulation::macros`] stands for.
pub fn emulated_value(name: &str) -> &'static str {
    if name == NVIDIA_VERSION { "__OPENCL_C_VERSION__" } else { "1" }
}

impl Target {
    /// Emulates a device of `vendor` by defining `macros`. Returns those that the device lacked.
    pub fn emulate(
        &mut self,
        vendor: Option<Vendor>,
        macros: &[&'static str],
    ) -> Vec<&'static str> {
        self.emulated = vendor.filter(|vendor| !self.offers(vendor.attribute_extension()));
        let mut lacking = macros.to_vec();
        lacking.retain(|&name| !self.offers(name) && !self.macros.contains_key(name));
        let definition = |&name: &&str| (name.to_owned(), Some(emulated_value(name).to_owned()));
        self.macros.extend(lacking.iter().map(definition));
        lacking
    }
}
