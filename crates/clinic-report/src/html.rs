//! HTML that is built from parts, so that text can get into it only by being escaped.

use std::fmt::{Display, Write};

/// How every page begins.
pub const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"#;

#[derive(Default)]
pub struct Markup(String);

pub type Attributes<'a> = &'a [(&'static str, &'a dyn Display)];

/// A page that has no script and loads nothing. `style` is added to that of all pages.
pub fn page(title: &str, style: &'static str, body: impl Into<Markup>) -> String {
    let style = tag("style", Markup([include_str!("html.css"), style].concat()));
    Markup::from([Markup(HEAD.to_owned()), tag("title", title), style, tag("main", body)]).0
}

/// A large figure above what it means.
pub fn card(figure: String, meaning: String) -> Markup {
    tag("div", [tag("strong", figure), meaning.into()])
}

/// A coordinate with no more digits than a screen shows.
pub fn round(coordinate: f64) -> f64 {
    (coordinate * 10.0).round() / 10.0
}

pub fn path(class: &'static str, outline: String) -> Markup {
    element("path", &[("class", &class), ("d", &outline)], "")
}

pub fn element(name: &'static str, attributes: Attributes, content: impl Into<Markup>) -> Markup {
    let mut markup = format!("<{name}");
    for (name, value) in attributes {
        _ = write!(markup, " {name}=\"{}\"", Markup::from(value.to_string()).0);
    }
    Markup(format!("{markup}>{}</{name}>", content.into().0))
}

pub fn tag(name: &'static str, content: impl Into<Markup>) -> Markup {
    element(name, &[], content)
}

pub fn styled(name: &'static str, class: &'static str, content: impl Into<Markup>) -> Markup {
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
        let markup = element("p", &[("title", &hostile)], [tag("i", hostile)]).0;
        assert_eq!(markup, format!("<p title=\"{escaped}\"><i>{escaped}</i></p>"));
    }
}
