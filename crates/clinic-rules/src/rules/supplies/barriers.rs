//! Writes the waits of lock-step into a program's own text, as barriers.

use clinic_analysis::accesses::{AccessKind, Place};
use clinic_analysis::program::Node;
use clinic_analysis::uniformity::Group;
use clinic_lanes::{Position, Waits};
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Stmt, StmtKind, Tokens};
use clinic_sema::types::{Qualifiers, Space};
use rustc_hash::FxHashSet;

use super::Survey;
use super::lock_step::Suspect;
use crate::context::Context;
use crate::repair::Edit;

/// The edits that write every wait as a barrier. `None` if some work-items might not reach one, or
/// one cannot go between two statements.
pub(super) fn write(survey: &Survey, waits: &Waits, suspects: &[Suspect]) -> Option<Vec<Edit>> {
    let (context, uniformity) = (survey.context, survey.uniformity(Group::WorkGroup));
    let fences = if waits.have_buffers {
        "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"
    } else {
        "CLK_LOCAL_MEM_FENCE"
    };
    let writer = Writer { survey, barrier: format!("barrier({fences});"), waits };
    let (mut edits, mut placed) = (Vec::new(), 0);
    for &outer in survey.calls.bodies.iter().flat_map(|body| &body.nodes) {
        for part in context.children(outer) {
            if let (Node::Stmt(outer), Node::Stmt(stmt)) = (outer, part)
                && uniformity.is_executed_together(stmt)
            {
                placed += writer.statement(outer, stmt, &mut edits);
            }
        }
    }
    edits.extend(early_reads(survey, suspects).filter_map(|read| pin(context, read)));
    edits.extend(context.latches(&survey.calls, |node| waits.of_node(node).is_some()));
    (placed == waits.positions().count()).then_some(edits)
}

/// The reads that another work-item's store must not overtake.
fn early_reads(survey: &Survey, suspects: &[Suspect]) -> impl Iterator<Item = Id<Expr>> {
    let exchanges = suspects.iter().flat_map(|suspect| &suspect.exchanges);
    let early = FxHashSet::from_iter(exchanges.map(|exchange| exchange.earlier.expr));
    let accesses = survey.calls.bodies.iter().flat_map(|body| body.shared_accesses(survey.program));
    let reads = accesses.filter(|it| it.kind == AccessKind::Read && it.place == Place::Object);
    reads.map(|read| read.expr).filter(move |read| early.contains(read))
}

/// PoCL 7.1 may put a read off until after the next barrier, unless it is volatile.
fn pin(context: &Context, read: Id<Expr>) -> Option<Edit> {
    let Expr { ty, tokens, .. } = context.expr(read);
    let is_component =
        context.whole(read).is_some_and(|it| context.types.is_vector(context.expr(it).ty));
    if is_component
        || context.lanes(read).is_none()
        || ty.qualifiers().contains(Qualifiers::VOLATILE)
    {
        return None;
    }
    let space = ty.space().filter(|&it| it != Space::Generic).map(|it| format!("{} ", it.name()));
    let cast = format!("*(volatile {}{} *)&", space.unwrap_or_default(), context.show(ty));
    Some(Edit::wrap(tokens, cast, ""))
}

struct Writer<'w, 'a> {
    survey: &'w Survey<'a>,
    waits: &'w Waits,
    barrier: String,
}

/// A statement `object = value;`, with any assigning operator, and a wait after its value.
struct Assignment {
    /// The object and the operator.
    head: Tokens,
    value: Id<Expr>,
    /// The condition of an `if` that holds only this.
    guard: Option<Id<Expr>>,
}

impl Writer<'_, '_> {
    /// Gives the number of waits that it has written. An assignment is split in two around its wait.
    fn statement(&self, outer: Id<Stmt>, stmt: Id<Stmt>, edits: &mut Vec<Edit>) -> usize {
        let (context, barrier) = (self.survey.context, &self.barrier);
        let Stmt { kind, tokens } = context.stmt(stmt);
        let waits_before = self.waits.at(Position::BeforeStatement(stmt)).is_some();
        let assignment = self.assignment(stmt).or_else(|| self.guarded_assignment(stmt));
        let count = usize::from(waits_before) + usize::from(assignment.is_some());
        if count == 0 || matches!(kind, StmtKind::Labelled(_)) {
            return 0;
        }
        let is_block = matches!(kind, StmtKind::Compound(_));
        let has_braces = is_block || matches!(context.stmt(outer).kind, StmtKind::Compound(_));
        let first = tokens.start + u32::from(is_block);
        let gap = context.new_line(first);
        let (mut before, mut after) = (String::new(), String::new());
        if waits_before {
            before = format!("{barrier}{gap}");
        }
        if let Some(Assignment { head, value, guard }) = assignment {
            let (ty, name) = (context.show(context.expr(value).ty), context.new_name("fetched"));
            let test = guard.map(|it| format!("if ({}) ", context.copy(context.expr(it).tokens)));
            before +=
                &if guard.is_some() { format!("{ty} {name};{gap}") } else { format!("{ty} ") };
            after = format!(
                "{gap}{barrier}{gap}{}{} {name};",
                test.unwrap_or_default(),
                context.copy(head)
            );
            edits.push(Edit::respell(head, format!("{name} =")));
        }
        edits.push(match has_braces {
            true if after.is_empty() => Edit::before(first, before),
            true => Edit::wrap(tokens, before, after),
            false => Edit::wrap(tokens, format!("{{ {before}"), after + " }"),
        });
        count
    }

    /// Matches an `if (condition) object = value;` that only some work-items take.
    fn guarded_assignment(&self, stmt: Id<Stmt>) -> Option<Assignment> {
        let context = self.survey.context;
        let StmtKind::If { condition, then, otherwise: None } = context.stmt(stmt).kind else {
            return None;
        };
        let only = match context.stmt(then).kind {
            StmtKind::Compound(items) if let [only] = context.tree.statement_lists[items] => only,
            _ => then,
        };
        let assignment = self.assignment(only)?;
        // The condition is tested twice.
        let is_repeatable = context.is_pure(condition)
            && context.is_pure(assignment.value)
            && context.accesses(Node::Stmt(stmt)).is_empty()
            && context.parts(condition).all(|part| context.accesses(Node::Expr(part)).is_empty());
        let may_part = !self.survey.uniformity(Group::WorkGroup).is_executed_together(then);
        (is_repeatable && may_part).then_some(Assignment { guard: Some(condition), ..assignment })
    }

    fn assignment(&self, stmt: Id<Stmt>) -> Option<Assignment> {
        let context = self.survey.context;
        let Stmt { kind: StmtKind::Expr(expr), tokens } = context.stmt(stmt) else { return None };
        let ExprKind::Assign(_, object, value) = context.expr(expr).kind else { return None };
        self.waits.at(Position::AfterValue(value))?;
        let head = Tokens {
            start: context.expr(object).tokens.start,
            end: context.expr(value).tokens.start,
        };
        let is_plain =
            head.start == tokens.start && context.is_pure(object) && context.lanes(value).is_some();
        is_plain.then_some(Assignment { head, value, guard: None })
    }
}
