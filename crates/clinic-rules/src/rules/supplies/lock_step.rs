//! Finds the exchanges that only lock-step orders, and the fences that could order them as barriers.

use std::rc::Rc;

use clinic_analysis::uniformity::Group;
use clinic_analysis::wavefront::{Access, Exchange, Wavefront};
use clinic_sema::Id;
use clinic_sema::builtins::Effect;
use clinic_sema::tree::{Expr, Function, Name};

use super::Survey;
use crate::context::Context;
use crate::finding::Remark;
use crate::repair::Repair;

clinic_syntax::codes! {
    /// A program that needs AMD's functions or macros, or supplied sub-groups, passes data between
    /// work-items through local or global memory with no barrier. That works where a wavefront of 64
    /// runs in lock-step, and gives wrong values elsewhere.
    ///
    /// If a `mem_fence` that the whole work-group reaches stands between the two accesses, the repair
    /// makes it a `barrier`. Otherwise Clinic does not supply the functions, and the build fails. Put
    /// a `barrier` between the accesses, where every work-item reaches it.
    LOCK_STEP = "lock-step";
}

enum Verdict {
    OrderedByFences(Exchange),
    Unordered(Exchange),
    /// A kernel with local memory that could not be followed to its end.
    Unknown(Name),
}

#[derive(Default)]
pub(super) struct Order {
    /// At most one for each kernel.
    verdicts: Vec<Verdict>,
    /// The calls that must become barriers.
    pub(super) fences: Vec<Id<Expr>>,
}

impl Order {
    pub(super) fn find(survey: &Survey, sub_group_size: u32) -> Self {
        let (program, calls, mut order) = (survey.program, &survey.calls, Self::default());
        for kernel in survey.kernels() {
            let wavefront = Wavefront { program, calls, kernel, sub_group_size, barriers: &[] };
            let seen = wavefront.observe();
            let Some(exchange) = seen.exchange else {
                let is_unknown = seen.is_partial && wavefront.has_local_memory();
                order.verdicts.extend(is_unknown.then_some(Verdict::Unknown(kernel.name)));
                continue;
            };
            let fences = converged_fences(survey, kernel);
            let remaining = match fences.is_empty() {
                true => Some(exchange),
                false => Wavefront { barriers: &fences, ..wavefront }.observe().exchange,
            };
            order
                .verdicts
                .push(remaining.map_or(Verdict::OrderedByFences(exchange), Verdict::Unordered));
            order.fences.extend(fences);
        }
        order
    }

    pub(super) fn is_beyond_repair(&self) -> bool {
        self.verdicts.iter().any(|verdict| !matches!(verdict, Verdict::OrderedByFences(_)))
    }

    pub(super) fn remarks(&self, context: &Context, repair: Option<&Rc<Repair>>) -> Vec<Remark> {
        let span = |access: Access| context.span(context.expr(access.expr).tokens);
        let deed = |Access { item, is_write, .. }| {
            format!("work-item {item} {} it", if is_write { "writes" } else { "reads" })
        };
        let unordered = |Exchange { earlier, later }| {
            let message = "two work-items share this element with no barrier between them";
            (context.error_on_target(LOCK_STEP, span(later), message))
                .label(format!("then {}", deed(later)))
                .related(span(earlier), format!("first {}", deed(earlier)))
                .note("work-items in lock-step, as in AMD's wavefronts, keep this order; others may not")
        };
        let remark = |verdict: &Verdict| match *verdict {
            Verdict::OrderedByFences(exchange) => {
                let help =
                    "call `barrier` in place of `mem_fence`, which waits for no other work-item";
                Remark::new(unordered(exchange).help(help), repair.cloned())
            }
            Verdict::Unordered(exchange) => unordered(exchange)
                .help("put a `barrier` between the two, where every work-item reaches it")
                .into(),
            Verdict::Unknown(kernel) => {
                let message =
                    "this kernel is too long for Clinic to tell whether it counts on lock-step";
                context.error_on_target(LOCK_STEP, context.span(kernel), message).into()
            }
        };
        self.verdicts.iter().map(remark).collect()
    }
}

fn converged_fences(survey: &Survey, kernel: &Function) -> Vec<Id<Expr>> {
    let uniformity = survey.uniformity(Group::WorkGroup);
    let is_fence = |&call: &Id<Expr>| {
        // A `barrier` takes the same single argument.
        matches!(survey.program.builtin(call), Some((Effect::Fence, [_])))
    };
    let expressions = survey.calls.reach(kernel).into_iter().flat_map(|body| body.expressions());
    expressions.filter(|&call| uniformity.is_converged(call)).filter(is_fence).collect()
}
