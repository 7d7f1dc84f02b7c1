//! Calls of the built-in functions that touch memory or order accesses.
//!
//! The arguments are put into variables where they stand, and the call is made after the tests.

use clinic_sema::builtins::{Atomic, AtomicOperation, Effect, Scope, Transfer};
use clinic_sema::tree::Expr;
use clinic_sema::types::{Layout, Scalar, Space, Type, TypeKind};
use clinic_sema::{Id, List};
use clinic_syntax::Symbol;
use clinic_syntax::limits::with_stack;

use super::Rewriter;
use super::access::{ATOMIC, Access, LOAD, READ, Request, WRITE};
use crate::catalogue::{Action, Site};
use crate::program::space;

/// How many elements of a faulty copy are made one by one. Its length may be any number.
const LONGEST_COPY: u32 = 1 << 20;

struct Call<'a> {
    expr: Id<Expr>,
    name: &'a str,
    arguments: Vec<Id<Expr>>,
    /// Where each argument's value is.
    values: Vec<String>,
}

impl Call<'_> {
    /// The call, with `value` for the argument at `index`.
    fn with(&self, index: usize, value: &str) -> String {
        let mut values: Vec<_> = self.values.iter().map(String::as_str).collect();
        values[index] = value;
        format!("{}({})", self.name, values.join(", "))
    }

    fn unchanged(&self) -> String {
        self.with(0, &self.values[0])
    }
}

