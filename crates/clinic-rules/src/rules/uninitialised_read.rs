use clinic_syntax::Diagnostic;
use rustc_hash::FxHashSet;

use crate::context::Context;
use crate::finding::Findings;
use crate::flow::Observation;

clinic_syntax::codes! {
    /// A private variable is read before anything is stored in it, either always or whenever one
    /// condition goes a certain way. Some drivers happen to give 0, so the fault shows only on others.
    ///
    /// There is no repair, since only the author knows the value that was meant.
    UNINITIALISED_READ = "uninitialised-read";
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let mut told = FxHashSet::default();
    for &observation in context.observations() {
        let Observation::Unset { read, variable, unless, .. } = observation else { continue };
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
        findings.extend([unset.into()]);
    }
}
