//! Which files to check, and with which settings.

use std::collections::HashSet;
use std::io::{Read, stdin};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, anyhow};
use clinic_embedded::{Content, Language, may_hold_opencl};
use clinic_sema::Target;
use clinic_syntax::{Disk, Source, Workspace, limits};
use walkdir::{DirEntry, WalkDir};

use crate::captures::{Builds, Captures};
use crate::config::{Configs, Settings};
use crate::configurations::{Configuration, Variation, combine};
use crate::recording::Recording;
use crate::targets;

const STANDARD_INPUT: &str = "-";

/// What the user says for one run, on top of `clinic.toml`.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub options: String,
    pub targets: Vec<String>,
    pub extensions: Vec<String>,
    pub variations: Vec<Variation>,
    /// For every file, in place of the nearest `clinic.toml`.
    pub config: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Input {
    pub path: PathBuf,
    pub settings: Settings,
    /// At least one.
    pub targets: Vec<Target>,
    /// At least one.
    pub(crate) configurations: Vec<Configuration>,
    /// If the file is a recorded program.
    pub(crate) recording: Option<Recording>,
}

impl Input {
    /// For a program that an application has just built.
    pub fn of_build(recording: Recording, overrides: &Overrides) -> anyhow::Result<Self> {
        Gatherer::new(overrides)?.with_recording(Path::new("<source>"), Some(recording))
    }

    /// The options of its first configuration.
    pub fn options(&self) -> &str {
        &self.configurations[0].options
    }

    pub fn new(path: &Path, overrides: &Overrides) -> anyhow::Result<Self> {
        Gatherer::new(overrides)?.input(path)
    }

    pub fn is_standard_input(&self) -> bool {
        self.path == *STANDARD_INPUT
    }

    pub fn read(&self, workspace: &Workspace) -> anyhow::Result<Rc<Source>> {
        let from_standard_input = || {
            let mut bytes = Vec::new();
            stdin().take(limits::FILE_SIZE as u64 + 1).read_to_end(&mut bytes)?;
            Source::decode("<stdin>", bytes).map(Rc::new)
        };
        let source = if self.is_standard_input() {
            from_standard_input()
        } else {
            workspace.open(&self.path)
        };
        source.with_context(|| format!("cannot read {}", self.path.display()))
    }

    pub fn without_settings(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            settings: Settings::default(),
            targets: vec![Target::default()],
            configurations: vec![Configuration { name: String::new(), options: String::new() }],
            recording: None,
        }
    }
}

struct Gatherer<'a> {
    overrides: &'a Overrides,
    configs: Configs,
    captures: Captures,
    targets: Vec<Target>,
}

impl<'a> Gatherer<'a> {
    fn new(overrides: &'a Overrides) -> anyhow::Result<Self> {
        let configs = Configs::new(overrides.config.as_deref())?;
        Ok(Self {
            overrides,
            configs,
            captures: Captures::default(),
            targets: targets::find_all(&overrides.targets, Path::new(""))?,
        })
    }

    fn input(&mut self, path: &Path) -> anyhow::Result<Input> {
        self.with_recording(path, Recording::beside(path)?)
    }

    fn with_recording(
        &mut self,
        path: &Path,
        recording: Option<Recording>,
    ) -> anyhow::Result<Input> {
        let (mut settings, captured) = (self.configs.settings(path)?, self.captures.builds(path));
        // The options that the application really passed replace those in clinic.toml.
        let builds = captured.or_else(|| {
            let recording = recording.as_ref()?;
            Some(Builds {
                options: [(String::new(), recording.options.clone())].into(),
                is_linked: recording.is_linked,
            })
        });
        if let Some(Builds { options, .. }) = &builds {
            (settings.options, settings.configurations) = match Vec::from_iter(options.values())[..]
            {
                [only] => (only.clone(), Default::default()),
                _ => (String::new(), options.clone()),
            };
            settings.parents.clear();
        }
        settings.add(&self.overrides.options, &self.overrides.extensions);
        let wanted =
            [&self.targets, &settings.targets].into_iter().find(|targets| !targets.is_empty());
        let mut targets = wanted.cloned().unwrap_or_else(|| vec![Target::default()]);
        for target in &mut targets {
            target.capabilities.extend(settings.extensions.iter().cloned());
            target.makes_object = builds.as_ref().is_some_and(|it| it.is_linked);
        }
        let configurations =
            combine(&settings.options, &settings.configurations, &self.overrides.variations)?;
        Ok(Input { path: path.to_owned(), settings, targets, configurations, recording })
    }
}

/// The files, each once, and what went wrong in looking for them.
pub fn gather(
    paths: &[PathBuf],
    overrides: &Overrides,
) -> anyhow::Result<(Vec<Input>, Vec<anyhow::Error>)> {
    let mut gatherer = Gatherer::new(overrides)?;
    let (mut inputs, mut troubles) = (Vec::new(), Vec::new());
    let mut seen = HashSet::new();
    for given in paths {
        let is_folder = given.is_dir();
        if !is_folder {
            troubles.extend(interrupted_write(&clinic_os::files::backup_of(given)));
        }
        let paths = if is_folder { sources_in(given, &mut troubles) } else { vec![given.clone()] };
        for path in paths.into_iter().filter(|path| seen.insert(path.clone())) {
            let input = gatherer.input(&path)?;
            // A file that is named is checked, whatever the configuration leaves out.
            if !(is_folder && input.settings.is_excluded) {
                inputs.push(input);
            }
        }
    }
    Ok((inputs, troubles))
}

pub(crate) fn is_named_as_opencl(path: &Path) -> bool {
    path.extension().is_some_and(|it| {
        ["cl", "clh", "ocl", "opencl"].iter().any(|known| it.eq_ignore_ascii_case(known))
    })
}

/// Whether it is a folder of other people's code or of a build's, by the marks that tools leave there.
pub(crate) fn is_foreign(entry: &DirEntry) -> bool {
    entry.file_type().is_dir() && clinic_os::folders::is_foreign(entry.path())
}

fn interrupted_write(path: &Path) -> Option<anyhow::Error> {
    clinic_os::files::check_not_backup(path).err().map(Into::into)
}

fn sources_in(folder: &Path, troubles: &mut Vec<anyhow::Error>) -> Vec<PathBuf> {
    let is_own = |entry: &DirEntry| {
        entry.depth() == 0
            || !(entry.file_name().as_encoded_bytes().starts_with(b".") || is_foreign(entry))
    };
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_own);
    let paths: Vec<_> = entries
        .filter_map(|entry| entry.map_err(|error| troubles.push(anyhow!("{error}"))).ok())
        .map(|entry| entry.path().strip_prefix(".").unwrap_or(entry.path()).to_owned())
        .collect();
    troubles.extend(paths.iter().filter_map(|path| interrupted_write(path)));
    let workspace = Workspace::new(Disk);
    let embeds_opencl = |path: &Path| {
        let host =
            Language::of(path).filter(|_| path.is_file()).and_then(|_| workspace.open(path).ok());
        host.is_some_and(|host| {
            may_hold_opencl(host.text()) && !Content::of(&host).into_programs().is_empty()
        })
    };
    let is_source =
        |path: &PathBuf| !path.is_dir() && (is_named_as_opencl(path) || embeds_opencl(path));
    let sources = Vec::from_iter(paths.into_iter().filter(is_source));
    if sources.is_empty() {
        troubles.push(anyhow!(
            "there is no `.cl` file in {}, and no OpenCL C in any other file there",
            folder.display()
        ));
    }
    sources
}
