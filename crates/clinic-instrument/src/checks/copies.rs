//! Asynchronous copies: a use before the wait, a missing wait, and a call that the work-items of a
//! group do not make alike.
//!
//! A driver's events are opaque, and a real copy that part of the group skips may hang. So copies
//! are replaced: the work-items copy the elements themselves at once, a wait becomes a barrier, and
//! `event_t` becomes a number that passes through the program's own variables, arrays and calls. No
//! other barrier is added.

use std::cell::OnceCell;

use clinic_analysis::program::{Key, key, space};
use clinic_analysis::uniformity::{Group, Uniformity};
use clinic_analysis::{Body, PointsToSet};
use clinic_lanes::Masking;
use clinic_sema::Id;
use clinic_sema::builtins::Effect;
use clinic_sema::tree::{Expr, ExprKind};
use clinic_sema::types::Space;
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;
use rustc_hash::FxHashSet;

use super::{AccessSite, BarrierSite, Check, CopySite, Event, IS_ACTIVE, KernelEntry};
use crate::catalogue::Action;
use crate::facts::Facts;
use crate::output::Output;
use crate::records::{Access, MemoryOperation, Record, UnitRecords};
use crate::runtime::Part;

/// How many pending copies a work-item can track.
pub(crate) const PENDING: u32 = 16;

pub(super) struct Copies<'a> {
    facts: &'a Facts<'a>,
    masking: &'a Masking,
    /// The calls that are not proved to be made by all work-items with the same arguments.
    doubtful: Vec<Id<Expr>>,
    /// The site of the first doubtful call. The others have consecutive sites.
    first_site: OnceCell<u32>,
    /// What each copy may touch in local memory.
    tiles: Vec<PointsToSet>,
    writes_global_memory: bool,
    /// The functions that may run while a copy is pending.
    watched: FxHashSet<Key>,
}

impl Check for Copies<'_> {
    fn runtime(&self) -> Part {
        if !self.facts.linkage.has_copies {
            return Part::default();
        }
        Part {
            state: "struct __clinic_copy *copies; uint pending, latest_event, board_turn, *digests; \
                    volatile __local uint *board;",
            functions: include_str!("copies.cl"),
            ..Part::default()
        }
    }

    fn enter(&self, body: &Body, _: &mut Output) -> Option<String> {
        if !body.function.is_kernel || !self.facts.linkage.has_copies {
            return None;
        }
        let mut start =
            "__clinic->pending = __clinic->latest_event = __clinic->board_turn = 0;".to_owned();
        if self.is_watched(key(body.function)) {
            start += "struct __clinic_copy __clinic_copies[__CLINIC_PENDING]; \
                      __clinic->copies = __clinic_copies;";
        }
        let reach = self.facts.calls.reach(body.function);
        let mut expressions = reach.iter().flat_map(|body| body.expressions());
        start += &match self.digests().filter(|_| expressions.any(|it| self.doubtful.contains(&it)))
        {
            Some(count) => format!(
                "uint __clinic_digests[{count}] = {{0}}; __local uint __clinic_board[2 * {count}]; \
                 __clinic->digests = __clinic_digests; __clinic->board = __clinic_board;"
            ),
            None => "__clinic->digests = 0;".to_owned(),
        };
        Some(start)
    }

    fn leave(&self, kernel: &Body) -> Option<String> {
        let is_watched = self.facts.linkage.has_copies && self.is_watched(key(kernel.function));
        is_watched.then(|| "__clinic_test_end(__clinic);".to_owned())
    }

    /// Any two arguments may be one buffer, so all of global memory counts.
    fn wants(&self, access: &Access) -> bool {
        let (program, linkage) = (self.facts.program, self.facts.linkage);
        let in_local =
            || linkage.is_linked || self.tiles.iter().any(|tile| tile.may_alias(&access.points_to));
        let in_global =
            || linkage.is_linked || self.writes_global_memory || access.action != Action::Read;
        let function = program.function_at(program.expr(access.expr).tokens.start);
        function.is_some_and(|it| self.is_watched(key(program.function(it))))
            && match space(access.ty) {
                Space::Local => in_local(),
                Space::Global => in_global(),
                Space::Generic => in_local() || in_global(),
                _ => false,
            }
    }

    fn observe(&self, at: &AccessSite, event: Event, _: &mut Output) -> Option<String> {
        let AccessSite { access, site, bounds, address, .. } = at;
        if !self.wants(access) {
            return None;
        }
        let spaces = match space(access.ty) {
            Space::Global => 1,
            Space::Local => 2,
            _ => 3,
        };
        let is_write = match event {
            Event::Read | Event::AtomicLoad => "0",
            Event::Copy if at.is_read() => "0",
            Event::Exchange { has_succeeded } => has_succeeded,
            _ => "1",
        };
        let who = format!("__clinic, {site}, {spaces}, {is_write}");
        if let Some(range) = at.repeated_range() {
            return Some(format!("__clinic_test_uses({who}, {range})"));
        }
        let tests = access.bytes.iter().map(|run| {
            let (start, size) = (run.start, run.end - run.start);
            format!("__clinic_test_use({who}, {bounds}, {address} + {start}, {size})")
        });
        Some(tests.collect::<Vec<_>>().join(", "))
    }

    fn copy(&self, at: &CopySite, output: &mut Output) -> Option<String> {
        let CopySite { call, to, from, is_sound, event } = *at;
        let ((count, to_stride), (_, from_stride)) =
            (to.repetition.as_ref()?, from.repetition.as_ref()?);
        let number = self.digests().and(self.doubtful.iter().position(|&it| it == call));
        let (site, digest) = match number {
            Some(number) => (
                self.first_site(output) + number as u32,
                format!(
                    "__clinic_digest(__clinic, {number}, {}, {}, {count}, {to_stride} * {from_stride});",
                    to.address, from.address
                ),
            ),
            None => (output.add_site(call, Action::Copy), String::new()),
        };
        output.catalogue.copies.insert(site, [to.site, from.site]);
        Some(format!(
            "{digest} __clinic_start_copy(__clinic, {site}, {}, {}, {to_stride}, {}, {from_stride}, \
             {}, {is_sound} ? {count} : 0, {event});",
            u8::from(space(to.access.ty) == Space::Local),
            to.address,
            from.address,
            to.access.layout.size,
        ))
    }

    fn before_barrier(&self, at: &BarrierSite) -> Option<String> {
        let (count, events) = at.awaited?;
        let is_active = if at.active.is_some() { IS_ACTIVE } else { "true" };
        let post = self.digests().map(|count| format!("__clinic_post_digests(__clinic, {count});"));
        Some(format!(
            "__clinic_complete(__clinic, {is_active} ? {count} : 0, {events}); {}",
            post.unwrap_or_default()
        ))
    }

    fn barrier(&self, at: &BarrierSite, output: &mut Output) -> Option<String> {
        at.awaited?;
        let mut text = String::new();
        if let Some(count) = self.digests() {
            let first = self.first_site(output);
            text += &format!("__clinic_compare_digests(__clinic, {count}, {first});");
        }
        if let Some(active) = at.active {
            let site = output.add_site(at.call, Action::Barrier);
            text += &format!("__clinic_test_wait(__clinic, {site}, {active}, {IS_ACTIVE});");
        }
        Some(text)
    }

    fn describe(&self, entry: &mut KernelEntry, _: &Output) {
        entry.kernel.checks.copies = true;
        let is_linked = self.facts.linkage.is_linked;
        let is_unmasked = is_linked
            || entry.reach.iter().any(|it| self.masking.obstacle(it.body.function).is_some());
        entry.omit(self.facts, |node| {
            let call = node.expr()?;
            let what = match self.facts.program.effect(call)? {
                Effect::AsyncCopy if is_linked && self.doubtful.contains(&call) => {
                    "whether a group's work-items make a copy alike"
                }
                Effect::AsyncWait if is_unmasked => "whether all of a group wait for a copy",
                _ => return None,
            };
            Some(what.to_owned())
        });
    }
}

