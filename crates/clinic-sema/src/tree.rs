//! The typed tree. Every node knows its tokens, and implicit conversions are nodes.

use clinic_syntax::{Span, Symbol, Token, TokenKind};

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::builtins::Effect;
use crate::types::{Tag, Type};
use crate::{Arena, Id, List};

#[derive(Default)]
pub struct Tree {
    pub functions: Arena<Function>,
    pub variables: Arena<Variable>,
    pub statements: Arena<Stmt>,
    pub expressions: Arena<Expr>,
    pub constants: Arena<Constant>,
    pub variable_lists: Arena<Id<Variable>>,
    pub statement_lists: Arena<Id<Stmt>>,
    pub expression_lists: Arena<Id<Expr>>,
    pub declarators: Arena<Declarator>,
    /// Calls of names that nothing declares, which stand in the tree as errors.
    pub unresolved_calls: Vec<(Name, List<Id<Expr>>)>,
    /// Keywords that the program uses as names.
    pub keyword_names: Vec<Name>,
    /// Every name that is declared, in order. A binding is kept even if a syntax error drops its
    /// statement.
    pub bindings: Vec<Binding>,
    /// The effect of each built-in function that is called.
    pub(crate) effects: FxHashMap<Symbol, Effect>,
}

impl Tree {
    /// What `expr` does, if it calls a built-in function.
    #[inline]
    pub fn effect(&self, expr: Id<Expr>) -> Option<Effect> {
        let ExprKind::BuiltinCall(name, _) = self.expressions[expr].kind else { return None };
        self.effects.get(&name).copied()
    }

    /// The expressions directly inside `expr`, in the order in which they are written.
    #[inline]
    pub fn operands(&self, expr: Id<Expr>) -> SmallVec<[Id<Expr>; 4]> {
        use ExprKind::*;
        match self.expressions[expr].kind {
            Error | Constant(_) | String | Variable(_) | Statements(_) | Block { .. } => {
                smallvec![]
            }
            Unary(_, inner)
            | Step { object: inner, .. }
            | AddressOf(inner)
            | Dereference(inner)
            | Member { record: inner, .. }
            | Swizzle { vector: inner, .. }
            | Convert(inner)
            | Cast(inner)
            | Reinterpret(inner)
            | CompoundLiteral(inner) => smallvec![inner],
            Binary(_, left, right)
            | Assign(_, left, right)
            | Index { base: left, index: right } => {
                smallvec![left, right]
            }
            Conditional { condition, then, otherwise } => smallvec![condition, then, otherwise],
            Call(_, list) | BuiltinCall(_, list) | Vector(list) | Initializer(list) => {
                self.expression_lists[list].into()
            }
            BlockCall(block, list) => {
                std::iter::once(block).chain(self.expression_lists[list].iter().copied()).collect()
            }
        }
    }

    /// `expr` as it is written, without the implicit conversions around it.
    pub fn written(&self, mut expr: Id<Expr>) -> Id<Expr> {
        while let ExprKind::Convert(inner) = self.expressions[expr].kind {
            expr = inner;
        }
        expr
    }
}

/// Indices into the preprocessed tokens, from `start` up to but without `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tokens {
    pub start: u32,
    pub end: u32,
}

impl Tokens {
    pub fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }

    pub fn indices(self) -> std::ops::Range<u32> {
        self.start..self.end
    }

    pub fn contains(self, token: u32) -> bool {
        self.indices().contains(&token)
    }

    pub fn span(self, tokens: &[Token]) -> Span {
        let loc = |index: u32| tokens[(index as usize).min(tokens.len() - 1)].loc;
        Span { first: loc(self.start), last: loc(self.end.saturating_sub(1).max(self.start)) }
    }
}

impl From<u32> for Tokens {
    fn from(index: u32) -> Self {
        Self { start: index, end: index + 1 }
    }
}

/// A name, and the index of the token that spells it.
#[derive(Clone, Copy, Debug)]
pub struct Name {
    pub symbol: Symbol,
    pub token: u32,
}

impl From<Name> for Tokens {
    fn from(name: Name) -> Self {
        name.token.into()
    }
}

/// What a name means, and where.
#[derive(Clone, Copy)]
pub struct Binding {
    pub symbol: Symbol,
    pub meaning: Meaning,
    /// The token that declares it. `None` for a name of the language's own.
    pub token: Option<u32>,
    /// The token after its scope. `None` at program scope.
    pub end: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Variable(Id<Variable>),
    Function(Id<Function>),
    Typedef(Type),
    Enumerator(Id<Constant>),
    Tag(Id<Tag>),
}

/// How a name is declared, or a type is spelt, in the source.
#[derive(Clone, Copy)]
pub struct Declarator {
    /// Without a name, [`Symbol::EMPTY`] at the token before the place for one.
    pub name: Name,
    pub role: Role,
    /// They are shared by all the declarators of a declaration.
    pub specifiers: Tokens,
    /// The first of the specifiers that names the type, rather than qualifying it.
    pub type_word: u32,
    /// If that is one of the program's typedefs, the token that declares its name.
    pub typedef: Option<u32>,
    /// What follows the specifiers or a comma, up to any initializer.
    pub tokens: Tokens,
    /// The type that the specifiers give.
    pub base: Type,
    /// As written: a parameter may be an array, and no address space is implied for the object.
    pub ty: Type,
    /// An attribute has changed the alignment of `base`.
    pub is_realigned: bool,
    /// The parameters, if it declares a function.
    pub parameters: Option<List<Id<Variable>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A variable, member or function.
    Object,
    Parameter,
    Typedef,
    /// In a cast, or wherever else a type stands alone.
    TypeName,
}

