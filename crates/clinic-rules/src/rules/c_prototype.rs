use clinic_sema::tree::Expr;
use clinic_sema::types::{Scalar, Signature, Type, TypeKind};
use clinic_sema::{Id, builtins};
use clinic_syntax::Diagnostic;

use super::{c_function, c_math_name};
use crate::context::{Context, Purpose};
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// A function of the C library is declared and not defined, as in `float sqrtf(float);`.
    ///
    /// No driver has a C library to link. The prototype of a built-in function, such as `sqrt`,
    /// also clashes with the driver's own declaration.
    ///
    /// The repair removes the prototype and writes the conversions that it implied at each call.
    /// The calls are then repaired like any others. Another translation unit may define the
    /// function, so `clinic fix` needs `--unsafe`. `clinic run` makes the repair if the prototype
    /// has the types of the standard function, and the program is not compiled in separate units.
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
        let mut unlinked = Diagnostic::warning(C_PROTOTYPE, context.span(function.name), message)
            .help("remove the prototype");
        let is_standard = has_standard_types(context, function.ty, name);
        if !is_standard {
            unlinked = unlinked.note(format!(
                "the standard `{name}` has other types; this may mean that function, or one that another unit defines"
            ));
        }
        let repair = repair.unsafe_if(
            !is_standard || context.purpose != Purpose::Driver || context.target.makes_object,
        );
        findings.extend([Remark::new(unlinked, stands_alone.then_some(repair))]);
    }
}

/// Whether `ty` is what C or OpenCL C gives the function of this name.
fn has_standard_types(context: &Context, ty: Type, name: &str) -> bool {
    let types = context.types;
    let TypeKind::Function(signature) = types.kind(ty) else { return false };
    let Signature { result, parameters, .. } = &types.signatures[signature];
    let Some(&first) = parameters.first() else { return builtins::has_form(name, &[]) };
    if c_function::helper(name).is_some() {
        return parameters.len() == 3 && types.pointee(first).is_some();
    }
    // A pointer takes a second result, and its address space is for the calls to say.
    let has_form = |name| {
        builtins::has_form(name, parameters)
            || parameters.iter().any(|&it| types.pointee(it).is_some())
    };
    if builtins::is_core(name) {
        return has_form(name);
    }
    let (stem, taken) = match name.strip_suffix('f') {
        Some(stem) => (stem, Scalar::Float),
        None if name.ends_with("abs") => (name, Scalar::Long),
        None => (name, Scalar::Double),
    };
    let given = match stem {
        "ilogb" => Type::INT,
        "llrint" | "llround" | "lrint" | "lround" => Type::scalar(Scalar::Long),
        "sincos" => Type::VOID,
        _ => first,
    };
    first == Type::scalar(taken) && *result == given && (!builtins::is_core(stem) || has_form(stem))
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
