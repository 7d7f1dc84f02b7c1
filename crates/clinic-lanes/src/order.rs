//! Places the points at which work-items wait for each other, so that memory sees lock-step's order.
//!
//! This is barrier placement by bottom-up summaries. Each construct's summary has the accesses that
//! may run before its first wait, and those that may run after its last. If the last accesses of
//! one construct may conflict with the first of the next, a wait goes between the two. That keeps
//! waits as far out of loops and branches as possible.
//!
//! The guarantee: if two lanes of a wavefront may access one address, and at least one writes, they
//! pass a wait or a barrier between the two accesses. Masking ensures that all lanes reach it.

use clinic_analysis::program::{Key, Node, ProgramView, key};
use clinic_analysis::uniformity::Uniformity;
use clinic_analysis::{Body, Calls};
use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Scope};
use clinic_sema::tree::{Expr, ExprKind, Function, Stmt, StmtKind, Variable};
use clinic_syntax::limits::with_stack;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::operands::{deciding_operand, values};
use crate::sites::{SiteId, Sites};
use crate::summary::{Accesses, Summary};

/// What is to be ordered.
pub struct Hazards<'a> {
    /// The kernels, all of whose accesses to local memory are ordered.
    pub kernels: &'a [&'a Function],
    /// The global buffers whose accesses are ordered too, by their parameters or variables.
    pub buffers: &'a [Id<Variable>],
    /// The targets of compound assignments that several lanes update at once. All lanes must read
    /// before any writes.
    pub contended: &'a [Id<Expr>],
    /// The accesses that a work-item makes while others may spin for it, where a wait would hang.
    pub exempt: &'a FxHashSet<Id<Expr>>,
    /// How many lanes the program takes to be in lock-step.
    pub wavefront: u32,
    /// Each warp of 32 work-items can synchronise without the rest of the group.
    pub has_warps: bool,
    /// Assume that a plain store never conflicts with itself in a later iteration.
    pub overlooks_repeated_stores: bool,
}

/// Where work-items wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Position {
    BeforeStatement(Id<Stmt>),
    /// Before the condition or the step of a loop.
    BeforeClause(Id<Expr>),
    /// Between an operand and its use.
    AfterValue(Id<Expr>),
    /// Between the read and the write of `+=` or its kin.
    WithinUpdate(Id<Expr>),
}

/// The waits of a unit, each with its scope: a warp, or the group.
#[derive(Default)]
pub struct Waits {
    scopes: FxHashMap<Position, Scope>,
    /// The functions that hold them.
    functions: FxHashSet<Key>,
    /// The waits order global memory too.
    pub have_buffers: bool,
}

struct Placer<'a> {
    program: &'a ProgramView<'a>,
    uniformity: &'a Uniformity<'a>,
    hazards: &'a Hazards<'a>,
    /// The functions that lead to shared memory or to a barrier.
    involved: FxHashSet<Key>,
    sites: Sites<'a>,
    /// For each expression, by index: it has no site, no barrier, and no call that leads to either.
    /// Most are quiet.
    quiet: Vec<bool>,
    /// The current pass orders the accesses that need a wait of at least this scope.
    scope: Scope,
    functions: FxHashMap<Key, Summary>,
    /// The function that is being summarised.
    function: Key,
    waits: Waits,
}

