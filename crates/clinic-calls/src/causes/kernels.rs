//! The arguments of kernels, and queries about them.

use clinic_syntax::counted;
use opencl_sys::*;

use super::case::{Case, enumerate};
use super::{Cause, handles};
use crate::objects::Standing;
use crate::{Class, Live, Parameter, Takes, call};

const HANDLE: u64 = size_of::<usize>() as u64;

/// A kernel's name and its parameters.
pub(super) struct Signature {
    pub(super) kernel: String,
    pub(super) count: usize,
    /// Empty for a binary that has no information on them.
    parameters: Vec<Parameter>,
}

impl Signature {
    pub(super) fn of(case: &Case, kernel: Live) -> Option<Self> {
        let count = case.number(kernel, CL_KERNEL_NUM_ARGS)? as usize;
        let in_source = case.implementation.parameters(kernel).filter(|it| it.len() == count);
        let of_driver =
            || (0..count).map(|index| ask_parameter(case, kernel, index as u64)).collect();
        let parameters = in_source.or_else(of_driver).unwrap_or_default();
        Some(Self { kernel: case.kernel_name(kernel), count, parameters })
    }

    pub(super) fn takes(&self, index: usize) -> Option<&Takes> {
        Some(&self.parameters.get(index)?.takes)
    }

    /// Such as "`out` (argument 0)".
    pub(super) fn name(&self, index: usize) -> String {
        match self.parameters.get(index) {
            Some(parameter) => format!("`{}` (argument {index})", parameter.name),
            None => format!("argument {index}"),
        }
    }
}

fn ask_parameter(case: &Case, kernel: Live, index: u64) -> Option<Parameter> {
    let ask = |query| case.implementation.ask(kernel, index, query);
    let (name, type_name) =
        (call::as_text(&ask(CL_KERNEL_ARG_NAME)?), call::as_text(&ask(CL_KERNEL_ARG_TYPE_NAME)?));
    let number = |query| Some(call::number(&ask(query)?)? as u32);
    let takes = match number(CL_KERNEL_ARG_ADDRESS_QUALIFIER)? {
        _ if type_name.starts_with("image") => Takes::Image {
            is_writable: number(CL_KERNEL_ARG_ACCESS_QUALIFIER)? != CL_KERNEL_ARG_ACCESS_READ_ONLY,
        },
        _ if type_name == "sampler_t" => Takes::Sampler,
        CL_KERNEL_ARG_ADDRESS_LOCAL => Takes::LocalMemory,
        _ if type_name.ends_with('*') => Takes::Buffer,
        CL_KERNEL_ARG_ADDRESS_PRIVATE if type_name != "queue_t" => Takes::Value(type_name, None),
        _ => Takes::Other,
    };
    Some(Parameter { name, takes })
}

pub(super) fn index(case: &Case) -> Option<()> {
    let (kernel, index) = (case.object("kernel")?, case.argument("arg_index")?);
    (index >= case.number(kernel, CL_KERNEL_NUM_ARGS)?).then_some(())?;
    let Signature { kernel, count, parameters } = Signature::of(case, kernel)?;
    let message =
        format!("`arg_index` is {index}, and `{kernel}` has {}", counted(count, "parameter"));
    let cause = Cause::certain(CL_INVALID_ARG_INDEX, message);
    let names = enumerate(parameters.iter().map(|it| format!("`{}`", it.name)));
    case.add(if parameters.is_empty() { cause } else { cause.note(format!("it takes {names}")) });
    Some(())
}

