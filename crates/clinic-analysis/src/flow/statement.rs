//! Follows branches, loops and jumps.

use clinic_sema::Id;
use clinic_sema::tree::{Constant, Expr, ExprKind, Stmt, StmtKind, Storage};
use clinic_sema::types::Space;
use clinic_syntax::{Symbol, TokenKind as Op, limits};

use super::state::{Arrivals, whole_cell};
use super::value::Value;
use super::{Observation, Presence, State, UnsetRead, Walker};
use crate::program::{Increment, Node};
use crate::uniformity::{DivergentBranch, Reconvergence};

/// After this many iterations of a loop, the values that still change are widened to unknown.
const PATIENT_TURNS: usize = 3;
const MOST_TURNS: usize = 12;

/// A loop or a `switch` that is being followed.
#[derive(Default)]
pub(super) struct Exit {
    broken: Arrivals,
    continued: Arrivals,
    /// Why some work-items leave before others.
    branch: Option<DivergentBranch>,
    /// How many `break` statements have led here.
    breaks: u32,
    switch: Option<Switch>,
}

/// The `goto` statements that are on their way to one label.
pub(super) struct Gotos {
    arrivals: Arrivals,
    /// The index of the first among the departures.
    first: usize,
}

struct Switch {
    entry: Option<State>,
    /// The value, if it is known.
    chosen: Option<i64>,
    has_default: bool,
}

/// What is known of a condition.
#[derive(Clone, Copy)]
struct Test {
    outcome: Option<i64>,
    /// How it makes the work-items of a group diverge.
    branch: Option<DivergentBranch>,
    /// It may let a work-item pass without its neighbours.
    may_scatter: bool,
}

type Arm<'b, 'a, 'p> = &'b mut dyn FnMut(&mut Walker<'a, 'p>) -> Value;

impl<'a, 'p> Walker<'a, 'p> {
    pub(super) fn statement(&mut self, statement: Id<Stmt>) {
        if self.may_visit() {
            limits::with_stack(|| self.execute(statement));
        }
    }

    fn execute(&mut self, statement: Id<Stmt>) {
        let tree = self.program.tree;
        match tree.statements[statement].kind {
            StmtKind::Empty => {}
            StmtKind::Goto(label) => self.go_to(label, tree.statements[statement].tokens.start),
            StmtKind::Label(_) => self.enter_label(tree.statements[statement].tokens.start),
            StmtKind::Expr(expr) => _ = self.value(expr),
            StmtKind::Declaration(variables) => {
                for &id in &tree.variable_lists[variables] {
                    let variable = &tree.variables[id];
                    if variable.storage == Storage::Automatic
                        && variable.ty.space() == Some(Space::Private)
                    {
                        self.declare(id);
                    }
                }
            }
            StmtKind::Compound(items) | StmtKind::Labelled(items) => {
                tree.statement_lists[items].iter().for_each(|&item| self.statement(item));
            }
            StmtKind::If { condition, then, otherwise } => {
                let run = |arm: Option<Id<Stmt>>| {
                    move |this: &mut Self| {
                        arm.into_iter().for_each(|arm| this.statement(arm));
                        Value::default()
                    }
                };
                self.choose(condition, &mut run(Some(then)), &mut run(otherwise));
            }
            StmtKind::While { condition, body } => self.repeat(Some(condition), body, None, None),
            StmtKind::DoWhile { body, condition } => self.repeat(None, body, None, Some(condition)),
            StmtKind::For { start, condition, step, body } => {
                self.statement(start);
                condition
                    .zip(step)
                    .into_iter()
                    .for_each(|(condition, step)| self.try_last_turn(condition, step, body));
                self.repeat(condition, body, step, None);
            }
            StmtKind::Switch { value, body } => self.switch(value, body),
            StmtKind::Case { low, high } => {
                let bound = |expr| match self.program.constant(expr) {
                    Some(Constant::Integer(bound)) => bound as i64,
                    _ => 0,
                };
                self.enter_case(Some(bound(low)..=bound(high.unwrap_or(low))));
            }
            StmtKind::Default => self.enter_case(None),
            kind @ (StmtKind::Break | StmtKind::Continue) => {
                let is_break = matches!(kind, StmtKind::Break);
                let exit = self.exits.iter_mut().rfind(|exit| is_break || exit.switch.is_none());
                if let Some((exit, state)) = exit.zip(self.state.take()) {
                    self.jumps += 1;
                    exit.breaks += u32::from(is_break);
                    exit.branch = exit.branch.or(state.diverged.filter(|_| is_break));
                    let gathered = if is_break { &mut exit.broken } else { &mut exit.continued };
                    gathered.add(Some(state));
                }
            }
            StmtKind::Return(value) => {
                let mut value = value.map(|value| self.value(value)).unwrap_or_default();
                if let Some(state) = self.state.take() {
                    value.source = value
                        .source
                        .or(state.diverged.or(state.departed).map(|branch| branch.source));
                    self.result = Some(self.result.map_or(value, |other| other.join(value)));
                    self.departures.push(Reconvergence::Never);
                }
            }
            StmtKind::Asm { outputs, inputs } => {
                let inputs: Vec<_> =
                    tree.expression_lists[inputs].iter().map(|&input| self.value(input)).collect();
                tree.expression_lists[outputs]
                    .iter()
                    .for_each(|&output| self.write(output, Value::made_from(&inputs)));
            }
        }
    }

