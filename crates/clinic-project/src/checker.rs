//! Checks a file as part of the program that a driver would get.
//!
//! Text is first examined as it stands. Only if it uses names that it does not declare is the project
//! searched for the rest: a recording that holds it, a program that includes it, fragments that declare
//! those names, and last the macros that a host defines, whose values stay unknown.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Context;
use clinic_embedded::{Content, Definitions, Flaw, Program, defines_kernel};
use clinic_report::{Place, Report, Safety, Severity};
use clinic_rules::Includer;
use clinic_sema::codes::{UNDECLARED, UNKNOWN_MEMBER};
use clinic_syntax::codes::{ERROR_DIRECTIVE, MISSING_INCLUDE, NOT_CHECKED};
use clinic_syntax::embedding::Embedding;
use clinic_syntax::{InclusionId, Source, Workspace, token_texts};

use crate::part::Current;
use crate::recording::{shortened, texts_of};
use crate::surroundings::Surroundings;
use crate::survey::Survey;
use crate::{Checked, Input, Neighbours};

/// How many of the programs that name a file in an `#include` are tried, until one reaches it.
const INCLUDERS: usize = 16;
/// How many fragments may be put before one.
const FRAGMENTS: usize = 64;
/// The check of a program stops after some undeclared names, so it is repeated to find more.
const ROUNDS: usize = 16;

const HELP: &str = "`clinic run --check` checks the program as it is built";
const RECORD_AGAIN: &str = "delete this recording, and make a new one with `clinic run --record`";

pub struct Checker<'a> {
    workspace: &'a mut Workspace,
    neighbours: &'a mut Neighbours,
    /// A recording is one build of many, so no repair may rest on it.
    pub(crate) uses_recordings: bool,
    /// For the file that is being checked, once it is needed: the recording of each of its programs.
    recorded: Option<HashMap<usize, PathBuf>>,
}

/// What the host program may add to a kernel's source when it runs.
#[derive(Default)]
struct HostAdditions {
    definitions: Definitions,
    has_unseen_code: bool,
    /// The words of the host's own code, from which it may make the names of macros.
    words: BTreeSet<String>,
}

impl<'a> Checker<'a> {
    pub fn new(workspace: &'a mut Workspace, neighbours: &'a mut Neighbours) -> Self {
        Self { workspace, neighbours, uses_recordings: true, recorded: None }
    }

    /// The programs that `file` is, holds, or is part of.
    pub fn check(&mut self, input: &Input, file: &Rc<Source>) -> anyhow::Result<Vec<Checked>> {
        if let Some(recording) = &input.recording {
            let (source, lapses) = recording.reassemble(file, self.workspace);
            let mut checked = input.examine(self.workspace, &source);
            checked.reports.extend(lapses.iter().filter_map(|lapse| {
                let message = format!("the current source is not checked: {lapse}");
                not_checked(input, Place::new(file, 0..0, ""), message, RECORD_AGAIN)
            }));
            return Ok(vec![checked]);
        }
        self.recorded = None;
        let mut programs = self.programs(input, file)?;
        for checked in &mut programs {
            if checked.reports.iter().any(|report| report.fix == Some(Safety::Safe)) {
                let surroundings =
                    self.surroundings(checked, file, Surroundings::need_survey(checked));
                surroundings.review(&mut checked.reports);
            }
        }
        Ok(programs)
    }

    /// Without `may_survey`, the project's other files are not read.
    pub(crate) fn surroundings(
        &mut self,
        checked: &Checked,
        file: &Source,
        may_survey: bool,
    ) -> Surroundings {
        let path = self.workspace.canonical(file.path());
        let may_survey = may_survey && !checked.input.is_standard_input();
        Surroundings::new(checked, &path, may_survey.then(|| self.neighbours.survey(&path)))
    }

    /// The texts that `clinic.toml` puts before the file of `input`, whose canonical path is `file`.
    pub(crate) fn earlier(&self, input: &Input, file: &Path) -> anyhow::Result<Vec<Rc<Source>>> {
        let parents =
            input.settings.parents.iter().take_while(|it| self.workspace.canonical(it) != file);
        let parents =
            parents.map(|parent| self.open(parent)).collect::<anyhow::Result<Vec<_>>>()?;
        Ok(parents.iter().flat_map(texts_of).collect())
    }

