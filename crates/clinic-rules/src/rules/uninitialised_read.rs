use clinic_analysis::flow::UnsetRead;
use clinic_sema::tree::{Name, Tokens};
use clinic_syntax::Diagnostic;
use rustc_hash::FxHashSet;

use crate::context::Context;
use crate::finding::Findings;

clinic_syntax::codes! {
    /// A private variable is read before anything is stored in it, either always or whenever one
    /// condition goes a certain way. Some drivers happen to give 0, so the fault shows only on others.
    ///
    /// A `switch` or a chain of `else if` is taken to cover every value that occurs, and a variable whose
    /// address is taken to be set.
    ///
    /// There is no repair, since only the author knows the value that was meant.
    UNINITIALISED_READ = "uninitialised-read";
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let (mut told, mut with_skipped_text) = (FxHashSet::default(), FxHashSet::default());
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
        if !is_set_in_skipped_text(context, variable.name, context.expr(read).tokens.start) {
            findings.extend([unset.into()]);
        } else if with_skipped_text.insert(context.function_at(variable.name.token)) {
            // One missing option leaves many variables unset.
            findings.extend([unset
                .note("it is set under an `#if` that these options do not take")
                .into()]);
        }
    }
}

/// Whether the text between a declaration and a read assigns the name more often than its tokens do.
fn is_set_in_skipped_text(context: &Context, name: Name, read: u32) -> bool {
    let between = Tokens { start: name.token, end: read.max(name.token + 1) };
    let typed = context.typed_words(between);
    let kept: Vec<_> = between.indices().map(|index| context.spelling(index)).collect();
    let assignments = |words: &[&str]| {
        words.windows(2).filter(|pair| *pair == [context.name(name.symbol), "="]).count()
    };
    assignments(&typed) > assignments(&kept)
}