impl Waits {
    /// The unit must later be masked with the same `uniformity`.
    pub fn place(
        program: &ProgramView,
        calls: &Calls,
        uniformity: &Uniformity,
        hazards: &Hazards,
    ) -> Self {
        if hazards.kernels.is_empty() {
            return Self::default();
        }
        // Most helpers compute on a work-item's own data, and have no bearing on the others.
        let involved =
            calls.leading_to(|body| body.has_shared_memory || body.effects.iter().any(is_wait));
        let mut bodies = calls.reach_of_all(hazards.kernels);
        bodies.retain(|body| involved.contains(&key(body.function)));
        let sites = Sites::new(program, calls, &bodies, hazards, uniformity);
        let (scope, functions, waits) = (Scope::SubGroup, FxHashMap::default(), Self::default());
        let quiet = quiet_expressions(program, &bodies, &involved, &sites, hazards);
        let mut placer = Placer {
            program,
            uniformity,
            hazards,
            involved,
            sites,
            quiet,
            scope,
            functions,
            function: 0,
            waits,
        };
        // The group's waits are placed first, since they may make a warp's waits unnecessary.
        let wider = (hazards.has_warps && hazards.wavefront > 32).then_some(Scope::WorkGroup);
        for scope in wider.into_iter().chain([Scope::SubGroup]) {
            placer.scope = scope;
            placer.functions.clear();
            hazards.kernels.iter().for_each(|kernel| _ = placer.function(kernel));
        }
        Self { have_buffers: placer.sites.have_buffers(), ..placer.waits }
    }

    pub fn is_empty(&self) -> bool {
        self.scopes.is_empty()
    }

    /// Whether `kernel`, or any function that it reaches, has a wait.
    pub fn are_under(&self, kernel: &Function, calls: &Calls) -> bool {
        calls.reach(kernel).iter().any(|body| self.functions.contains(&key(body.function)))
    }

    pub fn positions(&self) -> impl Iterator<Item = Position> {
        self.scopes.keys().copied()
    }

    pub fn at(&self, position: Position) -> Option<Scope> {
        self.scopes.get(&position).copied()
    }

    /// The widest scope of any wait at `node` itself.
    pub fn of_node(&self, node: Node) -> Option<Scope> {
        use Position::*;
        match node {
            Node::Stmt(stmt) => self.at(BeforeStatement(stmt)),
            Node::Expr(expr) => [BeforeClause(expr), AfterValue(expr), WithinUpdate(expr)]
                .into_iter()
                .filter_map(|position| self.at(position))
                .max(),
        }
    }
}

fn is_wait(effect: &Effect) -> bool {
    matches!(effect, Effect::Barrier(_) | Effect::AsyncWait)
}

fn quiet_expressions(
    program: &ProgramView,
    bodies: &[&Body],
    involved: &FxHashSet<Key>,
    sites: &Sites,
    hazards: &Hazards,
) -> Vec<bool> {
    let mut quiet = vec![false; program.tree.expressions.iter().len()];
    let contended = FxHashSet::from_iter(hazards.contended);
    let inner_first = bodies.iter().flat_map(|body| body.nodes.iter().rev());
    for expr in inner_first.filter_map(|node| node.expr()) {
        let does_nothing = match program.expr(expr).kind {
            ExprKind::Statements(_) => false,
            ExprKind::Call(callee, _) => !involved.contains(&key(program.function(callee))),
            ExprKind::BuiltinCall(..) => !program.effect(expr).as_ref().is_some_and(is_wait),
            ExprKind::Assign(_, object, _) | ExprKind::Step { object, .. } => {
                !contended.contains(&object)
            }
            _ => true,
        };
        quiet[expr.index()] = does_nothing
            && sites.at(expr).is_empty()
            && program.operands(expr).iter().all(|operand| quiet[operand.index()]);
    }
    quiet
}

