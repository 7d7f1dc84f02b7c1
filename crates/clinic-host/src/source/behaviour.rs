//! What a kernel does with its buffers and with its work-group.
//!
//! One walk visits the kernel in the order of evaluation, and enters each function at its first call,
//! in whichever unit defines it. Points-to sets tie each access to the kernel's parameters. Whatever the
//! walk cannot follow is taken to use every buffer and to observe the group.

use clinic_analysis::accesses::{AccessKind, MemoryAccess, Place};
use clinic_analysis::program::{Key, Node, key, space};
use clinic_analysis::{Calls, PointsTo, ProgramView};
use clinic_sema::Id;
use clinic_sema::builtins::{AtomicOperation, Effect, Query};
use clinic_sema::tree::{Expr, ExprKind, Function, StmtKind, Storage, Variable};
use clinic_sema::types::{Access, Qualifiers, Space, TypeKind};
use clinic_syntax::limits::with_stack;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

/// What a kernel does with one buffer or image. An image goes by its access qualifier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Some path reads through the parameter.
    pub is_read: bool,
    pub is_written: bool,
    /// A read comes before any write, and no argument can switch it off.
    pub is_read_first: bool,
    /// What is read may end up in memory. Otherwise it only chooses between branches.
    pub is_propagated: bool,
    /// The kernel reads through a pointer that may or may not come from the parameter.
    pub has_untraced_reads: bool,
    pub has_untraced_writes: bool,
}

pub(super) struct Behaviour {
    /// One for each parameter.
    pub(super) usages: Vec<Usage>,
    pub(super) may_observe_group: bool,
}

pub(super) struct LinkedUnits<'a> {
    units: &'a [ProgramView<'a>],
    points_to: Vec<PointsTo<'a>>,
    /// The definitions that other units can call, each with its unit. Overloads share a name.
    exported: FxHashMap<&'a str, Vec<(usize, &'a Function)>>,
}

struct Walk<'a> {
    linked: &'a LinkedUnits<'a>,
    /// The kernel's unit.
    home: usize,
    parameters: &'a [Id<Variable>],
    entered: FxHashSet<(Key, Position)>,
    behaviour: Behaviour,
    /// The taint of all values assigned to each variable so far, by unit and variable.
    taints: FxHashMap<(usize, Id<Variable>), Taint>,
    /// The taint of all values that have been stored, returned or passed to a function.
    propagated: Taint,
    has_untraced_reads: bool,
    has_untraced_writes: bool,
}

/// A bit for each parameter that a value was read through. With more than 64 parameters, the bits wrap around.
type Taint = u64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Position {
    unit: usize,
    /// Under a condition on parameters alone, such as `if (beta != 0)`.
    is_optional: bool,
}

impl Usage {
    pub fn may_read(self) -> bool {
        self.is_read || self.has_untraced_reads
    }

    pub fn may_write(self) -> bool {
        self.is_written || self.has_untraced_writes
    }
}

impl<'a> LinkedUnits<'a> {
    pub(super) fn new(units: &'a [ProgramView<'a>]) -> Self {
        let mut exported = FxHashMap::<_, Vec<_>>::default();
        for (index, unit) in units.iter().enumerate() {
            for function in
                unit.tree.functions.iter().filter(|it| it.body.is_some() && !it.is_static)
            {
                exported
                    .entry(unit.name(function.name.symbol))
                    .or_default()
                    .push((index, function));
            }
        }
        let points_to = |unit| PointsTo::new(unit, &Calls::new(unit, units.len() > 1));
        Self { units, points_to: units.iter().map(points_to).collect(), exported }
    }

    pub(super) fn behaviour(&'a self, home: usize, kernel: &Function) -> Behaviour {
        let parameters = self.units[home].parameters(kernel);
        let usages = vec![Usage::default(); parameters.len()];
        let mut walk = Walk {
            linked: self,
            home,
            parameters,
            entered: FxHashSet::default(),
            behaviour: Behaviour { usages, may_observe_group: false },
            taints: FxHashMap::default(),
            propagated: 0,
            has_untraced_reads: false,
            has_untraced_writes: false,
        };
        let mut problems = self.units.iter().flat_map(|unit| &unit.unit.problems);
        // A statement with an error may be missing from the tree.
        if problems.any(|problem| problem.diagnostic.is_error()) {
            walk.assume_anything();
        }
        walk.enter(kernel, Position { unit: home, is_optional: false });
        walk.finish()
    }
}

