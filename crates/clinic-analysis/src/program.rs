//! A view of one unit for the analyses and the rewriter.

use std::ops::Range;

use clinic_sema::builtins::Effect;
use clinic_sema::evaluate::Evaluator;
use clinic_sema::tree::{
    Constant, Declarator, Expr, ExprKind, Function, Stmt, StmtKind, Storage, Tokens, Tree, Variable,
};
use clinic_sema::types::{Layout, Space, TagKind, Type, TypeKind, Types};
use clinic_sema::{Id, List, Unit};
use clinic_syntax::limits::with_stack;
use clinic_syntax::{Interner, Keyword, Preprocessed, Symbol, TokenKind};

#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub source: &'a Preprocessed,
    pub tree: &'a Tree,
    pub types: &'a Types,
    pub symbols: &'a Interner,
}

#[derive(Clone, Copy)]
pub enum Node {
    Stmt(Id<Stmt>),
    Expr(Id<Expr>),
}

/// A function, by the token of its name.
pub type Key = u32;

pub fn key(function: &Function) -> Key {
    function.name.token
}

impl<'a> Program<'a> {
    pub fn new(unit: &'a Unit, symbols: &'a Interner) -> Self {
        Self { source: &unit.source, tree: &unit.tree, types: &unit.types, symbols }
    }

    pub fn expr(self, expr: Id<Expr>) -> Expr {
        self.tree.expressions[expr]
    }

    pub fn stmt(self, stmt: Id<Stmt>) -> Stmt {
        self.tree.statements[stmt]
    }

