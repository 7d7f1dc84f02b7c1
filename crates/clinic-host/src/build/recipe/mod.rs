//! What a program was built from: each unit's text, options, repairs and headers, as they were then.
//!
//! A program made from source gets its recipe when it is built, a linked one from its inputs, and one
//! made from a binary from the [store](super::store). Tools read a recipe and never the file system,
//! so an edit after the build cannot make them differ from the code that the driver has.

mod bytes;
mod headers;

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use clinic_rules::SubGroups;
use clinic_sema::{Target, Unit};
use clinic_syntax::{Options, Source, Workspace};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::bytes::Bytes;
pub use self::headers::Recorded;
use self::headers::{Headers, Recorder};
use super::memo::Memo;
use super::{files, probe, target};
use crate::model::{Attachments, ProgramRecord};
use crate::{
    BuildRequest, CallContext, ContextId, DeviceId, Driver, Launcher, LinkRequest, ProgramId,
};

/// What one program was built from, for one device. The next build makes a new recipe.
pub struct Recipe {
    pub device: DeviceId,
    /// At least one.
    pub units: Vec<Compilation>,
    /// `None` for a single unit that has not been linked.
    pub link_options: Option<String>,
    /// Why the units may not be what the driver has compiled.
    pub(crate) doubt: Option<NoSource>,
    pub attachments: Attachments,
    launcher: Launcher,
}

/// One unit of a program. Clones share their texts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compilation {
    /// As the application gave it.
    pub written: Text,
    pub repaired: Option<Text>,
    /// The sub-groups that its repair emulates.
    pub sub_groups: Option<SubGroups>,
    headers: Headers,
}

#[derive(Clone, Debug, Hash, PartialEq, Serialize, Deserialize)]
pub struct Text {
    pub source: Bytes,
    pub options: String,
}

/// A unit as its device's compiler saw it.
pub struct Reading {
    pub unit: Unit,
    pub workspace: Workspace,
    pub options: Options,
    pub target: Target,
}

/// Why Clinic cannot tell what a kernel was compiled from. It is shown as a clause about the kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum NoSource {
    UnknownBinary,
    /// With the compiler that made the binary, which may have taken other branches than today's.
    OtherCompiler(String),
    ChangedHeader(String),
    /// The binary was built in a run that only guessed the compiler's macros, and guessed wrongly.
    UnrecordedHeader(String),
    Undecodable(String),
    /// With the question that the compiler would not answer.
    UnknownBranches(String),
}

impl Compilation {
    /// What the driver was given.
    pub fn given(&self) -> &Text {
        self.repaired.as_ref().unwrap_or(&self.written)
    }

    /// Runs `work` with the headers of the build. Fails if `work` asks for a path that the build did not try.
    pub fn with_headers<T>(&self, work: impl FnOnce(Recorded) -> T) -> Result<T, NoSource> {
        let files = Recorded::new(self.headers.clone());
        let result = work(files.clone());
        files.first_miss().map_or(Ok(result), |path| Err(NoSource::UnrecordedHeader(path)))
    }

    /// Analyses one of this unit's texts, after asking the compiler of `device` about its macros.
    pub fn read(
        &self,
        text: &Text,
        driver: &'static dyn Driver,
        context: ContextId,
        device: DeviceId,
    ) -> Result<Reading, NoSource> {
        let (source, options) = (text.decode()?, Options::parse(&text.options));
        self.with_headers(|files| {
            let (mut workspace, mut target) = (Workspace::new(files), target(driver, device));
            let unit = probe(driver, context, device, &options)
                .read(&mut workspace, &source, &mut target)
                .map_err(NoSource::UnknownBranches)?;
            Ok(Reading { unit, workspace, options, target })
        })?
    }

    /// The same with the front end's guess at the compiler's macros, which costs no build.
    pub(crate) fn guess(
        &self,
        text: &Text,
        driver: &'static dyn Driver,
        device: DeviceId,
    ) -> Result<Reading, NoSource> {
        let (source, options) = (text.decode()?, Options::parse(&text.options));
        self.with_headers(|files| {
            let (mut workspace, target) = (Workspace::new(files), target(driver, device));
            let unit = clinic_sema::analyse(&mut workspace, source, &options, &target);
            Reading { unit, workspace, options, target }
        })
    }
}

impl Text {
    pub fn decode(&self) -> Result<Rc<Source>, NoSource> {
        let source = Source::decode("<source>", self.source.to_vec());
        source.map(Rc::new).map_err(|error| NoSource::Undecodable(error.to_string()))
    }

    /// Its source, if some branch of that may look for a file.
    pub fn with_includes(&self) -> Option<Rc<Source>> {
        const WORD: &str = "include";
        let is_in_options = self.options.contains(WORD);
        if !is_in_options && memchr::memmem::find(&self.source, WORD.as_bytes()).is_none() {
            return None;
        }
        let source = self.decode().ok()?;
        let is_in_directive = source.directives().any(|range| source.text()[range].contains(WORD));
        (is_in_options || is_in_directive).then_some(source)
    }
}

