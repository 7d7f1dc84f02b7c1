//! Chooses the programs among a host's strings, and says how much of each is known.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use clinic_syntax::embedding::{Embedding, HOLE};
use clinic_syntax::{Source, token_texts};

use crate::code::{self, declared_names, defines_kernel};
use crate::evaluate::HostString;
use crate::flaw::{self, Flaw};
use crate::handling::Handling;
use crate::template;

pub struct Program {
    /// Its path is the file's path with a number added, so no two programs have the same path.
    pub source: Rc<Source>,
    /// The host adds declarations or statements, so a name that the program lacks may come from there.
    pub has_unseen_code: bool,
    /// What a repair of the program cannot take into account.
    pub unseen: Unseen,
    /// Its braces do not match, and the host has other pieces that may make up for that.
    pub is_incomplete: bool,
    pub flaw: Option<Flaw>,
    /// What the file's other strings declare, since the host may put those first.
    pub declared_beside: BTreeSet<String>,
    /// The size of the buffer that the host puts the text in. It is 0 if that size is unknown.
    pub(crate) buffer_size: Option<usize>,
    /// The host may use the text as a `printf` format, though Clinic has not read it as one.
    pub(crate) may_be_format: bool,
    pub(crate) is_stringified: bool,
}

/// The most that a host may add to a program, or change in it, when it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unseen {
    Nothing,
    /// Parts of statements, such as numbers, types and expressions.
    Values,
    /// Code that may use the program's declarations.
    Statements,
    /// Code that the program may depend on, or another version of the program's own text.
    Declarations,
}

impl Program {
    /// A program of which nothing is known but its text. `index` counts the programs of `file`.
    pub(crate) fn new(file: &Source, index: usize, text: Embedding) -> Self {
        let mut path = file.path().as_os_str().to_owned();
        path.push(format!(" (string {})", index + 1));
        let has_holes = text.text().contains(HOLE);
        let source = Source::embedded(path, text);
        let source = if has_holes { source.with_host_names(BTreeSet::new()) } else { source };
        Self {
            source: Rc::new(source),
            has_unseen_code: false,
            unseen: Unseen::Nothing,
            is_incomplete: false,
            flaw: None,
            declared_beside: BTreeSet::new(),
            buffer_size: None,
            may_be_format: false,
            is_stringified: false,
        }
    }
}

pub(crate) fn among(
    mut strings: Vec<HostString>,
    handling: &Handling,
    file: &Source,
) -> Vec<Program> {
    strings.retain(|string| code::may_be_code(string.text.text()));
    for string in &mut strings {
        string.has_other_forms |= template::has_branches(string.text.text());
        string.text = template::with_holes(&string.text);
    }
    let (mut programs, others): (Vec<_>, Vec<_>) =
        strings.into_iter().partition(|it| is_opencl(it.text.text()) || flaw_of(it).is_some());
    remove_parts(&mut programs);
    let texts = || programs.iter().chain(&others).map(|string| string.text.text());
    let unbalanced = texts().filter(|text| !code::is_balanced(text)).count();
    let declared = BTreeSet::from_iter(texts().flat_map(declared_names));
    let describe = |(index, string): (usize, &HostString)| {
        let text = string.text.text();
        let added =
            if string.follows_unseen_text { Unseen::Declarations } else { code::in_holes(text) };
        let has_unseen_code = added >= Unseen::Statements || !defines_kernel(text);
        let has_other_forms = string.has_other_forms || handling.may_rewrite(text);
        let own = declared_names(text);
        let used = token_texts(text).filter(|word| declared.contains(*word) && !own.contains(word));
        Program {
            has_unseen_code,
            unseen: if has_other_forms { Unseen::Declarations } else { added },
            is_incomplete: !code::is_balanced(text) && (has_unseen_code || unbalanced > 1),
            flaw: flaw_of(string),
            declared_beside: used.map(str::to_owned).collect(),
            buffer_size: handling.buffer_size(string),
            may_be_format: template::may_be_unread_format(
                &string.text,
                handling.may_format(string),
            ),
            is_stringified: string.is_stringified,
            ..Program::new(file, index, string.text.clone())
        }
    };
    programs.iter().enumerate().map(describe).collect()
}

fn is_opencl(text: &str) -> bool {
    defines_kernel(text) || code::is_helpers(text)
}

fn flaw_of(string: &HostString) -> Option<Flaw> {
    let text = string.text.text();
    flaw::missing_line_end(&string.text)
        .or_else(|| flaw::malformed_kernel(text).filter(|_| !is_opencl(text)))
}

/// Leaves out each string that another has taken in whole, and puts the rest in the file's order.
pub(crate) fn remove_parts(strings: &mut Vec<HostString>) {
    strings.sort_by_key(|string| std::cmp::Reverse(string.pieces.len()));
    let mut holders = HashMap::<usize, Vec<usize>>::new();
    for string in std::mem::take(strings) {
        let candidates = string.pieces.first().and_then(|first| holders.get(first));
        let holds_it = |&&other: &&usize| string.pieces.is_subset(&strings[other].pieces);
        if let Some(&holder) = candidates.into_iter().flatten().find(holds_it) {
            strings[holder].has_other_forms |= string.has_other_forms;
            continue;
        }
        string.pieces.iter().for_each(|&it| holders.entry(it).or_default().push(strings.len()));
        strings.push(string);
    }
    strings.sort_by(|this, that| this.pieces.iter().rev().cmp(that.pieces.iter().rev()));
}
