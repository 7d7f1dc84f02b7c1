//! Keeps PoCL from miscompiling a loop to which a repair adds a barrier.
//! `clinic-lanes/src/latch.rs` explains why.

use clinic_analysis::Calls;
use clinic_analysis::program::{Loop, Node};
use clinic_lanes::{LATCH, fragile_loops};
use clinic_sema::tree::{Stmt, StmtKind, Tokens};

use super::{Context, Purpose};
use crate::repair::Edit;

const REASON: &str = "/* or PoCL may miscompile this loop */";

impl Context<'_> {
    pub(crate) fn is_pocl(&self) -> bool {
        self.target.macros.get("POCL_DEVICE_ADDRESS_BITS").is_some_and(Option::is_some)
    }

    /// These edits must come after any others to the same loops, so that they wrap those.
    pub(crate) fn latches(&self, calls: &Calls, is_barrier: impl Fn(Node) -> bool) -> Vec<Edit> {
        let is_for_any_device = self.purpose != Purpose::Driver && self.target.name.is_none();
        if !is_for_any_device && !self.is_pocl() {
            return Vec::new();
        }
        let edit = |Loop { step, body, .. }| match (step, self.stmt(body)) {
            (Some(step), _) => {
                Edit::wrap(self.expr(step).tokens, "", format!(", {LATCH} {REASON}"))
            }
            (None, Stmt { kind: StmtKind::Compound(_), tokens }) => {
                let items = Tokens { start: tokens.start + 1, end: tokens.end - 1 };
                Edit::wrap(items, "", format!("{}{LATCH}; {REASON}", self.new_line(items.start)))
            }
            (None, Stmt { tokens, .. }) => {
                Edit::wrap(tokens, "{ ", format!(" {LATCH}; {REASON} }}"))
            }
        };
        fragile_loops(self, calls, is_barrier).into_iter().map(edit).collect()
    }
}
