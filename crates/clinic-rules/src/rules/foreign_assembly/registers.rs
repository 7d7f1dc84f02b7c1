//! Shows that a register which a statement reads has been set by an earlier one.
//!
//! This is definite assignment, over the structure of each function and with a summary for each callee.
//! A register must be set on every path, since otherwise it holds what the vendor's compiler has left
//! there. For PTX's carry flag one path is enough: nothing but assembly sets it, so on the other paths
//! the program cannot count on any value.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use clinic_analysis::program::{Loop, Node};
use clinic_assembly::{CARRY, Refusal, Translation};
use clinic_sema::Id;
use clinic_sema::tree::{ExprKind, Function, Stmt, StmtKind};
use clinic_syntax::TokenKind;
use clinic_syntax::limits::with_stack;
use rustc_hash::FxHashMap;

use super::site::Site;
use crate::context::Context;

/// The registers that may be set at some point, each with whether it surely is.
#[derive(Clone, Default)]
struct Known<'a>(BTreeMap<&'a str, bool>);

/// A register, with the index of the statement that reads it.
type Read<'a> = (usize, &'a str);

#[derive(Default)]
struct Summary<'a> {
    /// What a caller must have set.
    needs: BTreeSet<Read<'a>>,
    /// What holds where the function returns.
    leaves: Option<Known<'a>>,
}

struct Analysis<'a> {
    context: &'a Context<'a>,
    statements: FxHashMap<Id<Stmt>, (usize, &'a Translation)>,
    summaries: FxHashMap<Id<Function>, Rc<Summary<'a>>>,
    /// The register that counts as set if one path sets it.
    lenient: Option<&'static str>,
}

/// Turns into a refusal each translation that reads a register which may not have been set.
pub(super) fn refuse_unset(
    context: &Context,
    sites: &[Site],
    translations: &mut [Result<Translation, Refusal>],
) {
    let translated =
        translations.iter().enumerate().filter_map(|(index, it)| Some((index, it.as_ref().ok()?)));
    let sharing = translated.filter(|(_, translation)| translation.shares_registers());
    let statements: FxHashMap<_, _> = sharing.map(|it| (sites[it.0].statement, it)).collect();
    let users: Vec<_> = statements.values().map(|&(index, _)| sites[index].tokens.start).collect();
    let ever_set: BTreeSet<_> = statements.values().flat_map(|(_, it)| it.leaves.keys()).collect();
    let reads =
        statements.values().flat_map(|&(index, it)| it.needs.iter().map(move |name| (index, name)));
    let mut unset: BTreeSet<Read> = reads
        .filter(|(_, name)| !ever_set.contains(name))
        .map(|(index, name)| (index, &**name))
        .collect();

    let mut analysis = Analysis::new(context, statements, Some(CARRY));
    for function in context.leading_to(&users) {
        if context.function(function).is_kernel || context.is_exported(function) {
            unset.extend(&analysis.summary(function).needs);
        }
    }
    // An untranslated statement may be what sets the register, and is then the one to report.
    let is_sure = translations.iter().all(Result::is_ok);
    let refusals: Vec<_> = (unset.into_iter().rev())
        .filter(|(_, name)| is_sure || name.starts_with('%'))
        .map(|(index, name)| match name {
            CARRY => {
                (index, "it reads the carry flag, and no earlier statement sets that".to_owned())
            }
            _ if name.starts_with('%') => (index, format!("`{name}` has no translation")),
            _ => {
                (index, format!("it reads `{name}`, and no earlier statement is sure to set that"))
            }
        })
        .collect();
    for (index, refusal) in refusals {
        translations[index] = Err(refusal);
    }
}

/// Whether a register may pass into or out of a call, among the statements that share registers.
pub(super) fn cross_calls(context: &Context, members: &[(&Site, &Translation)]) -> bool {
    let statements = members.iter().enumerate().map(|(index, it)| (it.0.statement, (index, it.1)));
    // On a path that does not set it, even the carry flag comes from the caller.
    let mut analysis = Analysis::new(context, statements.collect(), None);
    let users: FxHashMap<_, _> = (members.iter().map(|it| it.0.tokens.start))
        .filter_map(|token| Some((context.function_at(token)?, token)))
        .collect();
    users.iter().any(|(&function, &token)| {
        let callers = context.leading_to(&[token]);
        callers.into_iter().any(|caller| caller != function && users.contains_key(&caller))
            || !analysis.summary(function).needs.is_empty()
    })
}

impl<'a> Known<'a> {
    fn has(&self, name: &str, lenient: Option<&str>) -> bool {
        self.0.get(name).is_some_and(|&is_sure| is_sure || lenient == Some(name))
    }

    /// What holds where two paths meet.
    fn join(&mut self, other: &Self) {
        self.0.iter_mut().for_each(|(name, is_sure)| *is_sure &= other.0.get(name) == Some(&true));
        other.0.keys().for_each(|name| _ = self.0.entry(name).or_insert(false));
    }
}

