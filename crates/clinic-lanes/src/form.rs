//! Symbolic integers and addresses: a table of constants indexed by local id, plus a linear
//! combination of unknowns that are uniform in the group. Two addresses with the same unknowns can
//! be compared for every pair of work-items.

use std::collections::BTreeMap;

use clinic_analysis::Calls;
use clinic_analysis::program::ProgramView;
use clinic_analysis::uniformity::Uniformity;
use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Query};
use clinic_sema::evaluate::apply;
use clinic_sema::tree::Constant::Integer;
use clinic_sema::tree::{Expr, ExprKind, StmtKind, Variable};
use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::table::Table;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Form {
    table: Table,
    terms: BTreeMap<Unknown, i64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Unknown {
    /// By the index of a variable: its address, or a value that it keeps for the whole launch.
    Fixed(usize),
    /// The same for a value that may differ from one statement to the next.
    Changing(usize),
    /// The global id of the group's first work-item.
    GroupStart,
    GroupId,
    GroupSize,
}

pub(crate) struct Forms<'a> {
    program: &'a ProgramView<'a>,
    uniformity: &'a Uniformity<'a>,
    /// Whether the groups are one-dimensional, so that `get_local_id(0)` is the linear id.
    is_flat: bool,
    /// The variables that a work-item initialises only once.
    outermost: FxHashSet<Id<Variable>>,
    arguments: FxHashMap<Id<Variable>, Vec<Id<Expr>>>,
    definitions: FxHashMap<Id<Variable>, Option<Form>>,
}

impl Form {
    fn constant(number: i64) -> Self {
        Self { table: Table::Line { start: number, step: 0 }, terms: BTreeMap::new() }
    }

    pub(crate) fn local_id() -> Self {
        Self { table: Table::Line { start: 0, step: 1 }, terms: BTreeMap::new() }
    }

    fn unknown(unknown: Unknown) -> Self {
        Self { terms: [(unknown, 1)].into(), ..Self::constant(0) }
    }

    /// The constant part for this work-item.
    pub(crate) fn at(&self, item: usize) -> i64 {
        self.table.at(item)
    }

    /// How much it grows from one work-item to the next, if that is always the same.
    pub(crate) fn step(&self) -> Option<i64> {
        self.table.step()
    }

    pub(crate) fn is_known(&self) -> bool {
        self.terms.is_empty()
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.step() == Some(0)
    }

    /// Whether a work-item gets the same number whenever it evaluates this.
    pub(crate) fn is_fixed(&self) -> bool {
        !self.terms.keys().any(|unknown| matches!(unknown, Unknown::Changing(_)))
    }

    pub(crate) fn has_unknowns_of(&self, other: &Self) -> bool {
        self.terms == other.terms
    }

    /// `self + factor * other`
    pub(crate) fn plus(&self, factor: i64, other: &Self) -> Self {
        let add = |this: i64, that: i64| this.wrapping_add(factor.wrapping_mul(that));
        let mut terms = self.terms.clone();
        for (&unknown, &count) in &other.terms {
            let term = terms.entry(unknown).or_default();
            *term = add(*term, count);
        }
        terms.retain(|_, count| *count != 0);
        Self { table: self.table.plus(factor, &other.table), terms }
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.number() == Some(0)
    }

    fn number(&self) -> Option<i64> {
        (self.is_known() && self.is_shared()).then(|| self.at(0))
    }

    fn times(&self, factor: i64) -> Self {
        Self::constant(0).plus(factor, self)
    }

    fn zip(&self, other: &Self, combine: impl Fn(i64, i64) -> Option<i64>) -> Option<Self> {
        Some(Self { table: self.table.zip(&other.table, combine)?, terms: BTreeMap::new() })
    }
}

impl<'a> Forms<'a> {
    pub(crate) fn new(
        program: &'a ProgramView<'a>,
        calls: &Calls,
        uniformity: &'a Uniformity<'a>,
    ) -> Self {
        let (outermost, arguments, definitions) = Default::default();
        let mut forms =
            Self { program, uniformity, is_flat: true, outermost, arguments, definitions };
        for body in &calls.bodies {
            let function = body.function;
            forms.is_flat &= function.group_size.is_none_or(|[_, y, z]| y == 1 && z == 1);
            body.calls.iter().for_each(|&call| forms.survey(call));
            if let Some(StmtKind::Compound(items)) =
                function.body.filter(|_| function.is_kernel).map(|block| program.stmt(block).kind)
            {
                forms.outermost.extend(program.parameters(function));
                for &item in &program.tree.statement_lists[items] {
                    if let StmtKind::Declaration(declared) = program.stmt(item).kind {
                        forms.outermost.extend(program.initializers(declared).map(|(it, _)| it));
                    }
                }
            }
        }
        forms
    }

    fn survey(&mut self, expr: Id<Expr>) {
        let program = self.program;
        if let ExprKind::Call(callee, given) = program.expr(expr).kind {
            let parameters = program.parameters(program.function(callee));
            for (&parameter, &argument) in parameters.iter().zip(program.list(given)) {
                self.arguments.entry(parameter).or_default().push(argument);
            }
        }
        if let Some((Effect::Query(Query::LocalId | Query::GlobalId), &[axis])) =
            program.builtin(expr)
        {
            self.is_flat &= program.integer(axis) == Some(0);
        }
    }

