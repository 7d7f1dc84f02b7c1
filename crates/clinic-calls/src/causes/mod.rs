//! Finds the one cause of a failed call.
//!
//! Each rule of the specification is checked against the call's arguments and the driver's answers. A *certain*
//! fault is one that the facts prove. A *presumed* fault counts only if the driver has returned its status: a
//! flag that Clinic does not know may be a vendor's, unless the driver refuses it. The first fault with the
//! call's status is chosen, certain ones before presumed. If there is none, the driver's status differs from
//! the specification's, and the first certain fault is chosen.

/// Notes a fault if a condition holds. After its message may come `; help`.
macro_rules! fault {
    ($how:ident, $case:expr, $condition:expr, $status:expr, $($message:expr),+ $(; $($help:expr),+)?) => {
        match $condition {
            true => {
                let cause = $crate::causes::Cause::$how($status, format!($($message),+));
                $case.add(cause$(.help(format!($($help),+)))?);
            }
            false => {}
        }
    };
}

macro_rules! certain {
    ($($rest:tt)+) => { fault!(certain, $($rest)+) };
}

macro_rules! presumed {
    ($($rest:tt)+) => { fault!(presumed, $($rest)+) };
}

mod arguments;
mod buffers;
mod case;
mod devices;
mod events;
mod handles;
mod images;
mod kernels;
mod launches;
mod programs;
mod transfers;

use self::case::Case;
pub(crate) use self::images::{ImageRequest, show_format};
use crate::{Call, Implementation, Watcher};

/// Notes the faults that it finds. It gives up, with `None`, where it lacks a fact.
type Check = fn(&Case) -> Option<()>;

/// Each check, after the functions that it is for. `*` at the end of a name stands for any rest.
#[rustfmt::skip]
const CHECKS: &[(&str, Check)] = &[
    ("*", handles::validity),
    ("*", handles::one_context),
    ("*", handles::devices_belong),
    ("*", devices::features),
    ("*", arguments::pointers_and_counts),
    ("*", arguments::callback_data),
    ("*", arguments::room),
    ("*", arguments::constants),
    ("*", arguments::properties),

    ("clGetDeviceIDs clCreateContextFromType", devices::of_type),
    ("clCreateContext*", devices::context),
    ("clCreateSubDevices", devices::partition),
    ("clCreateCommandQueue* clSetCommandQueueProperty", devices::queue_properties),
    ("clSetDefaultDeviceCommandQueue clGetCommandQueueInfo", devices::queue_on_device),

    ("clCreateBuffer* clCreateSubBuffer clCreateImage* clCreatePipe clSVMAlloc clGetSupportedImageFormats", buffers::flags),
    ("clCreateBuffer* clCreateImage*", buffers::host_pointer),
    ("clCreateBuffer* clSVMAlloc", buffers::size),
    ("clCreateSubBuffer", buffers::sub_buffer),
    ("clCreatePipe", buffers::pipe),
    ("clSVMAlloc", buffers::shared_memory),
    ("clCreateImage*", images::format),
    ("clCreateImage*", images::description),
    ("clCreateImage*", images::parent),
    ("clCreateImage*", images::support),
    ("clCreateSampler*", images::sampler),

    ("clEnqueue*", transfers::buffer_ranges),
    ("clEnqueue*", transfers::rectangles),
    ("clEnqueue*", transfers::image_regions),
    ("clEnqueue*", transfers::on_this_device),
    ("clEnqueueRead* clEnqueueWrite* clEnqueueMap*", transfers::host_access),
    ("clEnqueueCopyBuffer clEnqueueCopyBufferRect", transfers::buffer_overlap),
    ("clEnqueueCopyImage", transfers::image_copy),
    ("clEnqueueFillBuffer clEnqueueSVMMemFill", transfers::pattern),
    ("clEnqueueMap* clEnqueueSVMMap", transfers::mapping),
    ("clEnqueueUnmapMemObject", transfers::unmapping),
    ("clEnqueueSVM*", transfers::shared_memory),

    ("clCreateProgramWith*", programs::creation),
    ("clBuildProgram clCompileProgram", programs::build),
    ("clLinkProgram", programs::link),
    ("clSetProgramSpecializationConstant", programs::specialization),
    ("clCreateKernel* clGetProgramInfo clEnqueueNDRangeKernel clEnqueueTask", programs::executable),
    ("clCreateKernel", programs::kernel_name),
    ("clSetKernelArg* clGetKernelArgInfo", kernels::index),
    ("clSetKernelArg", kernels::argument),
    ("clSetKernelArgSVMPointer clSetKernelExecInfo", kernels::shared_memory),
    ("clGetKernel*", kernels::query),

    ("clEnqueueNDRangeKernel", launches::range),
    ("clEnqueueNDRangeKernel clEnqueueTask", launches::groups),
    ("clEnqueueNDRangeKernel clEnqueueTask", launches::arguments),
    ("clEnqueueNativeKernel", launches::native),
    ("clEnqueue* clWaitForEvents", events::failed_dependency),
    ("clSetUserEventStatus", events::user_status),
    ("clGetEventProfilingInfo", events::times),

    ("clCreate* clEnqueue*", buffers::exhaustion),
    ("*", arguments::query_name),
];

#[derive(Debug)]
pub(crate) struct Cause {
    /// The status that the specification gives this fault.
    pub(crate) status: i32,
    pub(crate) message: String,
    pub(crate) notes: Vec<String>,
    /// Replaces the general advice for the status.
    pub(crate) help: Option<String>,
    pub(crate) is_certain: bool,
    /// An earlier failure has led to this one.
    pub(crate) is_consequence: bool,
    /// The build has made a report of its own.
    pub(crate) is_told_elsewhere: bool,
}

impl Cause {
    fn certain(status: i32, message: String) -> Self {
        Self { is_certain: true, ..Self::presumed(status, message) }
    }

    fn presumed(status: i32, message: String) -> Self {
        let (notes, help, is_certain, is_consequence, is_told_elsewhere) = Default::default();
        Self { status, message, notes, help, is_certain, is_consequence, is_told_elsewhere }
    }

    fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }
}

pub(crate) fn find(
    call: &Call,
    watcher: &Watcher,
    implementation: &dyn Implementation,
) -> Option<Cause> {
    let case = Case::new(call, watcher, implementation);
    for (_, check) in CHECKS.iter().filter(|(functions, _)| is_among(call.function.name, functions))
    {
        check(&case);
    }
    let fitting =
        case.into_causes().into_iter().filter(|it| it.is_certain || it.status == call.status);
    fitting.min_by_key(|cause| (cause.status != call.status, !cause.is_certain))
}

fn is_among(function: &str, patterns: &str) -> bool {
    let matches =
        |it: &str| it.strip_suffix('*').map_or(it == function, |start| function.starts_with(start));
    patterns.split(' ').any(matches)
}

#[test]
fn every_check_names_functions_that_exist() {
    for pattern in CHECKS.iter().flat_map(|(functions, _)| functions.split(' ')) {
        assert!(crate::FUNCTIONS.iter().any(|it| is_among(it.name, pattern)), "{pattern}");
    }
}