impl<'a> Summary<'a> {
    fn leave(&mut self, known: &Known<'a>) {
        self.leaves.get_or_insert_with(|| known.clone()).join(known);
    }
}

impl<'a> Analysis<'a> {
    fn new(
        context: &'a Context<'a>,
        statements: FxHashMap<Id<Stmt>, (usize, &'a Translation)>,
        lenient: Option<&'static str>,
    ) -> Self {
        Self { context, statements, summaries: FxHashMap::default(), lenient }
    }

    fn summary(&mut self, function: Id<Function>) -> Rc<Summary<'a>> {
        if let Some(summary) = self.summaries.get(&function) {
            return summary.clone();
        }
        // This ends a recursion, which OpenCL C forbids anyway.
        self.summaries.insert(function, Rc::default());
        let (mut summary, mut known) = (Summary::default(), Known::default());
        if let Some(body) = self.context.function(function).body {
            self.visit(Node::Stmt(body), &mut known, &mut summary);
        }
        summary.leave(&known);
        self.summaries.entry(function).insert_entry(Rc::new(summary)).get().clone()
    }

    fn visit(&mut self, node: Node, known: &mut Known<'a>, summary: &mut Summary<'a>) {
        let context = self.context;
        let children = context.children(node);
        // The children from this one on may not run, or not to their end.
        let optional = match node {
            Node::Stmt(stmt) => match context.stmt(stmt).kind {
                StmtKind::If { .. } | StmtKind::Switch { .. } | StmtKind::While { .. } => 1,
                StmtKind::For { .. } => 0,
                StmtKind::DoWhile { .. } if self.has_jump(node) => 0,
                _ => children.len(),
            },
            Node::Expr(expr) => match context.expr(expr).kind {
                ExprKind::Conditional { .. }
                | ExprKind::Binary(TokenKind::AmpAmp | TokenKind::PipePipe, ..) => 1,
                _ => children.len(),
            },
        };
        let kind =
            if let Node::Stmt(stmt) = node { context.stmt(stmt).kind } else { StmtKind::Empty };
        if node.stmt().is_some_and(|stmt| Loop::of(context.stmt(stmt)).is_some()) {
            self.add_earlier_turns(node, known);
        }
        let (certain, uncertain) = children.split_at(optional.min(children.len()));
        certain.iter().for_each(|&child| with_stack(|| self.visit(child, known, summary)));
        let mut ends = uncertain.iter().map(|&child| {
            let mut own = known.clone();
            with_stack(|| self.visit(child, &mut own, summary));
            own
        });
        let has_both_branches = matches!(kind, StmtKind::If { otherwise: Some(_), .. });
        let mut joined =
            has_both_branches.then(|| ends.next()).flatten().unwrap_or_else(|| known.clone());
        ends.for_each(|end| joined.join(&end));
        *known = joined;

        match kind {
            StmtKind::Return(_) => summary.leave(known),
            // Control also arrives here from elsewhere.
            StmtKind::Label(_) | StmtKind::Case { .. } | StmtKind::Default => {
                known.join(&Known::default())
            }
            _ => {
                let (needs, leaves) = self.effect(node);
                summary
                    .needs
                    .extend(needs.into_iter().filter(|(_, name)| !known.has(name, self.lenient)));
                for (name, is_sure) in leaves.0 {
                    *known.0.entry(name).or_default() |= is_sure;
                }
            }
        }
    }

    /// What an `asm` statement or a call reads and sets.
    fn effect(&mut self, node: Node) -> (Vec<Read<'a>>, Known<'a>) {
        match node {
            Node::Stmt(stmt) if let Some(&(index, translation)) = self.statements.get(&stmt) => (
                translation.needs.iter().map(|name| (index, name.as_str())).collect(),
                Known(
                    translation
                        .leaves
                        .iter()
                        .map(|(name, &is_sure)| (name.as_str(), is_sure))
                        .collect(),
                ),
            ),
            // A kernel has registers of its own, even if it is called.
            Node::Expr(expr)
                if let ExprKind::Call(callee, _) = self.context.expr(expr).kind
                    && !self.context.function(callee).is_kernel =>
            {
                let summary = self.summary(callee);
                (
                    summary.needs.iter().copied().collect(),
                    summary.leaves.clone().unwrap_or_default(),
                )
            }
            _ => Default::default(),
        }
    }

    fn add_earlier_turns(&mut self, repeated: Node, known: &mut Known<'a>) {
        self.context.walk(repeated, &mut |node| {
            self.effect(node).1.0.into_keys().for_each(|name| _ = known.0.entry(name).or_default());
        });
    }

    fn has_jump(&self, node: Node) -> bool {
        let mut has_jump = false;
        self.context.walk(node, &mut |node| {
            has_jump |= matches!(node, Node::Stmt(it) if matches!(self.context.stmt(it).kind, StmtKind::Break | StmtKind::Continue));
        });
        has_jump
    }
}
