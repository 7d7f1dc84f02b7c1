//! Renames in every program of the project that shares an edited place, open or not.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use clinic_ide::{Renaming, Site, Uses, unread_in_host, whole_words};
use clinic_rules::Includer;
use clinic_syntax::{InclusionId, Source, token_texts};
use lsp_types::{RenameParams, TextEdit, WorkspaceEdit};

use super::answers::location;
use super::documents::{CheckedProgram, Documents, check};
use super::project::{self, is_named_as_program};

/// A canonical path, and an offset in that file.
type Spot = (PathBuf, usize);

struct Rename<'a> {
    documents: &'a mut Documents,
    old: String,
    new: &'a str,
    sites: BTreeMap<Spot, Site>,
    /// The programs that may be concerned, and the files that they were found in.
    programs: Vec<Rc<CheckedProgram>>,
    checked: BTreeSet<PathBuf>,
    /// The programs in which something has been renamed, each with the scope of a local name.
    renamed: Vec<(Rc<CheckedProgram>, Option<Site>)>,
}

/// The error is shown to the user.
pub(super) fn rename(
    documents: &mut Documents,
    params: RenameParams,
) -> Result<WorkspaceEdit, String> {
    let RenameParams { text_document_position_params: about, new_name, .. } = params;
    let (program, file, offset) = documents.at(&about).ok_or("there is no OpenCL C here")?;
    let view = documents.view(&program, file);
    let renaming = view.rename(offset, &new_name)?;
    let definition = view.definition(offset).ok_or("there is nothing here to rename")?;
    let (old, home) = (definition.text().to_owned(), spot(documents, &definition).0);
    let (is_local, is_optional_macro) = (renaming.scope.is_some(), renaming.is_optional_macro);
    let mut rename = Rename {
        programs: documents.programs(),
        checked: documents.open.keys().cloned().collect(),
        documents,
        old,
        new: &new_name,
        sites: BTreeMap::new(),
        renamed: Vec::new(),
    };
    rename.add(&program, renaming)?;
    if !is_local {
        rename.search_project(&home, is_optional_macro)?;
    }
    rename.spread()?;
    rename.check_host_strings()?;
    if !is_local {
        rename.check_other_programs(&definition)?;
    }
    let mut changes = HashMap::<_, Vec<_>>::new();
    for site in rename.sites.values() {
        let place = location(rename.documents, site);
        let edit = TextEdit { range: place.range, new_text: new_name.clone() };
        changes.entry(place.uri).or_default().push(edit);
    }
    Ok(WorkspaceEdit { changes: Some(changes), ..Default::default() })
}

fn spot(documents: &Documents, site: &Site) -> Spot {
    let Site { source, range } = site.in_file();
    (documents.workspace.canonical(source.path()), range.start)
}

fn has_kernel(source: &Source) -> bool {
    token_texts(source.text()).any(|it| it == "kernel" || it == "__kernel")
}

