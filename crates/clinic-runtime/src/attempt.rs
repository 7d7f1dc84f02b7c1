//! What to give a driver for a program that may need repairs.

use std::rc::Rc;

use clinic_report::{Report, driver_log};
use clinic_rules::{Program, Repaired};
use clinic_sema::Target;
use clinic_syntax::{Disk, Options, Source, Workspace};

use crate::Device;

pub struct Attempt {
    pub source: String,
    pub options: String,
    /// An announcement for each.
    pub repairs: Vec<Report>,
}

impl Attempt {
    /// In the order to try: the program itself, unless it is wrong even if it builds, then its repairs.
    ///
    /// Asking the compilers about their macros costs builds, so that waits until a repair is wanted.
    pub fn all(
        devices: &[Device],
        name: &str,
        source: &str,
        options: &str,
    ) -> impl Iterator<Item = Self> {
        let text = Rc::new(Source::new(name, source));
        let is_original =
            move |attempt: &Self| attempt.source == source && attempt.options == options;
        let described: Vec<_> = devices.iter().map(Device::target).collect();
        let guesses = Self::for_targets(&described, &text, source, options);
        let lacks_double = || devices.iter().any(|device| !device.has_extension("cl_khr_fp64"));
        let may_mislead = clinic_rules::may_mislead(source, options, lacks_double);
        let first = guesses.into_iter().next().filter(|it| is_original(it) && !may_mislead);
        let has_original = first.is_some();
        let others = std::iter::once_with(move || {
            // Where the branches are unknown, no repair is known to be right.
            let targets: Option<Vec<_>> =
                devices.iter().map(|it| it.target_for(&text, options)).collect();
            Self::for_targets(&targets.unwrap_or_default(), &text, source, options)
        });
        first
            .into_iter()
            .chain(others.flatten().filter(move |it| !(has_original && is_original(it))))
    }

    fn for_targets(
        targets: &[Target],
        text: &Rc<Source>,
        source: &str,
        options: &str,
    ) -> Vec<Self> {
        let repaired = clinic_rules::repair(&mut Workspace::new(Disk), text, options, targets, &[]);
        // Few drivers can be told of such a folder, and none needs to be.
        let folders = Options::parse(options).include_folders;
        let has_space = folders.iter().any(|it| it.path.text.contains(char::is_whitespace));
        let is_essential = repaired.as_ref().is_some_and(|it| it.is_essential || has_space);
        let original =
            Self { source: source.to_owned(), options: options.to_owned(), repairs: Vec::new() };
        let others = repaired.iter().flat_map(Repaired::attempts).map(|repaired| Self {
            source: String::from_utf8_lossy(&repaired.source()).into_owned(),
            options: repaired.options,
            repairs: repaired.announcements,
        });
        (!is_essential).then_some(original).into_iter().chain(others).collect()
    }

    /// Why every attempt failed: the errors that no repair cures, or else those in the driver's `log`.
    pub fn causes(
        devices: &[Device],
        name: &str,
        source: &str,
        options: &str,
        log: &str,
    ) -> Vec<Report> {
        let (source, mut workspace) = (Rc::new(Source::new(name, source)), Workspace::new(Disk));
        let is_cause = |report: &&Report| report.is_error() && report.fix.is_none();
        let found = devices.iter().find_map(|device| {
            let target = &device.target_for(&source, options)?;
            let program = Program { source: source.clone(), options, target };
            let examination = clinic_rules::examine(&mut workspace, &program);
            let causes: Vec<_> = examination.reports().filter(is_cause).cloned().collect();
            (!causes.is_empty()).then_some(causes)
        });
        found.unwrap_or_else(|| driver_log::errors(log, &source, &Disk))
    }
}
