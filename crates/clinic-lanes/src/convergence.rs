//! Finds the convergent operations of a unit, and tells where all work-items are known to be
//! active.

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

/// How the text that is being masked performs asynchronous copies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Copies {
    /// With the driver's functions, which cannot be predicated.
    Native,
    /// An earlier edit has made each copy ordinary code, and each wait a barrier.
    Replaced,
}

pub(crate) struct Convergence<'a> {
    pub(crate) copies: Copies,
    pub(crate) program: &'a ProgramView<'a>,
    /// `None` if only the program's own barriers are to be reached, and all control flow is masked.
    lanes: Option<Lanes<'a>>,
    /// The functions that contain or call a convergent operation, each with the widest scope of
    /// any.
    functions: FxHashMap<Key, Scope>,
}

#[derive(Clone, Copy)]
pub(crate) struct Lanes<'a> {
    pub(crate) uniformity: &'a Uniformity<'a>,
    pub(crate) waits: &'a Waits,
    /// The scope that must reach each cross-lane call together. `None` if those calls need no
    /// masks.
    pub(crate) calls: Option<Scope>,
    /// Puts a barrier where a path with a barrier joins one without. If a divergent branch is near
    /// such a join, PoCL sends all work-items the way of the first.
    pub(crate) guards_joins: bool,
}

/// Whether `call` is of a built-in function that passes values between lanes, or makes them wait.
/// Block reads and writes of a buffer do not, since each lane has its own elements. A block write
/// to an image does, since several lanes may share a pixel.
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

    /// The scope that must reach `node` together, for its own operation or for a wait placed at it.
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

    /// Whether all work-items are active whenever any of them executes `stmt`.
    pub(crate) fn is_together(&self, stmt: Id<Stmt>) -> bool {
        self.lanes.is_some_and(|lanes| lanes.uniformity.is_executed_together(stmt))
    }

    pub(crate) fn is_uniform(&self, expr: Id<Expr>) -> bool {
        self.lanes.is_some_and(|lanes| lanes.uniformity.is_uniform(expr))
    }
}