impl Walk<'_> {
    fn assume_anything(&mut self) {
        self.behaviour.may_observe_group = true;
        (self.has_untraced_reads, self.has_untraced_writes) = (true, true);
    }

    fn enter(&mut self, function: &Function, at: Position) {
        let linked = self.linked;
        if let Some(body) = function.body {
            if self.entered.insert((key(function), at)) {
                self.visit(Node::Stmt(body), at);
            }
            return;
        }
        let name = linked.units[at.unit].name(function.name.symbol);
        let definitions = linked.exported.get(name).into_iter().flatten();
        let elsewhere: Vec<_> = definitions.filter(|&&(unit, _)| unit != at.unit).collect();
        // An overload may be the compiler's own, though another of its name is defined.
        if elsewhere.is_empty() || function.is_overloadable {
            self.assume_anything();
        }
        for &(unit, definition) in elsewhere {
            self.enter(definition, Position { unit, ..at });
        }
    }

    fn visit(&mut self, node: Node, at: Position) -> Taint {
        let unit = &self.linked.units[at.unit];
        let is_switch = condition(unit, node).is_some_and(|it| tests_only_parameters(unit, it));
        let inside = Position { is_optional: at.is_optional || is_switch, ..at };
        let mut taint = 0;
        for child in unit.children(node) {
            taint |= with_stack(|| self.visit(child, inside));
        }
        for access in unit.accesses(node) {
            taint |= self.access(access, inside);
        }
        match node {
            Node::Stmt(stmt) if matches!(unit.stmt(stmt).kind, StmtKind::Asm { .. }) => {
                self.assume_anything();
            }
            Node::Stmt(_) => {}
            Node::Expr(expr) => match unit.expr(expr).kind {
                ExprKind::Call(callee, _) => self.enter(unit.function(callee), at),
                ExprKind::BuiltinCall(..) => {
                    self.behaviour.may_observe_group |=
                        unit.effect(expr).is_none_or(observes_group);
                }
                ExprKind::Variable(variable) => {
                    let ty = unit.variable(variable).ty;
                    let spaces = [ty, unit.types.innermost_element(ty)].map(space);
                    let target = unit.types.pointee(ty).map(space);
                    self.behaviour.may_observe_group |=
                        spaces.contains(&Space::Local) || target == Some(Space::Local);
                }
                ExprKind::Error | ExprKind::Block { .. } | ExprKind::BlockCall(..) => {
                    self.assume_anything();
                }
                _ => {}
            },
        }
        self.propagate(node, at.unit, taint)
    }

    /// Propagates the taint of the operands of `node` to whatever it assigns, and returns the taint of its
    /// value.
    fn propagate(&mut self, node: Node, index: usize, taint: Taint) -> Taint {
        let unit = &self.linked.units[index];
        let mut assign = |variable| *self.taints.entry((index, variable)).or_default() |= taint;
        match node {
            Node::Expr(expr) if let ExprKind::Variable(variable) = unit.expr(expr).kind => {
                return self.taints.get(&(index, variable)).copied().unwrap_or(0);
            }
            _ if taint == 0 => {}
            Node::Stmt(stmt) => match unit.stmt(stmt).kind {
                StmtKind::Declaration(all) => unit.initializers(all).for_each(|(it, _)| assign(it)),
                StmtKind::Return(_) => self.propagated |= taint,
                _ => {}
            },
            Node::Expr(expr) => match (unit.expr(expr).kind, unit.effect(expr)) {
                (ExprKind::Assign(_, object, _), _) if let Some(it) = unit.holder(object) => {
                    assign(it)
                }
                (_, Some(Effect::Pure(_) | Effect::Load(_))) => {}
                (ExprKind::Assign(..) | ExprKind::Step { .. } | ExprKind::Call(..), _)
                | (_, Some(_)) => {
                    self.propagated |= taint;
                }
                _ => {}
            },
        }
        taint
    }

    fn access(&mut self, access: MemoryAccess, at: Position) -> Taint {
        use AtomicOperation::{Clear, Initialize, Load, Store};
        if matches!(access.space, Space::Private | Space::Local) {
            return 0;
        }
        let (unit, points_to) = (&self.linked.units[at.unit], &self.linked.points_to[at.unit]);
        let targets = match access.place {
            Place::Object => {
                // Work-items that rely on lock-step exchange values through volatile memory.
                let qualifiers = unit.expr(access.expr).ty.qualifiers();
                self.behaviour.may_observe_group |= qualifiers.contains(Qualifiers::VOLATILE);
                points_to.of_object(access.expr)
            }
            Place::Pointee(pointee) => points_to.of_pointer(pointee.pointer),
        };
        let (reads, writes) = match access.kind {
            AccessKind::Read => (true, false),
            AccessKind::Write => (false, true),
            AccessKind::Update => (true, true),
            AccessKind::Atomic(atomic) => {
                (!matches!(atomic.operation, Store | Initialize | Clear), atomic.operation != Load)
            }
        };
        if targets.is_unknown || at.unit != self.home {
            self.has_untraced_reads |= reads;
            self.has_untraced_writes |= writes;
            return 0;
        }
        let mut taint = 0;
        for (index, usage) in self.behaviour.usages.iter_mut().enumerate() {
            if targets.objects.contains(&self.parameters[index]) {
                taint |= Taint::from(reads).rotate_left(index as u32);
                usage.is_read_first |= reads && !usage.is_written && !at.is_optional;
                usage.is_read |= reads;
                usage.is_written |= writes;
            }
        }
        taint
    }

    fn finish(mut self) -> Behaviour {
        let unit = &self.linked.units[self.home];
        for (index, usage) in self.behaviour.usages.iter_mut().enumerate() {
            usage.is_propagated = self.propagated.rotate_right(index as u32) & 1 != 0;
            match unit.types.kind(unit.variable(self.parameters[index]).ty) {
                TypeKind::Pointer(pointee) if space(pointee) != Space::Local => {
                    usage.has_untraced_reads = self.has_untraced_reads;
                    usage.has_untraced_writes =
                        self.has_untraced_writes && space(pointee) != Space::Constant;
                }
                TypeKind::Image(_, access) => {
                    usage.is_read = access != Access::Write;
                    usage.is_written = access != Access::Read;
                }
                _ => {}
            }
        }
        self.behaviour
    }
}

