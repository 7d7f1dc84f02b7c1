use clinic_sema::tree::{Declarator, ExprKind, Name, Storage, Variable};
use clinic_sema::types::Space;
use clinic_sema::{Cause, Id};
use clinic_syntax::{Diagnostic, Keyword};

use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// A variable that outlives a call is not `__constant`, or is declared where OpenCL C 1.2 has no
    /// such variables: as `static` in a function, or as `__constant` in a helper or a nested block.
    /// NVIDIA's compiler accepts most of these, and others do not.
    ///
    /// The repair makes the variable `__constant`, at program scope. One that is written to or has no
    /// initializer has no repair: it belongs in a buffer, or needs OpenCL C 2.0.
    PROGRAM_SCOPE = "program-scope";
}

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    findings.explain(|problem| {
        let Some(Cause::Misplaced(name)) = problem.cause else { return None };
        let (id, variable) = context
            .variable_named(name)
            .filter(|(_, variable)| variable.storage != Storage::Automatic)?;
        let is_fixed = (variable.initializer.is_some() || variable.storage == Storage::Extern)
            && !is_written(context, id);
        let repair = if is_fixed && variable.ty.space() != Some(Space::Local) {
            repair(context, id, name)
        } else {
            None
        };
        Some(Remark::new(Diagnostic { code: PROGRAM_SCOPE, ..problem.diagnostic.clone() }, repair))
    });
}

/// A write through a pointer is not seen here, but would no longer compile.
fn is_written(context: &Context, variable: Id<Variable>) -> bool {
    let whole = |&part: &Id<_>| match context.expr(part).kind {
        ExprKind::Member { record: whole, .. } | ExprKind::Swizzle { vector: whole, .. } => {
            Some(whole)
        }
        ExprKind::Index { base, .. } => Some(context.tree.written(base))
            .filter(|&whole| context.types.pointee(context.expr(whole).ty).is_none()),
        _ => None,
    };
    context.tree.expressions.iter().any(|expr| match expr.kind {
        ExprKind::Assign(_, object, _) | ExprKind::Step { object, .. } => std::iter::successors(Some(object), whole)
            .any(|part| matches!(context.expr(part).kind, ExprKind::Variable(written) if written == variable)),
        _ => false,
    })
}

fn repair(context: &Context, variable: Id<Variable>, name: Name) -> Option<Repair> {
    let (declarator, text) = (context.declarator(name)?, context.name(name.symbol));
    let (function, siblings) = (context.function_at(name.token), context.siblings(declarator));
    let is_unlike = |other: &&Declarator| {
        !context.stars(other).is_empty()
            || context.variable_named(other.name).is_none_or(|(id, _)| is_written(context, id))
    };
    if siblings.len() > 1 && (function.is_some() || siblings.iter().any(is_unlike)) {
        return Some(Repair::new(
            Stage::Declarations,
            format!("gave `{text}` a declaration of its own"),
            context.split(declarator)?,
        ));
    }
    let change = into_constant(context, declarator, variable);
    let Some(function) = function else {
        let (token, word) = change?;
        let edit =
            match word.strip_suffix(context.spelling(token)).filter(|added| !added.is_empty()) {
                Some(added) => Edit::before(token, added),
                None => Edit::replace(token, word),
            };
        return Some(Repair::new(
            Stage::Declarations,
            format!("made `{text}` `__constant`"),
            [edit],
        ));
    };
    let destination = (context.definition(function)?.start, "\n");
    let edits = context.move_declaration(
        variable,
        change.into_iter().collect(),
        context.whole_program(),
        destination,
    )?;
    Some(Repair::new(
        Stage::Declarations,
        format!("moved `{text}` to program scope, as `__constant`"),
        edits,
    ))
}

/// The token to change, and its new text. `None` if the variable is `__constant` already.
fn into_constant(
    context: &Context,
    declarator: &Declarator,
    variable: Id<Variable>,
) -> Option<(u32, String)> {
    let before = |token: u32| (token, format!("__constant {}", context.spelling(token)));
    if declarator.ty.space() == Some(Space::Constant) {
        return None;
    }
    Some(
        match (
            context.stars(declarator).is_empty(),
            context.specifier(declarator, &[Keyword::Global, Keyword::Private]),
        ) {
            (false, _) => before(context.tree.variables[variable].name.token),
            (true, Some(space)) => (space, "__constant".to_owned()),
            (true, None) => before(context.space_position(declarator)),
        },
    )
}
