//! What the front end says about a program, before locations are turned into lines.

use crate::Span;

/// A kind of finding, named in words.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Code {
    pub name: &'static str,
    /// The entry in the manual, in Markdown.
    pub explanation: &'static str,
}

/// Declares [`Code`]s whose doc comments are their manual entries, and the list `ALL` of them.
#[macro_export]
macro_rules! codes {
    ($($(#[doc = $doc:literal])+ $ident:ident = $name:literal;)+) => {
        $(
            $(#[doc = $doc])+
            pub static $ident: &$crate::Code =
                &$crate::Code { name: $name, explanation: concat!($($doc, "\n"),+) };
        )+
        pub static ALL: &[&$crate::Code] = &[$($ident),+];
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Warning,
    Error,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub code: &'static Code,
    pub severity: Severity,
    pub message: String,
    pub span: Span,
    /// Shown under `span`.
    pub label: String,
    /// Other places that explain the finding.
    pub related: Vec<(Span, String)>,
    pub notes: Vec<String>,
    /// What to do.
    pub help: Option<String>,
}

impl Diagnostic {
    #[cold]
    pub fn error(code: &'static Code, span: impl Into<Span>, message: impl Into<String>) -> Self {
        Self {
            code,
            severity: Severity::Error,
            message: message.into(),
            span: span.into(),
            label: String::new(),
            related: Vec::new(),
            notes: Vec::new(),
            help: None,
        }
    }

    #[cold]
    pub fn warning(code: &'static Code, span: impl Into<Span>, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, span, message) }
    }

    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = label.into();
        self
    }

    pub fn related(mut self, span: impl Into<Span>, label: impl Into<String>) -> Self {
        self.related.push((span.into(), label.into()));
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Offers `near_match`, if there is one, in place of a misspelt name.
    pub fn suggest(self, near_match: Option<&str>) -> Self {
        match near_match {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    pub fn has_suggestion(&self) -> bool {
        self.help.as_ref().is_some_and(|help| help.starts_with("did you mean"))
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// The candidate that `name` is most likely a misspelling of. Earlier candidates win ties.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Longer than any name that a person types, and the distance takes quadratic time.
    const LONGEST: usize = 128;
    if name.len() > LONGEST {
        return None;
    }
    let allowed = name.len() / 3;
    let folded = name.to_ascii_lowercase();
    candidates
        .into_iter()
        .filter(|candidate| *candidate != name && candidate.len().abs_diff(name.len()) <= allowed)
        .map(|candidate| {
            (strsim::osa_distance(&folded, &candidate.to_ascii_lowercase()), candidate)
        })
        .filter(|&(distance, _)| distance <= allowed && name.len() > 1)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// "1 file", "2 files".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
