use clinic_sema::Cause;
use clinic_syntax::{Diagnostic, InclusionId, Symbol, token_texts};

use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// `memcpy`, `memmove`, `memset`, `memcmp` or `assert` is called. OpenCL C has no C library.
    ///
    /// The repair adds a helper that works a byte at a time, such as `memcpy_`, with a copy for each
    /// choice of address spaces. A kernel cannot abort, so `assert` is defined as `NDEBUG` would have it:
    /// its condition is not evaluated, and `clinic fix` needs `--unsafe`.
    C_FUNCTION = "c-function";
}

/// The source of a function of `<string.h>`. Its address spaces are left to their own rule.
pub(super) fn helper(name: &str) -> Option<&'static str> {
    let has_name =
        |text: &&str| token_texts(text).take_while(|&word| word != "(").last() == Some(name);
    include_str!("memory.cl").split("\n\n").map(str::trim_end).find(has_name)
}

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    findings.explain(|problem| {
        let Some(Cause::UndeclaredFunction(symbol)) = problem.cause else { return None };
        let (name, span) = (context.name(symbol), problem.diagnostic.span);
        let file = context.unit.source.map.origin(span).inclusion;
        let (help, repair) = match helper(name) {
            _ if context.has_function(symbol) => return None,
            Some(source) => ("write a loop", add_helper(context, symbol, source, file)),
            None if name == "assert" => ("report the failure through a buffer", drop_assert(file)),
            None => return None,
        };
        let message = format!("`{name}` is a function of C, not of OpenCL C");
        Some(Remark::new(Diagnostic::error(C_FUNCTION, span, message).help(help), Some(repair)))
    });
}

/// Under C's name, a compiler would turn the helper's loop into a call of the helper itself.
fn add_helper(context: &Context, called: Symbol, source: &str, file: InclusionId) -> Repair {
    let name = context.name(called);
    let new = context.new_name(&format!("{name}_"));
    let calls = context.tree.unresolved_calls.iter().filter(|(name, _)| name.symbol == called);
    let edits = calls
        .map(|(name, _)| Edit::replace(name.token, &new))
        .chain([Edit::Preamble(file, source.replacen(name, &new, 1) + "\n")]);
    Repair::new(Stage::Names, format!("added a helper `{new}` in place of `{name}`"), edits)
}

fn drop_assert(file: InclusionId) -> Repair {
    let line = "#define assert(condition) ((void)0)\n".to_owned();
    Repair::new(Stage::Names, "turned `assert` off, as `NDEBUG` does", [Edit::Preamble(file, line)])
        .unsafe_if(true)
}
