//! Decides which texts a compiler is given, and in which order.

use std::panic::resume_unwind;
use std::rc::Rc;
use std::thread;

use clinic_report::Report;
use clinic_rules::{Repaired, Submission};
use clinic_sema::Target;
use clinic_syntax::{Options, Source, Workspace};

use crate::compiler::is_rejection_of_quotes;
use crate::diagnosis::{Diagnosis, Examiner};
use crate::{
    Build, Compiler, Device, Outcome, Product, Request, Verdict, assembly, explain, is_rejection,
};

/// Builds the program as it is if that keeps its meaning, and otherwise with the repairs that do.
pub fn build(compiler: &mut dyn Compiler, request: &Request) -> Build {
    let devices = compiler.devices();
    let mut cpus = devices.iter().filter(|device| device.description.is_cpu);
    let has_assembly = cpus.any(|device| assembly::is_compiled(compiler, request, device));
    Procedure { devices, compiler, request, has_assembly, original: None }.run()
}

struct Procedure<'a> {
    compiler: &'a mut dyn Compiler,
    request: &'a Request<'a>,
    devices: Vec<Device>,
    /// A CPU's compiler would meet assembly, which it might skip.
    has_assembly: bool,
    /// The verdict on the program's own text, once that has been built.
    original: Option<Verdict>,
}

enum Attempt {
    NoRepair,
    /// With a note for each repair.
    Built(Vec<Report>),
    /// With the log of the first repaired text.
    Failed(String),
}

