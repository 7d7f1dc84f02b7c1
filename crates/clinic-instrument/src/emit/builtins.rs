//! Calls of the built-in functions that touch memory or order accesses.
//!
//! The arguments are put into variables where they stand, and the call is made after the tests.

use clinic_analysis::program::space;
use clinic_rewrite::SpilledCall;
use clinic_sema::Id;
use clinic_sema::builtins::AtomicOperation;
use clinic_sema::tree::Expr;
use clinic_sema::types::{Space, Type};

use super::access::{Guarded, dereference, gather, scatter};
use super::{Emitter, MASK};
use crate::catalogue::{Action, Site};
use crate::checks::{BarrierSite, CopySite, Event, ImageSite, SlowPath};
use crate::records::{Access, MemoryOperation};

/// How many elements of a faulty copy are made one by one. Its length may be any number.
const LONGEST_COPY: u32 = 1 << 20;

const BOTH_FENCES: &str = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE";

impl Emitter<'_, '_> {
    pub(super) fn memory_operation(&mut self, expr: Id<Expr>, operation: &MemoryOperation) {
        let (call, result) = (self.output.editor.spill(expr), self.program.expr(expr).ty);
        let SpilledCall { name, values, .. } = &call;
        let statements = match operation {
            MemoryOperation::Load(transfer, access) => {
                let from = self.through(access, &values[1], &values[0], transfer.stride);
                self.guarded_read(&from, result, |from| format!("{name}(0, {from})")) + ";"
            }
            MemoryOperation::Store(transfer, access) => {
                let to = self.through(access, &values[2], &values[1], transfer.stride);
                self.guarded_write(&to, false, |to| format!("{name}({}, 0, {to})", values[0]))
            }
            MemoryOperation::SecondResult(access) => self.second_result(&call, access, result),
            MemoryOperation::Atomic(operation, access) => {
                self.atomic(&call, *operation, access, result)
            }
            MemoryOperation::CompareExchange { object, expected } => {
                self.compare_exchange(&call, object, expected, result)
            }
            MemoryOperation::AsyncCopy { to, from } => self.copy(expr, &call, to, from),
            MemoryOperation::Block(access) => self.block(&call, access, expr),
        };
        self.output.editor.replace_call(call, statements);
    }

