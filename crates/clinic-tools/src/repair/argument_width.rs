//! Passes an integer in its parameter's width, if the value is the same however its bytes are read.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clinic_host::model::{Argument, Bytes};
use clinic_host::source::{Branches, Parameter, ParameterKind};
use clinic_host::{
    ArgumentRequest, Call, CallContext, KernelId, Launcher, Next, Object, ProgramId, Reply, Result,
    Routine, Stage, Subject, Tool, Topics, lock,
};
use clinic_protocol::repairs::ARGUMENT_WIDTH;
use clinic_report::{Report, Severity};
use clinic_sema::types::Scalar;
use opencl_sys::*;
use rustc_hash::FxHashMap;

use super::Notes;

/// The bits of the `half` 2⁻¹⁰. Two bytes below this are taken for an integer.
const LEAST_ORDINARY_HALF: i128 = 0x1400;

struct ArgumentWidth {
    notes: Notes,
    /// The parameters whose size the driver does not check, as PoCL 3 does not behind a typedef.
    unchecked: Mutex<FxHashMap<KernelId, Vec<Unchecked>>>,
    /// Spares other drivers the lock.
    has_unchecked: AtomicBool,
}

#[derive(Clone, Copy)]
struct Unchecked {
    index: u32,
    /// A size that has been found to need no repair.
    good_size: Option<usize>,
}

/// Attached to a program, since applications create the same kernel again and again.
#[derive(Default)]
struct UncheckedByName(Mutex<HashMap<String, Vec<Unchecked>>>);

pub(crate) fn start(launcher: &Launcher) -> Option<Box<dyn Tool>> {
    let (unchecked, has_unchecked) = Default::default();
    Some(Box::new(ArgumentWidth { notes: Notes::new(launcher), unchecked, has_unchecked }))
}

impl Tool for ArgumentWidth {
    fn topics(&self) -> Topics {
        Topics::MEMORY | Topics::PROGRAMS | Topics::ARGUMENTS
    }

    fn topics_at(&self, stage: Stage) -> Topics {
        match stage {
            Stage::Admit => Topics::empty(),
            Stage::Intercept => Topics::ARGUMENTS,
            Stage::Observe => Topics::PROGRAMS,
        }
    }

    fn can_miss(&self, _: &CallContext, _: Routine) -> bool {
        !self.has_unchecked.load(Relaxed)
    }

    fn set_argument(
        &self,
        cx: &CallContext,
        request: &ArgumentRequest,
        next: Next<ArgumentRequest, Argument>,
    ) -> Result<Argument> {
        let result = next(request);
        let is_suspect = match result {
            Err(status) => status == CL_INVALID_ARG_SIZE,
            Ok(_) => self.has_unchecked.load(Relaxed) && self.was_wrongly_accepted(cx, request),
        };
        is_suspect.then(|| self.retry(cx, request, next)).flatten().map_or(result, Ok)
    }

    fn observe(&self, cx: &CallContext, call: &Call, result: Result<Reply>) {
        match (call, result) {
            (Call::CreateKernels { .. } | Call::CloneKernel(_), Ok(Reply::Created(objects))) => {
                for &object in objects {
                    if let Object::Kernel(kernel) = object
                        && let Some(found) =
                            unchecked_parameters(cx, kernel).filter(|it| !it.is_empty())
                    {
                        lock(&self.unchecked).insert(kernel, found);
                        self.has_unchecked.store(true, Relaxed);
                    }
                }
            }
            (&Call::Release(Object::Kernel(kernel)), _)
                if cx.model.references(kernel).is_none() =>
            {
                lock(&self.unchecked).remove(&kernel);
            }
            _ => {}
        }
    }
}

impl ArgumentWidth {
    fn retry(
        &self,
        cx: &CallContext,
        request: &ArgumentRequest,
        next: Next<ArgumentRequest, Argument>,
    ) -> Option<Argument> {
        let Argument::Value(given) = &request.argument else { return None };
        // Unless a program is position-independent, its heap has addresses that fit an `int`.
        if request.argument.handle().is_some_and(|address| is_object(cx, address)) {
            return None;
        }
        let signature = cx.signature(request.kernel, None, Branches::Probed)?;
        let parameter = signature.parameters.get(request.index as usize)?;
        let ty = integer_type(parameter).filter(|ty| ty.size() as usize != given.len())?;
        let is_whole =
            given.len() > ty.size() as usize || is_whole(request.host_address, given.len());
        let value = certain_value(given, ty).filter(|_| is_whole)?;
        let argument = Argument::Value(bytes_of(value, ty));
        let accepted = next(&ArgumentRequest { argument, ..*request }).ok()?;
        let (kernel, name) = (&signature.kernel, &parameter.name);
        self.notes.once(format!("{kernel} {name}"), || {
            let (given, size, ty) = (given.len(), ty.size(), ty.name());
            let unit = if size == 1 { "byte" } else { "bytes" };
            let message = format!("Clinic passed {value} to `{name}` of `{kernel}` in {size} {unit}: the program gave {given}");
            Report::new(Severity::Note, ARGUMENT_WIDTH, message)
                .help(format!("pass a `cl_{ty}`; a value that does not fit is not repaired"))
        });
        Some(accepted)
    }

