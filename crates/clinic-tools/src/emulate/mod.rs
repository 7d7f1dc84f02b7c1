//! Makes platforms, devices and kernels answer for what Clinic's repairs supply: all that `--emulate`
//! claims, and sub-groups once a program has been given them.

mod amd;
mod device;
mod intel;
mod nvidia;
mod sub_groups;
mod vendor;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clinic_host::driver::decode;
use clinic_host::{Call, CallContext, Launcher, Query, Reply, Result, Subject, Tool, Topics};
use clinic_sema::target::{Emulation, SUB_GROUP_EXTENSIONS, Vendor};
use opencl_sys::*;

use self::device::RealDevice;

struct Emulator {
    emulation: Emulation,
    has_supplied_sub_groups: AtomicBool,
}

/// Any build may be given sub-groups, so this tool is always there.
pub(crate) fn start(launcher: &Launcher) -> Option<Box<dyn Tool>> {
    let emulation = launcher.settings().emulation;
    Some(Box::new(Emulator { emulation, has_supplied_sub_groups: false.into() }))
}

impl Tool for Emulator {
    fn topics(&self) -> Topics {
        let always = Topics::DEVICES | Topics::PROGRAMS;
        // The queries about a kernel's groups belong to the topic of launches.
        if self.emulation.vendor.is_some() { always | Topics::LAUNCHES } else { always }
    }

    fn observe(&self, cx: &CallContext, call: &Call, result: Result<Reply>) {
        if let (Call::Build { request, .. }, Ok(_)) = (call, result)
            && cx.model.get(request.program).is_some_and(|it| it.sub_groups().is_some())
        {
            self.has_supplied_sub_groups.store(true, Relaxed);
        }
    }

    fn answer(&self, cx: &CallContext, query: &Query) -> Option<Result<Vec<u8>>> {
        let (driver, vendor) = (cx.driver, self.emulation.vendor);
        let real = || driver.query(query.subject, query.name).ok();
        let has_sub_groups =
            self.emulation.has_sub_groups() || self.has_supplied_sub_groups.load(Relaxed);
        let answer = match (query.subject, query.name) {
            _ if vendor.is_none() && !has_sub_groups => None,
            (Subject::Platform(_), name) => {
                let (vendor, real) = (vendor?, real()?);
                let added = Emulation { vendor: Some(vendor), sub_groups: false }.extensions();
                match name {
                    CL_PLATFORM_EXTENSIONS => Some(add_names(&real, added)),
                    CL_PLATFORM_EXTENSIONS_WITH_VERSION => Some(add_versioned_names(real, added)),
                    _ => vendor::platform_answer(vendor, name),
                }
            }
            (Subject::Device(_), CL_DEVICE_EXTENSIONS) => {
                Some(add_names(&real()?, self.extensions()))
            }
            (Subject::Device(_), CL_DEVICE_EXTENSIONS_WITH_VERSION) => {
                Some(add_versioned_names(real()?, self.extensions()))
            }
            (Subject::Device(_), CL_DEVICE_OPENCL_C_FEATURES) => {
                Some(add_versioned_names(real()?, self.emulation.features()))
            }
            (Subject::Device(device), CL_DEVICE_MAX_NUM_SUB_GROUPS) => {
                has_sub_groups.then(|| sub_groups::most_in_a_group(driver, device))?
            }
            (Subject::Device(id), name) => {
                vendor::device_answer(vendor?, RealDevice { driver, id }, name)
            }
            (Subject::WorkGroup(kernel, id), CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE) => {
                vendor::preferred_multiple(cx, vendor?, RealDevice { driver, id }, kernel)
            }
            (Subject::WorkGroup(..), CL_KERNEL_SPILL_MEM_SIZE_INTEL) => {
                (vendor? == Vendor::Intel).then(|| real().unwrap_or(0u64.to_ne_bytes().into()))
            }
            (Subject::SubGroups(kernel, device), _) if has_sub_groups => {
                return sub_groups::kernel_answer(cx, kernel, device, query, vendor);
            }
            _ => None,
        };
        answer.map(Ok)
    }
}

impl Emulator {
    fn extensions(&self) -> impl Iterator<Item = &'static str> {
        let is_unclaimed =
            self.has_supplied_sub_groups.load(Relaxed) && !self.emulation.has_sub_groups();
        // Intel's extension makes programs choose code for Intel's hardware, so it is claimed only under
        // `--emulate`.
        let is_supplied = move |name: &&str| is_unclaimed && name.starts_with("cl_khr_");
        self.emulation.extensions().chain(SUB_GROUP_EXTENSIONS.into_iter().filter(is_supplied))
    }
}

fn add_names(real: &[u8], added: impl Iterator<Item = &'static str>) -> Vec<u8> {
    let (real, added) = (decode::text(real), Vec::from_iter(added));
    let mut names: Vec<_> = real.split_whitespace().filter(|name| !added.contains(name)).collect();
    names.extend(added);
    // Programs search for a name with the space after it, which AMD's list ends in.
    (names.join(" ") + " \0").into_bytes()
}

/// Adds the missing names to a list of `cl_name_version`.
fn add_versioned_names(mut list: Vec<u8>, added: impl Iterator<Item = &'static str>) -> Vec<u8> {
    const VERSION_1_0: u32 = 1 << 22;
    for name in added {
        if !decode::versioned_names(&list).any(|(_, listed)| listed == name) {
            let end = list.len() + size_of::<cl_name_version>();
            list.extend(VERSION_1_0.to_ne_bytes().into_iter().chain(name.bytes()));
            list.resize(end, 0);
        }
    }
    list
}
