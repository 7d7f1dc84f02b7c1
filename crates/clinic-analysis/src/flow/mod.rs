//! Abstract interpretation, from each kernel into its helpers, once for each set of arguments.
//!
//! A value is known by its low bits, its stride from one work-item to the next, the object that it
//! points into, and the call that makes it vary. Whatever cannot be followed is taken to be fine, so
//! this misses faults rather than inventing them. It proves nothing: no repair may rest on it.

mod builtin;
mod expression;
mod facts;
mod memory;
mod state;
mod statement;
mod trie;
mod value;

use std::rc::Rc;

use clinic_sema::Id;
use clinic_sema::tree::{Expr, Function, StmtKind, Tokens, Variable};
use clinic_sema::types::Space;
use clinic_syntax::{InclusionId, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use self::facts::Observation;
pub use self::facts::{Flow, GlobalAccess, Misalignment, OutOfRange, UnsetRead};
use self::state::{Cell, Presence, State, whole_cell};
use self::trie::Trie;
pub use self::value::Stride;
use self::value::{Residue, Value};
use crate::ProgramView;
use crate::uniformity::Reconvergence;

/// The budget of visits to expressions and statements, for each expression of the program.
const VISITS_PER_NODE: usize = 1;
/// Enough for any small program, however deeply its loops are nested.
const LEAST_VISITS: usize = 200_000;
const DEEPEST_CALL: usize = 64;
/// OpenCL aligns a buffer to its widest type, `long16`.
const BUFFER_ALIGNMENT: u32 = 128;

/// The result and the observations of one call, memoised by its arguments.
#[derive(Default)]
struct Summary {
    result: Value,
    observations: Vec<Observation>,
    /// The calls in it, at any depth, that a group or sub-group makes together.
    collectives: Vec<Id<Expr>>,
}

type Call = (Id<Function>, Vec<Value>);
type Sources = FxHashMap<Id<Expr>, Id<Expr>>;

/// What all the functions of a program share.
struct Explorer<'a> {
    program: &'a ProgramView<'a>,
    kernel: Id<Function>,
    summaries: FxHashMap<Call, Rc<Summary>>,
    visited: FxHashSet<Id<Function>>,
    open_calls: Vec<Id<Function>>,
    /// The tokens of the labels of each name, in order.
    labels: FxHashMap<Symbol, Vec<u32>>,
    visits_left: usize,
    /// The dimensions in which a group may have more than one work-item.
    spread: [bool; 3],
    /// For each value that varies, the call that makes it so. `None` if nobody has asked.
    sources: Option<&'a mut Sources>,
}

/// One function being followed.
struct Walker<'a, 'p> {
    program: &'a ProgramView<'a>,
    explorer: &'p mut Explorer<'a>,
    /// `None` in unreachable code.
    state: Option<State>,
    summary: Summary,
    result: Option<Value>,
    exits: Vec<statement::Exit>,
    /// An index that is out of range is reported only under at most this many unknown conditions.
    sure_guards: u32,
    /// Where each `return` and `goto` that has been reached leads.
    departures: Vec<Reconvergence>,
    /// By the token of their label.
    gotos: FxHashMap<u32, statement::Gotos>,
    /// The same as the summary's.
    collectives: FxHashSet<Id<Expr>>,
    /// How many `break` and `continue` statements have been reached.
    jumps: u32,
}

/// For each value that varies between the work-items of a group, the call that makes it so.
pub(crate) fn varying_values(program: &ProgramView) -> Sources {
    let mut sources = Sources::default();
    explore(program, Some(&mut sources));
    sources
}

