//! The `.cl` files beside this one, from which a program gets only what it needs.
//!
//! The files are split into paragraphs at blank lines. Each `clinic_` or `CLINIC_` name is defined
//! by the first paragraph that mentions it, and any later paragraph that mentions it depends on
//! that one. In a list of macros with the names of built-in functions, each line is a paragraph.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use clinic_syntax::token_texts;
use rustc_hash::FxHashMap;

const FILES: [&str; 12] = [
    include_str!("common.cl"),
    include_str!("amd_media_ops.cl"),
    include_str!("arm_dot.cl"),
    include_str!("integer_dot.cl"),
    include_str!("amdgcn.cl"),
    include_str!("work_groups.cl"),
    include_str!("cross_lane.cl"),
    include_str!("sub_groups.cl"),
    include_str!("ballots.cl"),
    include_str!("non_uniform.cl"),
    include_str!("blocks.cl"),
    include_str!("wavefront.cl"),
];

/// The array of local memory, which the program's kernels declare.
pub(crate) const SCRATCH: &str = "clinic_scratch";

struct Library {
    paragraphs: Vec<&'static str>,
    definitions: FxHashMap<&'static str, usize>,
}

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let paragraphs =
        FILES.iter().flat_map(|file| file.split("\n\n")).flat_map(|paragraph| match builtin_macro(
            paragraph,
        ) {
            Some(_) => paragraph.lines().collect(),
            None => vec![paragraph.trim_end()],
        });
    let paragraphs: Vec<_> = paragraphs.collect();
    let mut definitions = FxHashMap::default();
    for (index, paragraph) in paragraphs.iter().enumerate() {
        for name in builtin_macro(paragraph).into_iter().chain(own_names(paragraph)) {
            definitions.entry(name).or_insert(index);
        }
    }
    Library { paragraphs, definitions }
});

fn own_names(text: &str) -> impl Iterator<Item = &str> {
    token_texts(text).filter(|word| {
        (word.starts_with("clinic_") || word.starts_with("CLINIC_")) && *word != SCRATCH
    })
}

/// The name of the built-in function that a line defines as a macro.
pub(super) fn builtin_macro(line: &str) -> Option<&str> {
    token_texts(line.strip_prefix("#define ")?).next().filter(|name| !name.starts_with("CLINIC_"))
}

pub(super) fn defines(name: &str) -> bool {
    LIBRARY.definitions.contains_key(name)
}

/// The paragraphs that define `names` and all that those need, in order.
pub(super) fn paragraphs<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<&'static str> {
    let (mut open, mut needed): (Vec<_>, _) = (names.into_iter().collect(), BTreeSet::new());
    while let Some(name) = open.pop() {
        if let Some(&index) = LIBRARY.definitions.get(name).filter(|&&index| needed.insert(index)) {
            open.extend(own_names(LIBRARY.paragraphs[index]).map(|name| -> &'a str { name }));
        }
    }
    needed.into_iter().map(|index| LIBRARY.paragraphs[index]).collect()
}