    fn programs(&mut self, input: &Input, file: &Rc<Source>) -> anyhow::Result<Vec<Checked>> {
        let path = self.workspace.canonical(file.path());
        let content = Content::of(file);
        let parents = Vec::from_iter(
            input.settings.parents.iter().filter(|it| self.workspace.canonical(it) != path),
        );
        if let [parent] = parents[..]
            && let Some(checked) = self.inside(parent, &path)?
        {
            return Ok(vec![checked]);
        }
        let earlier = self.earlier(input, &path)?;
        Ok(match content {
            Content::Plain => vec![self.plain(input, file, &earlier)?],
            Content::Wrapped(program) => {
                vec![self.embedded(input, file, 0, &program, &earlier, true)?]
            }
            Content::Strings(programs) => {
                let check = |(number, program)| {
                    self.embedded(input, file, number, program, &earlier, false)
                };
                programs.iter().enumerate().map(check).collect::<anyhow::Result<_>>()?
            }
        })
    }

    fn open(&self, path: &Path) -> anyhow::Result<Rc<Source>> {
        self.workspace
            .open(path)
            .with_context(|| format!("cannot read the parent {}", path.display()))
    }

    fn plain(
        &mut self,
        input: &Input,
        file: &Rc<Source>,
        earlier: &[Rc<Source>],
    ) -> anyhow::Result<Checked> {
        let path = self.workspace.canonical(file.path());
        let mut checked = input.examine(self.workspace, &joined(earlier, file));
        let lacks_header = checked.reports.iter().any(|report| report.code == MISSING_INCLUDE.name);
        if (lacks_header || !checked.undeclared.is_empty()) && !input.is_standard_input() {
            let survey = self.neighbours.survey(&path);
            if let Some(recorded) = self.in_recording(&survey, file, 0)? {
                return Ok(recorded);
            }
            let includers = if lacks_header { Vec::new() } else { self.includers(&path) };
            for includer in &includers {
                if let Some(inside) = self.inside(includer, &path)? {
                    return Ok(inside);
                }
            }
            if let Some(includer) = includers.first().filter(|_| !defines_kernel(file.text())) {
                let reason = format!("{} includes it only under other options", includer.display());
                return Ok(given_up(checked, Place::new(file, 0..0, ""), &reason));
            }
            checked = self.with_macros_of_hosts(checked, &survey);
        }
        Ok(if earlier.is_empty() { checked } else { self.restricted_to(checked, &path) })
    }

    /// Options that the user gives are taken for the whole string that the host passes.
    fn with_macros_of_hosts(&mut self, checked: Checked, survey: &Survey) -> Checked {
        if !checked.input.options().is_empty() {
            return checked;
        }
        let definitions =
            Definitions { names: survey.definitions().names.clone(), has_computed_names: false };
        self.excuse_host_names(checked, &HostAdditions { definitions, ..HostAdditions::default() })
    }

    /// `number` tells it from the other programs of `file`.
    fn embedded(
        &mut self,
        input: &Input,
        file: &Rc<Source>,
        number: usize,
        program: &Program,
        earlier: &[Rc<Source>],
        is_fragment: bool,
    ) -> anyhow::Result<Checked> {
        let (path, mut source) =
            (self.workspace.canonical(file.path()), joined(earlier, &program.source));
        if is_fragment || program.has_unseen_code {
            source = Rc::new(source.with_host_names(BTreeSet::new()));
        }
        let mut checked = input.examine(self.workspace, &source);
        if let Some(Flaw { offset, cause }) = program.flaw {
            return Ok(given_up(checked, Place::new(&program.source, offset..offset, ""), cause));
        }
        let has = |checked: &Checked, code: &str| {
            checked.reports.iter().position(|it| it.code == code && it.is_error())
        };
        let lacks_header =
            has(&checked, MISSING_INCLUDE.name).filter(|_| !input.options().contains("-I"));
        if !checked.undeclared.is_empty()
            || program.is_incomplete
            || lacks_header.is_some()
            || has(&checked, ERROR_DIRECTIVE.name).is_some()
        {
            let survey = self.neighbours.survey(&path);
            if let Some(recorded) = self.in_recording(&survey, file, number)? {
                return Ok(Checked { unseen: program.unseen, ..recorded });
            }
            if program.is_incomplete {
                return Ok(given_up(
                    checked,
                    Place::new(&program.source, 0..0, ""),
                    "its braces do not match, so it is only a part of a program",
                ));
            }
            if let Some(Report { place: Some(place), message, .. }) =
                lacks_header.map(|index| checked.reports[index].clone())
            {
                return Ok(given_up(
                    checked,
                    place,
                    &format!("Clinic {message}; name its folder with `-I`"),
                ));
            }
            if is_fragment {
                checked = self.with_fragments(checked, &survey, &path);
            }
            let mut additions = HostAdditions {
                definitions: Definitions::in_host(file.text()),
                has_unseen_code: program.has_unseen_code,
                words: BTreeSet::new(),
            };
            additions.definitions.extend(survey.definitions());
            additions.definitions.names.extend(program.declared_beside.iter().cloned());
            let count = |text: &str, name: &str| {
                text.split(|it: char| !it.is_alphanumeric() && it != '_')
                    .filter(|&it| it == name)
                    .count()
            };
            let is_hosts = |name: &&String| {
                !is_fragment
                    && count(file.text(), name)
                        > token_texts(program.source.text()).filter(|it| it == *name).count()
            };
            additions.words = checked.undeclared.keys().filter(is_hosts).cloned().collect();
            checked = self.excuse_host_names(checked, &additions);
        }
        checked.unseen = program.unseen;
        Ok(if earlier.is_empty() && !is_fragment {
            checked
        } else {
            self.restricted_to(checked, &path)
        })
    }

