//! Finds where a work-item loops until another has set a flag or left a lock. If that other is in
//! its own group, making the group wait for each other would hang the kernel.

use clinic_analysis::ProgramView;
use clinic_analysis::accesses::{AccessKind, MemoryAccess};
use clinic_analysis::program::Node;
use clinic_analysis::wavefront::Exchange;
use clinic_sema::Id;
use clinic_sema::builtins::AtomicOperation::{Add, Decrement, Increment, Load, Or};
use clinic_sema::tree::{Expr, ExprKind, Function, Stmt, StmtKind};
use clinic_sema::types::{Qualifiers, Space};
use clinic_syntax::TokenKind;
use clinic_syntax::limits::with_stack;

use super::Survey;

/// A higher limit may be the time-out of a wait.
const FEW_TURNS: i128 = 64;

#[derive(Default)]
pub(super) struct Polls {
    /// One takes a lock, or reads local memory.
    pub(super) may_be_within_group: bool,
    /// The others, which usually wait for another group.
    reads: Vec<Id<Expr>>,
}

impl Polls {
    pub(super) fn of(Survey { program, calls, .. }: &Survey, kernel: &Function) -> Self {
        let mut polls = Self::default();
        let statements = calls.reach(kernel).into_iter().flat_map(|it| it.statements(program));
        for access in statements.flat_map(|stmt| of_loop(program, stmt)) {
            match access.space == Space::Global && only_reads(program, access) {
                true => polls.reads.push(access.expr),
                false => polls.may_be_within_group = true,
            }
        }
        polls
    }

    pub(super) fn take_part_in(&self, exchange: &Exchange) -> bool {
        [exchange.earlier, exchange.later].iter().any(|access| self.reads.contains(&access.expr))
    }
}

/// The polls that decide whether a loop goes on.
fn of_loop(program: &ProgramView, stmt: Stmt) -> Vec<MemoryAccess> {
    let (StmtKind::While { condition, body } | StmtKind::DoWhile { condition, body }) = stmt.kind
    else {
        return Vec::new();
    };
    if ends_soon(program, stmt, condition) {
        return Vec::new();
    }
    // A loop that stores until its own value is there waits for nobody.
    let mut retries = false;
    program.walk(Node::Stmt(body), &mut |node| {
        let is_store = |it: MemoryAccess| it.kind == AccessKind::Write && is_volatile(program, it);
        retries |= program.accesses(node).into_iter().any(is_store);
    });
    let sources = program.parts(condition).flat_map(|part| match program.expr(part).kind {
        ExprKind::Variable(variable) => program.writes(variable),
        _ => &[],
    });
    let sources = sources.filter(|&&write| stmt.tokens.contains(program.expr(write).tokens.start));
    let is_poll = |access: &MemoryAccess| match access.kind {
        AccessKind::Atomic(atomic) => {
            let operands = &program.operands(access.expr)[1..];
            let counts = matches!(atomic.operation, Increment | Decrement | Add);
            only_reads(program, *access)
                || (!counts && operands.iter().all(|&it| program.is_arithmetic_on_constants(it)))
        }
        kind => kind == AccessKind::Read && is_volatile(program, *access) && !retries,
    };
    let parts = sources.copied().chain([condition]).flat_map(|expr| program.parts(expr));
    parts.flat_map(|part| program.accesses(Node::Expr(part))).filter(is_poll).collect()
}

/// Whether a count ends the loop after a few turns, whatever the other work-items do.
fn ends_soon(program: &ProgramView, stmt: Stmt, condition: Id<Expr>) -> bool {
    let is_in_loop = |write: &&Id<Expr>| stmt.tokens.contains(program.expr(**write).tokens.start);
    let adds_one = |&write: &Id<Expr>| {
        matches!(program.expr(write).kind, ExprKind::Step { operator: TokenKind::PlusPlus, .. })
    };
    let counts = |count: Id<Expr>| {
        let counter = program.holder(program.operands(count).first().copied()?)?;
        let mut writes = program.writes(counter).iter().filter(is_in_loop);
        Some(adds_one(&count) && program.is_plain(counter) && writes.all(adds_one))
    };
    match program.expr(condition).kind {
        ExprKind::Convert(inner) => ends_soon(program, stmt, inner),
        ExprKind::Binary(TokenKind::AmpAmp, left, right) => {
            [left, right].into_iter().any(|part| with_stack(|| ends_soon(program, stmt, part)))
        }
        ExprKind::Binary(TokenKind::Less | TokenKind::LessEqual, count, limit) => {
            program.integer(limit).is_some_and(|limit| limit <= FEW_TURNS)
                && counts(count) == Some(true)
        }
        _ => false,
    }
}

fn is_volatile(program: &ProgramView, access: MemoryAccess) -> bool {
    access.space != Space::Private
        && program.expr(access.expr).ty.qualifiers().contains(Qualifiers::VOLATILE)
}

fn only_reads(program: &ProgramView, access: MemoryAccess) -> bool {
    let AccessKind::Atomic(atomic) = access.kind else { return access.kind == AccessKind::Read };
    let operand = program.operands(access.expr).get(1).and_then(|&it| program.integer(it));
    atomic.operation == Load || (matches!(atomic.operation, Add | Or) && operand == Some(0))
}
