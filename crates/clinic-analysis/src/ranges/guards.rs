//! What control flow says about variables: the comparisons that hold in a region of tokens, and the
//! initializers that have run. A region counts only if it can be entered at its start alone.

use clinic_sema::tree::{Expr, ExprKind, Stmt, StmtKind, Tokens, Variable};
use clinic_sema::{Cause, Id, Problem};
use clinic_syntax::TokenKind as Op;
use clinic_syntax::codes::C_HEADER;
use clinic_syntax::limits::with_stack;
use rustc_hash::FxHashMap;

use crate::program::ProgramView;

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
pub(super) struct Guards {
    by_variable: FxHashMap<Id<Variable>, Vec<Guard>>,
    /// The token from which a variable's initializer is sure to have run.
    initialized: FxHashMap<Id<Variable>, u32>,
    /// For an increment that is the first write to its variable after a loop's body, that body.
    bodies: FxHashMap<Id<Expr>, Tokens>,
    /// An error may have dropped a statement, and with it a write to any variable.
    pub(super) has_holes: bool,
    /// A unit without kernels is a library, whose callers are in other units.
    pub(super) has_kernels: bool,
}

/// A label, through which control may enter a region without testing its condition.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    label: u32,
    /// The first token of the `switch` that jumps there. `None` for a `goto`, which may be anywhere.
    switch: Option<u32>,
}

struct Collector<'a> {
    program: &'a ProgramView<'a>,
    /// In the order of their tokens.
    entries: Vec<Entry>,
    guards: Guards,
}

impl Guards {
    pub(super) fn new(program: &ProgramView) -> Self {
        let may_drop_a_statement = |error: &Problem| match error.cause {
            None => error.diagnostic.code != C_HEADER,
            Some(ref cause) => matches!(cause, Cause::Undeclared(_) | Cause::Keyword(_)),
        };
        let guards = Self {
            has_holes: program.errors().any(may_drop_a_statement),
            has_kernels: program.tree.functions.iter().any(|function| function.is_kernel),
            ..Self::default()
        };
        let mut collector = Collector { program, entries: entries(program), guards };
        program.tree.statements.iter().for_each(|&statement| collector.statement(statement));
        collector.guards
    }

    pub(super) fn of(&self, variable: Id<Variable>) -> &[Guard] {
        self.by_variable.get(&variable).map_or(&[], Vec::as_slice)
    }

    pub(super) fn is_initialized(&self, variable: Id<Variable>, at: u32) -> bool {
        self.initialized.get(&variable).is_some_and(|&from| from <= at)
    }

    pub(super) fn body_before(&self, step: Id<Expr>) -> Option<Tokens> {
        self.bodies.get(&step).copied()
    }
}