    /// What is found in `file` when a recording of its program with this index is checked.
    fn in_recording(
        &mut self,
        survey: &Survey,
        file: &Rc<Source>,
        program: usize,
    ) -> anyhow::Result<Option<Checked>> {
        if !self.uses_recordings {
            return Ok(None);
        }
        let recorded =
            self.recorded.get_or_insert_with(|| recordings_of(file, survey, self.workspace));
        match recorded.get(&program).map(|text| shortened(text)) {
            Some(text) => self.inside(&text, &self.workspace.canonical(file.path())),
            None => Ok(None),
        }
    }

    /// Those with kernels, since the others are fragments themselves.
    fn includers(&mut self, file: &Path) -> Vec<PathBuf> {
        let programs =
            self.neighbours.includers(file).into_iter().filter_map(|includer| match includer {
                Includer::Program(path, _) => Some(shortened(&path)),
                Includer::Host => None,
            });
        programs
            .filter(|path| self.workspace.open(path).is_ok_and(|it| defines_kernel(it.text())))
            .take(INCLUDERS)
            .collect()
    }

    /// What is found in `file` when `parent` is checked. `None` if that does not take it in.
    fn inside(&mut self, parent: &Path, file: &Path) -> anyhow::Result<Option<Checked>> {
        let (input, text) = (Input::new(parent, &self.neighbours.overrides)?, self.open(parent)?);
        let sources = match &input.recording {
            Some(recording) if self.uses_recordings => {
                vec![recording.reassemble(&text, self.workspace).0]
            }
            Some(_) => Vec::new(),
            None => texts_of(&text),
        };
        for source in sources {
            let mut checked = input.examine(self.workspace, &source);
            if !checked.files().any(|it| self.workspace.canonical(it.path()) == file) {
                continue;
            }
            if !checked.undeclared.is_empty() && input.recording.is_none() {
                let survey = self.neighbours.survey(file);
                checked = self.with_macros_of_hosts(checked, &survey);
            }
            return Ok(Some(self.restricted_to(checked, file)));
        }
        Ok(None)
    }

    /// For each undeclared name that exactly one fragment declares, inserts that fragment before the part
    /// that uses the name.
    fn with_fragments(&mut self, mut checked: Checked, survey: &Survey, own: &Path) -> Checked {
        let (mut parts, mut files) = (vec![checked.source.clone()], vec![own.to_owned()]);
        while parts.len() <= FRAGMENTS {
            let wanted =
                checked.undeclared.iter().filter_map(|(name, used)| match survey.declarers(name) {
                    [only] if !files.contains(only) => Some((used.offset, only)),
                    _ => None,
                });
            let Some((offset, declarer)) = wanted.min() else { break };
            files.push(declarer.clone());
            let mut ends = parts.iter().scan(0, |end, part| {
                *end += part.text().len() + 1;
                Some(*end)
            });
            let user = ends.position(|end| offset < end).unwrap_or_default();
            let texts = self
                .workspace
                .open(&shortened(declarer))
                .map(|file| texts_of(&file))
                .unwrap_or_default();
            parts.splice(user..user, texts);
            let Some((last, earlier)) = parts.split_last() else { break };
            checked = checked.input.examine(self.workspace, &joined(earlier, last));
        }
        checked
    }

