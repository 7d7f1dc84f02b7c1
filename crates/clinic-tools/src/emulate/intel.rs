//! `--emulate intel`: the queries of Intel's extensions, and of Khronos's that are claimed with them.

use opencl_sys::*;

use super::device::{RealDevice, size, uint};

const SUB_GROUP_SIZES: [u64; 3] = [8, 16, 32];
/// A `cl_device_integer_dot_product_acceleration_properties_khr` has this many flags.
const ACCELERATIONS: usize = 6;
const PACKED_ACCELERATIONS: u32 =
    CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR;

/// The answers that take the place of the device's own.
pub(super) fn replacement(device: RealDevice, name: u32) -> Option<Vec<u8>> {
    let lacks_half = || !device.offers("cl_khr_fp16");
    Some(match name {
        // Programs such as llama.cpp know Intel's devices by their names alone.
        CL_DEVICE_NAME => {
            let real = device.text(name).filter(|real| !real.contains("Intel"))?;
            format!("{real} (emulating Intel)\0").into_bytes()
        }
        CL_DEVICE_SUB_GROUP_SIZES_INTEL => SUB_GROUP_SIZES.map(size).concat(),
        CL_DEVICE_HALF_FP_CONFIG if lacks_half() => {
            (CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN | CL_FP_DENORM).to_ne_bytes().to_vec()
        }
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF
            if lacks_half() =>
        {
            uint(1)
        }
        _ => return None,
    })
}

/// The device is described as one slice, whose sub-slices are its compute units.
pub(super) fn attribute(device: RealDevice, name: u32) -> Option<Vec<u8>> {
    Some(match name {
        CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL => {
            uint(device.number(CL_DEVICE_MAX_COMPUTE_UNITS)?)
        }
        CL_DEVICE_NUM_SLICES_INTEL
        | CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL
        | CL_DEVICE_NUM_THREADS_PER_EU_INTEL => uint(1),
        // No generation is claimed, lest a program choose that generation's instructions.
        CL_DEVICE_IP_VERSION_INTEL | CL_DEVICE_ID_INTEL => uint(0),
        CL_DEVICE_FEATURE_CAPABILITIES_INTEL => 0u64.to_ne_bytes().to_vec(),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR => {
            let inputs = CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR
                | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR;
            inputs.to_ne_bytes().to_vec()
        }
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR | PACKED_ACCELERATIONS => {
            uint(0).repeat(ACCELERATIONS)
        }
        _ => return None,
    })
}
