//! Makes platforms, devices and kernels answer for what Clinic's repairs supply: AMD's extensions under
//! `--emulate amd`, and sub-groups under `--emulate sub-groups` or once a program has been given them.

mod amd;
mod sub_groups;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clinic_host::driver::decode;
use clinic_host::{Call, CallContext, Launcher, Query, Reply, Result, Subject, Tool, Topics};
use clinic_rules::SUB_GROUP_EXTENSIONS;
use opencl_sys::*;

struct Emulation {
    of_amd: bool,
    of_sub_groups: bool,
    has_supplied_sub_groups: AtomicBool,
}

/// Any build may be given sub-groups, so this tool is always there.
pub(crate) fn start(launcher: &Launcher) -> Option<Box<dyn Tool>> {
    Some(Box::new(Emulation {
        of_amd: launcher.settings().emulates_amd,
        of_sub_groups: launcher.settings().emulates_sub_groups,
        has_supplied_sub_groups: false.into(),
    }))
}

impl Tool for Emulation {
    fn topics(&self) -> Topics {
        Topics::DEVICES | Topics::PROGRAMS
    }

    fn observe(&self, cx: &CallContext, call: &Call, result: Result<Reply>) {
        if let (Call::Build { request, .. }, Ok(_)) = (call, result)
            && let Some(stand_in) = cx.model.get(request.program).and_then(|it| it.stand_in())
            && stand_in.repaired.sub_groups().is_some()
        {
            self.has_supplied_sub_groups.store(true, Relaxed);
        }
    }

    fn answer(&self, cx: &CallContext, query: &Query) -> Option<Result<Vec<u8>>> {
        let real = || cx.driver.query(query.subject, query.name).ok();
        let of_amd = amd::EXTENSIONS.into_iter().filter(|_| self.of_amd);
        let has_sub_groups = self.sub_group_extensions().next().is_some();
        let answer = match (query.subject, query.name) {
            _ if !self.of_amd && !has_sub_groups => None,
            (Subject::Platform(_), name) if self.of_amd => match name {
                CL_PLATFORM_EXTENSIONS => Some(add_names(&real()?, of_amd)),
                CL_PLATFORM_EXTENSIONS_WITH_VERSION => Some(add_versioned_names(real()?, of_amd)),
                _ => real().and(amd::platform_answer(name)),
            },
            (Subject::Device(_), CL_DEVICE_EXTENSIONS) => {
                Some(add_names(&real()?, of_amd.chain(self.sub_group_extensions())))
            }
            (Subject::Device(_), CL_DEVICE_EXTENSIONS_WITH_VERSION) => {
                Some(add_versioned_names(real()?, of_amd.chain(self.sub_group_extensions())))
            }
            (Subject::Device(device), CL_DEVICE_MAX_NUM_SUB_GROUPS) => {
                has_sub_groups.then(|| sub_groups::most_in_a_group(cx.driver, device))?
            }
            (Subject::Device(device), name) if self.of_amd => {
                amd::device_answer(cx.driver, device, name)
            }
            (Subject::SubGroups(kernel, device), _) if has_sub_groups => {
                return sub_groups::kernel_answer(cx, kernel, device, query);
            }
            _ => None,
        };
        answer.map(Ok)
    }
}

impl Emulation {
    /// Intel's extension leads programs to code for its hardware, so that takes the user's word.
    fn sub_group_extensions(&self) -> impl Iterator<Item = &'static str> {
        let is_supplied = self.has_supplied_sub_groups.load(Relaxed);
        let is_claimed =
            move |name: &&str| self.of_sub_groups || (is_supplied && name.starts_with("cl_khr_"));
        SUB_GROUP_EXTENSIONS.into_iter().filter(is_claimed)
    }
}

fn add_names(real: &[u8], added: impl Iterator<Item = &'static str>) -> Vec<u8> {
    let (real, added) = (decode::text(real), Vec::from_iter(added));
    let mut names: Vec<_> = real.split_whitespace().filter(|name| !added.contains(name)).collect();
    names.extend(added);
    // Programs search for a name with the space after it, which AMD's list ends in.
    (names.join(" ") + " \0").into_bytes()
}

/// To a list of `cl_name_version`.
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
