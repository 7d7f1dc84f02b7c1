//! A dispatch table as a [`Driver`]. Clinic's own calls go down the table, never through a loader's
//! exports, which would come back to the hooks.

use std::any::Any;
use std::ffi::{CStr, c_void};
use std::ops::Range;
use std::ptr::{null, null_mut};

use clinic_host::driver::{Contents, Download, HostBuffer, HostMemory, Region};
use clinic_host::model::Argument;
use clinic_host::{
    BuildRequest, BuildStep, ContextId, DeviceId, Driver, EventId, Handle, Held, KernelId,
    LinkRequest, MemoryId, NdRange, Object, PlatformId, ProgramId, QueueId, Result, Status,
    Subject, guarded,
};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use self::host_buffer::{OverFile, Pinned};
use crate::callbacks::MessageCallback;
use crate::convert::{AnswerBuffer, RawList, id, pointer_to, pointers_to, raw, to_result};
use crate::route;

pub(crate) struct Table(pub(crate) cl_icd_dispatch);

// SAFETY: the table holds only addresses of functions, which OpenCL lets any thread call.
unsafe impl Send for Table {}
// SAFETY: as above, and the table is never changed.
unsafe impl Sync for Table {}

/// Calls a function of the table. `None` if the driver lacks it.
macro_rules! try_call {
    ($table:expr, $function:ident($($argument:expr),*)) => {
        // SAFETY: `Driver` requires the handles to be live, and each buffer is made for its call.
        $table.0.$function.map(|function| route::down(|| unsafe { function($($argument),*) }))
    };
}

/// For a function that returns a status.
macro_rules! call {
    ($table:expr, $function:ident($($argument:expr),*)) => {
        to_result(try_call!($table, $function($($argument),*)).unwrap_or(CL_INVALID_OPERATION))
    };
}

/// For a function that makes an object, and takes a place for its status last.
macro_rules! create {
    ($table:expr, $function:ident($($argument:expr),*)) => {{
        let mut status = CL_INVALID_OPERATION;
        let handle = try_call!($table, $function($($argument,)* &mut status));
        to_result(status).and($table.adopt(handle.unwrap_or_default()).ok_or(CL_OUT_OF_RESOURCES))
    }};
}

/// For a function that takes a wait list and a place for its event last.
macro_rules! enqueue {
    ($table:expr, $waits:expr, $function:ident($($argument:expr),*)) => {{
        let (waits, mut event) = (RawList::new::<EventId>($waits), null_mut());
        call!($table, $function($($argument,)* waits.count(), waits.pointer(), &mut event))
            .and_then(|()| $table.adopt::<EventId>(event).ok_or(CL_INVALID_EVENT))
    }};
}

// After the macros, which it uses.
mod host_buffer;

/// Calls a function that takes the room for a list, the list and a place for its length.
fn listed<H: From<usize>>(
    list: impl Fn(cl_uint, *mut *mut c_void, *mut cl_uint) -> Result<()>,
) -> Result<Vec<H>> {
    let mut count = 0;
    list(0, null_mut(), &mut count)?;
    let mut handles = vec![null_mut(); count as usize];
    if count > 0 {
        list(count, handles.as_mut_ptr(), null_mut())?;
    }
    Ok(handles.into_iter().map(|handle| id(handle)).collect())
}

static ORIGIN: [usize; 3] = [0; 3];

