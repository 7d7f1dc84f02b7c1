//! A program's text, made independent of the machine that it came from.
//!
//! A unit's headers all go into one folder, and each `#include` is rewritten to name the copy. That
//! serves alike for search paths, absolute paths, names made by macros, and headers that were never files.
//! A header that the build did not read is neither opened nor copied.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use clinic_sema::{Target, analyse};
use clinic_syntax::{
    DirectiveKind, InclusionId, Options, Overlay, Preprocessed, Source, Workspace,
};

use super::folder::plain;
use crate::signature::Signature;

/// The name of the text that the application gave.
pub(super) const MAIN: &str = "program.cl";

pub struct Sources {
    pub(super) units: Vec<Arc<CapturedUnit>>,
    /// `None` for a unit that has not been linked.
    pub(super) link_options: Option<String>,
}

pub(super) struct CapturedUnit {
    /// Each name and its text.
    pub(super) files: Vec<(String, String)>,
    /// Without `-I` and `-include`.
    pub(super) options: String,
    signatures: Vec<Signature>,
}

impl Sources {
    /// Reads one unit and its headers, which must be done while they are at hand.
    pub fn read(text: Vec<u8>, options: &str, files: Overlay, target: &Target) -> io::Result<Self> {
        let main = Rc::new(Source::decode("<source>", text)?);
        let (mut workspace, options) = (Workspace::new(files), Options::parse(options));
        let read = analyse(&mut workspace, main.clone(), &options, target);
        let signatures = Signature::all(&read, &workspace.symbols);

        let copies = vec![(MAIN.to_owned(), main)];
        let headers = read.source.map.inclusions().filter(|&(id, _)| id > InclusionId::MAIN);
        let headers =
            headers.map(|(_, it)| (workspace.canonical(it.source.path()), it.source.clone()));
        let mut copier =
            Copier { workspace: &workspace, options: &options, headers: headers.collect(), copies };
        let (followed, mut files) = (followed(&read.source), Vec::new());
        let forced = copier.forced();
        while let Some((name, source)) = copier.copies.get(files.len()).cloned() {
            files.push((name, copier.rewrite(&source, followed.get(source.path()))));
        }
        files[0].1.insert_str(0, &forced);
        let unit = CapturedUnit { files, options: without_paths(&options), signatures };
        Ok(Self { units: vec![Arc::new(unit)], link_options: None })
    }

    pub fn link(inputs: &[Arc<Self>], options: &str) -> Self {
        let units = inputs.iter().flat_map(|input| input.units.clone()).collect();
        Self { units, link_options: Some(options.to_owned()) }
    }

    pub fn signature(&self, kernel: &str) -> Option<&Signature> {
        self.units.iter().flat_map(|unit| &unit.signatures).find(|it| it.kernel == kernel)
    }
}

fn without_paths(options: &Options) -> String {
    let paths = options.include_folders.iter().chain(&options.forced_includes);
    let mut edits: Vec<_> = paths.map(|option| (option.range.clone(), String::new())).collect();
    edits.sort_by_key(|(range, _)| range.start);
    edited(options.text(), edits).trim().to_owned()
}

/// The `#include`s of one file, by their starts: each one's end, and its header if that is known.
type Includes = BTreeMap<usize, (usize, Option<Rc<Source>>)>;

/// What the front end did, for each file.
fn followed(source: &Preprocessed) -> HashMap<&Path, Includes> {
    let mut files: HashMap<_, Includes> = HashMap::new();
    for directive in
        source.directives.iter().filter(|it| it.position.inclusion >= InclusionId::MAIN)
    {
        if let DirectiveKind::Include(entered) = directive.kind {
            let Range { start, end } = directive.position.range;
            let includes =
                files.entry(source.map[directive.position.inclusion].source.path()).or_default();
            let (_, header) = includes.entry(start).or_insert((end, None));
            *header = header.take().or(entered.map(|it| source.map[it].source.clone()));
        }
    }
    files
}

struct Copier<'a> {
    workspace: &'a Workspace,
    options: &'a Options,
    /// Those that the build read, by their canonical paths.
    headers: HashMap<PathBuf, Rc<Source>>,
    /// Each file that has been met, under its new name.
    copies: Vec<(String, Rc<Source>)>,
}

