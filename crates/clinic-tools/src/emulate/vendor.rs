//! Platforms, devices and kernels answer as the emulated vendor's do.

use clinic_host::{CallContext, KernelId, Query, Subject};
use clinic_sema::target::Vendor;
use opencl_sys::*;

use super::device::{RealDevice, size, uint};
use super::{amd, intel, nvidia, sub_groups};

struct Identity {
    platform: &'static str,
    name: &'static str,
    pci_id: u64,
}

fn identity(vendor: Vendor) -> Identity {
    let (platform, name, pci_id) = match vendor {
        Vendor::Amd => {
            ("AMD Accelerated Parallel Processing", "Advanced Micro Devices, Inc.", 0x1002)
        }
        Vendor::Intel => ("Intel(R) OpenCL Graphics", "Intel(R) Corporation", 0x8086),
        Vendor::Nvidia => ("NVIDIA CUDA", "NVIDIA Corporation", 0x10de),
    };
    Identity { platform, name, pci_id }
}

fn string(text: &str) -> Vec<u8> {
    text.bytes().chain([0]).collect()
}

pub(super) fn platform_answer(vendor: Vendor, name: u32) -> Option<Vec<u8>> {
    match name {
        CL_PLATFORM_VENDOR => Some(string(identity(vendor).name)),
        CL_PLATFORM_NAME => Some(string(identity(vendor).platform)),
        _ => None,
    }
}

pub(super) fn device_answer(vendor: Vendor, device: RealDevice, name: u32) -> Option<Vec<u8>> {
    let is_unknown = match device.query(name) {
        Ok(_) => false,
        Err(CL_INVALID_VALUE) => true,
        Err(_) => return None,
    };
    match (vendor, name) {
        (_, CL_DEVICE_VENDOR) => Some(string(identity(vendor).name)),
        (_, CL_DEVICE_VENDOR_ID) => Some(uint(identity(vendor).pci_id)),
        (Vendor::Intel, _)
            if !device.offers(vendor.attribute_extension())
                && let Some(answer) = intel::replacement(device, name) =>
        {
            Some(answer)
        }
        _ if !is_unknown => None,
        (Vendor::Amd, _) => amd::attribute(device, name),
        (Vendor::Intel, _) => intel::attribute(device, name),
        (Vendor::Nvidia, _) => nvidia::attribute(device, name),
    }
}

/// `CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE`, which programs take for the number of lanes.
pub(super) fn preferred_multiple(
    cx: &CallContext,
    vendor: Vendor,
    device: RealDevice,
    kernel: KernelId,
) -> Option<Vec<u8>> {
    let subject = Subject::WorkGroup(kernel, device.id);
    let most = device.driver.number(subject, CL_KERNEL_WORK_GROUP_SIZE)?;
    let largest = Query {
        input: [most as usize].into_iter().collect(),
        room: size_of::<usize>(),
        has_buffer: true,
        ..Query::new(
            Subject::SubGroups(kernel, device.id),
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE,
        )
    };
    let supplied = sub_groups::kernel_answer(cx, kernel, device.id, &largest, Some(vendor));
    supplied.and_then(Result::ok).or_else(|| {
        let is_vendors = device.offers(vendor.attribute_extension());
        (!is_vendors).then(|| size(most.min(vendor.width().into())))
    })
}
