//! Finds the pointers that only carry an address to another cast, as for `vstore3`.

use clinic_analysis::flow::Misalignment;
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Function, StmtKind, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::context::Context;

/// What consumes the value of an expression. A statement that discards or tests the value has no
/// entry.
#[derive(Clone, Copy)]
enum Taker {
    Expr(Id<Expr>),
    /// By its initializer, or as a parameter.
    Variable(Id<Variable>),
    Caller,
}

/// What becomes of a pointer. Of several, the latest in this list counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Dropped,
    Recast,
    Used,
}

pub(super) struct Takers<'a> {
    context: &'a Context<'a>,
    takers: FxHashMap<Id<Expr>, Taker>,
    /// The cached fate of a variable that holds an address with this offset, in this kernel.
    fates: FxHashMap<(Id<Variable>, u64, Id<Function>), Fate>,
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
        Self { context, takers, fates: FxHashMap::default() }
    }

    /// Whether the pointer is cast again, to something that suits its address, and is never used as
    /// it is. What cannot be followed counts as a use.
    pub(super) fn is_only_recast(&mut self, found: Misalignment) -> bool {
        let mut holders = Vec::new();
        let direct = self.follow(vec![found.cast], found, &mut holders);
        holders.into_iter().map(|it| self.fate_in(it, found)).fold(direct, Fate::max)
            == Fate::Recast
    }

    /// The fate of the pointer in `variable`, and in all variables to which it is passed on.
    fn fate_in(&mut self, variable: Id<Variable>, found: Misalignment) -> Fate {
        let key = (variable, found.offset, found.kernel);
        if let Some(&known) = self.fates.get(&key) {
            return known;
        }
        let (mut holders, mut seen, mut fate) =
            (vec![variable], FxHashSet::default(), Fate::Dropped);
        while let Some(holder) = holders.pop().filter(|_| fate != Fate::Used) {
            if seen.insert(holder) {
                let uses = self.context.uses(holder).into_iter().map(|(name, _)| name);
                fate = fate.max(self.follow(uses.collect(), found, &mut holders));
            }
        }
        self.fates.insert(key, fate);
        fate
    }

    /// Follows the `open` values as far as the variables that take them, which it adds to `holders`.
    fn follow(
        &self,
        mut open: Vec<Id<Expr>>,
        Misalignment { kernel, offset, .. }: Misalignment,
        holders: &mut Vec<Id<Variable>>,
    ) -> Fate {
        use ExprKind::{
            Assign, Binary, Cast, Conditional, Convert, Dereference, Index, Step, Unary,
        };
        let context = self.context;
        let pointee = |expr| context.types.pointee(context.expr(expr).ty);
        let suits = |expr| {
            let layout = pointee(expr).and_then(|pointee| context.types.layout(pointee));
            layout.is_none_or(|layout| offset.is_multiple_of(layout.alignment.into()))
        };
        let mut fate = Fate::Dropped;
        while let Some(value) = open.pop() {
            match self.takers.get(&value).copied() {
                None => {}
                Some(Taker::Caller) => return Fate::Used,
                Some(Taker::Variable(variable)) => holders.push(variable),
                Some(Taker::Expr(taker)) => match context.expr(taker).kind {
                    Cast(_) | Convert(_) if suits(taker) => fate = Fate::Recast,
                    Unary(..) | Binary(..) if pointee(taker).is_none() => {}
                    Cast(_) | Convert(_) | Binary(..) | Conditional { .. } | Step { .. } => {
                        open.push(taker);
                    }
                    Assign(_, object, _)
                        if let ExprKind::Variable(variable) = context.expr(object).kind =>
                    {
                        holders.push(variable);
                        open.push(taker);
                    }
                    // Only other calls of this helper reach the access, and they pass aligned
                    // addresses.
                    Dereference(_) | Index { .. }
                        if context.flow().is_aligned_at(kernel, value) => {}
                    _ => return Fate::Used,
                },
            }
        }
        fate
    }
}
