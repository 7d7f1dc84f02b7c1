//! Races, by shadow memory. Each granule of memory that a kernel writes has a cell, which sums up
//! the accesses to it. Barriers divide time into epochs. `races.cl` has a cell's transitions.

use std::ops::Range;

use clinic_analysis::program::{Node, alignment_of, space};
use clinic_analysis::{Body, PointsToSet};
use clinic_lanes::PREFIX;
use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Scope};
use clinic_sema::tree::{Expr, ExprKind, Function, StmtKind, Storage, Variable};
use clinic_sema::types::{Qualifiers, Space};
use rustc_hash::FxHashMap;

use super::{AccessSite, BarrierSite, Check, Event, KernelEntry};
use crate::arguments::GRANULE_SHIFT;
use crate::catalogue::Action;
use crate::facts::Facts;
use crate::output::Output;
use crate::records::{Access, Record, UnitRecords};
use crate::runtime::Part;

/// The kinds of access, as `races.cl` numbers them.
const LOAD: u32 = 0;
const READ: u32 = 1;
const ATOMIC: u32 = 2;
const WRITE: u32 = 3;

pub(super) struct Races<'a> {
    facts: &'a Facts<'a>,
    granules: Granules,
}

/// For each object that is written, the logarithm of the size that all its writes are made of.
/// A shadow cell for that many bytes is then as exact as one for each byte.
#[derive(Default)]
struct Granules {
    known: FxHashMap<Id<Variable>, u32>,
    /// Of the writes that could be to any object.
    open: Option<u32>,
}

impl Check for Races<'_> {
    fn runtime(&self) -> Part {
        // Supplied sub-groups order their lanes in assembly, which no epoch counts.
        let is_supplied = |body: &Body| self.name(body.function) == "clinic_wait_for_lanes";
        Part {
            definitions: match self.facts.calls.bodies.iter().any(is_supplied)
                && self.facts.linkage.warps.can_part
            {
                true => "#define __CLINIC_RACES\n#define __CLINIC_HAS_WARP_BARRIERS 1\n",
                false => "#define __CLINIC_RACES\n#define __CLINIC_HAS_WARP_BARRIERS 0\n",
            },
            state: "__global ulong *shadow; ulong slab; \
                    uint item, group_shift, global_epoch, local_epoch;",
            functions: include_str!("races.cl"),
        }
    }

    fn enter(&self, body: &Body, _: &mut Output) -> Option<String> {
        let begin = "__clinic_begin_races(__clinic, __clinic_shadow, __clinic_slabs);";
        body.function.is_kernel.then(|| begin.to_owned())
    }

    /// Whether other work-items could touch the same memory.
    fn wants(&self, access: &Access) -> bool {
        let program = self.facts.program;
        // A kernel's parameter stands for what it points to.
        let is_shared = |&object: &Id<Variable>| {
            let Variable { ty, storage, .. } = *program.variable(object);
            let pointee = program.types.pointee(ty).filter(|_| storage == Storage::Parameter);
            matches!(space(pointee.unwrap_or(ty)), Space::Global | Space::Local)
        };
        !matches!(space(access.ty), Space::Private | Space::Constant)
            && (access.points_to.is_unknown || access.points_to.objects.iter().any(is_shared))
    }

    fn observe(&self, at: &AccessSite, event: Event, output: &mut Output) -> Option<String> {
        let AccessSite { access, site, bounds, address, .. } = at;
        let rank = self.wants(access).then(|| output.catalogue.rank(*site))?;
        let function = if self.may_recur(access.expr) { "track_recurring" } else { "track" };
        let track = |kind: &dyn std::fmt::Display, written: &str| {
            let run = |&Range { start, end }: &Range<u64>| {
                let range = format!("{bounds}, {address} + {start}, {}", end - start);
                format!("__clinic_{function}(__clinic, {site}, {rank}, {kind}, {range}, {written})")
            };
            access.bytes.iter().map(run).collect::<Vec<_>>().join(", ")
        };
        Some(match event {
            Event::Read if !self.is_volatile_atomic(access) => track(&READ, "0"),
            Event::Read | Event::AtomicLoad => track(&LOAD, "0"),
            Event::Atomic => track(&ATOMIC, "0"),
            Event::Exchange { has_succeeded } => {
                track(&format!("{has_succeeded} ? {ATOMIC} : {LOAD}"), "0")
            }
            // A write that depends on a read is a race even if its value is the same.
            Event::Write { staging: None } => track(&WRITE, "0"),
            Event::Write { staging: Some(staging) } => {
                let cleared = self.clear_padding(access);
                format!("({{ {staging} {cleared} {}; }})", track(&WRITE, "__clinic_bytes"))
            }
            Event::Copy => {
                let (kind, range) = (if at.is_read() { READ } else { WRITE }, at.repeated_range()?);
                format!("__clinic_track_copy(__clinic, {site}, {rank}, {kind}, {range})")
            }
        })
    }

    /// A barrier at which no work-item is active is not the program's, nor is one that stands in for
    /// lock-step. Only the one that starts the masks orders memory, their own.
    fn barrier(&self, at: &BarrierSite, _: &mut Output) -> Option<String> {
        let added = self.function_of(at.call).and_then(|it| self.name(it).strip_prefix(PREFIX));
        if added.is_some_and(|name| name != "begin_mask") {
            return None;
        }
        let fences = at.fences;
        let fences =
            at.active.map_or(fences.to_owned(), |active| format!("{active} ? {fences} : 0"));
        Some(format!("__clinic_next_epoch(__clinic, {fences});"))
    }

    fn describe(&self, entry: &mut KernelEntry, _: &Output) {
        entry.prefers_scalar = true;
        if let Some(why) = entry.reach.iter().find_map(|function| obstacle(function.body)) {
            return entry.kernel.gaps.push(format!("races are not looked for, since {why}"));
        }
        entry.kernel.checks.races = true;
        for (shared, &object) in entry.kernel.objects.iter_mut().zip(&entry.objects) {
            shared.granule = self.granules.of(object);
        }
        entry.omit(self.facts, |node| match node {
            Node::Expr(expr) => self.without_shadow(expr),
            Node::Stmt(_) => None,
        });
    }
}

