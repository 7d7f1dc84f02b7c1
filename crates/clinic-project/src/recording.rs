//! A program as an application built it: `NAME.cl` with its text, and `NAME.cl.toml` with its options
//! and with the project's files that parts of the text came from.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Context;
use clinic_embedded::Content;
use clinic_os::files::Draft;
use clinic_os::path::with_slashes;
use clinic_sema::Target;
use clinic_syntax::embedding::Embedding;
use clinic_syntax::options::{quote, relative_to};
use clinic_syntax::{Disk, InclusionId, Options, Overlay, Source, Workspace, token_texts};
use serde::{Deserialize, Serialize};

use crate::Neighbours;

const FORMAT_VERSION: i64 = 1;
pub(crate) const SUFFIX: &str = ".cl.toml";

/// In bytes. A shorter text may be in a program by chance.
const SHORTEST_PART: usize = 32;

/// A call of `clBuildProgram` or `clCompileProgram`.
pub struct BuiltProgram {
    pub source: Vec<u8>,
    pub options: String,
    /// The application's working folder.
    pub folder: PathBuf,
    /// Those of `clCompileProgram`.
    pub headers: Vec<(PathBuf, Vec<u8>)>,
    pub is_linked: bool,
}

/// In memory its paths are relative to the working folder, and in its file to that file's folder.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recording {
    version: i64,
    pub(crate) options: String,
    #[serde(default, rename = "linked")]
    pub(crate) is_linked: bool,
    /// Of the text, in bytes. If that has changed, the parts are no longer where they were.
    length: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    parts: Vec<Part>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Part {
    file: PathBuf,
    /// Which of a host's programs it is, from 0.
    #[serde(default)]
    program: usize,
    start: usize,
    end: usize,
}

impl Recording {
    /// The text, and what goes with it. The project is the one that the working folder is in.
    pub fn of(
        built: BuiltProgram,
        neighbours: &mut Neighbours,
    ) -> anyhow::Result<(Rc<Source>, Self)> {
        let mut text = Rc::new(Source::decode("<source>", built.source)?);
        let survey =
            neighbours.survey(&dunce::canonicalize(std::env::current_dir()?)?.join("<source>"));
        let mut options = relative_to(&built.options, &built.folder);
        if text.text().contains("include") {
            options = format!("{options} -I {}", quote(&built.folder.to_string_lossy()));
        }
        let given = Vec::from_iter(built.headers.iter().map(|(name, _)| name.clone()));
        let (mut workspace, parsed) =
            (Workspace::new(Overlay::from_iter(built.headers)), Options::parse(&options));
        let read =
            clinic_sema::preprocess(&mut workspace, text.clone(), &parsed, &Target::default());
        let mut headers = read
            .map
            .inclusions()
            .filter(|&(id, _)| id > InclusionId::MAIN)
            .map(|(_, it)| it.source.path());
        // Headers from outside the project are inlined, since another machine will not have them.
        if headers.any(|it| {
            given.iter().any(|name| name == it)
                || !workspace.canonical(it).starts_with(&survey.root)
        }) {
            let whole;
            (whole, options) = clinic_rules::flatten(&read, &parsed);
            text = Rc::new(text.with_text(whole));
        }
        let mut parts = Vec::new();
        for (file, program, own) in
            survey.texts().iter().filter(|(.., own)| own.len() >= SHORTEST_PART)
        {
            let start = memchr::memmem::find(text.text().as_bytes(), own.as_bytes());
            parts.extend(start.map(|start| Part {
                file: file.clone(),
                program: *program,
                start,
                end: start + own.len(),
            }));
        }
        parts.sort_by_key(|part| (part.start, std::cmp::Reverse(part.end)));
        parts.dedup_by(|inner, outer| inner.start < outer.end);
        let length = text.text().len();
        Ok((
            text,
            Self { version: FORMAT_VERSION, options, is_linked: built.is_linked, length, parts },
        ))
    }