    pub fn variable(self, variable: Id<Variable>) -> &'a Variable {
        &self.tree.variables[variable]
    }

    pub fn function(self, function: Id<Function>) -> &'a Function {
        &self.tree.functions[function]
    }

    pub fn list(self, list: List<Id<Expr>>) -> &'a [Id<Expr>] {
        &self.tree.expression_lists[list]
    }

    pub fn parameters(self, function: &Function) -> &'a [Id<Variable>] {
        &self.tree.variable_lists[function.parameters]
    }

    pub fn result(self, function: &Function) -> Type {
        match self.types.kind(function.ty) {
            TypeKind::Function(signature) => self.types.signatures[signature].result,
            _ => Type::ERROR,
        }
    }

    pub fn text(self, symbol: Symbol) -> &'a str {
        &self.symbols[symbol]
    }

    pub fn name(self, variable: Id<Variable>) -> &'a str {
        self.text(self.variable(variable).name.symbol)
    }

    /// What the host calls a kernel. An `asm` label may give it another name than the source uses.
    pub fn exported_name(self, kernel: &Function) -> &'a str {
        let label = |declarator: &Declarator| {
            let end = self.closing(self.next(declarator.name.token, TokenKind::OpenParen));
            let [_, word, _, text] = self.source.tokens.get(end as usize..)?.first_chunk()?;
            let text = text.spelling(self.symbols).trim_matches('"');
            (word.keyword() == Some(Keyword::Asm)).then_some(text)
        };
        let own = self.tree.declarators.iter().filter(|it| it.name.symbol == kernel.name.symbol);
        own.filter(|it| it.parameters.is_some())
            .find_map(label)
            .unwrap_or(self.text(kernel.name.symbol))
    }

    pub fn token_kind(self, index: u32) -> TokenKind {
        self.source.tokens.get(index as usize).map_or(TokenKind::End, |token| token.kind)
    }

    /// The tokens as the program has them.
    pub fn quote(self, tokens: Tokens) -> String {
        let tokens = &self.source.tokens[tokens.start as usize..tokens.end as usize];
        tokens.iter().map(|token| token.spelling(self.symbols)).collect::<Vec<_>>().join(" ")
    }

    /// The first token of this kind from `index` on.
    pub fn next(self, index: u32, kind: TokenKind) -> u32 {
        let end = self.source.tokens.len() as u32;
        (index..end).find(|&index| self.token_kind(index) == kind).unwrap_or(end - 1)
    }

    /// The `)` that closes the `(` at `open`.
    pub fn closing(self, open: u32) -> u32 {
        let mut depth = 0;
        let closes = |&index: &u32| {
            depth += i32::from(self.token_kind(index) == TokenKind::OpenParen);
            depth -= i32::from(self.token_kind(index) == TokenKind::CloseParen);
            depth == 0 || self.token_kind(index) == TokenKind::End
        };
        (open..).find(closes).unwrap_or(open)
    }

    /// The name of a call, and the parentheses around its arguments.
    pub fn call_tokens(self, call: Id<Expr>) -> (u32, u32, u32) {
        let name = self.next(self.expr(call).tokens.start, TokenKind::Identifier);
        let open = self.next(name, TokenKind::OpenParen);
        (name, open, self.closing(open))
    }

    pub fn pointee(self, expr: Id<Expr>) -> Option<Type> {
        self.types.pointee(self.expr(expr).ty)
    }

    pub fn is_pointer(self, expr: Id<Expr>) -> bool {
        self.pointee(expr).is_some()
    }

    pub fn is_constant(self, expr: Id<Expr>) -> bool {
        matches!(self.expr(expr).kind, ExprKind::Constant(_))
    }

    /// The value of an integer that the compiler can compute.
    pub fn integer(self, expr: Id<Expr>) -> Option<i128> {
        let Self { tree, types, symbols, .. } = self;
        match (Evaluator { tree, types, symbols }).evaluate(expr)? {
            Constant::Integer(value) => Some(value),
            Constant::Float(_) => None,
        }
    }

    /// What `expr` does, if it calls a built-in function.
    pub fn effect(self, expr: Id<Expr>) -> Option<Effect> {
        self.tree.effect(expr)
    }

    /// The same, with the arguments.
    pub fn builtin(self, expr: Id<Expr>) -> Option<(Effect, &'a [Id<Expr>])> {
        let ExprKind::BuiltinCall(_, arguments) = self.expr(expr).kind else { return None };
        Some((self.effect(expr)?, self.list(arguments)))
    }

    pub fn is_arithmetic_on_constants(self, expr: Id<Expr>) -> bool {
        use ExprKind::{Binary, Cast, Constant, Convert, Unary};
        matches!(self.expr(expr).kind, Constant(_) | Unary(..) | Binary(..) | Convert(_) | Cast(_))
            && self
                .operands(expr)
                .into_iter()
                .all(|it| with_stack(|| self.is_arithmetic_on_constants(it)))
    }

    /// Whether `expr` is an object without a name.
    pub fn is_literal(self, expr: Id<Expr>) -> bool {
        matches!(self.expr(expr).kind, ExprKind::String | ExprKind::CompoundLiteral(_))
    }

    pub fn is_array(self, expr: Id<Expr>) -> bool {
        self.types.element(self.expr(expr).ty).is_some()
    }

    /// A type without a size counts as a byte, as `void` does in pointer arithmetic.
    pub fn layout(self, ty: Type) -> Layout {
        let flexible = || Some(Layout { size: 1, ..self.types.layout(self.types.element(ty)?)? });
        self.types.layout(ty).or_else(flexible).unwrap_or(Layout { size: 1, alignment: 1 })
    }

    /// The bytes of a structure that lie between and after its members, and theirs.
    pub fn padding(self, ty: Type) -> Vec<Range<u64>> {
        let TypeKind::Record(tag) = self.types.kind(ty) else { return Vec::new() };
        let (tag, mut gaps, mut end) = (&self.types.tags[tag], Vec::new(), 0);
        for field in &tag.fields {
            let size = self.layout(field.ty).size;
            let inner = with_stack(|| self.padding(field.ty)).into_iter();
            gaps.extend(inner.map(|gap| field.offset + gap.start..field.offset + gap.end));
            gaps.push(end..field.offset);
            let has_three_lanes = matches!(self.types.lanes(field.ty), Some((_, 3)));
            end = field.offset + if has_three_lanes { size / 4 * 3 } else { size };
        }
        gaps.push(end..self.layout(ty).size);
        gaps.retain(|gap| tag.kind == TagKind::Struct && !gap.is_empty());
        gaps
    }

    /// The array that `pointer` has decayed from.
    pub fn decayed(self, pointer: Id<Expr>) -> Option<Id<Expr>> {
        match self.expr(pointer).kind {
            ExprKind::Convert(array) if self.is_array(array) => Some(array),
            _ => None,
        }
    }

    /// A built-in function's pointer argument, in the address space that it was written in.
    pub fn unconverted(self, argument: Id<Expr>) -> Id<Expr> {
        let element = |pointer| self.pointee(pointer).map(Type::unqualified);
        match self.expr(argument).kind {
            ExprKind::Convert(inner)
                if self.is_pointer(inner) && element(inner) == element(argument) =>
            {
                inner
            }
            _ => argument,
        }
    }

    pub fn member_offset(self, record: Id<Expr>, name: Symbol) -> u64 {
        match self.types.kind(self.expr(record).ty) {
            TypeKind::Record(tag) => self.types.tags[tag].members[&name].offset,
            _ => 0,
        }
    }

    /// What `expr` is a member or a component of.
    pub fn whole(self, expr: Id<Expr>) -> Option<Id<Expr>> {
        match self.expr(expr).kind {
            ExprKind::Member { record: whole, .. } | ExprKind::Swizzle { vector: whole, .. } => {
                Some(whole)
            }
            ExprKind::Index { base, .. } if !self.is_pointer(base) => Some(base),
            _ => None,
        }
    }

    /// The variable that `expr` is, or is a part of.
    pub fn holder(self, mut expr: Id<Expr>) -> Option<Id<Variable>> {
        loop {
            expr = match self.expr(expr).kind {
                ExprKind::Variable(variable) => return Some(variable),
                ExprKind::Index { base, .. } if self.is_pointer(base) => self.decayed(base)?,
                _ => self.whole(expr)?,
            };
        }
    }

    /// Whether the variable belongs to one work-item's one call.
    pub fn is_private(self, variable: Id<Variable>) -> bool {
        let Variable { storage, ty, .. } = *self.variable(variable);
        matches!(storage, Storage::Parameter | Storage::Automatic) && space(ty) == Space::Private
    }

    /// Each private variable of a declaration that has an initializer, with that.
    pub fn initializers(
        self,
        variables: List<Id<Variable>>,
    ) -> impl Iterator<Item = (Id<Variable>, Id<Expr>)> {
        self.tree.variable_lists[variables].iter().filter_map(move |&variable| {
            Some((variable, self.variable(variable).initializer?))
                .filter(|_| self.is_private(variable))
        })
    }

    /// What is evaluated as part of `node`, in the order of the source.
    pub fn children(self, node: Node) -> Vec<Node> {
        match node {
            Node::Stmt(stmt) => self.parts(stmt),
            Node::Expr(expr) => match self.expr(expr).kind {
                ExprKind::Statements(body) => vec![Node::Stmt(body)],
                _ => self.operands(expr).into_iter().map(Node::Expr).collect(),
            },
        }
    }

    fn parts(self, stmt: Id<Stmt>) -> Vec<Node> {
        use Node::{Expr as E, Stmt as S};
        match self.stmt(stmt).kind {
            StmtKind::Expr(value) | StmtKind::Return(Some(value)) => vec![E(value)],
            StmtKind::Declaration(variables) => {
                self.initializers(variables).map(|(_, value)| E(value)).collect()
            }
            StmtKind::Compound(items) | StmtKind::Labelled(items) => {
                self.tree.statement_lists[items].iter().copied().map(S).collect()
            }
            StmtKind::If { condition, then, otherwise } => {
                [E(condition), S(then)].into_iter().chain(otherwise.map(S)).collect()
            }
            StmtKind::Switch { value: head, body } | StmtKind::While { condition: head, body } => {
                vec![E(head), S(body)]
            }
            StmtKind::DoWhile { body, condition } => vec![S(body), E(condition)],
            StmtKind::For { start, condition, step, body } => {
                let clauses = condition.into_iter().chain(step).map(E);
                [S(start)].into_iter().chain(clauses).chain([S(body)]).collect()
            }
            StmtKind::Asm { outputs, inputs } => {
                self.list(outputs).iter().chain(self.list(inputs)).copied().map(E).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn operands(self, expr: Id<Expr>) -> Vec<Id<Expr>> {
        match self.expr(expr).kind {
            ExprKind::Conditional { condition, then, otherwise }
                if self.is_short(condition, then) =>
            {
                vec![condition, otherwise]
            }
            _ => self.tree.operands(expr).into_vec(),
        }
    }

    /// Whether a conditional is GNU C's `a ?: b`.
    pub fn is_short(self, condition: Id<Expr>, then: Id<Expr>) -> bool {
        self.expr(condition).tokens == self.expr(then).tokens
    }

    /// Visits `node` and all that is in it, outer nodes first.
    pub fn walk(self, node: Node, visit: &mut impl FnMut(Node)) {
        visit(node);
        for child in self.children(node) {
            with_stack(|| self.walk(child, visit));
        }
    }
}

pub fn space(ty: Type) -> Space {
    ty.space().unwrap_or(Space::Private)
}

/// The largest power of two that divides `bytes`.
pub fn alignment_of(bytes: u64) -> u32 {
    1 << bytes.trailing_zeros().min(16)
}
