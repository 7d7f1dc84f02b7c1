//! How a program uses pointers. Its units must agree on this, since they pass each other bounds.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind};
use clinic_sema::types::{Space, Type, TypeKind};
use clinic_syntax::TokenKind;
use rustc_hash::FxHashSet;

use crate::Body;
use crate::program::{ProgramView, space};

#[derive(Default)]
pub struct PointerUsage {
    /// Some pointer is kept in memory, or made from an integer.
    pub are_stored: bool,
    /// The spaces whose pointers become generic ones. That may change their numbers, so all their
    /// addresses are compared as generic ones.
    widened: FxHashSet<Space>,
    /// The structures that are found by stepping back from a member, as `container_of` does. Units
    /// share no types, so they go by their members' names.
    containers: FxHashSet<Vec<String>>,
}

impl PointerUsage {
    pub fn add<'a>(
        &mut self,
        program: &ProgramView,
        bodies: impl IntoIterator<Item = &'a Body<'a>>,
    ) {
        let mut for_builtins = FxHashSet::default();
        for expr in bodies.into_iter().flat_map(Body::expressions) {
            let kind = program.expr(expr).kind;
            if let ExprKind::BuiltinCall(_, arguments) = kind {
                let arguments = program.list(arguments).iter().copied();
                for_builtins.extend(arguments.filter(|&it| program.unconverted(it) != it));
            }
            let Some(to) = program.pointee(expr).map(space) else { continue };
            self.containers.extend(container(program, expr).map(|ty| members(program, ty)));
            match kind {
                ExprKind::Variable(variable) => {
                    self.are_stored |= !program.is_plain(variable);
                }
                ExprKind::Member { .. } | ExprKind::Index { .. } | ExprKind::Dereference(_) => {
                    self.are_stored = true;
                }
                ExprKind::Convert(value) | ExprKind::Cast(value) if !program.is_array(value) => {
                    match program.pointee(value).map(space) {
                        Some(from) if from != to && !for_builtins.contains(&expr) => {
                            self.widen(from, to);
                        }
                        Some(_) => {}
                        None => self.are_stored |= !program.is_constant(value),
                    }
                }
                ExprKind::BuiltinCall(..) => self.widen(Space::Generic, to),
                _ => {}
            }
        }
    }

    fn widen(&mut self, from: Space, to: Space) {
        match (from, to) {
            (Space::Generic, named) | (named, Space::Generic) if named != Space::Constant => {
                self.widened.insert(named);
            }
            _ => {}
        }
    }

    pub fn is_widened(&self, space: Space) -> bool {
        self.widened.contains(&space)
    }

    pub fn is_container(&self, program: &ProgramView, structure: Type) -> bool {
        self.containers.contains(&members(program, structure))
    }
}

fn members(program: &ProgramView, structure: Type) -> Vec<String> {
    let TypeKind::Record(tag) = program.types.kind(structure) else { return Vec::new() };
    program.types.tags[tag]
        .fields
        .iter()
        .map(|field| program.name(field.name.symbol).to_owned())
        .collect()
}

/// The structure, if `expr` casts a difference to a pointer to one.
fn container(program: &ProgramView, expr: Id<Expr>) -> Option<Type> {
    let structure = program.pointee(expr)?;
    let operand = |&outer: &Id<Expr>| match program.expr(outer).kind {
        ExprKind::Cast(inner) | ExprKind::Convert(inner) => Some(inner),
        _ => None,
    };
    let uncast = std::iter::successors(operand(&expr), operand).last()?;
    let is_container = matches!(program.types.kind(structure), TypeKind::Record(_))
        && matches!(program.expr(uncast).kind, ExprKind::Binary(TokenKind::Minus, ..))
        && program.pointee(uncast).map(Type::unqualified) != Some(structure.unqualified());
    is_container.then_some(structure)
}
