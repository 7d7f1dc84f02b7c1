//! HTML that is built from parts, so that text can get into it only by being escaped.

use std::fmt::{Display, Write};

#[derive(Default)]
pub(super) struct Markup(String);

pub(super) type Attributes<'a> = &'a [(&'static str, &'a dyn Display)];

impl Markup {
    /// Only for what is part of this program.
    pub(super) fn trusted(markup: &'static str) -> Self {
        Self(markup.to_owned())
    }

    pub(super) fn into_string(self) -> String {
        self.0
    }
}

pub(super) fn element(
    name: &'static str,
    attributes: Attributes,
    content: impl Into<Markup>,
) -> Markup {
    let mut markup = format!("<{name}");
    for (name, value) in attributes {
        _ = write!(markup, " {name}=\"{}\"", Markup::from(value.to_string()).0);
    }
    Markup(format!("{markup}>{}</{name}>", content.into().0))
}

pub(super) fn tag(name: &'static str, content: impl Into<Markup>) -> Markup {
    element(name, &[], content)
}

pub(super) fn styled(
    name: &'static str,
    class: &'static str,
    content: impl Into<Markup>,
) -> Markup {
    element(name, &[("class", &class)], content)
}

impl From<&str> for Markup {
    fn from(text: &str) -> Self {
        let mut escaped = String::new();
        for character in text.chars() {
            match character {
                '&' | '<' | '>' | '"' | '\'' => _ = write!(escaped, "&#{};", u32::from(character)),
                '\n' | '\r' | '\t' => escaped.push(character),
                // These would turn the text around them backwards.
                '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => escaped.push('\u{fffd}'),
                _ if character.is_control() => escaped.push('\u{fffd}'),
                _ => escaped.push(character),
            }
        }
        Self(escaped)
    }
}

impl From<String> for Markup {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl<const N: usize> From<[Self; N]> for Markup {
    fn from(parts: [Self; N]) -> Self {
        parts.into_iter().collect()
    }
}

impl FromIterator<Self> for Markup {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        let hostile = "\"'><b>&\u{202e}\0";
        let escaped = "&#34;&#39;&#62;&#60;b&#62;&#38;\u{fffd}\u{fffd}";
        let markup = element("p", &[("title", &hostile)], [tag("i", hostile)]).into_string();
        assert_eq!(markup, format!("<p title=\"{escaped}\"><i>{escaped}</i></p>"));
    }
}