/// Why epochs cannot tell the order of accesses in a kernel that runs `body`.
fn obstacle(body: &Body) -> Option<&'static str> {
    if body.effects.contains(&Effect::Barrier(Scope::SubGroup)) {
        return Some("it uses `sub_group_barrier`");
    }
    body.callees.iter().any(|callee| callee.is_kernel).then_some("it calls another kernel")
}

impl<'a> Races<'a> {
    pub(super) fn new(facts: &'a Facts<'a>, records: &UnitRecords) -> Self {
        let mut races = Self { facts, granules: Granules::default() };
        for record in records.all() {
            for access in record.accesses() {
                if access.action != Action::Read && races.wants(access) {
                    let alignment = access.layout.alignment.min(access.least_alignment());
                    let ends = access.bytes.iter().map(|run| alignment_of(run.end));
                    races.granules.add(&access.points_to, ends.fold(alignment, u32::min));
                }
            }
            // A function of another unit may write single bytes.
            if let Record::Call { callee, pointers, .. } = record
                && facts.program.function(*callee).body.is_none()
            {
                for pointer in pointers.iter().filter(|it| !it.pointee.is_read_only()) {
                    races.granules.add(&facts.points_to.of_pointer(pointer.expr), 1);
                }
            }
        }
        races
    }

    fn function_of(&self, expr: Id<Expr>) -> Option<&'a Function> {
        let program = self.facts.program;
        Some(program.function(program.function_at(program.expr(expr).tokens.start)?))
    }

    fn name(&self, function: &Function) -> &'a str {
        self.facts.program.name(function.name.symbol)
    }

    /// Whether two lanes of a warp may come to `access` at different times: in a helper, or in a loop.
    fn may_recur(&self, access: Id<Expr>) -> bool {
        use StmtKind::{DoWhile, For, While};
        let Facts { program, calls, linkage, .. } = *self.facts;
        let body = self.function_of(access).filter(|_| linkage.warps.width > 1);
        body.and_then(|function| calls.body(function)).is_some_and(|body| {
            let token = program.expr(access).tokens.start;
            let mut around = body.statements(program).filter(|stmt| stmt.tokens.contains(token));
            !body.function.is_kernel
                || body.goto.is_some()
                || around
                    .any(|stmt| matches!(stmt.kind, While { .. } | DoWhile { .. } | For { .. }))
        })
    }

    /// OpenCL C 1.x has no atomic load, and a `volatile` read stands in for one.
    fn is_volatile_atomic(&self, access: &Access) -> bool {
        access.ty.qualifiers().contains(Qualifiers::VOLATILE)
            && access.points_to.may_alias(&self.facts.points_to.atomics)
    }

    /// Equal values must have equal bytes.
    fn clear_padding(&self, access: &Access) -> String {
        let clear = |Range { start, end }| {
            format!(
                "for (uint __clinic_at = {start}; __clinic_at < {end}; __clinic_at++) \
                 __clinic_bytes[__clinic_at] = 0;"
            )
        };
        self.facts.program.padding(access.ty).into_iter().map(clear).collect()
    }

    /// The memory that `expr` uses, if work-items can race in it and it has no shadow.
    fn without_shadow(&self, expr: Id<Expr>) -> Option<String> {
        let program = self.facts.program;
        if program.effect(expr) == Some(Effect::WriteImage) {
            return Some("the order of writes to an image".to_owned());
        }
        let ExprKind::Variable(variable) = program.expr(expr).kind else { return None };
        let Variable { ty, storage, .. } = *program.variable(variable);
        let is_static = matches!(storage, Storage::Static | Storage::Extern);
        (is_static && space(ty) == Space::Global && !ty.is_read_only())
            .then(|| format!("the order of accesses to `{}`", program.variable_name(variable)))
    }
}

impl Granules {
    fn add(&mut self, points_to: &PointsToSet, bytes: u32) {
        let shift = bytes.ilog2().min(GRANULE_SHIFT);
        for &object in &points_to.objects {
            let known = self.known.entry(object).or_insert(shift);
            *known = shift.min(*known);
        }
        self.open = self.open.into_iter().chain(points_to.is_unknown.then_some(shift)).min();
    }

    fn of(&self, object: Id<Variable>) -> Option<u32> {
        self.known.get(&object).copied().into_iter().chain(self.open).min()
    }
}
