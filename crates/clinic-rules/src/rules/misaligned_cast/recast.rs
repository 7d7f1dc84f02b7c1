//! Finds the pointers that only carry an address to another cast, as for `vstore3`.

use clinic_analysis::flow::Misalignment;
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, StmtKind, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::context::Context;

/// What takes the value of an expression. A statement that drops or tests it is none of these.
#[derive(Clone, Copy)]
enum Taker {
    Expr(Id<Expr>),
    /// By its initializer, or as a parameter.
    Variable(Id<Variable>),
    Caller,
}

pub(super) struct Takers<'a> {
    context: &'a Context<'a>,
    takers: FxHashMap<Id<Expr>, Taker>,
}

impl<'a> Takers<'a> {
    pub(super) fn new(context: &'a Context<'a>) -> Self {
        let (tree, mut takers) = (context.tree, FxHashMap::default());
        for (id, expr) in tree.expressions.entries() {
            let parameters = match expr.kind {
                ExprKind::Call(function, _) if tree.functions[function].body.is_some() => {
                    &tree.variable_lists[tree.functions[function].parameters]
                }
                _ => &[][..],
            };
            for (index, operand) in tree.operands(id).into_iter().enumerate() {
                let parameter = parameters.get(index).copied();
                takers.insert(operand, parameter.map_or(Taker::Expr(id), Taker::Variable));
            }
        }
        for (id, variable) in tree.variables.entries() {
            takers.extend(variable.initializer.map(|value| (value, Taker::Variable(id))));
        }
        for statement in tree.statements.iter() {
            if let StmtKind::Return(Some(value)) = statement.kind {
                takers.insert(value, Taker::Caller);
            }
        }
        Self { context, takers }
    }

    /// Whether the pointer is cast again, to something that suits its address, and is never used as
    /// it is. What cannot be followed counts as a use.
    pub(super) fn is_only_recast(
        &self,
        Misalignment { cast, kernel, offset, .. }: Misalignment,
    ) -> bool {
        use ExprKind::{
            Assign, Binary, Cast, Conditional, Convert, Dereference, Index, Step, Unary,
        };
        let context = self.context;
        let pointee = |expr| context.types.pointee(context.expr(expr).ty);
        let suits = |expr| {
            let layout = pointee(expr).and_then(|pointee| context.types.layout(pointee));
            layout.is_none_or(|layout| offset.is_multiple_of(layout.alignment.into()))
        };
        let (mut open, mut holders, mut is_recast) = (vec![cast], FxHashSet::default(), false);
        while let Some(value) = open.pop() {
            let mut holder = None;
            match self.takers.get(&value).copied() {
                None => {}
                Some(Taker::Caller) => return false,
                Some(Taker::Variable(variable)) => holder = Some(variable),
                Some(Taker::Expr(taker)) => match context.expr(taker).kind {
                    Cast(_) | Convert(_) if suits(taker) => is_recast = true,
                    Unary(..) | Binary(..) if pointee(taker).is_none() => {}
                    Cast(_) | Convert(_) | Binary(..) | Conditional { .. } | Step { .. } => {
                        open.push(taker);
                    }
                    Assign(_, object, _)
                        if let ExprKind::Variable(variable) = context.expr(object).kind =>
                    {
                        holder = Some(variable);
                        open.push(taker);
                    }
                    // Only other calls of its helper come here, with other addresses.
                    Dereference(_) | Index { .. }
                        if context.flow().is_aligned_at(kernel, value) => {}
                    _ => return false,
                },
            }
            if let Some(variable) = holder.filter(|&variable| holders.insert(variable)) {
                open.extend(context.uses(variable).into_iter().map(|(name, _)| name));
            }
        }
        is_recast
    }
}