    /// An access that begins `offset` strides behind `pointer`.
    fn through<'r>(
        &mut self,
        access: &'r Access,
        pointer: &str,
        offset: &str,
        stride: u8,
    ) -> Guarded<'r> {
        let at = self.access_site(access, format!("({pointer} + {offset} * {stride})"));
        self.guard(at)
    }

    fn behind<'r>(&mut self, access: &'r Access, pointer: &str) -> Guarded<'r> {
        let at = self.access_site(access, pointer.to_owned());
        self.guard(at)
    }

    fn second_result(&mut self, call: &SpilledCall, access: &Access, result: Type) -> String {
        let last = call.values.len() - 1;
        let to = self.behind(access, &call.values[last]);
        let second = self.output.editor.declare(access.ty, "__clinic_second");
        let first = self.output.editor.declare(result, "__clinic_first");
        let store = self.guarded_write(&to, false, |to| format!("*{to} = __clinic_second"));
        let call = call.with(last, "&__clinic_second");
        format!("{second}; {first} = {call}; {store} __clinic_first;")
    }

    fn atomic(
        &mut self,
        call: &SpilledCall,
        operation: AtomicOperation,
        access: &Access,
        result: Type,
    ) -> String {
        let object = self.behind(access, &call.values[0]);
        let slow = match (&object.guard.slow_path, plain_operation(operation, &call.values)) {
            (SlowPath::Bytewise { diagnose }, Some(stored)) => format!(
                "({{ bool __clinic_is_within = {diagnose}; {old}; {load}; {new} = {stored}; \
                 if (__clinic_is_within) {store}; __clinic_old; }})",
                old = self.output.editor.declare(result, "__clinic_old"),
                load = gather(&object.at, "&__clinic_old", "__clinic_is_within"),
                new = self.output.editor.declare(result, "__clinic_new"),
                store = scatter(&object.at, "&__clinic_new"),
            ),
            _ => self.skipped_atomic(&object, result),
        };
        let mut observed =
            |event| format!("({}, {})", self.observe(&object.at, event), call.unchanged());
        let fast = match operation {
            AtomicOperation::Load => observed(Event::AtomicLoad),
            AtomicOperation::Initialize => observed(Event::Write { staging: None }),
            AtomicOperation::CompareExchange => {
                let has_succeeded = &format!("__clinic_old == {}", call.values[1]);
                format!(
                    "({{ {old} = {exchange}; {observed}; __clinic_old; }})",
                    old = self.output.editor.declare(result, "__clinic_old"),
                    exchange = call.unchanged(),
                    observed = self.observe(&object.at, Event::Exchange { has_succeeded }),
                )
            }
            _ => observed(Event::Atomic),
        };
        object.choose(&fast, &slow) + ";"
    }

    fn skipped_atomic(&mut self, object: &Guarded, result: Type) -> String {
        let nothing =
            if result.is_void() { "(void)0".to_owned() } else { self.output.editor.zero(result) };
        format!("({}, {nothing})", object.report())
    }

    /// The exchange works on a copy of the expected value, which is written back if it fails.
    fn compare_exchange(
        &mut self,
        call: &SpilledCall,
        object: &Access,
        expected: &Access,
        result: Type,
    ) -> String {
        let (ty, has_succeeded) = (expected.ty, "__clinic_is_done");
        let object = self.behind(object, &call.values[0]);
        let expected = self.behind(expected, &call.values[1]);
        let fast = format!(
            "({{ {seen} = {load}; bool {has_succeeded} = {exchange}; {observed}; \
             if (!{has_succeeded} && {fits}) {{ {store} }} {has_succeeded}; }})",
            seen = self.output.editor.declare(ty, "__clinic_seen"),
            load = self.guarded_read(&expected, ty, dereference),
            exchange = call.with(1, "&__clinic_seen"),
            observed = self.observe(&object.at, Event::Exchange { has_succeeded }),
            fits = expected.at.fits(),
            store = self.guarded_write(&expected, true, |to| format!("*{to} = __clinic_seen")),
        );
        object.choose(&fast, &self.skipped_atomic(&object, result)) + ";"
    }

    /// If a guard fails, one work-item copies element by element with checks, and the real copy
    /// gets a length of 0.
    fn copy(&mut self, expr: Id<Expr>, call: &SpilledCall, to: &Access, from: &Access) -> String {
        let count = &call.values[2];
        let (mut conditions, mut observers) = (Vec::new(), Vec::new());
        let [to, from] =
            [(to, &call.values[0]), (from, &call.values[1])].map(|(access, pointer)| {
                let is_strided = call.values.len() == 5 && space(access.ty) == Space::Global;
                let stride = if is_strided { call.values[3].as_str() } else { "1" };
                let mut at =
                    self.access_site(access, format!("({pointer} + __clinic_index * {stride})"));
                at.repetition = Some((count.clone(), stride.to_owned()));
                observers.extend(self.ask(|check, output| check.observe(&at, Event::Copy, output)));
                let guarded = self.guard(at);
                conditions.extend_from_slice(&guarded.guard.conditions);
                guarded
            });
        let (is_sound, event) = ("__clinic_is_sound", &call.values[call.values.len() - 1]);
        let at = CopySite { call: expr, to: &to.at, from: &from.at, is_sound, event };
        let started = self.ask(|check, output| check.copy(&at, output)).concat();
        let copy = match started.is_empty() {
            true => call.with(2, &format!("{is_sound} ? {count} : 0")) + ";",
            false => format!("{} __clinic_index = 0; {started}", share_of_copy(&at, count)),
        };
        let noted = self.ask(|check, _| check.salvaged_element(&to.at)).concat();
        format!(
            "size_t __clinic_index = 0; bool __clinic_is_sound = {is_sound}; \
             if (__clinic_is_sound) {{ {observed} }} else if (__clinic_is_leader()) \
             for (; __clinic_index < {count} && __clinic_index < {LONGEST_COPY}; __clinic_index++) \
             {{ uchar __clinic_bytes[{size}]; {load}; if ({fits}) {{ {store}; {noted} }} }} {copy}",
            is_sound = conditions.join(" && "),
            observed = observers.into_iter().map(|observer| observer + ";").collect::<String>(),
            size = to.at.access.layout.size,
            load = gather(&from.at, "__clinic_bytes", from.report()),
            fits = to.report(),
            store = scatter(&to.at, "__clinic_bytes"),
        )
    }

    /// Each lane of the sub-group has elements of its own in a block, so it accesses them by itself.
    fn block(&mut self, call: &SpilledCall, access: &Access, expr: Id<Expr>) -> String {
        let place = "get_sub_group_local_id() + __clinic_index * get_max_sub_group_size()";
        let element = self.behind(access, &format!("({} + {place})", call.values[0]));
        let value = self.program.operands(expr).get(1).copied().unwrap_or(expr);
        let lanes = self.program.lanes(value).map_or(1, |(_, lanes)| lanes);
        let lane = if lanes > 1 { "[__clinic_index]" } else { "" };
        let each =
            format!("for (uint __clinic_index = 0; __clinic_index < {lanes}; __clinic_index++)");
        if let Some(value) = call.values.get(1) {
            let store = self.guarded_write(&element, false, |to| format!("*{to} = {value}{lane}"));
            return format!("{each} {{ {store} }}");
        }
        let block = self.output.editor.declare(self.program.expr(expr).ty, "__clinic_block");
        let load = self.guarded_read(&element, access.ty, dereference);
        format!("{block} = 0; {each} __clinic_block{lane} = {load}; __clinic_block;")
    }

    pub(super) fn image(
        &mut self,
        expr: Id<Expr>,
        image: Id<Expr>,
        coordinates: Id<Expr>,
        action: Action,
    ) {
        let (program, call) = (self.program, self.output.editor.spill(expr));
        let site = Site { image: Some(call.values[0].clone()), ..self.output.site(expr, action) };
        let at = ImageSite {
            call: expr,
            written: call.values.get(2).map(String::as_str),
            site: self.output.catalogue.add_site(site),
            image: &call.values[0],
            image_type: program.expr(image).ty,
            coordinates: &call.values[1],
            coordinate_type: program.expr(coordinates).ty,
        };
        let conditions: Vec<_> = self.checks.iter().flat_map(|it| it.guard_image(&at)).collect();
        let mut steps = self.ask(|check, output| check.observe_image(&at, output));
        steps.push(call.unchanged());
        let (test, access) = (conditions.join(" && "), format!("({})", steps.join(", ")));
        let statement = match action {
            Action::Read => {
                format!("{test} ? {access} : {};", self.output.editor.zero(program.expr(expr).ty))
            }
            _ => format!("if ({test}) {access};"),
        };
        self.output.editor.replace_call(call, statement);
    }

    /// In a masked function, counting the active work-items takes the barrier's place.
    pub(super) fn barrier(&mut self, expr: Id<Expr>, is_wait: bool, is_masked: bool) {
        let call = self.output.editor.spill(expr);
        let at = BarrierSite {
            call: expr,
            fences: if is_wait { BOTH_FENCES } else { &call.values[0] },
            active: is_masked.then_some("__clinic_active"),
            awaited: is_wait.then(|| (&*call.values[0], &*call.values[1])),
        };
        let before = self.ask(|check, _| check.before_barrier(&at)).concat();
        let after = self.ask(|check, output| check.barrier(&at, output)).concat();
        let barrier = match at.active {
            _ if before.is_empty() && after.is_empty() => return,
            Some(active) => format!("uint {active} = {}", MASK.count_active()),
            // Rusticl's compiler aborts on flags that are not written as constants.
            None if before.is_empty() && !is_wait && self.has_constant_arguments(expr) => {
                self.output.editor.original(expr)
            }
            None if before.is_empty() => call.unchanged(),
            None if is_wait => format!("barrier({BOTH_FENCES})"),
            None => call.with(0, &format!("{} | {BOTH_FENCES}", at.fences)),
        };
        self.output.editor.replace_call(call, format!("{before} {barrier}; {after}"));
    }

    fn has_constant_arguments(&self, call: Id<Expr>) -> bool {
        self.program.operands(call).iter().all(|&it| self.program.is_arithmetic_on_constants(it))
    }
}

