use clinic_sema::builtins;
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
    /// The repair removes the prototype, after which the calls are repaired like any others. Another unit
    /// may define the function, and a built-in converts its arguments by other rules, so `clinic fix` needs `--unsafe`.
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
        let repair = Repair::new(Stage::Names, format!("removed the prototype of `{name}`"), edits);
        let unlinked = Diagnostic::warning(C_PROTOTYPE, context.span(function.name), message);
        findings.extend([Remark::new(
            unlinked.help("remove the prototype"),
            stands_alone.then(|| repair.unsafe_if(true)),
        )]);
    }
}
