mod surroundings;

use clinic_analysis::program::is_test;
use clinic_sema::tree::{Expr, Tokens};
use clinic_sema::types::{Scalar, Type};
use clinic_sema::{Cause, Id};
use clinic_syntax::{Diagnostic, TokenKind as Op};

use crate::context::{Context, is_modular};
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// A literal such as `0.5`, whose type is `double`, is combined with a vector of `float`.
    ///
    /// A device without `double` reads the literal as a `float` and builds the program. A device
    /// with `double` refuses the program.
    ///
    /// The repair writes `0.5f`, or casts a named constant to `float`. Any other `double` value is
    /// never narrowed: the repair widens the vector instead, as `mixed-vectors` describes.
    DOUBLE_LITERAL = "double-literal";
    /// Vectors with different element types are combined, assigned or cast, or a vector is combined
    /// with a scalar of a wider type.
    ///
    /// OpenCL C never converts a vector implicitly, so the build fails.
    ///
    /// The repair does for each component what C does for scalars. It calls the `convert_`
    /// functions to bring the operands to their common type, which is at least `int`, and to bring
    /// a result to the type in which it is stored. A scalar is narrowed to the vector's element
    /// type only where the result stays the same.
    ///
    /// Some expressions have two readings. If `a` and `b` are `uchar4`, then `a + b` is valid and
    /// wraps around at 8 bits, which it would not do in C. So the repair of an expression that
    /// contains `(a + b) / 2` needs `clinic fix --unsafe`, unless the sum cannot wrap around. The
    /// same holds for a comparison that is used as a number, and for a widened operand of a
    /// function such as `rotate`.
    MIXED_VECTORS = "mixed-vectors";
}

/// The conversions that mend an operation.
struct Conversions {
    /// Each value, and the element type that it gets.
    values: Vec<(Id<Expr>, Scalar)>,
    /// No more than the low bits of the lanes reach a result.
    is_truncated: bool,
    /// A note on an ambiguity that the operation has, whatever is converted.
    doubt: Option<String>,
}

impl Conversions {
    fn of(value: Id<Expr>, element: Scalar) -> Self {
        Self { values: vec![(value, element)], is_truncated: false, doubt: None }
    }

    fn remark(&self, context: &Context, diagnostic: &Diagnostic) -> Remark {
        let lanes = |value| context.lanes(value).unwrap_or((Scalar::Int, 1));
        let step = |&(value, element): &(Id<Expr>, Scalar)| {
            let (own, lanes) = lanes(value);
            let (from, to) = (context.show_lanes(own, lanes), context.show_lanes(element, lanes));
            match context.constant(value) {
                Some(_) => {
                    let text = context.copy(context.expr(value).tokens);
                    format!("read the `{from}` constant `{text}` as `{to}`")
                }
                None => format!("converted `{from}` to `{to}`"),
            }
        };
        let announcement = self.values.iter().map(step).collect::<Vec<_>>().join(" and ");
        let edits = self.values.iter().map(|&(value, element)| context.convert(value, element));
        self.remark_with(context, diagnostic, Repair::new(Stage::Expressions, announcement, edits))
    }

    fn remark_with(&self, context: &Context, diagnostic: &Diagnostic, repair: Repair) -> Remark {
        let is_literal = matches!(self.values[..], [(value, Scalar::Float)]
            if context.lanes(value) == Some((Scalar::Double, 1)));
        let is_widened = |&&(value, element): &&(Id<Expr>, Scalar)| {
            !self.is_truncated
                && context
                    .lanes(value)
                    .is_some_and(|(own, _)| element.is_float() || element.size() > own.size())
        };
        let mut widened = self.values.iter().filter(is_widened);
        let of_mask =
            |&(value, to): &(Id<Expr>, Scalar)| surroundings::mask_as_float(context, value, to);
        // Devices without `double` accept a constant, and so give the comparison its meaning.
        let doubt = self
            .doubt
            .clone()
            .filter(|_| !is_literal)
            .or_else(|| self.values.iter().find_map(of_mask));
        let doubt = doubt.or_else(|| {
            widened.find_map(|&(value, element)| {
                let of_call = || surroundings::width_of_call(context, value, element);
                context.doubt_about_widening(value).or_else(of_call)
            })
        });
        let code = if is_literal { DOUBLE_LITERAL } else { MIXED_VECTORS };
        Remark::in_doubt(Diagnostic { code, ..diagnostic.clone() }, repair, doubt)
    }
}

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    findings.explain(|problem| {
        let diagnostic = &problem.diagnostic;
        let conversions = match *problem.cause.as_ref()? {
            Cause::Operands { operator, left, right } => Conversions {
                doubt: operator
                    .and_then(|it| surroundings::mask_as_number(context, it, [left, right])),
                ..operands(context, operator, left, right)?
            },
            Cause::Conversion { value, to } => {
                Conversions::of(value, element_for(context, value, to)?)
            }
            Cause::Update { operator, object, value } => {
                return update(context, diagnostic, operator, object, value);
            }
            Cause::Cast { value, to, tokens } => {
                return cast(context, diagnostic, value, to, tokens);
            }
            _ => return None,
        };
        Some(conversions.remark(context, diagnostic))
    });
}

/// The element of `to`, if that is all that the vector `value` lacks.
fn element_for(context: &Context, value: Id<Expr>, to: Type) -> Option<Scalar> {
    let ((own, lanes), (wanted, wanted_lanes)) = (context.lanes(value)?, context.types.lanes(to)?);
    (lanes > 1 && lanes == wanted_lanes && own != wanted).then_some(wanted)
}

