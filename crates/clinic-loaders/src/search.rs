//! Finds the loaders that a command may come to use, without running it.
//!
//! A path is a lead if the command line, the environment or the start of a program or script spells it.
//! Each lead gives a folder and perhaps the prefix of an installation, where a few patterns are tried. A
//! loader that nothing leads to is missed.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use clinic_os::path::from_bytes;

use crate::{Environment, Loader};

const NAME: &str = "libOpenCL";

/// Relative to a folder. A part has at most one `*`.
const OF_LIBRARIES: [&str; 2] = ["libOpenCL.so.1", "libOpenCL.so"];
/// For a folder that may be a prefix, or hold Python's packages.
const OF_INSTALLATION: [&str; 8] = [
    "lib/libOpenCL.so.1",
    "lib64/libOpenCL.so.1",
    "lib/*-linux-gnu/libOpenCL.so.1",
    // Where wheels keep the libraries that they bundle.
    "*.libs/libOpenCL*",
    "lib/python3*/*-packages/*.libs/libOpenCL*",
    "lib64/python3*/*-packages/*.libs/libOpenCL*",
    "lib/python3*/*-packages/pyopencl/.libs/libOpenCL*",
    // The interpreters behind pyenv's shims.
    "versions/*/lib/python3*/site-packages/*.libs/libOpenCL*",
];

