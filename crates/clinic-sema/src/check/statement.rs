//! What statements demand of their expressions and surroundings.

use std::collections::BTreeMap;

use clinic_syntax::{Symbol, closest};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Checker;
use crate::codes::{CONTROL_FLOW, REDECLARED, TYPE_MISMATCH, UNDECLARED};
use crate::tree::{Expr, Name};
use crate::types::{Scalar, Type};
use crate::{Destination, Id};

/// The state of one function's or block's body.
pub(crate) struct Body {
    pub(super) name: Name,
    /// `None` in a block, until its first `return` decides.
    result: Option<Type>,
    pub(super) is_kernel: bool,
    pub(crate) open_loops: u32,
    switches: Vec<Switch>,
    labels: FxHashMap<Symbol, u32>,
    jumps: Vec<Name>,
    /// Names that have been reported as undeclared here.
    pub(super) undeclared: FxHashSet<Symbol>,
}

struct Switch {
    scalar: Scalar,
    /// From the lowest value of each case, to its highest and its expression.
    cases: BTreeMap<i128, (i128, Id<Expr>)>,
    default: Option<u32>,
}

impl Body {
    pub(super) fn is_block(&self) -> bool {
        self.name.symbol == Symbol::EMPTY
    }

    pub(crate) fn new(name: Name, result: Option<Type>, is_kernel: bool) -> Self {
        Self {
            name,
            result,
            is_kernel,
            open_loops: 0,
            switches: Vec::new(),
            labels: FxHashMap::default(),
            jumps: Vec::new(),
            undeclared: FxHashSet::default(),
        }
    }
}

