use clinic_sema::Id;
use clinic_sema::tree::{Constant, Expr, ExprKind, Tokens};
use clinic_sema::types::{Scalar, Space, Type, TypeKind};
use clinic_syntax::{Diagnostic, TokenKind};

use crate::context::{Context, Purpose};
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// A vector is subscripted like an array.
    ///
    /// That is an extension of Clang and no part of OpenCL C, so older drivers refuse it. None of
    /// the built-in targets is known to refuse it.
    ///
    /// If the index is a number, the repair names the component, as in `.s2`. Otherwise it reaches
    /// the component through a pointer, or with `shuffle` if the vector has no address.
    VECTOR_SUBSCRIPT = "vector-subscript";
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    if context.target.name.is_some() && context.purpose != Purpose::Driver {
        return;
    }
    let mut is_repeat = false;
    for expr in context.census().vector_subscripts.iter().map(|&id| &context.tree.expressions[id]) {
        let ExprKind::Index { base, index } = expr.kind else { continue };
        let Some((element, lanes @ 2..)) = context.lanes(base) else { continue };
        let subscripted = Diagnostic::warning(
            VECTOR_SUBSCRIPT,
            context.span(expr.tokens),
            "OpenCL C has no subscripts on vectors",
        )
        .help("name the component, as in `.s0`, or keep the values in an array");
        let edits = edits(context, base, index, (element, lanes));
        let repair = edits.map(|edits| {
            Repair::new(
                Stage::Expressions,
                "reached the components of vectors without subscripts",
                edits,
            )
        });
        // A program that does this usually does it often, so only the first is shown.
        findings.extend([
            Remark::new(subscripted, repair).repeat_if(std::mem::replace(&mut is_repeat, true))
        ]);
    }
}

fn edits(
    context: &Context,
    vector: Id<Expr>,
    index: Id<Expr>,
    (element, lanes): (Scalar, u8),
) -> Option<Vec<Edit>> {
    let (Expr { ty, tokens, .. }, position) = (context.expr(vector), context.expr(index).tokens);
    let brackets = Tokens { start: tokens.end, end: position.end + 1 };
    // A macro's value or argument may be another number elsewhere.
    let is_number = position.indices().len() == 1
        && context.token(position.start).kind == TokenKind::Number
        && context.typed_beside(tokens.end, position.start);
    match context.constant(index) {
        Some(Constant::Integer(lane)) if !(0..lanes.into()).contains(&lane) => return None,
        Some(Constant::Integer(lane)) if is_number => {
            return Some(vec![Edit::replace(brackets, format!(".s{lane:x}"))]);
        }
        _ => {}
    }
    let is_object =
        ty.space().is_some() && !matches!(context.expr(vector).kind, ExprKind::Swizzle { .. });
    if is_object && may_be_misaligned(context, vector) {
        return None;
    }
    if is_object {
        let component = Type::scalar(element).with(ty.qualifiers());
        let is_implied = ty.space().is_some_and(Space::is_implied);
        let pointer = context.types.declaration(
            if is_implied { component.without_space() } else { component },
            "*",
            context.symbols,
        );
        return Some(vec![Edit::wrap(tokens, format!("(({pointer})&"), ")")]);
    }
    // A swizzle may be assigned to, and `shuffle` takes no vector of three.
    let mask = element.unsigned().name();
    (lanes != 3 && ty.space().is_none()).then(|| {
        vec![
            Edit::wrap_beside(tokens.end, tokens, "shuffle(", ""),
            Edit::replace(tokens.end, format!(", ({mask}2)(({mask})(")),
            Edit::replace(position.end, "))).x"),
        ]
    })
}

/// Whether `object` may lie in a packed structure. A pointer to it would claim its type's alignment.
fn may_be_misaligned(context: &Context, object: Id<Expr>) -> bool {
    context.parts(object).any(|part| {
        let ExprKind::Member { record, .. } = context.expr(part).kind else { return false };
        let TypeKind::Record(tag) = context.types.kind(context.expr(record).ty) else {
            return false;
        };
        let (tag, element) = (&context.types.tags[tag], context.lanes(object));
        let size = element.map_or(1, |(element, _)| u64::from(element.size()));
        tag.layout.is_some_and(|layout| u64::from(layout.alignment) < size)
            || tag.fields.iter().any(|it| context.types.is_vector(it.ty) && it.offset % size != 0)
    })
}
