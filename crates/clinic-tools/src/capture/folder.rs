//! The capture's files, and the ledger through which all processes share one numbering and one limit.

use std::collections::BTreeSet;
use std::io;
use std::sync::Mutex;

use clinic_host::build::NoSource;
use clinic_host::{Launcher, lock};
use clinic_launch::capture::{Destination, Entry, Packer, Record};
use clinic_protocol::codes::NOT_CAPTURED;
use clinic_protocol::{Capture, Ledger};
use clinic_report::{Report, Severity};

/// After so many launches, a run packs all but the first of each kernel.
const UNPACKED: u64 = 250;
/// A launch's memory is copied before it is compressed, so the copies may take this multiple of the limit.
const COPIES_OVER_LIMIT: u64 = 4;

/// Why a launch is not captured.
#[derive(Clone)]
pub(super) struct Miss {
    reason: String,
    help: Option<String>,
}

impl Miss {
    pub(super) fn too_large() -> Self {
        let help =
            "raise `--capture-limit`, or choose with `--capture-kernel` and `--capture-count`";
        Self { help: Some(help.to_owned()), .."it does not fit within the size limit".into() }
    }

    fn unwritable(error: io::Error) -> Self {
        format!("its files cannot be written: {error}").into()
    }
}

impl From<String> for Miss {
    fn from(reason: String) -> Self {
        Self { reason, help: None }
    }
}

impl From<&str> for Miss {
    fn from(reason: &str) -> Self {
        reason.to_owned().into()
    }
}

impl From<NoSource> for Miss {
    fn from(cause: NoSource) -> Self {
        Self { reason: cause.to_string(), help: cause.note() }
    }
}

pub(super) struct Folder {
    launcher: Launcher,
    settings: Capture,
    /// The kernels of which no more launches are wanted, or fit.
    closed: Mutex<BTreeSet<String>>,
    packer: Mutex<Packer>,
}

/// The file of a launch that has been admitted.
pub(super) struct CaptureFile {
    number: u64,
    pub(super) record: Record,
    progress: Progress,
}

enum Progress {
    Unwritten,
    HasInputs(Entry),
    GivenUp,
}

impl Folder {
    pub(super) fn new(launcher: &Launcher, settings: Capture) -> Self {
        Self {
            launcher: launcher.clone(),
            settings,
            closed: Mutex::default(),
            packer: Mutex::default(),
        }
    }

    /// The most bytes of launches' memory to hold at once.
    pub(super) fn room_for_copies(&self) -> u64 {
        self.settings.limit.saturating_mul(COPIES_OVER_LIMIT)
    }

    pub(super) fn wants(&self, kernel: &str) -> bool {
        if lock(&self.closed).contains(kernel) {
            return false;
        }
        // Without a ledger the launcher has gone, and nobody awaits more.
        let is_wanted = self.ledger(|ledger| ledger.wants(&self.settings, kernel)).unwrap_or(false);
        if !is_wanted {
            lock(&self.closed).insert(kernel.to_owned());
        }
        is_wanted
    }

    pub(super) fn admit(&self, record: Record) -> Option<CaptureFile> {
        let number = self.ledger(|ledger| ledger.admit(&self.settings, &record.signature.kernel));
        Some(CaptureFile { number: number.ok()??, record, progress: Progress::Unwritten })
    }

    /// Writes the file without its outputs, unless that has been tried. There are no `inputs` if they
    /// could not be copied.
    pub(super) fn write_inputs(&self, file: &mut CaptureFile, inputs: Option<Vec<&[u8]>>) {
        let Progress::Unwritten = file.progress else { return };
        let written = inputs.ok_or("a command before it failed".into()).and_then(|inputs| {
            let entry = self.ledger(|ledger| {
                let room = self.settings.limit.saturating_sub(ledger.bytes);
                let is_packed = ledger.launches >= UNPACKED
                    && ledger.kernels.get(&file.record.signature.kernel) > Some(&1);
                let to =
                    Destination { folder: &self.settings.folder, number: file.number, is_packed };
                let entry = file.record.begin(to, &inputs, room, &mut lock(&self.packer))?;
                ledger.bytes += entry.as_ref().map_or(0, Entry::cost);
                ledger.launches += u64::from(entry.is_some());
                Ok(entry)
            });
            entry.flatten().map_err(Miss::unwritable)?.ok_or_else(Miss::too_large)
        });
        let give_up = |miss: Miss| {
            let kernel = &file.record.signature.kernel;
            // Finding this out took a copy of the launch's memory, which is too costly to repeat for every
            // launch.
            lock(&self.closed).insert(kernel.clone());
            _ = self.ledger(|ledger| ledger.revoke(kernel));
            self.miss(kernel, miss);
            Progress::GivenUp
        };
        file.progress = written.map_or_else(give_up, Progress::HasInputs);
    }

    /// `data` is the inputs and the outputs.
    pub(super) fn write_outputs(&self, file: CaptureFile, data: [&[&[u8]]; 2]) {
        let Progress::HasInputs(entry) = file.progress else { return };
        let finished = self.ledger(|ledger| {
            let (room, before) = (self.settings.limit.saturating_sub(ledger.bytes), entry.cost());
            let cost = entry.finish(&file.record, data, room, &mut lock(&self.packer))?;
            ledger.bytes = ledger.bytes - before + cost.unwrap_or(before);
            ledger.finished += u64::from(cost.is_some());
            Ok(cost)
        });
        let kernel = &file.record.signature.kernel;
        match finished.flatten() {
            Ok(Some(_)) => {}
            Ok(None) => {
                lock(&self.closed).insert(kernel.clone());
                let reason =
                    "its outputs do not fit within the size limit, so its launch file expects no results".to_owned();
                self.miss(kernel, Miss { reason, ..Miss::too_large() });
            }
            Err(error) => self.miss(kernel, Miss::unwritable(error)),
        }
    }

    /// For a launch that the driver has refused.
    pub(super) fn withdraw(&self, file: CaptureFile) {
        _ = self.ledger(|ledger| {
            match file.progress {
                Progress::GivenUp => return,
                Progress::HasInputs(entry) => {
                    ledger.launches -= u64::from(entry.withdraw().is_ok())
                }
                Progress::Unwritten => {}
            }
            ledger.revoke(&file.record.signature.kernel);
        });
    }

    /// Tells the user, once for all processes, why a kernel's launches are missing.
    pub(super) fn miss(&self, kernel: &str, Miss { reason, help }: Miss) {
        let is_news = self.ledger(|ledger| {
            ledger.missed.entry(kernel.to_owned()).or_default().insert(reason.clone())
        });
        if is_news.unwrap_or(false) {
            let message = format!("a launch of `{kernel}` is not captured: {reason}");
            let report = Report::new(Severity::Warning, NOT_CAPTURED, message);
            self.launcher.report(vec![Report { help, ..report }]);
        }
    }

    fn ledger<T>(&self, work: impl FnOnce(&mut Ledger) -> T) -> io::Result<T> {
        Ledger::update(&self.settings.ledger, work)
    }
}
