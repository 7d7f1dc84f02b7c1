//! What a device's compiler offers.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// Extensions, and optional features of OpenCL C 3.0, by the names of their macros.
    pub capabilities: BTreeSet<String>,
    pub address_bits: u32,
    /// Macros that the compiler defines, or with `None` lacks, where the language would say otherwise.
    pub macros: BTreeMap<String, Option<String>>,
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

const FEATURES_OF_3_0: &[&str] = &["__opencl_c_fp64", "__opencl_c_int64", "__opencl_c_subgroups"];

impl Default for Target {
    /// The language itself: every Khronos extension and optional feature, and no vendor's.
    fn default() -> Self {
        Self::new([KHRONOS_EXTENSIONS, FEATURES_OF_2_0, FEATURES_OF_3_0].concat(), 64)
    }
}

impl Target {
    pub fn new(
        capabilities: impl IntoIterator<Item = impl Into<String>>,
        address_bits: u32,
    ) -> Self {
        Self {
            capabilities: capabilities.into_iter().map(Into::into).collect(),
            address_bits,
            macros: BTreeMap::new(),
        }
    }
}