impl Table {
    /// Recovers the table from a hook's driver, which is always one.
    pub(crate) fn behind(driver: &'static dyn Driver) -> Option<&'static Self> {
        (driver as &dyn Any).downcast_ref()
    }

    /// # Safety
    /// `properties` must be null or a list of them, and `notify` safe to call with `data`.
    pub(crate) unsafe fn create_context(
        &'static self,
        properties: *const cl_context_properties,
        devices: &[DeviceId],
        notify: MessageCallback,
        data: *mut c_void,
    ) -> Result<Held<ContextId>> {
        let devices = RawList::new(devices);
        create!(self, clCreateContext(properties, devices.count(), devices.pointer(), notify, data))
    }

    fn adopt<H: Handle>(&'static self, handle: *mut c_void) -> Option<Held<H>> {
        (!handle.is_null()).then(|| Held::adopt(self, id(handle)))
    }

    /// # Safety
    /// The buffer must be as [`AnswerBuffer::write`] requires.
    #[rustfmt::skip]
    pub(crate) unsafe fn ask(&self, subject: Subject, name: u32, buffer: AnswerBuffer) -> Result<()> {
        let AnswerBuffer { size, value, size_ret } = buffer;
        macro_rules! ask {
            ($function:ident($($handle:ident),+)) => {
                call!(self, $function($(raw($handle),)+ name, size, value, size_ret))
            };
        }
        match subject {
            Subject::Platform(platform) => ask!(clGetPlatformInfo(platform)),
            Subject::Device(device) => ask!(clGetDeviceInfo(device)),
            Subject::Context(context) => ask!(clGetContextInfo(context)),
            Subject::Queue(queue) => ask!(clGetCommandQueueInfo(queue)),
            Subject::Memory(memory) => ask!(clGetMemObjectInfo(memory)),
            Subject::Image(image) => ask!(clGetImageInfo(image)),
            Subject::Pipe(pipe) => ask!(clGetPipeInfo(pipe)),
            Subject::Sampler(sampler) => ask!(clGetSamplerInfo(sampler)),
            Subject::Program(program) => ask!(clGetProgramInfo(program)),
            Subject::Build(program, device) => ask!(clGetProgramBuildInfo(program, device)),
            Subject::Kernel(kernel) => ask!(clGetKernelInfo(kernel)),
            Subject::WorkGroup(kernel, device) => ask!(clGetKernelWorkGroupInfo(kernel, device)),
            Subject::Event(event) => ask!(clGetEventInfo(event)),
            Subject::EventTimes(event) => ask!(clGetEventProfilingInfo(event)),
            Subject::Parameter(kernel, index) => {
                call!(self, clGetKernelArgInfo(raw(kernel), index, name, size, value, size_ret))
            }
            Subject::SubGroups(kernel, device) => {
                call!(self, clGetKernelSubGroupInfo(raw(kernel), raw(device), name, 0, null(), size, value, size_ret))
            }
        }
    }
}

#[rustfmt::skip]
impl Driver for Table {
    fn platforms(&self) -> Result<Vec<PlatformId>> {
        listed(|room, platforms, count| call!(self, clGetPlatformIDs(room, platforms, count)))
    }

    fn devices(&self, platform: PlatformId, kind: u64) -> Result<Vec<DeviceId>> {
        listed(|room, devices, count| call!(self, clGetDeviceIDs(raw(platform), kind, room, devices, count)))
    }

    fn query(&self, subject: Subject, name: u32) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the first call has a place for the size, and the second a buffer of that size.
        unsafe {
            self.ask(subject, name, AnswerBuffer { size: 0, value: null_mut(), size_ret: &mut size })?;
            let mut bytes = vec![0u8; size];
            let buffer = AnswerBuffer { size, value: bytes.as_mut_ptr().cast(), size_ret: null_mut() };
            if size > 0 {
                self.ask(subject, name, buffer)?;
            }
            Ok(bytes)
        }
    }

    fn retain(&self, object: Object) -> Result<()> {
        match object {
            Object::Context(id) => call!(self, clRetainContext(raw(id))),
            Object::Queue(id) => call!(self, clRetainCommandQueue(raw(id))),
            Object::Memory(id) => call!(self, clRetainMemObject(raw(id))),
            Object::Sampler(id) => call!(self, clRetainSampler(raw(id))),
            Object::Program(id) => call!(self, clRetainProgram(raw(id))),
            Object::Kernel(id) => call!(self, clRetainKernel(raw(id))),
            Object::Event(id) => call!(self, clRetainEvent(raw(id))),
        }
    }

