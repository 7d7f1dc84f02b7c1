//! Detects that llvmpipe has ended loops early. It limits the iterations of all a kernel's loops
//! together, and the other checks use some of them, so a kernel that is right without checks may be
//! wrong with them.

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