impl Rewriter<'_> {
    pub(super) fn builtin(&mut self, expr: Id<Expr>, name: Symbol, arguments: List<Id<Expr>>) {
        let program = self.program;
        let name = program.text(name);
        let arguments: Vec<_> =
            program.list(arguments).iter().map(|&it| program.unconverted(it)).collect();
        let races = self.plan.checks.races;
        let effect = program.effect(expr).filter(|effect| match effect {
            Effect::Barrier(Scope::WorkGroup) => races || self.is_masked,
            Effect::AsyncWait => races,
            // A sampler says what lies beyond the edge, and a level has a size of its own.
            Effect::ReadImage => arguments.len() == 2,
            Effect::WriteImage => arguments.len() == 3,
            Effect::Load(_)
            | Effect::Store(_)
            | Effect::Atomic(_)
            | Effect::Output
            | Effect::AsyncCopy => true,
            _ => false,
        });
        let Some(effect) = effect else {
            return arguments.into_iter().for_each(|argument| with_stack(|| self.value(argument)));
        };
        let call = self.spill(expr, name, arguments);
        let rest = match effect {
            Effect::Load(transfer) => self.load(&call, transfer),
            Effect::Store(transfer) => self.store(&call, transfer),
            Effect::Atomic(atomic) => self.atomic(&call, atomic),
            Effect::Output => self.output(&call),
            Effect::AsyncCopy => self.copy(&call),
            Effect::ReadImage => self.image(&call, Action::Read),
            Effect::WriteImage => self.image(&call, Action::Write),
            _ => self.barrier(&call, effect),
        };
        self.edits.replace(program.call_tokens(expr).2, format!("); {rest} }})"));
    }

    /// Turns a call, but for its last `)`, into the start of a block. No variable can hold an image.
    fn spill<'a>(&mut self, expr: Id<Expr>, name: &'a str, arguments: Vec<Id<Expr>>) -> Call<'a> {
        let program = self.program;
        let (name_token, open, _) = program.call_tokens(expr);
        // As many parentheses stand before the name as after it.
        (2 * name_token + 1 - open..open).for_each(|token| self.edits.replace(token, ""));
        let (mut separator, mut lead, mut values) = (open, "({", Vec::new());
        for &argument in &arguments {
            let Expr { ty, tokens, .. } = program.expr(argument);
            if let TypeKind::Image(..) = program.types.kind(ty) {
                (tokens.start..tokens.end).for_each(|token| self.edits.replace(token, ""));
                self.edits.replace(separator, format!("{lead} (void)(0"));
                values.push(program.quote(tokens));
            } else {
                let value = self.name("a");
                let declaration = self.declare(ty, &value);
                self.edits.replace(separator, format!("{lead} {declaration} = ("));
                values.push(value);
            }
            (separator, lead) = (tokens.end, ");");
        }
        Call { expr, name, arguments, values }
    }

    /// Rewrites the arguments, of which those at `pointers` are dealt with apart.
    fn other_arguments(&mut self, call: &Call, pointers: &[usize]) {
        for (_, &argument) in
            call.arguments.iter().enumerate().filter(|(index, _)| !pointers.contains(index))
        {
            with_stack(|| self.value(argument));
        }
    }

    /// An access of the shape `transfer` behind the argument at `index`, `offset` strides on.
    fn through(
        &mut self,
        call: &Call,
        index: usize,
        action: Action,
        transfer: Transfer,
        offset: &str,
    ) -> Access {
        let (program, argument) = (self.program, call.arguments[index]);
        let pointee = program.pointee(argument).unwrap_or(Type::CHAR);
        let element = program.layout(pointee);
        let is_copy = program.effect(call.expr) == Some(Effect::AsyncCopy);
        let request = Request {
            tokens: program.expr(if is_copy { argument } else { call.expr }).tokens,
            action,
            pointer: format!("({} + {offset} * {})", call.values[index], transfer.stride),
            pointee,
            layout: Layout {
                size: element.size * u64::from(transfer.lanes),
                alignment: element.alignment * u32::from(transfer.alignment),
            },
            origin: self.origins.of_pointer(argument),
            bounds: self.pointer(argument),
        };
        self.access(request)
    }

    fn load(&mut self, call: &Call, transfer: Transfer) -> String {
        self.other_arguments(call, &[1]);
        let access = self.through(call, 1, Action::Read, transfer, &call.values[0]);
        let ty = self.program.expr(call.expr).ty;
        self.guarded_read(&access, ty, |from| format!("{}(0, {from})", call.name)) + ";"
    }

    fn store(&mut self, call: &Call, transfer: Transfer) -> String {
        self.other_arguments(call, &[2]);
        let access = self.through(call, 2, Action::Write, transfer, &call.values[1]);
        self.guarded_write(&access, false, |to| {
            format!("{}({}, 0, {to})", call.name, call.values[0])
        })
    }

    fn output(&mut self, call: &Call) -> String {
        let last = call.arguments.len() - 1;
        self.other_arguments(call, &[last]);
        let access = self.through(call, last, Action::Write, Transfer::ONE, "0");
        let second = self.declare(access.pointee, "__clinic_second");
        let first = self.declare(self.program.expr(call.expr).ty, "__clinic_first");
        let store = self.guarded_write(&access, false, |to| format!("*{to} = __clinic_second"));
        format!(
            "{second}; {first} = {}; {store} __clinic_first;",
            call.with(last, "&__clinic_second")
        )
    }

    fn atomic(&mut self, call: &Call, Atomic { operation, is_c11 }: Atomic) -> String {
        let has_expected = is_c11 && operation == AtomicOperation::CompareExchange;
        self.other_arguments(call, if has_expected { &[0, 1] } else { &[0] });
        let access = self.through(call, 0, Action::Atomic, Transfer::ONE, "0");
        let ty = self.program.expr(call.expr).ty;
        let nothing = if ty.is_void() { "(void)0".to_owned() } else { self.zero(ty) };
        let cold = match (
            &access.misalignment,
            plain_operation(operation, &call.values).filter(|_| !has_expected),
        ) {
            (None, _) => format!("({}, {nothing})", access.fault()),
            (Some(_), None) => format!("({}, {nothing})", access.judge()),
            (Some(_), Some(new)) => format!(
                "({{ bool __clinic_is_within = {}; {}; {}; {} = {new}; if (__clinic_is_within) {}; __clinic_old; }})",
                access.judge(),
                self.declare(ty, "__clinic_old"),
                access.gather("&__clinic_old", "__clinic_is_within"),
                self.declare(ty, "__clinic_new"),
                access.scatter("&__clinic_new"),
            ),
        };
        let tracked = |kind| format!("({}, {})", access.track(kind, "0"), call.unchanged());
        let hot = match operation {
            _ if has_expected => self.compare_exchange(call, &access),
            AtomicOperation::CompareExchange => format!(
                "({{ {} = {}; {}; __clinic_old; }})",
                self.declare(ty, "__clinic_old"),
                call.unchanged(),
                track_exchange(&access, &format!("__clinic_old == {}", call.values[1])),
            ),
            AtomicOperation::Load => tracked(LOAD),
            AtomicOperation::Initialize => tracked(WRITE),
            _ => tracked(ATOMIC),
        };
        access.choose(&hot, &cold) + ";"
    }

    /// The exchange works on a copy of the expected value, which is written back if it fails.
    fn compare_exchange(&mut self, call: &Call, object: &Access) -> String {
        let expected = self.through(call, 1, Action::Update, Transfer::ONE, "0");
        format!(
            "({{ {} = {}; bool __clinic_is_done = {}; {}; if (!__clinic_is_done && {}) {{ {} }} __clinic_is_done; }})",
            self.declare(expected.pointee, "__clinic_seen"),
            self.guarded_read(&expected, expected.pointee, |from| format!("*{from}")),
            call.with(1, "&__clinic_seen"),
            track_exchange(object, "__clinic_is_done"),
            expected.fits(),
            self.guarded_write(&expected, true, |to| format!("*{to} = __clinic_seen")),
        )
    }

    /// One work-item makes a faulty copy element by element, and the real one copies nothing.
    fn copy(&mut self, call: &Call) -> String {
        self.other_arguments(call, &[0, 1]);
        let count = &call.values[2];
        let (mut tests, mut tracks) = (Vec::new(), String::new());
        let [to, from] =
            [(0, Action::Write, WRITE), (1, Action::Read, READ)].map(|(index, action, kind)| {
                let pointee = self.program.pointee(call.arguments[index]).unwrap_or(Type::CHAR);
                let is_strided = call.values.len() == 5 && space(pointee) == Space::Global;
                let stride = if is_strided { call.values[3].as_str() } else { "1" };
                let access = self.through(
                    call,
                    index,
                    action,
                    Transfer::ONE,
                    &format!("__clinic_index * {stride}"),
                );
                let Access { site, bounds, address, layout, .. } = &access;
                let span = format!("{bounds}, {address}, {}, {count}, {stride}", layout.size);
                tests.push(format!("__clinic_all_fit({span})"));
                tests.extend(access.misalignment.iter().map(|remainder| format!("!{remainder}")));
                if let Some(rank) = access.rank {
                    tracks +=
                        &format!("__clinic_track_copy(__clinic, {site}, {rank}, {kind}, {span});");
                }
                access
            });
        let one_by_one = format!(
            "for (; __clinic_index < {count} && __clinic_index < {LONGEST_COPY}; __clinic_index++) {{ \
             uchar __clinic_bytes[{}]; {}; if ({}) {}; }}",
            to.layout.size,
            from.gather("__clinic_bytes", &from.judge()),
            to.judge(),
            to.scatter("__clinic_bytes"),
        );
        format!(
            "size_t __clinic_index = 0; bool __clinic_is_sound = {}; \
             if (__clinic_is_sound) {{ {tracks} }} else if (__clinic_is_leader()) {one_by_one} {};",
            tests.join(" && "),
            call.with(2, &format!("__clinic_is_sound ? {count} : 0")),
        )
    }

    fn image(&mut self, call: &Call, action: Action) -> String {
        let program = self.program;
        self.other_arguments(call, &[0]);
        let (image, coordinates) = (&call.values[0], &call.values[1]);
        let site = Site {
            image: Some(image.clone()),
            ..self.site(program.expr(call.expr).tokens, action)
        };
        let site = self.catalogue.add_site(site);
        let kind = match program.types.kind(program.expr(call.arguments[0]).ty) {
            TypeKind::Image(kind, _) => kind.name(),
            _ => "",
        };
        let dimensions =
            1 + usize::from(kind.contains("2d")) + 2 * usize::from(kind.contains("3d"));
        let axes = (0..dimensions).chain(kind.contains("array").then_some(3));
        let is_scalar =
            program.types.scalar(program.expr(call.arguments[1]).ty) == Some(Scalar::Int);
        let tests = axes.enumerate().map(|(lane, axis)| {
            let lane = if is_scalar { String::new() } else { format!(".s{lane}") };
            let extent = match kind {
                "image1d_buffer_t" => "__clinic_buffer_width",
                _ => [
                    "get_image_width",
                    "get_image_height",
                    "get_image_depth",
                    "get_image_array_size",
                ][axis],
            };
            format!(
                "__clinic_on_axis(__clinic, {site}, {axis}, {coordinates}{lane}, {extent}({image}))"
            )
        });
        let tests = tests.collect::<Vec<_>>().join(" && ");
        match action {
            Action::Read => format!(
                "{tests} ? {} : {};",
                call.unchanged(),
                self.zero(program.expr(call.expr).ty)
            ),
            _ => format!("if ({tests}) {};", call.unchanged()),
        }
    }

    /// Drivers make the group meet when it waits for a copy, and programs rely on that.
    fn barrier(&mut self, call: &Call, effect: Effect) -> String {
        self.other_arguments(call, &[]);
        let fences = match effect {
            Effect::AsyncWait => "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE",
            _ => &call.values[0],
        };
        if !self.is_masked {
            return format!("{}; __clinic_next_epoch(__clinic, {fences});", call.unchanged());
        }
        let site = self.site(self.program.expr(call.expr).tokens, Action::Barrier);
        format!("__clinic_barrier(__clinic, {}, {fences});", self.catalogue.add_site(site))
    }
}

