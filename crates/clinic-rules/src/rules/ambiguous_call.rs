//! Repairs `ambiguous-call`, and `no-overload` where vectors differ in their elements alone.

use clinic_sema::codes::{AMBIGUOUS_CALL, NO_OVERLOAD};
use clinic_sema::tree::{Expr, ExprKind};
use clinic_sema::types::{Scalar, Signature, Type};
use clinic_sema::{Cause, Id};

use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Repair, Stage};

/// What a conversion does to a value, the mildest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cost {
    Nothing,
    /// A constant is written with another type.
    Respelling,
    Widening,
    IntegerToFloat,
    /// It needs `double` where nothing else did.
    IntoDouble,
    /// An integer may change its sign or lose bits.
    Wrapping,
}

/// Their results depend on how wide the type is, so no operand is widened beyond the widest.
const OF_WIDTH: &[&str] = &[
    "add_sat",
    "bitselect",
    "clz",
    "ctz",
    "mad_hi",
    "mad_sat",
    "mul_hi",
    "rotate",
    "sub_sat",
    "upsample",
];
/// They give the same bits whatever the signs.
const OF_BITS: &[&str] = &["bitselect", "mad24", "mul24", "rotate", "select"];

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    findings.explain(|problem| {
        let Some(Cause::Overloads { name, arguments, forms }) = &problem.cause else { return None };
        let is_vector = |&argument: &Id<Expr>| context.types.is_vector(context.expr(argument).ty);
        let code = problem.diagnostic.code;
        if code != AMBIGUOUS_CALL && !(code == NO_OVERLOAD && arguments.iter().any(is_vector)) {
            return None;
        }
        let forms = forms.iter().map(|&form| &context.types.signatures[form]);
        Some(Remark::new(
            problem.diagnostic.clone(),
            repair(context, context.name(name.symbol), arguments, forms),
        ))
    });
}

fn repair<'a>(
    context: &Context,
    name: &str,
    arguments: &[Id<Expr>],
    forms: impl Iterator<Item = &'a Signature> + Clone,
) -> Option<Repair> {
    let size = |ty| context.types.lanes(ty).map(|(element, _)| element.size());
    let widest = arguments.iter().filter_map(|&argument| size(context.expr(argument).ty)).max();
    // Constants aside, only the author knows which width is meant.
    let sizes = arguments
        .iter()
        .filter(|&&argument| context.constant(argument).is_none())
        .map(|&argument| size(context.expr(argument).ty));
    if OF_WIDTH.contains(&name)
        && !OF_BITS.contains(&name)
        && name != "upsample"
        && sizes.clone().min() != sizes.max()
    {
        return None;
    }
    let is_float = |ty| context.types.lanes(ty).is_some_and(|(element, _)| element.is_float());
    let has_integer_form =
        forms.clone().any(|form| !form.parameters.iter().any(|&parameter| is_float(parameter)));
    let mut types = arguments.iter().map(|&argument| context.expr(argument).ty);
    let stays_integer = has_integer_form
        && if name == "bitselect" { !types.all(is_float) } else { !types.any(is_float) };
    let is_apt = |form: &&Signature| match name {
        _ if stays_integer && form.parameters.iter().any(|&parameter| is_float(parameter)) => false,
        _ if form.parameters.len() != arguments.len() => false,
        "rotate" if context.constant(arguments[0]).is_none() => {
            form.parameters[0] == context.expr(arguments[0]).ty.unqualified()
        }
        _ => {
            !OF_WIDTH.contains(&name)
                || form.parameters.iter().all(|&parameter| size(parameter) <= widest)
        }
    };
    let rank = |form: &'a Signature| {
        let pairs = || arguments.iter().zip(&form.parameters);
        let mut costs = pairs()
            .map(|(&argument, &to)| cost(context, argument, to))
            .collect::<Option<Vec<_>>>()?;
        costs.sort_by(|this, that| that.cmp(this));
        let splats = pairs().filter(|&(&argument, &to)| {
            context.types.is_vector(to) && !context.types.is_vector(context.expr(argument).ty)
        });
        // Of equals the narrowest, and as in C the unsigned one.
        let elements =
            form.parameters.iter().filter_map(|&parameter| context.types.lanes(parameter));
        let elements: Vec<_> =
            elements.map(|(element, _)| (element.size(), !element.is_unsigned())).collect();
        Some(((costs, splats.count(), elements), form))
    };
    let ((costs, ..), form) =
        forms.filter(is_apt).filter_map(rank).min_by(|(this, _), (that, _)| this.cmp(that))?;

    let conversions = arguments.iter().zip(&form.parameters).filter_map(|(&argument, &to)| {
        let (element, _) = context.types.lanes(to)?;
        (context.lanes(argument)?.0 != element).then(|| context.convert(argument, element))
    });
    let edits: Vec<_> = conversions.collect();
    let types: Vec<_> = form.parameters.iter().map(|&parameter| context.show(parameter)).collect();
    let announcement = format!("converted the arguments of `{name}` to `({})`", types.join(", "));
    let may_change = costs.contains(&Cost::Wrapping) && !OF_BITS.contains(&name);
    (!edits.is_empty())
        .then(|| Repair::new(Stage::Expressions, announcement, edits).unsafe_if(may_change))
}

/// `None` if the conversion is no repair: it would round a value, or it is not between numbers.
fn cost(context: &Context, argument: Id<Expr>, to: Type) -> Option<Cost> {
    let (types, from) = (context.types, context.expr(argument).ty.unqualified());
    let Some(((own, lanes), (wanted, wanted_lanes))) = types.lanes(from).zip(types.lanes(to))
    else {
        let (from, to) = types.pointee(from).zip(types.pointee(to))?;
        return (from.unqualified() == to.unqualified() && to.space()?.contains(from.space()?))
            .then_some(Cost::Nothing);
    };
    let keeps_sign = own.is_unsigned() || !wanted.is_unsigned();
    Some(match (own.is_float(), wanted.is_float()) {
        _ if lanes != wanted_lanes && lanes != 1 => return None,
        _ if own == wanted => Cost::Nothing,
        _ if wanted == Scalar::Half || own.size() > 8 => return None,
        _ if context.adapts_to(argument, wanted) => Cost::Respelling,
        (_, true) if wanted == Scalar::Double => Cost::IntoDouble,
        (true, true) if wanted > own => Cost::Widening,
        (true, _) => return None,
        (false, true) if own.size() == 8 && !is_size(context, argument) => Cost::Wrapping,
        (false, true) => Cost::IntegerToFloat,
        (false, false) if wanted.size() > own.size() && keeps_sign => Cost::Widening,
        (false, false) if wanted == own.signed() && is_size(context, argument) => Cost::Widening,
        (false, false) => Cost::Wrapping,
    })
}

/// Whether `expr` is an id or a size, which never needs its top bit.
fn is_size(context: &Context, expr: Id<Expr>) -> bool {
    context.parts(expr).any(|part| match context.expr(part).kind {
        ExprKind::BuiltinCall(name, _) => context.name(name).starts_with("get_"),
        ExprKind::Variable(variable) => context.tree.variables[variable].is_size,
        _ => false,
    }) && context.lanes(expr).is_some_and(|(element, _)| element.size() == 8)
}