impl Procedure<'_> {
    fn run(mut self) -> Build {
        let may_mislead = self.may_mislead();
        if !may_mislead && !self.has_assembly && !self.is_suspect() {
            return self.keep_original(Diagnosis::default(), None);
        }
        let mut diagnosis = self.diagnose(self.request.emulated_macros);
        let mut attempt = self.repair(&diagnosis);
        let mut withdrawals = Vec::new();
        if let Attempt::Failed(log) = &attempt
            && !diagnosis.defined_macros.is_empty()
        {
            withdrawals = explain::withdrawal(self.request, &diagnosis, log);
            diagnosis = self.diagnose(&[]);
            attempt = self.repair(&diagnosis);
        }
        let build = match attempt {
            Attempt::Built(notes) => explain::repaired(diagnosis, notes),
            Attempt::NoRepair if diagnosis.forbids_build() => self.refuse(diagnosis, None),
            Attempt::NoRepair => self.keep_original(diagnosis, None),
            Attempt::Failed(log)
                if diagnosis.needs_translation
                    || (may_mislead && diagnosis.changes_values && self.original().is_built()) =>
            {
                self.refuse(diagnosis, Some(log))
            }
            Attempt::Failed(log) => self.keep_original(diagnosis, Some(log)),
        };
        Build { withdrawals, ..build }
    }

    fn may_mislead(&self) -> bool {
        let source = String::from_utf8_lossy(self.request.source);
        let targets = self.devices.iter().map(Device::target);
        clinic_rules::may_mislead(&source, self.request.options, targets)
    }

    /// Whether there is a reason to examine a program whose text shows none.
    fn is_suspect(&mut self) -> bool {
        !self.request.emulated_macros.is_empty()
            || self.request.earlier.is_some()
            || self.counts_on_lanes()
            || self.is_rejected()
            || self.may_fail_to_link()
            || self.has_renamed_a_kernel()
    }

    /// A program may rely on lock-step, or on another sub-group size than the device's, and still build.
    /// Nearly every program is examined for that, so it is done while the driver builds the original text.
    fn counts_on_lanes(&mut self) -> bool {
        let Request { name, source, options, ref headers, product, .. } = *self.request;
        let makes_object = product == Product::Object;
        let targets = self.devices.iter().map(|it| Target { makes_object, ..it.target() });
        let targets = Vec::from_iter(targets);
        let examine = || {
            let Ok(source) = Source::decode(name, source.to_vec()).map(Rc::new) else {
                return false;
            };
            let mut workspace = Workspace::new(headers.clone());
            ["_id", "sub_group", "include"].iter().any(|it| source.text().contains(it))
                && targets.iter().any(|target| {
                    let submission = Submission { source: source.clone(), options, target };
                    Repaired::is_needed_for_lanes(&mut workspace, &submission)
                })
        };
        // A plug-in may build while Windows loads it, and no thread starts until that has ended.
        if cfg!(windows) {
            self.original();
            return examine();
        }
        thread::scope(|scope| {
            let beside = thread::Builder::new().spawn_scoped(scope, examine);
            self.original();
            beside.map_or_else(|_| examine(), |it| it.join().unwrap_or_else(|it| resume_unwind(it)))
        })
    }

    fn original(&mut self) -> &Verdict {
        self.original.get_or_insert_with(|| self.compiler.build_original())
    }

    fn is_rejected(&mut self) -> bool {
        let status = self.original().status;
        is_rejection(status) || is_rejection_of_quotes(status, self.request.options)
    }

    /// NVIDIA compiles a call of an unknown function with a warning, and fails only when that is linked.
    /// Intel's CPU runtime declares AMD's functions without having them, and so does not even warn.
    fn may_fail_to_link(&mut self) -> bool {
        self.request.product == Product::Object
            && self.original().is_built()
            && (Options::parse(self.request.options).inhibit_warnings
                || self.original().log.contains("implicit declaration")
                || self.devices.iter().any(|it| it.description.platform.starts_with("Intel")))
    }

    /// PoCL builds a kernel that is named like a built-in function under a name of its own.
    fn has_renamed_a_kernel(&mut self) -> bool {
        self.original().kernels.iter().any(|name| name.starts_with("_cl_"))
    }

    /// The first examination is quick, but may have followed the wrong `#if` branch. If it finds nothing
    /// that must be repaired and yet the compiler rejects the program, a second one asks the compiler for
    /// its macros.
    fn diagnose(&mut self, emulated_macros: &[&'static str]) -> Diagnosis {
        let look = |this: &Self| {
            let has_failed = this.original.as_ref().is_some_and(|verdict| !verdict.is_built());
            let (compiler, request, has_assembly) =
                (&*this.compiler, this.request, this.has_assembly);
            Examiner { compiler, request, emulated_macros, has_failed, has_assembly }
                .diagnose(&this.devices)
        };
        let first = look(self);
        let is_settled =
            first.is_final || first.repaired.as_ref().is_some_and(|it| it.is_essential);
        if !is_settled && self.is_rejected() { look(self) } else { first }
    }

    fn repair(&mut self, diagnosis: &Diagnosis) -> Attempt {
        if diagnosis.forbids_build() {
            return Attempt::NoRepair;
        }
        let mut repaired = diagnosis.repaired.clone();
        if let Some(earlier) = self.request.earlier {
            repaired
                .get_or_insert_with(|| earlier.with_options(self.request.options))
                .merge(earlier);
        }
        let Some(repaired) = repaired.filter(|it| it.is_essential || self.is_rejected()) else {
            return Attempt::NoRepair;
        };
        let mut first_log = None;
        for version in repaired.attempts() {
            if !diagnosis.keeps_branches_under(self.compiler, &version.options) {
                continue;
            }
            let verdict = self.compiler.build_repaired(&version);
            if verdict.is_built() {
                return Attempt::Built(version.announcements);
            }
            first_log.get_or_insert(verdict.log);
        }
        Attempt::Failed(first_log.unwrap_or_default())
    }

    /// Lets the verdict on the program's own text stand, whatever it is.
    fn keep_original(&mut self, diagnosis: Diagnosis, repaired_log: Option<String>) -> Build {
        let verdict = self.original().clone();
        if is_rejection(verdict.status) {
            return self.fail(Outcome::Rejected, verdict, diagnosis, repaired_log);
        }
        let outcome =
            if verdict.is_built() { Outcome::Unchanged } else { Outcome::Invalid(verdict.status) };
        let doubts = explain::unrepaired(diagnosis, repaired_log.is_some());
        Build { outcome, withdrawals: Vec::new(), doubts }
    }

    fn refuse(&self, diagnosis: Diagnosis, repaired_log: Option<String>) -> Build {
        let verdict =
            Verdict { status: self.request.product.failure_status(), ..Verdict::default() };
        self.fail(Outcome::Refused, verdict, diagnosis, repaired_log)
    }

    fn fail(
        &self,
        outcome: fn(crate::Failure) -> Outcome,
        verdict: Verdict,
        diagnosis: Diagnosis,
        repaired_log: Option<String>,
    ) -> Build {
        let device = self.devices.get(verdict.device).map_or("", |it| &it.description.name);
        let failure = explain::failure(self.request, device, verdict, &diagnosis, repaired_log);
        Build { outcome: outcome(failure), withdrawals: Vec::new(), doubts: diagnosis.doubts }
    }
}
