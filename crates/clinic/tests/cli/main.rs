//! Tests of the `clinic` command, on a real driver. `scripts/test` installs what they need.
//!
//! `CLINIC_TEST_DEVICE` chooses the device as `--device` does, and `CLINIC_TEST_BINARY` another `clinic`.

mod amd_functions;
mod amd_reference;
mod assembly;
mod binaries;
mod build;
mod call_repairs;
mod capture;
mod check;
mod commas;
mod compare;
mod doctor;
mod editor;
mod embedded;
mod emulate;
mod evidence;
mod files;
mod fix;
mod folders;
mod groups;
mod harness;
mod host;
mod intrinsics;
mod lanes;
mod launch;
mod launcher;
mod line_profile;
mod loaders;
mod manual;
mod options;
mod other_builds;
mod profile;
mod programs;
mod projects;
mod recordings;
mod repairs;
mod rules;
mod sarif;
mod supplied;
mod tables;
mod targets;
mod terminal;
mod tune;
mod watched;
