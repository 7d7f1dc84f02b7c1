//! Races, by shadow memory. Each granule of memory that a kernel writes has a cell, which sums up
//! the accesses to it. Barriers divide time into epochs. `cell.cl` has a cell's transitions.

mod granules;
mod race_free;

use std::ops::Range;

use clinic_analysis::Body;
use clinic_analysis::program::{Loop, Node, space};
use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Scope};
use clinic_sema::tree::{Expr, ExprKind, Function, Storage, Variable};
use clinic_sema::types::{Qualifiers, Space, TypeKind};
use rustc_hash::FxHashMap;

use self::granules::Granules;
use self::race_free::RaceFree;
use super::alike::UsedAlike;
use super::{
    AccessSite, ArgumentSite, BarrierSite, Check, Event, HiddenParameter, ImageSite, KernelEntry,
    image_axes,
};
use crate::Origin;
use crate::arguments::{GRANULE_IS_SET, GRANULE_LOCAL, cells_for};
use crate::facts::Facts;
use crate::output::Output;
use crate::records::{Access, Record, UnitRecords};
use crate::runtime::Part;

/// The kinds of access, as `cell.cl` numbers them.
const LOAD: u32 = 0;
const READ: u32 = 1;
const ATOMIC: u32 = 2;
const WRITE: u32 = 3;

/// The value of `CLK_LOCAL_MEM_FENCE`.
const LOCAL_FENCE: i128 = 1;

pub(super) struct Races<'a> {
    facts: &'a Facts<'a>,
    granules: Granules,
    used_alike: UsedAlike,
    race_free: RaceFree,
    /// The first cell of each variable at program scope that is written, and the cells of all.
    statics: FxHashMap<Id<Variable>, u64>,
    static_cells: u64,
    may_call_kernels: bool,
}

