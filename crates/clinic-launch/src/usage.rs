//! What a kernel does with each of its buffers and images.
//!
//! Each mention of a pointer is followed up the tree until it is loaded from, stored to, or copied
//! to another variable or a function's result. The order of statements is ignored.

use std::collections::{BTreeMap, HashMap, HashSet};

use clinic_sema::builtins::{Atomic, AtomicOperation, Effect};
use clinic_sema::tree::{Expr, ExprKind, Function, StmtKind, Variable};
use clinic_sema::types::{Scalar, TypeKind};
use clinic_sema::{Id, List, Unit};
use clinic_syntax::TokenKind;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    /// Adding to a value, as to a counter or a sum, is not counted as reading it.
    pub(crate) is_read: bool,
    pub(crate) is_written: bool,
    /// What is written depends on what was there, as with `+=` and atomics.
    pub(crate) is_updated: bool,
    /// The pointer flows to a place that the analysis cannot follow.
    pub(crate) escapes: bool,
}

/// What takes the value of an expression.
#[derive(Clone, Copy)]
enum Consumer {
    Expr(Id<Expr>),
    Holder(Holder),
    Statement,
    /// An operand of inline assembly.
    Unknown,
}

/// A variable or a function's result that holds a pointer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Variable(Id<Variable>),
    Result(Id<Function>),
}

pub(crate) struct Usages<'a> {
    unit: &'a Unit,
    /// The consumer of each expression. The operand of a `sizeof` has none.
    consumers: HashMap<Id<Expr>, Consumer>,
    mentions: HashMap<Holder, Vec<Id<Expr>>>,
}

impl<'a> Usages<'a> {
    pub(crate) fn new(unit: &'a Unit) -> Self {
        let (tree, mut consumers, mut mentions) = (&unit.tree, HashMap::new(), HashMap::new());
        for (id, expr) in tree.expressions.entries() {
            consumers.extend(tree.operands(id).into_iter().map(|it| (it, Consumer::Expr(id))));
            let holder = match expr.kind {
                ExprKind::Variable(variable) => Holder::Variable(variable),
                ExprKind::Call(callee, _) => Holder::Result(callee),
                _ => continue,
            };
            mentions.entry(holder).or_insert_with(Vec::new).push(id);
        }
        for (id, variable) in tree.variables.entries() {
            consumers.extend(
                variable.initializer.map(|it| (it, Consumer::Holder(Holder::Variable(id)))),
            );
        }
        let defined = tree
            .functions
            .entries()
            .filter_map(|(id, it)| Some((tree.statements[it.body?].tokens.start, id)));
        let functions: BTreeMap<_, _> = defined.collect();
        for statement in tree.statements.iter() {
            use StmtKind::*;
            match statement.kind {
                If { condition, .. }
                | Switch { value: condition, .. }
                | While { condition, .. }
                | DoWhile { condition, .. }
                | For { condition: Some(condition), .. } => {
                    consumers.insert(condition, Consumer::Statement);
                }
                Return(Some(value)) => {
                    let function = functions.range(..statement.tokens.start).next_back();
                    let result = function.map(|(_, &id)| Consumer::Holder(Holder::Result(id)));
                    consumers.insert(value, result.unwrap_or(Consumer::Unknown));
                }
                Asm { inputs, outputs } => {
                    let operands = [inputs, outputs].map(|list| &tree.expression_lists[list]);
                    consumers.extend(operands.concat().iter().map(|&it| (it, Consumer::Unknown)));
                }
                _ => {}
            }
        }
        Self { unit, consumers, mentions }
    }

    pub(crate) fn of(&self, parameter: Id<Variable>) -> Usage {
        let (mut usage, mut copies, mut seen) =
            (Usage::default(), vec![Holder::Variable(parameter)], HashSet::new());
        while let Some(holder) = copies.pop() {
            for &mention in
                self.mentions.get(&holder).filter(|_| seen.insert(holder)).into_iter().flatten()
            {
                let mut pointer = Some(mention);
                while let Some(next) = pointer {
                    pointer = self.follow_pointer(next, &mut usage, &mut copies);
                }
            }
        }
        usage
    }

