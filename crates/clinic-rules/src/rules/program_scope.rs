use clinic_sema::tree::{Declarator, Expr, ExprKind, Name, Storage, Variable};
use clinic_sema::types::{Space, TypeKind};
use clinic_sema::{Cause, Id};
use clinic_syntax::{Diagnostic, Keyword, TokenKind};
use rustc_hash::FxHashSet;

use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// A variable with static storage is not `__constant`, or is declared where OpenCL C 1.2 allows
    /// no such variable.
    ///
    /// OpenCL C 1.2 allows no `static` variable in a function, and no `__constant` variable in a
    /// helper function or a nested block. A sampler may be `const` instead of `__constant`.
    /// NVIDIA's compiler accepts most of these declarations, and other compilers do not.
    ///
    /// The repair makes the variable `__constant`, at program scope. A `const` variable without an
    /// initializer becomes zero, as in C. There is no repair for any other variable without an
    /// initializer, or for one that the program writes, directly or through a pointer. Such a
    /// variable belongs in a buffer, or needs OpenCL C 2.0.
    PROGRAM_SCOPE = "program-scope";
}

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    findings.explain(|problem| {
        if let Some(Cause::Uninitialized(variable)) = problem.cause {
            return Some(Remark::new(problem.diagnostic.clone(), make_zero(context, variable)));
        }
        let Some(Cause::Misplaced(name)) = problem.cause else { return None };
        let (id, variable) = context
            .variable_named(name)
            .filter(|(_, variable)| variable.storage != Storage::Automatic)?;
        let has_value = variable.initializer.is_some() || variable.storage == Storage::Extern;
        let is_fixed = (has_value || variable.ty.is_const()) && !is_written(context, id);
        let repair = if is_fixed && variable.ty.space() != Some(Space::Local) {
            repair(context, id, name)
        } else {
            None
        };
        Some(Remark::new(Diagnostic { code: PROGRAM_SCOPE, ..problem.diagnostic.clone() }, repair))
    });
}

/// An object that outlives a call starts as zero, unless another declaration gives it a value.
fn make_zero(context: &Context, variable: Id<Variable>) -> Option<Repair> {
    let Variable { name, ty, .. } = context.tree.variables[variable];
    let defines_it = |other: &&Variable| {
        other.name.symbol == name.symbol
            && other.storage == Storage::Static
            && context.function_at(other.name.token) == context.function_at(name.token)
    };
    if context.tree.variables.iter().filter(defines_it).count() > 1
        || !context.types.is_complete(ty)
    {
        return None;
    }
    let zero = match context.types.kind(ty) {
        TypeKind::Array(..) | TypeKind::Record(_) => " = {}",
        TypeKind::Scalar(_) | TypeKind::Vector(..) | TypeKind::Enum(_) | TypeKind::Pointer(_) => {
            " = 0"
        }
        _ => return None,
    };
    // Attributes may follow the declarator.
    let mut end = context.declarator(name)?.tokens.end;
    while !matches!(
        context.token(end).kind,
        TokenKind::Comma | TokenKind::Semicolon | TokenKind::End
    ) {
        end = context.closer(end) + 1;
    }
    let announcement = format!("made `{}` zero", context.name(name.symbol));
    Some(Repair::new(Stage::Declarations, announcement, [Edit::after(end - 1, zero)]))
}

/// The variable that `expr` is a part of or leads to, and whether a pointer lies on the way.
fn root(context: &Context, mut expr: Id<Expr>) -> Option<(Id<Variable>, bool)> {
    let mut is_indirect = false;
    loop {
        expr = match context.expr(expr).kind {
            ExprKind::Variable(variable) => return Some((variable, is_indirect)),
            ExprKind::Dereference(inner) | ExprKind::Index { base: inner, .. } => {
                is_indirect = true;
                inner
            }
            ExprKind::Member { record: inner, .. }
            | ExprKind::Swizzle { vector: inner, .. }
            | ExprKind::AddressOf(inner)
            | ExprKind::Cast(inner)
            | ExprKind::Convert(inner)
            | ExprKind::Step { object: inner, .. }
            | ExprKind::Binary(_, inner, _) => inner,
            _ => return None,
        }
    }
}

/// Whether the variable is written to, by its name or through a pointer that is given its address.
fn is_written(context: &Context, variable: Id<Variable>) -> bool {
    let (tree, types) = (context.tree, context.types);
    let (mut reached, mut open) = (FxHashSet::from_iter([variable]), vec![variable]);
    while let Some(holder) = open.pop() {
        let is_pointer =
            types.pointee(types.innermost_element(tree.variables[holder].ty)).is_some();
        let is_within = |object| {
            root(context, object).is_some_and(|(named, is_indirect)| {
                named == holder
                    && if holder == variable { !(is_pointer && is_indirect) } else { is_indirect }
            })
        };
        let may_write = |&pointer: &Id<Expr>| {
            types.pointee(context.expr(pointer).ty).is_some_and(|pointee| !pointee.is_read_only())
                && root(context, pointer).is_some_and(|(named, _)| named == holder)
                && !(holder == variable && is_pointer)
        };
        let initialised = tree.variables.entries();
        let mut receivers: Vec<_> = initialised
            .filter_map(|(id, other)| other.initializer.filter(may_write).map(|_| id))
            .collect();
        for expr in tree.expressions.iter() {
            match expr.kind {
                ExprKind::Assign(_, object, _) | ExprKind::Step { object, .. }
                    if is_within(object) =>
                {
                    return true;
                }
                ExprKind::BuiltinCall(_, arguments)
                    if tree.expression_lists[arguments].iter().any(may_write) =>
                {
                    return true;
                }
                ExprKind::Assign(_, object, value) if may_write(&value) => {
                    receivers.extend(root(context, object).map(|(named, _)| named))
                }
                ExprKind::Call(function, arguments) => {
                    let parameters = &tree.variable_lists[tree.functions[function].parameters];
                    let pairs = parameters.iter().zip(&tree.expression_lists[arguments]);
                    receivers
                        .extend(pairs.filter(|(_, given)| may_write(given)).map(|(&id, _)| id));
                }
                _ => {}
            }
        }
        open.extend(receivers.into_iter().filter(|&receiver| reached.insert(receiver)));
    }
    false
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
