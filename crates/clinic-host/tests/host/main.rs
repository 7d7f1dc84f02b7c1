//! The model and the dispatch to tools, with a fake driver.

mod dispatch;
mod fast_path;
mod model;
mod signatures;
mod stand_ins;

use clinic_host::fake::Application;
use clinic_host::{Launcher, Tool, Topics};

/// A tool that only makes the model track.
struct Subscriber(Topics);

impl Tool for Subscriber {
    fn topics(&self) -> Topics {
        self.0
    }
}

fn tracking(topics: Topics) -> Application {
    Application::new(Launcher::default(), vec![Box::new(Subscriber(topics))])
}

const PLAIN: &str = "kernel void k(global uint *out) { out[0] = 1; }";
