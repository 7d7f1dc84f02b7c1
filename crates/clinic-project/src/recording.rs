//! A program as an application built it: `NAME.cl` with its text, and `NAME.cl.toml` with its options
//! and with the project's files that parts of the text came from.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Context;
use clinic_embedded::{Content, kernel_names};
use clinic_os::files::Draft;
use clinic_os::path::with_slashes;
use clinic_sema::Target;
use clinic_syntax::embedding::Embedding;
use clinic_syntax::options::{quote, relative_to};
use clinic_syntax::{Disk, InclusionId, Options, Overlay, Source, Workspace};
use serde::{Deserialize, Serialize};

use crate::Neighbours;
use crate::part::{Current, Part};

const FORMAT_VERSION: i64 = 1;
pub(crate) const SUFFIX: &str = ".cl.toml";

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
        let parts = Part::find_all(text.text(), survey.texts());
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

    pub(crate) fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The `text` that the offsets of the parts refer to. `None` if it has been edited.
    pub(crate) fn as_recorded(&self, text: &Rc<Source>) -> Option<Rc<Source>> {
        // Git may have converted the line ends.
        let converted = || Rc::new(text.with_text(text.text().replace("\r\n", "\n")));
        let is_whole = |text: &Rc<Source>| text.text().len() == self.length;
        Some(text.clone()).filter(is_whole).or_else(|| Some(converted()).filter(is_whole))
    }

    /// The recorded `text`, with each part as its file has it now. A part that cannot be followed stays as it
    /// was recorded, and the list says why.
    pub(crate) fn reassemble(
        &self,
        text: &Rc<Source>,
        workspace: &Workspace,
    ) -> (Rc<Source>, Vec<String>) {
        if self.parts.is_empty() {
            return (text.clone(), Vec::new());
        }
        let Some(text) = self.as_recorded(text) else {
            return (text.clone(), vec!["the recorded text has been edited".to_owned()]);
        };
        let (mut replacements, mut lapses) = (Vec::new(), Vec::new());
        for part in &self.parts {
            let path = shortened(&part.file);
            let Ok(current) = workspace.open(&path).map(|file| Current::of(&file)) else {
                lapses.push(format!("{} cannot be read, and may have been moved", path.display()));
                continue;
            };
            let Some((_, template)) = part.successor(text.text(), &current) else {
                let cause = "no longer has the recorded program, or has other placeholders in it";
                lapses.push(format!("{} {cause}", path.display()));
                continue;
            };
            for (old, new) in part.pieces().zip(&template.pieces) {
                let mut piece = Embedding::default();
                piece.push_part(&template.text, new.clone());
                replacements.push((old, piece));
            }
        }
        replacements.sort_by_key(|(old, _)| old.start);
        let (mut recorded, mut whole, mut copied) = (Embedding::default(), Embedding::default(), 0);
        recorded.push_source(&text);
        for (old, piece) in replacements {
            if copied <= old.start {
                whole.push_part(&recorded, copied..old.start);
                whole.append(&piece);
                copied = old.end;
            }
        }
        whole.push_part(&recorded, copied..self.length);
        (Rc::new(Source::embedded(text.path(), whole)), lapses)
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
    // The folder of a file that has gone may still be there.
    let in_real_folder = || Some(dunce::canonicalize(path.parent()?).ok()?.join(path.file_name()?));
    let real = dunce::canonicalize(path).ok().or_else(in_real_folder).unwrap_or(path.to_owned());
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
    let suits_a_file = |name: &&str| {
        name.len() <= 64 && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
    };
    kernel_names(text).into_iter().rfind(suits_a_file).unwrap_or("program")
}
