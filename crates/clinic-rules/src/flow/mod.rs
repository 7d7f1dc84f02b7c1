//! Follows values through the program, from each kernel into its helpers, and notes what is sure to
//! go wrong. What it cannot follow it takes to be fine, so it misses faults rather than inventing them.

mod builtin;
mod expression;
mod memory;
mod statement;
mod value;

use std::rc::Rc;

use clinic_sema::Id;
use clinic_sema::tree::{Expr, Function, StmtKind, Variable};
use clinic_sema::types::Space;
use clinic_syntax::{InclusionId, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::value::Step;
use self::value::{Residue, Value};
use crate::context::Context;

/// How many expressions and statements one program is worth, for each that it has.
const VISITS_PER_NODE: usize = 1;
/// Enough for any small program, however deeply its loops are nested.
const LEAST_VISITS: usize = 200_000;
const DEEPEST_CALL: usize = 64;
/// OpenCL aligns a buffer to its widest type, `long16`.
const BUFFER_ALIGNMENT: u32 = 128;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Observation {
    /// Only some work-items of a group make `call`, which is or leads to the call `collective`.
    Divergent { call: Id<Expr>, collective: Id<Expr>, split: Split },
    /// With `unless`, the variable is set on one side of that condition.
    Unset { read: Id<Expr>, variable: Id<Variable>, unless: Option<Id<Expr>>, guards: u32 },
    /// The address is `offset` past a multiple of `modulus`. With `is_step`, past that of the work-item before.
    Misaligned { cast: Id<Expr>, offset: u64, modulus: u64, is_step: bool },
    /// In elements of the type that is accessed.
    OutOfRange { access: Id<Expr>, index: i64, length: u64 },
    /// An access to a buffer, and how it moves for the next work-item in dimensions 0 and 1.
    Access { access: Id<Expr>, kernel: Id<Function>, steps: [Step; 2] },
}

/// Why work-items have parted.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Split {
    pub(crate) condition: Id<Expr>,
    /// The call that gave each its own value.
    pub(crate) source: Id<Expr>,
    pub(crate) until: Reunion,
}

/// Where work-items that have parted meet again, the nearest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Reunion {
    EndOfStatement,
    /// By its token.
    Label(u32),
    /// Some have returned.
    Never,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Presence {
    Set,
    Unset,
    /// Set on one side of a condition only, which was met with this many guards.
    Unless(Id<Expr>, u32),
    /// Its address is out, so anything may have been stored in it.
    Escaped,
}

/// A private variable, or the scalar at this offset in a vector, structure or array.
type Cell = (Id<Variable>, Option<u64>);

/// What is known at a point that can be reached.
#[derive(Clone, PartialEq)]
struct State {
    variables: FxHashMap<Cell, (Value, Presence)>,
    /// Work-items have parted, and will meet again at the end of a statement.
    apart: Option<Split>,
    /// Some have left by `return` or `goto`.
    departed: Option<Split>,
    /// How many conditions of unknown outcome lead here.
    guards: u32,
    /// How many guards came before the first that may let a work-item pass without its neighbours.
    sieve: Option<u32>,
}

/// What one call comes to.
#[derive(Default)]
struct Summary {
    result: Value,
    observations: Vec<Observation>,
    /// The calls in it, at any depth, that a group or sub-group makes together.
    collectives: Vec<Id<Expr>>,
}

type Call = (Id<Function>, Vec<Value>);

/// What all the functions of a program share.
struct Program<'a> {
    context: &'a Context<'a>,
    kernel: Id<Function>,
    summaries: FxHashMap<Call, Rc<Summary>>,
    visited: FxHashSet<Id<Function>>,
    open_calls: Vec<Id<Function>>,
    /// Each with its token, in order.
    labels: Vec<(Symbol, u32)>,
    visits_left: usize,
    /// The dimensions in which a group may have more than one work-item.
    spread: [bool; 3],
}

/// One function being followed.
struct Walker<'a, 'p> {
    context: &'a Context<'a>,
    program: &'p mut Program<'a>,
    /// `None` where nothing can get to.
    state: Option<State>,
    summary: Summary,
    result: Option<Value>,
    exits: Vec<statement::Exit>,
    /// With no more guards than these, what is known of an index is taken to come true.
    sure_guards: u32,
    /// Where each `return` and `goto` that has been reached leads.
    departures: Vec<Reunion>,
    /// The states on their way to a label, by its token.
    gotos: FxHashMap<u32, Option<State>>,
    /// How many `break` and `continue` statements have been reached.
    jumps: u32,
}

