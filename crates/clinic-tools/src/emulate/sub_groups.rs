//! The host's queries about sub-groups, for programs that have Clinic's.

use clinic_host::{CallContext, DeviceId, Driver, KernelId, Query, Result, Subject, build};
use clinic_rules::SubGroups;
use opencl_sys::*;

/// `CL_DEVICE_MAX_NUM_SUB_GROUPS`, for a device that has none of its own.
pub(super) fn most_in_a_group(driver: &'static dyn Driver, device: DeviceId) -> Option<Vec<u8>> {
    // With one work-item each, as a program may require, a group has the most.
    let items = driver.device_number(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)? as u32;
    (!counts_its_own(driver, device)).then(|| items.to_ne_bytes().to_vec())
}

fn counts_its_own(driver: &'static dyn Driver, device: DeviceId) -> bool {
    driver.device_number(device, CL_DEVICE_MAX_NUM_SUB_GROUPS) > Some(0)
}

/// `None` if the kernel has the device's own sub-groups.
pub(super) fn kernel_answer(
    cx: &CallContext,
    kernel: KernelId,
    device: DeviceId,
    query: &Query,
) -> Option<Result<Vec<u8>>> {
    let (driver, program) = (cx.driver, cx.model.get(kernel)?.program.clone()?);
    // A program for one device need not name it.
    let device = if device.0 == 0 { driver.devices_of(program.id).pop()? } else { device };
    let target = build::target(driver, device);
    let has_own = counts_its_own(driver, device) || target.offers("cl_khr_subgroups");
    let supplied = program.stand_in().and_then(|stand_in| stand_in.repaired.sub_groups());
    let sub_groups = supplied.or((program.is_source && !has_own).then_some(SubGroups::ANY))?;

    let items = query.input.iter().fold(1usize, |items, &size| items.saturating_mul(size));
    let most = driver.number(Subject::WorkGroup(kernel, device), CL_KERNEL_WORK_GROUP_SIZE);
    let (most, lanes) = (most.unwrap_or(0) as usize, |items| sub_groups.size_in(items, &target));
    let sizes = match (query.name, query.input.len()) {
        (CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, 1..=3) => vec![items.min(lanes(items))],
        (CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, 1..=3) => vec![items.div_ceil(lanes(items))],
        (CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, 1) => {
            let dimensions = (query.room / size_of::<usize>()).clamp(1, 3);
            let size = items.saturating_mul(lanes(0));
            (if (1..=most).contains(&size) { [size, 1, 1] } else { [0; 3] })[..dimensions].to_vec()
        }
        (CL_KERNEL_MAX_NUM_SUB_GROUPS, _) => {
            vec![(1..=most).map(|items| items.div_ceil(lanes(items))).max().unwrap_or(0)]
        }
        (CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, _) => {
            vec![sub_groups.required_size().unwrap_or(0) as usize]
        }
        (CL_KERNEL_COMPILE_NUM_SUB_GROUPS, _) => vec![0],
        _ => return Some(Err(CL_INVALID_VALUE)),
    };
    Some(Ok(sizes.into_iter().flat_map(usize::to_ne_bytes).collect()))
}