pub struct Function {
    /// At the definition, or until there is one at the first declaration.
    pub name: Name,
    pub ty: Type,
    pub parameters: List<Id<Variable>>,
    pub body: Option<Id<Stmt>>,
    pub is_kernel: bool,
    pub is_static: bool,
    pub is_overloadable: bool,
    /// From `reqd_work_group_size`.
    pub group_size: Option<[u32; 3]>,
    /// From `intel_reqd_sub_group_size`.
    pub sub_group_size: Option<u32>,
    /// The function of the same name that was declared before this one.
    pub previous_overload: Option<Id<Function>>,
}

pub struct Variable {
    /// [`Symbol::EMPTY`] for a parameter without a name.
    pub name: Name,
    /// With the address space that the variable lives in.
    pub ty: Type,
    pub storage: Storage,
    pub initializer: Option<Id<Expr>>,
    /// Known for a constant scalar with a constant initializer.
    pub value: Option<Id<Constant>>,
    /// Declared as `size_t` or another integer whose width depends on the device.
    pub is_size: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Parameter,
    /// A variable of one call.
    Automatic,
    /// At program scope, or `static` or `__constant` in a function.
    Static,
    Extern,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    Integer(i128),
    Float(f64),
}

#[derive(Clone, Copy)]
pub struct Stmt {
    pub kind: StmtKind,
    pub tokens: Tokens,
}

#[derive(Clone, Copy)]
pub enum StmtKind {
    /// Also what remains of a statement with a syntax error.
    Empty,
    Expr(Id<Expr>),
    Declaration(List<Id<Variable>>),
    Compound(List<Id<Stmt>>),
    If {
        condition: Id<Expr>,
        then: Id<Stmt>,
        otherwise: Option<Id<Stmt>>,
    },
    Switch {
        value: Id<Expr>,
        body: Id<Stmt>,
    },
    While {
        condition: Id<Expr>,
        body: Id<Stmt>,
    },
    DoWhile {
        body: Id<Stmt>,
        condition: Id<Expr>,
    },
    For {
        start: Id<Stmt>,
        condition: Option<Id<Expr>>,
        step: Option<Id<Expr>>,
        body: Id<Stmt>,
    },
    /// Labels, each a `Case`, `Default` or `Label`, and last the statement that they mark.
    Labelled(List<Id<Stmt>>),
    Case {
        low: Id<Expr>,
        high: Option<Id<Expr>>,
    },
    Default,
    Label(Symbol),
    Goto(Symbol),
    Break,
    Continue,
    Return(Option<Id<Expr>>),
    Asm {
        outputs: List<Id<Expr>>,
        inputs: List<Id<Expr>>,
    },
}

#[derive(Clone, Copy)]
pub struct Expr {
    pub kind: ExprKind,
    /// With qualifiers and an address space if the expression names an object.
    pub ty: Type,
    /// Including any parentheses around the expression.
    pub tokens: Tokens,
}

#[derive(Clone, Copy)]
pub enum ExprKind {
    /// Stands for a mistake that has been reported.
    Error,
    /// A literal, an enumerator, or the answer of `sizeof` and its kin.
    Constant(Id<Constant>),
    String,
    Variable(Id<Variable>),
    /// `+`, `-`, `~` or `!`.
    Unary(TokenKind, Id<Expr>),
    Step {
        operator: TokenKind,
        is_prefix: bool,
        object: Id<Expr>,
    },
    AddressOf(Id<Expr>),
    Dereference(Id<Expr>),
    /// The operator is the token after the left operand. It may be a comma.
    Binary(TokenKind, Id<Expr>, Id<Expr>),
    /// `=`, or with an operator such as `+` the compound assignment `+=`.
    Assign(Option<TokenKind>, Id<Expr>, Id<Expr>),
    Conditional {
        condition: Id<Expr>,
        then: Id<Expr>,
        otherwise: Id<Expr>,
    },
    /// An element behind a pointer, or of a vector.
    Index {
        base: Id<Expr>,
        index: Id<Expr>,
    },
    /// `p->name` is a member of a `Dereference`.
    Member {
        record: Id<Expr>,
        name: Symbol,
    },
    Swizzle {
        vector: Id<Expr>,
        name: Symbol,
        repeats: bool,
    },
    Call(Id<Function>, List<Id<Expr>>),
    BuiltinCall(Symbol, List<Id<Expr>>),
    BlockCall(Id<Expr>, List<Id<Expr>>),
    /// An implicit conversion, which includes an array's decay and a scalar's widening.
    Convert(Id<Expr>),
    Cast(Id<Expr>),
    /// `as_type`: the same bits.
    Reinterpret(Id<Expr>),
    Vector(List<Id<Expr>>),
    /// The values between a pair of braces, each converted for the object that it initializes.
    Initializer(List<Id<Expr>>),
    CompoundLiteral(Id<Expr>),
    Statements(Id<Stmt>),
    Block {
        parameters: List<Id<Variable>>,
        body: Id<Stmt>,
    },
}