    fn release(&self, object: Object) {
        _ = match object {
            Object::Context(id) => call!(self, clReleaseContext(raw(id))),
            Object::Queue(id) => call!(self, clReleaseCommandQueue(raw(id))),
            Object::Memory(id) => call!(self, clReleaseMemObject(raw(id))),
            Object::Sampler(id) => call!(self, clReleaseSampler(raw(id))),
            Object::Program(id) => call!(self, clReleaseProgram(raw(id))),
            Object::Kernel(id) => call!(self, clReleaseKernel(raw(id))),
            Object::Event(id) => call!(self, clReleaseEvent(raw(id))),
        };
    }

    fn create_queue(&'static self, context: ContextId, device: DeviceId) -> Result<Held<QueueId>> {
        create!(self, clCreateCommandQueue(raw(context), raw(device), 0))
    }

    fn create_buffer(&'static self, context: ContextId, data: Contents) -> Result<Held<MemoryId>> {
        let (flags, size, from) = match data {
            Contents::Undefined { size } => (0, size, null()),
            Contents::Bytes(bytes) => (CL_MEM_COPY_HOST_PTR, bytes.len(), bytes.as_ptr()),
        };
        create!(self, clCreateBuffer(raw(context), CL_MEM_READ_WRITE | flags, size, from.cast_mut().cast()))
    }

    fn create_host_buffer(&'static self, context: ContextId, memory: HostMemory) -> Result<Box<dyn HostBuffer>> {
        Ok(match memory {
            HostMemory::File(file) => Box::new(OverFile::new(self, context, file)?),
            HostMemory::Pinned { device, queue, size } => Box::new(Pinned::new(self, context, device, queue, size)?),
        })
    }

    fn create_program(&'static self, context: ContextId, source: &[u8]) -> Result<Held<ProgramId>> {
        // A length of 0 would mean that the text ends in a NUL.
        let mut text = if source.is_empty() { c"".as_ptr() } else { source.as_ptr().cast() };
        create!(self, clCreateProgramWithSource(raw(context), 1, &mut text, &source.len()))
    }

    fn create_kernel(&'static self, program: ProgramId, name: &CStr) -> Result<Held<KernelId>> {
        create!(self, clCreateKernel(raw(program), name.as_ptr()))
    }

    fn build(&self, request: &BuildRequest) -> Result<()> {
        let (program, devices) = (raw(request.program), RawList::new(request.devices));
        let (count, devices) = (devices.count(), devices.pointer());
        let options = request.options.map_or(null(), CStr::as_ptr);
        let BuildStep::Compile(headers) = request.step else {
            return call!(self, clBuildProgram(program, count, devices, options, None, null_mut()));
        };
        let (programs, names): (Vec<_>, Vec<_>) =
            headers.iter().map(|header| (raw(header.program), header.name.as_ptr())).unzip();
        let (length, programs, names) = (headers.len() as cl_uint, pointer_to(&programs), pointer_to(&names));
        call!(self, clCompileProgram(program, count, devices, options, length, programs, names.cast_mut(), None, null_mut()))
    }

    fn link(&'static self, request: &LinkRequest) -> (Option<Held<ProgramId>>, Result<()>) {
        let (devices, inputs) = (RawList::new(request.devices), RawList::new(request.inputs));
        let (options, mut status) = (request.options.map_or(null(), CStr::as_ptr), CL_INVALID_OPERATION);
        let linked = try_call!(self, clLinkProgram(
            raw(request.context), devices.count(), devices.pointer(), options, inputs.count(), inputs.pointer(), None, null_mut(), &mut status
        ));
        (linked.and_then(|linked| self.adopt(linked)), to_result(status))
    }

    fn set_argument(&self, kernel: KernelId, index: u32, argument: &Argument) -> Result<()> {
        let value = match argument {
            Argument::Value(bytes) => bytes.as_ptr().cast(),
            Argument::Size(_) | Argument::Unread(_) => null(),
            Argument::Pointer { address, setter } => return setter.0(kernel, index, *address),
        };
        call!(self, clSetKernelArg(raw(kernel), index, argument.size(), value))
    }

    fn set_execution_info(&self, kernel: KernelId, name: u32, value: &[u8]) -> Result<()> {
        call!(self, clSetKernelExecInfo(raw(kernel), name, value.len(), value.as_ptr().cast()))
    }

