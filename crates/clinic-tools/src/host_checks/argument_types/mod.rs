//! Arguments that have their parameter's size, and plainly another type. A driver sees only bytes.
//!
//! A number is reported only if the kernel computes with it, and every value but zero that one call
//! gives the parameter makes sense only as the other type.

mod purpose;
mod reading;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use clinic_analysis::ProgramView;
use clinic_host::model::{Argument, KernelRecord, ProgramRecord};
use clinic_host::source::{Branches, Parameter, ParameterKind};
use clinic_host::{
    Call, CallContext, KernelId, Launcher, MemoryId, MemoryLayout, Reply, Result, SamplerId, Tool,
    Topics, lock,
};
use clinic_instrument::codes::ARGUMENT_TYPE;
use clinic_protocol::HostFinding;
use clinic_sema::types::Scalar;
use opencl_sys::CL_INVALID_MEM_OBJECT;
use rustc_hash::{FxHashMap, FxHashSet};

use self::purpose::Purpose;
use self::reading::Reading;
use super::makes_objects;
use super::reporter::{Origin, Reporter};

/// With a buffer this large, a genuine size or index may have the bits of a round `float`.
const HUGE_BUFFER: usize = 1 << 29;

struct ArgumentTypes {
    reporter: Reporter,
    has_huge_buffer: AtomicBool,
    /// The application has a function that may make memory objects, and is not hooked.
    has_unseen_maker: AtomicBool,
}

/// Attached to a program, since many applications make a kernel anew for each launch.
#[derive(Default)]
struct Numbers {
    /// By kernel and parameter.
    purposes: OnceLock<FxHashMap<String, Vec<Purpose>>>,
    /// The settings that have had a plausible value, and so are no longer suspected.
    trusted: Mutex<FxHashSet<Setting>>,
}

/// A call, and the parameter that it sets.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Setting {
    origin: Origin,
    kernel: String,
    index: usize,
}

/// What an argument seems to be.
struct Suspicion {
    what: String,
    note: Option<String>,
    help: String,
}

pub(crate) fn start(launcher: &Launcher) -> Option<Box<dyn Tool>> {
    let reporter = Reporter::new(launcher, ARGUMENT_TYPE);
    let (has_huge_buffer, has_unseen_maker) = Default::default();
    let tool = ArgumentTypes { reporter, has_huge_buffer, has_unseen_maker };
    launcher.settings().host_checks.argument_types.then(|| Box::new(tool) as _)
}

impl Tool for ArgumentTypes {
    fn topics(&self) -> Topics {
        Topics::MEMORY | Topics::ARGUMENTS
    }

    /// Refuses a number in place of a memory object, since a driver would dereference it.
    fn admit(&self, cx: &CallContext, call: &Call) -> Result<()> {
        if let &Call::SetArgument { kernel, index, argument } = call
            && let Some(handle) = argument.handle::<usize>()
            && cx.model.get(MemoryId(handle)).is_none()
            && cx.model.get(SamplerId(handle)).is_none()
            && !self.has_unseen_maker.load(Relaxed)
            && let Some(record) = cx.model.get(kernel)
            && let Some(signature) = cx.signature(kernel, None, Branches::Probed)
            && let Some(parameter) = signature.parameters.get(index as usize)
            && matches!(parameter.kind, ParameterKind::Buffer | ParameterKind::Image)
        {
            let setting = Setting::new(cx, &record, index as usize);
            self.report(&record, parameter, &setting, no_handle(cx, handle));
            return Err(CL_INVALID_MEM_OBJECT);
        }
        Ok(())
    }

    fn observe(&self, cx: &CallContext, call: &Call, result: Result<Reply>) {
        let size = match (call, result) {
            (&Call::SetArgument { kernel, index, argument }, Ok(_)) => {
                self.reporter.look();
                self.check(cx, kernel, index as usize, argument);
                return;
            }
            (Call::CreateMemory(request), Ok(_))
                if let MemoryLayout::Buffer { size, .. } = request.layout =>
            {
                size
            }
            (&Call::Allocate { size, .. }, Ok(_)) => size,
            (&Call::FindFunction { name, is_hooked: false }, _) => {
                self.has_unseen_maker.fetch_or(makes_objects(name), Relaxed);
                return;
            }
            _ => return,
        };
        self.has_huge_buffer.fetch_or(size >= HUGE_BUFFER, Relaxed);
    }
}

impl Setting {
    fn new(cx: &CallContext, kernel: &KernelRecord, index: usize) -> Self {
        Self { origin: Origin::of(cx), kernel: kernel.name.clone(), index }
    }
}

impl ArgumentTypes {
    fn check(
        &self,
        cx: &CallContext,
        id: KernelId,
        index: usize,
        argument: &Argument,
    ) -> Option<()> {
        let (kernel, signature) = (cx.model.get(id)?, cx.signature(id, None, Branches::Probed)?);
        let (program, parameter) = (kernel.program.as_ref()?, signature.parameters.get(index)?);
        let setting = || Setting::new(cx, &kernel, index);
        let (setting, suspicion) =
            match (wrong_handle(cx, parameter, argument), &parameter.kind, argument) {
                (Some(suspicion), ..) => (setting(), suspicion),
                (None, ParameterKind::Value(ty), Argument::Value(bytes))
                    if bytes.len() == ty.size =>
                {
                    let (scalar, count) = ty.lanes?;
                    let lanes = bytes.chunks_exact(scalar.size() as usize).take(count.into());
                    let lanes: Vec<_> = lanes.map(bits).collect();
                    let setting = setting();
                    let suspicion = self.wrong_number(cx, program, &setting, scalar, &lanes)?;
                    (setting, suspicion)
                }
                _ => return None,
            };
        self.report(&kernel, parameter, &setting, suspicion);
        Some(())
    }

