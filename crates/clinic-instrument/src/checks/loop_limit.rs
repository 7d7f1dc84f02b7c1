//! Loops that the driver has ended early. The loops of other checks take some of the program's turns,
//! so a kernel that is right without them may be wrong with them.

use clinic_analysis::Body;

use super::Check;
use crate::runtime::Part;

pub(super) struct LoopLimit;

impl Check for LoopLimit {
    fn runtime(&self) -> Part {
        Part { functions: include_str!("loop_limit.cl"), ..Part::default() }
    }

    fn leave(&self, _: &Body) -> Option<String> {
        Some("__clinic_test_turns(__clinic);".to_owned())
    }
}