    /// Notes what is done with a pointer or an image. Returns any pointer that is derived from it.
    fn follow_pointer(
        &self,
        pointer: Id<Expr>,
        usage: &mut Usage,
        copies: &mut Vec<Holder>,
    ) -> Option<Id<Expr>> {
        use ExprKind::*;
        let Unit { tree, types, .. } = self.unit;
        let user = match *self.consumers.get(&pointer)? {
            Consumer::Expr(user) => user,
            Consumer::Holder(copy) => {
                copies.push(copy);
                return None;
            }
            Consumer::Statement => return None,
            Consumer::Unknown => {
                usage.escapes = true;
                return None;
            }
        };
        let Expr { kind, ty, .. } = tree.expressions[user];
        let is_pointer = matches!(types.kind(ty), TypeKind::Pointer(_) | TypeKind::Image(..));
        let position =
            |list: List<Id<Expr>>| tree.expression_lists[list].iter().position(|&it| it == pointer);
        match kind {
            Dereference(_) | Index { .. } => return self.follow_object(user, usage),
            Assign(_, target, _) if target == pointer => return Some(user),
            Assign(_, target, _) if let Variable(copy) = tree.expressions[target].kind => {
                copies.push(Holder::Variable(copy));
                return Some(user);
            }
            Convert(_) | Cast(_) | Binary(..) | Step { .. } | Conditional { .. } if is_pointer => {
                return Some(user);
            }
            Unary(..) | Binary(..) | Conditional { .. } => {}
            Convert(_) | Cast(_) if ty.is_void() || types.scalar(ty) == Some(Scalar::Bool) => {}
            Call(callee, arguments) if tree.functions[callee].body.is_some() => {
                let parameters = &tree.variable_lists[tree.functions[callee].parameters];
                copies.extend(parameters.get(position(arguments)?).copied().map(Holder::Variable));
            }
            BuiltinCall(_, arguments) if !is_pointer => match tree.effect(user)? {
                Effect::AsyncCopy if position(arguments) == Some(1) => usage.is_read = true,
                Effect::Load(_)
                | Effect::ReadImage
                | Effect::Atomic(Atomic { operation: AtomicOperation::Load, .. }) => {
                    usage.is_read = true
                }
                Effect::ImageQuery | Effect::Prefetch => {}
                effect => {
                    usage.is_written = true;
                    usage.is_updated |= matches!(effect, Effect::Atomic(_));
                }
            },
            _ => usage.escapes = true,
        }
        None
    }

    /// The same for what a pointer points to.
    fn follow_object(&self, mut object: Id<Expr>, usage: &mut Usage) -> Option<Id<Expr>> {
        use ExprKind::*;
        use TokenKind::{Minus, Pipe, Plus};
        let Unit { tree, types, .. } = self.unit;
        while let Consumer::Expr(user) = *self.consumers.get(&object)? {
            let is_array = matches!(types.kind(tree.expressions[object].ty), TypeKind::Array(..));
            let operator = match tree.expressions[user].kind {
                AddressOf(_) => return Some(user),
                Convert(_) if is_array => return Some(user),
                Member { record: whole, .. }
                | Swizzle { vector: whole, .. }
                | Index { base: whole, .. }
                    if whole == object =>
                {
                    object = user;
                    continue;
                }
                Assign(operator, target, _) if target == object => operator,
                Step { .. } => None,
                _ => break,
            };
            usage.is_written = true;
            usage.is_updated |= !matches!(self.unit.tree.expressions[user].kind, Assign(None, ..));
            usage.is_read |= !matches!(operator, None | Some(Plus | Minus | Pipe));
            return None;
        }
        usage.is_read = true;
        None
    }
}