/// An exchange that fails writes nothing.
fn track_exchange(access: &Access, has_succeeded: &str) -> String {
    access.track(format!("{has_succeeded} ? {ATOMIC} : {LOAD}"), "0")
}

/// What an atomic function stores, for an address at which the device cannot do it.
fn plain_operation(operation: AtomicOperation, values: &[String]) -> Option<String> {
    let binary = |operator: &str| Some(format!("__clinic_old {operator} {}", values.get(1)?));
    match operation {
        AtomicOperation::Increment => Some("__clinic_old + 1".to_owned()),
        AtomicOperation::Decrement => Some("__clinic_old - 1".to_owned()),
        AtomicOperation::Add => binary("+"),
        AtomicOperation::Subtract => binary("-"),
        AtomicOperation::And => binary("&"),
        AtomicOperation::Or => binary("|"),
        AtomicOperation::Xor => binary("^"),
        AtomicOperation::Min => Some(format!("{} ? __clinic_old : {}", binary("<")?, values[1])),
        AtomicOperation::Max => Some(format!("{} ? __clinic_old : {}", binary(">")?, values[1])),
        AtomicOperation::CompareExchange => {
            Some(format!("{} ? {} : __clinic_old", binary("==")?, values.get(2)?))
        }
        AtomicOperation::Exchange => values.get(1).cloned(),
        AtomicOperation::Load => Some("__clinic_old".to_owned()),
        _ => None,
    }
}