pub(crate) fn observe(context: &Context) -> Vec<Observation> {
    let defined = context.tree.functions.entries().filter(|(_, function)| function.body.is_some());
    let (kernels, helpers): (Vec<_>, Vec<_>) =
        defined.partition(|(_, function)| function.is_kernel);
    let Some(&(kernel, _)) = kernels.first().or(helpers.first()) else { return Vec::new() };
    let mut program = Program {
        context,
        kernel,
        summaries: FxHashMap::default(),
        visited: FxHashSet::default(),
        open_calls: Vec::new(),
        labels: (context.tree.statements.iter())
            .filter_map(|statement| match statement.kind {
                StmtKind::Label(name) => Some((name, statement.tokens.start)),
                _ => None,
            })
            .collect(),
        visits_left: LEAST_VISITS + VISITS_PER_NODE * context.tree.expressions.iter().len(),
        spread: [true; 3],
    };
    let (mut observations, asked_dimensions) = (Vec::new(), builtin::asked_dimensions(context));
    // A helper that no kernel calls is followed on its own, unless it merely comes with a header.
    for (id, function) in kernels.into_iter().chain(helpers.into_iter().rev()) {
        let is_included = || {
            context.unit.source.map.origin(context.span(function.name)).inclusion
                != InclusionId::MAIN
        };
        if !function.is_kernel && (program.visited.contains(&id) || is_included()) {
            continue;
        }
        (program.kernel, program.spread) = (id, builtin::spread(context, id, &asked_dimensions));
        program.summaries.clear();
        let argument = |&parameter: &Id<Variable>| {
            let pointee = context.types.pointee(context.tree.variables[parameter].ty);
            match pointee.and_then(|pointee| pointee.space()) {
                Some(Space::Global | Space::Constant) if function.is_kernel => {
                    Value { low: Residue::multiple_of(BUFFER_ALIGNMENT), ..Value::default() }
                }
                _ => Value::default(),
            }
        };
        let arguments =
            context.tree.variable_lists[function.parameters].iter().map(argument).collect();
        observations.extend(&program.call((id, arguments)).observations);
    }
    observations
}

impl Program<'_> {
    fn call(&mut self, call: Call) -> Rc<Summary> {
        if let Some(known) = self.summaries.get(&call) {
            return known.clone();
        }
        let (context, (id, arguments)) = (self.context, &call);
        let function = &context.tree.functions[*id];
        let is_too_deep = self.open_calls.contains(id) || self.open_calls.len() >= DEEPEST_CALL;
        let opaque = || Summary { result: Value::made_from(arguments), ..Summary::default() };
        let Some(body) = function.body.filter(|_| self.visits_left > 0 && !is_too_deep) else {
            return Rc::new(opaque());
        };
        self.visited.insert(*id);
        self.open_calls.push(*id);
        let parameters = context.tree.variable_lists[function.parameters]
            .iter()
            .map(|&parameter| (parameter, None));
        let variables =
            parameters.zip(arguments.iter().map(|&value| (value, Presence::Set))).collect();
        let mut walker = Walker {
            context,
            program: self,
            state: Some(State { variables, apart: None, departed: None, guards: 0, sieve: None }),
            summary: Summary::default(),
            result: None,
            exits: Vec::new(),
            sure_guards: 0,
            departures: Vec::new(),
            gotos: FxHashMap::default(),
            jumps: 0,
        };
        walker.statement(body);
        // A `goto` that is still on its way leads back, or to where nothing else does.
        let has_lost_track = !walker.gotos.is_empty();
        let mut summary = Summary { result: walker.result.unwrap_or_default(), ..walker.summary };
        self.open_calls.pop();
        let mut seen = FxHashSet::default();
        summary.observations.retain(|observation| seen.insert(*observation));
        // What was seen before the visits ran out may hold for the first turn of a loop only.
        let is_unsure = has_lost_track || self.visits_left == 0;
        let summary = Rc::new(if is_unsure { opaque() } else { summary });
        self.summaries.insert(call, summary.clone());
        summary
    }
}

impl State {
    /// What holds where two ways meet. A variable counts as set if it is on either.
    fn join(this: Option<Self>, that: Option<Self>) -> Option<Self> {
        let (mut this, that) = match (this, that) {
            (Some(this), Some(that)) => (this, that),
            (this, that) => return this.or(that),
        };
        this.variables.retain(|variable, _| that.variables.contains_key(variable));
        for (variable, (value, presence)) in &mut this.variables {
            (*value, *presence) = match ((*value, *presence), that.variables[variable]) {
                (same, other) if same == other => same,
                ((_, Presence::Escaped), (other, _)) | ((_, _), (other, Presence::Escaped)) => {
                    (Value::made_from(&[*value, other]), Presence::Escaped)
                }
                ((_, Presence::Unset), (_, Presence::Unset)) => (*value, Presence::Unset),
                ((_, Presence::Unset), (only, _)) | ((only, _), (_, Presence::Unset)) => {
                    (only, Presence::Set)
                }
                ((_, here), (other, there)) => {
                    (value.join(other), if here == there { here } else { Presence::Set })
                }
            };
        }
        this.apart = this.apart.or(that.apart);
        this.departed = Split::longer(this.departed, that.departed);
        this.sieve = this.open_sieve().into_iter().chain(that.open_sieve()).min();
        this.guards = this.guards.min(that.guards);
        Some(this)
    }

    /// The sieve, unless its ways have met again.
    fn open_sieve(&self) -> Option<u32> {
        self.sieve.filter(|&before| before < self.guards)
    }
}

impl Split {
    /// The one that lasts longer, and of equals the first.
    fn longer(this: Option<Self>, that: Option<Self>) -> Option<Self> {
        that.into_iter().chain(this).max_by_key(|split| split.until)
    }
}

impl Walker<'_, '_> {
    fn note(&mut self, observation: Observation) {
        if self.state.is_some() {
            self.summary.observations.push(observation);
        }
    }

    /// Whether a work-item may be here without its neighbours.
    fn is_sifted(&self) -> bool {
        self.state.as_ref().is_none_or(|state| state.open_sieve().is_some())
    }

    /// False when the program has had its share of the time.
    fn may_visit(&mut self) -> bool {
        self.program.visits_left = self.program.visits_left.saturating_sub(1);
        self.program.visits_left > 0
    }
}
