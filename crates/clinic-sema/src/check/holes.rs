//! What cannot be judged in a program that its host completes when it runs.

use clinic_syntax::embedding::HOLE;
use clinic_syntax::{InclusionId, Interner, Loc, Preprocessed, TokenKind};
use rustc_hash::FxHashSet;

use super::Checker;
use crate::{Cause, Problem};

/// How many tokens may be misparsed after a name that the host defines, as the `x` of `(T) x`.
const REACH: usize = 2;

/// The tokens whose grammar depends on the host: those of each statement with a hole, which may stand
/// for any text, and those just after a name that may be a type or a value.
pub(super) fn uncertain_tokens(source: &Preprocessed, symbols: &Interner) -> FxHashSet<Loc> {
    let (main, mut uncertain) = (&source.map[InclusionId::MAIN].source, FxHashSet::default());
    if !main.is_completed_by_host() {
        return uncertain;
    }
    let is_end =
        |kind| matches!(kind, TokenKind::Semicolon | TokenKind::OpenBrace | TokenKind::CloseBrace);
    for statement in source.tokens.split_inclusive(|token| is_end(token.kind)) {
        let has_hole = statement
            .iter()
            .any(|it| it.kind != TokenKind::String && symbols[it.symbol].contains(HOLE));
        for (index, token) in statement.iter().enumerate() {
            let mut earlier = statement[index.saturating_sub(REACH)..index].iter();
            let is_suspect = |name| main.leaves_to_host(&symbols[name]);
            if has_hole
                || (token.kind != TokenKind::Semicolon && earlier.any(|it| is_suspect(it.symbol)))
            {
                uncertain.insert(token.loc);
            }
        }
    }
    uncertain
}

impl Checker<'_> {
    /// Whether the text that the host fills in may remove `problem`. A problem with any cause but
    /// an undeclared name involves only known types, so it stands.
    pub(super) fn may_be_cured_by_host(&self, problem: &Problem) -> bool {
        match problem.cause {
            Some(Cause::Undeclared(name) | Cause::UndeclaredFunction(name)) => {
                self.source.map[InclusionId::MAIN].source.leaves_to_host(self.text(name))
            }
            None => self.uncertain_tokens.contains(&problem.diagnostic.span.first),
            Some(_) => false,
        }
    }
}
