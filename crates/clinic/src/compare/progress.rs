//! Tells standard error what a comparison is doing.

use std::cell::RefCell;
use std::io::{IsTerminal, stderr};

use clinic_launch::{Memory, Plan};
use clinic_tune::compare::Stage;

use super::NAMES;
use crate::arguments::Format;
use crate::output::{self, CLEAR_LINE};

/// If standard error is not a terminal, progress is shown only for a launch with at least this many
/// bytes of memory.
const LARGE: usize = 128 << 20;

pub(super) struct Progress {
    is_wanted: bool,
    is_terminal: bool,
    shown: RefCell<String>,
}

impl Progress {
    pub(super) fn new(format: Format) -> Self {
        Self {
            is_wanted: format == Format::Text,
            is_terminal: stderr().is_terminal(),
            shown: RefCell::default(),
        }
    }

    pub(super) fn show(&self, stage: Stage, plan: &Plan) {
        let line = match stage {
            Stage::Building(version) => format!("clinic: building {}", NAMES[version]),
            Stage::Running(version) => {
                format!("clinic: running {} and comparing its results", NAMES[version])
            }
            Stage::Tracing(version) => {
                format!("clinic: tracing the accesses of {}", NAMES[version])
            }
            Stage::Timing => "clinic: timing both".to_owned(),
        };
        let is_large = plan.memories.iter().map(Memory::size).sum::<usize>() >= LARGE;
        if self.is_wanted
            && (self.is_terminal || is_large)
            && self.shown.replace(line.clone()) != line
        {
            _ = output::write(
                stderr(),
                &if self.is_terminal { CLEAR_LINE.to_owned() + &line } else { line + "\n" },
            );
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_terminal && !self.shown.get_mut().is_empty() {
            _ = output::write(stderr(), CLEAR_LINE);
        }
    }
}