pub(super) fn argument(case: &Case) -> Option<()> {
    let (signature, index) =
        (Signature::of(case, case.object("kernel")?)?, case.argument("arg_index")? as usize);
    (index < signature.count).then_some(())?;
    let (size, value) = (case.argument("arg_size")?, case.argument("arg_value")?);
    let subject = format!("{} of `{}`", signature.name(index), signature.kernel);
    let held = call::words(value, 1).filter(|_| size == HANDLE).map(|words| words[0]);
    match signature.takes(index) {
        Some(Takes::Value(name, expected)) => {
            certain!(case, value == 0, CL_INVALID_ARG_VALUE, "{subject} has the type `{name}`, but `arg_value` is null";
                "pass the address of the value");
            let given_object = held
                .and_then(|it| case.alive(Class::Memory, it))
                .map(|_| "a buffer, in ")
                .unwrap_or_default();
            let bytes = expected
                .map(|bytes| format!(", of {}", counted(bytes as usize, "byte")))
                .unwrap_or_default();
            presumed!(
                case,
                *expected != Some(size),
                CL_INVALID_ARG_SIZE,
                "{subject} has the type `{name}`{bytes}, and the call passes {given_object}{}",
                counted(size as usize, "byte")
            );
        }
        Some(Takes::LocalMemory) => {
            let help = "pass null, and the bytes that one group needs as `arg_size`";
            certain!(case, value != 0, CL_INVALID_ARG_VALUE, "{subject} points to local memory, but `arg_value` is not null"; "{help}");
            certain!(case, size == 0, CL_INVALID_ARG_SIZE, "{subject} points to local memory, and `arg_size` is 0"; "{help}");
            let most = case.limit(CL_DEVICE_LOCAL_MEM_SIZE)?;
            certain!(case, size > most.value, CL_OUT_OF_RESOURCES,
                "{subject} is to have {size} bytes of local memory, and the device has {most}"; "make the tiles or the groups smaller");
        }
        Some(Takes::Buffer) => _ = object_argument(case, &subject, Class::Buffer, held),
        Some(Takes::Sampler) => _ = object_argument(case, &subject, Class::Sampler, held),
        Some(&Takes::Image { is_writable }) => {
            let flags =
                case.number(object_argument(case, &subject, Class::Image, held)?, CL_MEM_FLAGS)?;
            let (use_, flag, name) = match is_writable {
                true => ("written", CL_MEM_READ_ONLY, "CL_MEM_READ_ONLY"),
                false => ("read", CL_MEM_WRITE_ONLY, "CL_MEM_WRITE_ONLY"),
            };
            certain!(case, flags & flag != 0, CL_INVALID_ARG_VALUE,
                "{subject} is an image to be {use_}, and this one was created with {name}"; "create it with CL_MEM_READ_WRITE");
        }
        Some(Takes::Other) | None => {}
    }
    presumed!(
        case,
        true,
        CL_INVALID_DEVICE_QUEUE,
        "{subject} takes a queue on the device, and this is none"
    );
    presumed!(
        case,
        true,
        CL_MAX_SIZE_RESTRICTION_EXCEEDED,
        "{subject} is larger than the kernel declares that it may be"
    );
    presumed!(
        case,
        true,
        CL_INVALID_ARG_SIZE,
        "{subject} does not take {}",
        counted(size as usize, "byte")
    );
    presumed!(
        case,
        true,
        CL_INVALID_ARG_VALUE,
        "{subject} does not take {}",
        if value == 0 { "null" } else { "this value" }
    );
    let held = held.filter(|_| matches!(signature.takes(index), Some(Takes::Other) | None));
    handles::invalid(
        case,
        &format!("the value for {subject}"),
        Class::Memory,
        held?,
        CL_INVALID_MEM_OBJECT,
    )
    .map(|cause| case.add(Cause { is_certain: false, ..cause }))
}

