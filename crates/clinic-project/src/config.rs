//! `clinic.toml`: options, targets, extensions and levels, for all files and by pattern.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, bail, ensure};
use clinic_report::{Report, Severity};
use clinic_sema::Target;
use clinic_syntax::codes::may_stop_checking;
use clinic_syntax::options::relative_to;
use clinic_syntax::{Disk, Workspace, closest};
use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;

pub(crate) const FILE_NAME: &str = "clinic.toml";
const FORMAT_VERSION: i64 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<u32>,
    #[serde(default)]
    options: String,
    #[serde(default)]
    extensions: Vec<String>,
    #[serde(default)]
    levels: Levels,
    #[serde(default)]
    configurations: Named,
    #[serde(default)]
    targets: Vec<String>,
    #[serde(default)]
    exclude: Vec<String>,
    #[serde(default)]
    files: Vec<Section>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Section {
    #[serde(rename = "match")]
    pattern: String,
    #[serde(default)]
    options: String,
    #[serde(default)]
    extensions: Vec<String>,
    #[serde(default)]
    levels: Levels,
    #[serde(default)]
    configurations: Named,
    parent: Option<Parent>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a path or a list of paths")]
enum Parent {
    One(PathBuf),
    Several(Vec<PathBuf>),
}

/// The options of each configuration.
type Named = BTreeMap<String, String>;

type Levels = BTreeMap<String, Level>;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Allow,
    #[serde(alias = "warn")]
    Warning,
    #[serde(alias = "deny")]
    Error,
}

/// What applies to one file.
#[derive(Clone, Default)]
pub struct Settings {
    pub options: String,
    pub(crate) targets: Vec<Target>,
    pub(crate) extensions: Vec<String>,
    pub(crate) configurations: Named,
    /// The program that the file is part of, or the files that come before it.
    pub(crate) parents: Vec<PathBuf>,
    pub is_excluded: bool,
    /// The `clinic.toml` that these come from.
    pub config: Option<PathBuf>,
    levels: Levels,
}

impl Settings {
    pub(crate) fn add(&mut self, options: &str, extensions: &[String]) {
        if !self.options.is_empty() && !options.is_empty() {
            self.options.push(' ');
        }
        self.options.push_str(options);
        self.extensions.extend_from_slice(extensions);
    }

    /// `None` if the finding is allowed.
    pub(crate) fn at_its_level(&self, report: &Report) -> Option<Report> {
        let severity =
            match self.levels.get(&report.code).or_else(|| self.levels.get(report.general?.name)) {
                None => report.severity,
                Some(Level::Allow) => return None,
                Some(Level::Warning) => Severity::Warning,
                Some(Level::Error) => Severity::Error,
            };
        Some(Report { severity, ..report.clone() })
    }
}

impl Parent {
    fn paths(&self) -> &[PathBuf] {
        match self {
            Self::One(path) => std::slice::from_ref(path),
            Self::Several(paths) => paths,
        }
    }
}

struct Config {
    path: PathBuf,
    /// The real path of the folder that patterns start from.
    root: PathBuf,
    /// The first is the top level of the file, which matches everything.
    sections: Vec<Section>,
    patterns: GlobSet,
    excluded: GlobSet,
    targets: Vec<Target>,
}

impl Config {
    fn load(path: &Path) -> anyhow::Result<Self> {
        Self::read(path).with_context(|| format!("cannot use {}", path.display()))
    }

    fn read(path: &Path) -> anyhow::Result<Self> {
        let source = Workspace::new(Disk).open(path)?;
        crate::version::require(&source.text().parse()?, FORMAT_VERSION)?;
        let File { options, extensions, levels, configurations, targets, exclude, files, .. } =
            toml::from_str(source.text())?;
        let mut sections: Vec<_> = [Section {
            pattern: "**".to_owned(),
            options,
            extensions,
            levels,
            configurations,
            parent: None,
        }]
        .into_iter()
        .chain(files)
        .collect();
        let root = real_folder(path);
        // Paths in reports stay as short as those that the user types.
        let working = std::env::current_dir().unwrap_or_default();
        let shown =
            root.strip_prefix(&working).map_or(root.clone(), |inside| Path::new(".").join(inside));
        for section in &mut sections {
            section.options = relative_to(&section.options, &shown);
            section
                .configurations
                .values_mut()
                .for_each(|options| *options = relative_to(options, &shown));
            section.parent = section.parent.take().map(|parent| {
                let in_place = |path: &PathBuf| {
                    shown.join(path).strip_prefix(".").map_or(shown.join(path), Path::to_owned)
                };
                Parent::Several(parent.paths().iter().map(in_place).collect())
            });
            section.levels.keys().try_for_each(|code| require_adjustable(code))?;
        }
        let patterns = glob_set(sections.iter().map(|section| &section.pattern))?;
        let targets = crate::targets::find_all(&targets, &shown)?;
        Ok(Self {
            path: path.to_owned(),
            root,
            sections,
            patterns,
            excluded: glob_set(&exclude)?,
            targets,
        })
    }