    fn test(&mut self, condition: Id<Expr>) -> Test {
        let value = self.value(condition);
        let (outcome, until) = (value.as_constant(), Reconvergence::EndOfStatement);
        let branch = value.source.map(|source| DivergentBranch { condition, source, until });
        let is_shared = branch.is_none() && value.strides == Value::default().strides;
        Test {
            outcome,
            branch: branch.filter(|_| outcome.is_none()),
            may_scatter: !is_shared && !self.tests_bounds(condition),
        }
    }

    /// Whether `condition` is made of tests such as `i < n`, which cut a row of work-items in two.
    fn tests_bounds(&self, condition: Id<Expr>) -> bool {
        let program = self.program;
        let singles_out = |side| matches!(program.constant(side), Some(Constant::Integer(0 | 1)));
        let inner = |part| limits::with_stack(|| self.tests_bounds(part));
        match program.expr(condition).kind {
            ExprKind::Binary(Op::AmpAmp | Op::PipePipe, left, right) => inner(left) && inner(right),
            ExprKind::Binary(
                Op::Less | Op::LessEqual | Op::Greater | Op::GreaterEqual,
                left,
                right,
            ) => !singles_out(left) && !singles_out(right),
            _ => false,
        }
    }

    /// The present state, behind one more condition.
    fn guarded(&self, test: Test) -> Option<State> {
        self.state.clone().map(|state| State {
            diverged: state.diverged.or(test.branch),
            guards: state.guards + 1,
            scattering: state.scattered_after().or(test.may_scatter.then_some(state.guards)),
            ..state
        })
    }

    /// Notes that some work-items are gone, if any have left since there were `earlier` departures.
    fn note_departures(&mut self, earlier: usize, branch: Option<DivergentBranch>) {
        let farthest = self.departures[earlier..].iter().copied().max();
        let until = farthest.filter(|&until| until > Reconvergence::EndOfStatement);
        if let Some((state, (branch, until))) = self.state.as_mut().zip(branch.zip(until)) {
            state.departed =
                DivergentBranch::longer(state.departed, Some(DivergentBranch { until, ..branch }));
        }
    }

    /// A label that does not lie ahead gets a token that is never entered.
    fn go_to(&mut self, label: Symbol, from: u32) {
        let Some(state) = self.state.take() else { return };
        let namesakes = self.explorer.labels.get(&label).map_or(&[][..], Vec::as_slice);
        let ahead = namesakes.get(namesakes.partition_point(|&token| token < from));
        let (token, first) = (ahead.copied().unwrap_or(u32::MAX), self.departures.len());
        self.departures.push(Reconvergence::Label(token));
        let gotos =
            self.gotos.entry(token).or_insert(Gotos { arrivals: Arrivals::default(), first });
        gotos.arrivals.add(Some(State { diverged: None, ..state }));
    }

    fn enter_label(&mut self, token: u32) {
        let Some(Gotos { arrivals, first }) = self.gotos.remove(&token) else { return };
        let here = Reconvergence::Label(token);
        self.state = State::join(self.state.take(), arrivals.joined).map(|state| State {
            departed: state.departed.filter(|branch| branch.until > here),
            ..state
        });
        for until in self.departures[first..].iter_mut().filter(|until| **until == here) {
            *until = Reconvergence::EndOfStatement;
        }
    }

