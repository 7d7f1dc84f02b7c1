//! The open documents, and the program that each is part of.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use clinic_ide::View;
use clinic_project::{Input, Neighbours, Overrides};
use clinic_report::Report;
use clinic_rules::Examination;
use clinic_syntax::{Disk, InclusionId, Source, Workspace};
use lsp_types::{TextDocumentContentChangeEvent as Change, Uri};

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
    /// The document taken as a whole program. `None` until that is needed.
    program: Option<Rc<CheckedProgram>>,
}

pub(super) struct CheckedProgram {
    pub(super) input: Input,
    pub(super) reports: Vec<Report>,
    /// For the first of the targets.
    examination: Examination,
    /// The first reading of each file, by its real path.
    pub(super) files: BTreeMap<PathBuf, InclusionId>,
    /// Why `clinic.toml` was not used.
    pub(super) trouble: Option<String>,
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
                        [&source.text()[..start], &part.text, &source.text()[end.max(start)..]]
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
        self.open.insert(path, Document { uri, version, source, program: None });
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
        self.open.values_mut().for_each(|document| document.program = None);
    }

    fn forget_programs_with(&mut self, path: &Path) {
        self.may_be_stale = true;
        for document in self.open.values_mut() {
            document.program.take_if(|program| program.files.contains_key(path));
        }
    }

    /// The program of each open document.
    pub(super) fn programs(&mut self) -> Vec<Rc<CheckedProgram>> {
        if std::mem::take(&mut self.may_be_stale) {
            self.workspace.refresh();
        }
        let programs = self.open.values_mut().map(|Document { source, program, .. }| {
            program
                .get_or_insert_with(|| Rc::new(CheckedProgram::new(&mut self.workspace, source)))
                .clone()
        });
        programs.collect()
    }

    /// A header seldom stands alone, so it is read as part of an open file that includes it.
    pub(super) fn program_of(&mut self, path: &Path) -> Option<Rc<CheckedProgram>> {
        let holders =
            self.programs().into_iter().filter(|program| program.files.contains_key(path));
        holders
            .max_by_key(|program| (program.files[path] != InclusionId::MAIN, program.files.len()))
    }

    pub(super) fn view<'a>(&'a self, program: &'a CheckedProgram, file: InclusionId) -> View<'a> {
        let Examination { unit, options, .. } = &program.examination;
        View {
            unit,
            symbols: &self.workspace.symbols,
            options,
            target: &program.input.targets[0],
            file,
        }
    }
}

/// Lines may end in a carriage return alone, which only decoding allows for.
fn read(uri: &Uri, text: String) -> Rc<Source> {
    let path = places::path(uri);
    let decoded = Source::decode(&path, text.clone().into_bytes());
    Rc::new(decoded.unwrap_or_else(|_| Source::new(path, text)))
}

impl CheckedProgram {
    fn new(workspace: &mut Workspace, source: &Rc<Source>) -> Self {
        let (input, trouble) = match Input::new(source.path(), &Overrides::default()) {
            Ok(input) => (input, None),
            Err(trouble) => (Input::without_settings(source.path()), Some(format!("{trouble:#}"))),
        };
        let (mut reports, examination) = input.examine(workspace, source);
        if input.settings.is_excluded {
            reports.clear();
        }
        let mut files = BTreeMap::new();
        for (id, inclusion) in
            examination.unit.source.map.inclusions().filter(|&(id, _)| id >= InclusionId::MAIN)
        {
            files.entry(workspace.canonical(inclusion.source.path())).or_insert(id);
        }
        Self { input, reports, examination, files, trouble }
    }

    pub(super) fn map(&self) -> &clinic_syntax::SourceMap {
        &self.examination.unit.source.map
    }

    pub(super) fn source(&self, file: InclusionId) -> &Rc<Source> {
        &self.map()[file].source
    }
}