fn explore(program: &ProgramView, sources: Option<&mut Sources>) -> Vec<Observation> {
    let defined = program.tree.functions.entries().filter(|(_, function)| function.body.is_some());
    let (kernels, helpers): (Vec<_>, Vec<_>) =
        defined.partition(|(_, function)| function.is_kernel);
    let Some(&(kernel, _)) = kernels.first().or(helpers.first()) else { return Vec::new() };
    let mut explorer = Explorer {
        program,
        kernel,
        summaries: FxHashMap::default(),
        visited: FxHashSet::default(),
        open_calls: Vec::new(),
        labels: labels(program),
        visits_left: LEAST_VISITS + VISITS_PER_NODE * program.tree.expressions.iter().len(),
        spread: [true; 3],
        sources,
    };
    let (mut observations, asked_dimensions) = (Vec::new(), builtin::asked_dimensions(program));
    // A helper that no kernel calls is followed on its own, unless it merely comes with a header.
    for (id, function) in kernels.into_iter().chain(helpers.into_iter().rev()) {
        let name = Tokens::from(function.name).span(&program.source.tokens);
        let is_included = || program.source.map.origin(name).inclusion != InclusionId::MAIN;
        if !function.is_kernel && (explorer.visited.contains(&id) || is_included()) {
            continue;
        }
        (explorer.kernel, explorer.spread) = (id, builtin::spread(program, id, &asked_dimensions));
        explorer.summaries.clear();
        let argument = |&parameter: &Id<Variable>| {
            let pointee = program.types.pointee(program.tree.variables[parameter].ty);
            match pointee.and_then(|pointee| pointee.space()) {
                Some(Space::Global | Space::Constant) if function.is_kernel => {
                    Value { low: Residue::multiple_of(BUFFER_ALIGNMENT), ..Value::default() }
                }
                _ => Value::default(),
            }
        };
        let arguments =
            program.tree.variable_lists[function.parameters].iter().map(argument).collect();
        observations.extend(&explorer.call((id, arguments)).observations);
    }
    observations
}

fn labels(program: &ProgramView) -> FxHashMap<Symbol, Vec<u32>> {
    let mut labels = FxHashMap::<_, Vec<_>>::default();
    for statement in program.tree.statements.iter() {
        if let StmtKind::Label(name) = statement.kind {
            labels.entry(name).or_default().push(statement.tokens.start);
        }
    }
    labels
}

impl Explorer<'_> {
    fn call(&mut self, call: Call) -> Rc<Summary> {
        if let Some(known) = self.summaries.get(&call) {
            return known.clone();
        }
        let (program, (id, arguments)) = (self.program, &call);
        let function = &program.tree.functions[*id];
        let is_too_deep = self.open_calls.contains(id) || self.open_calls.len() >= DEEPEST_CALL;
        let unfinished = function.body.map(|_| Observation::Unfinished(self.kernel));
        let opaque = || Summary {
            result: Value::made_from(arguments),
            observations: Vec::from_iter(unfinished),
            collectives: Vec::new(),
        };
        let Some(body) = function.body.filter(|_| self.visits_left > 0 && !is_too_deep) else {
            return Rc::new(opaque());
        };
        self.visited.insert(*id);
        self.open_calls.push(*id);
        let mut variables = Trie::Empty;
        for (&parameter, &value) in program.parameters(function).iter().zip(arguments) {
            variables.set(whole_cell(parameter), Some((value, Presence::Set)));
        }
        let mut walker = Walker {
            program,
            explorer: self,
            state: Some(State {
                variables,
                diverged: None,
                departed: None,
                guards: 0,
                scattering: None,
            }),
            summary: Summary::default(),
            result: None,
            exits: Vec::new(),
            sure_guards: 0,
            departures: Vec::new(),
            gotos: FxHashMap::default(),
            collectives: FxHashSet::default(),
            jumps: 0,
        };
        walker.statement(body);
        // A `goto` that is still pending jumps backwards, or into code that was never visited.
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

impl Walker<'_, '_> {
    fn note(&mut self, observation: Observation) {
        if self.state.is_some() {
            self.summary.observations.push(observation);
        }
    }

    /// Whether a work-item may be here without its neighbours.
    fn may_be_scattered(&self) -> bool {
        self.state.as_ref().is_none_or(|state| state.scattered_after().is_some())
    }

    /// Spends one visit of the budget. False once that has run out.
    fn may_visit(&mut self) -> bool {
        self.explorer.visits_left = self.explorer.visits_left.saturating_sub(1);
        self.explorer.visits_left > 0
    }
}
