//! The host's queries about sub-groups, for programs that have Clinic's.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};

use clinic_rules::{SUB_GROUP_EXTENSIONS, SubGroups};
use opencl_sys::*;

use crate::driver::Driver;
use crate::info::Answer;
use crate::tell::SETTINGS;
use crate::{build, programs};

static ARE_SUPPLIED: AtomicBool = AtomicBool::new(false);

/// From now on, devices say that they have sub-groups.
pub(crate) fn note_supplied() {
    ARE_SUPPLIED.store(true, Ordering::Relaxed);
}

/// The extensions to add to a device's own. Intel's leads programs to code for its hardware, so it
/// takes the user's word.
pub(super) fn extensions() -> impl Iterator<Item = &'static str> {
    let is_claimed = |name: &&str| {
        SETTINGS.emulates_sub_groups
            || (ARE_SUPPLIED.load(Ordering::Relaxed) && name.starts_with("cl_khr_"))
    };
    SUB_GROUP_EXTENSIONS.into_iter().filter(is_claimed)
}

/// `CL_DEVICE_MAX_NUM_SUB_GROUPS`, for a device that has none of its own.
pub(super) fn most_in_a_group(driver: &Driver, device: cl_device_id) -> Option<Vec<u8>> {
    extensions()
        .next()
        .filter(|_| driver.device_number(device, CL_DEVICE_MAX_NUM_SUB_GROUPS).unwrap_or(0) == 0)?;
    let items = driver.device_number(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)? as u32;
    // With one work-item each, as a program may require, a group has the most.
    Some(items.to_ne_bytes().to_vec())
}

/// Has the contract of `clGetKernelSubGroupInfo`, whose extension form has the same arguments.
#[allow(clippy::too_many_arguments)]
pub(super) unsafe fn kernel_info(
    driver: &Driver,
    kernel: cl_kernel,
    device: cl_device_id,
    name: cl_uint,
    input_size: usize,
    input: *const c_void,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    let Some((device, sub_groups)) = supplied(driver, kernel, device) else {
        let own = driver.0.clGetKernelSubGroupInfo.or(driver.0.clGetKernelSubGroupInfoKHR);
        // SAFETY: the application's arguments, unchanged.
        return own.map_or(CL_INVALID_OPERATION, |own| unsafe {
            own(kernel, device, name, input_size, input, size, value, size_ret)
        });
    };
    let count = if input.is_null() || !input_size.is_multiple_of(size_of::<usize>()) {
        0
    } else {
        input_size / size_of::<usize>()
    };
    // SAFETY: the application vouches that `input` holds `input_size` bytes.
    let given: Vec<usize> = (0..count.min(4))
        .map(|index| unsafe { input.cast::<usize>().add(index).read_unaligned() })
        .collect();
    let items = given.iter().fold(1usize, |items, &extent| items.saturating_mul(extent));
    let (most, target) = (driver.kernel_group_size(kernel, device), build::target(driver, device));
    let (lanes, full) =
        (|items| sub_groups.size_in(items, &target), sub_groups.size_in(0, &target));
    let answer = match (name, given.len()) {
        (CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, 1..=3) => vec![items.min(lanes(items))],
        (CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, 1..=3) => vec![items.div_ceil(lanes(items))],
        (CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, 1) => {
            let dimensions = (size / size_of::<usize>()).clamp(1, 3);
            let fits = (1..=most).contains(&items.saturating_mul(full));
            (if fits { [items * full, 1, 1] } else { [0; 3] })[..dimensions].to_vec()
        }
        (CL_KERNEL_MAX_NUM_SUB_GROUPS, _) => {
            vec![(1..=most).map(|items| items.div_ceil(lanes(items))).max().unwrap_or(0)]
        }
        (CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, _) => {
            vec![sub_groups.required_size().unwrap_or(0) as usize]
        }
        (CL_KERNEL_COMPILE_NUM_SUB_GROUPS, _) => vec![0],
        _ => return CL_INVALID_VALUE,
    };
    let bytes: Vec<_> = answer.into_iter().flat_map(usize::to_ne_bytes).collect();
    // SAFETY: the application's arguments, unchanged.
    unsafe { Answer::new(size, value, size_ret).bytes(&bytes) }
}

/// The device that is meant, and the kernel's sub-groups there, if Clinic answers for them.
fn supplied(
    driver: &Driver,
    kernel: cl_kernel,
    device: cl_device_id,
) -> Option<(cl_device_id, SubGroups)> {
    extensions().next()?;
    let (program, stand_in) = {
        let programs = programs::lock();
        let program = programs.program_of(kernel)?;
        (program, programs.get(program)?.stand_in.clone())
    };
    let device = Some(device)
        .filter(|device| !device.is_null())
        .or_else(|| driver.devices_of(program).pop())?;
    let target = build::target(driver, device);
    let of_program = stand_in.and_then(|stand_in| stand_in.repaired.sub_groups());
    let has_own = driver.device_number(device, CL_DEVICE_MAX_NUM_SUB_GROUPS) > Some(0)
        || target.offers("cl_khr_subgroups");
    Some((device, of_program.or((!has_own).then_some(SubGroups::ANY))?))
}