impl Check for Races<'_> {
    fn runtime(&self) -> Part {
        // Supplied sub-groups order their lanes in assembly, which no epoch counts.
        let is_supplied = |body: &Body| self.name(body.function) == "clinic_wait_for_lanes";
        Part {
            definitions: match self.facts.calls.bodies.iter().any(is_supplied)
                && self.facts.linkage.device.warps_can_part
            {
                true => "#define __CLINIC_RACES\n#define __CLINIC_HAS_WARP_BARRIERS 1\n",
                false => "#define __CLINIC_RACES\n#define __CLINIC_HAS_WARP_BARRIERS 0\n",
            },
            state: "__global ulong *shadow; ulong slab; bool is_sample; \
                    uint item, slabs, global_layout, local_layout, global_epoch, local_epoch;",
            functions: concat!(include_str!("cell.cl"), include_str!("races.cl")),
        }
    }

    fn parameters(&self, _: &Function) -> Vec<HiddenParameter> {
        let declaration = "ulong4 __clinic_cells".to_owned();
        vec![HiddenParameter { declaration, from_kernel: "__clinic_cells_to_pass(__clinic)" }]
    }

    fn enter(&self, body: &Body, _: &mut Output) -> Option<String> {
        let begin =
            "__clinic_begin_races(__clinic, __clinic_shadow, __clinic_slabs, __clinic_cells);";
        body.function.is_kernel.then(|| begin.to_owned())
    }

    fn argument(&self, at: &ArgumentSite, _: &mut Output) -> Option<String> {
        let (bounds, space) = (at.bounds, space(at.pointee));
        let granule = self.own_granule(at.parameter, space)?;
        let hint = if space == Space::Local { "with_granule" } else { "with_granule_if_apart" };
        Some(format!("{bounds} = __clinic_{hint}({bounds}, {granule});"))
    }

    fn variable_bounds(&self, variable: Id<Variable>, bounds: &str) -> Option<String> {
        if self.facts.has_shadow(variable) {
            let granule = self.own_granule(variable, Space::Local)?;
            return Some(format!("__clinic_with_granule({bounds}, {granule})"));
        }
        let (first, granule) = (self.statics.get(&variable)?, self.granules.of(variable)?);
        Some(format!("__clinic_with_cells({bounds}, {first}, {})", granule | GRANULE_IS_SET))
    }

    fn wants(&self, access: &Access) -> bool {
        is_shared(self.facts, access) && self.race_free.get(&access.expr) != Some(&None)
    }

    fn observe(&self, at: &AccessSite, event: Event, output: &mut Output) -> Option<String> {
        let AccessSite { access, site, bounds, address, .. } = at;
        let rank = self.wants(access).then(|| output.catalogue.rank(*site))?;
        let may_recur = u8::from(self.may_recur(access.expr));
        let each_run = |call: &dyn Fn(&str) -> String| {
            let run = |&Range { start, end }: &Range<u64>| {
                call(&format!("{bounds}, {address} + {start}, {}, {may_recur}", end - start))
            };
            access.bytes.iter().map(run).collect::<Vec<_>>().join(", ")
        };
        let is_alike = self.used_alike.covers(access);
        let track = |kind: &dyn std::fmt::Display| {
            let calls = each_run(&|range| {
                format!("__clinic_track(__clinic, {site}, {rank}, {kind}, {range})")
            });
            if is_alike { format!("(__clinic->is_sample ? ({calls}) : (void)0)") } else { calls }
        };
        let calls = match event {
            Event::Read if !self.is_volatile_atomic(access) => track(&READ),
            Event::Read | Event::AtomicLoad => track(&LOAD),
            Event::Atomic => track(&ATOMIC),
            Event::Exchange { has_succeeded } => {
                track(&format!("{has_succeeded} ? {ATOMIC} : {LOAD}"))
            }
            // A write that depends on a read is a race even if its value is the same.
            Event::Write { staging: None } => track(&WRITE),
            Event::Write { staging: Some(staging) } => {
                let calls = each_run(&|range| {
                    format!(
                        "__clinic_track_store(__clinic, {site}, {rank}, {range}, __clinic_bytes)"
                    )
                });
                format!("({{ {staging} {} {calls}; }})", self.clear_padding(access))
            }
            Event::Copy => {
                let (kind, range) = (if at.is_read() { READ } else { WRITE }, at.repeated_range()?);
                format!("__clinic_track_copy(__clinic, {site}, {rank}, {kind}, {range})")
            }
        };
        Some(match self.race_free.get(&access.expr) {
            Some(Some(is_needed)) => format!("({is_needed} ? ({calls}) : (void)0)"),
            _ => calls,
        })
    }

    fn observe_image(&self, at: &ImageSite, output: &mut Output) -> Option<String> {
        let ImageSite { site, image, .. } = at;
        let extent = self.facts.extent(self.shadowed_image(at.call)?);
        let TypeKind::Image(kind, _) = self.facts.program.types.kind(at.image_type) else {
            return None;
        };
        let axes = image_axes(kind.name()).count();
        let [x, y, z] = [0, 1, 2].map(|axis| match axis {
            0 if axes == 1 => format!("(uint){}", at.coordinates),
            _ if axis < axes => format!("(uint){}.s{axis}", at.coordinates),
            _ => "0u".to_owned(),
        });
        let pixel = match axes {
            1 => x.clone(),
            2 => format!("{x} + (ulong){y} * get_image_width({image})"),
            _ => format!(
                "{x} + ({y} + (ulong){z} * get_image_height({image})) * get_image_width({image})"
            ),
        };
        let written = at.written.map_or("0, 0".to_owned(), |value| {
            format!("(__private uchar *)&{value}, sizeof({value})")
        });
        let rank = output.catalogue.rank(*site);
        Some(format!(
            "__clinic_track_pixel(__clinic, {site}, {rank}, {extent}, {pixel}, (uint3)({x}, {y}, {z}), {written})"
        ))
    }

    /// Masking may run a barrier at which no work-item is active. That one starts no new epoch.
    fn barrier(&self, at: &BarrierSite, _: &mut Output) -> Option<String> {
        let fences = at.fences;
        let fences =
            at.active.map_or(fences.to_owned(), |active| format!("{active} ? {fences} : 0"));
        Some(format!("__clinic_next_epoch(__clinic, {fences});"))
    }

    fn describe(&self, entry: &mut KernelEntry, _: &Output) {
        (entry.prefers_scalar, entry.kernel.takes_cells) = (true, true);
        if let Some(why) = entry.reach.iter().find_map(|function| self.obstacle(function.body)) {
            return entry.kernel.gaps.push(format!("races are not looked for, since {why}"));
        }
        entry.kernel.checks.races = true;
        entry.kernel.static_cells = self.static_cells;
        for (shared, &object) in entry.kernel.objects.iter_mut().zip(&entry.objects) {
            let is_image = matches!(shared.source, Origin::Image(_));
            shared.granule = if is_image { Some(0) } else { self.granules.of(object) };
        }
        for record in entry.reach.iter().flat_map(|function| &function.records) {
            if let Record::Barrier { call, is_wait } = *record {
                let fences = self.facts.program.operands(call).into_iter().next();
                let is_local =
                    fences.and_then(|it| self.facts.program.integer(it)) == Some(LOCAL_FENCE);
                entry.kernel.has_local_epochs = true;
                entry.kernel.has_global_epochs |= is_wait || !is_local;
            }
        }
        entry.omit(self.facts, |node| match node {
            Node::Expr(expr) => self.without_shadow(expr),
            Node::Stmt(_) => None,
        });
    }
}

