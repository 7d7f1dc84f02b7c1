//! Finds the loaders that a command may come to use, without running it.
//!
//! A path is a lead if the command line, the environment or the start of a program or script spells it.
//! Each lead gives a folder and perhaps the prefix of an installation, where a few patterns are tried. A
//! loader that nothing leads to is missed.

use std::collections::BTreeSet;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use clinic_os::path::from_bytes;

use crate::{Environment, Loader};

const NAME: &str = "libOpenCL";

/// Relative to a folder. A part has at most one `*`.
const PATTERNS: [&str; 10] = [
    "libOpenCL.so.1",
    "libOpenCL.so",
    "lib/libOpenCL.so.1",
    "lib64/libOpenCL.so.1",
    "lib/*-linux-gnu/libOpenCL.so.1",
    // Where wheels keep the libraries that they bundle.
    "*.libs/libOpenCL*",
    "lib/python3*/*-packages/*.libs/libOpenCL*",
    "lib/python3*/*-packages/*/.libs/libOpenCL*",
    "lib64/python3*/*-packages/*.libs/libOpenCL*",
    // The interpreters behind pyenv's shims.
    "versions/*/lib/python3*/site-packages/*.libs/libOpenCL*",
];

/// Their values are leads, as is any value with a loader's name in it.
const VARIABLES: [&str; 5] =
    ["LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "CONDA_PREFIX"];
/// Tools such as uv use the last two without a word about them.
const USUAL_LEADS: [&str; 5] = ["/usr", "/usr/local", ".", ".venv", "venv"];

/// These bound the time. A program's search path and a script's preamble lie near the start.
const HEAD: u64 = 32 << 10;
const MOST_ENTRIES: usize = 4096;
const MOST_WORDS: usize = 256;

/// Each loader once, in no order.
pub fn loaders_near(command: &[OsString], environment: &Environment) -> Vec<Loader> {
    let mut files = BTreeSet::new();
    let mut folders = BTreeSet::new();
    for lead in leads(command, environment) {
        if name_of(&lead).starts_with(NAME) {
            files.insert(lead);
        } else {
            folders.extend(folders_of(&lead));
        }
    }
    for folder in folders {
        files.extend(PATTERNS.iter().flat_map(|pattern| matches(&folder, pattern)));
    }
    let files: BTreeSet<_> = files.iter().filter_map(|file| file.canonicalize().ok()).collect();
    files.iter().filter_map(|file| Loader::read(file)).collect()
}

/// All of them exist.
fn leads(command: &[OsString], environment: &Environment) -> BTreeSet<PathBuf> {
    let in_path = |name: &OsStr| {
        let mut folders = env::split_paths(environment.get("PATH")?);
        folders.find_map(|folder| Some(folder.join(name)).filter(|file| file.is_file()))
    };
    let named = command.iter().flat_map(|word| words(word.as_encoded_bytes())).take(MOST_WORDS);
    let named: Vec<_> = command.iter().map(PathBuf::from).take(MOST_WORDS).chain(named).collect();
    let programs = named.iter().map(|it| it.as_os_str()).chain([OsStr::new("python3")]);
    let programs = programs.filter(|name| Path::new(name).components().count() == 1);
    let mut leads: BTreeSet<_> = programs.filter_map(in_path).collect();
    leads.extend(named);
    leads.extend(Vec::from_iter(leads.iter().flat_map(|file| spelt_in(file))));

    let values = VARIABLES.iter().filter_map(|variable| environment.get(variable));
    let naming = environment.values().filter(|value| value.to_string_lossy().contains(NAME));
    leads.extend(values.chain(naming).flat_map(env::split_paths));
    leads.extend(USUAL_LEADS.map(PathBuf::from));
    leads.extend(environment.get("HOME").map(|home| Path::new(home).join(".local")));
    leads.retain(|lead| lead.exists());
    leads
}

/// The paths near the start of a program or a script. Nothing for any other file.
fn spelt_in(file: &Path) -> Vec<PathBuf> {
    let mut head = Vec::new();
    if file.is_file() {
        _ = File::open(file).and_then(|opened| opened.take(HEAD).read_to_end(&mut head));
    }
    let is_script = file.extension().is_some_and(|it| it == "py" || it == "vpy" || it == "sh");
    if !is_script && !head.starts_with(b"#!") && !head.starts_with(b"\x7fELF") {
        return Vec::new();
    }
    let origin = file.canonicalize().unwrap_or_default().with_file_name("");
    let paths = words(&head).filter(|word| word.components().count() > 1 || word == "$ORIGIN");
    let placed =
        |path: PathBuf| path.strip_prefix("$ORIGIN").map_or(path.clone(), |it| origin.join(it));
    paths.take(MOST_WORDS).map(placed).collect()
}

fn words(text: &[u8]) -> impl Iterator<Item = PathBuf> {
    let is_gap = |byte: &u8| byte.is_ascii_control() || b" \"'=:;,()!".contains(byte);
    text.split(is_gap)
        .filter(|word| !word.is_empty() && str::from_utf8(word).is_ok())
        .map(from_bytes)
}

/// The folder that `lead` is or lies in, or the prefix that this belongs to. A link counts at both ends.
fn folders_of(lead: &Path) -> impl Iterator<Item = PathBuf> {
    let ends = [std::path::absolute(lead), lead.canonicalize()].into_iter().flatten();
    ends.filter_map(|end| {
        let folder = if end.is_dir() { &end } else { end.parent()? };
        let is_of_programs = ["bin", "shims"].contains(&name_of(folder));
        (if is_of_programs { folder.parent()? } else { folder }).canonicalize().ok()
    })
}

fn matches(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    pattern.split('/').fold(vec![folder.to_owned()], |found, part| match part.split_once('*') {
        None => found.iter().map(|folder| folder.join(part)).collect(),
        Some((start, end)) => {
            let listings = found.iter().filter_map(|folder| fs::read_dir(folder).ok());
            let entries = listings.flat_map(|listing| listing.take(MOST_ENTRIES).flatten());
            let fits =
                |name: &[u8]| name.starts_with(start.as_bytes()) && name.ends_with(end.as_bytes());
            entries
                .filter(|it| fits(it.file_name().as_encoded_bytes()))
                .map(|it| it.path())
                .collect()
        }
    })
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}
