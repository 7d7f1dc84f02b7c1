//! The open documents, and the program that each is part of.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use clinic_ide::View;
use clinic_project::{Checked, Checker, Input, Neighbours, Overrides};
use clinic_rules::Examination;
use clinic_syntax::{Disk, InclusionId, Source, Workspace};
use lsp_types::{
    Position, TextDocumentContentChangeEvent as Change, TextDocumentPositionParams, Uri,
};

use super::places;

pub(super) struct Documents {
    /// Its drafts are the documents' texts.
    pub(super) workspace: Workspace,
    /// By their real paths.
    pub(super) open: BTreeMap<PathBuf, Document>,
    /// What includes what, as the files were saved.
    pub(super) neighbours: Neighbours,
    /// A file on disk may have changed since the programs were examined.
    may_be_stale: bool,
}

pub(super) struct Document {
    pub(super) uri: Uri,
    pub(super) version: i32,
    pub(super) source: Rc<Source>,
    /// The programs that the document is, embeds or is included in. `None` until they are needed.
    programs: Option<Vec<Rc<CheckedProgram>>>,
    /// Why `clinic.toml` was not used.
    pub(super) trouble: Option<String>,
}

pub(super) struct CheckedProgram {
    pub(super) checked: Checked,
    /// By their real paths, each with the first inclusion that has its text.
    pub(super) files: BTreeMap<PathBuf, (InclusionId, Rc<Source>)>,
}

impl Default for Documents {
    fn default() -> Self {
        Self {
            workspace: Workspace::new(Disk),
            open: BTreeMap::new(),
            neighbours: Neighbours::default(),
            may_be_stale: false,
        }
    }
}

impl Documents {
    /// An open document keeps its path, even if its file comes or goes.
    pub(super) fn path(&self, uri: &Uri) -> PathBuf {
        let known = self.open.iter().find(|(_, document)| document.uri == *uri);
        known.map_or_else(|| self.workspace.canonical(&places::path(uri)), |(path, _)| path.clone())
    }

    /// An open document keeps the name that the editor gave it.
    pub(super) fn uri(&self, path: &Path) -> Uri {
        let path = self.workspace.canonical(path);
        match self.open.get(&path) {
            Some(document) => document.uri.clone(),
            None => places::uri(&path),
        }
    }

    pub(super) fn change(&mut self, uri: Uri, version: i32, changes: Vec<Change>) {
        let Some(document) = self.open.get(&self.path(&uri)) else { return };
        let source = changes.into_iter().fold(document.source.clone(), |source, change| {
            read(
                &uri,
                match change {
                    Change::TextDocumentContentChangeWholeDocument(whole) => whole.text,
                    Change::TextDocumentContentChangePartial(part) => {
                        let [start, end] = [part.range.start, part.range.end]
                            .map(|at| places::offset(&source, at));
                        let lead = if part.range.start == Position::default() {
                            ""
                        } else {
                            source.lead_in_buffer()
                        };
                        let kept = if part.range.end == Position::default() {
                            source.lead_in_buffer()
                        } else {
                            ""
                        };
                        [
                            lead,
                            &source.text()[..start],
                            &part.text,
                            kept,
                            &source.text()[end.max(start)..],
                        ]
                        .concat()
                    }
                },
            )
        });
        self.replace(uri, version, source);
    }

    pub(super) fn open(&mut self, uri: Uri, version: i32, text: String) {
        let source = read(&uri, text);
        self.replace(uri, version, source);
    }

    fn replace(&mut self, uri: Uri, version: i32, source: Rc<Source>) {
        let path = self.path(&uri);
        // A new file may be the header that another program lacks.
        if !self.open.contains_key(&path) && !path.exists() {
            self.forget_programs();
        }
        self.forget_programs_with(&path);
        self.workspace.drafts.insert(path.clone(), source.clone());
        self.open.insert(path, Document { uri, version, source, programs: None, trouble: None });
    }

    pub(super) fn close(&mut self, uri: &Uri) {
        let path = self.path(uri);
        self.open.remove(&path);
        self.workspace.drafts.remove(&path);
        self.forget_programs_with(&path);
    }

    pub(super) fn forget_programs(&mut self) {
        self.neighbours = Neighbours::default();
        self.may_be_stale = true;
        self.open.values_mut().for_each(|document| document.programs = None);
    }

    fn forget_programs_with(&mut self, path: &Path) {
        self.may_be_stale = true;
        for document in self.open.values_mut() {
            let is_its_own = self.workspace.canonical(document.source.path()) == path;
            document
                .programs
                .take_if(|all| is_its_own || all.iter().any(|it| it.files.contains_key(path)));
        }
    }

