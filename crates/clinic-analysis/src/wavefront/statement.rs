//! Control flow under an execution mask. Lanes that jump are masked off until their target is
//! reached.

use clinic_assembly::Instruction;
use clinic_sema::builtins::{Effect, Query};
use clinic_sema::tree::{Expr, ExprKind, Function, Stmt, StmtKind};
use clinic_sema::types::Space;
use clinic_sema::{Id, List};
use clinic_syntax::limits::with_stack;
use clinic_syntax::{Symbol, TokenKind as Op};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Interpreter;
use super::lanes::Lanes;
use super::runs::Detours;
use super::value::{Certainty, Mask, lanes_in};
use crate::program::{Node, key, space};
use crate::{Body, ProgramView};

/// A loop is cut short once it has taken this many steps, and two turns.
const LOOP_STEPS: u64 = 3000;
/// A helper with more nodes is not entered, unless it can matter to other work-items.
const SMALL_HELPER: usize = 300;
/// OpenCL C has no recursion, but a program may try.
const DEPTH: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Label {
    Case(Id<Stmt>),
    Named(Symbol),
}

/// The state of one call.
#[derive(Default)]
pub(super) struct Frame {
    depth: u32,
    broken: Mask,
    continued: Mask,
    resting: FxHashMap<Label, Mask>,
    result: Lanes,
    /// That of the latest expression statement, which a statement expression gives.
    pub(super) last_value: Lanes,
}