impl Placer<'_> {
    fn meet(&mut self, earlier: &Accesses, later: &Accesses, is_one_evaluation: bool) -> bool {
        earlier
            .pairs(later)
            .any(|pair| self.sites.reach(pair, is_one_evaluation) >= Some(self.scope))
    }

    /// The summary of the wait at `position`, which is added if it `is_needed`. Empty if there is
    /// no wait.
    fn wait(&mut self, position: Position, is_needed: bool) -> Summary {
        if is_needed {
            let scope = if self.hazards.has_warps { self.scope } else { Scope::WorkGroup };
            self.waits.scopes.entry(position).or_insert(scope);
            self.waits.functions.insert(self.function);
        }
        self.waits.at(position).map(|_| Summary::wait()).unwrap_or_default()
    }

    /// `next`, with a wait before it if it may conflict with `earlier`.
    fn after(&mut self, earlier: &Accesses, position: Position, next: Summary) -> Summary {
        let is_needed = self.meet(earlier, &next.first, false);
        self.wait(position, is_needed).then(next)
    }

    fn statement_after(&mut self, earlier: &Accesses, stmt: Id<Stmt>) -> Summary {
        let own = with_stack(|| self.statement(stmt));
        self.after(earlier, Position::BeforeStatement(stmt), own)
    }

    fn function(&mut self, function: &Function) -> Summary {
        if let Some(known) = self.functions.get(&key(function)) {
            return known.clone();
        }
        self.functions.insert(key(function), Summary::default());
        let block = function.body.filter(|_| self.involved.contains(&key(function)));
        let caller = std::mem::replace(&mut self.function, key(function));
        let body = block.map(|block| with_stack(|| self.statement(block)));
        self.function = caller;
        let whole = body.unwrap_or_default().called();
        self.functions.insert(key(function), whole.clone());
        whole
    }

    fn statement(&mut self, stmt: Id<Stmt>) -> Summary {
        let program = self.program;
        match program.stmt(stmt).kind {
            StmtKind::Compound(items) | StmtKind::Labelled(items) => {
                let mut all = Summary::default();
                for &item in &program.tree.statement_lists[items] {
                    let next = self.statement_after(&all.last, item);
                    all = all.then(next);
                }
                all
            }
            StmtKind::If { condition, then, otherwise } => self.branch(condition, then, otherwise),
            StmtKind::Switch { value, body } => self.switch(value, body),
            StmtKind::While { condition, body } => self.repeat(Some(condition), None, body, true),
            StmtKind::DoWhile { body, condition } => {
                self.repeat(Some(condition), None, body, false)
            }
            StmtKind::For { start, condition, step, body } => {
                let (first, turns) =
                    (self.statement(start), self.repeat(condition, step, body, true));
                if !self.meet(&first.last, &turns.first, false) {
                    return first.then(turns);
                }
                let position =
                    condition.map_or(Position::BeforeStatement(body), Position::BeforeClause);
                first.then(self.wait(position, true)).then(turns)
            }
            StmtKind::Break | StmtKind::Continue | StmtKind::Goto(_) => Summary::jump(),
            StmtKind::Expr(expr) if self.quiet[expr.index()] => Summary::default(),
            kind => {
                let parts = program.children(Node::Stmt(stmt)).into_iter().filter_map(Node::expr);
                let parts = parts.flat_map(|part| match program.expr(part).kind {
                    ExprKind::Initializer(_) => values(program, part),
                    _ => vec![part],
                });
                let own = self.operands(&Vec::from_iter(parts), &Summary::default(), false);
                if matches!(kind, StmtKind::Return(_)) { own.then(Summary::jump()) } else { own }
            }
        }
    }

    fn branch(&mut self, condition: Id<Expr>, then: Id<Stmt>, other: Option<Id<Stmt>>) -> Summary {
        let test = self.value(condition);
        let first = self.statement_after(&test.last, then);
        let may_part = !self.uniformity.is_executed_together(then);
        let mut earlier = test.last.clone();
        if may_part {
            earlier.add(first.last.clone());
        }
        let second = other.map(|stmt| self.statement_after(&earlier, stmt)).unwrap_or_default();
        // Once the `if` is masked, all work-items run through both branches in sequence.
        match may_part && (first.has_wait || second.has_wait) {
            true => test.then(first).then(second),
            false => test.then(first.or(second)),
        }
    }

    /// Control may enter and leave at any case, so any access in the body may be the first or the
    /// last.
    fn switch(&mut self, value: Id<Expr>, body: Id<Stmt>) -> Summary {
        let mut sites = Vec::new();
        let (program, cases) = (self.program, self.statement(body));
        program.walk(Node::Stmt(body), &mut |node| self.add_sites(node, &mut sites));
        let cases = cases.or(Summary::of(&sites, &self.sites));
        let (own, position) = (self.value(value), Position::AfterValue(value));
        let is_needed = self.meet(&own.last, &cases.first, false);
        own.then(self.wait(position, is_needed)).then(cases)
    }

    fn add_sites(&mut self, node: Node, sites: &mut Vec<SiteId>) {
        let Some(expr) = node.expr() else { return };
        sites.extend(self.sites.at(expr));
        if let ExprKind::Call(callee, _) = self.program.expr(expr).kind {
            let Summary { first, last, .. } = self.function(self.program.function(callee));
            sites.extend(first.iter().chain(last.iter()));
        }
    }

    fn repeat(
        &mut self,
        condition: Option<Id<Expr>>,
        step: Option<Id<Expr>>,
        body: Id<Stmt>,
        tests_first: bool,
    ) -> Summary {
        let own = with_stack(|| self.statement(body));
        let mut turn = own.clone().with_jumps();
        let mut test = Summary::default();
        for clause in step.into_iter().chain(condition) {
            let value = self.value(clause);
            test = self.after(&turn.last, Position::BeforeClause(clause), value);
            turn = turn.then(test.clone());
        }
        let test = if condition.is_some() { test } else { Summary::default() };
        let turn = self.after(&turn.last.clone(), Position::BeforeStatement(body), turn);
        if tests_first { test.then(turn.optional()) } else { turn }.with_jumps()
    }

    /// The evaluation of `expr`, with any wait after it.
    fn value(&mut self, expr: Id<Expr>) -> Summary {
        if self.quiet[expr.index()] {
            return Summary::default();
        }
        let own = with_stack(|| self.expression(expr));
        own.then(self.wait(Position::AfterValue(expr), false))
    }

    fn expression(&mut self, expr: Id<Expr>) -> Summary {
        let program = self.program;
        let kind = program.expr(expr).kind;
        let own = match kind {
            ExprKind::Statements(body) => return self.statement(body),
            ExprKind::Call(callee, _) => self.function(program.function(callee)),
            _ => match program.effect(expr) {
                Some(Effect::Barrier(scope)) if scope >= self.scope => Summary::barrier(),
                Some(Effect::AsyncWait) => Summary::barrier(),
                _ => Summary::of(self.sites.at(expr), &self.sites),
            },
        };
        let is_plain_store = matches!(kind, ExprKind::Assign(_, object, value)
            if program.is_pure(object) && program.is_pure(value));
        let operands = self.operands(&values(program, expr), &own, is_plain_store);
        match kind {
            ExprKind::Assign(Some(_), object, _) | ExprKind::Step { object, .. }
                if self.hazards.contended.contains(&object) =>
            {
                let wait = self.wait(Position::WithinUpdate(expr), true);
                own.clone().then(operands).then(wait).then(own)
            }
            _ if deciding_operand(program, expr).is_some() => operands.optional(),
            _ => operands.then(own),
        }
    }

    /// Values that are evaluated in any order, and then used by `operation`.
    fn operands(&mut self, all: &[Id<Expr>], operation: &Summary, is_plain_store: bool) -> Summary {
        let summaries: Vec<_> = all.iter().map(|&operand| self.value(operand)).collect();
        let touching = (0..).zip(&summaries).filter(|(_, it)| !it.first.is_empty());
        let touching: Vec<(usize, _)> = touching.collect();
        let (mut sum, mut always_waits) = (Summary::default(), false);
        for (index, (&operand, summary)) in all.iter().zip(&summaries).enumerate() {
            let mut others = touching.iter().filter(|(other, _)| *other != index);
            let is_needed = !summary.last.is_empty()
                && (self.meet(&summary.last, &operation.first, is_plain_store)
                    || others.any(|(_, other)| self.meet(&summary.last, &other.first, false)));
            let own = summary.clone().then(self.wait(Position::AfterValue(operand), is_needed));
            always_waits |= own.always_waits;
            sum = sum.or(own);
        }
        sum.always_waits = always_waits;
        sum
    }
}
