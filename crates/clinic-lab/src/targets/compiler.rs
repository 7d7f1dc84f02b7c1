//! The real compiler behind a measured target.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, ensure};
use clinic_offline::{Request, Stage, Vendor};
use clinic_os::worker::{Deadline, Loss, Mode, Parent, Worker};
use clinic_runtime::Device;
use clinic_sema::{Target, target};
use serde::{Deserialize, Serialize};

use crate::tools;

/// The worker that gives programs to a driver, which may crash on them.
pub(crate) const ROLE: &str = "driver";

const DEADLINE: Deadline = Deadline::after(Duration::from_secs(120));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub(crate) enum Measured {
    Amd,
    Intel,
    /// Under `scripts/drivers with intel`
    IntelCpu,
    /// Under `scripts/drivers with rusticl`
    Mesa,
    /// Under `scripts/drivers with pocl`
    Pocl,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Answer {
    pub(super) has_built: bool,
    pub(super) log: String,
}

pub(super) struct Compiler {
    measured: Measured,
    idle_workers: Mutex<Vec<Worker>>,
    earlier: HashMap<u64, Answer>,
    record: Option<Mutex<std::fs::File>>,
}

impl Measured {
    pub(super) fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self)
            .map(|it| it.get_name().to_owned())
            .unwrap_or_default()
    }

    pub(super) fn target(self) -> anyhow::Result<&'static Target> {
        let name = Some(self.name());
        target::known()
            .iter()
            .find(|target| target.name == name)
            .context("no such target is built in")
    }

    pub(super) fn offline_compiler(self) -> String {
        self.vendor()
            .map(|it| format!("{} for {}", it.compiler_name(), it.default_processor()))
            .unwrap_or_default()
    }

    fn vendor(self) -> Option<Vendor> {
        match self {
            Self::Amd => Some(Vendor::Amd),
            Self::Intel => Some(Vendor::Intel),
            Self::IntelCpu | Self::Mesa | Self::Pocl => None,
        }
    }

    /// `None` for a compiler that needs no device.
    pub(super) fn device(self) -> anyhow::Result<Option<Device>> {
        let platform = match self {
            Self::Amd | Self::Intel => return Ok(None),
            Self::IntelCpu => "Intel",
            Self::Mesa => "rusticl",
            Self::Pocl => "Portable",
        };
        let device = tools::device("0")?;
        ensure!(
            device.platform.contains(platform),
            "the first device is not one of {platform}; use `scripts/drivers with`"
        );
        Ok(Some(device))
    }
}

impl Compiler {
    /// The answers that the file `record` holds are taken from there, and new ones are added to it.
    pub(super) fn new(measured: Measured, record: Option<&Path>) -> anyhow::Result<Self> {
        measured.device()?;
        let lines = record.and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
        let earlier = lines.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
        let record =
            record.map(|path| std::fs::File::options().append(true).create(true).open(path));
        Ok(Self {
            measured,
            idle_workers: Mutex::default(),
            earlier,
            record: record.transpose()?.map(Mutex::new),
        })
    }

    pub(super) fn build(
        &self,
        source: &str,
        options: &str,
        stage: Stage,
    ) -> anyhow::Result<Answer> {
        let mut hasher = DefaultHasher::new();
        (self.measured, source, options, stage).hash(&mut hasher);
        if let Some(answer) = self.earlier.get(&hasher.finish()) {
            return Ok(answer.clone());
        }
        let (source, options, vendor) =
            (source.to_owned(), options.to_owned(), self.measured.vendor());
        let processor = vendor.map(Vendor::default_processor).unwrap_or_default().to_owned();
        let request = Request { source, options, processor, stage };
        let answer = match vendor.map(|vendor| vendor.compile(&request)).transpose()? {
            Some(verdict) => Answer { has_built: verdict.kernels.is_some(), log: verdict.log },
            None => self.ask_driver(&request)?,
        };
        if let Some(record) = &self.record {
            let line = serde_json::to_string(&(hasher.finish(), &answer))? + "\n";
            record.lock().expect("no writer panics").write_all(line.as_bytes())?;
        }
        Ok(answer)
    }

    fn ask_driver(&self, request: &Request) -> anyhow::Result<Answer> {
        let idle_workers = || self.idle_workers.lock().expect("no holder panics");
        let idle = idle_workers().pop();
        let mut worker =
            idle.map_or_else(|| Worker::start(Worker::command(ROLE)?, Mode::Background), Ok)?;
        match worker.ask(request, DEADLINE) {
            Ok(answer) => {
                idle_workers().push(worker);
                Ok(answer)
            }
            Err(Loss::Broken(error)) => Err(error.into()),
            Err(loss) => Ok(Answer {
                has_built: false,
                log: format!("error: the driver was lost: {loss:?}"),
            }),
        }
    }
}

pub(crate) fn serve(parent: &Parent) -> anyhow::Result<()> {
    let device = tools::device("0")?;
    while let Some(Request { source, options, stage, .. }) = parent.request()? {
        let verdict = match stage {
            Stage::FrontEnd => device.compile(&source, &options)?,
            Stage::Executable => device.build(&source, &options)?,
        };
        parent.reply(&Answer { has_built: verdict.outcome.is_ok(), log: verdict.log })?;
    }
    Ok(())
}