impl<'a> Copies<'a> {
    pub(super) fn new(facts: &'a Facts<'a>, records: &UnitRecords, masking: &'a Masking) -> Self {
        let &Facts { program, calls, .. } = facts;
        let (mut doubtful, mut tiles, mut writes_global_memory) = (Vec::new(), Vec::new(), false);
        let uniformity = OnceCell::new();
        for record in records.all() {
            let Record::Builtin { call, operation: MemoryOperation::AsyncCopy { to, from } } =
                record
            else {
                continue;
            };
            let is_to_local = space(to.ty) == Space::Local;
            writes_global_memory |= !is_to_local;
            tiles.push(if is_to_local { &to.points_to } else { &from.points_to }.clone());
            let uniformity =
                uniformity.get_or_init(|| Uniformity::new(program, calls, Group::WorkGroup));
            // The last argument is the event, which is each work-item's own.
            let mut arguments = program.operands(*call).into_iter().rev().skip(1);
            if !uniformity.is_converged(*call)
                || !arguments.all(|it| is_alike(facts, uniformity, it))
            {
                doubtful.push(*call);
            }
        }
        let copies = |body: &&Body| body.effects.contains(&Effect::AsyncCopy);
        let kernels = calls.bodies.iter().filter(|body| body.function.is_kernel);
        let watched = (kernels.map(|kernel| calls.reach(kernel.function)))
            .filter(|reach| reach.iter().any(copies))
            .flat_map(|reach| reach.into_iter().map(|body| key(body.function)))
            .collect();
        let first_site = OnceCell::new();
        Self { facts, masking, doubtful, first_site, tiles, writes_global_memory, watched }
    }

    fn is_watched(&self, function: Key) -> bool {
        let linkage = self.facts.linkage;
        self.watched.contains(&function) || (linkage.is_linked && linkage.has_copies)
    }

    /// How many calls have a digest. The units of a linked program could not agree on their numbers.
    fn digests(&self) -> Option<usize> {
        Some(self.doubtful.len()).filter(|&count| count > 0 && !self.facts.linkage.is_linked)
    }

    fn first_site(&self, output: &mut Output) -> u32 {
        *self.first_site.get_or_init(|| {
            let first = output.catalogue.sites() as u32;
            self.doubtful.iter().for_each(|&call| _ = output.add_site(call, Action::Copy));
            first
        })
    }
}

/// Whether `value` is sure to be the same throughout the group. `uniformity` alone treats the name
/// of a `__local` array as a read of memory, even where only its address is used.
fn is_alike(facts: &Facts, uniformity: &Uniformity, value: Id<Expr>) -> bool {
    let program = facts.program;
    let operands = |expr| {
        let mut all = program.operands(expr).into_iter();
        all.all(|it| with_stack(|| is_alike(facts, uniformity, it)))
    };
    let address = |object| match program.expr(object).kind {
        ExprKind::Variable(variable) => !program.is_private(variable),
        ExprKind::Index { .. } | ExprKind::Dereference(_) => operands(object),
        _ => false,
    };
    uniformity.is_uniform(value)
        || match program.expr(value).kind {
            ExprKind::Convert(array) if program.is_array(array) => address(array),
            ExprKind::AddressOf(object) => address(object),
            ExprKind::Convert(_)
            | ExprKind::Cast(_)
            | ExprKind::Binary(Op::Plus | Op::Minus, ..) => operands(value),
            _ => false,
        }
}
