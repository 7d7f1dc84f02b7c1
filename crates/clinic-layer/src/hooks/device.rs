//! Platforms and devices, with what Clinic emulates added to their answers.
//!
//! The hooks have the contracts of `clGetPlatformInfo` and `clGetDeviceInfo`.

use std::ffi::c_void;

use opencl_sys::*;

use super::{amd, sub_groups};
use crate::driver::Driver;
use crate::info::{self, Answer};
use crate::tell::SETTINGS;

pub(super) unsafe fn platform_info(
    driver: &Driver,
    platform: cl_platform_id,
    name: cl_uint,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    let answer = driver.platform_info(platform, name).ok().and_then(|real| match name {
        CL_PLATFORM_EXTENSIONS => Some(extension_names(&real, &amd::EXTENSIONS)),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => Some(versioned_extensions(real, &amd::EXTENSIONS)),
        _ => amd::platform_answer(name),
    });
    // SAFETY: the application's arguments, unchanged.
    unsafe {
        match answer {
            Some(answer) => Answer::new(size, value, size_ret).bytes(&answer),
            None => driver.clGetPlatformInfo(platform, name, size, value, size_ret),
        }
    }
}

pub(super) unsafe fn device_info(
    driver: &Driver,
    device: cl_device_id,
    name: cl_uint,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    let of_amd = amd::EXTENSIONS.into_iter().filter(|_| SETTINGS.emulates_amd);
    let added: Vec<_> = of_amd.chain(sub_groups::extensions()).collect();
    let real = || driver.device_info(device, name).ok();
    let answer = match name {
        _ if added.is_empty() => None,
        CL_DEVICE_EXTENSIONS => real().map(|real| extension_names(&real, &added)),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => real().map(|real| versioned_extensions(real, &added)),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => sub_groups::most_in_a_group(driver, device),
        _ if SETTINGS.emulates_amd => amd::device_answer(driver, device, name),
        _ => None,
    };
    // SAFETY: the application's arguments, unchanged.
    unsafe {
        match answer {
            Some(answer) => Answer::new(size, value, size_ret).bytes(&answer),
            None => driver.clGetDeviceInfo(device, name, size, value, size_ret),
        }
    }
}

fn extension_names(real: &[u8], added: &[&str]) -> Vec<u8> {
    let real = info::text(real);
    let mut names: Vec<_> = real.split_whitespace().filter(|name| !added.contains(name)).collect();
    names.extend(added);
    // Programs search for a name with the space after it, which AMD's list ends in.
    (names.join(" ") + " \0").into_bytes()
}

/// A list of `cl_name_version`.
fn versioned_extensions(mut list: Vec<u8>, added: &[&str]) -> Vec<u8> {
    const VERSION_1_0: u32 = 1 << 22;
    for &name in added {
        if !list
            .chunks(size_of::<cl_name_version>())
            .any(|entry| entry.get(4..).is_some_and(|listed| info::text(listed) == name))
        {
            let end = list.len() + size_of::<cl_name_version>();
            list.extend(VERSION_1_0.to_ne_bytes().into_iter().chain(name.bytes()));
            list.resize(end, 0);
        }
    }
    list
}
