//! The levels of pointer in a type or a declarator: `int **p` has two.

use clinic_sema::tree::{Declarator, Role};
use clinic_sema::types::{Space, Type, TypeKind};
use clinic_syntax::Keyword;

use crate::context::Context;

/// What the pointers in `ty` point to, from the outermost, through arrays and a function's result.
pub(super) fn pointees(context: &Context, ty: Type) -> Vec<Type> {
    let ty = match context.types.kind(ty) {
        TypeKind::Function(signature) => context.types.signatures[signature].result,
        _ => ty,
    };
    let inner = |&outer: &Type| context.types.pointee(context.types.innermost_element(outer));
    std::iter::successors(inner(&ty), inner).collect()
}

/// For each level of a declarator, the space that is written for it.
pub(super) fn spaces(context: &Context, declarator: &Declarator) -> Vec<Option<Space>> {
    let as_pointer =
        context.types.element(declarator.ty).filter(|_| declarator.role == Role::Parameter);
    let typedefs = std::iter::successors(Some(declarator), |declarator| {
        context.declarator_at(declarator.typedef?)
    });
    let says_default = typedefs
        .into_iter()
        .any(|each| context.specifier(each, &[Keyword::Private, Keyword::Generic]).is_some());
    let levels = as_pointer.into_iter().chain(pointees(context, declarator.ty));
    levels
        .map(|pointee| pointee.space().filter(|space| says_default || !space.is_implied()))
        .collect()
}