/// Their values are leads, as is any value with a loader's name in it.
const VARIABLES: [&str; 5] =
    ["LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "CONDA_PREFIX"];
/// Tools such as uv use the last two without naming them in the command or the environment.
const USUAL_LEADS: [&str; 5] = ["/usr", "/usr/local", ".", ".venv", "venv"];

/// These bound the time. A program's search path and a script's preamble lie near the start.
const HEAD: u64 = 32 << 10;
const MOST_ENTRIES: usize = 4096;
const MOST_WORDS: usize = 256;

/// Each loader once, in no order.
pub fn loaders_near(command: &[OsString], environment: &Environment) -> Vec<Loader> {
    let (mut files, others): (BTreeSet<_>, BTreeSet<_>) =
        leads(command, environment).into_iter().partition(|lead| name_of(lead).starts_with(NAME));
    // Many leads give the same folder, and resolving a path takes a system call for each part.
    let folders = BTreeSet::from_iter(others.iter().flat_map(|lead| folders_of(lead)));
    let folders = BTreeSet::from_iter(folders.iter().filter_map(|it| it.canonicalize().ok()));
    let mut listings = Listings::default();
    for folder in folders {
        // A system's folder of libraries is long, and has no wheels.
        let name = name_of(&folder);
        let may_be_installation =
            !["lib", "lib64"].contains(&name) && !name.ends_with("-linux-gnu");
        let patterns =
            OF_LIBRARIES.iter().chain(OF_INSTALLATION.iter().filter(|_| may_be_installation));
        files.extend(patterns.flat_map(|pattern| listings.matches(&folder, pattern)));
    }
    let files = files.iter().filter(|file| file.exists());
    let files: BTreeSet<_> = files.filter_map(|file| file.canonicalize().ok()).collect();
    files.iter().filter_map(|file| Loader::read(file)).collect()
}

/// All of them exist.
fn leads(command: &[OsString], environment: &Environment) -> BTreeSet<PathBuf> {
    let in_path = |name: &OsStr| {
        let mut folders = env::split_paths(environment.get("PATH")?);
        folders.find_map(|folder| Some(folder.join(name)).filter(|file| file.is_file()))
    };
    let words = command.iter().flat_map(|word| words(word.as_encoded_bytes())).take(MOST_WORDS);
    let whole = command.iter().map(PathBuf::from).take(MOST_WORDS);
    let mut leads: BTreeSet<_> = whole.chain(words).collect();
    // Any other program may start the usual interpreter.
    let is_python = command.first().is_some_and(|it| name_of(it.as_ref()).starts_with("python"));
    let names = leads.iter().map(|it| it.as_os_str()).filter(|it| may_name_a_program(it));
    let names = names.chain((!is_python).then_some("python3".as_ref()));
    leads.extend(Vec::from_iter(names.filter_map(in_path)));
    leads.extend(Vec::from_iter(leads.iter().flat_map(|file| spelt_in(file))));

    let values = VARIABLES.iter().filter_map(|variable| environment.get(variable));
    let naming = environment.values().filter(|value| value.to_string_lossy().contains(NAME));
    leads.extend(values.chain(naming).flat_map(env::split_paths));
    leads.extend(USUAL_LEADS.map(PathBuf::from));
    leads.extend(environment.get("HOME").map(|home| Path::new(home).join(".local")));
    leads.retain(|lead| lead.exists());
    leads
}

/// Each name costs a search of `PATH`, and most words of a command line are options and values.
fn may_name_a_program(word: &OsStr) -> bool {
    let bytes = word.as_encoded_bytes();
    !bytes.starts_with(b"-")
        && bytes.iter().any(u8::is_ascii_alphabetic)
        && !bytes.iter().any(|byte| b"/=:, ".contains(byte))
}

/// The paths near the start of a program or a script. Nothing for any other file.
fn spelt_in(file: &Path) -> Vec<PathBuf> {
    let mut head = Vec::new();
    if file.is_file() {
        head.reserve(HEAD as usize);
        _ = File::open(file).and_then(|opened| opened.take(HEAD).read_to_end(&mut head));
    }
    let is_script = file.extension().is_some_and(|it| it == "py" || it == "vpy" || it == "sh");
    if !is_script && !head.starts_with(b"#!") && !head.starts_with(b"\x7fELF") {
        return Vec::new();
    }
    let origin = LazyCell::new(|| file.canonicalize().unwrap_or_default().with_file_name(""));
    let paths = words_with_paths(&head);
    let paths = paths.filter(|word| word.components().count() > 1 || word == "$ORIGIN");
    let placed =
        |path: PathBuf| path.strip_prefix("$ORIGIN").map_or(path.clone(), |it| origin.join(it));
    paths.take(MOST_WORDS).map(placed).collect()
}

/// The words with a `/` or a `$`, which are few among a program's bytes.
fn words_with_paths(mut text: &[u8]) -> impl Iterator<Item = PathBuf> {
    let found = std::iter::from_fn(move || {
        let (before, after) = text.split_at(memchr::memchr2(b'/', b'$', text)?);
        let start = before.iter().rposition(is_gap).map_or(0, |gap| gap + 1);
        let end = before.len() + after.iter().position(is_gap).unwrap_or(after.len());
        let word = &text[start..end];
        text = &text[end..];
        Some(word)
    });
    found.flat_map(words)
}

fn is_gap(byte: &u8) -> bool {
    byte.is_ascii_control() || b" \"'=:;,()!".contains(byte)
}

fn words(text: &[u8]) -> impl Iterator<Item = PathBuf> {
    text.split(is_gap)
        .filter(|word| !word.is_empty() && str::from_utf8(word).is_ok())
        .map(from_bytes)
}

/// The folder that `lead` is or lies in, or the installation prefix above that. For a link, both its own
/// folder and its target's.
fn folders_of(lead: &Path) -> impl Iterator<Item = PathBuf> {
    let (ends, is_folder) = ([std::path::absolute(lead), lead.canonicalize()], lead.is_dir());
    ends.into_iter().flatten().filter_map(move |end| {
        let folder = if is_folder { &end } else { end.parent()? };
        let is_of_programs = ["bin", "shims"].contains(&name_of(folder));
        Some(if is_of_programs { folder.parent()? } else { folder }.to_owned())
    })
}

/// The names in each folder that has been listed.
#[derive(Default)]
struct Listings(HashMap<PathBuf, Vec<String>>);

impl Listings {
    fn matches(&mut self, folder: &Path, pattern: &str) -> Vec<PathBuf> {
        pattern.split('/').fold(vec![folder.to_owned()], |found, part| {
            found.iter().flat_map(|folder| self.children(folder, part)).collect()
        })
    }

    fn children(&mut self, folder: &Path, part: &str) -> Vec<PathBuf> {
        let Some((start, end)) = part.split_once('*') else { return vec![folder.join(part)] };
        let names = self.0.entry(folder.to_owned()).or_insert_with(|| {
            let entries = fs::read_dir(folder).into_iter().flatten().take(MOST_ENTRIES).flatten();
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
        });
        let fitting = names.iter().filter(|name| name.starts_with(start) && name.ends_with(end));
        fitting.map(|name| folder.join(name)).collect()
    }
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}
