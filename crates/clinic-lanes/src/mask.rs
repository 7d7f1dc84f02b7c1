//! The active mask, as OpenCL C.

use clinic_sema::builtins::Scope;

use crate::predication::Point;

/// The type and the functions that masked code uses. It follows [`clinic_rewrite::PRELUDE`].
pub const RUNTIME: &str = include_str!("mask.cl");

/// A private object of type [`Self::TYPE`], one for each work-item.
#[derive(Clone, Copy)]
pub struct ActiveMask<'a> {
    object: &'a str,
    votes: bool,
}

impl<'a> ActiveMask<'a> {
    pub const TYPE: &'static str = "__clinic_mask";

    /// The postfix expression `object` must name the mask in every masked function.
    pub const fn kept_in(object: &'a str) -> Self {
        Self { object, votes: false }
    }

    /// The same mask for code that includes `lower.cl`, whose votes replace the counting of active
    /// work-items.
    pub(crate) const fn voting(self) -> Self {
        Self { votes: true, ..self }
    }

    /// A condition that holds if any work-item of `scope`, a warp or the group, is active.
    pub(crate) fn any_active(self, scope: Scope) -> String {
        match self.votes {
            true => format!("__clinic_any_in_{}(&{})", name(scope), self.object),
            false => self.count_active(),
        }
    }

    /// The statements that a kernel starts with, if it is masked or calls a function that is.
    pub fn begin(self) -> String {
        format!(
            "__local uint __clinic_counters[2]; __clinic_begin_mask(&{}, __clinic_counters);",
            self.object
        )
    }

    /// A condition that holds in active work-items.
    pub(crate) fn is_active(self) -> String {
        format!("!{}", self.waits_for())
    }

    /// An expression for how many work-items are active. It is a barrier with both fences.
    pub fn count_active(self) -> String {
        format!("__clinic_count_active(&{})", self.object)
    }

    /// The reconvergence point of an inactive work-item, and 0 in an active one. It can be assigned.
    pub(crate) fn waits_for(self) -> String {
        format!("{}.waits_for", self.object)
    }

    /// The text before and after a condition, on whose failure a work-item waits for `point`.
    pub(crate) fn wait_unless(self, point: Point) -> (String, &'static str) {
        (format!("__clinic_wait_unless(&{}, {point}, !!(", self.object), "))")
    }

    pub(crate) fn reconverge(self, point: Point) -> String {
        format!("__clinic_reconverge(&{}, {point});", self.object)
    }

    pub(crate) fn invert(self, point: Point) -> String {
        format!("__clinic_invert(&{}, {point});", self.object)
    }
}

/// An expression in which the work-items of `scope` wait for each other.
pub(crate) fn wait_for(scope: Scope) -> String {
    format!("__clinic_wait_for_{}()", name(scope))
}

fn name(scope: Scope) -> &'static str {
    if scope == Scope::SubGroup { "warp" } else { "group" }
}
