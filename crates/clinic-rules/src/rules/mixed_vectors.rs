use clinic_sema::tree::{Expr, Tokens};
use clinic_sema::types::{Scalar, Type};
use clinic_sema::{Cause, Id};
use clinic_syntax::{Diagnostic, TokenKind as Op};

use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// A number such as `0.5`, which is a `double`, meets a vector of `float`. A device without `double`
    /// reads it as a `float` and builds the program; a device with `double` refuses it.
    ///
    /// The repair writes `0.5f`, or casts a named constant. A `double` that is not a plain number is
    /// never made a `float`: the vector is widened instead, as `mixed-vectors` describes.
    DOUBLE_LITERAL = "double-literal";
    /// Vectors with different elements are combined, assigned or cast, or a vector meets a scalar of a
    /// wider type. Vectors never change their type by themselves.
    ///
    /// The repair does, lane by lane, what C does for scalars: it converts the operand of lower rank
    /// with `convert_`, and a result to the type that it is stored in. A constant that fits takes the
    /// type of the vector's elements instead.
    MIXED_VECTORS = "mixed-vectors";
}

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    findings.explain(|problem| {
        let (is_literal, repair) = match *problem.cause.as_ref()? {
            Cause::Operands { operator, left, right } => operands(context, operator, left, right)?,
            Cause::Update { operator, object, value } => update(context, operator, object, value)?,
            Cause::Conversion { value, to } => {
                (false, converted(context, value, element_for(context, value, to)?))
            }
            Cause::Cast { value, to, tokens } => (false, cast(context, value, to, tokens)?),
            _ => return None,
        };
        let code = if is_literal { DOUBLE_LITERAL } else { MIXED_VECTORS };
        Some(Remark::new(Diagnostic { code, ..problem.diagnostic.clone() }, Some(repair)))
    });
}

/// The element of `to`, if that is all that the vector `value` lacks.
fn element_for(context: &Context, value: Id<Expr>, to: Type) -> Option<Scalar> {
    let ((own, lanes), (wanted, wanted_lanes)) = (context.lanes(value)?, context.types.lanes(to)?);
    (lanes > 1 && lanes == wanted_lanes && own != wanted).then_some(wanted)
}

fn converted(context: &Context, value: Id<Expr>, element: Scalar) -> Repair {
    let (own, lanes) = context.lanes(value).unwrap_or((element, 1));
    let (from, to) = (context.show_lanes(own, lanes), context.show_lanes(element, lanes));
    let announcement = match lanes {
        1 => format!(
            "read the `{from}` constant `{}` as `{to}`",
            context.copy(context.expr(value).tokens)
        ),
        _ => format!("converted `{from}` to `{to}`"),
    };
    Repair::new(Stage::Expressions, announcement, [context.convert(value, element)])
}

/// The repair, and whether a `double` constant is the cause.
fn operands(
    context: &Context,
    operator: Option<Op>,
    left: Id<Expr>,
    right: Id<Expr>,
) -> Option<(bool, Repair)> {
    let ((vector, (element, lanes)), (other, (other_element, other_lanes))) =
        match (context.lanes(left)?, context.lanes(right)?) {
            (first @ (_, 2..), second) => ((left, first), (right, second)),
            (first, second) => ((right, second), (left, first)),
        };
    let needs_integers = matches!(operator, Some(Op::Percent | Op::Amp | Op::Pipe | Op::Caret));
    let is_shift = matches!(operator, Some(Op::ShiftLeft | Op::ShiftRight));
    let common = element.max(other_element);
    if lanes == 1
        || element == other_element
        || is_shift
        || (needs_integers && common.is_float())
        || common.size() > 8
    {
        return None;
    }
    Some(match other_lanes {
        1 if other_element < element => return None,
        1 if context.adapts_to(other, element) => {
            (other_element == Scalar::Double, converted(context, other, element))
        }
        1 if other_element == Scalar::Double
            && !element.is_float()
            && context.adapts_to(other, Scalar::Float) =>
        {
            (false, converted(context, vector, Scalar::Float))
        }
        1 => (false, converted(context, vector, common)),
        _ if other_lanes == lanes => {
            let (lower, own) =
                if element == common { (other, other_element) } else { (vector, element) };
            // As C's promotions do, this keeps the sign of a `char` that meets a `uchar`.
            let loses_sign = common.is_unsigned() && !own.is_unsigned();
            (false, converted(context, lower, if loses_sign { common.promoted() } else { common }))
        }
        _ => return None,
    })
}

fn update(
    context: &Context,
    operator: Op,
    object: Id<Expr>,
    value: Id<Expr>,
) -> Option<(bool, Repair)> {
    let ((element, 2..), (other, lanes)) = (context.lanes(object)?, context.lanes(value)?) else {
        return None;
    };
    let repair = operands(context, Some(operator), object, value)?;
    if other < element || (lanes == 1 && context.adapts_to(value, element)) {
        return Some(repair);
    }
    // The low bits of these results do not depend on the high bits of an operand.
    if !other.is_float() && !matches!(operator, Op::Slash | Op::Percent) {
        let announcement = format!(
            "converted `{}` to `{}`",
            context.show_lanes(other, lanes),
            context.show_lanes(element, lanes)
        );
        return Some((
            false,
            Repair::new(Stage::Expressions, announcement, [context.convert(value, element)]),
        ));
    }
    // Written out in full, the next rounds compute it in the wider type and convert the result.
    let (tokens, symbol) = (context.expr(object).tokens, operator.punctuation()?);
    let (head, text) = (Tokens { start: tokens.start, end: tokens.end + 1 }, context.copy(tokens));
    let mut edits = vec![Edit::replace(head, format!("{text} = {text} {symbol}"))];
    if context.operand_text(value) != context.copy(context.expr(value).tokens) {
        edits.push(Edit::wrap(context.expr(value).tokens, "(", ")"));
    }
    context.is_pure(object).then(|| {
        (false, Repair::new(Stage::Expressions, format!("wrote `{symbol}=` out in full"), edits))
    })
}

fn cast(context: &Context, value: Id<Expr>, to: Type, tokens: Tokens) -> Option<Repair> {
    let repair = converted(context, value, element_for(context, value, to)?);
    let prefix = Tokens { start: tokens.start, end: context.closer(tokens.start) + 1 };
    let rest = Tokens { start: prefix.end, end: tokens.end };
    // A type that is spelt by a macro or a typedef may be another one elsewhere, so that cast stays.
    if context.copy(prefix) != format!("({})", context.show(to)) {
        return Some(repair);
    }
    let function = format!("convert_{}", context.show(to));
    let edits = match context.without_parentheses(rest) == rest {
        true => vec![Edit::replace(prefix, function), Edit::wrap(rest, "(", ")")],
        false => vec![Edit::replace(prefix, function)],
    };
    Some(Repair { edits, ..repair })
}
