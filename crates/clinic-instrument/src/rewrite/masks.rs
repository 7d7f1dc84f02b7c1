//! Keeps a group together in functions where its work-items might part on the way to a barrier.
//!
//! A divergent barrier may hang a GPU, and PoCL compiles on the assumption that there is none. So,
//! as on a SIMD machine, every work-item runs through all control flow that holds a barrier, and
//! is idle where the program would not have taken it. A barrier counts those that are not.

use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Scope};
use clinic_sema::tree::{Expr, ExprKind, Function, Stmt, StmtKind, Tokens};
use clinic_sema::types::Type;
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Rewriter;
use super::labels::Labels;
use crate::analysis::divergent_functions;
use crate::program::{Key, Node, key};

const IDLE: &str = "__clinic->idle";
const RESULT: &str = "__clinic_result";

#[derive(Default)]
pub(super) struct Masks {
    /// The functions in which, or under which, the group must meet.
    meeting: FxHashSet<Key>,
    masked: FxHashSet<Key>,
    /// For functions that would need masks, the construct that rules them out.
    obstacles: FxHashMap<Key, Tokens>,
}

/// The labels under which work-items rest after a jump.
#[derive(Clone, Copy)]
struct Targets {
    breaks: Option<u32>,
    continues: Option<u32>,
    returns: u32,
    result: Type,
}

/// The error is a construct that idle work-items cannot pass through.
type Masked = Result<(), Tokens>;

struct Masker<'r, 'a> {
    rewriter: &'r mut Rewriter<'a>,
    meeting: &'r FxHashSet<Key>,
    labels: Labels,
}

impl Masks {
    pub(super) fn is_masked(&self, function: &Function) -> bool {
        self.masked.contains(&key(function))
    }

    pub(super) fn obstacle(&self, function: Key) -> Option<Tokens> {
        self.obstacles.get(&function).copied()
    }
}

impl Rewriter<'_> {
    /// A function with masks needs them in all that it calls on the way to a barrier.
    pub(super) fn plan_masks(&mut self) -> Masks {
        if !self.plan.checks.barriers || self.plan.is_linked {
            return Masks::default();
        }
        let calls = self.calls;
        let mut masks = Masks { meeting: calls.meeting(), ..Masks::default() };
        let divergent = divergent_functions(self.program, calls, self.variables, &masks.meeting);
        for body in calls.bodies.iter().filter(|body| divergent.contains(&key(body.function))) {
            let mut reach: Vec<_> =
                calls.reach(body.function).iter().map(|it| it.function).collect();
            reach.retain(|function| masks.meeting.contains(&key(function)));
            let mut trial =
                Masker { rewriter: self, meeting: &masks.meeting, labels: Labels::default() };
            match reach.iter().try_for_each(|function| trial.function(function)) {
                Ok(()) => masks.masked.extend(reach.into_iter().map(key)),
                Err(obstacle) => drop(masks.obstacles.insert(key(body.function), obstacle)),
            }
        }
        // Nothing else has been rewritten yet, so all that there is comes from the trials.
        (self.edits, self.named_tags, self.locals) = Default::default();
        masks
    }

    pub(super) fn mask_function(&mut self, function: &Function, masks: &Masks) {
        let masked = Masker { rewriter: self, meeting: &masks.meeting, labels: Labels::default() }
            .function(function);
        masked.expect("the trial has succeeded");
    }
}

fn resume(label: u32) -> String {
    format!("__clinic_resume(__clinic, {label});")
}

impl Masker<'_, '_> {
    fn wrap(&mut self, stmt: Id<Stmt>, before: impl ToString, after: impl ToString) {
        self.rewriter.edits.wrap(self.rewriter.program.stmt(stmt).tokens, before, after);
    }

