use clinic_sema::{Cause, builtins};
use clinic_syntax::Diagnostic;

use super::{Context, Explanation};

clinic_syntax::codes! {
    /// A function is called by its name in C's `<math.h>`, such as `sqrtf`. OpenCL C has one name,
    /// `sqrt`, for every type.
    C_MATH_NAME = "c-math-name";
}

pub(super) fn explain(
    problem: &Diagnostic,
    cause: Cause,
    context: &Context,
) -> Option<Explanation> {
    let Cause::UndeclaredFunction(name) = cause else { return None };
    let name = &context.symbols[name];
    let own_name = name.strip_suffix(['f', 'l']).filter(|stem| builtins::is_listed(stem))?;
    let foreign = Diagnostic::error(
        C_MATH_NAME,
        problem.span,
        format!("`{name}` is a function of C, not of OpenCL C"),
    );
    Some((
        foreign.help(format!("call `{own_name}`, which takes its type from its arguments")),
        None,
    ))
}