impl Collector<'_> {
    fn statement(&mut self, Stmt { kind, tokens }: Stmt) {
        let program = self.program;
        let region = |stmt| program.stmt(stmt).tokens;
        match kind {
            StmtKind::If { condition, then, otherwise } => {
                self.assume(condition, true, region(then));
                otherwise.into_iter().for_each(|it| self.assume(condition, false, region(it)));
            }
            StmtKind::While { condition, body } => self.assume(condition, true, region(body)),
            StmtKind::For { start, condition, step, body } => {
                self.declaration(program.stmt(start), tokens.end);
                condition.into_iter().for_each(|it| self.assume(it, true, region(body)));
                step.into_iter().for_each(|step| self.step(step, region(body)));
            }
            StmtKind::Compound(items) => {
                for item in program.tree.statement_lists[items].iter().map(|&it| program.stmt(it)) {
                    self.declaration(item, tokens.end);
                    if let StmtKind::If { condition, then, otherwise: None } = item.kind
                        && always_jumps(program, then)
                    {
                        self.assume(condition, false, Tokens { start: item.tokens.end, ..tokens });
                    }
                }
            }
            _ => {}
        }
    }

    /// If `stmt` is a declaration, its scope lasts until the token `end`.
    fn declaration(&mut self, stmt: Stmt, end: u32) {
        let program = self.program;
        if let StmtKind::Declaration(declared) = stmt.kind
            && !self.has_side_entry(Tokens { end, ..stmt.tokens })
        {
            let ends = program.initializers(declared).map(|(it, value)| (it, program.expr(value)));
            self.guards.initialized.extend(ends.map(|(it, value)| (it, value.tokens.end)));
        }
    }

    fn step(&mut self, step: Id<Expr>, body: Tokens) {
        let program = self.program;
        let whole = program.expr(step).tokens;
        let is_in_step = |write: &&Id<Expr>| whole.contains(program.expr(**write).tokens.start);
        for part in program.parts(step) {
            if let Some(increment) = program.increment(part)
                && program.writes(increment.variable).iter().filter(is_in_step).count() == 1
            {
                self.guards.bodies.insert(part, body);
            }
        }
    }

    /// Records what follows in `region` if `condition` is as `holds` says.
    fn assume(&mut self, condition: Id<Expr>, holds: bool, region: Tokens) {
        if !self.has_side_entry(region) {
            self.assume_part(condition, holds, self.program.expr(condition).tokens, region);
        }
    }

    fn assume_part(&mut self, test: Id<Expr>, holds: bool, condition: Tokens, region: Tokens) {
        let kind = self.program.expr(test).kind;
        let mut assume =
            |part, holds| with_stack(|| self.assume_part(part, holds, condition, region));
        match kind {
            ExprKind::Unary(Op::Bang, inner) => assume(inner, !holds),
            ExprKind::Binary(operator @ (Op::AmpAmp | Op::PipePipe), left, right)
                if holds == (operator == Op::AmpAmp) =>
            {
                assume(left, holds);
                assume(right, holds);
            }
            ExprKind::Binary(operator, left, right) => {
                let Some((operator, mirrored)) = ordering(operator, holds) else { return };
                self.add(condition, Guard { region, compared: left, operator, bound: right });
                let operator = mirrored;
                self.add(condition, Guard { region, compared: right, operator, bound: left });
            }
            _ => {}
        }
    }

    fn add(&mut self, condition: Tokens, guard: Guard) {
        let program = self.program;
        let ExprKind::Variable(variable) = program.expr(program.tree.written(guard.compared)).kind
        else {
            return;
        };
        let intervenes = |&write: &Id<Expr>| {
            let at = program.expr(write).tokens.start;
            guard.region.contains(at) || condition.contains(at)
        };
        if !program.writes(variable).iter().any(intervenes) {
            self.guards.by_variable.entry(variable).or_default().push(guard);
        }
    }

    fn has_side_entry(&self, region: Tokens) -> bool {
        let later = &self.entries[self.entries.partition_point(|it| it.label < region.start)..];
        let mut inside = later.iter().take_while(|entry| region.contains(entry.label));
        inside.any(|entry| entry.switch.is_none_or(|switch| switch < region.start))
    }
}

fn entries(program: &ProgramView) -> Vec<Entry> {
    let (mut entries, mut cases) = (Vec::new(), Vec::new());
    // A statement is made after those inside it, so a `switch` takes the cases that are still open.
    for &Stmt { kind, tokens } in program.tree.statements.iter() {
        match kind {
            StmtKind::Label(_) => entries.push(Entry { label: tokens.start, switch: None }),
            StmtKind::Case { .. } | StmtKind::Default => cases.push(tokens.start),
            StmtKind::Switch { .. } => {
                while let Some(label) = cases.pop_if(|&mut label| tokens.contains(label)) {
                    entries.push(Entry { label, switch: Some(tokens.start) });
                }
            }
            _ => {}
        }
    }
    entries.sort_unstable();
    entries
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

fn always_jumps(program: &ProgramView, mut statement: Id<Stmt>) -> bool {
    loop {
        match program.stmt(statement).kind {
            StmtKind::Compound(items) => match program.tree.statement_lists[items].last() {
                Some(&last) => statement = last,
                None => return false,
            },
            StmtKind::Return(_) | StmtKind::Break | StmtKind::Continue => return true,
            _ => return false,
        }
    }
}
