//! The tools that watch an application. Each folder is one, and knows only `clinic_host`.

#![forbid(unsafe_code)]

mod capture;
mod device;
mod emulate;
mod host_checks;
mod profile;
mod repair;
mod sanitize;

use clinic_host::{Launcher, Tool};

/// Gives the tool if the user has asked for it.
type Start = fn(&Launcher) -> Option<Box<dyn Tool>>;

/// In order from the application to the driver. With this order no other tool is shown a released object, the
/// checks and the capture see calls after their repair, and the profile times the checked launch.
#[rustfmt::skip]
const TOOLS: &[Start] = &[
    host_checks::releases,
    device::start,
    repair::empty_platform::start,
    repair::default_device::start,
    repair::long_name::start,
    repair::argument_width::start,
    repair::lossy_image::start,
    repair::zeros::start,
    repair::group_size::start,
    repair::missing_flush::start,
    host_checks::hazards,
    host_checks::access_flags,
    host_checks::argument_types,
    host_checks::leaks,
    emulate::start,
    capture::start,
    profile::start,
    sanitize::start,
];

pub fn start(launcher: &Launcher) -> Vec<Box<dyn Tool>> {
    TOOLS.iter().filter_map(|start| start(launcher)).collect()
}
