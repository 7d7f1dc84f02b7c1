//! Gives each construct that the parser finds its meaning, and builds its node.
//!
//! What is an error and what a warning follows Clang, on which the drivers are built.

mod access;
mod assign;
mod binary;
mod call;
mod cast;
mod choice;
mod constant;
mod convert;
mod derive;
mod extended;
mod function;
mod holes;
mod initializer;
mod kernel;
mod literal;
mod names;
mod overload;
mod record;
mod scope;
mod special;
mod statement;
mod unary;
mod variable;

use clinic_syntax::{
    Code, Diagnostic, Interner, Loc, PragmaKind, Preprocessed, Span, Symbol, SymbolMap, limits,
};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::call::Callee;
pub(crate) use self::derive::{Attributes, Declaration, StorageClass};
pub(crate) use self::initializer::Cursor;
pub(crate) use self::scope::Entity;
use self::scope::Scopes;
pub(crate) use self::statement::Body;
use crate::builtins::Builtin;
use crate::codes::UNKNOWN_EXTENSION;
use crate::dialect::Dialect;
use crate::tree::{Constant, Expr, ExprKind, Tokens, Tree};
use crate::types::{Signature, Tag, Type, TypeKind, Types};
use crate::{Arena, Cause, Id, Problem};

pub(crate) struct Checker<'a> {
    pub(crate) source: &'a Preprocessed,
    pub(crate) symbols: &'a mut Interner,
    pub(crate) dialect: &'a Dialect<'a>,
    pub(crate) tree: Tree,
    pub(crate) types: Types,
    pub(crate) names: Scopes<Entity>,
    pub(crate) tags: Scopes<Id<Tag>>,
    /// The function or block being read.
    pub(crate) body: Option<Body>,
    /// Findings are dropped, because they would follow from a mistake that has been reported.
    pub(crate) is_muted: bool,
    /// Too many errors, or another limit: nothing more is worth reading.
    pub(crate) has_stopped: bool,
    /// How many declarations have lost their names to syntax errors. Each excuses one undeclared
    /// name.
    pub(crate) lost_names: u32,
    errors: usize,
    /// For each open scope, where its part of the tree's bindings begins.
    first_bindings: Vec<usize>,
    problems: Vec<Problem>,
    /// Names whose declaration may have been lost to a syntax error.
    forgiven: FxHashSet<Symbol>,
    uncertain_tokens: FxHashSet<Loc>,
    builtins: Arena<Builtin>,
    chosen_forms: FxHashMap<overload::Key, Id<Signature>>,
    /// Built-in functions with their forms for `half`, on a device without them.
    half_builtins: FxHashMap<Symbol, Id<Builtin>>,
    numbers: SymbolMap<(Id<Constant>, Type)>,
    /// For each extension, where a pragma enables or disables it.
    switches: FxHashMap<Symbol, Vec<(u32, bool)>>,
    /// Where `#pragma pack` changes the largest alignment of a member.
    packings: Vec<(u32, Option<u32>)>,
}

/// An expression whose value is wanted: it has no qualifiers, and is no array.
#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub(crate) id: Id<Expr>,
    pub(crate) ty: Type,
}

/// Anything whose tokens a diagnostic can point at.
pub(crate) trait Place {
    fn tokens(self, tree: &Tree) -> Tokens;
}

impl<T: Into<Tokens>> Place for T {
    fn tokens(self, _: &Tree) -> Tokens {
        self.into()
    }
}

impl Place for Id<Expr> {
    #[inline]
    fn tokens(self, tree: &Tree) -> Tokens {
        tree.expressions[self].tokens
    }
}

impl Place for Operand {
    #[inline]
    fn tokens(self, tree: &Tree) -> Tokens {
        self.id.tokens(tree)
    }
}

impl<'a> Checker<'a> {
    pub(crate) fn new(
        source: &'a Preprocessed,
        symbols: &'a mut Interner,
        dialect: &'a Dialect<'a>,
    ) -> Self {
        let mut checker = Self {
            uncertain_tokens: holes::uncertain_tokens(source, symbols),
            source,
            symbols,
            dialect,
            tree: Tree {
                expressions: Arena::with_capacity(source.tokens.len() * 3 / 4),
                statements: Arena::with_capacity(source.tokens.len() / 8),
                ..Tree::default()
            },
            types: Types::new(dialect.target.address_bits),
            names: Scopes::default(),
            tags: Scopes::default(),
            body: None,
            is_muted: false,
            has_stopped: false,
            lost_names: 0,
            errors: 0,
            first_bindings: Vec::new(),
            problems: Vec::new(),
            forgiven: FxHashSet::default(),
            builtins: Arena::default(),
            chosen_forms: FxHashMap::default(),
            half_builtins: FxHashMap::default(),
            numbers: SymbolMap::default(),
            switches: FxHashMap::default(),
            packings: Vec::new(),
        };
        checker.predeclare();
        checker.read_pragmas();
        checker
    }

    pub(crate) fn finish(self, problems: &mut Vec<Problem>) -> (Tree, Types) {
        problems.extend(self.problems);
        (self.tree, self.types)
    }