    /// In bytes.
    pub(crate) fn address(&mut self, object: Id<Expr>) -> Option<Form> {
        let program = self.program;
        let Expr { kind, ty, .. } = program.expr(object);
        with_stack(|| match kind {
            ExprKind::Variable(variable) => Some(Form::unknown(Unknown::Fixed(variable.index()))),
            ExprKind::Dereference(pointer) => self.value(pointer),
            ExprKind::Index { base, index } if program.is_pointer(base) => {
                Some(self.value(base)?.plus(program.layout(ty).size as i64, &self.value(index)?))
            }
            ExprKind::Member { record, name } => {
                let offset = Form::constant(program.member_offset(record, name) as i64);
                Some(self.address(record)?.plus(1, &offset))
            }
            _ => None,
        })
    }

    pub(crate) fn value(&mut self, expr: Id<Expr>) -> Option<Form> {
        with_stack(|| self.value_here(expr))
    }

    fn value_here(&mut self, expr: Id<Expr>) -> Option<Form> {
        let program = self.program;
        let integer = self.integer_type(expr);
        if integer.is_none() && !program.is_pointer(expr) {
            return None;
        }
        match program.expr(expr).kind {
            ExprKind::Constant(_) => Some(Form::constant(program.integer(expr)? as i64)),
            ExprKind::AddressOf(object) => self.address(object),
            _ if let Some(array) = program.decayed(expr) => self.address(array),
            ExprKind::Convert(inner) | ExprKind::Cast(inner) => {
                let form = self.value(inner)?;
                match integer {
                    Some(Scalar::Bool) => None,
                    Some(to) if form.is_known() => {
                        form.zip(&form, |number, _| Some(to.wrap(number.into()) as i64))
                    }
                    _ => integer.is_none_or(|to| to.size() >= 4).then_some(form),
                }
            }
            ExprKind::Variable(variable) => self.variable(variable, expr),
            ExprKind::Binary(operator, left, right) => self.binary(operator, left, right, integer),
            ExprKind::BuiltinCall(..) => self.position(expr),
            _ => None,
        }
    }

    fn integer_type(&self, expr: Id<Expr>) -> Option<Scalar> {
        self.program.types.scalar(self.program.expr(expr).ty).filter(|it| !it.is_float())
    }

    fn position(&self, call: Id<Expr>) -> Option<Form> {
        let (Effect::Query(query), axis) = self.program.builtin(call)? else { return None };
        axis.iter().all(|&axis| self.program.integer(axis) == Some(0)).then_some(())?;
        match query {
            Query::LocalLinearId => Some(Form::local_id()),
            Query::LocalId if self.is_flat => Some(Form::local_id()),
            Query::GlobalId if self.is_flat => {
                Some(Form::local_id().plus(1, &Form::unknown(Unknown::GroupStart)))
            }
            Query::GroupId => Some(Form::unknown(Unknown::GroupId)),
            Query::LocalSize => Some(Form::unknown(Unknown::GroupSize)),
            _ => None,
        }
    }

    fn variable(&mut self, variable: Id<Variable>, mention: Id<Expr>) -> Option<Form> {
        if let Some(number) = self.program.integer(mention) {
            return Some(Form::constant(number as i64));
        }
        let is_unchanged =
            self.program.is_plain(variable) && self.program.writes(variable).is_empty();
        is_unchanged.then(|| self.definition(variable)).flatten().or_else(|| {
            let is_fixed = is_unchanged && self.outermost.contains(&variable);
            let unknown = if is_fixed { Unknown::Fixed } else { Unknown::Changing };
            self.uniformity.is_uniform(mention).then(|| Form::unknown(unknown(variable.index())))
        })
    }

    /// What the variable is initialised with, if that is always the same.
    fn definition(&mut self, variable: Id<Variable>) -> Option<Form> {
        if let Some(known) = self.definitions.get(&variable) {
            return known.clone();
        }
        self.definitions.insert(variable, None);
        let mut sources = self.arguments.get(&variable).cloned().unwrap_or_default();
        sources.extend(self.program.variable(variable).initializer);
        let forms = sources.into_iter().map(|source| self.value(source));
        let forms: Vec<_> = forms.collect::<Option<_>>()?;
        let form = forms.first().filter(|it| it.is_fixed() && forms.iter().all(|form| form == *it));
        self.definitions.insert(variable, form.cloned());
        form.cloned()
    }

    fn binary(
        &mut self,
        operator: Op,
        left: Id<Expr>,
        right: Id<Expr>,
        result: Option<Scalar>,
    ) -> Option<Form> {
        let program = self.program;
        let (first, second) = (self.value(left)?, self.value(right)?);
        let sign = if operator == Op::Minus { -1 } else { 1 };
        let size = |pointer| program.pointee(pointer).map(|it| program.layout(it).size as i64);
        match (operator, size(left), size(right)) {
            (Op::Plus | Op::Minus, Some(size), None) => Some(first.plus(sign * size, &second)),
            (Op::Plus, None, Some(size)) => Some(second.plus(size, &first)),
            (Op::Comma | Op::AmpAmp | Op::PipePipe, ..) | (_, Some(_), _) | (.., Some(_)) => None,
            _ if first.is_known() && second.is_known() => {
                let (operands, result) = (self.integer_type(left)?.promoted(), result?);
                let integer = |number: i64| Integer(operands.wrap(number.into()));
                first.zip(&second, |a, b| {
                    match apply(operator, integer(a), integer(b), operands)? {
                        Integer(number) => Some(result.wrap(number) as i64),
                        _ => None,
                    }
                })
            }
            (Op::Plus | Op::Minus, ..) => Some(first.plus(sign, &second)),
            (Op::Star, ..) => (first.number().map(|factor| second.times(factor)))
                .or_else(|| Some(first.times(second.number()?))),
            (Op::ShiftLeft, ..) => {
                Some(first.times(1 << second.number().filter(|bits| (0..32).contains(bits))?))
            }
            _ => None,
        }
    }
}
