//! What a device and its compiler offer.

mod emulation;
mod profile;

use std::collections::{BTreeMap, BTreeSet};

use clinic_syntax::{Options, Version};
use serde::{Deserialize, Serialize};

pub use self::emulation::{
    AMD_EXTENSIONS, Emulation, SUB_GROUP_EXTENSIONS, Vendor, emulated_value,
};
pub use self::profile::{Description, known};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// `None` for the language itself, which is no one device.
    pub name: Option<String>,
    /// Extensions, and optional features of OpenCL C 3.0, by the names of their macros.
    pub capabilities: BTreeSet<String>,
    /// The versions of OpenCL C that it advertises, from the oldest.
    pub standards: Vec<Version>,
    pub address_bits: u32,
    /// In bytes.
    pub local_memory: u64,
    pub constant_memory: u64,
    /// Macros that the compiler defines, or with `None` lacks, where the language would say otherwise.
    pub macros: BTreeMap<String, Option<String>>,
    /// What the compiler has answered to uses of `__has_builtin` and its kin.
    pub operators: BTreeMap<String, i128>,
    pub compiler: Compiler,
    /// Built-in functions that the device lacks, and that a repair provides.
    pub supplied: BTreeSet<String>,
    /// The vendor that the device passes for, if that is not its own.
    pub emulated: Option<Vendor>,
    /// It is a real device that is known to be a CPU.
    pub is_cpu: bool,
    /// The compiler makes an object, which other units may call into and define functions for.
    pub makes_object: bool,
}

/// What no query tells about a vendor's compiler.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Compiler {
    /// The version that it reads without `-cl-std`, if that is not 1.2.
    #[serde(with = "profile::optional_version", skip_serializing_if = "Option::is_none")]
    pub default_standard: Option<Version>,
    /// The version as which it reads all earlier ones.
    #[serde(with = "profile::optional_version", skip_serializing_if = "Option::is_none")]
    pub least_standard: Option<Version>,
    /// Capabilities that work although they have no macro. Features work from OpenCL C 2.0 on.
    pub unadvertised: Vec<String>,
    /// Capabilities that do not work although they have a macro.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub broken: Vec<String>,
    /// The language of its `asm` statements: `ptx`, `gcn`, `visa` or `x86`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assembly: Option<String>,
    /// How the names of its own built-in functions begin.
    pub builtins: Vec<String>,
    /// How its own build options begin.
    pub options: Vec<String>,
    /// Standard options that it refuses.
    pub refused_options: Vec<String>,
    pub quirks: Vec<Quirk>,
    /// By the version of OpenCL C, such as `1.2`. Those before 1.2 are like it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub versions: BTreeMap<String, Exceptions>,
}

/// How a compiler's capabilities differ under one version of OpenCL C.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Exceptions {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub lacks: BTreeSet<String>,
    /// Features that it has, with their macros, although that version knows none.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub adds: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub broken: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unadvertised: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Quirk {
    /// A parameter written as an array points to private memory, even where pointers are generic.
    PrivateArrayParameters,
    /// As in C99, a function that is only `inline` is not defined for calls that are not inlined.
    C99Inline,
    /// The names of built-in functions are macros, which rename a kernel of the same name too.
    BuiltinsAreMacros,
    /// Before OpenCL C 3.0, the `...` of a macro must have a name.
    VariadicsNeedNames,
    /// The driver may crash on a path with a space, even in quotes.
    SplitsQuotedPaths,
    /// Headers are looked for in the working folder before the `-I` folders.
    WorkingFolderFirst,
    /// `half` needs no pragma.
    HalfWithoutPragma,
    /// `asm` and `typeof` are keywords only with their underscores.
    NoGnuKeywords,
    /// It aborts on `long long`.
    NoWideIntegers,
    /// A program's function hides the built-in one with the same name and parameters.
    BuiltinsCanBeHidden,
    NoRecursion,
}

const KHRONOS_EXTENSIONS: &[&str] = &[
    "cl_khr_3d_image_writes",
    "cl_khr_byte_addressable_store",
    "cl_khr_depth_images",
    "cl_khr_extended_bit_ops",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_gl_msaa_sharing",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_integer_dot_product",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_mipmap_image",
    "cl_khr_mipmap_image_writes",
    "cl_khr_srgb_image_writes",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_subgroups",
];

/// Part of OpenCL C 2.0, and optional in 3.0.
pub(crate) const FEATURES_OF_2_0: &[&str] = &[
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_device_enqueue",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_pipes",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_work_group_collective_functions",
];

/// Part of OpenCL C 3.1, and optional before.
pub(crate) const PROMOTED_IN_3_1: &[&str] = &[
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    "__opencl_c_subgroups",
    "cl_khr_extended_bit_ops",
    "cl_khr_integer_dot_product",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
];

const FEATURES_OF_3_0: &[&str] = &["__opencl_c_fp64", "__opencl_c_int64", "__opencl_c_subgroups"];

impl Default for Target {
    /// The language itself: every Khronos extension and optional feature, and no vendor's.
    fn default() -> Self {
        Self::new([KHRONOS_EXTENSIONS, FEATURES_OF_2_0, FEATURES_OF_3_0].concat(), 64)
    }
}

impl Target {
    /// The memory sizes are the least that OpenCL allows a device.
    pub fn new(
        capabilities: impl IntoIterator<Item = impl Into<String>>,
        address_bits: u32,
    ) -> Self {
        Self {
            name: None,
            capabilities: capabilities.into_iter().map(Into::into).collect(),
            standards: Version::ALL.into(),
            address_bits,
            local_memory: 32 << 10,
            constant_memory: 64 << 10,
            macros: BTreeMap::new(),
            operators: BTreeMap::new(),
            compiler: Compiler::default(),
            supplied: BTreeSet::new(),
            emulated: None,
            is_cpu: false,
            makes_object: false,
        }
    }

    /// The version of OpenCL C that a program is read as.
    pub fn version(&self, options: &Options) -> Version {
        let Compiler { default_standard, least_standard, .. } = self.compiler;
        let named = default_standard.filter(|_| !options.names_version).unwrap_or(options.version);
        named.max(least_standard.unwrap_or(named))
    }

    /// The release of Clang that the compiler is built on, where that is known.
    pub fn clang_release(&self) -> Option<u32> {
        self.macros.get("__clang_major__")?.as_ref()?.parse().ok()
    }

    pub fn has(&self, quirk: Quirk) -> bool {
        self.compiler.quirks.contains(&quirk)
    }

    pub fn offers(&self, capability: &str) -> bool {
        self.capabilities.contains(capability)
    }
}
