//! `--emulate amd`: platforms and devices answer as AMD's do.

use clinic_host::driver::decode;
use clinic_host::{DeviceId, Driver, Subject};
use opencl_sys::*;

const VENDOR: &[u8] = b"Advanced Micro Devices, Inc.\0";
const PLATFORM: &[u8] = b"AMD Accelerated Parallel Processing\0";
const VENDOR_ID: u32 = 0x1002;
pub(super) const EXTENSIONS: [&str; 3] =
    ["cl_amd_media_ops", "cl_amd_media_ops2", "cl_amd_device_attribute_query"];

pub(super) fn platform_answer(name: u32) -> Option<Vec<u8>> {
    match name {
        CL_PLATFORM_VENDOR => Some(VENDOR.to_vec()),
        CL_PLATFORM_NAME => Some(PLATFORM.to_vec()),
        _ => None,
    }
}

pub(super) fn device_answer(
    driver: &'static dyn Driver,
    device: DeviceId,
    name: u32,
) -> Option<Vec<u8>> {
    match (name, driver.query(Subject::Device(device), name)) {
        (CL_DEVICE_VENDOR, Ok(_)) => Some(VENDOR.to_vec()),
        (CL_DEVICE_VENDOR_ID, Ok(_)) => Some(VENDOR_ID.to_ne_bytes().to_vec()),
        (_, Err(CL_INVALID_VALUE)) => attribute(driver, device, name),
        _ => None,
    }
}

/// cl_amd_device_attribute_query, from what the real device tells. What has no counterpart there
/// gets the smallest value that a program can still divide by.
fn attribute(driver: &'static dyn Driver, device: DeviceId, name: u32) -> Option<Vec<u8>> {
    let real = |name| driver.device_number(device, name);
    let uint = |value: u64| (value as u32).to_ne_bytes().to_vec();
    let size = |value: u64| (value as usize).to_ne_bytes().to_vec();
    let warp = real(CL_DEVICE_WARP_SIZE_NV);
    Some(match name {
        CL_DEVICE_BOARD_NAME_AMD => driver.query(Subject::Device(device), CL_DEVICE_NAME).ok()?,
        CL_DEVICE_TOPOLOGY_AMD => topology(driver, device),
        // In KiB: the total, and the largest block. No other driver tells how much is in use.
        CL_DEVICE_GLOBAL_FREE_MEMORY_AMD => [
            size(real(CL_DEVICE_GLOBAL_MEM_SIZE)? >> 10),
            size(real(CL_DEVICE_MAX_MEM_ALLOC_SIZE)? >> 10),
        ]
        .concat(),
        CL_DEVICE_WAVEFRONT_WIDTH_AMD
        | CL_DEVICE_SIMD_WIDTH_AMD
        | CL_DEVICE_LOCAL_MEM_BANKS_AMD => uint(warp.unwrap_or(1)),
        CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD => size(real(CL_DEVICE_MAX_WORK_GROUP_SIZE)?),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_AMD => {
            size(real(CL_DEVICE_MAX_WORK_GROUP_SIZE)?.min(256))
        }
        CL_DEVICE_PREFERRED_CONSTANT_BUFFER_SIZE_AMD => {
            size(real(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)?)
        }
        CL_DEVICE_LOCAL_MEM_SIZE_PER_COMPUTE_UNIT_AMD => uint(real(CL_DEVICE_LOCAL_MEM_SIZE)?),
        CL_DEVICE_GLOBAL_MEM_CHANNEL_BANK_WIDTH_AMD => {
            uint(real(CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE)?.max(1))
        }
        CL_DEVICE_PROFILING_TIMER_OFFSET_AMD => 0u64.to_ne_bytes().to_vec(),
        CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD
        | CL_DEVICE_SIMD_INSTRUCTION_WIDTH_AMD
        | CL_DEVICE_GLOBAL_MEM_CHANNELS_AMD
        | CL_DEVICE_GLOBAL_MEM_CHANNEL_BANKS_AMD
        | CL_DEVICE_AVAILABLE_ASYNC_QUEUES_AMD => uint(1),
        // No generation is claimed, lest a program choose that generation's assembly.
        CL_DEVICE_GFXIP_MAJOR_AMD
        | CL_DEVICE_GFXIP_MINOR_AMD
        | CL_DEVICE_PCIE_ID_AMD
        | CL_DEVICE_THREAD_TRACE_SUPPORTED_AMD => uint(0),
        _ => return None,
    })
}

/// A `cl_device_topology_amd`: its type, 17 unused bytes, then the bus, device and function.
fn topology(driver: &'static dyn Driver, device: DeviceId) -> Vec<u8> {
    const PCIE: u32 = 1;
    let bus_info =
        driver.query(Subject::Device(device), CL_DEVICE_PCI_BUS_INFO_KHR).unwrap_or_default();
    let field =
        |index: usize| bus_info.chunks(4).nth(index).and_then(decode::number).unwrap_or(0) as u8;
    PCIE.to_ne_bytes().into_iter().chain([0; 17]).chain([1, 2, 3].map(field)).collect()
}
