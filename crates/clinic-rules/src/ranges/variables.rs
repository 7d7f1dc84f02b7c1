//! Where each variable is written, and the conditions that hold where it is read.

use clinic_sema::tree::{Expr, ExprKind, Function, Stmt, StmtKind, Tokens, Variable};
use clinic_sema::{Cause, Id};
use clinic_syntax::TokenKind as Op;
use clinic_syntax::codes::C_HEADER;
use clinic_syntax::limits::with_stack;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::context::Context;

/// `variable operator bound` holds throughout `region`.
#[derive(Clone, Copy)]
pub(super) struct Guard {
    pub(super) region: Tokens,
    /// The variable, as the comparison has converted it.
    pub(super) compared: Id<Expr>,
    pub(super) operator: Op,
    pub(super) bound: Id<Expr>,
}

#[derive(Default)]
pub(super) struct Variables {
    /// The assignments, `++` and `--`.
    pub(super) writes: FxHashMap<Id<Variable>, Vec<Id<Expr>>>,
    /// What the calls give each parameter of a helper that has no other callers.
    pub(super) arguments: FxHashMap<Id<Variable>, Vec<Id<Expr>>>,
    pub(super) guards: FxHashMap<Id<Variable>, Vec<Guard>>,
    /// Those that may change where the tree does not show it.
    exposed: FxHashSet<Id<Variable>>,
    /// An error may have dropped a statement, and with it a write to any variable.
    has_holes: bool,
    /// The labels, through which control may enter a region and pass its condition by.
    labels: Vec<u32>,
}

impl Variables {
    pub(super) fn new(context: &Context) -> Self {
        let (tree, mut variables) = (context.tree, Self::default());
        for problem in context.unit.problems.iter().filter(|problem| problem.diagnostic.is_error())
        {
            match problem.cause {
                Some(Cause::Update { object, .. }) => {
                    variables.exposed.extend(holder(context, object))
                }
                None if problem.diagnostic.code == C_HEADER => {}
                None | Some(Cause::Undeclared(_) | Cause::Keyword(_)) => variables.has_holes = true,
                Some(_) => {}
            }
        }
        // A unit without kernels is a library, whose callers are in other units.
        let is_program = tree.functions.iter().any(|function| function.is_kernel);
        for (id, expr) in tree.expressions.entries() {
            match expr.kind {
                ExprKind::Call(callee, arguments) => {
                    let Function { parameters, is_kernel, is_static, is_overloadable, .. } =
                        tree.functions[callee];
                    if !is_kernel && !is_overloadable && (is_static || is_program) {
                        let pairs = tree.variable_lists[parameters]
                            .iter()
                            .zip(&tree.expression_lists[arguments]);
                        pairs.for_each(|(&parameter, &argument)| {
                            variables.arguments.entry(parameter).or_default().push(argument)
                        });
                    }
                }
                ExprKind::AddressOf(object) => variables.exposed.extend(holder(context, object)),
                ExprKind::Assign(_, object, _) | ExprKind::Step { object, .. } => {
                    if let Some(variable) = holder(context, object) {
                        variables.writes.entry(variable).or_default().push(id);
                    }
                }
                _ => {}
            }
        }
        for statement in tree.statements.iter() {
            match statement.kind {
                StmtKind::Asm { outputs, .. } => {
                    let outputs = tree.expression_lists[outputs].iter();
                    variables.exposed.extend(outputs.filter_map(|&output| holder(context, output)));
                }
                StmtKind::Labelled(_) => variables.labels.push(statement.tokens.start),
                _ => {}
            }
        }
        variables.labels.sort_unstable();
        tree.statements.iter().for_each(|statement| variables.add_guards(context, statement));
        variables
    }

    /// Whether [`Self::writes`] has every change to the variable.
    pub(super) fn is_followed(&self, variable: Id<Variable>) -> bool {
        !self.has_holes && !self.exposed.contains(&variable)
    }

