//! Goes through a function in the order of its execution, and numbers its blocks, branches and calls.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use clinic_analysis::Body;
use clinic_analysis::accesses::MemoryAccess;
use clinic_analysis::program::{Key, Loop, Node, ProgramView, key};
use clinic_rewrite::{Editor, Located};
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Stmt, StmtKind, Tokens};
use clinic_syntax::limits::with_stack;
use clinic_syntax::{InclusionId, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::accesses;
use super::arithmetic::{Arithmetic, Variation};
use crate::sites::{Site, SiteKind};
use crate::{Line, Work};

type Blocks = Vec<Vec<(usize, Work)>>;

pub(super) struct Walker<'w, 'a> {
    pub(super) program: &'a ProgramView<'a>,
    pub(super) editor: &'w mut Editor<'a>,
    pub(super) gaps: BTreeSet<&'static str>,
    /// Some type may lie at an address that its alignment would not allow.
    pub(super) has_packed_types: bool,
    /// Each with its site.
    pub(super) logged_accesses: Vec<(usize, MemoryAccess)>,
    traced: FxHashSet<Key>,
    arithmetic: Arithmetic<'a>,
    lines: Vec<Line>,
    line_numbers: FxHashMap<(InclusionId, u32), usize>,
    sites: Vec<Site>,
    /// The last is the one that is being walked.
    blocks: Blocks,
    /// Control may reach the next statement in another way than from the last.
    needs_block: bool,
}

/// A statement that logs a site without an address.
pub(super) fn mark(site: usize) -> String {
    format!("__clinic_trace_event(__clinic_trace, {site}, 0)")
}

impl<'w, 'a> Walker<'w, 'a> {
    pub(super) fn new(
        program: &'a ProgramView<'a>,
        editor: &'w mut Editor<'a>,
        traced: &[&Body],
    ) -> Self {
        Self {
            program,
            editor,
            gaps: BTreeSet::new(),
            has_packed_types: accesses::has_packed_types(program),
            logged_accesses: Vec::new(),
            traced: traced.iter().map(|body| key(body.function)).collect(),
            arithmetic: Arithmetic::new(program, traced),
            lines: Vec::new(),
            line_numbers: FxHashMap::default(),
            sites: Vec::new(),
            blocks: Vec::new(),
            needs_block: true,
        }
    }

    /// Returns the lines that the function takes up.
    pub(super) fn function(&mut self, body: &Body) -> RangeInclusive<Line> {
        let name = Tokens::from(body.function.name);
        let mut end = name;
        if let Some(block) = body.function.body {
            self.needs_block = true;
            self.statement(block);
            self.editor.parenthesize_vector_casts(body);
            end = (self.program.stmt(block).tokens.end - 1).into();
        }
        let [first, last] = [name, end].map(|tokens| self.line(tokens));
        self.lines[first].clone()..=self.lines[last].clone()
    }

    pub(super) fn finish(self) -> (Vec<Line>, Vec<Site>, Blocks, Vec<String>) {
        (self.lines, self.sites, self.blocks, self.gaps.into_iter().map(str::to_owned).collect())
    }

    /// Where the node begins in a file. What a macro makes is on the line of its call.
    fn line(&mut self, node: impl Located) -> usize {
        let (source, tokens) = (self.program.source, node.tokens(self.program));
        let position = source.map.origin(Span::from(source.tokens[tokens.start as usize].loc));
        let inclusion = &source.map[position.inclusion];
        let physical = inclusion.source.line_at(position.range.start);
        *self.line_numbers.entry((position.inclusion, physical)).or_insert_with(|| {
            let (file, number) = inclusion.presumed(physical);
            self.lines.push(Line { file, number });
            self.lines.len() - 1
        })
    }

    pub(super) fn site(&mut self, node: impl Located, kind: SiteKind) -> usize {
        let line = self.line(node);
        self.sites.push(Site { line, kind, block: None });
        self.sites.len() - 1
    }

    pub(super) fn add_work(&mut self, node: impl Located, work: Work) {
        let line = self.line(node);
        let Some(block) = self.blocks.last_mut() else { return };
        match block.last_mut() {
            Some((last, sum)) if *last == line => sum.add(&work, 1.0),
            _ => block.push((line, work)),
        }
    }

    fn open_block(&mut self) -> Option<usize> {
        self.blocks.push(Vec::new());
        Some(self.blocks.len() - 1)
    }

    fn statement(&mut self, stmt: Id<Stmt>) {
        let program = self.program;
        with_stack(|| match program.stmt(stmt).kind {
            StmtKind::Empty | StmtKind::Case { .. } | StmtKind::Default | StmtKind::Label(_) => {}
            kind @ (StmtKind::Compound(items) | StmtKind::Labelled(items)) => {
                self.needs_block |= matches!(kind, StmtKind::Labelled(_));
                program.tree.statement_lists[items].iter().for_each(|&item| self.statement(item));
            }
            // A declaration without an initializer does nothing.
            StmtKind::Declaration(_) if program.children(Node::Stmt(stmt)).is_empty() => {}
            _ => {
                let start =
                    std::mem::take(&mut self.needs_block).then(|| self.site(stmt, SiteKind::Mark));
                if let Some(start) = start {
                    self.sites[start].block = self.open_block();
                }
                self.add_work(stmt, Work::default());
                self.simple_or_control(stmt);
                if let Some(start) = start {
                    self.editor.wrap(stmt, mark(start) + ";", "");
                }
            }
        });
    }

    fn simple_or_control(&mut self, stmt: Id<Stmt>) {
        let whole = self.program.stmt(stmt);
        match whole.kind {
            StmtKind::If { condition, then, otherwise } => {
                self.condition(stmt, condition);
                [then].into_iter().chain(otherwise).for_each(|arm| self.arm(arm));
            }
            StmtKind::Switch { value, body } => {
                self.condition(stmt, value);
                self.arm(body);
            }
            _ if let Some(parts) = Loop::of(whole) => self.repetition(stmt, parts),
            _ => self.simple(stmt),
        }
    }

    fn repetition(&mut self, stmt: Id<Stmt>, Loop { condition, step, body }: Loop) {
        let (Stmt { kind, tokens }, before_start) = (self.program.stmt(stmt), self.sites.len());
        if let StmtKind::For { start, .. } = kind {
            self.simple(start);
        }
        let has_quiet_start = self.sites.len() == before_start;
        let outer = self.arithmetic.innermost_loop.replace(tokens);
        self.arm(body);
        let block = self.open_block();
        step.into_iter().for_each(|step| self.operand(stmt, step));
        let before_condition = self.sites.len();
        condition.into_iter().for_each(|condition| self.operand(stmt, condition));
        let is_quiet = has_quiet_start && self.sites.len() == before_condition;

        let site = match condition {
            Some(condition) => self.site(condition, SiteKind::Branch),
            None => self.site(stmt, SiteKind::Mark),
        };
        match condition.filter(|_| !is_quiet || matches!(kind, StmtKind::DoWhile { .. })) {
            Some(condition) => self.log_after(stmt, condition, site),
            // PoCL 5 crashes on calls in the conditions of loops around a barrier. If nothing else is logged
            // in between, the event may as well come before the test.
            None => {
                self.editor.after_each_turn(stmt, mark(site));
                self.editor.wrap(stmt, mark(site) + ";", "");
            }
        }
        (self.sites[site].block, self.arithmetic.innermost_loop) = (block, outer);
        self.needs_block = true;
    }

    fn operand(&mut self, stmt: Id<Stmt>, operand: Id<Expr>) {
        self.expression(operand);
        self.accesses_of(Node::Stmt(stmt), operand);
    }

    fn simple(&mut self, stmt: Id<Stmt>) {
        let (program, node) = (self.program, Node::Stmt(stmt));
        let mut declared = match program.stmt(stmt).kind {
            StmtKind::Declaration(variables) => Vec::from_iter(program.initializers(variables)),
            _ => Vec::new(),
        };
        for value in program.children(node).into_iter().filter_map(Node::expr) {
            let variation = self.expression(value);
            self.accesses_of(node, value);
            for (variable, _) in declared.extract_if(.., |&mut (_, it)| it == value) {
                self.arithmetic.declare(variable, variation);
            }
        }
    }

    fn arm(&mut self, arm: Id<Stmt>) {
        self.needs_block = true;
        self.statement(arm);
        self.editor.wrap(arm, "{", "}");
        self.needs_block = true;
    }

    fn condition(&mut self, stmt: Id<Stmt>, condition: Id<Expr>) {
        self.operand(stmt, condition);
        let site = self.site(condition, SiteKind::Branch);
        self.log_after(stmt, condition, site);
    }

    fn log_after(&mut self, stmt: Id<Stmt>, condition: Id<Expr>, site: usize) {
        let value = self.editor.fresh_name("taken");
        if let StmtKind::Switch { .. } = self.program.stmt(stmt).kind {
            self.editor.after_evaluating(condition, &value, mark(site));
        } else {
            let after = format!(") ? 1 : 0; {}; {value}; }})", mark(site));
            self.editor.wrap(condition, format!("({{ int {value} = ("), after);
        }
    }

    fn expression(&mut self, expr: Id<Expr>) -> Variation {
        let (program, node) = (self.program, Node::Expr(expr));
        if clinic_lanes::is_in_mask(program, expr) {
            return Variation::Varying;
        }
        with_stack(|| {
            let mut children = program.children(node);
            // Clang evaluates the right side of an assignment first.
            if let ExprKind::Assign(..) = program.expr(expr).kind {
                children.reverse();
            }
            let mut operands = Variation::Constant;
            for child in children {
                match child {
                    Node::Stmt(stmt) => self.statement(stmt),
                    Node::Expr(operand) => {
                        operands = operands.max(self.expression(operand));
                        self.accesses_of(node, operand);
                    }
                }
            }
            match program.expr(expr).kind {
                ExprKind::BuiltinCall(..) => self.builtin(expr),
                ExprKind::Call(callee, _)
                    if self.traced.contains(&key(program.function(callee))) =>
                {
                    // The last argument is evaluated last, so lanes meet here before they enter.
                    let site = self.site(expr, SiteKind::Mark);
                    self.editor.extend_arguments(expr, format!("({}, __clinic_trace)", mark(site)));
                }
                _ => {}
            }
            let (work, variation) = self.arithmetic.of(expr, operands);
            if work != Work::default() {
                self.add_work(expr, work);
            }
            variation
        })
    }
}
