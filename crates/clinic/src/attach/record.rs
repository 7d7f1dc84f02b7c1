//! What `attach` has done to a folder, and the options that it was given.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use clinic_os::files::Draft;
use clinic_protocol::attachment::FORWARDER;
use serde::{Deserialize, Serialize};

pub(super) const NAME: &str = "clinic-attached.json";
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    version: u32,
    /// The arguments of `clinic attach`. Their paths are relative to `working_folder`.
    pub(super) command_line: Vec<String>,
    pub(super) working_folder: PathBuf,
    /// The name that the program's own loader had.
    pub(super) own_loader: Option<String>,
}

impl Record {
    pub(super) fn new(own_loader: Option<String>) -> anyhow::Result<Self> {
        let words = std::env::args_os().skip(1).map(|word| word.into_string());
        let command_line = words.collect::<Result<_, _>>();
        Ok(Self {
            version: FORMAT_VERSION,
            command_line: command_line
                .map_err(|word| anyhow!("{} is not valid Unicode", word.display()))?,
            working_folder: std::env::current_dir()?,
            own_loader,
        })
    }

    pub(super) fn read(folder: &Path) -> anyhow::Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let parse = |text: Vec<u8>| {
            let Versioned { version } = serde_json::from_slice(&text)?;
            ensure!(
                version == FORMAT_VERSION,
                "it has version {version}, which needs a later release of Clinic"
            );
            let record: Self = serde_json::from_slice(&text)?;
            let is_sound = record.own_loader.iter().all(|it| it.eq_ignore_ascii_case(FORWARDER));
            ensure!(is_sound, "`own_loader` is not {FORWARDER}");
            Ok(Some(record))
        };
        let path = folder.join(NAME);
        match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map_err(Into::into).and_then(parse),
        }
        .with_context(|| format!("cannot read {}", path.display()))
    }

    pub(super) fn create(&self, folder: &Path) -> anyhow::Result<()> {
        Ok(Draft::ordinary(&folder.join(NAME), &serde_json::to_vec_pretty(self)?)?.create()?)
    }
}
