//! The reads and writes of memory, whether an operator or a built-in function makes them.

use clinic_sema::Id;
use clinic_sema::builtins::{
    Atomic, AtomicOperation, Collective, CollectiveOperation, Effect, Transfer,
};
use clinic_sema::tree::{Expr, ExprKind, StmtKind};
use clinic_sema::types::Space;

use crate::program::{Node, ProgramView, space};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryAccess {
    /// The object that is named, or the call of a built-in function.
    pub expr: Id<Expr>,
    pub place: Place,
    /// As the program writes it, before any implicit conversion to the generic space.
    pub space: Space,
    pub kind: AccessKind,
    /// In bytes. `None` if only the run tells, as for an asynchronous copy.
    pub width: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The object that the access's expression names.
    Object,
    Pointee(Pointee),
}

/// What a built-in function reaches through an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointee {
    pub pointer: Id<Expr>,
    /// The position of the pointer among the arguments.
    pub argument: usize,
    /// The position of an offset, which counts strides of `transfer`.
    pub offset: Option<usize>,
    pub transfer: Transfer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
    /// A read, and then perhaps a write.
    Update,
    Atomic(Atomic),
}

pub(crate) fn is_shared(space: Space) -> bool {
    !matches!(space, Space::Private | Space::Constant)
}

impl ProgramView<'_> {
    /// What `node` itself does to memory, without its operands. A plain variable is not memory.
    pub fn accesses(&self, node: Node) -> Vec<MemoryAccess> {
        self.accesses_in(node, |_| true)
    }

    /// The same, for memory that another work-item may write.
    pub fn shared_accesses(&self, node: Node) -> Vec<MemoryAccess> {
        self.accesses_in(node, is_shared)
    }

    fn accesses_in(&self, node: Node, is_wanted: impl Fn(Space) -> bool) -> Vec<MemoryAccess> {
        let operands = self.children(node).into_iter().filter_map(Node::expr);
        let operands = operands.filter(|&operand| is_wanted(space(self.expr(operand).ty)));
        let mut found = Vec::from_iter(operands.filter_map(|it| self.object_access(node, it)));
        if let Node::Expr(call) = node
            && let ExprKind::BuiltinCall(..) = self.expr(call).kind
        {
            found.extend(self.builtin_accesses(call).filter(|access| is_wanted(access.space)));
        }
        found
    }

    /// What `user` does to its operand `expr`, if that is an object in memory.
    pub fn object_access(&self, user: Node, expr: Id<Expr>) -> Option<MemoryAccess> {
        let kind = self.is_in_memory(expr).then(|| self.access_kind(user, expr))??;
        let ty = self.expr(expr).ty;
        let width = Some(self.layout(ty).size);
        Some(MemoryAccess { expr, place: Place::Object, space: space(ty), kind, width })
    }

    /// What `call` does through its pointer arguments, in their order, if it is of a built-in function.
    pub fn builtin_accesses(&self, call: Id<Expr>) -> impl Iterator<Item = MemoryAccess> {
        let arguments = self.builtin(call).into_iter().flat_map(|(effect, arguments)| {
            arguments.iter().enumerate().map(move |(index, &argument)| (effect, index, argument))
        });
        arguments.filter_map(move |(effect, argument, pointer)| {
            let (kind, transfer) = through_argument(effect, argument)?;
            let pointer = self.unconverted(pointer);
            let element = self.pointee(pointer)?;
            let has_offset = matches!(effect, Effect::Load(_) | Effect::Store(_));
            let pointee = Pointee {
                pointer,
                argument,
                offset: has_offset.then(|| argument - 1),
                transfer: transfer.unwrap_or(Transfer::ONE),
            };
            Some(MemoryAccess {
                expr: call,
                place: Place::Pointee(pointee),
                space: space(element),
                kind,
                width: transfer.map(|it| self.layout(element).size * u64::from(it.lanes)),
            })
        })
    }

    fn is_in_memory(&self, expr: Id<Expr>) -> bool {
        let outermost = std::iter::successors(Some(expr), |&part| self.whole(part)).last();
        match self.expr(outermost.unwrap_or(expr)).kind {
            ExprKind::Variable(variable) => !self.is_plain(variable),
            kind => matches!(kind, ExprKind::Dereference(_) | ExprKind::Index { .. }),
        }
    }

    /// What `user` does to its operand `object`. `None` if it only computes an address.
    fn access_kind(&self, user: Node, object: Id<Expr>) -> Option<AccessKind> {
        Some(match user {
            _ if self.is_array(object) => return None,
            Node::Stmt(stmt) => match self.stmt(stmt).kind {
                StmtKind::Asm { outputs, .. } if self.list(outputs).contains(&object) => {
                    AccessKind::Update
                }
                _ => AccessKind::Read,
            },
            Node::Expr(expr) if self.whole(expr) == Some(object) => return None,
            Node::Expr(expr) => match self.expr(expr).kind {
                ExprKind::AddressOf(_) => return None,
                ExprKind::Assign(None, target, _) if target == object => AccessKind::Write,
                ExprKind::Assign(_, target, _) if target == object => AccessKind::Update,
                ExprKind::Step { .. } => AccessKind::Update,
                _ => AccessKind::Read,
            },
        })
    }
}

/// What a function does through the argument at `index`, if that is a pointer, and its shape if
/// that is fixed.
fn through_argument(effect: Effect, index: usize) -> Option<(AccessKind, Option<Transfer>)> {
    use AccessKind::{Read, Update, Write};
    let one = Some(Transfer::ONE);
    Some(match effect {
        Effect::Load(transfer) => (Read, Some(transfer)),
        Effect::Store(transfer) => (Write, Some(transfer)),
        Effect::Atomic(atomic) if index == 0 => (AccessKind::Atomic(atomic), one),
        Effect::Atomic(Atomic { operation: AtomicOperation::CompareExchange, .. }) => (Update, one),
        Effect::Output => (Write, one),
        Effect::AsyncCopy => (if index == 0 { Write } else { Read }, None),
        Effect::AsyncWait | Effect::Print => (Read, None),
        Effect::Collective(Collective { operation, .. }) => match operation {
            CollectiveOperation::BlockRead => (Read, None),
            CollectiveOperation::BlockWrite => (Write, None),
            _ => return None,
        },
        Effect::Pipe | Effect::Enqueue => (Update, None),
        _ => return None,
    })
}
