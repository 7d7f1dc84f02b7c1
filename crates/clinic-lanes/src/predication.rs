//! The plan of a masked function, as plain data: what is done to each of its constructs.

use std::fmt;

use clinic_sema::Id;
use clinic_sema::builtins::Scope;
use clinic_sema::tree::{Expr, Stmt};
use clinic_sema::types::Type;

/// A reconvergence point. Its number is not 0, and is unique in the unit, since a work-item goes on
/// waiting for it through calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Point(u32);

#[derive(Default)]
pub(crate) struct Points(u32);

pub(crate) struct MaskedFunction {
    pub(crate) body: Id<Stmt>,
    pub(crate) result: Type,
    /// The reconvergence point of `return`.
    pub(crate) exit: Point,
    /// All work-items enter the function together, so it has a mask only if a predication needs
    /// one.
    pub(crate) is_entered_together: bool,
    /// Inner nodes come first.
    pub(crate) predications: Vec<Predication>,
}

pub(crate) enum Predication {
    /// A statement that inactive work-items skip. Each jump out of it makes the work-item inactive
    /// until the given point.
    Skip {
        stmt: Id<Stmt>,
        jumps: Vec<(Id<Stmt>, Point)>,
    },
    /// An expression that gives inactive work-items zero, and is not evaluated by them.
    Operand(Id<Expr>),
    /// The first or the last clause of a `for`, which inactive work-items skip.
    Clause(Id<Expr>),
    /// Work-items for which the condition is false wait for `point`. Inactive ones evaluate it only
    /// if it `is_entered`.
    Condition {
        condition: Id<Expr>,
        point: Point,
        is_entered: bool,
    },
    /// All evaluate the value, and only active work-items assign it.
    Assignment {
        stmt: Id<Stmt>,
        value: Id<Expr>,
    },
    /// All evaluate the value, and only active work-items return it.
    Return(Id<Stmt>),
    /// All pass through both branches.
    If {
        stmt: Id<Stmt>,
        condition: Id<Expr>,
        then: Id<Stmt>,
        has_else: bool,
        end: Point,
    },
    /// A branch that a warp skips if none of its lanes is active.
    Bypass(Id<Stmt>),
    /// The `switch` only chooses the label that a work-item waits for, and all run through the
    /// body.
    Switch {
        stmt: Id<Stmt>,
        /// The controlling expression, if inactive work-items must evaluate it too.
        hoisted: Option<Id<Expr>>,
        body: Id<Stmt>,
        cases: Vec<(Id<Stmt>, Point)>,
        end: Point,
    },
    Label {
        stmt: Id<Stmt>,
        point: Point,
    },
    /// All work-items repeat the loop for as long as any is active.
    Loop {
        stmt: Id<Stmt>,
        test: LoopTest,
        body: Id<Stmt>,
        next: Point,
        end: Point,
        /// Whether the loop continues is decided for each warp, or for the group.
        scope: Scope,
    },
    /// Reconverges after a statement that keeps its own control flow, but to whose end some
    /// work-items may jump.
    Reconverge {
        stmt: Id<Stmt>,
        point: Point,
    },
    /// All evaluate `parts` into variables, and only active work-items the rest.
    Hoist {
        expr: Id<Expr>,
        parts: Vec<Id<Expr>>,
    },
    /// A `?:`, `&&` or `||` in which all work-items run through every operand.
    Choice {
        expr: Id<Expr>,
        end: Point,
    },
    /// An update is made on a copy of its object, which `StoreCopy` stores after a wait.
    CopyObject {
        object: Id<Expr>,
    },
    StoreCopy {
        expr: Id<Expr>,
        object: Id<Expr>,
        scope: Scope,
    },
    WaitBeforeStatement(Id<Stmt>, Scope),
    WaitAfterStatement(Id<Stmt>, Scope),
    WaitBefore(Id<Expr>, Scope),
    WaitAfter(Id<Expr>, Scope),
}

#[derive(Clone, Copy)]
pub(crate) enum LoopTest {
    Condition(Id<Expr>),
    /// A `for` without a condition, given by its first clause.
    MissingAfter(Id<Stmt>),
}

impl Points {
    pub(crate) fn fresh(&mut self) -> Point {
        self.0 += 1;
        Point(self.0)
    }
}

impl fmt::Display for Point {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl MaskedFunction {
    pub(crate) fn has_mask(&self) -> bool {
        use Predication::{WaitAfter, WaitAfterStatement, WaitBefore, WaitBeforeStatement};
        let is_wait = |it: &_| {
            matches!(
                it,
                WaitBeforeStatement(..) | WaitAfterStatement(..) | WaitBefore(..) | WaitAfter(..)
            )
        };
        !self.is_entered_together || !self.predications.iter().all(is_wait)
    }
}