    fn settings(&self, real_path: &Path) -> Settings {
        let path = real_path.strip_prefix(&self.root).unwrap_or(real_path);
        let mut settings = Settings {
            is_excluded: path.ancestors().any(|part| self.excluded.is_match(part)),
            targets: self.targets.clone(),
            config: Some(self.path.clone()),
            ..Settings::default()
        };
        let matching: BTreeSet<_> =
            path.ancestors().flat_map(|part| self.patterns.matches(part)).collect();
        for section in matching.into_iter().map(|index| &self.sections[index]) {
            settings.add(&section.options, &section.extensions);
            settings.levels.extend(section.levels.clone());
            settings.configurations.extend(section.configurations.clone());
            section.parent.iter().for_each(|parent| settings.parents = parent.paths().to_vec());
        }
        settings
    }
}

/// The canonical paths of the files that the `clinic.toml` at `path` names as parents.
pub(crate) fn parents_in(path: &Path) -> Vec<PathBuf> {
    let sections = Config::read(path).map(|config| config.sections).unwrap_or_default();
    let parents = sections.iter().flat_map(|section| &section.parent).flat_map(Parent::paths);
    parents.filter_map(|parent| dunce::canonicalize(parent).ok()).collect()
}

fn require_adjustable(code: &str) -> anyhow::Result<()> {
    let names = || clinic_rules::codes().map(|code| code.name);
    if !names().any(|name| name == code) {
        let suggestion = closest(code, names())
            .map(|name| format!("; did you mean `{name}`?"))
            .unwrap_or_default();
        bail!("no finding has the code `{code}`{suggestion}");
    }
    ensure!(
        !may_stop_checking(code),
        "`{code}` ends the check of a file, so its level cannot be changed"
    );
    Ok(())
}

/// As in `.gitignore`, a pattern without a `/` matches a name in any folder, and a folder stands
/// for all that is in it.
fn glob_set<'a>(patterns: impl IntoIterator<Item = &'a String>) -> anyhow::Result<GlobSet> {
    let mut set = GlobSet::builder();
    for pattern in patterns.into_iter().map(|pattern| pattern.trim_end_matches('/')) {
        let rooted = if pattern.contains('/') {
            pattern.trim_start_matches("./").trim_start_matches('/').to_owned()
        } else {
            format!("**/{pattern}")
        };
        set.add(GlobBuilder::new(&rooted).literal_separator(true).build()?);
    }
    Ok(set.build()?)
}

fn real_folder(file: &Path) -> PathBuf {
    let folder = Path::new(".").join(file.parent().unwrap_or(file));
    dunce::canonicalize(&folder).unwrap_or(folder)
}

/// Finds the configuration of each file: the given one, else the nearest at or above its folder.
pub(crate) struct Configs {
    given: Option<Rc<Config>>,
    by_folder: HashMap<PathBuf, Option<Rc<Config>>>,
}

impl Configs {
    pub(crate) fn new(given: Option<&Path>) -> anyhow::Result<Self> {
        Ok(Self {
            given: given.map(Config::load).transpose()?.map(Rc::new),
            by_folder: HashMap::new(),
        })
    }

    pub(crate) fn settings(&mut self, file: &Path) -> anyhow::Result<Settings> {
        let folder = real_folder(file);
        let config = if self.given.is_some() { self.given.clone() } else { self.nearest(&folder)? };
        Ok(config
            .map(|config| config.settings(&folder.join(file.file_name().unwrap_or_default())))
            .unwrap_or_default())
    }

    fn nearest(&mut self, folder: &Path) -> anyhow::Result<Option<Rc<Config>>> {
        if let Some(known) = self.by_folder.get(folder) {
            return Ok(known.clone());
        }
        let config = match (folder.join(FILE_NAME), folder.parent()) {
            (file, _) if file.is_file() => Some(Rc::new(Config::load(&file)?)),
            (_, Some(parent)) => self.nearest(parent)?,
            (_, None) => None,
        };
        self.by_folder.insert(folder.to_owned(), config.clone());
        Ok(config)
    }
}