    /// The same program with the same options always gets the same name, which is returned.
    pub fn save(&self, text: &Source, folder: &Path) -> anyhow::Result<PathBuf> {
        let real = dunce::canonicalize(folder)?;
        let from_folder = |path: &Path| {
            let path = dunce::canonicalize(path).unwrap_or(path.to_owned());
            let relative =
                pathdiff::diff_paths(&path, &real).filter(|it| !it.as_os_str().is_empty());
            with_slashes(&relative.unwrap_or(".".into()))
        };
        let (mut saved, parsed) = (self.clone(), Options::parse(&self.options));
        saved.parts.iter_mut().for_each(|part| part.file = from_folder(&part.file));
        saved.options = parsed.without_paths();
        for (flag, paths) in
            [("-I", &parsed.include_folders), ("-include", &parsed.forced_includes)]
        {
            for path in paths.iter().map(|it| Path::new(&it.path.text)) {
                let path = if path.is_absolute() { from_folder(path) } else { with_slashes(path) };
                saved.options =
                    format!("{} {flag} {}", saved.options, quote(&path.to_string_lossy()))
                        .trim()
                        .to_owned();
            }
        }
        let digest =
            blake3::hash(format!("{}\0{}", saved.options, text.text()).as_bytes()).to_hex();
        let path = folder.join(format!("{}-{}.cl", last_kernel(text.text()), &digest[..10]));
        // The text comes last, so that it is never there without its options.
        for (path, content) in [
            (description_of(&path), toml::to_string(&saved)?),
            (path.clone(), text.text().to_owned()),
        ] {
            Draft::private(&path, content.as_bytes())
                .and_then(Draft::replace)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(path)
    }

    /// `None` if `file` is no recorded text.
    pub(crate) fn beside(file: &Path) -> anyhow::Result<Option<Self>> {
        let path = description_of(file);
        if !path.to_string_lossy().ends_with(SUFFIX) || !path.is_file() {
            return Ok(None);
        }
        let read = || {
            let table = Workspace::new(Disk).open(&path)?.text().parse::<toml::Table>()?;
            // A launch file may have such a name too.
            if !table.contains_key("length") && table.contains_key("source") {
                return Ok(None);
            }
            crate::version::require(&table, FORMAT_VERSION)?;
            let (mut recording, folder) =
                (table.try_into::<Self>()?, file.parent().unwrap_or(file));
            recording.options = relative_to(&recording.options, folder);
            recording.parts.iter_mut().for_each(|part| part.file = folder.join(&part.file));
            anyhow::Ok(Some(recording))
        };
        read().with_context(|| format!("cannot use the recording {}", path.display()))
    }

    /// Whether the text came in part from this program of `file`, whose path is canonical.
    pub(crate) fn holds(&self, file: &Path, program: usize) -> bool {
        self.parts.iter().any(|part| {
            part.program == program && dunce::canonicalize(&part.file).is_ok_and(|it| it == file)
        })
    }

    /// The recorded `text`, with each part as its file has it now. A file that has gone stays as recorded.
    pub(crate) fn reassemble(&self, text: &Rc<Source>, workspace: &Workspace) -> Rc<Source> {
        if self.parts.is_empty() || self.length != text.text().len() {
            return text.clone();
        }
        let (mut recorded, mut whole, mut copied) = (Embedding::default(), Embedding::default(), 0);
        recorded.push_source(text);
        for part in &self.parts {
            let is_in_place =
                copied <= part.start && text.text().get(part.start..part.end).is_some();
            let file = workspace.open(&shortened(&part.file)).ok().filter(|_| is_in_place);
            let Some(current) = file.and_then(|file| texts_of(&file).into_iter().nth(part.program))
            else {
                continue;
            };
            whole.push_part(&recorded, copied..part.start);
            whole.push_source(&current);
            copied = part.end;
        }
        whole.push_part(&recorded, copied..self.length);
        Rc::new(Source::embedded(text.path(), whole))
    }
}

/// The file itself, or else its embedded programs.
pub(crate) fn texts_of(file: &Rc<Source>) -> Vec<Rc<Source>> {
    match Content::of(file) {
        Content::Plain => vec![file.clone()],
        other => other.into_programs().into_iter().map(|program| program.source).collect(),
    }
}

/// From the working folder if it is inside that, so that reports name a file as the user does.
pub(crate) fn shortened(path: &Path) -> PathBuf {
    let real = dunce::canonicalize(path).unwrap_or(path.to_owned());
    let working = std::env::current_dir().and_then(dunce::canonicalize).unwrap_or_default();
    real.strip_prefix(working).map_or(real.clone(), Path::to_owned)
}

fn description_of(file: &Path) -> PathBuf {
    let mut path = OsString::from(file);
    path.push(".toml");
    path.into()
}

/// A library's common kernels come first, so the last tells most about a program.
fn last_kernel(text: &str) -> &str {
    let (mut name, mut is_in_signature, mut previous) = ("program", false, "");
    for word in token_texts(text) {
        if is_in_signature
            && previous == "void"
            && word.len() <= 64
            && word.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
        {
            (name, is_in_signature) = (word, false);
        }
        is_in_signature |= matches!(word, "kernel" | "__kernel");
        previous = word;
    }
    name
}