    /// Whether the driver has taken an integer of the wrong size without looking.
    fn was_wrongly_accepted(&self, cx: &CallContext, request: &ArgumentRequest) -> bool {
        let (size, index) = (request.argument.size(), request.index);
        let with_entry = |change: &dyn Fn(&mut Unchecked) -> bool| {
            let mut all = lock(&self.unchecked);
            let entry = all
                .get_mut(&request.kernel)
                .and_then(|it| it.iter_mut().find(|it| it.index == index));
            entry.is_some_and(change)
        };
        if size > size_of::<u64>() || !with_entry(&|entry| entry.good_size != Some(size)) {
            return false;
        }
        let signature = cx.signature(request.kernel, None, Branches::Guessed);
        let ty = signature.and_then(|it| integer_type(it.parameters.get(index as usize)?));
        let is_wrong = ty.is_some_and(|ty| ty.size() as usize != size);
        with_entry(&|entry| {
            entry.good_size = (!is_wrong).then_some(size);
            is_wrong
        })
    }
}

fn unchecked_parameters(cx: &CallContext, kernel: KernelId) -> Option<Vec<Unchecked>> {
    let record = cx.model.get(kernel)?;
    let program = record.program.as_ref()?;
    let known = program.attachments.get::<UncheckedByName>();
    if let Some(found) = lock(&known.0).get(&record.name) {
        return Some(found.clone());
    }
    let found = try_parameters(cx, program.built(), &record.name).unwrap_or_default();
    lock(&known.0).insert(record.name.clone(), found.clone());
    Some(found)
}

/// Gives each parameter of a throwaway kernel a size that no integer has. Only PoCL is tried, since
/// other drivers check, and tell the application's callback of each refusal.
fn try_parameters(cx: &CallContext, program: ProgramId, name: &str) -> Option<Vec<Unchecked>> {
    let device = *cx.driver.devices_of(program).first()?;
    if !cx.driver.is_pocl(device) {
        return None;
    }
    let throwaway = cx.driver.create_kernel(program, &CString::new(name).ok()?).ok()?;
    let count = cx.driver.number(Subject::Kernel(throwaway.id()), CL_KERNEL_NUM_ARGS)? as u32;
    let odd = Argument::Value([0; 3].into());
    let accepted =
        (0..count).filter(|&index| cx.driver.set_argument(throwaway.id(), index, &odd).is_ok());
    Some(accepted.map(|index| Unchecked { index, good_size: None }).collect())
}

fn is_object(cx: &CallContext, address: usize) -> bool {
    let objects = [Object::Memory(address.into()), Object::Sampler(address.into())];
    objects.into_iter().any(|object| cx.model.references(object).is_some())
}

fn integer_type(parameter: &Parameter) -> Option<Scalar> {
    let ParameterKind::Value(ty) = &parameter.kind else { return None };
    let (scalar, 1) = ty.lanes? else { return None };
    (Scalar::SChar..=Scalar::ULong).contains(&scalar).then_some(scalar)
}

/// Whether the value is the same if the variable at `address` is wider than `size` bytes. It is not for a
/// `size_t` of 4 GiB that is passed with `sizeof(int)`.
fn is_whole(address: usize, size: usize) -> bool {
    let widest = 1usize << address.trailing_zeros().min(size_of::<u64>().ilog2());
    let rest = clinic_os::memory::read(address + size, widest.saturating_sub(size));
    address != 0 && rest.is_some_and(|bytes| bytes.iter().all(|&byte| byte == 0))
}

/// The integer in `given`, if it fits `ty` and the bytes can be nothing else.
fn certain_value(given: &[u8], ty: Scalar) -> Option<i128> {
    let signed: i128 = match given.len() {
        1 => i8::from_ne_bytes(given.try_into().ok()?).into(),
        2 => i16::from_ne_bytes(given.try_into().ok()?).into(),
        4 => i32::from_ne_bytes(given.try_into().ok()?).into(),
        8 => i64::from_ne_bytes(given.try_into().ok()?).into(),
        _ => return None,
    };
    let is_certain = match given.len() {
        // A value that is narrowed and still fits is no ordinary float.
        length if length > ty.size() as usize => ty.wrap(signed) == signed,
        // With its top bit set, it may as well be a large unsigned number.
        _ if signed < 0 => false,
        // A size of 1 may be a count, and the byte the first of a wider variable.
        1 => false,
        2 => signed < LEAST_ORDINARY_HALF,
        4 => !(1e-20..=f32::INFINITY).contains(&f32::from_bits(signed as u32)),
        _ => true,
    };
    is_certain.then_some(signed)
}

fn bytes_of(value: i128, ty: Scalar) -> Bytes {
    match ty.size() {
        1 => (value as u8).to_ne_bytes().into(),
        2 => (value as u16).to_ne_bytes().into(),
        4 => (value as u32).to_ne_bytes().into(),
        _ => (value as u64).to_ne_bytes().into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_certain_if_it_has_one_reading_that_fits() {
        let cases: [(&[u8], _, _); 13] = [
            (&7u64.to_ne_bytes(), Scalar::Int, Some(7)),
            (&(-7i64).to_ne_bytes(), Scalar::Short, Some(-7)),
            (&(-7i64).to_ne_bytes(), Scalar::UInt, None),
            (&3_000_000_000u64.to_ne_bytes(), Scalar::UInt, Some(3_000_000_000)),
            (&3_000_000_000u64.to_ne_bytes(), Scalar::Int, None),
            (&2f64.to_ne_bytes(), Scalar::Int, None),
            (&100_000_000u32.to_ne_bytes(), Scalar::ULong, Some(100_000_000)),
            (&(-7i32).to_ne_bytes(), Scalar::Long, None),
            (&2f32.to_ne_bytes(), Scalar::Long, None),
            (&[1], Scalar::Int, None),
            (&1000u16.to_ne_bytes(), Scalar::Int, Some(1000)),
            (&0x3c00u16.to_ne_bytes(), Scalar::Int, None),
            (&[1, 0, 0], Scalar::Int, None),
        ];
        for (given, ty, value) in cases {
            assert_eq!(certain_value(given, ty), value, "{given:?} as {ty:?}");
        }
    }
}
