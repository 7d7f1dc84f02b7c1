//! What the layer asks a driver about its devices and the application's objects.

use std::ptr::null_mut;

use opencl_sys::*;

use crate::driver::{Driver, call};
use crate::info;
use crate::objects::{Owned, handle};

/// Calls a `clGet...Info` function with these arguments, and then those for its answer.
macro_rules! query {
    ($driver:expr, $function:ident($($argument:expr),+)) => {
        info::ask(|size, value, size_ret| {
            call!($driver, $function($($argument,)+ size, value, size_ret))
        })
    };
}

/// The bytes of an answer, or the status of a refusal.
type Reply = Result<Vec<u8>, cl_int>;

fn number(reply: Reply) -> Option<u64> {
    info::number(&reply.ok()?)
}

fn text(reply: Reply) -> String {
    info::text(&reply.unwrap_or_default())
}

impl Driver {
    pub(crate) fn platform_info(&self, platform: cl_platform_id, name: cl_uint) -> Reply {
        query!(self, clGetPlatformInfo(platform, name))
    }

    pub(crate) fn device_info(&self, device: cl_device_id, name: cl_uint) -> Reply {
        query!(self, clGetDeviceInfo(device, name))
    }

    pub(crate) fn device_text(&self, device: cl_device_id, name: cl_uint) -> String {
        text(self.device_info(device, name))
    }

    pub(crate) fn device_number(&self, device: cl_device_id, name: cl_uint) -> Option<u64> {
        number(self.device_info(device, name))
    }

    pub(crate) fn platform_name(&self, device: cl_device_id) -> String {
        let platform = self.device_number(device, CL_DEVICE_PLATFORM).map(handle);
        platform.map(|it| text(self.platform_info(it, CL_PLATFORM_NAME))).unwrap_or_default()
    }

    /// Rusticl calls a command submitted once it waits for nothing but the device, and may go on
    /// doing so after a later command has ended.
    pub(crate) fn has_late_statuses(&self, device: cl_device_id) -> bool {
        self.platform_name(device) == "rusticl"
    }

    pub(crate) fn program_info(&self, program: cl_program, name: cl_uint) -> Reply {
        query!(self, clGetProgramInfo(program, name))
    }

    pub(crate) fn devices_of(&self, program: cl_program) -> Vec<cl_device_id> {
        info::handles(&self.program_info(program, CL_PROGRAM_DEVICES).unwrap_or_default())
    }

    /// The strings that `program` was made from, as the driver joined them.
    pub(crate) fn source_of(&self, program: cl_program) -> Vec<u8> {
        let mut source = self.program_info(program, CL_PROGRAM_SOURCE).unwrap_or_default();
        source.truncate(source.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        source
    }

    /// The names of the kernels in a program that is built or linked.
    pub(crate) fn kernels_of(&self, program: cl_program) -> Vec<String> {
        // Asked for the names of no kernels, NVIDIA's driver crashes.
        if number(self.program_info(program, CL_PROGRAM_NUM_KERNELS)).unwrap_or(0) == 0 {
            return Vec::new();
        }
        let names = text(self.program_info(program, CL_PROGRAM_KERNEL_NAMES));
        names.split_terminator(';').map(str::to_owned).collect()
    }

    pub(crate) fn build_info(
        &self,
        program: cl_program,
        device: cl_device_id,
        name: cl_uint,
    ) -> Vec<u8> {
        query!(self, clGetProgramBuildInfo(program, device, name)).unwrap_or_default()
    }

    pub(crate) fn kernel_number(&self, kernel: cl_kernel, name: cl_uint) -> Option<u64> {
        number(query!(self, clGetKernelInfo(kernel, name)))
    }

    pub(crate) fn kernel_name(&self, kernel: cl_kernel) -> String {
        text(query!(self, clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME)))
    }

    /// The most work-items that a group of `kernel` can have.
    pub(crate) fn kernel_group_size(&self, kernel: cl_kernel, device: cl_device_id) -> usize {
        let size =
            query!(self, clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE));
        number(size).unwrap_or(0) as usize
    }

    pub(crate) fn queue_number(&self, queue: cl_command_queue, name: cl_uint) -> Option<u64> {
        number(query!(self, clGetCommandQueueInfo(queue, name)))
    }

    pub(crate) fn queue_device(&self, queue: cl_command_queue) -> cl_device_id {
        self.queue_number(queue, CL_QUEUE_DEVICE).map_or(null_mut(), handle)
    }

    pub(crate) fn memory_number(&self, memory: cl_mem, name: cl_uint) -> Option<u64> {
        number(query!(self, clGetMemObjectInfo(memory, name)))
    }

    pub(crate) fn image_number(&self, image: cl_mem, name: cl_uint) -> Option<u64> {
        number(query!(self, clGetImageInfo(image, name)))
    }

    pub(crate) fn sampler_number(&self, sampler: cl_sampler, name: cl_uint) -> Option<u64> {
        number(query!(self, clGetSamplerInfo(sampler, name)))
    }

    pub(crate) fn event_number(&self, event: cl_event, name: cl_uint) -> Option<u64> {
        number(query!(self, clGetEventInfo(event, name)))
    }

    pub(crate) fn event_time(&self, event: cl_event, name: cl_uint) -> Option<u64> {
        number(query!(self, clGetEventProfilingInfo(event, name)))
    }

    /// Whether the command is over, well or badly.
    pub(crate) fn has_ended(&self, event: &Owned) -> bool {
        self.status(event).is_none_or(|status| status <= CL_COMPLETE)
    }

    pub(crate) fn has_succeeded(&self, event: &Owned) -> bool {
        self.status(event) == Some(CL_COMPLETE)
    }

    pub(crate) fn status(&self, event: &Owned) -> Option<cl_int> {
        Some(self.event_number(event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS)? as cl_int)
    }
}