/// Whether other work-items could touch the same memory.
fn is_shared(facts: &Facts, access: &Access) -> bool {
    let program = facts.program;
    // A kernel's parameter stands for what it points to.
    let is_shared = |&object: &Id<Variable>| {
        let Variable { ty, storage, .. } = *program.variable(object);
        let pointee = program.types.pointee(ty).filter(|_| storage == Storage::Parameter);
        matches!(space(pointee.unwrap_or(ty)), Space::Global | Space::Local)
    };
    !matches!(space(access.ty), Space::Private | Space::Constant)
        && (access.points_to.is_unknown || access.points_to.objects.iter().any(is_shared))
}

fn is_mutable_static(variable: &Variable) -> bool {
    matches!(variable.storage, Storage::Static | Storage::Extern)
        && space(variable.ty) == Space::Global
        && !variable.ty.is_read_only()
}

impl<'a> Races<'a> {
    pub(super) fn new(facts: &'a Facts<'a>, records: &UnitRecords, used_alike: UsedAlike) -> Self {
        let (program, granules) = (facts.program, Granules::new(facts, records));
        let (mut statics, mut static_cells) = (FxHashMap::default(), 0);
        // The units of a linked program would each want the first cells.
        for (id, variable) in program.tree.variables.entries().filter(|_| !facts.linkage.is_linked)
        {
            if let Some(shift) = granules.of(id).filter(|_| is_mutable_static(variable)) {
                statics.insert(id, static_cells);
                static_cells += cells_for(program.layout(variable.ty).size, shift);
            }
        }
        let mut callees = facts.calls.bodies.iter().flat_map(|body| &body.callees);
        Self {
            may_call_kernels: facts.linkage.is_linked || callees.any(|it| it.is_kernel),
            facts,
            granules,
            race_free: race_free::find(facts, records),
            used_alike,
            statics,
            static_cells,
        }
    }

    /// The granule that the host will pass for a kernel's object, provided that the object has no
    /// alias. `None` if the program calls a kernel, since the callee gets its caller's cells.
    fn own_granule(&self, object: Id<Variable>, space: Space) -> Option<u32> {
        let flags = GRANULE_IS_SET | if space == Space::Local { GRANULE_LOCAL } else { 0 };
        (!self.may_call_kernels).then(|| self.granules.of(object).map_or(0, |shift| shift | flags))
    }

    /// Why epochs cannot tell the order of accesses in a kernel that runs `body`.
    fn obstacle(&self, body: &Body) -> Option<&'static str> {
        if body.effects.contains(&Effect::Barrier(Scope::SubGroup)) {
            return Some("it uses `sub_group_barrier`");
        }
        // A kernel has no way to hand its epochs back.
        let is_opaque = |kernel: &Function| {
            let mut effects = self.facts.calls.reach(kernel).into_iter().flat_map(|it| &it.effects);
            let mut objects = self.facts.shared_objects(kernel).into_iter();
            kernel.body.is_none()
                || effects.any(|effect| effect.is_for_group())
                || objects
                    .any(|(_, origin)| matches!(origin, Origin::Variable(_) | Origin::Image(_)))
        };
        (body.callees.iter().any(|callee| callee.is_kernel && is_opaque(callee))).then_some(
            "it calls a kernel that has a barrier, a local variable or an image to write",
        )
    }

    /// The kernel's image parameter that `call` reads or writes, if it has shadow cells.
    fn shadowed_image(&self, call: Id<Expr>) -> Option<Id<Variable>> {
        let program = self.facts.program;
        let image = program.holder(program.unconverted(*program.builtin(call)?.1.first()?))?;
        (self.function_of(call)?.is_kernel && self.facts.has_shadow(image)).then_some(image)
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
        let Facts { program, calls, linkage, .. } = *self.facts;
        let body = self.function_of(access).filter(|_| linkage.device.warp_width > 1);
        body.and_then(|function| calls.body(function)).is_some_and(|body| {
            let token = program.expr(access).tokens.start;
            let mut around = body.statements(program).filter(|stmt| stmt.tokens.contains(token));
            !body.function.is_kernel
                || body.goto.is_some()
                || around.any(|stmt| Loop::of(stmt).is_some())
        })
    }

    /// OpenCL C 1.x has no atomic load, and a `volatile` read stands in for one.
    fn is_volatile_atomic(&self, access: &Access) -> bool {
        access.ty.qualifiers().contains(Qualifiers::VOLATILE)
            && access.points_to.may_alias(&self.facts.points_to.atomics)
    }

    /// Statements that zero a value's padding before it is hashed, so that equal values have equal
    /// bytes.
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
        if program.effect(expr) == Some(Effect::WriteImage) && self.shadowed_image(expr).is_none() {
            return Some("the order of writes to an image in a helper".to_owned());
        }
        let ExprKind::Variable(variable) = program.expr(expr).kind else { return None };
        (self.facts.linkage.is_linked && is_mutable_static(program.variable(variable)))
            .then(|| format!("the order of accesses to `{}`", program.variable_name(variable)))
    }
}
