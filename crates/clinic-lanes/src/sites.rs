//! The accesses to shared memory, and which lanes may conflict in any two of them.

use std::cell::OnceCell;

use clinic_analysis::accesses::{AccessKind, MemoryAccess, Place};
use clinic_analysis::program::{Key, Node, ProgramView, key, space};
use clinic_analysis::uniformity::Uniformity;
use clinic_analysis::{Body, Calls, PointsTo, PointsToSet};
use clinic_sema::Id;
use clinic_sema::builtins::AtomicOperation::{CompareExchange, Exchange, Initialize, Store};
use clinic_sema::builtins::Scope;
use clinic_sema::tree::{Expr, ExprKind, Stmt, StmtKind, Tokens, Variable};
use clinic_sema::types::Space;
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::form::{Form, Forms};
use crate::order::Hazards;
use crate::table::Items;

const WARP: usize = 32;
/// After so many pairs of accesses, addresses are no longer compared.
const COMPARISONS: usize = 4000;
/// After so many queries, any two accesses are assumed to conflict. Thousands of atomics in a row
/// get here.
const QUESTIONS: usize = 1 << 20;

pub(crate) type SiteId = usize;

struct Site {
    access: MemoryAccess,
    points_to: PointsToSet,
    /// The symbolic address and the size in bytes, if the address is known.
    address: Option<(Form, i64)>,
    function: Key,
    guard: Guard,
    /// The wavefront, the address and the local id of each work-item that may come here, in order.
    footprint: OnceCell<Vec<(usize, i64, usize)>>,
}

/// What the conditions around a place say about the work-items there.
#[derive(Clone)]
struct Guard {
    /// The work-items that may reach the place.
    items: Items,
    /// A number that all their local ids are below.
    limit: Option<Form>,
}

pub(crate) struct Sites<'a> {
    program: &'a ProgramView<'a>,
    hazards: &'a Hazards<'a>,
    /// [`Hazards::buffers`], as a set.
    buffers: FxHashSet<Id<Variable>>,
    forms: Forms<'a>,
    points_to: PointsTo<'a>,
    sites: Vec<Site>,
    /// A read belongs to the object that is named, and any other access to its operation.
    by_expression: FxHashMap<Id<Expr>, Vec<SiteId>>,
    /// Each function's callers, with the guard of the call.
    callers: FxHashMap<Key, Vec<(Key, Guard)>>,
    reaches: FxHashMap<(SiteId, SiteId, bool), Option<Scope>>,
    questions: usize,
}

impl Guard {
    fn none() -> Self {
        Self { items: Items::ALL, limit: None }
    }

    fn narrowed(&self, items: Items) -> Self {
        Self { items: self.items.and(items), limit: self.limit.clone() }
    }
}

impl<'a> Sites<'a> {
    pub(crate) fn new(
        program: &'a ProgramView<'a>,
        calls: &Calls,
        bodies: &[&Body],
        hazards: &'a Hazards<'a>,
        uniformity: &'a Uniformity<'a>,
    ) -> Self {
        let (forms, points_to) =
            (Forms::new(program, calls, uniformity), PointsTo::new(program, calls));
        let (sites, by_expression, callers, reaches, questions) = Default::default();
        let buffers = hazards.buffers.iter().copied().collect();
        let mut all = Self {
            program,
            hazards,
            buffers,
            forms,
            points_to,
            sites,
            by_expression,
            callers,
            reaches,
            questions,
        };
        for function in bodies.iter().map(|body| body.function) {
            // A jump may lead past a condition.
            let trusts_guards = calls.body(function).is_some_and(|body| body.goto.is_none());
            if let Some(block) = function.body {
                all.collect(Node::Stmt(block), key(function), &Guard::none(), trusts_guards);
            }
        }
        let mut entries = hazards.kernels.iter().map(|kernel| (key(kernel), Items::ALL)).collect();
        for index in 0..all.sites.len() {
            let entry = all.entry(all.sites[index].function, &mut entries);
            let guard = &mut all.sites[index].guard;
            *guard = guard.narrowed(entry);
        }
        all
    }

