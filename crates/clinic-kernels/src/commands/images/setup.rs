//! What the files of one command share: its options, the device, and the latest filter.

use std::cell::{OnceCell, RefCell};
use std::fmt::Display;
use std::io::{self, Write};
use std::rc::Rc;

use clinic_kernels::images::{Error, Filter, Format, Settings, Tuning};
use clinic_kernels::runtime::Context;

use super::{Files, Strength};
use crate::DeviceChoice;

pub(super) struct Setup<'a> {
    pub(super) device: &'a DeviceChoice,
    pub(super) files: &'a Files,
    /// The denoiser's, or none to find edges.
    pub(super) settings: Option<Settings>,
    /// None for the default.
    pub(super) strength: Option<Strength>,
    context: OnceCell<Context>,
    latest: RefCell<Option<Built>>,
}

struct Built {
    key: (Format, Option<Settings>),
    filter: Rc<Filter>,
}

impl<'a> Setup<'a> {
    pub(super) fn new(
        device: &'a DeviceChoice,
        files: &'a Files,
        settings: Option<Settings>,
        strength: Option<Strength>,
    ) -> Self {
        Self {
            device,
            files,
            settings,
            strength,
            context: OnceCell::new(),
            latest: RefCell::new(None),
        }
    }

    pub(super) fn context(&self) -> Result<&Context, Error> {
        match self.context.get() {
            Some(context) => Ok(context),
            None => Ok(self.device.open().map(|context| self.context.get_or_init(|| context))?),
        }
    }

    pub(super) fn filter(
        &self,
        format: Format,
        settings: Option<Settings>,
    ) -> Result<Rc<Filter>, Error> {
        let mut latest = self.latest.borrow_mut();
        latest.take_if(|built| built.key != (format, settings));
        if let Some(built) = &*latest {
            return Ok(built.filter.clone());
        }
        let filter = Rc::new(self.build(format, settings)?);
        *latest = Some(Built { key: (format, settings), filter: filter.clone() });
        Ok(filter)
    }

    /// Builds a filter that is not shared.
    pub(super) fn build(
        &self,
        format: Format,
        settings: Option<Settings>,
    ) -> Result<Filter, Error> {
        let filter = match settings {
            Some(settings) => Filter::denoise(self.context()?, format, &settings),
            None => Filter::edges(self.context()?, format),
        }?;
        for tuning in filter.tunings() {
            match tuning {
                Tuning::Used(options) => self.note(format_args!("tuned with {options}")),
                Tuning::Ignored(reason) => warn(format_args!("ignoring a tuning result: {reason}")),
            }
        }
        Ok(filter)
    }

    pub(super) fn note(&self, text: impl Display) {
        if !self.files.quiet {
            _ = writeln!(io::stderr(), "note: {text}");
        }
    }
}

pub(super) fn warn(text: impl Display) {
    _ = writeln!(io::stderr(), "warning: {text}");
}
