//! The types and functions of `helpers.cl` that one program needs.

use std::collections::BTreeSet;

use clinic_sema::types::Scalar;

use crate::context::Context;

pub(super) struct Helpers {
    /// What their names begin with. An earlier `fix` may have taken `clinic`.
    prefix: String,
    /// Each by its paragraph of the file, so that it follows what it uses.
    definitions: BTreeSet<(usize, String)>,
}

impl Helpers {
    pub(super) fn new(context: &Context) -> Self {
        let numbered = (2..u32::MAX).map(|number| format!("clinic{number}"));
        let mut prefixes = std::iter::once("clinic".to_owned()).chain(numbered);
        let prefix = prefixes.find(|prefix| !context.has_word(&format!("{prefix}_half")));
        let mut helpers = Self { prefix: prefix.unwrap_or_default(), definitions: BTreeSet::new() };
        helpers.bits(1);
        helpers
    }

    /// The type that holds the bits of so many `half`s.
    pub(super) fn bits(&mut self, lanes: u8) -> String {
        self.define(1, "clinic_half4", lanes, &[])
    }

    pub(super) fn widen(&mut self, lanes: u8) -> String {
        self.bits(lanes);
        self.define(2, "clinic_widen4", lanes, &[])
    }

    /// `rounding` is a suffix such as `_rtz`, or empty.
    pub(super) fn round(&mut self, from: Scalar, lanes: u8, rounding: &str) -> String {
        self.bits(lanes);
        let (kind, source) =
            if from == Scalar::Double { ("_double", "double4") } else { ("", "float4") };
        let (name, store) =
            (format!("clinic_round{kind}4{rounding}"), format!("vstore_half4{rounding}"));
        self.define(
            3,
            &name,
            lanes,
            &[("clinic_round4", &name), ("vstore_half4", &store), ("float4", source)],
        )
    }

    pub(super) fn fma(&mut self, lanes: u8) -> String {
        self.define(4, "clinic_fma4", lanes, &[])
    }

    fn define(
        &mut self,
        paragraph: usize,
        name: &str,
        lanes: u8,
        changes: &[(&str, &str)],
    ) -> String {
        let lanes = if lanes == 1 { String::new() } else { lanes.to_string() };
        let adapt = |text: &str| text.replace('4', &lanes).replace("clinic", &self.prefix);
        let text = include_str!("helpers.cl").split("\n\n").nth(paragraph).unwrap_or_default();
        let text = changes
            .iter()
            .fold(text.trim_end().to_owned(), |text, (old, new)| text.replace(old, new));
        let name = adapt(name);
        self.definitions.insert((paragraph, adapt(&text) + "\n"));
        name
    }

    pub(super) fn text(self) -> String {
        self.definitions.into_iter().map(|(_, text)| text).collect()
    }
}