    /// Whether idle work-items must go into `node`: to meet the others, or to resume.
    fn meets(&self, node: Node) -> bool {
        let program = self.rewriter.program;
        let mut meets = false;
        program.walk(node, &mut |node| {
            meets |= match node {
                Node::Expr(expr) => match program.expr(expr).kind {
                    ExprKind::Call(callee, _) => {
                        self.meeting.contains(&key(program.function(callee)))
                    }
                    ExprKind::BuiltinCall(..) => {
                        program.effect(expr).is_some_and(Effect::is_for_group)
                    }
                    _ => false,
                },
                Node::Stmt(stmt) => self.labels.number(stmt).is_some(),
            }
        });
        meets
    }

    fn function(&mut self, function: &Function) -> Masked {
        let program = self.rewriter.program;
        let (Some(body), result) = (function.body, program.result(function)) else { return Ok(()) };
        // An idle call would overwrite the bounds of a result.
        if program.types.pointee(result).is_some() {
            return Err(function.name.into());
        }
        self.labels = Labels::of_gotos(program, body)?;
        let returns = self.rewriter.number();
        self.statement(body, Targets { breaks: None, continues: None, returns, result })?;
        let mut end = resume(returns);
        if !result.is_void() {
            let (declaration, zero) =
                (self.rewriter.declare(result, RESULT), self.rewriter.zero(result));
            self.rewriter.locals.push(format!("{declaration} = {zero};"));
            end += &format!(" return {RESULT};");
        }
        self.rewriter.edits.replace(program.stmt(body).tokens.end - 1, end + " }");
        Ok(())
    }

    fn statement(&mut self, stmt: Id<Stmt>, targets: Targets) -> Masked {
        with_stack(|| self.statement_here(stmt, targets))
    }

    fn statement_here(&mut self, stmt: Id<Stmt>, targets: Targets) -> Masked {
        let program = self.rewriter.program;
        let Stmt { kind, tokens } = program.stmt(stmt);
        match kind {
            StmtKind::Empty => {}
            StmtKind::Declaration(declared) => {
                let varying = program
                    .initializers(declared)
                    .filter(|it| program.variable(it.0).value.is_none());
                varying.into_iter().try_for_each(|(_, value)| self.operand(value))?;
            }
            _ if !self.meets(Node::Stmt(stmt)) => {
                let end = self.rewriter.name("end");
                self.jumps(Node::Stmt(stmt), targets, &end);
                self.wrap(stmt, format!("{{ if (!{IDLE}) {{"), format!("}} {end}:; }}"));
            }
            StmtKind::Compound(items) | StmtKind::Labelled(items) => {
                let items = &program.tree.statement_lists[items];
                items.iter().try_for_each(|&item| self.statement(item, targets))?;
            }
            StmtKind::Expr(expr) => self.expression_statement(stmt, expr)?,
            StmtKind::Return(Some(value)) => {
                self.operand(value)?;
                let (start, keep) = match targets.result.is_void() {
                    true => (String::new(), String::new()),
                    false => (
                        self.rewriter.declare(targets.result, "__clinic_own_result") + " =",
                        format!("{RESULT} = __clinic_own_result;"),
                    ),
                };
                self.rewriter.edits.replace(tokens.start, start);
                self.wrap(
                    stmt,
                    "{",
                    format!("if (!{IDLE}) {{ {keep} {IDLE} = {}; }} }}", targets.returns),
                );
            }
            StmtKind::If { condition, then, otherwise } => {
                let label = self.rewriter.number();
                self.condition(condition, label)?;
                self.rewriter.edits.replace(program.expr(condition).tokens.start - 2, "");
                self.statement(then, targets)?;
                self.wrap(then, ";", "");
                if let Some(otherwise) = otherwise {
                    let swap = format!("__clinic_swap(__clinic, {label});");
                    self.rewriter.edits.replace(program.stmt(then).tokens.end, swap);
                    self.statement(otherwise, targets)?;
                }
                self.wrap(stmt, "{", resume(label) + " }");
            }
            StmtKind::Switch { value, body } if !self.meets(Node::Expr(value)) => {
                self.switch(stmt, body, targets)?;
            }
            StmtKind::Case { .. } | StmtKind::Default | StmtKind::Label(_) => {
                (tokens.start..tokens.end).for_each(|token| self.rewriter.edits.replace(token, ""));
                self.wrap(stmt, self.labels.number(stmt).map(resume).ok_or(tokens)?, "");
            }
            StmtKind::While { condition, body } | StmtKind::DoWhile { body, condition } => {
                self.repeated(stmt, Some(condition), body, targets)?;
            }
            StmtKind::For { start, condition, step, body } => {
                let first = match program.stmt(start).kind {
                    StmtKind::Expr(first) => Some(first),
                    _ => self.statement(start, targets).map(|()| None)?,
                };
                for clause in first.into_iter().chain(step) {
                    if self.meets(Node::Expr(clause)) {
                        return Err(program.expr(clause).tokens);
                    }
                    self.rewriter.wrap(clause, format!("{IDLE} ? (void)0 : (void)("), ")");
                }
                if condition.is_none() {
                    self.rewriter
                        .edits
                        .replace(program.stmt(start).tokens.end, "__clinic_tally(__clinic);");
                }
                self.repeated(stmt, condition, body, targets)?;
            }
            _ => return Err(tokens),
        }
        Ok(())
    }