    pub(crate) fn at(&self, expr: Id<Expr>) -> &[SiteId] {
        self.by_expression.get(&expr).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn only_reads(&self, site: SiteId) -> bool {
        self.sites[site].access.kind == AccessKind::Read
    }

    pub(crate) fn have_buffers(&self) -> bool {
        self.sites.iter().any(|site| site.access.space != Space::Local)
    }

    fn collect(&mut self, node: Node, function: Key, guard: &Guard, trusts_guards: bool) {
        let program = self.program;
        for access in program.shared_accesses(node) {
            let is_read = access.kind == AccessKind::Read;
            let owner = node.expr().filter(|_| !is_read).unwrap_or(access.expr);
            if let Some(site) = self.site(access, function, guard) {
                self.by_expression.entry(owner).or_default().push(self.sites.len());
                self.sites.push(site);
            }
        }
        let kind = node.expr().map(|expr| program.expr(expr).kind);
        if let Some(ExprKind::Call(callee, _)) = kind {
            let callers = self.callers.entry(key(program.function(callee))).or_default();
            callers.push((function, guard.clone()));
        }
        let around = if let Node::Stmt(stmt) = node { Some(program.stmt(stmt)) } else { None };
        for &child in &program.children(node) {
            let inner = match (around, child) {
                (
                    Some(Stmt { kind: StmtKind::If { condition, then, .. }, tokens }),
                    Node::Stmt(branch),
                ) if trusts_guards => &self.guard(guard, condition, branch == then, tokens),
                _ => guard,
            };
            let is_switch = matches!(around, Some(Stmt { kind: StmtKind::Switch { .. }, .. }));
            let trusts_guards = trusts_guards && !is_switch;
            with_stack(|| self.collect(child, function, inner, trusts_guards));
        }
    }

    /// `outer`, narrowed by knowing that `condition` is `truth` throughout the tokens of `scope`.
    fn guard(&mut self, outer: &Guard, condition: Id<Expr>, truth: bool, scope: Tokens) -> Guard {
        let program = self.program;
        if let Some(form) = self.forms.value(condition).filter(Form::is_known) {
            return outer.narrowed(Items::such_that(|item| (form.at(item) != 0) == truth));
        }
        let is_written = |part| match program.expr(part).kind {
            ExprKind::Variable(variable) => program.writes_in(variable, scope).next().is_some(),
            _ => false,
        };
        match (program.expr(program.tree.written(condition)).kind, truth) {
            (ExprKind::Binary(Op::AmpAmp, left, right), true)
            | (ExprKind::Binary(Op::PipePipe, left, right), false) => with_stack(|| {
                let first = self.guard(outer, left, truth, scope);
                self.guard(&first, right, truth, scope)
            }),
            (
                ExprKind::Binary(Op::Less, id, limit) | ExprKind::Binary(Op::Greater, limit, id),
                true,
            ) if self.forms.value(id) == Some(Form::local_id())
                && !program.parts(limit).any(is_written) =>
            {
                Guard { limit: self.forms.value(limit).filter(Form::is_shared), ..outer.clone() }
            }
            _ => outer.clone(),
        }
    }

    /// The work-items that may enter a function.
    fn entry(&self, function: Key, known: &mut FxHashMap<Key, Items>) -> Items {
        if let Some(&items) = known.get(&function) {
            return items;
        }
        known.insert(function, Items::ALL);
        if let Some(callers) = self.callers.get(&function) {
            let items = callers.iter().fold(Items::NONE, |items, (caller, guard)| {
                items.or(with_stack(|| self.entry(*caller, known)).and(guard.items))
            });
            known.insert(function, items);
        }
        known[&function]
    }

    fn site(&mut self, access: MemoryAccess, function: Key, guard: &Guard) -> Option<Site> {
        let program = self.program;
        if self.hazards.exempt.contains(&access.expr) {
            return None;
        }
        // An access to a component counts as one to the whole vector.
        let mut object = access.expr;
        while let Some(vector) =
            program.whole(object).filter(|&it| program.types.is_vector(program.expr(it).ty))
        {
            object = vector;
        }
        let points_to = match access.place {
            Place::Object => self.points_to.of_object(object),
            Place::Pointee(pointee) => self.points_to.of_pointer(pointee.pointer),
        };
        let is_local = |&variable: &_| {
            let ty = program.variable(variable).ty;
            space(program.types.pointee(ty).unwrap_or(ty)) == Space::Local
        };
        let buffers = &self.buffers;
        let is_at_risk = access.space == Space::Local
            || (points_to.is_unknown && (access.space == Space::Generic || !buffers.is_empty()))
            || points_to.objects.iter().any(|it| is_local(it) || buffers.contains(it));
        if !is_at_risk {
            return None;
        }
        let address = match access.place {
            Place::Object => (self.forms.address(object))
                .map(|form| (form, program.layout(program.expr(object).ty).size as i64)),
            Place::Pointee(_) => self.pointee(access),
        };
        let footprint = OnceCell::new();
        Some(Site { access, points_to, address, function, guard: guard.clone(), footprint })
    }

    fn pointee(&mut self, access: MemoryAccess) -> Option<(Form, i64)> {
        let Place::Pointee(pointee) = access.place else { return None };
        let mut form = self.forms.value(pointee.pointer)?;
        if let Some(offset) = pointee.offset {
            let element = self.program.layout(self.program.pointee(pointee.pointer)?).size as i64;
            let offset = self.forms.value(self.program.builtin(access.expr)?.1[offset])?;
            form = form.plus(element * i64::from(pointee.transfer.stride), &offset);
        }
        Some((form, access.width? as i64))
    }

    /// The scope of the wait that the two accesses need between them: a warp or the group. `None`
    /// if no two lanes of one wavefront can conflict in them.
    pub(crate) fn reach(&mut self, pair: [SiteId; 2], is_one_evaluation: bool) -> Option<Scope> {
        self.questions += 1;
        if self.questions > QUESTIONS {
            return Some(Scope::WorkGroup);
        }
        let [first, second] = pair.map(|site| &self.sites[site]);
        let spaces = [first.access.space, second.access.space];
        let are_apart = (spaces[0] != spaces[1] && !spaces.contains(&Space::Generic))
            || !first.points_to.may_alias(&second.points_to);
        let is_overlooked = self.hazards.overlooks_repeated_stores
            && pair[0] == pair[1]
            && first.access.kind == AccessKind::Write;
        if are_apart || is_overlooked || self.commute(first.access, second.access) {
            return None;
        }
        let key = (pair[0].min(pair[1]), pair[0].max(pair[1]), is_one_evaluation);
        if let Some(&known) = self.reaches.get(&key) {
            return known;
        }
        if self.reaches.len() > COMPARISONS {
            return Some(Scope::WorkGroup);
        }
        let reach = self.compare(first, second, is_one_evaluation);
        self.reaches.insert(key, reach);
        reach
    }

    fn commute(&self, first: MemoryAccess, second: MemoryAccess) -> bool {
        match (first.kind, second.kind) {
            (AccessKind::Read, AccessKind::Read) => true,
            (AccessKind::Atomic(this), AccessKind::Atomic(that)) => {
                this.operation == that.operation
                    && !matches!(this.operation, Exchange | CompareExchange | Store | Initialize)
                    && [first, second].iter().all(|it| self.program.is_discarded(it.expr))
            }
            _ => false,
        }
    }

    fn compare(&self, first: &Site, second: &Site, is_one_evaluation: bool) -> Option<Scope> {
        if is_one_evaluation && (first.lies_below(second) || second.lies_below(first)) {
            return None;
        }
        // Addresses that cannot be compared are assumed to be equal.
        let sizes = match (&first.address, &second.address) {
            (Some((this, size)), Some((that, other_size)))
                if this.has_unknowns_of(that) && (is_one_evaluation || this.is_fixed()) =>
            {
                Some((*size, *other_size))
            }
            _ => None,
        };
        if sizes.is_some() && first.keeps_to_own_record(second) {
            return None;
        }
        let width = self.hazards.wavefront as usize;
        let others = second.footprint(width);
        let mut reach = None;
        for &(wavefront, start, item) in first.footprint(width) {
            let (low, high) = sizes.map_or((i64::MIN, i64::MAX), |(size, other_size)| {
                (start.saturating_sub(other_size - 1), start.saturating_add(size - 1))
            });
            let from = others.partition_point(|it| (it.0, it.1) < (wavefront, low));
            let met = others[from..].iter().take_while(|it| (it.0, it.1) <= (wavefront, high));
            for &(.., other) in met.filter(|it| it.2 != item) {
                if other / WARP != item / WARP {
                    return Some(Scope::WorkGroup);
                }
                reach = Some(Scope::SubGroup);
                if width <= WARP || !self.hazards.has_warps {
                    return reach;
                }
            }
        }
        reach
    }
}

impl Site {
    fn footprint(&self, width: usize) -> &[(usize, i64, usize)] {
        self.footprint.get_or_init(|| {
            let start = |item| self.address.as_ref().map_or(0, |(form, _)| form.at(item));
            let items = self.guard.items.iter();
            let mut all: Vec<_> = items.map(|item| (item / width, start(item), item)).collect();
            all.sort_unstable();
            all
        })
    }

    /// Whether the two are like `a[id].x` and `a[id].y`, given that they have the same unknowns.
    fn keeps_to_own_record(&self, other: &Self) -> bool {
        let (Some((this, size)), Some((that, other_size))) = (&self.address, &other.address) else {
            return false;
        };
        // A longer step might wrap around within a group.
        let step = this.step().filter(|_| this.step() == that.step());
        let Some(Ok(step)) = step.map(i32::try_from) else { return false };
        let [start, other_start] = [this, that].map(|form| i128::from(form.at(0)));
        let end = (start + i128::from(*size)).max(other_start + i128::from(*other_size));
        end - start.min(other_start) <= step.unsigned_abs().into()
    }

    /// Whether the two are like `a[id]` and `a[id + n]` under `if (id < n)`.
    fn lies_below(&self, other: &Self) -> bool {
        let (Some((low, size)), Some((high, other_size)), Some(limit)) =
            (&self.address, &other.address, &self.guard.limit)
        else {
            return false;
        };
        let stride = low.at(1).wrapping_sub(low.at(0));
        self.function == other.function
            && stride >= *size.max(other_size)
            && low.plus(-stride, &Form::local_id()).is_shared()
            && high.plus(-1, low).plus(-stride, limit).is_zero()
    }
}