    /// Examines the program again, taking the names that the host may supply as declared. An error that the
    /// host may or may not cure becomes a warning.
    fn excuse_host_names(&mut self, mut checked: Checked, additions: &HostAdditions) -> Checked {
        let HostAdditions {
            definitions: Definitions { names: defined, has_computed_names },
            has_unseen_code,
            words,
        } = additions;
        let (mut names, mut doubted) = (BTreeSet::new(), BTreeSet::new());
        let decides_conditions = |checked: &Checked| {
            let is_hosts =
                |name: &String| defined.contains(name) || checked.source.leaves_to_host(name);
            *has_unseen_code || *has_computed_names || checked.tested.iter().any(is_hosts)
        };
        for _ in 0..ROUNDS {
            let known = names.len();
            for (name, used) in &checked.undeclared {
                let is_explained = checked.reports.iter().any(|it| {
                    it.code != UNDECLARED.name && it.message.contains(&format!("`{name}`"))
                });
                let may_be_computed = *has_computed_names
                    && (!name.contains(char::is_lowercase) || words.contains(name));
                if defined.contains(name)
                    || (used.is_in_skipped_text && decides_conditions(&checked))
                {
                    names.insert(name.clone());
                } else if (*has_unseen_code || may_be_computed) && !is_explained {
                    if used.has_near_match { &mut doubted } else { &mut names }
                        .insert(name.clone());
                }
            }
            if names.len() == known {
                break;
            }
            checked = checked
                .input
                .examine(self.workspace, &Rc::new(checked.source.with_host_names(names.clone())));
        }
        let decides_conditions = decides_conditions(&checked);
        for report in checked.reports.iter_mut().filter(|report| report.is_error()) {
            let is_doubted = match &*report.code {
                code if code == UNDECLARED.name => {
                    doubted.iter().any(|name| report.message.contains(&format!("`{name}`")))
                }
                code if code == UNKNOWN_MEMBER.name => {
                    *has_unseen_code && !report.message.contains("component")
                }
                code => code == ERROR_DIRECTIVE.name && decides_conditions,
            };
            if is_doubted {
                report.severity = Severity::Warning;
                report.notes.push("what the host adds to the program may cure this".to_owned());
            }
        }
        Checked { host_names: names, ..checked }
    }

    /// Keeps the findings that concern `file`. The program's other files are checked separately.
    fn restricted_to(&self, mut checked: Checked, file: &Path) -> Checked {
        let is_own =
            |place: &Place| self.workspace.canonical(Path::new(place.physical().0)) == file;
        let stopped = |report: &Report| clinic_syntax::codes::may_stop_checking(&report.code);
        checked.reports.retain(|report| {
            stopped(report) || report.place.iter().chain(&report.related).any(is_own)
        });
        checked
    }
}

impl Checked {
    /// Every file that the program's text comes from.
    pub fn files(&self) -> impl Iterator<Item = &Rc<Source>> {
        let inclusions = self
            .examination
            .unit
            .source
            .map
            .inclusions()
            .filter(|&(id, _)| id >= InclusionId::MAIN);
        inclusions.flat_map(|(_, inclusion)| inclusion.source.files())
    }
}

/// `last`, after each of `earlier` and a line end.
fn joined(earlier: &[Rc<Source>], last: &Rc<Source>) -> Rc<Source> {
    if earlier.is_empty() {
        return last.clone();
    }
    let mut whole = Embedding::default();
    for part in earlier {
        whole.push_source(part);
        let end = whole.segments().last().map(|last| (last.file.clone(), last.range.end));
        end.into_iter().for_each(|(file, end)| whole.push("\n", &file, end..end, None));
    }
    whole.push_source(last);
    Rc::new(Source::embedded(last.path(), whole).with_host_names(BTreeSet::new()))
}

/// By the index of each program of `file`, the text of the first recording that holds the program.
fn recordings_of(
    file: &Rc<Source>,
    survey: &Survey,
    workspace: &Workspace,
) -> HashMap<usize, PathBuf> {
    let (path, current) = (workspace.canonical(file.path()), LazyCell::new(|| Current::of(file)));
    let mut recorded = HashMap::new();
    for (text_path, recording) in survey.recordings() {
        for part in recording.parts().iter().filter(|part| part.is_from(&path)) {
            let text = workspace.open(text_path).ok().and_then(|text| recording.as_recorded(&text));
            if let Some((index, _)) = text.and_then(|text| part.successor(text.text(), &current)) {
                recorded.entry(index).or_insert_with(|| text_path.clone());
            }
        }
    }
    recorded
}

fn given_up(checked: Checked, place: Place, reason: &str) -> Checked {
    let warning =
        not_checked(&checked.input, place, format!("this is not checked: {reason}"), HELP);
    Checked { reports: warning.into_iter().collect(), is_given_up: true, ..checked }
}

/// `None` if the settings allow the warning.
fn not_checked(input: &Input, place: Place, message: String, help: &str) -> Option<Report> {
    let warning = Report::new(Severity::Warning, NOT_CHECKED, message).help(help);
    input.settings.at_its_level(&Report { place: Some(place), ..warning })
}