impl Copier<'_> {
    fn name_of(&mut self, header: Rc<Source>) -> String {
        let canonical = |source: &Source| self.workspace.canonical(source.path());
        let path = canonical(&header);
        if let Some((name, _)) = self.copies.iter().find(|(_, copy)| canonical(copy) == path) {
            return name.clone();
        }
        let mut name = plain(&header.path().file_name().unwrap_or_default().to_string_lossy());
        while self.copies.iter().any(|(taken, _)| taken.eq_ignore_ascii_case(&name)) {
            name = format!("{}-{name}", self.copies.len());
        }
        self.copies.push((name.clone(), header));
        name
    }

    /// Searches as a compiler does, first in the folder `beside` if there is one. Gives a canonical path.
    fn find(&self, name: &str, beside: Option<&Path>) -> Option<PathBuf> {
        let folders = self.options.include_folders.iter().map(|it| Path::new(&it.path.text));
        let paths =
            beside.into_iter().chain(folders).map(|it| it.join(name)).chain([PathBuf::from(name)]);
        let mut paths = paths.map(|path| self.workspace.canonical(&path));
        paths.find(|path| self.headers.contains_key(path) || path.is_file())
    }

    /// Lines that do what `-include` does, since not every driver has that option.
    fn forced(&mut self) -> String {
        let forced = self.options.forced_includes.iter();
        let paths = forced.filter_map(|it| self.find(&it.path.text, Some(Path::new(""))));
        let headers: Vec<_> = paths.filter_map(|path| self.headers.get(&path).cloned()).collect();
        headers.into_iter().map(|it| self.include(it) + "\n#line 1\n").collect()
    }

    fn include(&mut self, header: Rc<Source>) -> String {
        format!("#include \"{}\"", self.name_of(header))
    }

    /// Another device may take a branch that this one skipped. There it finds a header that was
    /// copied anyway, or is told which one is missing.
    fn rewrite(&mut self, source: &Source, followed: Option<&Includes>) -> String {
        let (text, mut followed) = (source.text(), followed.cloned().unwrap_or_default());
        let mut directives = Vec::new();
        for (range, name, is_quoted) in written_includes(text) {
            let path = self.find(name, source.path().parent().filter(|_| is_quoted));
            let header = path.as_ref().and_then(|path| self.headers.get(path)).cloned();
            let carried_out = followed.range_mut(..range.end).next_back();
            match (carried_out.filter(|(_, it)| it.0 > range.start), header) {
                (Some((_, (_, known))), header) => *known = known.take().or(header),
                (None, Some(header)) => directives.push((range, self.include(header))),
                (None, None) if path.is_some() => {
                    let reason = "is missing, since the captured build did not read it";
                    directives.push((range, format!("#error \"{} {reason}\"", plain(name))));
                }
                (None, None) => {}
            }
        }
        for (start, (end, header)) in followed {
            match header {
                Some(header) => directives.push((start..end, self.include(header))),
                // A header of C, which a replay repairs as the application's build did.
                None if written_includes(&text[start..end]).next().is_some() => {}
                // A macro names a file that is read only once, and has been.
                None => directives.push((start..end, String::new())),
            }
        }
        directives.sort_by_key(|(range, _)| range.start);
        for (range, directive) in &mut directives {
            directive.extend(text[range.clone()].matches('\n'));
        }
        edited(text, directives)
    }
}

/// The lines that spell out a header's name: the bytes up to its end, the name, and whether it is in quotes.
fn written_includes(text: &str) -> impl Iterator<Item = (Range<usize>, &str, bool)> {
    text.match_indices('#').filter_map(|(start, _)| {
        let operand = text[start + 1..].trim_start_matches([' ', '\t']).strip_prefix("include")?;
        let is_first = text[..start].rsplit('\n').next()?.trim().is_empty();
        let operand = operand.trim_start_matches([' ', '\t']);
        let is_quoted = operand.starts_with('"');
        let (name, rest) = operand.strip_prefix(['"', '<'])?.split_once(['"', '>', '\n'])?;
        is_first.then_some((start..text.len() - rest.len(), name, is_quoted))
    })
}

/// `edits` are in order, and apart.
fn edited(text: &str, edits: Vec<(Range<usize>, String)>) -> String {
    let mut text = text.to_owned();
    edits.into_iter().rev().for_each(|(range, new)| text.replace_range(range, &new));
    text
}