impl Interpreter<'_> {
    pub(super) fn execute(&mut self, stmt: Id<Stmt>) {
        let kind = self.program.stmt(stmt).kind;
        if self.active != 0 || matches!(kind, StmtKind::Compound(_) | StmtKind::Labelled(_)) {
            with_stack(|| self.execute_here(stmt, kind));
        }
    }

    fn execute_here(&mut self, stmt: Id<Stmt>, kind: StmtKind) {
        let program = self.program;
        if self.history.has_polled && self.active != 0 {
            self.coverage.guarded.insert(stmt);
        }
        match kind {
            StmtKind::Expr(expr) => self.frame.last_value = self.evaluate(expr),
            StmtKind::Declaration(variables) => {
                for (variable, value) in program.initializers(variables) {
                    self.initialize(&self.variable(variable), value);
                }
            }
            StmtKind::Compound(items) => self.block(items),
            StmtKind::Labelled(items) => {
                for &item in &program.tree.statement_lists[items] {
                    let arriving = self.label(item).and_then(|it| self.frame.resting.remove(&it));
                    self.active |= arriving.unwrap_or(0);
                    self.execute(item);
                }
            }
            StmtKind::If { condition, then, otherwise } => {
                self.branch(stmt, condition, then, otherwise)
            }
            StmtKind::Switch { value, body } => self.switch(value, body),
            StmtKind::While { condition, body } => self.repeat(Some(condition), None, body, true),
            StmtKind::DoWhile { body, condition } => {
                self.repeat(Some(condition), None, body, false)
            }
            StmtKind::For { start, condition, step, body } => {
                self.execute(start);
                self.has_outrun_a_stride |= step.is_some_and(|step| self.outruns_stride(step));
                self.repeat(condition, step, body, true);
            }
            StmtKind::Break => self.frame.broken |= std::mem::take(&mut self.active),
            StmtKind::Continue => self.frame.continued |= std::mem::take(&mut self.active),
            StmtKind::Goto(label) => self.send(Label::Named(label), self.active),
            StmtKind::Return(value) => {
                let value = value.map(|value| self.evaluate(value)).unwrap_or_default();
                let leaving = std::mem::take(&mut self.active);
                self.frame.result = value.over(&self.frame.result, leaving, self.launch.lanes());
            }
            StmtKind::Asm { outputs, inputs } => {
                let inputs = self.evaluate_all(program.list(inputs));
                if program.instructions(stmt).iter().any(Instruction::is_barrier) {
                    self.history.barrier();
                }
                for &output in program.list(outputs) {
                    let value = self.opaque(program.expr(output).ty, (stmt, output), &inputs);
                    self.place(output).inspect(|place| self.store(place, &value));
                }
            }
            StmtKind::Empty | StmtKind::Case { .. } | StmtKind::Default | StmtKind::Label(_) => {}
        }
    }

    /// Whether a loop like `for (i = id; i < n; i += 32)` has more lanes than its stride is meant for.
    fn outruns_stride(&mut self, step: Id<Expr>) -> bool {
        let program = self.program;
        let ExprKind::Assign(Some(Op::Plus), counter, stride) = program.expr(step).kind else {
            return false;
        };
        let ExprKind::Variable(variable) = program.expr(counter).kind else { return false };
        let stride = program.integer(stride).filter(|&it| it >= 8 && program.is_plain(variable));
        stride.is_some_and(|stride| {
            let starts = self.load(&self.variable(variable));
            let mut starts = lanes_in(self.active).map(|lane| i128::from(starts.get(lane).number));
            let first = starts.next().unwrap_or(0);
            starts.take(stride as usize).eq(first + 1..=first + stride)
        })
    }

    fn label(&self, stmt: Id<Stmt>) -> Option<Label> {
        match self.program.stmt(stmt).kind {
            StmtKind::Case { .. } | StmtKind::Default => Some(Label::Case(stmt)),
            StmtKind::Label(name) => Some(Label::Named(name)),
            _ => None,
        }
    }

    fn send(&mut self, label: Label, lanes: Mask) {
        *self.frame.resting.entry(label).or_default() |= lanes;
        self.active &= !lanes;
    }

    /// Goes round again for the lanes that have jumped back into the block.
    fn block(&mut self, items: List<Id<Stmt>>) {
        let (items, start, mut done) = (&self.program.tree.statement_lists[items], self.steps, 0);
        while self.active != 0 || !self.frame.resting.is_empty() {
            let before = self.steps;
            items.iter().for_each(|&item| self.execute(item));
            done |= std::mem::take(&mut self.active);
            if self.steps == before || self.steps - start > LOOP_STEPS {
                break;
            }
        }
        self.active = done;
    }

    fn branch(
        &mut self,
        stmt: Id<Stmt>,
        condition: Id<Expr>,
        then: Id<Stmt>,
        otherwise: Option<Id<Stmt>>,
    ) {
        let (value, entered) = (self.evaluate(condition), self.active);
        let (mut taken, certainty) = (value.true_among(entered), value.certainty(entered));
        if certainty != Certainty::Known && (taken == 0 || taken == entered) {
            // The statement itself stands for the way past a guard that returns.
            let past = self.only_returns(then).then_some(stmt);
            let other = if taken == 0 { Some(then) } else { otherwise.or(past) };
            // Lanes that a condition on their own data picks cannot all be sent the other way.
            if certainty == Certainty::Symbolic && other.is_some_and(|it| self.is_detour(it)) {
                taken ^= entered;
            } else if certainty == Certainty::Guessed && entered.count_ones() > 1 {
                self.was_unanimous = true;
                taken ^= Mask::from(self.detours == Detours::OneLane) << entered.ilog2();
            }
        }
        if taken != entered {
            self.coverage.branches.insert(stmt);
        }
        self.note_parting(&value, taken);
        let was_picked = self.is_picked_by_data || certainty == Certainty::Guessed;
        let is_picked_by_id = certainty == Certainty::Known && !value.is_same();
        let mut left = 0;
        for (branch, lanes) in [(Some(then), taken), (otherwise, entered & !taken)] {
            (self.active, self.is_picked_by_data) = (lanes, was_picked && !is_picked_by_id);
            if let Some(branch) = branch.filter(|_| lanes != 0) {
                self.coverage.branches.insert(branch);
                self.execute(branch);
            }
            left |= self.active;
        }
        (self.active, self.is_picked_by_data) = (left, was_picked);
    }

    fn note_parting(&mut self, condition: &Lanes, taken: Mask) {
        self.has_parted_on_data |= taken != 0
            && taken != self.active
            && condition.certainty(self.active) != Certainty::Known;
    }

    /// Whether to force a branch that the sampled inputs skip. One that only returns would show
    /// nothing.
    fn is_detour(&mut self, branch: Id<Stmt>) -> bool {
        let is_new = !self.coverage.branches.contains(&branch) && !self.only_returns(branch);
        self.has_passed_a_branch_by |= is_new;
        is_new && self.detours == Detours::NewBranches
    }

    fn only_returns(&self, stmt: Id<Stmt>) -> bool {
        match self.program.stmt(stmt).kind {
            StmtKind::Compound(items) => {
                let first = self.program.tree.statement_lists[items].first();
                first.is_some_and(|&first| with_stack(|| self.only_returns(first)))
            }
            kind => matches!(kind, StmtKind::Return(None)),
        }
    }

    fn switch(&mut self, value: Id<Expr>, body: Id<Stmt>) {
        let (program, value) = (self.program, self.evaluate(value));
        let mut cases = Vec::new();
        self.cases(body, &mut cases);
        let range = |case| match program.stmt(case).kind {
            StmtKind::Case { low, high } => {
                Some(program.integer(low)? as i64..=program.integer(high.unwrap_or(low))? as i64)
            }
            _ => None,
        };
        let ranges: Vec<_> = cases.iter().filter_map(|&case| Some((case, range(case)?))).collect();
        let default = cases.iter().copied().find(|&case| range(case).is_none());
        let value = match value.certainty(self.active) {
            Certainty::Guessed => {
                self.tested(&value, ranges.iter().map(|(_, range)| *range.start()))
            }
            _ => value,
        };
        let is_open = value.certainty(self.active) == Certainty::Symbolic;
        let detour = cases.iter().copied().find(|&case| is_open && self.is_detour(case));
        for lane in lanes_in(self.active) {
            let fitting = ranges.iter().find(|(_, it)| it.contains(&value.get(lane).number));
            if let Some(case) = detour.or(fitting.map(|&(case, _)| case)).or(default) {
                self.coverage.branches.insert(case);
                self.send(Label::Case(case), 1 << lane);
            }
        }
        let (passing, outer) =
            (std::mem::take(&mut self.active), std::mem::take(&mut self.frame.broken));
        self.execute(body);
        self.active |= passing | std::mem::replace(&mut self.frame.broken, outer);
    }

    fn cases(&self, stmt: Id<Stmt>, found: &mut Vec<Id<Stmt>>) {
        match self.program.stmt(stmt).kind {
            StmtKind::Case { .. } | StmtKind::Default => found.push(stmt),
            StmtKind::Compound(items) | StmtKind::Labelled(items) => {
                for &item in &self.program.tree.statement_lists[items] {
                    with_stack(|| self.cases(item, found));
                }
            }
            _ => {}
        }
    }

    fn repeat(
        &mut self,
        condition: Option<Id<Expr>>,
        step: Option<Id<Expr>>,
        body: Id<Stmt>,
        tests_first: bool,
    ) {
        let outer =
            (std::mem::take(&mut self.frame.broken), std::mem::take(&mut self.frame.continued));
        let (start, mut rests_on_data) = (self.steps, false);
        for turn in 0.. {
            if let Some(condition) = condition.filter(|_| tests_first || turn > 0) {
                let value = self.evaluate(condition);
                rests_on_data = value.certainty(self.active) == Certainty::Guessed;
                let staying = value.true_among(self.active);
                self.note_parting(&value, staying);
                self.frame.broken |= std::mem::replace(&mut self.active, staying) & !staying;
            }
            if self.active == 0 {
                break;
            }
            if turn >= 2 && self.steps - start > LOOP_STEPS {
                if rests_on_data {
                    self.history.cut_short();
                } else {
                    self.late_turn(body, start);
                }
                self.private.doubt_since(start, self.launch.lanes());
                break;
            }
            self.steps += 1;
            self.execute(body);
            self.active |= std::mem::take(&mut self.frame.continued);
            step.map(|step| self.evaluate(step));
        }
        self.active |= self.frame.broken;
        (self.frame.broken, self.frame.continued) = outer;
    }

    /// For a loop that began at `time` and is cut short: runs one iteration that stands for any
    /// later one, to reach the branches that the first ones skipped.
    fn late_turn(&mut self, body: Id<Stmt>, time: u64) {
        let arms = self.coverage.arms.entry(body).or_insert_with(|| arms_in(self.program, body));
        if arms.clone().into_iter().any(|arm| self.is_detour(arm)) {
            self.private.generalise_since(time);
            self.execute(body);
            self.active |= std::mem::take(&mut self.frame.continued);
        }
    }

    pub(super) fn call(&mut self, callee: &Function, arguments: &[Id<Expr>]) -> Lanes {
        let (program, entered) = (self.program, self.active);
        let may_be_shared = |&argument: &Id<Expr>| {
            program
                .pointee(program.unconverted(argument))
                .is_some_and(|it| !matches!(space(it), Space::Private | Space::Constant))
        };
        let is_entered = self.frame.depth < DEPTH
            && (arguments.iter().any(may_be_shared) || !self.is_skipped(callee));
        let Some(body) = callee.body.filter(|_| is_entered) else {
            let arguments = self.evaluate_all(arguments);
            let result = self.opaque(program.result(callee), key(callee), &arguments);
            let written =
                arguments.iter().filter_map(|it| it.get(lanes_in(entered).next()?).object);
            for object in written.filter(|&it| program.is_private(it)) {
                if program.types.pointee(program.variable(object).ty).is_none() {
                    let own = Lanes::from_fn(entered, |lane| result.get(lane).plus(lane as i64));
                    self.store(&self.variable(object), &own);
                }
            }
            return result;
        };
        // An argument may call the same function, so the parameters that are values are set last.
        let (mut values, mut records) = (SmallVec::<[_; 4]>::new(), SmallVec::<[_; 4]>::new());
        for (&parameter, &argument) in program.parameters(callee).iter().zip(arguments) {
            match program.holder(argument) {
                Some(_) => records.push((parameter, argument)),
                None => values.push((parameter, self.evaluate(argument))),
            }
        }
        records
            .into_iter()
            .for_each(|(it, argument)| self.initialize(&self.variable(it), argument));
        values.into_iter().for_each(|(it, value)| self.store(&self.variable(it), &value));
        let frame = Frame { depth: self.frame.depth + 1, ..Frame::default() };
        let outer = std::mem::replace(&mut self.frame, frame);
        self.execute(body);
        self.active = entered;
        std::mem::replace(&mut self.frame, outer).result.among(entered)
    }

    /// Whether `callee` is a long computation on a work-item's own data, such as a hash.
    fn is_skipped(&mut self, callee: &Function) -> bool {
        let involves_others = |body: &&Body| {
            body.has_local_memory
                || body.has_global_memory
                || body.effects.iter().any(|effect| {
                    effect.participants().is_some()
                        || effect.involves_sub_groups()
                        || matches!(
                            effect,
                            Effect::Fence | Effect::Query(Query::GroupId | Query::GroupCount)
                        )
                })
        };
        *self.coverage.skipped.entry(key(callee)).or_insert_with(|| {
            let bodies = self.wavefront.calls.reach(callee);
            bodies.iter().map(|body| body.nodes.len()).sum::<usize>() > SMALL_HELPER
                && !bodies.iter().any(involves_others)
        })
    }
}

fn arms_in(program: &ProgramView, stmt: Id<Stmt>) -> Vec<Id<Stmt>> {
    let mut arms = Vec::new();
    program.walk(Node::Stmt(stmt), &mut |node| {
        if let Some(StmtKind::If { then, otherwise, .. }) =
            node.stmt().map(|it| program.stmt(it).kind)
        {
            arms.extend(otherwise.into_iter().chain([then]));
        }
    });
    arms
}