impl Rename<'_> {
    fn add(&mut self, program: &Rc<CheckedProgram>, renaming: Renaming) -> Result<(), String> {
        for site in renaming.sites {
            if site.in_file().text() != self.old {
                let reason = "the host program builds this name from pieces";
                return Err(format!("{reason}, so it cannot be renamed everywhere"));
            }
            self.sites.insert(spot(self.documents, &site), site);
        }
        self.renamed.push((program.clone(), renaming.scope));
        Ok(())
    }

    fn add_programs_of(&mut self, path: &Path) {
        let Documents { workspace, neighbours, .. } = &mut *self.documents;
        if self.checked.insert(workspace.canonical(path))
            && let Ok(file) = workspace.open(path)
        {
            self.programs.extend(check(workspace, neighbours, &file).0);
        }
    }

    /// No `#include` leads from a definition to the fragments that a host joins with it, so each file
    /// that has the name is looked at.
    fn search_project(&mut self, home: &Path, is_optional_macro: bool) -> Result<(), String> {
        let (old, header) =
            (self.old.clone(), home.file_name().unwrap_or_default().to_string_lossy());
        for path in project::sources(home) {
            let Ok(source) = self.documents.workspace.open(&path) else { continue };
            let (text, at) =
                (source.text(), |start| Site { source: source.clone(), range: start..start });
            let options = [format!("-D{old}"), format!("-D {old}"), format!("\"#define {old}")];
            let option = options.iter().find_map(|it| whole_words(text, it).next());
            if let Some(start) = option.filter(|_| is_optional_macro && !is_named_as_program(&path))
            {
                return Err(format!("the host may define `{old}` too, at {}", at(start).line()));
            }
            let Some(start) = whole_words(text, &old).next() else { continue };
            if is_named_as_program(&path) || text.contains("kernel") {
                self.add_programs_of(&path);
            }
            let includes_home = |line: &str| {
                token_texts(line).take(2).eq(["#", "include"])
                    && whole_words(line, &header).next().is_some()
            };
            let joins_both = |it: &Rc<CheckedProgram>| {
                it.files.contains_key(&path) && it.files.contains_key(home)
            };
            if project::is_named_as_host(&path)
                && text.lines().any(includes_home)
                && !self.programs.iter().any(joins_both)
            {
                return Err(format!(
                    "the host includes {header} too, and has `{old}` at {}",
                    at(start).line()
                ));
            }
        }
        Ok(())
    }

    /// A program that compiles an edited place needs the rename in its other files too.
    fn spread(&mut self) -> Result<(), String> {
        let mut followed = BTreeSet::new();
        let mut known = 0;
        while self.sites.len() > known {
            known = self.sites.len();
            let edited = BTreeSet::from_iter(self.sites.keys().map(|(path, _)| path.clone()));
            for path in &edited {
                for includer in self.documents.neighbours.includers(path) {
                    if let Includer::Program(path, _) = includer {
                        self.add_programs_of(&path);
                    }
                }
            }
            let programs = self.programs.clone().into_iter().enumerate();
            for (index, program) in
                programs.filter(|(_, it)| edited.iter().any(|path| it.files.contains_key(path)))
            {
                for used in self.uses(&program).read {
                    let place = spot(self.documents, &used);
                    if !self.sites.contains_key(&place)
                        || followed.contains(&(index, place.clone()))
                    {
                        continue;
                    }
                    let Some((file, offset)) = program.locate(&place.0, place.1) else { continue };
                    let view = self.documents.view(&program, file);
                    if view.definition(offset).is_none() && self.is_part_of_renamed(&program) {
                        continue;
                    }
                    let renaming = view.rename(offset, self.new).map_err(|reason| {
                        format!("{reason}, in {}", program.checked.source.path().display())
                    })?;
                    followed
                        .extend(renaming.sites.iter().map(|it| (index, spot(self.documents, it))));
                    self.add(&program, renaming)?;
                }
            }
        }
        Ok(())
    }

    fn uses(&self, program: &CheckedProgram) -> Uses {
        self.documents.view(program, InclusionId::MAIN).uses(&self.old)
    }

    /// Whether it is a header or a fragment on its own, and a renamed program has taken it in.
    fn is_part_of_renamed(&self, program: &CheckedProgram) -> bool {
        let main = self.documents.workspace.canonical(program.checked.source.path());
        let is_other = |it: &CheckedProgram| !std::ptr::eq(it, program);
        self.renamed.iter().any(|(it, _)| is_other(it) && it.files.contains_key(&main))
    }

    fn check_host_strings(&self) -> Result<(), String> {
        let programs = Vec::from_iter(self.programs.iter().map(|it| it.checked.source.clone()));
        for (program, scope) in &self.renamed {
            let own = &program.checked.source;
            for host in own.files().into_iter().filter(|it| project::is_host(it, own)) {
                let find = |name| unread_in_host(host, name, own, &programs, scope.as_ref());
                if let Some(site) = find(&self.old).or_else(|| find(self.new)) {
                    return Err(format!(
                        "`{}` at {} is in text that the host may add to this program, and that cannot be analysed",
                        site.text(),
                        site.line()
                    ));
                }
            }
        }
        Ok(())
    }

    /// Fails if a program in which nothing was renamed may still use `definition`.
    fn check_other_programs(&self, definition: &Site) -> Result<(), String> {
        let home = spot(self.documents, definition);
        // A text with kernels of its own is seldom put before another.
        let file = definition.in_file().source;
        let may_be_joined = !has_kernel(if project::is_host(&file, &definition.source) {
            &definition.source
        } else {
            &file
        });
        for program in &self.programs {
            let main = &program.checked.source;
            let may_be_hosts = main.embedding().is_none() && !is_named_as_program(main.path());
            if may_be_hosts
                || self.renamed.iter().any(|(it, _)| Rc::ptr_eq(it, program))
                || self.is_part_of_renamed(program)
            {
                continue;
            }
            let uses = self.uses(program);
            let missed = match program.locate(&home.0, home.1) {
                Some(_) => {
                    let known =
                        BTreeSet::from_iter(uses.read.iter().map(|it| spot(self.documents, it)));
                    let is_missed =
                        |place: Spot| !known.contains(&place) && !self.sites.contains_key(&place);
                    uses.written
                        .into_iter()
                        .find(|it| is_missed(spot(self.documents, it)))
                        .or(uses.undeclared)
                }
                None => uses.undeclared.filter(|_| may_be_joined),
            };
            if let Some(site) = missed {
                return Err(format!(
                    "`{}` at {} may refer to the same thing, but its program does not reach the definition; give it a `parent` or options in clinic.toml",
                    self.old,
                    site.line()
                ));
            }
        }
        Ok(())
    }
}
