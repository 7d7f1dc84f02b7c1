//! Repairs: rules describe them as edits to preprocessed tokens, and this module finds where in the
//! user's text those belong.
//!
//! The text is edited rather than its expansion, so the driver still decides every `#if`. A program
//! is examined again after each round of edits, so a rule need only take one step.

mod consumed;
pub(crate) mod driver;
pub(crate) mod fix;
pub(crate) mod flatten;
mod hosts;
mod lowered;
mod place;
pub(crate) mod print;
mod regressions;
mod rounds;
mod splice;

use clinic_report::Safety;
use clinic_sema::tree::Tokens;
use clinic_syntax::{InclusionId, Position};

pub(crate) use self::place::{Placer, is_typed};
use crate::emulation::Supplies;
use crate::rules::supplies::lowering::Assumptions;
use crate::variability::Variation;

pub(crate) struct Repair {
    /// What was done, as a sentence without its subject.
    pub(crate) announcement: String,
    /// All are made, or none.
    pub(crate) edits: Vec<Edit>,
    pub(crate) supplies: Supplies,
    pub(crate) stage: Stage,
    pub(crate) safety: Safety,
    pub(crate) need: Need,
    /// Its edits are right whatever types the program's macros and typedefs stand for.
    pub(crate) suits_every_build: bool,
    /// Something that the repair depends on, besides the tokens that it edits, and that may differ
    /// in another build.
    pub(crate) variation: Option<Variation>,
    /// Tokens that it copies with their macros expanded, each with the token where the copy goes.
    pub(crate) expanded: Vec<(Tokens, u32)>,
    /// Asks for the driver's text to be lowered under these assumptions, once all repairs are made.
    pub(crate) lowering: Option<Assumptions>,
}

/// A round makes the repairs of one stage, the earliest that has any. Each relies on the earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Options,
    Names,
    Declarations,
    Expressions,
    /// Inference needs to see every pointer.
    Spaces,
    /// C's headers are removed late, since other rules take them as evidence that the program means
    /// what C means.
    Headers,
    /// The emulation of `half` needs the type of every expression.
    Halves,
    /// Last, since the parameters that it adds to helpers must reach their copies too.
    Supplies,
}

/// When a driver is given the repair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    /// The program is wrong without it, even if the driver accepts it.
    Always,
    /// Whenever any repair is made.
    WithOthers,
    /// When the driver refuses the program.
    IfRefused,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Edit {
    /// Text before and after some tokens. With `beside`, it must go into the same file or macro
    /// body as that token.
    Wrap { tokens: Tokens, before: String, after: String, beside: Option<u32> },
    /// New text for some tokens. With `hides_macros` it may replace the macro call that produced
    /// them, and otherwise only the tokens where they are typed.
    Replace { tokens: Tokens, text: String, hides_macros: bool },
    /// In a directive or the options, which have no tokens.
    Text(Position, String),
    /// Whole lines for the top of the main file, or of the `-include` header, through which this
    /// inclusion is reached.
    Preamble(InclusionId, String),
    /// The first of these that can be placed in the text.
    Either(Vec<Edit>),
}

impl Repair {
    pub(crate) fn new(
        stage: Stage,
        announcement: impl Into<String>,
        edits: impl IntoIterator<Item = Edit>,
    ) -> Self {
        Self {
            announcement: announcement.into(),
            edits: edits.into_iter().collect(),
            supplies: Supplies::default(),
            stage,
            safety: Safety::Safe,
            need: Need::IfRefused,
            suits_every_build: false,
            variation: None,
            expanded: Vec::new(),
            lowering: None,
        }
    }

    /// Gives a program a built-in function that needs no edit.
    pub(crate) fn supply(function: &str) -> Self {
        let announcement = format!("supplied `{function}`, which this device lacks");
        Self::new(Stage::Supplies, announcement, [])
            .supplying(Supplies::of([function]))
            .needed(Need::Always)
    }

    pub(crate) fn renaming(old: &str, new: &str, edits: impl IntoIterator<Item = Edit>) -> Self {
        Self::new(Stage::Names, format!("renamed `{old}` to `{new}`"), edits)
    }

    pub(crate) fn unsafe_if(self, is_unsafe: bool) -> Self {
        Self { safety: if is_unsafe { Safety::Unsafe } else { self.safety }, ..self }
    }

    pub(crate) fn suiting_every_build(self, suits_every_build: bool) -> Self {
        Self { suits_every_build, ..self }
    }

    pub(crate) fn needed(self, need: Need) -> Self {
        Self { need, ..self }
    }

    pub(crate) fn supplying(self, supplies: Supplies) -> Self {
        Self { supplies, ..self }
    }

    /// Whether `fix` can make it. The options belong to the host program, and only a driver's text
    /// is lowered.
    pub(crate) fn fits_a_file(&self) -> bool {
        self.stage != Stage::Options && self.lowering.is_none()
    }
}

impl Edit {
    pub(crate) fn wrap(
        tokens: Tokens,
        before: impl Into<String>,
        after: impl Into<String>,
    ) -> Self {
        Self::Wrap { tokens, before: before.into(), after: after.into(), beside: None }
    }

    /// For text whose brackets and commas go together with an edit of the token `beside`.
    pub(crate) fn wrap_beside(
        beside: u32,
        tokens: Tokens,
        before: impl Into<String>,
        after: &str,
    ) -> Self {
        Self::Wrap { tokens, before: before.into(), after: after.into(), beside: Some(beside) }
    }

    pub(crate) fn before(token: u32, text: impl Into<String>) -> Self {
        Self::wrap(token.into(), text, "")
    }

    pub(crate) fn after(token: u32, text: impl Into<String>) -> Self {
        Self::wrap(token.into(), "", text)
    }

    pub(crate) fn replace(tokens: impl Into<Tokens>, text: impl Into<String>) -> Self {
        Self::Replace { tokens: tokens.into(), text: text.into(), hides_macros: false }
    }

    /// Replaces tokens, or the use of a macro that stands for just them.
    pub(crate) fn respell(tokens: impl Into<Tokens>, text: impl Into<String>) -> Self {
        Self::Replace { tokens: tokens.into(), text: text.into(), hides_macros: true }
    }

    pub(crate) fn remove(tokens: impl Into<Tokens>) -> Self {
        Self::respell(tokens, "")
    }

    pub(crate) fn in_options(range: std::ops::Range<usize>, text: impl Into<String>) -> Self {
        Self::Text(Position { inclusion: InclusionId::OPTIONS, range }, text.into())
    }

    /// The tokens that it touches.
    pub(crate) fn tokens(&self) -> Option<Tokens> {
        match self {
            Self::Wrap { tokens, .. } | Self::Replace { tokens, .. } => Some(*tokens),
            Self::Either(edits) => edits.last()?.tokens(),
            Self::Text(..) | Self::Preamble(..) => None,
        }
    }
}
