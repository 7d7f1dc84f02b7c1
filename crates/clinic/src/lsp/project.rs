//! The files of a project that a rename may concern.

use std::path::{Path, PathBuf};

use clinic_os::folders::is_foreign;
use clinic_syntax::Source;

const PROGRAMS: &[&str] = &["cl", "ocl", "opencl"];
const HOSTS: &[&str] = &["c", "c++", "cc", "cpp", "cu", "cxx", "py", "pyw", "rs"];
/// Headers may belong to either side. Settings may hold `-D`.
const OTHERS: &[&str] = &["clh", "h", "hh", "hpp", "hxx", "inc", "inl", "toml"];

/// The sources in the project of `file`, or those beside it if no folder above is marked as a project's.
pub(super) fn sources(file: &Path) -> Vec<PathBuf> {
    let is_top = |folder: &&Path| [".git", "clinic.toml"].iter().any(|it| folder.join(it).exists());
    let top = file.ancestors().skip(1).find(is_top);
    let (mut folders, mut sources) =
        (Vec::from_iter(top.or(file.parent()).map(Path::to_owned)), Vec::new());
    while let Some(folder) = folders.pop() {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        for entry in entries.filter(|it| !it.file_name().as_encoded_bytes().starts_with(b".")) {
            let path = entry.path();
            if entry.file_type().is_ok_and(|it| it.is_dir()) {
                folders.extend((top.is_some() && !is_foreign(&path)).then_some(path));
            } else if [PROGRAMS, HOSTS, OTHERS].iter().any(|it| ends_in(&path, it))
                && path.is_file()
            {
                sources.push(path);
            }
        }
    }
    sources.sort();
    sources
}

pub(super) fn is_named_as_program(path: &Path) -> bool {
    ends_in(path, PROGRAMS)
}

pub(super) fn is_named_as_host(path: &Path) -> bool {
    ends_in(path, HOSTS)
}

/// Whether `program` is made of strings in `file`, and not of the whole of that.
pub(super) fn is_host(file: &Source, program: &Source) -> bool {
    let mut segments = program.embedding().into_iter().flat_map(|it| it.segments());
    program.embedding().is_some()
        && !segments.any(|it| it.file.path() == file.path() && it.range.len() == file.text().len())
}

fn ends_in(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|own| endings.iter().any(|it| own.eq_ignore_ascii_case(it)))
}
