//! The text that goes before a program to give it functions and macros that the device lacks.

use std::collections::BTreeSet;

use clinic_syntax::Options;
use clinic_syntax::options::MacroOption;

/// Defines `clinic_NAME` for each `NAME` that has a macro `CLINIC_SUPPLY_NAME`.
const LIBRARY: &str = include_str!("amd_media_ops.cl");

#[derive(Clone)]
pub(crate) struct Prelude {
    macros: BTreeSet<String>,
    functions: BTreeSet<String>,
    /// Macros of the build options that would change the library's own words.
    hidden: BTreeSet<String>,
    /// The functions keep private names, and macros lead to them.
    pub(crate) uses_aliases: bool,
}

impl Prelude {
    pub(crate) fn new(
        macros: BTreeSet<String>,
        functions: BTreeSet<String>,
        options: &Options,
    ) -> Self {
        let words = |text| {
            str::split(text, |character: char| !character.is_alphanumeric() && character != '_')
        };
        let defined = options.macros.iter().filter_map(|option| match option {
            MacroOption::Define(definition) => words(&definition.text).next(),
            MacroOption::Undefine(_) => None,
        });
        let clashes = |name: &&str| {
            name.starts_with(char::is_alphabetic)
                && !name.starts_with("CLINIC_")
                && words(LIBRARY).any(|word| word.trim_start_matches("clinic_") == *name)
        };
        Self {
            macros,
            functions,
            hidden: defined.filter(clashes).map(str::to_owned).collect(),
            uses_aliases: false,
        }
    }

    pub(crate) fn supplies_functions(&self) -> bool {
        !self.functions.is_empty()
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.macros.extend(other.macros.iter().cloned());
        self.functions.extend(other.functions.iter().cloned());
        self.hidden.extend(other.hidden.iter().cloned());
    }

    pub(crate) fn text(&self) -> String {
        let lines = |names: &BTreeSet<String>, line: fn(&str) -> String| {
            names.iter().map(|name| line(name) + "\n").collect::<String>()
        };
        let mut text = lines(&self.macros, |name| format!("#define {name} 1"));
        if !self.functions.is_empty() {
            let (renames, aliases) = match self.uses_aliases {
                false => (
                    lines(&self.functions, |name| format!("#define clinic_{name} {name}")),
                    String::new(),
                ),
                true => (
                    String::new(),
                    lines(&self.functions, |name| format!("#define {name} clinic_{name}")),
                ),
            };
            text += &[
                lines(&self.hidden, |name| {
                    format!("#pragma push_macro(\"{name}\")\n#undef {name}")
                }),
                lines(&self.functions, |name| format!("#define CLINIC_SUPPLY_{name}")),
                renames,
                LIBRARY.to_owned(),
                lines(&self.hidden, |name| format!("#pragma pop_macro(\"{name}\")")),
                aliases,
            ]
            .concat();
        }
        if text.is_empty() { text } else { text + "#line 1\n" }
    }
}
