//! What to give a driver for a program that may need repairs.

use std::rc::Rc;

use clinic_report::Report;
use clinic_rules::Repaired;
use clinic_sema::Target;
use clinic_syntax::{Disk, Options, Source, Workspace};

pub struct Attempt {
    pub source: String,
    pub options: String,
    /// An announcement for each.
    pub repairs: Vec<Report>,
}

impl Attempt {
    /// In the order to try: the program itself, unless it is wrong even if it builds, then its repairs.
    pub fn all(targets: &[Target], name: &str, source: &str, options: &str) -> Vec<Self> {
        let text = Rc::new(Source::new(name, source));
        let repaired =
            clinic_rules::repair(&mut Workspace::new(Disk), &text, options, targets, &[]);
        // Few drivers can be told of such a folder, and none needs to be.
        let folders = Options::parse(options).include_folders;
        let has_space = folders.iter().any(|it| it.path.text.contains(char::is_whitespace));
        let is_essential = repaired.as_ref().is_some_and(|it| it.is_essential || has_space);
        let original =
            Self { source: source.to_owned(), options: options.to_owned(), repairs: Vec::new() };
        let others = repaired.iter().flat_map(Repaired::attempts).map(|repaired| Self {
            source: String::from_utf8_lossy(&repaired.source()).into_owned(),
            options: repaired.options,
            repairs: repaired.announcements,
        });
        (!is_essential).then_some(original).into_iter().chain(others).collect()
    }
}
