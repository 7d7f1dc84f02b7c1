mod skipped;

use std::cell::LazyCell;

use clinic_analysis::flow::UnsetRead;
use clinic_syntax::Diagnostic;
use rustc_hash::FxHashSet;

use self::skipped::Assignments;
use crate::context::Context;
use crate::finding::Findings;

clinic_syntax::codes! {
    /// A private variable is read before anything is stored in it, either always or whenever one
    /// condition goes a certain way.
    ///
    /// Some drivers happen to give 0, so the fault shows only on other drivers. Initialise the
    /// variable. There is no repair, since only the author knows which value was meant.
    ///
    /// Clinic assumes that a `switch` or a chain of `else if` covers every value that occurs, and
    /// that a variable whose address is taken has been set.
    UNINITIALISED_READ = "uninitialised-read";
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let (mut told, mut with_skipped_text) = (FxHashSet::default(), FxHashSet::default());
    let mut assignments = LazyCell::new(|| Assignments::new(context));
    for &UnsetRead { read, variable, unless, .. } in &context.flow().unset_reads {
        let variable = &context.tree.variables[variable];
        if context.types.layout(variable.ty).is_some_and(|layout| layout.size == 0)
            || !told.insert(variable.name.token)
        {
            continue;
        }
        let (name, span) =
            (context.name(variable.name.symbol), |expr| context.span(context.expr(expr).tokens));
        let unset = match unless {
            None => Diagnostic::warning(
                UNINITIALISED_READ,
                span(read),
                format!("`{name}` is read before it is given a value"),
            ),
            Some(condition) => Diagnostic::warning(
                UNINITIALISED_READ,
                span(read),
                format!("`{name}` may be read before it is given a value"),
            )
            .related(span(condition), "it is set on one side of this condition only"),
        };
        let unset = unset
            .related(context.span(variable.name), "declared here without one")
            .help("give it an initializer");
        if !assignments.has_skipped(variable.name, context.expr(read).tokens.start) {
            findings.extend([unset.into()]);
        } else if with_skipped_text.insert(context.function_at(variable.name.token)) {
            // One missing option leaves many variables unset.
            findings.extend([unset
                .note("it is set under an `#if` that these options do not take")
                .into()]);
        }
    }
}