    pub(super) fn choose(
        &mut self,
        condition: Id<Expr>,
        then: Arm<'_, 'a, 'p>,
        otherwise: Arm<'_, 'a, 'p>,
    ) -> Value {
        let test @ Test { outcome, branch, .. } = self.test(condition);
        let Some((diverged, guards)) =
            self.state.as_ref().map(|state| (state.diverged, state.guards))
        else {
            // A `case` inside may still be jumped to.
            then(self);
            let first = self.state.take();
            otherwise(self);
            self.state = State::join(first, self.state.take());
            return Value::default();
        };
        match outcome {
            Some(0) => return otherwise(self),
            Some(_) => return then(self),
            None => {}
        }
        let (departures, jumps, entry) = (self.departures.len(), self.jumps, self.guarded(test));
        self.state = entry.clone();
        let first = then(self);
        let after_first = std::mem::replace(&mut self.state, entry);
        let second = otherwise(self);
        let after_second = self.state.take();

        let mut sometimes = Vec::new();
        for (this, that) in after_first.iter().zip(&after_second) {
            for (cell, sides) in this.variables.differences(&that.variables) {
                let sides = sides.map(|side| side.map(|(_, presence)| presence));
                if sides.contains(&Some(Presence::Set)) && sides.contains(&Some(Presence::Unset)) {
                    sometimes.push(cell);
                }
            }
        }
        let have_met = after_first.is_some()
            && after_second.is_some()
            && (departures, jumps) == (self.departures.len(), self.jumps);
        self.state = State::join(after_first, after_second);
        if let Some(state) = &mut self.state {
            state.guards = if have_met { guards } else { state.guards };
            state.diverged = if jumps == self.jumps { diverged } else { state.diverged };
            for cell in sometimes {
                state.change(cell, |(value, _)| (value, Presence::Unless(condition, guards)));
            }
        }
        self.note_departures(departures, branch);
        let value = first.join(second);
        Value { source: value.source.or(branch.map(|branch| branch.source)), ..value }
    }

    fn repeat(
        &mut self,
        before: Option<Id<Expr>>,
        body: Id<Stmt>,
        step: Option<Id<Expr>>,
        after: Option<Id<Expr>>,
    ) {
        let Some(entry) = self.state.clone() else { return };
        let (noted, departures, jumps) =
            (self.summary.observations.len(), self.departures.len(), self.jumps);
        let (mut head, mut branch) = (entry.clone(), None);
        let mut first_turn = Vec::new();
        for turn in 0..MOST_TURNS {
            self.state = Some(head.clone());
            self.exits.push(Exit { branch, ..Exit::default() });
            before.into_iter().for_each(|condition| self.leave_unless(condition));
            let (inside, guards) =
                self.state.as_ref().map_or((None, 0), |state| (state.diverged, state.guards));
            self.statement(body);
            let continued =
                self.exits.last_mut().and_then(|exit| std::mem::take(&mut exit.continued).joined);
            self.state = State::join(self.state.take(), continued)
                .map(|state| State { diverged: inside, ..state });
            step.into_iter().for_each(|step| _ = self.value(step));
            after.into_iter().for_each(|condition| self.leave_unless(condition));
            let exit = self.exits.pop().unwrap_or_default();

            let back = self
                .state
                .take()
                .map(|state| State { diverged: entry.diverged.or(exit.branch), ..state });
            let mut next = State::join(Some(head.clone()), back).unwrap_or_else(|| head.clone());
            if turn >= PATIENT_TURNS {
                for (cell, sides) in head.variables.differences(&next.variables) {
                    if matches!(sides, [Some((old, _)), Some((new, _))] if old != new) {
                        next.change(cell, |(value, presence)| {
                            (Value::made_from(&[value]), presence)
                        });
                    }
                }
            }
            if next == head || turn + 1 == MOST_TURNS {
                self.state = exit.broken.joined.map(|state| State {
                    diverged: entry.diverged,
                    guards: entry.guards,
                    ..state
                });
                self.note_departures(departures, exit.branch);
                break;
            }
            // Joining later iterations hides what is certain of the first: an unset read, or an
            // index out of range.
            let seen = self.summary.observations.drain(noted..);
            let is_sure = |seen: &Observation| match *seen {
                Observation::Unset(UnsetRead { unless, guards: own, .. }) => {
                    unless.is_none() && own <= guards
                }
                _ => matches!(seen, Observation::OutOfRange(_)),
            };
            first_turn.extend(seen.filter(|seen| turn == 0 && is_sure(seen)));
            (head, branch) = (next, exit.branch);
        }
        self.summary.observations.splice(noted..noted, first_turn);
        self.jumps = jumps;
    }

