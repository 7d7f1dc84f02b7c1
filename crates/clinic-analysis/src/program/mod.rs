//! The one view of a typed tree, on which every analysis and every rewrite works.

mod assembly;
mod census;
pub mod components;
mod index;
mod layout;
mod objects;
mod tokens;
mod variables;
mod walk;

use std::cell::OnceCell;

use clinic_sema::builtins::Effect;
use clinic_sema::evaluate::Evaluator;
use clinic_sema::tree::{Constant, Expr, ExprKind, Function, Stmt, Tree, Variable};
use clinic_sema::types::{Scalar, Space, Type, TypeKind, Types};
use clinic_sema::{Id, List, Problem, Unit};
use clinic_syntax::limits::with_stack;
use clinic_syntax::{Interner, Preprocessed, Symbol, TokenKind};

pub use self::census::Census;
use self::index::Index;
pub use self::layout::alignment_of;
pub(crate) use self::variables::Increment;
pub use self::walk::Loop;
use crate::flow::Flow;

/// One unit. Its tables are made when they are first needed, so a view costs nothing by itself.
pub struct ProgramView<'a> {
    pub unit: &'a Unit,
    pub source: &'a Preprocessed,
    pub tree: &'a Tree,
    pub types: &'a Types,
    pub symbols: &'a Interner,
    index: Index,
    flow: OnceCell<Flow>,
}

#[derive(Clone, Copy)]
pub enum Node {
    Stmt(Id<Stmt>),
    Expr(Id<Expr>),
}

impl Node {
    pub fn stmt(self) -> Option<Id<Stmt>> {
        if let Self::Stmt(stmt) = self { Some(stmt) } else { None }
    }

    pub fn expr(self) -> Option<Id<Expr>> {
        if let Self::Expr(expr) = self { Some(expr) } else { None }
    }
}

/// A function, by the token of its name.
pub type Key = u32;

pub fn key(function: &Function) -> Key {
    function.name.token
}

impl<'a> ProgramView<'a> {
    pub fn new(unit: &'a Unit, symbols: &'a Interner) -> Self {
        let Unit { source, tree, types, .. } = unit;
        Self { unit, source, tree, types, symbols, index: Index::default(), flow: OnceCell::new() }
    }

    /// The results of the abstract interpretation, which runs at the first call.
    pub fn flow(&self) -> &Flow {
        self.flow.get_or_init(|| Flow::new(self))
    }

    pub(crate) fn errors(&self) -> impl Iterator<Item = &'a Problem> + use<'a> {
        self.unit.problems.iter().filter(|problem| problem.diagnostic.is_error())
    }

    pub fn expr(&self, expr: Id<Expr>) -> Expr {
        self.tree.expressions[expr]
    }

    pub fn stmt(&self, stmt: Id<Stmt>) -> Stmt {
        self.tree.statements[stmt]
    }

    pub fn variable(&self, variable: Id<Variable>) -> &'a Variable {
        &self.tree.variables[variable]
    }

    pub fn function(&self, function: Id<Function>) -> &'a Function {
        &self.tree.functions[function]
    }

    pub fn list(&self, list: List<Id<Expr>>) -> &'a [Id<Expr>] {
        &self.tree.expression_lists[list]
    }

    pub fn parameters(&self, function: &Function) -> &'a [Id<Variable>] {
        &self.tree.variable_lists[function.parameters]
    }

    pub fn result(&self, function: &Function) -> Type {
        match self.types.kind(function.ty) {
            TypeKind::Function(signature) => self.types.signatures[signature].result,
            _ => Type::ERROR,
        }
    }

    pub fn name(&self, symbol: Symbol) -> &'a str {
        &self.symbols[symbol]
    }

    pub fn variable_name(&self, variable: Id<Variable>) -> &'a str {
        self.name(self.variable(variable).name.symbol)
    }

    pub fn pointee(&self, expr: Id<Expr>) -> Option<Type> {
        self.types.pointee(self.expr(expr).ty)
    }

    pub fn is_pointer(&self, expr: Id<Expr>) -> bool {
        self.pointee(expr).is_some()
    }

    pub fn is_constant(&self, expr: Id<Expr>) -> bool {
        matches!(self.expr(expr).kind, ExprKind::Constant(_))
    }

    /// The element and the number of lanes of an arithmetic expression.
    pub fn lanes(&self, expr: Id<Expr>) -> Option<(Scalar, u8)> {
        self.types.lanes(self.expr(expr).ty)
    }

    pub fn constant(&self, expr: Id<Expr>) -> Option<Constant> {
        Evaluator { tree: self.tree, types: self.types, symbols: self.symbols }.evaluate(expr)
    }

    /// Whether evaluating `expr` twice does no more than evaluating it once.
    pub fn is_pure(&self, expr: Id<Expr>) -> bool {
        use ExprKind::{Assign, BlockCall, BuiltinCall, Call, Statements, Step};
        self.parts(expr).all(|part| match self.expr(part).kind {
            BuiltinCall(..) => self.effect(part).is_some_and(Effect::is_pure),
            Assign(..) | Step { .. } | Call(..) | BlockCall(..) | Statements(_) => false,
            _ => true,
        })
    }

    /// `expr` and all the expressions inside it.
    pub fn parts(&self, expr: Id<Expr>) -> impl Iterator<Item = Id<Expr>> + use<'a> {
        let (tree, mut open) = (self.tree, vec![expr]);
        std::iter::from_fn(move || open.pop().inspect(|&next| open.extend(tree.operands(next))))
    }

    /// The value of an integer that the compiler can compute.
    pub fn integer(&self, expr: Id<Expr>) -> Option<i128> {
        match self.constant(expr)? {
            Constant::Integer(value) => Some(value),
            Constant::Float(_) => None,
        }
    }

    /// What `expr` does, if it calls a built-in function.
    pub fn effect(&self, expr: Id<Expr>) -> Option<Effect> {
        self.tree.effect(expr)
    }

    /// The same, with the arguments.
    pub fn builtin(&self, expr: Id<Expr>) -> Option<(Effect, &'a [Id<Expr>])> {
        let ExprKind::BuiltinCall(_, arguments) = self.expr(expr).kind else { return None };
        Some((self.effect(expr)?, self.list(arguments)))
    }

    pub fn is_arithmetic_on_constants(&self, expr: Id<Expr>) -> bool {
        use ExprKind::{Binary, Cast, Constant, Convert, Unary};
        matches!(self.expr(expr).kind, Constant(_) | Unary(..) | Binary(..) | Convert(_) | Cast(_))
            && self
                .operands(expr)
                .into_iter()
                .all(|it| with_stack(|| self.is_arithmetic_on_constants(it)))
    }
}

pub fn space(ty: Type) -> Space {
    ty.space().unwrap_or(Space::Private)
}

/// Whether the operator gives true or false.
pub fn is_test(operator: TokenKind) -> bool {
    use TokenKind::{
        AmpAmp, BangEqual, EqualEqual, Greater, GreaterEqual, Less, LessEqual, PipePipe,
    };
    matches!(
        operator,
        EqualEqual | BangEqual | Less | LessEqual | Greater | GreaterEqual | AmpAmp | PipePipe
    )
}
