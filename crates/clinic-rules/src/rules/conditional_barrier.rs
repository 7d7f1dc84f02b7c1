use std::cell::LazyCell;

use clinic_analysis::Calls;
use clinic_analysis::uniformity::{
    Divergence, Group, Reconvergence, Uniformity, Verdict, divergences,
};
use clinic_sema::builtins::{Effect, Scope};
use clinic_syntax::Diagnostic;
use rustc_hash::FxHashSet;

use crate::context::Context;
use crate::finding::Findings;

clinic_syntax::codes! {
    /// Only some work-items of a work-group may reach a barrier, or another function that the whole
    /// work-group must call.
    ///
    /// The call is under a condition that differs between work-items, or it follows a `return` or a
    /// `goto` that only some of them take. A barrier whose fence flags differ between work-items is
    /// reported too. The behaviour is undefined: one device hangs, and another goes on with stale
    /// data.
    ///
    /// Let every work-item reach the call, and put only the work around it under the condition. The
    /// code is right as it stands if the host always launches it so that the condition is the same
    /// for a whole work-group.
    CONDITIONAL_BARRIER = "conditional-barrier";
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    check_flags(context, findings);
    let mut told = FxHashSet::default();
    for Divergence { call, collective, branch } in divergences(context) {
        let name = |call| context.spelling(context.first_word(context.expr(call).tokens));
        // One condition is one mistake, however many barriers it governs.
        if !context.effect(collective).is_some_and(Effect::is_for_group)
            || !told.insert(branch.condition)
        {
            continue;
        }
        let span = |expr| context.span(context.expr(expr).tokens);
        let (cause, help) = match branch.until {
            Reconvergence::EndOfStatement => {
                ("this differs between work-items", "move the call out of the condition or loop")
            }
            Reconvergence::Label(_) => (
                "some work-items jump past the call from here",
                "let them all reach the call, and guard the work instead of jumping",
            ),
            Reconvergence::Never => (
                "some work-items return here, and others go on",
                "let them all reach the call, and guard the work instead of returning",
            ),
        };
        let mut divergent = Diagnostic::warning(
            CONDITIONAL_BARRIER,
            span(call),
            format!("not every work-item of a group reaches this `{}`", name(collective)),
        )
        .related(span(branch.condition), cause)
        .help(help);
        if !context.expr(branch.condition).tokens.contains(context.expr(branch.source).tokens.start)
        {
            divergent =
                divergent.related(span(branch.source), "each work-item gets its own value here");
        }
        if call != collective {
            divergent =
                divergent.related(span(collective), format!("`{}` leads to this call", name(call)));
        }
        findings.extend([divergent.into()]);
    }
}

fn check_flags(context: &Context, findings: &mut Findings) {
    let uniformity =
        LazyCell::new(|| Uniformity::new(context, &Calls::new(context, false), Group::WorkGroup));
    let span = |expr| context.span(context.expr(expr).tokens);
    for (call, name, _) in context.builtin_calls() {
        if let Some((Effect::Barrier(Scope::WorkGroup), &[flags, ..])) = context.builtin(call)
            && context.integer(flags).is_none()
            && let Verdict::Varying(source) = uniformity.of_value(flags)
        {
            let message = format!("the work-items of a group give this `{name}` different flags");
            let differing = Diagnostic::warning(CONDITIONAL_BARRIER, span(flags), message)
                .related(span(source), "each work-item gets its own value here")
                .help("give all of them the flags that any needs");
            findings.extend([differing.into()]);
        }
    }
}