/// What decides whether the rest of `node` is evaluated.
fn condition(unit: &ProgramView, node: Node) -> Option<Id<Expr>> {
    match node {
        Node::Stmt(stmt) => match unit.stmt(stmt).kind {
            StmtKind::If { condition, .. } | StmtKind::Switch { value: condition, .. } => {
                Some(condition)
            }
            _ => None,
        },
        Node::Expr(expr) => match unit.expr(expr).kind {
            ExprKind::Conditional { condition, .. } => Some(condition),
            _ => None,
        },
    }
}

fn tests_only_parameters(unit: &ProgramView, condition: Id<Expr>) -> bool {
    unit.parts(condition).all(|part| match unit.expr(part).kind {
        ExprKind::Variable(variable) => unit.variable(variable).storage == Storage::Parameter,
        ExprKind::Call(..) | ExprKind::Index { .. } | ExprKind::Dereference(_) => false,
        ExprKind::BuiltinCall(..) => matches!(unit.effect(part), Some(Effect::Pure(_))),
        _ => true,
    })
}

/// Whether a built-in function may depend on the work-group. Any effect that is not listed here may.
fn observes_group(effect: Effect) -> bool {
    use self::Query::{Dimensions, GlobalId, GlobalLinearId, GlobalOffset, GlobalSize};
    use Effect::*;
    !matches!(
        effect,
        Query(GlobalId | GlobalLinearId | GlobalSize | GlobalOffset | Dimensions)
            | Pure(_)
            | Load(_)
            | Store(_)
            | Atomic(_)
            | Output
            | Prefetch
            | ReadImage
            | WriteImage
            | ImageQuery
            | ToSpace
            | Print
            | Trap
    )
}
