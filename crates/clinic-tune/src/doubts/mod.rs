//! Why equal results may not show that two versions are equal.

pub(crate) mod blank;
pub(crate) mod data;
pub(crate) mod macros;

#[derive(Clone, Debug)]
pub struct Doubt {
    pub message: String,
    pub help: Option<String>,
    /// If set, no agreement may be claimed. Otherwise the doubt is only a warning.
    pub is_decisive: bool,
}

impl Doubt {
    pub(crate) fn decisive(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), help: Some(help.into()), is_decisive: true }
    }

    pub(crate) fn into_warning(self) -> Self {
        Self { is_decisive: false, ..self }
    }
}