/// For a parameter that takes a handle, which is `held` behind `arg_value`. Gives the object if it is one.
fn object_argument(case: &Case, subject: &str, class: Class, held: Option<u64>) -> Option<Live> {
    let (size, value, wanted) =
        (case.argument("arg_size")?, case.argument("arg_value")?, class.one());
    let c_type = if class == Class::Sampler { "cl_sampler" } else { "cl_mem" };
    let help =
        format!("pass `sizeof({c_type})`, and the address of a variable that holds the {c_type}");
    certain!(case, size != HANDLE, CL_INVALID_ARG_SIZE,
        "{subject} takes {wanted}, whose handle has {HANDLE} bytes, and the call passes {size}"; "{help}");
    // Drivers differ in which status they give for a bad handle.
    let status = if case.status == CL_INVALID_ARG_VALUE { case.status } else { class.status() };
    certain!(case, matches!(case.standing(value), Standing::Alive(..)), status,
        "{subject} takes the address of a handle, and `arg_value` is the handle itself"; "{help}");
    let may_be_null = class == Class::Buffer;
    certain!(case, value == 0 && !may_be_null, status, "{subject} takes {wanted}, but `arg_value` is null"; "{help}");
    let held = held.filter(|&handle| handle != 0 || !may_be_null)?;
    case.add(handles::invalid(case, &format!("the value for {subject}"), class, held, status));
    let object = case.alive(class, held)?;
    certain!(case, case.context_of(class, object) != case.context(), status,
        "the value for {subject} belongs to another context than the kernel"; "create both in one context");
    Some(object)
}

pub(super) fn shared_memory(case: &Case) -> Option<()> {
    let kernel = case.object("kernel")?;
    if let Some(index) = case.argument("arg_index") {
        let (signature, index) = (Signature::of(case, kernel)?, index as usize);
        let subject = format!("{} of `{}`", signature.name(index), signature.kernel);
        certain!(case, signature.takes(index).is_some_and(|it| *it != Takes::Buffer), CL_INVALID_ARG_VALUE,
            "{subject} is no pointer to global or constant memory"; "set it with `clSetKernelArg`");
        presumed!(case, true, CL_INVALID_ARG_VALUE, "the pointer for {subject} is not into shared virtual memory";
            "allocate it with `clSVMAlloc`");
        return Some(());
    }
    let size = case.argument("param_value_size")?;
    match case.argument("param_name")? as u32 {
        CL_KERNEL_EXEC_INFO_SVM_PTRS => {
            presumed!(case, size == 0 || !size.is_multiple_of(HANDLE), CL_INVALID_VALUE,
            "`param_value_size` is {size}, which is not that of a list of pointers"; "pass their number times `sizeof(void *)`")
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
            certain!(case, size != size_of::<cl_bool>() as u64, CL_INVALID_VALUE,
                "`param_value_size` is {size}, which is not that of a `cl_bool`"; "pass `sizeof(cl_bool)`");
            presumed!(case, true, CL_INVALID_OPERATION,
                "the device cannot share all of the host's memory (CL_DEVICE_SVM_FINE_GRAIN_SYSTEM)"; "allocate with `clSVMAlloc`");
        }
        _ => {}
    }
    Some(())
}

pub(super) fn query(case: &Case) -> Option<()> {
    let (kernel, query) =
        (case.kernel_name(case.object("kernel")?), case.argument("param_name")? as u32);
    presumed!(
        case,
        true,
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
        "the driver kept no information on the parameters of `{kernel}`"
    );
    presumed!(case, query == CL_KERNEL_GLOBAL_WORK_SIZE, CL_INVALID_VALUE,
        "CL_KERNEL_GLOBAL_WORK_SIZE is only for built-in kernels and custom devices, and `{kernel}` has no such limit";
        "leave the query out");
    let (size, input) = (case.argument("input_value_size")?, case.argument("input_value")?);
    let most = match query {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE | CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => 3,
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => 1,
        _ => return None,
    };
    let help = "pass the sizes of a group, or the number of sub-groups, as `size_t`";
    certain!(case, input == 0, CL_INVALID_VALUE, "`input_value` is null, and this query needs it"; "{help}");
    certain!(case, !(1..=most).any(|count| count * HANDLE == size), CL_INVALID_VALUE, "`input_value_size` is {size}"; "{help}");
    Some(())
}