    /// Looks for indices out of range in the last turn of `for (...; i < N; i += STEP)`.
    fn try_last_turn(&mut self, condition: Id<Expr>, step: Id<Expr>, body: Id<Stmt>) {
        let program = self.program;
        let ExprKind::Binary(test @ (Op::Less | Op::LessEqual), left, bound) =
            program.expr(condition).kind
        else {
            return;
        };
        let (Some(Increment { variable: counter, amount }), ExprKind::Variable(tested)) =
            (program.increment(step), program.expr(program.tree.written(left)).kind)
        else {
            return;
        };
        let Some(stride @ 1..) = amount.map_or(Some(1), |amount| program.integer(amount)) else {
            return;
        };
        let (Some(Constant::Integer(bound)), Some(entry)) = (program.constant(bound), &self.state)
        else {
            return;
        };
        let most = i128::from(bound as i64) - i128::from(test == Op::Less);
        let first =
            entry.variables.get(whole_cell(counter)).and_then(|(value, _)| value.as_constant());
        let Some(first) = first.map(i128::from).filter(|&first| counter == tested && first <= most)
        else {
            return;
        };
        let last = (most - (most - first) % stride) as i64;
        // The earlier turns may have changed anything.
        let mut state =
            State { variables: self.blurred(&entry.variables, Node::Stmt(body)), ..*entry };
        state.variables.set(whole_cell(counter), Some((Value::constant(last), Presence::Set)));
        let (saved, departures) =
            ((self.result, self.jumps, self.sure_guards), self.departures.len());
        let gotos = std::mem::take(&mut self.gotos);
        self.sure_guards = state.guards;
        let (entry, exits) =
            (self.state.replace(state), std::mem::replace(&mut self.exits, vec![Exit::default()]));
        let noted = self.summary.observations.len();
        self.statement(body);
        let held = self.state.as_ref().and_then(|state| state.variables.get(whole_cell(counter)));
        let is_reached = (self.departures.len(), self.jumps) == (departures, saved.1)
            && held.is_some_and(|(value, _)| value.as_constant() == Some(last));
        let seen = self.summary.observations.split_off(noted).into_iter();
        self.summary
            .observations
            .extend(seen.filter(|seen| is_reached && matches!(seen, Observation::OutOfRange(_))));
        self.departures.truncate(departures);
        (self.result, self.jumps, self.sure_guards) = saved;
        (self.state, self.exits, self.gotos) = (entry, exits, gotos);
    }

    fn leave_unless(&mut self, condition: Id<Expr>) {
        let test @ Test { outcome, branch, .. } = self.test(condition);
        let leaving = match outcome {
            Some(0) => self.state.take(),
            Some(_) => None,
            None => {
                let staying = self.guarded(test);
                std::mem::replace(&mut self.state, staying)
            }
        };
        if let Some(exit) = self.exits.last_mut() {
            exit.broken.add(leaving);
            exit.branch = exit.branch.or(branch);
        }
    }

    fn switch(&mut self, value: Id<Expr>, body: Id<Stmt>) {
        let test @ Test { outcome: chosen, branch, .. } = self.test(value);
        let Some((diverged, guards)) =
            self.state.as_ref().map(|state| (state.diverged, state.guards))
        else {
            return;
        };
        let (departures, jumps) = (self.departures.len(), self.jumps);
        let switch = Switch { entry: self.guarded(test), chosen, has_default: false };
        self.state = None;
        self.exits.push(Exit { switch: Some(switch), ..Exit::default() });
        self.statement(body);
        let exit = self.exits.pop().unwrap_or_default();
        let unmatched =
            exit.switch.filter(|switch| !switch.has_default).and_then(|switch| switch.entry);
        self.state = State::join(State::join(self.state.take(), exit.broken.joined), unmatched);
        // The other jumps are those of `continue`, which lead past the end.
        self.jumps -= exit.breaks;
        if let Some(state) = self.state.as_mut().filter(|_| self.jumps == jumps) {
            (state.diverged, state.guards) = (diverged, guards);
        }
        self.note_departures(departures, branch);
    }

    /// A `case` with its values, or `default`.
    fn enter_case(&mut self, values: Option<std::ops::RangeInclusive<i64>>) {
        let Some(switch) = self.exits.iter_mut().rev().find_map(|exit| exit.switch.as_mut()) else {
            return;
        };
        switch.has_default |= values.is_none();
        let entry = match values.zip(switch.chosen) {
            Some((values, chosen)) if values.contains(&chosen) => switch.entry.take(),
            Some(_) => None,
            None => switch.entry.clone(),
        };
        self.state = State::join(self.state.take(), entry);
    }
}