/// The type in which C would compute, if the elements are all that keeps the operands apart.
fn common(
    context: &Context,
    operator: Option<Op>,
    left: Id<Expr>,
    right: Id<Expr>,
) -> Option<Scalar> {
    let ((first, lanes), (second, other_lanes)) = (context.lanes(left)?, context.lanes(right)?);
    let common = first.common(second);
    let is_apt = match operator {
        Some(Op::ShiftLeft | Op::ShiftRight) => false,
        Some(Op::Percent | Op::Amp | Op::Pipe | Op::Caret) => !common.is_float(),
        _ => true,
    };
    let is_mixed = match (lanes, other_lanes) {
        (1, 1) => false,
        (1, _) => first > second,
        (_, 1) => second > first,
        _ => lanes == other_lanes && first != second,
    };
    (is_apt && is_mixed && common.size() <= 8).then_some(common)
}

/// Whether `scalar` is a `double` constant that a device without `double` reads as a `float`.
fn is_double_literal(context: &Context, scalar: Id<Expr>, element: Scalar) -> bool {
    element == Scalar::Float && context.adapts_to(scalar, element)
}

/// `operator` is `None` for the branches of `?:`.
fn operands(
    context: &Context,
    operator: Option<Op>,
    left: Id<Expr>,
    right: Id<Expr>,
) -> Option<Conversions> {
    let common = common(context, operator, left, right)?;
    let (vector, other) = if context.lanes(left)?.1 > 1 { (left, right) } else { (right, left) };
    let ((element, _), (_, other_lanes)) = (context.lanes(vector)?, context.lanes(other)?);
    let result = context.failed_operation(right);
    let is_truncated_to = |element: Scalar| {
        !common.is_float()
            && operator.is_none_or(is_modular)
            && result.is_some_and(|result| context.is_truncated_to(result, element.size()))
    };
    // The mask of a comparison must stay as wide as the lanes that `select` chooses among.
    let is_exact_test = operator.is_some_and(is_test)
        && context.constant(other).is_some()
        && context.fits(other, element)
        && context.fits(vector, common)
        && context.narrow_overflow(vector).is_none();
    let is_wanted_wide = result.and_then(|result| context.destination(result))
        == Some(Scalar::Double)
        || surroundings::is_among_doubles(context, other);
    let is_literal = is_double_literal(context, other, element) && !is_wanted_wide;
    if other_lanes == 1 && (is_literal || is_exact_test || is_truncated_to(element)) {
        return Some(Conversions::of(other, element));
    }
    let vectors =
        [left, right].into_iter().filter_map(|value| Some((value, context.lanes(value)?)));
    let vectors: Vec<_> = vectors.filter(|&(_, (_, lanes))| lanes > 1).collect();
    let narrowest = vectors.iter().map(|&(_, (element, _))| element).min()?;
    let values = vectors.into_iter().filter(|&(_, (element, _))| element != common);
    Some(Conversions {
        values: values.map(|(value, _)| (value, common)).collect(),
        is_truncated: is_truncated_to(narrowest),
        doubt: None,
    })
}

fn update(
    context: &Context,
    diagnostic: &Diagnostic,
    operator: Op,
    object: Id<Expr>,
    value: Id<Expr>,
) -> Option<Remark> {
    let common = common(context, Some(operator), object, value)?;
    let (element, 2..) = context.lanes(object)? else { return None };
    let is_natural = context.range(value).is_some_and(|range| range.low >= 0);
    let is_same_quotient = is_natural
        && context.fits(value, element)
        && context.fits(object, common)
        && context.narrow_overflow(value).is_none();
    let doubt = surroundings::mask_as_number(context, operator, [object, value]);
    if doubt.is_some()
        || common == element
        || is_double_literal(context, value, element)
        || (!common.is_float() && (is_modular(operator) || is_same_quotient))
    {
        return Some(
            Conversions { doubt, ..Conversions::of(value, element) }.remark(context, diagnostic),
        );
    }
    // The next rounds compute it in the wider type, and convert the result.
    let announcement = format!("wrote `{}=` out in full", operator.punctuation()?);
    let repair =
        Repair::new(Stage::Expressions, announcement, context.write_out(operator, object, value)?);
    Some(Remark::new(Diagnostic { code: MIXED_VECTORS, ..diagnostic.clone() }, Some(repair)))
}

fn cast(
    context: &Context,
    diagnostic: &Diagnostic,
    value: Id<Expr>,
    to: Type,
    tokens: Tokens,
) -> Option<Remark> {
    let conversions = Conversions::of(value, element_for(context, value, to)?);
    let prefix = Tokens { start: tokens.start, end: context.closer(tokens.start) + 1 };
    let rest = Tokens { start: prefix.end, end: tokens.end };
    // A type that is spelt by a macro or a typedef may be another one elsewhere, so that cast stays.
    if context.copy(prefix) != format!("({})", context.show(to)) {
        return Some(conversions.remark(context, diagnostic));
    }
    let mut edits = vec![Edit::replace(prefix, format!("convert_{}", context.show(to)))];
    if context.without_parentheses(rest) == rest {
        edits.push(Edit::wrap(rest, "(", ")"));
    }
    let (from, to) = (context.show(context.expr(value).ty), context.show(to));
    let repair = Repair::new(Stage::Expressions, format!("converted `{from}` to `{to}`"), edits);
    Some(conversions.remark_with(context, diagnostic, repair))
}
