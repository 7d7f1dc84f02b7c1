//! The library that `clinic run` puts in front of a program's OpenCL calls: the C ABI and no more.
//!
//! `attach` has the loaders' entry points. `hooks` turn each call's arguments into Rust for `clinic_host`, and
//! `table` turns its requests back into calls of the driver. In front of the hooks, `watch` shows every call to
//! `clinic_calls`, which explains those that fail. No panic crosses either way.

mod attach;
mod callbacks;
mod convert;
mod exit;
mod hooks;
mod route;
mod table;
#[cfg(test)]
mod tests;
mod watch;

use std::sync::{LazyLock, Once};

use clinic_calls::Watcher;
use clinic_host::{Host, Launcher};
use clinic_protocol::codes;
use clinic_report::{Report, Severity};

/// A C function carries no state, so this is where every hook finds it.
static LAYER: LazyLock<Layer> = LazyLock::new(Layer::new);

struct Layer {
    host: Host,
    watcher: Watcher,
    routes: route::Routes,
    extensions: hooks::Extensions,
    exit: exit::Handlers,
    has_announced_itself: Once,
}

impl Layer {
    fn new() -> Self {
        clinic_os::library::keep_loaded();
        let launcher = Launcher::new(attach::settings());
        if !cfg!(test) {
            report_panics(launcher.clone());
        }
        let tools = clinic_tools::start(&launcher);
        #[cfg(test)]
        let tools = tools.into_iter().chain([Box::new(tests::Spy) as _]).collect();
        watch::follow_process();
        Self {
            watcher: Watcher::new(launcher.settings().clone()),
            host: Host::new(launcher, tools),
            routes: Default::default(),
            extensions: Default::default(),
            exit: exit::Handlers::new(),
            has_announced_itself: Once::new(),
        }
    }
}

/// Sets the panic hook. This library has its own copy of the standard library, so a Rust application keeps its
/// hook.
fn report_panics(launcher: Launcher) {
    std::panic::set_hook(Box::new(move |panic| {
        // A driver's panic or exception becomes this panic when it reaches a frame of the layer. So does a
        // panic of the layer's own, which has been reported already.
        if panic.payload_as_str().is_some_and(|it| it.ends_with("cannot unwind")) {
            return;
        }
        let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
        let message = "Clinic failed, so the program gets the driver's own result";
        let failure = Report::new(Severity::Warning, codes::INTERNAL_ERROR, message)
            .note(format!("panicked{place}: {}", panic.payload_as_str().unwrap_or("no message")))
            .help("this is a fault in Clinic; please report it");
        launcher.report(vec![failure]);
    }));
}
