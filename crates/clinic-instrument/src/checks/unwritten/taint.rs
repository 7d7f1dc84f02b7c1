//! A static taint analysis: which private variables, expressions and results garbage can reach.
//! Only those are tracked at run time.

use clinic_analysis::program::{Key, key, space};
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Stmt, StmtKind, Storage, Variable};
use clinic_sema::types::{Space, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::assigned::assigned_before_use;
use super::sinks::{Destination, Sink, Sinks};
use crate::catalogue::Action;
use crate::facts::Facts;
use crate::records::{Access, Record, UnitRecords};

/// In bytes. Marks double a variable's size, and a CPU driver keeps a whole group's variables on
/// one stack.
pub(super) const LARGEST_VARIABLE: u64 = 1024;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Holder {
    Variable(Id<Variable>),
    /// An expression that has a [`Destination`].
    Value(Id<Expr>),
    Result(Key),
}

#[derive(Default)]
pub(super) struct Taint {
    reached: FxHashSet<Holder>,
    /// The variables that may be read before anything is stored in them.
    unset: FxHashSet<Id<Variable>>,
    /// The declarations of the unset variables that are too large to track.
    pub(super) too_large: FxHashSet<Id<Stmt>>,
}

impl Taint {
    pub(super) fn new(facts: &Facts, records: &UnitRecords, sinks: &Sinks) -> Self {
        let (mut taint, mut excluded) = (Self::default(), FxHashSet::default());
        taint.survey(facts, &mut excluded);
        let mut flows = flows(facts, records, sinks);
        let mut pending = flows.remove(&None).unwrap_or_default();
        pending.extend(taint.unset.iter().copied().map(Holder::Variable));
        while let Some(holder) = pending.pop() {
            let is_followed = match holder {
                Holder::Variable(it) => can_have_marks(facts, it) && !excluded.contains(&it),
                _ => true,
            };
            if is_followed && taint.reached.insert(holder) {
                pending.extend(flows.remove(&Some(holder)).unwrap_or_default());
            }
        }
        taint
    }

    pub(super) fn reaches(&self, holder: Holder) -> bool {
        self.reached.contains(&holder)
    }

    pub(super) fn may_be_unset(&self, variable: Id<Variable>) -> bool {
        self.unset.contains(&variable)
    }

    /// Finds the unset variables. Adds to `excluded` the outputs of assembly, and the variables
    /// that a `for` declares without a value, since no statement fits before them to set their
    /// marks.
    fn survey(&mut self, facts: &Facts, excluded: &mut FxHashSet<Id<Variable>>) {
        let program = facts.program;
        let declared = |stmt: Id<Stmt>| match program.stmt(stmt).kind {
            StmtKind::Declaration(variables) => &program.tree.variable_lists[variables],
            _ => &[],
        };
        for body in &facts.calls.bodies {
            let assigned = assigned_before_use(program, body);
            for stmt in body.nodes.iter().filter_map(|node| node.stmt()) {
                for &variable in declared(stmt).iter().filter(|&&it| program.is_private(it)) {
                    let Variable { initializer, ty, .. } = *program.variable(variable);
                    if initializer.is_none() && !assigned.contains(&variable) {
                        self.unset.insert(variable);
                        if program.layout(ty).size > LARGEST_VARIABLE {
                            self.too_large.insert(stmt);
                        }
                    }
                }
                match program.stmt(stmt).kind {
                    StmtKind::For { start, .. } => excluded.extend(
                        declared(start).iter().filter(|&&it| value_of(facts, it).is_none()),
                    ),
                    StmtKind::Asm { outputs, .. } => excluded
                        .extend(program.list(outputs).iter().filter_map(|&it| program.holder(it))),
                    _ => {}
                }
            }
        }
    }
}

/// The initializer of `variable`, if that is one value.
pub(super) fn value_of(facts: &Facts, variable: Id<Variable>) -> Option<Id<Expr>> {
    let program = facts.program;
    program.variable(variable).initializer.filter(|&value| {
        !program.is_array(value) && !matches!(program.expr(value).kind, ExprKind::Initializer(_))
    })
}

fn can_have_marks(facts: &Facts, variable: Id<Variable>) -> bool {
    use TypeKind::{Enum, Record, Scalar, Vector};
    let (program, ty) = (facts.program, facts.program.variable(variable).ty);
    let element = program.types.kind(program.types.innermost_element(ty));
    program.is_private(variable)
        && matches!(element, Scalar(_) | Vector(..) | Enum(_) | Record(_))
        && (1..=LARGEST_VARIABLE).contains(&program.layout(ty).size)
}

/// The address space of `object`, or of its pointee if it is a kernel's pointer parameter. `None`
/// for a static variable, which is always initialised.
pub(super) fn home(facts: &Facts, access: &Access, object: Id<Variable>) -> Option<Space> {
    let Variable { ty, storage, .. } = *facts.program.variable(object);
    let pointee = facts.program.types.pointee(ty).filter(|_| space(access.ty) != Space::Private);
    match storage {
        Storage::Parameter => Some(space(pointee.unwrap_or(ty))),
        Storage::Automatic => Some(space(ty)),
        Storage::Static | Storage::Extern => None,
    }
}

/// Whether `access` may be to a buffer or to local memory.
pub(super) fn is_shared(facts: &Facts, access: &Access) -> bool {
    let is_shared = |&object| home(facts, access, object).is_some_and(|it| it != Space::Private);
    space(access.ty) != Space::Private
        && (access.points_to.is_unknown || access.points_to.objects.iter().any(is_shared))
}

/// The edges of the data-flow graph, by their source. `None` stands for all shared memory.
fn flows(
    facts: &Facts,
    records: &UnitRecords,
    sinks: &Sinks,
) -> FxHashMap<Option<Holder>, Vec<Holder>> {
    let mut flows = FxHashMap::<_, Vec<_>>::default();
    let mut stored = FxHashMap::default();
    for &(value, destination) in &sinks.destinations {
        let to = match destination {
            Destination::Variable(variable) => Holder::Variable(variable),
            Destination::Result(function) => Holder::Result(function),
            Destination::Store(target) => {
                stored.insert(target, value);
                continue;
            }
        };
        flows.entry(Some(Holder::Value(value))).or_default().push(to);
    }
    let mut send = |from, to| flows.entry(from).or_default().push(to);
    for record in records.all() {
        if let Record::Call { call, callee, .. } = *record
            && let Some(Sink::Within(value)) = sinks.of(call)
        {
            send(Some(Holder::Result(key(facts.program.function(callee)))), Holder::Value(value));
        }
        for access in record.accesses() {
            let objects = access.points_to.objects.iter().copied().map(Holder::Variable);
            if let Some(Sink::Within(value)) = sinks.of(access.expr) {
                let is_open = access.points_to.is_unknown || is_shared(facts, access);
                let sources = objects.clone().map(Some).chain(is_open.then_some(None));
                sources.for_each(|from| send(from, Holder::Value(value)));
            }
            if let Some(&value) = stored.get(&access.expr).filter(|_| access.action != Action::Read)
            {
                objects.for_each(|to| send(Some(Holder::Value(value)), to));
            }
        }
    }
    flows
}