    fn read_pragmas(&mut self) {
        let mut declared = FxHashSet::default();
        for pragma in &self.source.pragmas {
            match pragma.kind {
                PragmaKind::Extension { name, enable } => {
                    self.switches.entry(name).or_default().push((pragma.before as u32, enable));
                    let text = &self.symbols[name];
                    if !(text == "all"
                        || text.contains("cl_clang_")
                        || self.dialect.has(text)
                        || declared.contains(&name))
                    {
                        let message = format!("the extension `{text}` is not available");
                        let unknown = Diagnostic::warning(UNKNOWN_EXTENSION, pragma.span, message)
                            .help(format!("remove the pragma, or put it under `#ifdef {text}`"));
                        self.report_cause(unknown, Cause::MissingExtension(name));
                    }
                }
                PragmaKind::DeclareExtension(name) => _ = declared.insert(name),
                PragmaKind::Pack(cap) => self.packings.push((pragma.before as u32, cap)),
                PragmaKind::Loop | PragmaKind::Other => {}
            }
        }
    }

    /// Whether a pragma has enabled `extension` at `place`.
    #[cold]
    pub(crate) fn is_enabled(&self, extension: &str, place: impl Place) -> bool {
        let token = place.tokens(&self.tree).start;
        let latest = |name: &str| {
            let switches = self.switches.get(&self.symbols.find(name)?)?;
            switches[..switches.partition_point(|&(before, _)| before <= token)].last().copied()
        };
        let all_disabled = latest("all").filter(|&(_, enable)| !enable);
        latest(extension).is_some_and(|(before, enable)| {
            enable && all_disabled.is_none_or(|(all, _)| all <= before)
        })
    }

    pub(crate) fn span(&self, place: impl Place) -> Span {
        place.tokens(&self.tree).span(&self.source.tokens)
    }

    pub(crate) fn error(
        &self,
        code: &'static Code,
        place: impl Place,
        message: impl Into<String>,
    ) -> Diagnostic {
        Diagnostic::error(code, self.span(place), message)
    }

    pub(crate) fn warning(
        &self,
        code: &'static Code,
        place: impl Place,
        message: impl Into<String>,
    ) -> Diagnostic {
        Diagnostic::warning(code, self.span(place), message)
    }

    #[cold]
    pub(crate) fn report(&mut self, problem: impl Into<Problem>) {
        let problem = problem.into();
        if self.is_muted || self.has_stopped || self.may_be_cured_by_host(&problem) {
            return;
        }
        self.errors += usize::from(problem.counts_towards_limit());
        let span = problem.diagnostic.span;
        self.problems.push(problem);
        if let Some(excess) = limits::too_many(self.errors, self.problems.len()) {
            self.refuse(span, excess);
        }
    }

    /// A point to [`retract`](Self::retract) to.
    #[inline]
    pub(crate) fn mark(&self) -> usize {
        self.problems.len()
    }

    /// Withdraws the problems since `mark`, which were found by misreading the text.
    pub(crate) fn retract(&mut self, mark: usize) {
        if !self.has_stopped {
            let retracted = self.problems.drain(mark.min(self.problems.len())..);
            self.errors -= retracted.filter(Problem::counts_towards_limit).count();
        }
    }

    pub(crate) fn report_cause(&mut self, diagnostic: Diagnostic, cause: Cause) {
        self.report(Problem { diagnostic, cause: Some(cause) });
    }

    /// Reports an error that needs no more than its message.
    pub(crate) fn complain(
        &mut self,
        code: &'static Code,
        place: impl Place,
        message: impl Into<String>,
    ) {
        self.report(self.error(code, place, message));
    }

    #[cold]
    pub(crate) fn refuse(&mut self, span: Span, message: String) {
        if !std::mem::replace(&mut self.has_stopped, true) {
            self.problems.push(limits::refusal(span, message).into());
        }
    }

    /// Reports a mistake, and returns an expression that stands for it.
    #[cold]
    fn reject(&mut self, place: impl Place, problem: impl Into<Problem>) -> Id<Expr> {
        self.report(problem);
        self.mistake(place)
    }

    #[cold]
    fn reject_for(&mut self, cause: Cause, place: impl Place, diagnostic: Diagnostic) -> Id<Expr> {
        self.reject(place, Problem { diagnostic, cause: Some(cause) })
    }

    /// An expression for a mistake that has been reported.
    pub(crate) fn mistake(&mut self, place: impl Place) -> Id<Expr> {
        self.node(ExprKind::Error, Type::ERROR, place.tokens(&self.tree))
    }

    #[inline]
    pub(crate) fn node(&mut self, kind: ExprKind, ty: Type, tokens: Tokens) -> Id<Expr> {
        self.tree.expressions.push(Expr { kind, ty, tokens })
    }

    #[inline]
    pub(crate) fn type_of(&self, expr: Id<Expr>) -> Type {
        self.tree.expressions[expr].ty
    }

    /// The tokens from one place to another.
    #[inline]
    pub(crate) fn between(&self, first: impl Place, last: impl Place) -> Tokens {
        first.tokens(&self.tree).to(last.tokens(&self.tree))
    }

    /// `ty` for a message, in backticks.
    pub(crate) fn show(&self, ty: Type) -> String {
        let ty =
            if matches!(self.types.kind(ty), TypeKind::Array(..)) { ty } else { ty.unqualified() };
        format!("`{}`", self.types.declaration(ty, "", self.symbols))
    }

    pub(crate) fn text(&self, symbol: Symbol) -> &str {
        &self.symbols[symbol]
    }

    pub(crate) fn spelling(&self, token: u32) -> &str {
        self.source.tokens[token as usize].spelling(self.symbols)
    }
}
