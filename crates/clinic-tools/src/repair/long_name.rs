//! Cuts a name short that is too long for the program's buffer. Lists, such as that of extensions, are
//! never cut, since a part of one says something else than the whole.

use std::collections::HashSet;
use std::sync::Mutex;

use clinic_host::driver::decode;
use clinic_host::{CallContext, Launcher, Query, Subject, Tool, Topics, lock};
use clinic_protocol::repairs::LONG_NAME;
use clinic_report::{Report, Severity};
use opencl_sys::*;

use super::Notes;

/// A program that offers fewer bytes is trying whether they are enough.
const LEAST_ROOM: usize = 8;
/// The same for one that asks for the size too, and so is likelier to try again.
const LEAST_ROOM_WITH_SIZE: usize = 32;
/// Programs parse the number of a version, so there must be room for `OpenCL C 1.2 `.
const LEAST_ROOM_OF_VERSION: usize = 14;
/// How far above this frame the caller's own arrays are looked for.
const CALLERS_FRAMES: usize = 1 << 20;

struct LongName {
    notes: Notes,
    /// The queries that have been left to fail. The program survived that, so later ones are left too.
    refused: Mutex<HashSet<&'static str>>,
}

pub(crate) fn start(launcher: &Launcher) -> Option<Box<dyn Tool>> {
    Some(Box::new(LongName { notes: Notes::new(launcher), refused: Mutex::default() }))
}

impl Tool for LongName {
    fn topics(&self) -> Topics {
        Topics::DEVICES
    }

    fn shorten(&self, cx: &CallContext, query: &Query, whole: &[u8]) -> Option<Vec<u8>> {
        let (name, room) = (name_of(query)?, query.room);
        let least_room = match query.wants_size {
            true => LEAST_ROOM_WITH_SIZE,
            false if name.ends_with("VERSION") => LEAST_ROOM_OF_VERSION,
            false => LEAST_ROOM,
        };
        let is_trial = room < least_room || !is_fixed(query.host_address);
        if is_trial || lock(&self.refused).contains(name) {
            lock(&self.refused).insert(name);
            return None;
        }
        let text = decode::text(whole);
        let kept = &text[..text.floor_char_boundary(room - 1)];
        self.notes.once(name, || {
            let (size, function) = (whole.len(), cx.function);
            let message = format!(
                "Clinic cut {name} short: it has {size} bytes, and the program's buffer {room}"
            );
            Report::new(Severity::Note, LONG_NAME, message)
                .note(format!("the program got \"{kept}\""))
                .help(format!("ask `{function}` for the size first"))
        });
        Some([kept.as_bytes(), &[0]].concat())
    }
}

/// Whether a buffer is on the caller's stack or among a file's variables. One on the heap may be
/// doubled until the answer fits.
fn is_fixed(address: usize) -> bool {
    let here = (&raw const address).addr();
    (here..here + CALLERS_FRAMES).contains(&address)
        || clinic_os::library::file_at(address).is_some()
}

fn name_of(query: &Query) -> Option<&'static str> {
    Some(match (query.subject, query.name) {
        (Subject::Platform(_), CL_PLATFORM_NAME) => "CL_PLATFORM_NAME",
        (Subject::Platform(_), CL_PLATFORM_VENDOR) => "CL_PLATFORM_VENDOR",
        (Subject::Platform(_), CL_PLATFORM_VERSION) => "CL_PLATFORM_VERSION",
        (Subject::Device(_), CL_DEVICE_NAME) => "CL_DEVICE_NAME",
        (Subject::Device(_), CL_DEVICE_VENDOR) => "CL_DEVICE_VENDOR",
        (Subject::Device(_), CL_DEVICE_VERSION) => "CL_DEVICE_VERSION",
        (Subject::Device(_), CL_DRIVER_VERSION) => "CL_DRIVER_VERSION",
        (Subject::Device(_), CL_DEVICE_OPENCL_C_VERSION) => "CL_DEVICE_OPENCL_C_VERSION",
        (Subject::Device(_), CL_DEVICE_BOARD_NAME_AMD) => "CL_DEVICE_BOARD_NAME_AMD",
        _ => return None,
    })
}
