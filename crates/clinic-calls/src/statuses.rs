//! Every status that a call can fail with, for `clinic run` and `clinic doctor` alike.

use std::fmt;

use opencl_sys::*;

/// What NVIDIA's driver answers once a kernel has faulted. It has no name.
pub const NVIDIA_FAULT: i32 = -9999;

#[derive(Debug)]
pub struct Status {
    pub value: i32,
    pub name: Option<&'static str>,
    /// What can be said without seeing the call.
    pub meaning: &'static str,
    pub advice: &'static str,
}

impl Status {
    pub fn of(value: i32) -> Option<&'static Self> {
        STATUSES.iter().find(|status| status.value == value)
    }
}

/// Shows any status, as `CL_INVALID_VALUE (-30)`.
pub struct Named(pub i32);

impl fmt::Display for Named {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match Status::of(self.0).and_then(|status| status.name) {
            Some(name) => write!(formatter, "{name} ({})", self.0),
            None if self.0 == CL_SUCCESS => formatter.write_str("CL_SUCCESS"),
            None => write!(formatter, "status {}", self.0),
        }
    }
}

pub(crate) const SANITIZE: &str =
    "`clinic run --sanitize -- PROGRAM` finds a bad access, with its line";
const DOCTOR: &str = "`clinic doctor`, without a log, says why";
const SHOW_LOG: &str =
    "`clinic run -- PROGRAM` shows the compiler's reasons, and repairs what it can";
const OTHER_DEVICE: &str = "use another device; `clinic devices` lists them";
const CHECK_CREATION: &str =
    "check the status of the call that made the object, and release it only after its last use";

macro_rules! statuses {
    ($($name:ident: $meaning:literal, $advice:expr;)+) => {
        /// The 62 of OpenCL 3.0, and those of extensions and drivers that users meet.
        pub const STATUSES: &[Status] = &[
            $(Status { value: $name, name: Some(stringify!($name)), meaning: $meaning, advice: $advice },)+
            Status {
                value: NVIDIA_FAULT,
                name: None,
                meaning: "NVIDIA's driver ended a kernel that made a misaligned or stray access",
                advice: SANITIZE,
            },
        ];
    };
}

