//! The program as a rule sees it, and the questions that several rules ask of it.

mod consumers;
mod conversions;
mod declarations;
mod functions;
mod index;
mod moving;
mod text;
mod unseen;

use std::cell::{OnceCell, RefCell};

use clinic_sema::builtins::Effect;
use clinic_sema::evaluate::Evaluator;
use clinic_sema::tree::{Constant, Declarator, Expr, ExprKind, Tokens, Tree};
use clinic_sema::types::{Scalar, Type, Types};
use clinic_sema::{Id, Target, Unit};
use clinic_syntax::{
    Code, Diagnostic, InclusionId, Interner, Options, Span, Symbol, Token, TokenKind,
};
use rustc_hash::{FxHashMap, FxHashSet};

use self::consumers::Consumers;
pub(crate) use self::consumers::is_modular;
pub(crate) use self::functions::Handed;
use crate::flow::{self, Observation};
use crate::ranges::Ranges;
use crate::variability;

/// Why a program is being examined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Report,
    /// To edit files that people read. Other programs may include the main one, as they do a header.
    Fix {
        is_included: bool,
    },
    /// To give a driver text whose lines keep their numbers.
    Driver,
}

pub(crate) struct Context<'a> {
    pub(crate) unit: &'a Unit,
    pub(crate) tree: &'a Tree,
    pub(crate) types: &'a Types,
    pub(crate) symbols: &'a Interner,
    pub(crate) options: &'a Options,
    pub(crate) target: &'a Target,
    pub(crate) purpose: Purpose,
    /// By the token of the name.
    declarators: OnceCell<FxHashMap<u32, Id<Declarator>>>,
    consumers: OnceCell<Consumers>,
    ranges: OnceCell<Ranges>,
    observations: OnceCell<Vec<Observation>>,
    words: OnceCell<FxHashSet<Symbol>>,
    /// Each with the last number that has been tried after it.
    new_names: RefCell<FxHashMap<String, u32>>,
    index: index::Index,
    pub(crate) variability: variability::Tables,
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        unit: &'a Unit,
        symbols: &'a Interner,
        options: &'a Options,
        target: &'a Target,
        purpose: Purpose,
    ) -> Self {
        Self {
            unit,
            tree: &unit.tree,
            types: &unit.types,
            symbols,
            options,
            target,
            purpose,
            declarators: OnceCell::new(),
            consumers: OnceCell::new(),
            ranges: OnceCell::new(),
            observations: OnceCell::new(),
            words: OnceCell::new(),
            new_names: RefCell::default(),
            index: Default::default(),
            variability: Default::default(),
        }
    }

    pub(crate) fn token(&self, index: u32) -> Token {
        let tokens = &self.unit.source.tokens;
        tokens[(index as usize).min(tokens.len() - 1)]
    }

    pub(crate) fn all_tokens(&self) -> impl Iterator<Item = (u32, &'a Token)> + use<'a> {
        (0..).zip(&self.unit.source.tokens)
    }

    pub(crate) fn spelling(&self, index: u32) -> &'a str {
        self.token(index).spelling(self.symbols)
    }

    pub(crate) fn name(&self, symbol: Symbol) -> &'a str {
        &self.symbols[symbol]
    }

    pub(crate) fn span(&self, tokens: impl Into<Tokens>) -> Span {
        tokens.into().span(&self.unit.source.tokens)
    }

    /// What a chosen target refuses is an error. The language allows it, so otherwise it is a warning.
    pub(crate) fn error_on_target(
        &self,
        code: &'static Code,
        span: Span,
        message: impl Into<String>,
    ) -> Diagnostic {
        let new = if self.target.name.is_some() { Diagnostic::error } else { Diagnostic::warning };
        new(code, span, message.into())
    }

    /// Whether two tokens stand in one text, so that neither is a macro's argument or value alone.
    pub(crate) fn typed_beside(&self, this: u32, that: u32) -> bool {
        let map = &self.unit.source.map;
        map.text_of(self.token(this).loc) == map.text_of(self.token(that).loc)
    }

    /// The file or option in which a token is typed.
    pub(crate) fn typed_in(&self, token: u32) -> InclusionId {
        self.unit.source.map.position(self.token(token).loc.into()).inclusion
    }

    /// Whether a condition of the program asks about a macro for which `is_it` holds.
    pub(crate) fn asks_about(&self, is_it: impl Fn(&str) -> bool) -> bool {
        self.unit.source.queries.keys().any(|&name| is_it(self.name(name)))
    }

    pub(crate) fn expr(&self, expr: Id<Expr>) -> Expr {
        self.tree.expressions[expr]
    }

    /// `ty` as it is written in a cast.
    pub(crate) fn show(&self, ty: Type) -> String {
        self.types.declaration(ty.unqualified(), "", self.symbols)
    }

    /// The element and the number of lanes of an arithmetic expression.
    pub(crate) fn lanes(&self, expr: Id<Expr>) -> Option<(Scalar, u8)> {
        self.types.lanes(self.expr(expr).ty)
    }

    pub(crate) fn constant(&self, expr: Id<Expr>) -> Option<Constant> {
        Evaluator { tree: self.tree, types: self.types, symbols: self.symbols }.evaluate(expr)
    }

    /// Whether evaluating `expr` twice does no more than evaluating it once.
    pub(crate) fn is_pure(&self, expr: Id<Expr>) -> bool {
        use ExprKind::{Assign, BlockCall, BuiltinCall, Call, Statements, Step};
        self.parts(expr).all(|part| match self.expr(part).kind {
            BuiltinCall(..) => self.tree.effect(part).is_some_and(Effect::is_pure),
            Assign(..) | Step { .. } | Call(..) | BlockCall(..) | Statements(_) => false,
            _ => true,
        })
    }

    /// `expr` and all the expressions inside it.
    pub(crate) fn parts(&self, expr: Id<Expr>) -> impl Iterator<Item = Id<Expr>> + use<'a> {
        let (tree, mut open) = (self.tree, vec![expr]);
        std::iter::from_fn(move || open.pop().inspect(|&next| open.extend(tree.operands(next))))
    }

    /// The first token that is no parenthesis: the name of a variable or of what is called.
    pub(crate) fn first_word(&self, tokens: Tokens) -> u32 {
        let mut indices = tokens.indices();
        indices
            .find(|&index| self.token(index).kind != TokenKind::OpenParen)
            .unwrap_or(tokens.start)
    }

    /// The bracket that closes the one at `open`.
    pub(crate) fn closer(&self, open: u32) -> u32 {
        use TokenKind::{
            CloseBrace, CloseBracket, CloseParen, End, OpenBrace, OpenBracket, OpenParen,
        };
        let mut depth = 0;
        let closes = |&index: &u32| {
            match self.token(index).kind {
                OpenParen | OpenBracket | OpenBrace => depth += 1,
                CloseParen | CloseBracket | CloseBrace => depth -= 1,
                End => depth = 0,
                _ => {}
            }
            depth <= 0
        };
        (open..u32::MAX).find(closes).unwrap_or(open)
    }

    pub(crate) fn without_parentheses(&self, mut tokens: Tokens) -> Tokens {
        while self.token(tokens.start).kind == TokenKind::OpenParen
            && self.closer(tokens.start) + 1 == tokens.end
        {
            tokens = Tokens { start: tokens.start + 1, end: tokens.end - 1 };
        }
        tokens
    }

    /// Whether the program has this word anywhere.
    pub(crate) fn has_word(&self, word: &str) -> bool {
        let source = &self.unit.source;
        let words = self.words.get_or_init(|| {
            source
                .tokens
                .iter()
                .map(|token| token.symbol)
                .chain(source.macro_names.iter().copied())
                .collect()
        });
        self.symbols.find(word).is_some_and(|symbol| words.contains(&symbol))
    }

    /// A name like `wanted` that neither the program nor another repair has.
    pub(crate) fn new_name(&self, wanted: &str) -> String {
        let mut taken = self.new_names.borrow_mut();
        let (mut name, mut number) = (wanted.to_owned(), taken.get(wanted).copied().unwrap_or(1));
        while taken.contains_key(&name) || self.has_word(&name) || self.has_unseen_word(&name) {
            number += 1;
            name = format!("{wanted}{number}");
        }
        taken.extend([(name.clone(), 1), (wanted.to_owned(), number)]);
        name
    }

    pub(crate) fn ranges(&self) -> &Ranges {
        self.ranges.get_or_init(|| Ranges::new(self))
    }

    /// What following the values through the program shows.
    pub(crate) fn observations(&self) -> &[Observation] {
        self.observations.get_or_init(|| flow::observe(self))
    }
}