    fn report(
        &self,
        kernel: &KernelRecord,
        parameter: &Parameter,
        setting: &Setting,
        suspicion: Suspicion,
    ) {
        self.reporter.once((kernel.program.as_ref().map(|it| it.id), setting), || {
            let (kernel, Suspicion { what, note, help }) = (&kernel.name, suspicion);
            let declaration = &parameter.declaration;
            let message = format!("the argument for `{declaration}` of `{kernel}` {what}");
            let mut report = self.reporter.fault(message).help(help);
            report.notes.extend(note);
            let call =
                setting.origin.cite(Some(kernel), format!("sets argument {}", setting.index));
            // A later value may show that a number was meant as it is.
            let is_provisional = matches!(parameter.kind, ParameterKind::Value(_));
            HostFinding {
                object: Some(parameter.name.clone()),
                is_provisional,
                ..HostFinding::new(report, [call])
            }
        });
    }

    fn wrong_number(
        &self,
        cx: &CallContext,
        program: &ProgramRecord,
        setting: &Setting,
        ty: Scalar,
        lanes: &[u64],
    ) -> Option<Suspicion> {
        let numbers = program.attachments.get::<Numbers>();
        if lock(&numbers.trusted).contains(setting) {
            return None;
        }
        let read = |purpose| Vec::from_iter(lanes.iter().map(|&it| Reading::of(it, ty, purpose)));
        let is_plausible = |all: &[Reading]| all.iter().any(|it| matches!(it, Reading::Plausible));
        // The source is read only for a value that would be suspect in some use.
        let mut readings = read(Purpose::Factor);
        if readings.iter().any(|it| matches!(it, Reading::Other { .. })) && !is_plausible(&readings)
        {
            if numbers.purposes.get().is_none() {
                let all = cx.read_program(program, None, Branches::Probed, purposes);
                _ = numbers.purposes.set(all.unwrap_or_default());
            }
            readings = read(*numbers.purposes.get()?.get(&setting.kernel)?.get(setting.index)?);
        }
        if is_plausible(&readings) || (!ty.is_float() && self.has_huge_buffer.load(Relaxed)) {
            self.reporter.withdraw((Some(program.id), setting));
            lock(&numbers.trusted).insert(setting.clone());
            return None;
        }
        readings.into_iter().find_map(|reading| {
            let Reading::Other { seen, meant, ty: other } = reading else { return None };
            let (own, other) = (ty.name(), other.name());
            Some(Suspicion {
                what: format!("looks like the `{other}` {meant}"),
                note: Some(format!("the kernel reads those bytes as the `{own}` {seen}")),
                help: format!(
                    "pass a variable of the type `cl_{own}`, since nothing converts an argument"
                ),
            })
        })
    }
}

fn purposes(units: &[ProgramView]) -> FxHashMap<String, Vec<Purpose>> {
    let mut all = FxHashMap::default();
    for unit in units {
        for kernel in unit.tree.functions.iter().filter(|it| it.is_kernel && it.body.is_some()) {
            let each = unit.parameters(kernel).iter().map(|&it| Purpose::of(unit, it));
            all.insert(unit.exported_name(kernel).to_owned(), each.collect());
        }
    }
    all
}

/// For a parameter that takes a memory object, and a value that is none.
fn no_handle(cx: &CallContext, value: usize) -> Suspicion {
    let (what, help) = match cx.model.allocation_at(value) {
        Some(_) => (
            "is a pointer to shared memory",
            "pass it with `clSetKernelArgSVMPointer`, or with its extension's own function",
        ),
        None => (
            "is no memory object",
            "pass the address of a `cl_mem` variable; a kernel cannot use the host's own memory",
        ),
    };
    let note = format!(
        "Clinic refused the call with the status {CL_INVALID_MEM_OBJECT}, since a driver may crash on it"
    );
    Suspicion { what: what.to_owned(), note: Some(note), help: help.to_owned() }
}

/// For an argument that is the handle of a live object, of a kind that its parameter does not take.
fn wrong_handle(cx: &CallContext, parameter: &Parameter, argument: &Argument) -> Option<Suspicion> {
    let handle = argument.handle::<usize>()?;
    let is_image = cx.model.get(MemoryId(handle)).map(|memory| memory.image.is_some());
    let is_sampler = cx.model.get(SamplerId(handle)).is_some();
    let given = match (&parameter.kind, is_image) {
        (ParameterKind::Other | ParameterKind::Local, _)
        | (ParameterKind::Buffer, Some(false))
        | (ParameterKind::Image, Some(true)) => return None,
        (_, Some(true)) => "an image",
        (_, Some(false)) => "a buffer",
        (ParameterKind::Sampler, None) => return None,
        (_, None) if is_sampler => "a sampler",
        (_, None) => return None,
    };
    let help = match parameter.kind {
        ParameterKind::Value(_) => {
            "pass the value itself, or declare the parameter as what is passed"
        }
        _ => "compare the order of the arguments with that of the parameters",
    };
    Some(Suspicion { what: format!("is the handle of {given}"), note: None, help: help.to_owned() })
}

/// An unsigned number of up to 8 bytes.
fn bits(bytes: &[u8]) -> u64 {
    let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
    match cfg!(target_endian = "little") {
        true => bytes.iter().rev().fold(0, append),
        false => bytes.iter().fold(0, append),
    }
}