    /// The `switch` only chooses the label to rest until, and its body follows it.
    fn switch(&mut self, stmt: Id<Stmt>, body: Id<Stmt>, targets: Targets) -> Masked {
        let (program, breaks) = (self.rewriter.program, self.rewriter.number());
        let choice = |(label, number): (Id<Stmt>, u32)| {
            format!("{} {IDLE} = {number}; break; ", program.quote(program.stmt(label).tokens))
        };
        let choices: String =
            self.labels.add_cases(program, body)?.into_iter().map(choice).collect();
        self.statement(body, Targets { breaks: Some(breaks), ..targets })?;
        self.wrap(body, format!("{{ {choices}}}"), "");
        let start = format!("{{ if (!{IDLE} && ({IDLE} = {breaks}))");
        self.wrap(stmt, start, resume(breaks) + " }");
        Ok(())
    }

    /// A loop goes on for as long as any work-item is in it.
    fn repeated(
        &mut self,
        stmt: Id<Stmt>,
        condition: Option<Id<Expr>>,
        body: Id<Stmt>,
        targets: Targets,
    ) -> Masked {
        let (breaks, continues) = (self.rewriter.number(), self.rewriter.number());
        if let Some(condition) = condition {
            self.condition(condition, breaks)?;
            self.rewriter.wrap(condition, "(", ", __clinic_tally(__clinic))");
        }
        self.statement(
            body,
            Targets { breaks: Some(breaks), continues: Some(continues), ..targets },
        )?;
        self.wrap(body, "{", resume(continues) + " }");
        self.wrap(stmt, "{", resume(breaks) + " }");
        Ok(())
    }

    fn condition(&mut self, condition: Id<Expr>, label: u32) -> Masked {
        if self.meets(Node::Expr(condition)) {
            self.operand(condition)?;
        } else {
            self.rewriter.wrap(condition, format!("!{IDLE} && ("), ")");
        }
        self.rewriter.wrap(condition, format!("__clinic_rest_unless(__clinic, {label}, !!("), "))");
        Ok(())
    }

    /// Clang evaluates the right side of an assignment first, and idle work-items leave after that.
    fn expression_statement(&mut self, stmt: Id<Stmt>, expr: Id<Expr>) -> Masked {
        let ExprKind::Assign(_, object, value) = self.rewriter.program.expr(expr).kind else {
            return self.operand(expr);
        };
        if self.meets(Node::Expr(object)) {
            return Err(self.rewriter.program.expr(object).tokens);
        }
        self.operand(value)?;
        let end = self.rewriter.name("end");
        self.rewriter.then(value, |_, _| format!("if ({IDLE}) goto {end}"));
        self.wrap(stmt, "{", format!("{end}:; }}"));
        Ok(())
    }