/// Gives `program` its recipes, after a build that began at `start` has succeeded.
///
/// Which headers were read depends on the compiler's macros. Asking about those costs a build, so in a
/// plain run the front end's guess decides. A wrong guess shows when the recipe is read.
pub(super) fn record_build(
    driver: &'static dyn Driver,
    launcher: &Launcher,
    program: &ProgramRecord,
    request: &BuildRequest,
    devices: &[DeviceId],
    start: SystemTime,
) {
    let may_probe = launcher.settings().checks.is_some() || launcher.settings().capture.is_some();
    let source = driver.source_of(program.id).into();
    let written = Text { source, options: request.options_text().into() };
    let builds = program.builds();
    let sub_groups = builds.stand_in.as_ref().and_then(|stand_in| stand_in.sub_groups);
    let repaired = builds.stand_in.map(|stand_in| stand_in.source);
    for build in builds.devices.iter().filter(|build| devices.contains(&build.device)) {
        let Some(given) = build.given.as_ref().filter(|_| !written.source.is_empty()) else {
            continue;
        };
        let (device, options) = (build.device, given.to_string_lossy().into());
        let repaired = repaired.clone().map(|source| Text { source, options });
        let recorder = Recorder::new(files(driver, request));
        for text in [&written].into_iter().chain(&repaired) {
            let Some(source) = text.with_includes() else { continue };
            let (mut workspace, mut target) =
                (Workspace::new(recorder.clone()), target(driver, device));
            let options = Options::parse(&text.options);
            if may_probe || repaired.is_some() {
                let probe = probe(driver, program.context, device, &options);
                _ = probe.read(&mut workspace, &source, &mut target);
            } else {
                clinic_sema::preprocess(&mut workspace, source, &options, &target);
            }
        }
        let headers = recorder.headers();
        let doubt = headers.changed_since(start).map(NoSource::ChangedHeader);
        let units = vec![Compilation { written: written.clone(), repaired, sub_groups, headers }];
        program.set_recipe(Recipe::new(launcher, device, units, None, doubt));
    }
}

/// Gives a linked program its recipes, for the devices where all of its inputs have one.
pub(crate) fn record_link(cx: &CallContext, request: &LinkRequest, linked: ProgramId) {
    let Some(program) = cx.model.get(linked) else { return };
    // A library is linked again later, and an executable has no use for this option.
    let options = request.options.unwrap_or_default().to_string_lossy();
    let options = if options.contains("-create-library") { "" } else { &options };
    for device in cx.driver.devices_of(linked) {
        let inputs = request.inputs.iter().map(|&it| cx.model.get(it)?.own_recipe(device));
        let Some(inputs) = inputs.collect::<Option<Vec<Arc<Recipe>>>>() else { continue };
        let Some(Recipe { launcher, .. }) = inputs.first().map(Arc::as_ref) else { continue };
        let units = inputs.iter().flat_map(|input| input.units.clone()).collect();
        let doubt = inputs.iter().find_map(|input| input.doubt.clone());
        program.set_recipe(Recipe::new(launcher, device, units, Some(options.to_owned()), doubt));
    }
}

impl Recipe {
    pub(super) fn new(
        launcher: &Launcher,
        device: DeviceId,
        units: Vec<Compilation>,
        link_options: Option<String>,
        doubt: Option<NoSource>,
    ) -> Self {
        let (attachments, launcher) = (Attachments::default(), launcher.clone());
        Self { device, units, link_options, doubt, attachments, launcher }
    }

    /// Computes a value that depends only on the texts that the driver was given, or takes it from an earlier
    /// run. `topic` names the value in the store.
    pub(crate) fn remembered<T: Serialize + DeserializeOwned>(
        &self,
        driver: &'static dyn Driver,
        topic: &str,
        work: impl FnOnce() -> Option<T>,
    ) -> Option<T> {
        let sources = Vec::from_iter(self.units.iter().map(|it| &it.given().source[..]));
        let units = Vec::from_iter(self.units.iter().map(|it| (&it.given().options, &it.headers)));
        let memo = Memo::new(driver, &self.launcher, self.device, (topic, units), &sources);
        let Some(memo) = memo else { return work() };
        memo.get().or_else(|| work().inspect(|answer| memo.put(answer)))
    }

    /// For a binary that was built for another device or driver, their names.
    pub fn foreign_maker(&self) -> Option<String> {
        let Some(NoSource::OtherCompiler(maker)) = &self.doubt else { return None };
        Some(maker.clone())
    }
}

impl NoSource {
    /// What the user can do about it, or else what more is known.
    pub fn note(&self) -> Option<String> {
        match self {
            Self::UnknownBinary | Self::OtherCompiler(_) | Self::UnrecordedHeader(_) => Some(
                "if the application keeps a cache of kernels, turn that off or empty it".into(),
            ),
            Self::UnknownBranches(question) => {
                Some(format!("the driver's compiler gives no answer about `{question}`"))
            }
            Self::ChangedHeader(_) | Self::Undecodable(_) => None,
        }
    }
}

impl fmt::Display for NoSource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const BINARY: &str = "its program was loaded as a binary";
        match self {
            Self::UnknownBinary => write!(f, "{BINARY} whose source Clinic has not seen"),
            Self::OtherCompiler(compiler) => write!(f, "{BINARY} that was built for {compiler}"),
            Self::ChangedHeader(path) => write!(f, "`{path}` changed while its program was built"),
            Self::UnrecordedHeader(path) => {
                write!(f, "Clinic does not know what `{path}` held when its program was built")
            }
            Self::Undecodable(error) => write!(f, "its source cannot be read: {error}"),
            Self::UnknownBranches(_) => {
                f.write_str("Clinic cannot tell which `#if` branches the driver takes")
            }
        }
    }
}
