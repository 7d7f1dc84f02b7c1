//! The program as a rule sees it, and the questions that several rules ask of it.

mod consumers;
mod conversions;
mod declarations;
mod functions;
mod latches;
mod moving;
mod ranges;
mod text;
mod unseen;

use std::cell::{OnceCell, RefCell};
use std::ops::Deref;
use std::rc::Rc;

use clinic_analysis::ProgramView;
use clinic_analysis::ranges::RangeCache;
use clinic_sema::tree::Tokens;
use clinic_sema::types::Type;
use clinic_sema::{Target, Unit};
use clinic_syntax::{Code, Diagnostic, InclusionId, Interner, Options, Span, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::consumers::is_modular;
pub(crate) use self::functions::Handed;
use crate::variability;

/// Why a program is being examined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Report,
    /// To learn whether a build needs repairs, also those whose warnings `-w` silences.
    Diagnosis,
    /// To edit files that people read. Other programs may include the main one, as they do a header.
    Fix {
        is_included: bool,
    },
    /// To give a driver text whose lines keep their numbers.
    Driver,
}

/// The view of the program, which it dereferences to, and what only rules need besides.
pub(crate) struct Context<'a> {
    program: ProgramView<'a>,
    pub(crate) options: &'a Options,
    pub(crate) target: &'a Target,
    pub(crate) purpose: Purpose,
    range_cache: Rc<RangeCache>,
    words: OnceCell<FxHashSet<Symbol>>,
    has_vectors_of_doubles: OnceCell<bool>,
    pub(crate) includes_math_header: OnceCell<bool>,
    /// The names that repairs have taken, each with the last numeric suffix that was tried for it.
    new_names: RefCell<FxHashMap<String, u32>>,
    pub(crate) variability: variability::Tables,
}

impl<'a> Deref for Context<'a> {
    type Target = ProgramView<'a>;

    fn deref(&self) -> &ProgramView<'a> {
        &self.program
    }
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
            program: ProgramView::new(unit, symbols),
            options,
            target,
            purpose,
            range_cache: Rc::default(),
            words: OnceCell::new(),
            has_vectors_of_doubles: OnceCell::new(),
            includes_math_header: OnceCell::new(),
            new_names: RefCell::default(),
            variability: Default::default(),
        }
    }

    pub(crate) fn spelling(&self, index: u32) -> &'a str {
        self.token(index).spelling(self.symbols)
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

    /// Whether two tokens are typed in the same file or macro body, so that neither comes alone
    /// from a macro's argument or expansion.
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

    /// `ty` as it is written in a cast.
    pub(crate) fn show(&self, ty: Type) -> String {
        self.types.declaration(ty.unqualified(), "", self.symbols)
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
}