    /// The programs of all open documents.
    pub(super) fn programs(&mut self) -> Vec<Rc<CheckedProgram>> {
        if std::mem::take(&mut self.may_be_stale) {
            self.workspace.refresh();
        }
        for document in self.open.values_mut().filter(|document| document.programs.is_none()) {
            let (programs, trouble) =
                check(&mut self.workspace, &mut self.neighbours, &document.source);
            (document.programs, document.trouble) = (Some(programs), trouble);
        }
        self.open
            .values()
            .flat_map(|document| document.programs.iter().flatten().cloned())
            .collect()
    }

    /// A header seldom stands alone, so it is read as part of an open file that includes it.
    pub(super) fn programs_of(&mut self, path: &Path) -> Vec<Rc<CheckedProgram>> {
        self.programs();
        let includes_it = |it: &Rc<CheckedProgram>| {
            it.files.get(path).is_some_and(|(file, _)| *file != InclusionId::MAIN)
        };
        let own = |this: &Self| this.open.get(path).and_then(|it| it.programs.clone());
        let main = |it: &CheckedProgram| self.workspace.canonical(it.checked.source.path());
        let mut includers =
            Vec::from_iter(self.open.values().flat_map(|it| it.programs.iter().flatten()).cloned());
        includers.retain(|it| {
            includes_it(it) && self.open.get(&main(it)).is_some_and(|document| document.has(it))
        });
        match includers.into_iter().max_by_key(|program| program.files.len()) {
            Some(includer) => vec![includer],
            None => own(self).unwrap_or_default(),
        }
    }

    /// The program at a place in a document, with the inclusion and the offset in that.
    pub(super) fn at(
        &mut self,
        about: &TextDocumentPositionParams,
    ) -> Option<(Rc<CheckedProgram>, InclusionId, usize)> {
        let path = self.path(&about.text_document.uri);
        self.programs_of(&path).into_iter().find_map(|program| {
            let (file, offset) = program
                .locate(&path, places::offset(&program.files.get(&path)?.1, about.position))?;
            Some((program, file, offset))
        })
    }

    pub(super) fn view<'a>(&'a self, program: &'a CheckedProgram, file: InclusionId) -> View<'a> {
        let Examination { unit, options, .. } = &program.checked.examination;
        View {
            unit,
            symbols: &self.workspace.symbols,
            options,
            target: &program.checked.input.targets[0],
            file,
        }
    }
}

impl Document {
    fn has(&self, program: &Rc<CheckedProgram>) -> bool {
        self.programs.iter().flatten().any(|own| Rc::ptr_eq(own, program))
    }
}

fn read(uri: &Uri, text: String) -> Rc<Source> {
    Rc::new(Source::of_buffer(places::path(uri), &text))
}

/// Also tells why the settings of `clinic.toml` could not be used.
pub(super) fn check(
    workspace: &mut Workspace,
    neighbours: &mut Neighbours,
    file: &Rc<Source>,
) -> (Vec<Rc<CheckedProgram>>, Option<String>) {
    let mut checker = Checker::new(workspace, neighbours);
    let configured = Input::new(file.path(), &Overrides::default()).and_then(|input| {
        let mut programs = checker.check(&input, file)?;
        programs
            .iter_mut()
            .filter(|_| input.settings.is_excluded)
            .for_each(|it| it.reports.clear());
        Ok(programs)
    });
    let trouble = configured.as_ref().err().map(|trouble| format!("{trouble:#}"));
    let programs =
        configured.or_else(|_| checker.check(&Input::without_settings(file.path()), file));
    (
        programs
            .into_iter()
            .flatten()
            .map(|it| Rc::new(CheckedProgram::new(it, workspace)))
            .collect(),
        trouble,
    )
}

impl CheckedProgram {
    fn new(checked: Checked, workspace: &Workspace) -> Self {
        let mut files = BTreeMap::new();
        let inclusions = checked.examination.unit.source.map.inclusions();
        for (id, inclusion) in inclusions.filter(|&(id, _)| id >= InclusionId::MAIN) {
            for file in inclusion.source.files() {
                files.entry(workspace.canonical(file.path())).or_insert((id, file.clone()));
            }
        }
        Self { checked, files }
    }

    pub(super) fn map(&self) -> &clinic_syntax::SourceMap {
        &self.checked.examination.unit.source.map
    }

    pub(super) fn source(&self, file: InclusionId) -> &Rc<Source> {
        &self.map()[file].source
    }

    /// The inclusion that has the byte at `offset` of a file, and the offset in that.
    pub(super) fn locate(&self, path: &Path, offset: usize) -> Option<(InclusionId, usize)> {
        let (inclusion, file) = self.files.get(path)?;
        match self.source(*inclusion).embedding() {
            Some(embedding) => {
                Some((*inclusion, embedding.offset_of(|it| it.path() == file.path(), offset)?))
            }
            None => Some((*inclusion, offset)),
        }
    }
}
