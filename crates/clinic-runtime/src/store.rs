//! What tuning found, kept by kernel, device and driver: one small TOML file for each.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use clinic_launch::Plan;
use clinic_os::files::Draft;
use clinic_os::folders::{self, Base};
use clinic_syntax::Options;
use serde::{Deserialize, Serialize};

use crate::Device;

const VERSION: u32 = 1;
/// No result is longer, and a damaged file is not read further.
const MOST_BYTES: u64 = 1 << 20;

/// A folder of results.
#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
    /// A folder that the user names may be meant for sharing.
    is_private: bool,
}

/// The key of a result: its kernel, program, device and driver.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    pub kernel: String,
    /// A digest of the source and its options before tuning.
    pub program: String,
    pub device: String,
    pub driver: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tuned {
    #[serde(flatten)]
    pub subject: Subject,
    /// The launch file that was tuned, and its time with `values` and without.
    pub launch: String,
    pub seconds: f64,
    pub untuned_seconds: f64,
    /// Empty if no candidate was faster than the untuned launch.
    pub values: BTreeMap<String, String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {reason}", path.display())]
pub struct StoreError {
    path: PathBuf,
    reason: String,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

impl Subject {
    /// The kernels of a pipeline count as one.
    pub fn of(plan: &Plan, device: &Device) -> Self {
        let kernels = BTreeSet::from_iter(plan.steps.iter().map(|step| &*step.kernel));
        let units = plan.programs.iter().flat_map(|program| &program.units);
        Self::new(
            &Vec::from_iter(kernels).join("+"),
            units.map(|unit| (&*unit.text, &*unit.options)),
            device,
        )
    }

    /// `units` are the source texts, each with its options.
    pub fn new<'a>(
        kernel: &str,
        units: impl IntoIterator<Item = (&'a str, &'a str)>,
        device: &Device,
    ) -> Self {
        let parts = |(source, options): (&'a str, &'a str)| {
            // `-I` options are left out, since their paths depend on the working folder.
            let folders = Options::parse(options).include_folders;
            let is_kept = move |word: &&str| {
                let start = word.as_ptr().addr() - options.as_ptr().addr();
                !folders.iter().any(|folder| folder.range.contains(&start))
            };
            options.split_whitespace().filter(is_kept).chain([source])
        };
        Self {
            kernel: kernel.to_owned(),
            program: digest(units.into_iter().flat_map(parts)),
            device: device.name.clone(),
            driver: format!("{} {}", device.platform, device.driver),
        }
    }
}

/// FNV-1a, since the standard library's hashes may change between versions.
fn digest<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let bytes = parts.into_iter().flat_map(|part| part.bytes().chain([0xff]));
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", bytes.fold(0xcbf2_9ce4_8422_2325, mix))
}

impl Store {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), is_private: false }
    }

    /// `$CLINIC_TUNED`, or else `clinic/tuned` in the user's data folder. There is none if that
    /// variable is empty, or the user has no home.
    pub fn of_user() -> Option<Self> {
        if let Some(folder) = std::env::var_os("CLINIC_TUNED") {
            return (!folder.is_empty()).then(|| Self::at(folder));
        }
        Some(Self { folder: Base::Data.path()?.join("clinic/tuned"), is_private: true })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The file for a subject's result.
    pub fn path(&self, subject: &Subject) -> PathBuf {
        let Subject { kernel, program, device, driver } = subject;
        let is_plain = |letter: &char| letter.is_ascii_alphanumeric() || *letter == '_';
        let name: String = kernel.chars().filter(is_plain).take(60).collect();
        let digest = digest([kernel, program, device, driver].map(String::as_str));
        self.folder.join(format!("{name}-{digest}.toml"))
    }

    pub fn load(&self, subject: &Subject) -> Result<Option<Tuned>, StoreError> {
        let path = self.path(subject);
        let tuned = path.exists().then(|| read(&path)).transpose()?;
        Ok(tuned.filter(|tuned| tuned.subject == *subject))
    }

    /// Replaces the subject's result in one step, so that a reader never sees half of one.
    pub fn save(&self, tuned: &Tuned) -> Result<PathBuf, StoreError> {
        let path = self.path(&tuned.subject);
        let write = || -> io::Result<()> {
            let text = toml::to_string(&Versioned { version: VERSION, content: tuned });
            if self.is_private {
                folders::make_private(&self.folder)?;
            } else {
                std::fs::create_dir_all(&self.folder)?;
            }
            Draft::ordinary(&path, text.map_err(io::Error::other)?.as_bytes())?.replace()
        };
        match write() {
            Ok(()) => Ok(path),
            Err(error) => Err(StoreError { path, reason: error.to_string() }),
        }
    }

    /// Every result, in the order of the files' names.
    pub fn list(&self) -> Vec<Result<Tuned, StoreError>> {
        let entries = std::fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut paths = Vec::from_iter(entries.map(|entry| entry.path()));
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
        paths.sort();
        paths.iter().map(|path| read(path)).collect()
    }
}

fn read(path: &Path) -> Result<Tuned, StoreError> {
    let refusal = |reason: String| StoreError { path: path.to_owned(), reason };
    let damage = |error: toml::de::Error| refusal(format!("it is damaged: {}", error.message()));
    let text = std::fs::File::open(path)
        .and_then(|file| io::read_to_string(io::Read::take(file, MOST_BYTES)))
        .map_err(|error| refusal(error.to_string()))?;
    match toml::from_str::<Versioned<toml::Table>>(&text).map_err(damage)? {
        Versioned { version: VERSION, content } => content.try_into().map_err(damage),
        Versioned { version, .. } => {
            Err(refusal(format!("it has version {version}, and this program reads {VERSION}")))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tuned() -> Tuned {
        let [kernel, program, device, driver] = ["../k", "0", "GPU \"1\"", "580"].map(String::from);
        let subject = Subject { kernel, program, device, driver };
        let values = BTreeMap::from([("TILE".to_owned(), "16".to_owned())]);
        let launch = "a.toml".to_owned();
        Tuned { subject, launch, seconds: 0.5, untuned_seconds: 1.0, values }
    }

    #[test]
    fn the_users_store_is_private_and_whole_while_saves_overlap() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store { folder: folder.path().join("new"), is_private: true };
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    store.save(&tuned()).unwrap();
                    assert_eq!(store.load(&tuned().subject).unwrap(), Some(tuned()));
                });
            }
        });
        assert!(folders::is_private(&store.folder));
        assert_eq!(store.folder.read_dir().unwrap().count(), 1);
    }

    #[test]
    fn a_result_is_found_by_its_subject_alone_and_damage_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let (store, tuned) = (Store::at(folder.path().join("new")), tuned());
        let path = store.save(&tuned).unwrap();
        assert_eq!(path.parent(), Some(store.folder()));
        assert_eq!(store.load(&tuned.subject).unwrap().as_ref(), Some(&tuned));
        let updated = Subject { driver: "590".to_owned(), ..tuned.subject.clone() };
        assert_eq!(store.load(&updated).unwrap(), None);

        for (text, reason) in
            [("version = 2", "it has version 2"), ("version = 1", "it is damaged")]
        {
            std::fs::write(&path, text).unwrap();
            let error = store.load(&tuned.subject).unwrap_err();
            assert!(error.reason.starts_with(reason), "{error}");
        }
    }
}