    /// Lets idle work-items evaluate `expr`: they make its calls that meet, and skip the rest.
    fn operand(&mut self, expr: Id<Expr>) -> Masked {
        let program = self.rewriter.program;
        let Expr { kind, ty, tokens } = program.expr(expr);
        let is_passable = match kind {
            ExprKind::Convert(array) if program.is_array(array) => false,
            ExprKind::Initializer(_) | ExprKind::Convert(_) => true,
            _ if !self.meets(Node::Expr(expr)) => false,
            ExprKind::Call(callee, _) => {
                let callee = program.function(callee);
                self.meeting.contains(&key(callee)) && !callee.is_kernel
            }
            ExprKind::BuiltinCall(..) => match program.effect(expr) {
                Some(Effect::Barrier(Scope::WorkGroup)) => return Ok(()),
                effect => effect.is_some_and(Effect::is_pure),
            },
            ExprKind::Conditional { .. } | ExprKind::Binary(Op::AmpAmp | Op::PipePipe, ..) => {
                !program.operands(expr)[1..].iter().any(|&chosen| self.meets(Node::Expr(chosen)))
            }
            ExprKind::Binary(..)
            | ExprKind::Cast(_)
            | ExprKind::Unary(..)
            | ExprKind::Reinterpret(_)
            | ExprKind::Vector(_) => true,
            _ => false,
        };
        if is_passable {
            return program
                .operands(expr)
                .into_iter()
                .try_for_each(|it| with_stack(|| self.operand(it)));
        } else if self.meets(Node::Expr(expr)) {
            return Err(tokens);
        }
        let is_harmless = match kind {
            ExprKind::Variable(variable) => program.is_private(variable),
            _ => program.is_arithmetic_on_constants(expr),
        };
        if ty.is_void() {
            self.rewriter.wrap(expr, format!("({IDLE} ? (void)0 : ("), "))");
        } else if !is_harmless && self.rewriter.is_value(ty) {
            let (name, zero) = (self.rewriter.declare(ty, ""), self.rewriter.zero(ty));
            let cast =
                if self.rewriter.is_record(ty) { String::new() } else { format!("({name})") };
            self.rewriter.wrap(expr, format!("({cast}({IDLE} ? {zero} : ("), ")))");
        }
        Ok(())
    }

    /// Turns the jumps that would leave `node` into a rest and a jump to its `end`.
    fn jumps(&mut self, node: Node, mut targets: Targets, end: &str) {
        let program = self.rewriter.program;
        if let Node::Stmt(stmt) = node {
            let Stmt { kind, tokens } = program.stmt(stmt);
            let label = match kind {
                StmtKind::Break => targets.breaks,
                StmtKind::Continue => targets.continues,
                StmtKind::Return(_) => Some(targets.returns),
                StmtKind::Goto(name) => {
                    self.rewriter.edits.replace(tokens.start + 1, "");
                    self.labels.named(name)
                }
                _ => None,
            };
            if let Some(label) = label {
                let has_result =
                    matches!(kind, StmtKind::Return(Some(_))) && !targets.result.is_void();
                let start = if has_result { format!("{{ {RESULT} =") } else { "{".to_owned() };
                self.rewriter.edits.replace(tokens.start, start);
                self.rewriter
                    .edits
                    .replace(tokens.end - 1, format!("; {IDLE} = {label}; goto {end}; }}"));
            }
            match kind {
                StmtKind::Switch { .. } => targets.breaks = None,
                StmtKind::While { .. } | StmtKind::DoWhile { .. } | StmtKind::For { .. } => {
                    (targets.breaks, targets.continues) = (None, None);
                }
                _ => {}
            }
        }
        for child in program.children(node) {
            with_stack(|| self.jumps(child, targets, end));
        }
    }
}
