//! A kernel's own pointer without a space, about which only the host can tell.

use clinic_sema::builtins::Effect;
use clinic_sema::tree::{Declarator, Tokens, Variable};
use clinic_sema::types::Space;
use clinic_sema::{Id, Problem};
use clinic_syntax::Keyword;

use crate::context::Context;
use crate::finding::Remark;
use crate::repair::{Repair, Stage};
use crate::variability::Aspect;

pub(super) fn remark(
    context: &Context,
    problem: &Problem,
    parameter: Id<Variable>,
) -> Option<Remark> {
    let declarator = context.declarator(context.tree.variables[parameter].name)?;
    let pointee = context.types.pointee(declarator.ty).or(context.types.element(declarator.ty))?;
    let is_bare = declarator.base.space().is_none()
        && context.specifier(declarator, &[Keyword::Private]).is_none();
    if !is_bare
        || context.types.pointee(pointee).is_some()
        || context.types.pointee(declarator.base).is_some()
    {
        return None;
    }
    let announcement = format!(
        "took the kernel's parameter `{}` to be `__global`",
        context.name(declarator.name.symbol)
    );
    let repair = Repair::new(
        Stage::Declarations,
        announcement,
        [context.add_space(declarator, Space::Global)],
    );
    let repair = repair.suiting_every_build(
        context.declared_variation(declarator, Aspect::Space).is_none()
            && !context.token(declarator.type_word).loc.is_in_macro(),
    );
    let is_open = !pointee.is_const() && may_be_scratch(context, declarator);
    let mut diagnostic = problem.diagnostic.clone();
    diagnostic.notes.extend(is_open.then(|| {
        "it may be `__global`, if the host passes a buffer, or `__local`, if the host passes only a size".to_owned()
    }));
    Some(Remark::new(diagnostic, Some(repair.unsafe_if(is_open))))
}

/// Local memory is of use only to work-items that write it, wait for each other, and read it. The
/// checker has given the parameter no type, so its uses are told by their tokens.
fn may_be_scratch(context: &Context, parameter: &Declarator) -> bool {
    let waits = |(call, _, _)| {
        matches!(context.tree.effect(call), Some(Effect::Barrier(_) | Effect::AsyncWait))
    };
    let kernel = context.function_at(parameter.name.token).and_then(|it| context.definition(it));
    let Some(Tokens { end, .. }) = kernel else {
        // A prototype shows no use.
        return context.builtin_calls().any(waits);
    };
    let (mut is_read, mut is_written) = (false, false);
    let body = Tokens { start: parameter.name.token + 1, end };
    for &name in context.occurrences(parameter.name.symbol, body) {
        let after = context.spelling(context.closer(name + 1) + 1);
        let is_element = context.spelling(name + 1) == "["
            && !matches!(context.spelling(name - 1), "&" | "++" | "--")
            && !matches!(after, "." | "[" | "++" | "--");
        let assigns = after.ends_with('=') && !matches!(after, "==" | "!=" | "<=" | ">=");
        is_read |= !is_element || after != "=";
        is_written |= !is_element || assigns;
    }
    context.has_unseen_uses(parameter.name.symbol)
        || (is_read && is_written && context.builtin_calls().any(waits))
}