impl Checker<'_> {
    /// Closes the current body, resumes `outer`, and returns the type of the result.
    pub(crate) fn end_body(&mut self, outer: Option<Body>, end: u32) -> Type {
        self.close_scope(end);
        let Some(mut body) = std::mem::replace(&mut self.body, outer) else { return Type::ERROR };
        for jump in body.jumps {
            if !body.labels.contains_key(&jump.symbol)
                && !self.forgiven.contains(&jump.symbol)
                && body.undeclared.insert(jump.symbol)
            {
                let text = self.text(jump.symbol);
                let missing =
                    self.error(UNDECLARED, jump, format!("this function has no label `{text}`"));
                self.report(
                    missing
                        .suggest(closest(text, body.labels.keys().map(|&label| self.text(label)))),
                );
            }
        }
        body.result.unwrap_or(Type::VOID)
    }

    /// The condition of an `if` or a loop.
    pub(crate) fn condition(&mut self, expr: Id<Expr>) -> Id<Expr> {
        let value = self.operand(expr);
        if !self.is_testable(value.ty) {
            let untestable = self.error(
                TYPE_MISMATCH,
                value,
                format!("a condition must be a scalar, not {}", self.show(value.ty)),
            );
            self.report(if self.types.is_vector(value.ty) {
                untestable.help("combine its components with `any` or `all`")
            } else {
                untestable
            });
        }
        value.id
    }

    pub(crate) fn begin_switch(&mut self, expr: Id<Expr>) -> Id<Expr> {
        let value = self.operand(expr);
        let scalar =
            self.types.scalar(value.ty).filter(|scalar| !scalar.is_float()).map(Scalar::promoted);
        if scalar.is_none() && !value.ty.is_error() {
            self.complain(
                TYPE_MISMATCH,
                value,
                format!("`switch` needs an integer, not {}", self.show(value.ty)),
            );
        }
        if let Some(body) = &mut self.body {
            body.switches.push(Switch {
                scalar: scalar.unwrap_or(Scalar::Long),
                cases: BTreeMap::new(),
                default: None,
            });
        }
        self.converted(value, scalar.map_or(value.ty, Type::scalar))
    }

    pub(crate) fn end_switch(&mut self) {
        self.body.as_mut().and_then(|body| body.switches.pop());
    }

    /// The `switch` that the label at `token` belongs to.
    fn switch(&mut self, token: u32) -> Option<&mut Switch> {
        // After a syntax error the `switch` may have been skipped, or closed too early.
        if self.body.as_ref().is_none_or(|body| body.switches.is_empty())
            && self.is_first_use(self.source.tokens[token as usize].symbol)
        {
            self.complain(
                CONTROL_FLOW,
                token,
                format!("`{}` stands outside any `switch`", self.spelling(token)),
            );
        }
        self.body.as_mut()?.switches.last_mut()
    }

    pub(crate) fn case(&mut self, token: u32, low: Id<Expr>, high: Option<Id<Expr>>) {
        let first = self.constant_integer(low, "a `case`");
        let last = high.map_or(first, |high| self.constant_integer(high, "a `case`"));
        let (Some(switch), Some(first), Some(last)) = (self.switch(token), first, last) else {
            return;
        };
        let (first, last) = (switch.scalar.wrap(first), switch.scalar.wrap(last));
        match switch.cases.range(..=last).next_back() {
            Some((&start, &(end, earlier))) if first <= end => {
                let twice = self.error(
                    CONTROL_FLOW,
                    low,
                    format!("this `switch` already has a case for {}", first.max(start)),
                );
                self.report(twice.related(self.span(earlier), "the earlier case"));
            }
            _ => _ = switch.cases.insert(first, (last, low)),
        }
    }

    pub(crate) fn default_case(&mut self, token: u32) {
        if let Some(earlier) = self.switch(token).and_then(|switch| switch.default.replace(token)) {
            let twice = self.error(CONTROL_FLOW, token, "this `switch` already has a `default`");
            self.report(twice.related(self.span(earlier), "the earlier one"));
        }
    }

    pub(crate) fn label(&mut self, name: Name) {
        if let Some(earlier) =
            self.body.as_mut().and_then(|body| body.labels.insert(name.symbol, name.token))
        {
            let twice = self.error(
                REDECLARED,
                name,
                format!("this function already has a label `{}`", self.text(name.symbol)),
            );
            self.report(twice.related(self.span(earlier), "the earlier one"));
        }
    }

    pub(crate) fn jump(&mut self, label: Name) {
        if let Some(body) = &mut self.body {
            body.jumps.push(label);
        }
    }

    /// `break`, which also `leaves_switch`, or `continue`.
    pub(crate) fn leave(&mut self, token: u32, leaves_switch: bool) {
        let is_inside = self.body.as_ref().is_some_and(|body| {
            body.open_loops > 0 || (leaves_switch && !body.switches.is_empty())
        });
        if !is_inside && self.is_first_use(self.source.tokens[token as usize].symbol) {
            let around = if leaves_switch { "loop or `switch`" } else { "loop" };
            self.complain(
                CONTROL_FLOW,
                token,
                format!("`{}` stands outside any {around}", self.spelling(token)),
            );
        }
    }

    pub(crate) fn return_value(&mut self, token: u32, value: Option<Id<Expr>>) -> Option<Id<Expr>> {
        let value = value.map(|value| self.operand(value));
        let body = self.body.as_mut()?;
        let (name, result) =
            (body.name, *body.result.get_or_insert(value.map_or(Type::VOID, |value| value.ty)));
        let misfit = match value {
            Some(value) if !result.is_void() => {
                return Some(self.convert(value, result, Destination::Result));
            }
            Some(value) if !value.ty.is_void() && !value.ty.is_error() => {
                self.error(CONTROL_FLOW, value, "a `void` function cannot return a value")
            }
            None if !result.is_void() && !result.is_error() => self.error(
                CONTROL_FLOW,
                token,
                format!("this function must return {}", self.show(result)),
            ),
            _ => return value.map(|value| value.id),
        };
        self.report(misfit.related(self.span(name), "declared here"));
        None
    }
}
