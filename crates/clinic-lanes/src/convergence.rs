//! Which operations of a unit work-items must reach together, and where they are sure to.

use clinic_analysis::Calls;
use clinic_analysis::program::{Key, Node, ProgramView, key};
use clinic_analysis::uniformity::Uniformity;
use clinic_sema::Id;
use clinic_sema::builtins::CollectiveOperation::{BlockRead, BlockWrite};
use clinic_sema::builtins::{Collective, Effect, Scope};
use clinic_sema::tree::{Expr, ExprKind, Stmt};
use clinic_sema::types::TypeKind;
use rustc_hash::FxHashMap;

use crate::order::{Position, Waits};

/// What asynchronous copies are in the text that is masked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Copies {
    /// The driver's own, which inactive work-items cannot pass.
    Native,
    /// An earlier edit has made each copy ordinary code, and each wait a barrier.
    Replaced,
}

pub(crate) struct Convergence<'a> {
    pub(crate) copies: Copies,
    pub(crate) program: &'a ProgramView<'a>,
    /// `None` if only the program's own barriers are to be reached, and all control flow is masked.
    lanes: Option<Lanes<'a>>,
    /// Those in which, or under which, there is a convergent operation, with the widest one.
    functions: FxHashMap<Key, Scope>,
}

#[derive(Clone, Copy)]
pub(crate) struct Lanes<'a> {
    pub(crate) uniformity: &'a Uniformity<'a>,
    pub(crate) waits: &'a Waits,
    /// Who must make the cross-lane calls together, if anybody.
    pub(crate) calls: Option<Scope>,
    /// Where a path with a barrier joins one without, no branch that parts the group may be near.
    /// PoCL would have all follow the first work-item through it.
    pub(crate) guards_joins: bool,
}

/// Whether `call` is of a built-in function that passes values between lanes, or makes them wait.
/// In a block of a buffer each lane has elements of its own, but several may share a pixel.
pub fn crosses_lanes(program: &ProgramView, call: Id<Expr>) -> bool {
    let is_image = |&it: &_| matches!(program.types.kind(program.expr(it).ty), TypeKind::Image(..));
    program.builtin(call).is_some_and(|(effect, arguments)| match effect {
        Effect::Collective(Collective { operation: BlockRead, .. }) => false,
        Effect::Collective(Collective { operation: BlockWrite, .. }) => {
            arguments.iter().any(is_image)
        }
        _ => effect.participants() == Some(Scope::SubGroup),
    })
}

impl<'a> Convergence<'a> {
    pub(crate) fn new(
        program: &'a ProgramView<'a>,
        calls: &Calls,
        lanes: Option<Lanes<'a>>,
        copies: Copies,
    ) -> Self {
        let mut all = Self { copies, program, lanes, functions: FxHashMap::default() };
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for body in &calls.bodies {
                if let Some(scope) = body.nodes.iter().filter_map(|&node| all.at(node)).max() {
                    has_changed |= all.functions.insert(key(body.function), scope) != Some(scope);
                }
            }
        }
        all
    }

    pub(crate) fn has_function(&self, function: Key) -> bool {
        self.functions.contains_key(&function)
    }

    /// Whether operands may be moved, which they may not once another pass has edited them.
    pub(crate) fn moves_operands(&self) -> bool {
        self.lanes.is_some()
    }

    /// Who must reach `node` together, for its operation or a wait at it.
    pub(crate) fn at(&self, node: Node) -> Option<Scope> {
        let wait = self.lanes.and_then(|lanes| lanes.waits.of_node(node));
        wait.max(node.expr().and_then(|expr| self.of_call(expr)))
    }

    pub(crate) fn of_call(&self, call: Id<Expr>) -> Option<Scope> {
        let program = self.program;
        match program.expr(call).kind {
            ExprKind::Call(callee, _) => {
                self.functions.get(&key(program.function(callee))).copied()
            }
            _ if program.effect(call)? == Effect::AsyncCopy && self.copies == Copies::Replaced => {
                None
            }
            _ if program.effect(call)?.is_for_group() => Some(Scope::WorkGroup),
            _ => self.lanes?.calls.filter(|_| crosses_lanes(program, call)),
        }
    }

    pub(crate) fn guards_joins(&self) -> bool {
        self.lanes.is_some_and(|lanes| lanes.guards_joins)
    }

    pub(crate) fn wait(&self, position: Position) -> Option<Scope> {
        self.lanes?.waits.at(position)
    }

    /// Whether all are active whenever any executes `stmt`.
    pub(crate) fn is_together(&self, stmt: Id<Stmt>) -> bool {
        self.lanes.is_some_and(|lanes| lanes.uniformity.is_executed_together(stmt))
    }

    pub(crate) fn is_uniform(&self, expr: Id<Expr>) -> bool {
        self.lanes.is_some_and(|lanes| lanes.uniformity.is_uniform(expr))
    }
}
