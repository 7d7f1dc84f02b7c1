//! A program's text, made independent of the machine that it came from.
//!
//! A unit's headers all go into one folder, and each `#include` is rewritten to name the copy. That
//! serves alike for search paths, absolute paths, names made by macros, and headers that were never files.
//! A header that the build did not read is neither opened nor copied, and each `__has_include` becomes its answer.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use clinic_sema::{Target, analyse};
use clinic_syntax::{
    DirectiveKind, Files, InclusionId, Options, Position, Preprocessed, Source, Workspace,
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
    /// Reads one unit and its headers.
    pub fn read(
        text: Vec<u8>,
        options: &str,
        files: impl Files + 'static,
        target: &Target,
    ) -> io::Result<Self> {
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
        let (forced, mut answers) = (copier.forced(), answers(&read.source)?);
        while let Some((name, source)) = copier.copies.get(files.len()).cloned() {
            let answers = answers.remove(source.path()).unwrap_or_default();
            files.push((name, copier.rewrite(&source, followed.get(source.path()), answers)));
        }
        files[0].1.insert_str(0, &forced);
        let unit = CapturedUnit { files, options: options.without_paths(), signatures };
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

/// The tests of `__has_include` in one file, by their starts: each one's end and its answer.
type Answers = BTreeMap<usize, (usize, bool)>;

/// The answers for each file. Fails if a header was included twice with different answers, which
/// one copy cannot reproduce.
fn answers(source: &Preprocessed) -> io::Result<HashMap<&Path, Answers>> {
    let mut files: HashMap<_, Answers> = HashMap::new();
    for (Position { inclusion, range }, is_there) in &source.header_tests {
        let (path, answer) = (source.map[*inclusion].source.path(), (range.end, *is_there));
        if *files.entry(path).or_default().entry(range.start).or_insert(answer) != answer {
            let path = path.display();
            let message = format!("one `__has_include` in `{path}` has both answers in turn");
            return Err(io::Error::other(message));
        }
    }
    Ok(files)
}

/// The `#include`s of one file, by their starts: each one's end, and its header if that is known.
type Includes = BTreeMap<usize, (usize, Option<Rc<Source>>)>;

/// For each file, the `#include`s that the preprocessor carried out.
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

    /// Where a compiler looks, first in the folder `beside` if there is one. The paths are canonical.
    fn candidates(&self, name: &str, beside: Option<&Path>) -> Vec<PathBuf> {
        let folders = self.options.include_folders.iter().map(|it| Path::new(&it.path.text));
        let paths =
            beside.into_iter().chain(folders).map(|it| it.join(name)).chain([PathBuf::from(name)]);
        paths.map(|path| self.workspace.canonical(&path)).collect()
    }

    /// The first of `candidates` that the build has included. Files that have appeared on the disk
    /// since then are ignored.
    fn first_read(&self, candidates: &[PathBuf]) -> Option<Rc<Source>> {
        candidates.iter().find_map(|path| self.headers.get(path)).cloned()
    }

    /// Lines that do what `-include` does, since not every driver has that option.
    fn forced(&mut self) -> String {
        let forced = self.options.forced_includes.iter();
        let searches = forced.map(|it| self.candidates(&it.path.text, Some(Path::new(""))));
        let headers: Vec<_> = searches.filter_map(|it| self.first_read(&it)).collect();
        headers.into_iter().map(|it| self.include(it) + "\n#line 1\n").collect()
    }

    fn include(&mut self, header: Rc<Source>) -> String {
        format!("#include \"{}\"", self.name_of(header))
    }

    /// The text of `source` for the capture. Another device may take an `#if` branch that this one
    /// skipped. An `#include` there names the header's copy if there is one, and becomes an
    /// `#error` if the header exists but was not copied.
    fn rewrite(
        &mut self,
        source: &Source,
        followed: Option<&Includes>,
        answers: Answers,
    ) -> String {
        let (text, mut followed) = (source.text(), followed.cloned().unwrap_or_default());
        let mut directives = Vec::new();
        for (range, name, is_quoted) in written_includes(text) {
            let candidates = self.candidates(name, source.path().parent().filter(|_| is_quoted));
            let path = candidates.iter().find(|it| self.headers.contains_key(*it) || it.is_file());
            let header = path.and_then(|path| self.headers.get(path)).cloned();
            let carried_out = followed.range_mut(..range.end).next_back();
            match (carried_out.filter(|(_, it)| it.0 > range.start), header) {
                (Some((_, (_, known))), _) => {
                    *known = known.take().or(self.first_read(&candidates))
                }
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
                // A header of the C library, which a replay repairs as the application's build did.
                None if written_includes(&text[start..end]).next().is_some() => {}
                // A macro names an include-once header that has been included already.
                None => directives.push((start..end, String::new())),
            }
        }
        for (range, directive) in &mut directives {
            directive.extend(text[range.clone()].matches('\n'));
        }
        for (start, (end, is_there)) in answers {
            let splices = "\\\n".repeat(text[start..end].matches('\n').count());
            directives.push((start..end, format!(" {}{splices}", u8::from(is_there))));
        }
        directives.sort_by_key(|(range, _)| range.start);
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

/// `edits` are sorted, and do not overlap.
fn edited(text: &str, edits: Vec<(Range<usize>, String)>) -> String {
    let mut text = text.to_owned();
    edits.into_iter().rev().for_each(|(range, new)| text.replace_range(range, &new));
    text
}

#[cfg(test)]
mod tests {
    use clinic_syntax::Overlay;

    use super::*;

    #[test]
    fn a_header_cannot_be_copied_if_its_test_has_both_answers() {
        let read = |second: &str| {
            let headers = [("a.h", ""), ("b.h", ""), ("ask.h", "#if __has_include(NAME)\n#endif")];
            let ask = |name| format!("#undef NAME\n#define NAME <{name}>\n#include <ask.h>\n");
            let text = ask("a.h") + &ask(second);
            Sources::read(text.into(), "", Overlay::from_iter(headers), &Target::default())
        };
        assert_eq!(read("b.h").unwrap().units[0].files[1].1, "#if  1\n#endif");
        assert!(read("absent.h").is_err());
    }
}
