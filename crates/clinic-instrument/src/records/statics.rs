//! The pointers in the initializers of static variables. No work-item stores them, so none has
//! exposed their objects.

use clinic_analysis::program::{Node, ProgramView};
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Storage};
use clinic_syntax::TokenKind;

use super::StaticPointer;

/// Each costs a comparison whenever a pointer is loaded. The rest are announced when they are used.
const MOST_POINTERS: usize = 512;

pub(super) fn pointers(program: &ProgramView) -> Vec<StaticPointer> {
    let statics = program.tree.variables.iter().filter(|it| it.storage == Storage::Static);
    let mut pending: Vec<_> = statics.filter_map(|variable| variable.initializer).collect();
    let mut pointers = Vec::new();
    while let Some(pointer) = pending.pop().filter(|_| pointers.len() < MOST_POINTERS) {
        match program.expr(pointer).kind {
            ExprKind::Initializer(values) => pending.extend(program.list(values)),
            _ if program.is_pointer(pointer) && !uses_local_name(program, pointer) => {
                let object = only_object(program, pointer);
                pointers.extend(object.map(|object| StaticPointer { pointer, object }));
            }
            _ => {}
        }
    }
    pointers
}

/// Whether the text of `expr` would mean something else at the end of the unit.
fn uses_local_name(program: &ProgramView, expr: Id<Expr>) -> bool {
    let tokens = program.expr(expr).tokens;
    let names = tokens.indices().map(|index| program.source.tokens[index as usize]);
    names.filter(|token| token.kind == TokenKind::Identifier).any(|token| {
        program.tree.bindings.iter().any(|binding| {
            binding.symbol == token.symbol
                && binding.token < Some(tokens.start)
                && binding.end > Some(tokens.start)
        })
    })
}

/// The object whose address `pointer` takes, if there is just one and its size is known.
fn only_object(program: &ProgramView, pointer: Id<Expr>) -> Option<Id<Expr>> {
    let mut objects = Vec::new();
    program.walk(Node::Expr(pointer), &mut |node| {
        if let Node::Expr(expr) = node {
            objects.extend(addressed(program, expr));
        }
    });
    let [object] = objects[..] else { return None };
    program.types.layout(program.expr(object).ty).map(|_| object)
}

/// The string or the variable whose address `expr` takes.
fn addressed(program: &ProgramView, expr: Id<Expr>) -> Option<Id<Expr>> {
    let part = match program.expr(expr).kind {
        ExprKind::AddressOf(object) => object,
        _ => program.decayed(expr)?,
    };
    let whole = std::iter::successors(Some(part), |&part| program.whole(part)).last()?;
    matches!(program.expr(whole).kind, ExprKind::String | ExprKind::Variable(_)).then_some(whole)
}
