//! The macros that a host gives its programs, as far as its strings show.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;

/// `-D` or `#define` after a quote on the same line, and the name if it is written out.
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?:(?:^|["'\s\[]|%s|\})-D|(?:["']|\\n)\s*#\s*define\b) *([A-Za-z_]\w*)?(["'%{$])?"#,
    )
    .expect("it is valid")
});

#[derive(Clone, Default)]
pub struct Definitions {
    pub names: BTreeSet<String>,
    /// It also defines macros whose names it computes.
    pub has_computed_names: bool,
}

impl Definitions {
    pub fn in_host(text: &str) -> Self {
        let mut definitions = Self::default();
        for line in text.lines().filter(|line| line.contains("-D") || line.contains("define")) {
            for found in DEFINITION.captures_iter(line) {
                let (name, next) =
                    (found.get(1).map(|it| it.as_str()), found.get(2).map(|it| it.as_str()));
                let is_prefix = name.is_none_or(|name| name.ends_with('_'))
                    || !matches!(next, Some("\"" | "'"));
                definitions.has_computed_names |= next.is_some() && is_prefix;
                definitions.names.extend(name.map(str::to_owned));
            }
        }
        definitions
    }

    pub fn extend(&mut self, other: &Self) {
        self.names.extend(other.names.iter().cloned());
        self.has_computed_names |= other.has_computed_names;
    }
}
