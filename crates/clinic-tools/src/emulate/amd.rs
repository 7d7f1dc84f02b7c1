//! `--emulate amd`: the queries of cl_amd_device_attribute_query.

use clinic_sema::target::Vendor;
use opencl_sys::*;

use super::device::{PciAddress, RealDevice, size, uint};

/// A value that the real device lacks is the smallest that a program can still divide by.
pub(super) fn attribute(device: RealDevice, name: u32) -> Option<Vec<u8>> {
    let real = |name| device.number(name);
    Some(match name {
        CL_DEVICE_BOARD_NAME_AMD => device.query(CL_DEVICE_NAME).ok()?,
        CL_DEVICE_TOPOLOGY_AMD => topology(device.pci_address()),
        // In KiB: the total, and the largest block. No other driver tells how much is in use.
        CL_DEVICE_GLOBAL_FREE_MEMORY_AMD => [
            size(real(CL_DEVICE_GLOBAL_MEM_SIZE)? >> 10),
            size(real(CL_DEVICE_MAX_MEM_ALLOC_SIZE)? >> 10),
        ]
        .concat(),
        CL_DEVICE_WAVEFRONT_WIDTH_AMD => uint(Vendor::Amd.width().into()),
        CL_DEVICE_SIMD_WIDTH_AMD | CL_DEVICE_LOCAL_MEM_BANKS_AMD => {
            uint(real(CL_DEVICE_WARP_SIZE_NV).unwrap_or(1))
        }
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
fn topology(PciAddress { bus, device, function, .. }: PciAddress) -> Vec<u8> {
    const PCIE: u64 = 1;
    [uint(PCIE), vec![0; 17], [bus, device, function].map(|field| field as u8).into()].concat()
}