    fn add_guards(&mut self, context: &Context, statement: &Stmt) {
        let statements = &context.tree.statements;
        let mut add = |condition, holds, last: Tokens, first: u32| {
            self.assume(
                context,
                condition,
                holds,
                condition,
                Tokens { start: first, end: last.end },
            )
        };
        match statement.kind {
            StmtKind::If { condition, then, otherwise } => {
                for (branch, holds) in [(Some(then), true), (otherwise, false)] {
                    if let Some(Stmt { tokens, .. }) = branch.map(|branch| statements[branch]) {
                        add(condition, holds, tokens, tokens.start);
                    }
                }
            }
            StmtKind::While { condition, body }
            | StmtKind::For { condition: Some(condition), body, .. } => {
                add(condition, true, statements[body].tokens, statements[body].tokens.start)
            }
            StmtKind::Compound(items) => {
                for item in context.tree.statement_lists[items].iter().map(|&item| statements[item])
                {
                    if let StmtKind::If { condition, then, otherwise: None } = item.kind
                        && always_jumps(context, then)
                    {
                        add(condition, false, statement.tokens, item.tokens.end);
                    }
                }
            }
            _ => {}
        }
    }

    /// Records what follows in `region` if `test`, a part of `condition`, is as `holds` says.
    fn assume(
        &mut self,
        context: &Context,
        test: Id<Expr>,
        holds: bool,
        condition: Id<Expr>,
        region: Tokens,
    ) {
        let mut assume =
            |part, holds| with_stack(|| self.assume(context, part, holds, condition, region));
        match context.expr(test).kind {
            ExprKind::Unary(Op::Bang, inner) => assume(inner, !holds),
            ExprKind::Binary(operator @ (Op::AmpAmp | Op::PipePipe), left, right)
                if holds == (operator == Op::AmpAmp) =>
            {
                assume(left, holds);
                assume(right, holds);
            }
            ExprKind::Binary(operator, left, right) => {
                let Some((operator, mirrored)) = ordering(operator, holds) else { return };
                for (compared, operator, bound) in
                    [(left, operator, right), (right, mirrored, left)]
                {
                    self.add(context, condition, Guard { region, compared, operator, bound });
                }
            }
            _ => {}
        }
    }

    fn add(&mut self, context: &Context, condition: Id<Expr>, guard: Guard) {
        let ExprKind::Variable(variable) = context.expr(context.tree.written(guard.compared)).kind
        else {
            return;
        };
        let intervenes = |&write: &Id<Expr>| {
            let at = context.expr(write).tokens.start;
            guard.region.contains(at) || context.expr(condition).tokens.contains(at)
        };
        let next_label =
            self.labels.get(self.labels.partition_point(|&at| at < guard.region.start));
        if !self.writes.get(&variable).is_some_and(|writes| writes.iter().any(intervenes))
            && next_label.is_none_or(|&label| !guard.region.contains(label))
        {
            self.guards.entry(variable).or_default().push(guard);
        }
    }
}

/// The comparison that is true if `operator` gives `holds`, and the same from its other side.
fn ordering(operator: Op, holds: bool) -> Option<(Op, Op)> {
    Some(match (operator, holds) {
        (Op::Less, true) | (Op::GreaterEqual, false) => (Op::Less, Op::Greater),
        (Op::LessEqual, true) | (Op::Greater, false) => (Op::LessEqual, Op::GreaterEqual),
        (Op::Greater, true) | (Op::LessEqual, false) => (Op::Greater, Op::Less),
        (Op::GreaterEqual, true) | (Op::Less, false) => (Op::GreaterEqual, Op::LessEqual),
        _ => return None,
    })
}

fn always_jumps(context: &Context, mut statement: Id<Stmt>) -> bool {
    loop {
        match context.tree.statements[statement].kind {
            StmtKind::Compound(items) => match context.tree.statement_lists[items].last() {
                Some(&last) => statement = last,
                None => return false,
            },
            StmtKind::Return(_) | StmtKind::Break | StmtKind::Continue => return true,
            _ => return false,
        }
    }
}

/// The variable that `object` is, or is some lanes of.
fn holder(context: &Context, mut object: Id<Expr>) -> Option<Id<Variable>> {
    loop {
        object = match context.expr(object).kind {
            ExprKind::Variable(variable) => return Some(variable),
            ExprKind::Swizzle { vector, .. } => vector,
            ExprKind::Index { base, .. } if context.types.is_vector(context.expr(base).ty) => base,
            _ => return None,
        }
    }
}
