//! Uses of memory that nothing has written, by shadow propagation as in MemorySanitizer.
//!
//! Each byte has a shadow byte, its *mark*. Reading a value whose marks all say "never written" is
//! no fault yet, since kernels often load more than they need. The value is then *garbage*, and the
//! read gives it a *token*, a number that identifies the read. The token travels with the value
//! through arithmetic, variables, calls and local memory, and is reported where the value decides a
//! branch or an address, or goes to global memory.
//!
//! A value of which any part is written has no token, so padding and spare lanes may be copied. Its
//! unwritten parts are its *holes*.

mod accesses;
mod assigned;
mod lanes;
mod obstacles;
mod sinks;
mod taint;
mod units;
mod variables;

use clinic_analysis::Body;
use clinic_analysis::program::space;
use clinic_sema::Id;
use clinic_sema::tree::{Expr, Function, Variable};
use clinic_sema::types::Space;
use rustc_hash::{FxHashMap, FxHashSet};

use self::sinks::{Destination, MOST_ARGUMENTS, Sink, Sinks};
use self::taint::{Holder, LARGEST_VARIABLE, Taint};
use self::units::Units;
use super::alike::UsedAlike;
use super::{AccessSite, ArgumentSite, BarrierSite, Check, Event, HiddenParameter, KernelEntry};
use crate::Origin;
use crate::catalogue::Action;
use crate::facts::Facts;
use crate::output::Output;
use crate::records::{Access, Record, UnitRecords};
use crate::runtime::Part;

pub(super) struct Unwritten<'a> {
    facts: &'a Facts<'a>,
    sinks: Sinks<'a>,
    taint: Taint,
    /// For the target of each store that may get garbage, the value that is stored.
    stored: FxHashMap<Id<Expr>, Id<Expr>>,
    /// The reads of whole vectors and structures that are copied unchanged, so that their holes are
    /// copied too.
    copies: FxHashSet<Id<Expr>>,
    /// The index of each buffer and local object among its kernel's objects.
    positions: FxHashMap<Id<Variable>, usize>,
    /// The objects that some access writes.
    written: FxHashSet<Id<Variable>>,
    used_alike: UsedAlike,
    records: &'a UnitRecords<'a>,
    subscripted: FxHashSet<Id<Variable>>,
}

impl Check for Unwritten<'_> {
    fn runtime(&self) -> Part {
        const _: () = assert!(MOST_ARGUMENTS == 16);
        Part {
            definitions: "#define __CLINIC_UNWRITTEN_USES\n",
            state: "__global uchar *local_marks; bool follows, reads_all_marks; uchar arguments[16], result; \
                    struct { uint token, site, object, is_computed; ulong offset; } origin;",
            functions: include_str!("unwritten.cl"),
        }
    }

    /// `arguments.rs` describes them.
    fn parameters(&self, kernel: &Function) -> Vec<HiddenParameter> {
        let objects = self.facts.shared_objects(kernel);
        let starts = (0..objects.len().div_ceil(4)).map(|it| format!("ulong4 __clinic_starts{it}"));
        let buffers = objects.iter().filter(|(_, origin)| matches!(origin, Origin::Buffer(_)));
        let buffers = buffers.map(|&(object, _)| format!("__global uchar *{}", self.marks(object)));
        let all = ["ulong4 __clinic_marked".to_owned()].into_iter().chain(starts).chain(buffers);
        all.map(|declaration| HiddenParameter { declaration, from_kernel: "0" }).collect()
    }

    fn enter(&self, body: &Body, output: &mut Output) -> Option<String> {
        let (program, function) = (self.facts.program, body.function);
        let mut text = String::new();
        if function.is_kernel {
            text += "__clinic_begin_marks(__clinic, __clinic_shadow, __clinic_marked);";
        }
        for (index, &parameter) in program.parameters(function).iter().enumerate() {
            text.extend(self.declare_marks(parameter));
            if self.has_marks(parameter) && index < MOST_ARGUMENTS {
                let token = format!("__clinic_take(&__clinic->arguments[{index}])");
                text += &(self.set_marks(parameter, &token, "0") + ";");
            }
        }
        for record in &self.records.of(body).records {
            if let Record::Lvalue(lvalue) = record {
                self.follow_lanes(lvalue, output);
            }
        }
        for expr in body.expressions() {
            if self.may_be_garbage(expr) {
                text += &format!("uchar {} = 0;", token(expr));
                text.extend(
                    self.copies.contains(&expr).then(|| format!("ulong {} = 0;", holes(expr))),
                );
            }
            self.receive_result(expr, output);
        }
        for stmt in body.nodes.iter().filter_map(|node| node.stmt()) {
            text += &self.statement(function, stmt, output);
        }
        Some(text)
    }

    fn argument(&self, at: &ArgumentSite, _: &mut Output) -> Option<String> {
        let bounds = self.with_shared_marks(at.parameter, space(at.pointee), at.bounds)?;
        Some(format!("{} = {bounds};", at.bounds))
    }

    fn variable_bounds(&self, variable: Id<Variable>, bounds: &str) -> Option<String> {
        match space(self.facts.program.variable(variable).ty) {
            Space::Local => self.with_shared_marks(variable, Space::Local, bounds),
            _ => (self.has_marks(variable))
                .then(|| format!("__clinic_with_own_marks({bounds}, {})", self.marks(variable))),
        }
    }

    fn hand_over(&self, call: Id<Expr>, callee: &Function) -> Option<String> {
        let program = self.facts.program;
        let pairs = program.parameters(callee).iter().zip(program.operands(call)).enumerate();
        let passed =
            pairs.filter(|&(_, (&to, value))| self.has_marks(to) && self.may_be_garbage(value));
        let store =
            |(index, (_, value))| format!("__clinic->arguments[{index}] = {}, ", take(value));
        Some(passed.map(store).collect())
    }

    fn wants(&self, access: &Access) -> bool {
        let has_sink = access.action != Action::Read || self.sinks.of(access.expr).is_some();
        has_sink && self.places(access).is_some()
    }

    fn salvaged_element(&self, to: &AccessSite) -> Option<String> {
        self.places(to.access).map(|_| format!("__clinic_mark_element({});", to.range()))
    }

    fn observe(&self, at: &AccessSite, event: Event, _: &mut Output) -> Option<String> {
        self.follow(at, event)
    }

    fn barrier(&self, _: &BarrierSite, _: &mut Output) -> Option<String> {
        Some("__clinic_look_for_garbage(__clinic);".to_owned())
    }

    fn describe(&self, entry: &mut KernelEntry, output: &Output) {
        entry.kernel.takes_marks = true;
        if let Some(why) = self.obstacle(entry, output) {
            return entry
                .kernel
                .gaps
                .push(format!("unwritten memory is not looked for, since {why}"));
        }
        entry.kernel.checks.unwritten = true;
        for (shared, object) in entry.kernel.objects.iter_mut().zip(&entry.objects) {
            shared.is_written = self.written.contains(object);
        }
        entry.omit(self.facts, |node| {
            self.taint.too_large.contains(&node.stmt()?).then(|| {
                format!("whether a private variable of over {LARGEST_VARIABLE} bytes is written")
            })
        });
    }
}

