//! Interned spellings.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::token::KEYWORDS;

/// A spelling, compared and looked up as a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u32);

macro_rules! well_known {
    ($($name:ident = $text:literal,)+) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum WellKnown { $($name),+ }
        const WELL_KNOWN: &[&str] = &[$($text),+];
        impl Symbol {
            $(pub const $name: Self = Self(KEYWORDS.len() as u32 + WellKnown::$name as u32);)+
        }
    };
}

well_known! {
    EMPTY = "",
    ZERO = "0",
    ONE = "1",
    DEFINED = "defined",
    VA_ARGS = "__VA_ARGS__",
    VA_OPT = "__VA_OPT__",
}

impl Symbol {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

const RECENT: usize = 1024;

/// All spellings seen so far. Keywords come first, so that telling one takes a comparison.
pub struct Interner {
    /// Unique to this interner. Cached tokens record it, since their symbols mean nothing to
    /// another.
    pub(crate) identity: u64,
    text: String,
    /// Symbol `i` is spelt `text[bounds[i]..bounds[i + 1]]`.
    bounds: Vec<usize>,
    table: HashTable<Symbol>,
    /// A direct-mapped cache of spellings under 8 bytes, keyed by those bytes as one number.
    recent: Box<[(u64, Symbol); RECENT]>,
}

impl Default for Interner {
    fn default() -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let mut interner = Self {
            identity: MADE.fetch_add(1, Ordering::Relaxed),
            text: String::new(),
            bounds: vec![0],
            table: HashTable::with_capacity(4096),
            recent: Box::new([(0, Symbol::EMPTY); RECENT]),
        };
        for spelling in KEYWORDS.iter().map(|(spelling, _)| spelling).chain(WELL_KNOWN) {
            interner.intern(spelling);
        }
        interner
    }
}

impl Interner {
    #[inline]
    pub fn intern(&mut self, spelling: &str) -> Symbol {
        match self.find(spelling) {
            Some(symbol) => symbol,
            None => self.insert(spelling),
        }
    }

    /// Interns a token's `range` of `text`. The bytes after it let a short one be read in one load.
    #[inline(always)]
    pub(crate) fn intern_token(&mut self, text: &str, range: Range<usize>) -> Symbol {
        let Some(word) = text.as_bytes()[range.start..].first_chunk().filter(|_| range.len() < 8)
        else {
            return self.intern(&text[range]);
        };
        let key = u64::from_le_bytes(*word) << (64 - 8 * range.len()) | range.len() as u64;
        let slot = (key.swap_bytes().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT.ilog2()))
            as usize;
        if self.recent[slot].0 != key {
            self.recent[slot] = (key, self.intern(&text[range]));
        }
        self.recent[slot].1
    }

    /// The symbol for `spelling`, if it has been seen.
    #[inline]
    pub fn find(&self, spelling: &str) -> Option<Symbol> {
        let matches =
            |&symbol: &Symbol| bytes(&self.text, &self.bounds, symbol) == spelling.as_bytes();
        self.table.find(FxBuildHasher.hash_one(spelling.as_bytes()), matches).copied()
    }

    fn insert(&mut self, spelling: &str) -> Symbol {
        let symbol = Symbol(self.bounds.len() as u32 - 1);
        self.text.push_str(spelling);
        self.bounds.push(self.text.len());
        let hash =
            |&symbol: &Symbol| FxBuildHasher.hash_one(bytes(&self.text, &self.bounds, symbol));
        self.table.insert_unique(hash(&symbol), symbol, hash);
        symbol
    }
}

#[inline]
fn bytes<'a>(text: &'a str, bounds: &[usize], symbol: Symbol) -> &'a [u8] {
    &text.as_bytes()[bounds[symbol.index()]..bounds[symbol.index() + 1]]
}

impl std::ops::Index<Symbol> for Interner {
    type Output = str;

    #[inline]
    fn index(&self, symbol: Symbol) -> &str {
        &self.text[self.bounds[symbol.index()]..self.bounds[symbol.index() + 1]]
    }
}

/// A map from symbols, kept as an array because it is consulted for every identifier.
pub struct SymbolMap<T>(Vec<Option<T>>);

impl<T> Default for SymbolMap<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> SymbolMap<T> {
    #[inline]
    pub fn get(&self, symbol: Symbol) -> Option<&T> {
        self.0.get(symbol.index())?.as_ref()
    }

    #[inline]
    pub fn get_mut(&mut self, symbol: Symbol) -> Option<&mut T> {
        self.0.get_mut(symbol.index())?.as_mut()
    }

    /// Sets or clears the entry for `symbol`, and returns what it was.
    #[inline]
    pub fn replace(&mut self, symbol: Symbol, value: Option<T>) -> Option<T> {
        if symbol.index() >= self.0.len() {
            self.0.resize_with(symbol.index() + 1, || None);
        }
        std::mem::replace(&mut self.0[symbol.index()], value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Symbol, &T)> {
        (0..).zip(&self.0).filter_map(|(index, value)| Some((Symbol(index), value.as_ref()?)))
    }
}
