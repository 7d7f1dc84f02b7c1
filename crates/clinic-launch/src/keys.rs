//! Checks a launch file's keys, and finds top-level keys that were put under a `[table]` by
//! mistake.

use crate::error::{Mistake, Result};
use crate::node::{Entry, Node, Value};

/// The keys of one launch. At the top of a file with several, they are what all have in common.
const LAUNCH_KEYS: &[&str] =
    &["source", "options", "link_options", "kernel", "global", "local", "offset", "arguments"];
const FILE_KEYS: &[&str] = &[
    "version",
    "constants",
    "defines",
    "tolerance",
    "buffers",
    "images",
    "launch",
    "compare",
    "tune",
];

pub(crate) fn check(root: &Node) -> Result<()> {
    let has_arguments = root.get("arguments").or(root.get("launch")).is_some();
    root.allow("a launch file", &[LAUNCH_KEYS, FILE_KEYS].concat()).map_err(|mistake| {
        if has_arguments {
            mistake
        } else {
            mistake.note("a kernel's arguments go under [arguments]")
        }
    })?;
    for launch in root.get("launch").map(Node::items).unwrap_or_default() {
        launch.allow("a launch", LAUNCH_KEYS)?;
    }
    // These two tables take any name, so a setting in them would be ignored.
    let constants = root.entries_of("constants")?.iter().filter(|it| !mentions(root, &it.key));
    let defines = root.entries_of("defines")?.iter().filter(|it| is_misplaced_setting(it));
    constants.chain(defines).find_map(misplaced).map_or(Ok(()), Err)
}

/// For an entry that means nothing in its table, but would at the top of the file.
pub(crate) fn misplaced(entry @ Entry { key, .. }: &Entry) -> Option<Mistake> {
    (LAUNCH_KEYS.contains(&&**key) || key == "tolerance").then(|| {
        entry
            .mistake(format!("`{key}` has no effect in this table"))
            .help("a key belongs to the last [heading] before it, so move it above that")
    })
}

/// Whether a string in `node` has this word.
fn mentions(node: &Node, word: &str) -> bool {
    match &node.value {
        Value::Text(text) => {
            text.split(|it: char| !it.is_alphanumeric() && it != '_').any(|it| it == word)
        }
        Value::List(items) => items.iter().any(|item| mentions(item, word)),
        Value::Table(entries) => entries.iter().any(|entry| mentions(&entry.node, word)),
        _ => false,
    }
}

/// Whether an entry of `[defines]` is surely a misplaced setting. A real macro named after a
/// keyword is empty, or is the keyword's `__` spelling.
fn is_misplaced_setting(Entry { key, node, .. }: &Entry) -> bool {
    match &**key {
        "global" | "local" | "kernel" => {
            !node.text().is_ok_and(|it| it.is_empty() || it.starts_with("__"))
        }
        "options" | "link_options" => node.text().is_ok_and(|it| it.starts_with('-')),
        _ => false,
    }
}