/// The variable that accumulates the token of `value` while its operands are evaluated.
fn token(value: Id<Expr>) -> String {
    format!("__clinic_token{}", value.index())
}

/// The same for the mask of its unwritten units.
fn holes(value: Id<Expr>) -> String {
    format!("__clinic_holes{}", value.index())
}

fn take(value: Id<Expr>) -> String {
    format!("__clinic_take(&{})", token(value))
}

impl<'a> Unwritten<'a> {
    pub(super) fn new(
        facts: &'a Facts<'a>,
        records: &'a UnitRecords<'a>,
        used_alike: UsedAlike,
    ) -> Self {
        let (program, sinks) = (facts.program, Sinks::new(facts.program, facts.calls));
        let taint = Taint::new(facts, records, &sinks);
        let may_be_garbage = |value| taint.reaches(Holder::Value(value));
        let stored = sinks.destinations.iter().filter_map(|&(value, to)| match to {
            Destination::Store(target) if may_be_garbage(value) => Some((target, value)),
            _ => None,
        });
        let copies = records.all().flat_map(Record::accesses).filter(|access| {
            may_be_garbage(access.expr)
                && access.action == Action::Read
                && Units::of_access(program, access).is_some_and(|units| units.can_have_holes)
        });
        let kernels = facts.calls.bodies.iter().filter(|body| body.function.is_kernel);
        let objects = kernels.flat_map(|it| facts.shared_objects(it.function).into_iter().zip(0..));
        let accesses = records.all().flat_map(Record::accesses);
        let writes = accesses.filter(|access| access.action != Action::Read);
        Self {
            facts,
            used_alike,
            records,
            subscripted: lanes::subscripted(program, records),
            written: writes.flat_map(|access| &access.points_to.objects).copied().collect(),
            stored: stored.collect(),
            copies: copies.map(|access| access.expr).collect(),
            positions: objects.map(|((object, _), position)| (object, position)).collect(),
            sinks,
            taint,
        }
    }

    fn has_marks(&self, variable: Id<Variable>) -> bool {
        self.taint.reaches(Holder::Variable(variable))
    }

    fn may_be_garbage(&self, value: Id<Expr>) -> bool {
        self.taint.reaches(Holder::Value(value))
    }

    /// An expression that passes `token` on to `sink`.
    fn send(&self, sink: Sink, site: u32, passed: &str) -> Option<String> {
        match sink {
            Sink::Use => Some(format!("__clinic_use(__clinic, {site}, {passed})")),
            Sink::Within(value) => (self.may_be_garbage(value))
                .then(|| format!("__clinic_join(&{}, {passed})", token(value))),
        }
    }
}
