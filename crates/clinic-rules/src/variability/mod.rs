//! What a program's text may mean in its other builds: under other `-D` options, or in another
//! program that includes the same header.
//!
//! The front end sees one configuration, and `fix` edits the text of them all. This is a conservative
//! dependence analysis over that one configuration and the raw text around it. A repair keeps its
//! safety only if nothing that its edits rest on can vary, and nothing unseen rests on what they
//! change. The analysis reads the edits themselves, so a rule need not know of it.

pub(crate) mod conditionals;
mod dependence;
mod directives;
mod doubt;
mod mentions;
mod users;
mod values;

use std::cell::{OnceCell, RefCell};
use std::fmt;

use clinic_syntax::InclusionId;

pub(crate) use self::dependence::Aspect;
use self::directives::Directives;
pub(crate) use self::doubt::Reviewer;
use self::mentions::Mentions;
use crate::context::Context;

/// A byte of a file, which is known by its first inclusion.
type Spot = (InclusionId, usize);

/// Why a word may mean something else in another build.
#[derive(Clone)]
pub(crate) struct Variation {
    word: String,
    cause: Cause,
}

#[derive(Clone)]
enum Cause {
    Options,
    Host,
    /// With the text of the directive.
    Condition(String),
    /// With the path of the header.
    Includer(String),
}

impl fmt::Display for Variation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{}` ", self.word)?;
        match &self.cause {
            Cause::Options => write!(formatter, "comes from the build options"),
            Cause::Host => write!(formatter, "comes from the host program"),
            Cause::Condition(directive) => write!(formatter, "depends on `{directive}`"),
            Cause::Includer(header) => write!(formatter, "depends on what includes {header}"),
        }
    }
}

/// The analysis of one program, each part made when it is first needed.
#[derive(Default)]
pub(crate) struct Tables {
    directives: OnceCell<Directives>,
    mentions: OnceCell<Mentions>,
    syntax: OnceCell<dependence::Syntax>,
    declarations: RefCell<dependence::Memo>,
}

impl Context<'_> {
    fn directives(&self) -> &Directives {
        self.variability.directives.get_or_init(|| Directives::new(self))
    }

    fn mentions(&self) -> &Mentions {
        self.variability.mentions.get_or_init(|| Mentions::new(self))
    }
}

fn is_identifier(word: &str) -> bool {
    word.starts_with(|first: char| first.is_alphabetic() || first == '_')
}

pub(crate) fn is_address_space(word: &str) -> bool {
    let word = word.strip_prefix("__").unwrap_or(word);
    matches!(word, "global" | "local" | "constant" | "private" | "generic")
}