    fn launch(&'static self, queue: QueueId, kernel: KernelId, range: &NdRange) -> Result<Held<EventId>> {
        let [offset, global, local] = pointers_to(range)?;
        enqueue!(self, &[], clEnqueueNDRangeKernel(raw(queue), raw(kernel), range.dimensions, offset, global, local))
    }

    fn fill(&'static self, queue: QueueId, buffer: MemoryId, bytes: Range<usize>, value: u8) -> Result<Held<EventId>> {
        let pattern = [u64::from_ne_bytes([value; 8]); 2];
        // A wide pattern is faster, but must divide both the offset and the size.
        let width = 1 << (bytes.start | bytes.end | size_of_val(&pattern)).trailing_zeros();
        enqueue!(self, &[], clEnqueueFillBuffer(raw(queue), raw(buffer), pattern.as_ptr().cast(), width, bytes.start, bytes.len()))
    }

    fn copy(&'static self, queue: QueueId, from: Region, buffer: MemoryId, at: usize, waits: &[EventId]) -> Result<Held<EventId>> {
        let (queue, to) = (raw(queue), raw(buffer));
        match from {
            Region::Buffer { buffer, offset, size } => {
                enqueue!(self, waits, clEnqueueCopyBuffer(queue, raw(buffer), to, offset, at, size))
            }
            Region::Image { image, pixels, .. } => {
                enqueue!(self, waits, clEnqueueCopyImageToBuffer(queue, raw(image), to, ORIGIN.as_ptr(), pixels.as_ptr(), at))
            }
            Region::Shared { .. } => Err(CL_INVALID_OPERATION),
        }
    }

    fn download(&'static self, queue: QueueId, from: Region, waits: &[EventId]) -> Result<Download> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(from.size()).map_err(|_| CL_OUT_OF_HOST_MEMORY)?;
        bytes.resize(from.size(), 0u8);
        let (queue, to) = (raw(queue), bytes.as_mut_ptr().cast());
        let event = match from {
            Region::Buffer { buffer, offset, size } => {
                enqueue!(self, waits, clEnqueueReadBuffer(queue, raw(buffer), CL_FALSE, offset, size, to))
            }
            Region::Image { image, pixels, .. } => {
                enqueue!(self, waits, clEnqueueReadImage(queue, raw(image), CL_FALSE, ORIGIN.as_ptr(), pixels.as_ptr(), 0, 0, to))
            }
            Region::Shared { address, size } => {
                enqueue!(self, waits, clEnqueueSVMMemcpy(queue, CL_FALSE, to, raw(address), size))
            }
        };
        Ok(Download::new(self, bytes, event?))
    }

    fn read(&self, queue: QueueId, buffer: MemoryId, bytes: &mut [u8]) -> Result<()> {
        let (size, to) = (bytes.len(), bytes.as_mut_ptr().cast());
        call!(self, clEnqueueReadBuffer(raw(queue), raw(buffer), CL_TRUE, 0, size, to, 0, null(), null_mut()))
    }

    fn marker(&'static self, queue: QueueId, waits: &[EventId]) -> Result<Held<EventId>> {
        enqueue!(self, waits, clEnqueueMarkerWithWaitList(raw(queue)))
    }

    fn flush(&self, queue: QueueId) {
        _ = call!(self, clFlush(raw(queue)));
    }

    fn wait(&self, event: EventId) -> Result<()> {
        call!(self, clWaitForEvents(1, &raw(event)))
    }

    fn on_end(&self, event: EventId, notify: Box<dyn FnOnce(Status) + Send>) {
        unsafe extern "C" fn ended(_: cl_event, status: cl_int, notify: *mut c_void) {
            // SAFETY: a callback is called once, with the box that was made for it.
            let notify = unsafe { Box::<Box<dyn FnOnce(Status) + Send>>::from_raw(notify.cast()) };
            guarded(|| notify(status));
        }
        let data = Box::into_raw(Box::new(notify)).cast();
        if let Err(status) = call!(self, clSetEventCallback(raw(event), CL_COMPLETE, Some(ended), data)) {
            // SAFETY: the driver has not kept the box.
            unsafe { ended(raw(event), status, data) };
        }
    }
}
