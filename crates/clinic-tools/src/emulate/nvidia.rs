//! `--emulate nvidia`: the queries of cl_nv_device_attribute_query.

use clinic_sema::target::Vendor;
use opencl_sys::*;

use super::device::{RealDevice, uint};

// The driver answers these two, though the extension's text does not list them.
const CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV: u32 = 0x4007;
const CL_DEVICE_PCI_DOMAIN_ID_NV: u32 = 0x400a;

pub(super) fn attribute(device: RealDevice, name: u32) -> Option<Vec<u8>> {
    let address = || device.pci_address();
    Some(uint(match name {
        // For Volta, programs choose the `.sync` forms of PTX, which say which lanes take part.
        CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV => 7,
        CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV | CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV => 0,
        CL_DEVICE_REGISTERS_PER_BLOCK_NV => 1 << 16,
        CL_DEVICE_WARP_SIZE_NV => Vendor::Nvidia.width().into(),
        CL_DEVICE_GPU_OVERLAP_NV | CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV => 1,
        CL_DEVICE_INTEGRATED_MEMORY_NV => device.number(CL_DEVICE_HOST_UNIFIED_MEMORY).unwrap_or(0),
        CL_DEVICE_PCI_DOMAIN_ID_NV => address().domain,
        CL_DEVICE_PCI_BUS_ID_NV => address().bus,
        CL_DEVICE_PCI_SLOT_ID_NV => address().device << 3 | address().function,
        _ => return None,
    }))
}
