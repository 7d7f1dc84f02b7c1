//! What the profile calls a command or a build.

use clinic_host::Storage::{Address, Buffer, Image};
use clinic_host::{Action, BuildStep, Call, CallContext, Object, Reply, Result, Storage};
use clinic_protocol::{Timing, Work};

pub(super) fn of_command(cx: &CallContext, action: &Action) -> Work {
    let bytes = |size: [usize; 3], storages: &[Storage]| {
        let pixel = storages.iter().find_map(|storage| match *storage {
            Image(image) => Some(cx.memory(image).and_then(|it| it.image).map_or(0, |it| it.pixel)),
            _ => None,
        });
        size.into_iter().fold(pixel.unwrap_or(1), usize::saturating_mul)
    };
    let (name, bytes) = match *action {
        Action::Launch(ref launch) => {
            let (global, local) = (launch.range.global.to_vec(), launch.range.local.to_vec());
            return Work::Kernel { name: cx.kernel(launch.kernel).name.clone(), global, local };
        }
        Action::Copy { from, to, size } => {
            (name_of_copy(from.storage, to.storage), bytes(size, &[from.storage, to.storage]))
        }
        Action::Fill { to, size } => {
            (format!("fill {}", noun(to.storage)), bytes(size, &[to.storage]))
        }
        Action::Map { at, size, .. } => {
            (format!("map {}", noun(at.storage)), bytes(size, &[at.storage]))
        }
        Action::Unmap { .. } => ("unmap".to_owned(), 0),
        Action::Migrate(_) => ("migrate".to_owned(), 0),
        Action::Free(_) => ("free".to_owned(), 0),
    };
    Work::Transfer { name, bytes: bytes as u64 }
}

fn name_of_copy(from: Storage, to: Storage) -> String {
    match (from, to) {
        (Buffer(_) | Image(_), Address(_)) => format!("read {}", noun(from)),
        (Address(_), Buffer(_) | Image(_)) => format!("write {}", noun(to)),
        _ if noun(from) == noun(to) => format!("copy {}", noun(from)),
        _ => format!("copy {} to {}", noun(from), noun(to)),
    }
}

fn noun(storage: Storage) -> &'static str {
    match storage {
        Buffer(_) => "buffer",
        Image(_) => "image",
        Address(_) => "shared memory",
    }
}

/// `None` unless the call builds, compiles or links.
pub(super) fn of_build(cx: &CallContext, call: &Call, result: Result<Reply>) -> Option<Timing> {
    let (step, executable, time) = match (call, result) {
        (Call::Build { request, time }, _) => match request.step {
            BuildStep::Build => ("build", result.ok().map(|_| request.program), time),
            BuildStep::Compile(_) => ("compile", None, time),
        },
        (Call::Link { time, .. }, Ok(Reply::Created(&[Object::Program(linked)]))) => {
            ("link", Some(linked), time)
        }
        (Call::Link { time, .. }, _) => ("link", None, time),
        _ => return None,
    };
    let built = executable.map(|program| cx.model.get(program).map_or(program, |it| it.built()));
    let kernels = built.map(|program| cx.driver.kernels_of(program)).unwrap_or_default();
    Some(Timing {
        work: Work::Build { step: step.to_owned(), kernels, has_failed: result.is_err() },
        device: String::new(),
        track: 0,
        start: time.start,
        duration: Some(time.end.saturating_sub(time.start)),
        is_by_host: true,
    })
}
