//! Renames in every program that shares the definition, open or not.

use std::collections::{HashMap, HashSet};

use clinic_ide::Site;
use clinic_rules::Includer;
use lsp_types::{RenameParams, TextEdit, WorkspaceEdit};

use super::answers::location;
use super::documents::{Documents, check};

/// The error is shown to the user.
pub(super) fn rename(
    documents: &mut Documents,
    params: RenameParams,
) -> Result<WorkspaceEdit, String> {
    let RenameParams { text_document_position_params: about, new_name, .. } = params;
    let (program, file, offset) = documents.at(&about).ok_or("there is no OpenCL C here")?;
    let view = documents.view(&program, file);
    let mut sites = view.rename(offset, &new_name)?;
    if let Some(Site { source, range }) = view.definition(offset).as_ref().map(Site::in_file) {
        let (home, mut programs) =
            (documents.workspace.canonical(source.path()), documents.programs());
        for includer in documents.neighbours.includers(&home) {
            let Includer::Program(path, _) = includer else { continue };
            let Ok(file) = documents.workspace.open(&path) else { continue };
            programs.extend(check(&mut documents.workspace, &mut documents.neighbours, &file).0);
        }
        for program in &programs {
            let Some((file, offset)) = program.locate(&home, range.start) else { continue };
            let view = documents.view(program, file);
            // A fragment on its own, or under other options, may not reach the definition.
            if view.definition(offset).is_some() {
                sites.extend(view.rename(offset, &new_name)?);
            }
        }
    }
    let (mut changes, mut seen) = (HashMap::<_, Vec<_>>::new(), HashSet::new());
    for site in &sites {
        let written = site.in_file();
        if written.source.text().get(written.range.clone())
            != site.source.text().get(site.range.clone())
        {
            return Err(
                "the host program builds this name from pieces, so it cannot be renamed everywhere"
                    .to_owned(),
            );
        }
        let place = location(documents, site);
        if seen.insert(place.clone()) {
            changes
                .entry(place.uri)
                .or_default()
                .push(TextEdit { range: place.range, new_text: new_name.clone() });
        }
    }
    Ok(WorkspaceEdit { changes: Some(changes), ..Default::default() })
}
