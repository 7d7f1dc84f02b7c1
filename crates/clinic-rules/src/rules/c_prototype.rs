use clinic_sema::tree::Expr;
use clinic_sema::{Id, builtins};
use clinic_syntax::Diagnostic;

use super::{c_function, c_math_name};
use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// A function of C's library is declared and not defined, as in `float sqrtf(float);`. No driver has
    /// that library to link, and the prototype of a built-in function such as `sqrt` clashes with the
    /// driver's own.
    ///
    /// The repair removes the prototype, and writes its conversions at the calls, which are then repaired like
    /// any others. Another unit may define the function, so `clinic fix` needs `--unsafe`.
    C_PROTOTYPE = "c-prototype";
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let functions = context.tree.functions.entries();
    for (id, function) in functions.filter(|(_, it)| it.body.is_none() && !it.is_overloadable) {
        let name = context.name(function.name.symbol);
        let is_of_c = c_math_name::has_translation(name) || c_function::helper(name).is_some();
        let message = if builtins::is_core(name) {
            format!("this prototype clashes with the built-in function `{name}`")
        } else if is_of_c && !context.calls(id).is_empty() {
            format!("`{name}` is declared, but no driver defines it")
        } else {
            continue;
        };
        let declarations = context.declarations(id);
        let stands_alone = declarations.iter().all(|each| context.siblings(each).len() == 1);
        let edits = declarations.iter().map(|each| Edit::remove(context.whole_declaration(each)));
        let edits = edits.chain(
            context.calls(id).into_iter().flat_map(|(call, _)| keep_types(context, call, name)),
        );
        let repair = Repair::new(Stage::Names, format!("removed the prototype of `{name}`"), edits);
        let unlinked = Diagnostic::warning(C_PROTOTYPE, context.span(function.name), message);
        findings.extend([Remark::new(
            unlinked.help("remove the prototype"),
            stands_alone.then(|| repair.unsafe_if(true)),
        )]);
    }
}

/// A built-in function takes its types from its arguments, so what the prototype did must be written.
fn keep_types(context: &Context, call: Id<Expr>, name: &str) -> Vec<Edit> {
    let scalar = |expr| context.types.scalar(context.expr(expr).ty);
    let arguments = context.tree.operands(call);
    let converted = arguments.iter().filter_map(|&argument| {
        let written = context.tree.written(argument);
        let taken = scalar(argument).filter(|&taken| Some(taken) != scalar(written))?;
        Some(context.convert(written, taken))
    });
    // The built-in `abs` gives an unsigned number.
    let follows_argument = |result| {
        name != "abs" && arguments.first().and_then(|&first| scalar(first)) == Some(result)
    };
    let result =
        scalar(call).filter(|&result| builtins::is_core(name) && !follows_argument(result));
    converted.chain(result.map(|result| context.cast(call, result.name()))).collect()
}
