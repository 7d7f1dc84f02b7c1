//! Traces a value back through variables, parameters and conversions, to the query that it came from.

use clinic_analysis::program::key;
use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Query};
use clinic_sema::tree::{Expr, ExprKind};
use rustc_hash::FxHashMap;

use super::{Signs, Survey};

/// Through how many variables a value is traced.
const DEPTH: u32 = 6;

impl<'a> Signs<'a> {
    pub(in crate::rules::supplies) fn new(survey: &'a Survey<'a>) -> Self {
        let (program, mut arguments) = (survey.program, FxHashMap::default());
        for expr in survey.calls.bodies.iter().flat_map(|body| body.expressions()) {
            if let ExprKind::Call(callee, given) = program.expr(expr).kind {
                let parameters = program.parameters(program.function(callee)).iter().copied();
                arguments.extend(parameters.zip(program.list(given).iter().copied()));
            }
        }
        let kernels = survey.kernels().filter(|kernel| kernel.sub_group_size.is_none());
        let free = kernels.flat_map(|it| survey.calls.reach(it)).map(|body| key(body.function));
        Self { survey, program, arguments, free: free.collect() }
    }

    pub(super) fn mentions(&self, expr: Id<Expr>, queries: &[Query]) -> bool {
        self.survey.context.parts(self.origin(expr)).any(|part| self.is(part, queries))
    }

    /// Whether `expr` starts out as the result of one of `queries`.
    pub(super) fn is(&self, expr: Id<Expr>, queries: &[Query]) -> bool {
        self.asks(self.origin(expr), queries)
    }

    /// What `expr` first got its value from, through variables and conversions.
    pub(super) fn origin(&self, mut expr: Id<Expr>) -> Id<Expr> {
        let mut depth = 0;
        loop {
            let source = match self.program.expr(expr).kind {
                ExprKind::Convert(inner) | ExprKind::Cast(inner) => Some(inner),
                ExprKind::Variable(variable) if depth < DEPTH => {
                    depth += 1;
                    self.program
                        .variable(variable)
                        .initializer
                        .or(self.arguments.get(&variable).copied())
                        .or_else(|| {
                            match self.program.expr(*self.program.writes(variable).first()?).kind {
                                ExprKind::Assign(None, _, value) => Some(value),
                                _ => None,
                            }
                        })
                }
                _ => None,
            };
            let Some(source) = source else { return expr };
            expr = source;
        }
    }

    pub(super) fn calls(&self, queries: &[Query]) -> bool {
        self.expressions().any(|expr| self.asks(expr, queries))
    }

    pub(super) fn asks(&self, expr: Id<Expr>, queries: &[Query]) -> bool {
        matches!(self.program.effect(expr), Some(Effect::Query(query)) if queries.contains(&query))
    }

    pub(super) fn expressions(&self) -> impl Iterator<Item = Id<Expr>> {
        let bodies = self.survey.calls.bodies.iter();
        bodies.filter(|it| self.free.contains(&key(it.function))).flat_map(|it| it.expressions())
    }
}
