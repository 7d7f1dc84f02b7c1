//! The faulty and the mended example of each code. `tests/cli/manual/findings.rs` runs them.

use clinic_syntax::Code;

/// Each has a section for each of its codes.
const PAGES: [&str; 6] = [
    include_str!("language.md"),
    include_str!("launches.md"),
    include_str!("machine.md"),
    include_str!("portability.md"),
    include_str!("programs.md"),
    include_str!("sanitizer.md"),
];

/// In Markdown.
pub(super) fn of(code: &Code) -> Option<&'static str> {
    let sections = PAGES.iter().flat_map(|page| page.split("\n## "));
    let mut titled = sections.filter_map(|section| section.split_once('\n'));
    titled.find(|(title, _)| title.trim() == code.name).map(|(_, examples)| examples.trim())
}
