//! Names for the files of a run, such as its trace. In an attached folder each process is a run.

use std::path::{Path, PathBuf};

use clinic_os::files::is_stream;

/// `trace.json` becomes `trace-LABEL.json`.
pub(super) fn labelled(path: &Path, label: &str) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{label}"));
    path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default())
}

/// Adds the program's name and process id to each file's name, and a counter if an earlier process had the
/// same id.
pub(super) fn set_apart(mut files: Vec<&mut PathBuf>, program: &Path, process: u32) {
    files.retain(|path| !is_stream(path));
    let first = format!("{}-{process}", program.file_stem().unwrap_or_default().display());
    let (mut label, mut count) = (first.clone(), 1);
    while files.iter().any(|path| labelled(path, &label).symlink_metadata().is_ok()) {
        count += 1;
        label = format!("{first}-{count}");
    }
    files.into_iter().for_each(|path| *path = labelled(path, &label));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_that_comes_again_replaces_no_file() {
        let place = tempfile::tempdir().unwrap();
        let at = |name: &str| place.path().join(name);
        let named = || {
            let mut files = [at("a.b.json"), at("report"), "-".into()];
            set_apart(files.iter_mut().collect(), "tools/editor.exe".as_ref(), 7);
            files
        };
        assert_eq!(named(), [at("a.b-editor-7.json"), at("report-editor-7"), "-".into()]);
        std::fs::write(at("report-editor-7"), "").unwrap();
        assert_eq!(named(), [at("a.b-editor-7-2.json"), at("report-editor-7-2"), "-".into()]);
    }
}
