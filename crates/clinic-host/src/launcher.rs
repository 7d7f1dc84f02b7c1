//! The connection to the `clinic run` that started the application, through which reports reach the user.

use std::io::Write;
use std::sync::Arc;

use clinic_protocol::{Answer, Event, Settings};
use clinic_report::Report;

#[derive(Clone, Default)]
pub struct Launcher(Arc<Settings>);

impl Launcher {
    pub fn new(settings: Settings) -> Self {
        Self(Arc::new(settings))
    }

    pub fn settings(&self) -> &Settings {
        &self.0
    }

    pub fn report(&self, reports: Vec<Report>) {
        if !reports.is_empty() {
            self.send(&Event::Reports(reports));
        }
    }

    /// If the application has outlived the launcher, the event's reports go to its own standard error.
    pub fn send(&self, event: &Event) {
        match event.send(&self.0) {
            Ok(Answer::GoOn) => {}
            Ok(Answer::Stop) => clinic_os::process::end_at_once(1),
            Err(_) => {
                let text: String = event.reports().iter().map(|it| it.text(false) + "\n").collect();
                _ = std::io::stderr().write_all(text.as_bytes());
            }
        }
    }
}