/// A statement in which the work-item copies its share of the elements. They move as integers, so
/// that a vector of three keeps its fourth lane, and `half` needs no extension.
fn share_of_copy(CopySite { to, from, is_sound, .. }: &CopySite, count: &str) -> String {
    let word = match to.access.layout.size {
        1 => "uchar".to_owned(),
        2 => "ushort".to_owned(),
        4 => "uint".to_owned(),
        8 => "ulong".to_owned(),
        size => format!("ulong{}", size / 8),
    };
    let [to, from] =
        [to, from].map(|at| format!("*({} {word} *){}", space(at.access.ty).name(), at.pointer));
    format!(
        "for (__clinic_index = __clinic_member(); {is_sound} && __clinic_index < {count}; \
         __clinic_index += __clinic_group_size()) {to} = {from};"
    )
}

/// What an atomic function stores, for an address at which the device cannot do it.
fn plain_operation(operation: AtomicOperation, values: &[String]) -> Option<String> {
    use AtomicOperation::*;
    let binary = |operator: &str| Some(format!("__clinic_old {operator} {}", values.get(1)?));
    match operation {
        Increment => Some("__clinic_old + 1".to_owned()),
        Decrement => Some("__clinic_old - 1".to_owned()),
        Add => binary("+"),
        Subtract => binary("-"),
        And => binary("&"),
        Or => binary("|"),
        Xor => binary("^"),
        Min => Some(format!("{} ? __clinic_old : {}", binary("<")?, values[1])),
        Max => Some(format!("{} ? __clinic_old : {}", binary(">")?, values[1])),
        CompareExchange => Some(format!("{} ? {} : __clinic_old", binary("==")?, values.get(2)?)),
        Exchange => values.get(1).cloned(),
        Load => Some("__clinic_old".to_owned()),
        Store | Initialize | TestAndSet | Clear => None,
    }
}