statuses! {
    CL_DEVICE_NOT_FOUND: "the platform has no device of the type that the program asks for",
        "to give it the CPU in any case, use `clinic run --device cpu`; `clinic devices` lists the other choices";
    CL_DEVICE_NOT_AVAILABLE: "the device cannot be used now; another process may have it to itself", DOCTOR;
    CL_COMPILER_NOT_AVAILABLE: "the device has no compiler, and takes only binaries", OTHER_DEVICE;
    CL_MEM_OBJECT_ALLOCATION_FAILURE: "the device is out of memory; drivers often allocate a buffer only when it is first used",
        "use smaller buffers, release those that are done with, or close other programs that use the device";
    CL_OUT_OF_RESOURCES: "an earlier kernel made a bad access or ran too long, or the device lacks the registers or the memory for this call",
        "try smaller work-groups and buffers; `clinic run --sanitize -- PROGRAM` finds a bad access, with its line";
    CL_OUT_OF_HOST_MEMORY: "the driver could not allocate memory on the host, or could not start",
        "look for objects that are never released, and for a limit such as `ulimit -v`; `clinic doctor` tests the driver";
    CL_PROFILING_INFO_NOT_AVAILABLE: "the event has no times: its queue does not profile, its command has not ended, or it is a user event",
        "create the queue with CL_QUEUE_PROFILING_ENABLE, and wait for the event first";
    CL_MEM_COPY_OVERLAP: "the source and the target of a copy overlap", "copy through a second buffer or image";
    CL_IMAGE_FORMAT_MISMATCH: "the two images of a copy have different formats", "give them one format, or convert in a kernel";
    CL_IMAGE_FORMAT_NOT_SUPPORTED: "the device does not offer this image format",
        "choose a format that `clGetSupportedImageFormats` lists";
    CL_BUILD_PROGRAM_FAILURE: "the kernel's source does not compile", SHOW_LOG;
    CL_MAP_FAILURE: "the region could not be mapped into the host's memory",
        "map less at a time, or create the object with CL_MEM_ALLOC_HOST_PTR";
    CL_MISALIGNED_SUB_BUFFER_OFFSET: "a sub-buffer does not begin at a multiple of CL_DEVICE_MEM_BASE_ADDR_ALIGN",
        "align its origin, or pass the whole buffer and an offset to the kernel";
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST: "a command that this call waits for has failed",
        "the event's CL_EVENT_COMMAND_EXECUTION_STATUS has the reason; `clinic run --sanitize -- PROGRAM` finds a kernel's bad access";
    CL_COMPILE_PROGRAM_FAILURE: "the kernel's source does not compile", SHOW_LOG;
    CL_LINKER_NOT_AVAILABLE: "the device has no linker", "build from one source with `clBuildProgram`";
    CL_LINK_PROGRAM_FAILURE: "the compiled units do not link, often because a function has no definition, or two", SHOW_LOG;
    CL_DEVICE_PARTITION_FAILED: "the device cannot be divided in this way", "ask for fewer or smaller sub-devices";
    CL_KERNEL_ARG_INFO_NOT_AVAILABLE: "the driver kept no information on the kernel's parameters",
        "build the program from source, with the option `-cl-kernel-arg-info`";
    CL_INVALID_VALUE: "an argument is wrong: a range past a buffer's end, a null pointer, flags that contradict each other, or too small a buffer for an answer",
        "correct the argument; `clinic run --calls -- PROGRAM` shows those of every call";
    CL_INVALID_DEVICE_TYPE: "the type of device is none that OpenCL defines", "pass one of the CL_DEVICE_TYPE constants";
    CL_INVALID_PLATFORM: "the platform is invalid, or none was given", "pass a platform from `clGetPlatformIDs`";
    CL_INVALID_DEVICE: "the device is invalid, or does not belong to the context or the program",
        "pass one of the devices that the context was created with";
    CL_INVALID_CONTEXT: "the context is invalid, or the objects of one call belong to different contexts",
        "create objects that are used together in one context, and keep that until they are done with";
    CL_INVALID_QUEUE_PROPERTIES: "the device does not offer a property that the queue asks for", "create the queue without it";
    CL_INVALID_COMMAND_QUEUE: "the queue is invalid; on NVIDIA it also becomes so once a kernel has made a bad access",
        "release a queue only after its last use; `clinic run --sanitize -- PROGRAM` finds a bad access";
    CL_INVALID_HOST_PTR: "the host pointer and the flags disagree",
        "pass a pointer if, and only if, the flags have CL_MEM_COPY_HOST_PTR or CL_MEM_USE_HOST_PTR";
    CL_INVALID_MEM_OBJECT: "a buffer or an image is null, released, or not of the kind that the call takes", CHECK_CREATION;
    CL_INVALID_IMAGE_FORMAT_DESCRIPTOR: "the image format is missing, or its channel order and data type do not go together",
        "choose a format that `clGetSupportedImageFormats` lists";
    CL_INVALID_IMAGE_SIZE: "the image is empty or larger than the device allows, or its pitch does not fit its size",
        "keep each size within its limit, if need be by working in tiles";
    CL_INVALID_SAMPLER: "the sampler is invalid", CHECK_CREATION;
    CL_INVALID_BINARY: "the binary is damaged or for another device or driver; NVIDIA also says so of a source that calls an undefined function",
        "delete the program's cache of kernels, so that it builds from source";
    CL_INVALID_BUILD_OPTIONS: "the driver refuses a build option", SHOW_LOG;
    CL_INVALID_PROGRAM: "the program object is invalid, or not of the kind that the call takes", CHECK_CREATION;
    CL_INVALID_PROGRAM_EXECUTABLE: "the program has not been built for this device, or its build failed",
        "call `clBuildProgram` first, and check its status";
    CL_INVALID_KERNEL_NAME: "the program has no kernel of this name",
        "spell the name as the source does, and see that the function is declared `kernel` and that no `#if` hides it";
    CL_INVALID_KERNEL_DEFINITION: "the kernel has different parameters on different devices", "create a program for each device";
    CL_INVALID_KERNEL: "the kernel is null or released, often because `clCreateKernel` failed", CHECK_CREATION;
    CL_INVALID_ARG_INDEX: "the kernel has no parameter with this index", "count the kernel's parameters from 0";
    CL_INVALID_ARG_VALUE: "an argument does not suit its parameter, such as a value for a `local` pointer, or none for a number",
        "compare the call with the kernel's signature";
    CL_INVALID_ARG_SIZE: "an argument has another size than the kernel's parameter",
        "pass a variable of the parameter's type, and its `sizeof`; in pyopencl, a NumPy scalar such as `numpy.float32(x)`";
    CL_INVALID_KERNEL_ARGS: "a kernel was launched before all its arguments were set",
        "set every argument on the kernel object that is launched, and check each status";
    CL_INVALID_WORK_DIMENSION: "the launch has no dimensions, or more than the device allows", "pass 1, 2 or 3 as `work_dim`";
    CL_INVALID_WORK_GROUP_SIZE: "the work-group is too large, does not divide the global size, or is not the one that the kernel requires",
        "choose a group within CL_KERNEL_WORK_GROUP_SIZE that divides the global size";
    CL_INVALID_WORK_ITEM_SIZE: "the work-group exceeds CL_DEVICE_MAX_WORK_ITEM_SIZES in one dimension",
        "make the group smaller in that dimension";
    CL_INVALID_GLOBAL_OFFSET: "the global offset and the global size together exceed the device's `size_t`",
        "pass a null offset, or an array of `size_t` with one for each dimension";
    CL_INVALID_EVENT_WAIT_LIST: "the wait list and its count disagree, or an event in it is invalid",
        "pass 0 and null for no events, and release an event only after its last use";
    CL_INVALID_EVENT: "the event is null or released, or not of the kind that the call takes", CHECK_CREATION;
    CL_INVALID_OPERATION: "the device lacks this feature, or the object's flags or state forbid the call",
        "ask the device for the feature before using it, and compare the call with the object's flags";
    CL_INVALID_GL_OBJECT: "the OpenGL object does not exist, has no storage, or is of the wrong kind",
        "create it and give it storage in the OpenGL context that is shared";
    CL_INVALID_BUFFER_SIZE: "the buffer's size is 0, or more than CL_DEVICE_MAX_MEM_ALLOC_SIZE",
        "split the data among several buffers, and make none for no data";
    CL_INVALID_MIP_LEVEL: "the texture has no such level, or the driver shares only level 0", "share level 0";
    CL_INVALID_GLOBAL_WORK_SIZE: "the global size is missing, 0, or too large for the device",
        "pass an array of `size_t` with one for each dimension, and leave out a launch with no work";
    CL_INVALID_PROPERTY: "a list of properties has an unknown name, a wrong value, or one name twice",
        "give each name once with its value, and end the list with 0";
    CL_INVALID_IMAGE_DESCRIPTOR: "the description of the image is missing or inconsistent",
        "fill the `cl_image_desc` with zeros, and then set its type and its sizes";
    CL_INVALID_COMPILER_OPTIONS: "the driver refuses an option of the compiler", SHOW_LOG;
    CL_INVALID_LINKER_OPTIONS: "the driver refuses an option of the linker", "give options such as `-D` and `-I` to `clCompileProgram` only";
    CL_INVALID_DEVICE_PARTITION_COUNT: "the sub-devices are more, or larger, than the device can give", "ask for fewer or smaller sub-devices";
    CL_INVALID_PIPE_SIZE: "the pipe has no packets, or they are empty or too large", "keep a packet within CL_DEVICE_PIPE_MAX_PACKET_SIZE";
    CL_INVALID_DEVICE_QUEUE: "a `queue_t` parameter was not given a queue on the device", "create the queue with CL_QUEUE_ON_DEVICE";
    CL_INVALID_SPEC_ID: "the module has no specialization constant with this number", "use the `SpecId` that the SPIR-V module declares";
    CL_MAX_SIZE_RESTRICTION_EXCEEDED: "an argument is larger than the kernel declares that it may be", "pass a smaller buffer";
    CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR: "the OpenGL context cannot be shared with this device",
        "use the device that runs OpenGL, and make its context current first";
    CL_PLATFORM_NOT_FOUND_KHR: "the loader finds no driver", DOCTOR;
}

#[test]
fn every_status_of_the_core_has_one_entry() {
    for value in (-72..=-30).chain(-19..=-1) {
        assert_eq!(STATUSES.iter().filter(|status| status.value == value).count(), 1, "{value}");
    }
}
