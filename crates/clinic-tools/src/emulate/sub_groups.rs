//! Answers the host's queries about sub-groups, for programs whose sub-groups Clinic emulates.

use std::collections::HashMap;
use std::sync::OnceLock;

use clinic_host::model::KernelRecord;
use clinic_host::{CallContext, DeviceId, Driver, KernelId, Query, Result, Subject, build};
use clinic_rules::SubGroups;
use clinic_sema::target::Vendor;
use opencl_sys::*;

/// `CL_DEVICE_MAX_NUM_SUB_GROUPS`, for a device that has none of its own.
pub(super) fn most_in_a_group(driver: &'static dyn Driver, device: DeviceId) -> Option<Vec<u8>> {
    // A program may require sub-groups of one work-item, so the most is the size of the largest group.
    let items = driver.device_number(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)? as u32;
    (!counts_its_own(driver, device)).then(|| items.to_ne_bytes().to_vec())
}

fn counts_its_own(driver: &'static dyn Driver, device: DeviceId) -> bool {
    driver.device_number(device, CL_DEVICE_MAX_NUM_SUB_GROUPS) > Some(0)
}

/// Each kernel's `intel_reqd_sub_group_size`. It is attached to a recipe.
#[derive(Default)]
struct RequiredSizes(OnceLock<HashMap<String, u32>>);

fn required_size(cx: &CallContext, kernel: &KernelRecord, device: DeviceId) -> Option<u32> {
    let program = kernel.program.as_ref()?;
    let recipe = program.recipe(cx.driver, device).ok()?;
    let read = || {
        let mut sizes = HashMap::new();
        let units = recipe.units.iter();
        for reading in units.flat_map(|it| it.read(it.given(), cx.driver, program.context, device))
        {
            for function in reading.unit.tree.functions.iter() {
                let name = &reading.workspace.symbols[function.name.symbol];
                sizes.extend(function.sub_group_size.map(|size| (name.to_owned(), size)));
            }
        }
        sizes
    };
    recipe.attachments.get::<RequiredSizes>().0.get_or_init(read).get(&kernel.name).copied()
}

/// `None` if the kernel has the device's own sub-groups.
pub(super) fn kernel_answer(
    cx: &CallContext,
    kernel: KernelId,
    device: DeviceId,
    query: &Query,
    vendor: Option<Vendor>,
) -> Option<Result<Vec<u8>>> {
    let record = cx.model.get(kernel)?;
    let (driver, program) = (cx.driver, record.program.clone()?);
    // A program for one device need not name it.
    let device = if device.0 == 0 { driver.devices_of(program.id).pop()? } else { device };
    let target = build::target(driver, device);
    let has_own = counts_its_own(driver, device) || target.offers("cl_khr_subgroups");
    let has_source = !program.recipes().is_empty();
    let sub_groups = match program.sub_groups() {
        Some(all) if all.differ_between_kernels() => {
            all.of_kernel(required_size(cx, &record, device))
        }
        Some(all) => all,
        None if has_source && !has_own => match required_size(cx, &record, device) {
            Some(size) => SubGroups::of_size(size).of_kernel(Some(size)),
            None => vendor.map_or(SubGroups::ANY, |vendor| SubGroups::of_size(vendor.width())),
        },
        None => return None,
    };

    let items = query.input.iter().fold(1usize, |items, &size| items.saturating_mul(size));
    let most = driver.number(Subject::WorkGroup(kernel, device), CL_KERNEL_WORK_GROUP_SIZE);
    let (most, lanes) = (most.unwrap_or(0) as usize, |items| sub_groups.size_in(items, &target));
    let sizes = match (query.name, query.input.len()) {
        (CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, 1..=3) if sub_groups.have_fixed_maximum() => {
            vec![lanes(items)]
        }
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
