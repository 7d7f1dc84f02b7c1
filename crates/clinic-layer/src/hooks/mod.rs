//! The functions that the layer stands in front of. One list of signatures makes the C functions,
//! each with its panic guard, and the code that puts them into a table.

mod amd;
mod building;
mod device;
mod extensions;
mod kernel;
mod launching;
mod program;
mod queue;
pub(crate) mod sub_groups;
mod transfers;
mod waiting;

use std::ffi::{c_char, c_void};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::driver::Driver;
use crate::tell::SETTINGS;
use crate::{bindings, capture, profile, route, sanitize, settle};

type Sizes = *const usize;
type Callback = Option<unsafe extern "C" fn(cl_program, *mut c_void)>;
type EventCallback = Option<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>;
type FreeCallback =
    Option<unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void)>;

macro_rules! hooks {
    ($($name:ident($($parameter:ident: $ty:ty),*) -> $result:ty $(, if $is_wanted:expr)? => $hook:path;)+) => {
        /// Replaces the entries of `table` that have hooks, if the driver fills them.
        pub(crate) fn install<const ROUTE: usize>(table: &mut cl_icd_dispatch) {
            $(
                #[allow(non_snake_case)]
                unsafe extern "C" fn $name<const ROUTE: usize>($($parameter: $ty),*) -> $result {
                    route::enter(
                        ROUTE,
                        // SAFETY: the application vouches for its arguments, as it does to a driver.
                        |driver| unsafe { $hook(driver, $($parameter),*) },
                        // SAFETY: as above.
                        |driver| unsafe { driver.$name($($parameter),*) },
                    )
                }
                if table.$name.is_some() $(&& ($is_wanted))? {
                    table.$name = Some($name::<ROUTE>);
                }
            )+
            // A driver without sub-groups may leave the extension's entry empty.
            table.clGetKernelSubGroupInfoKHR = table.clGetKernelSubGroupInfoKHR.or(table.clGetKernelSubGroupInfo);
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl Driver {
            $(
                /// Passes a hooked call on.
                unsafe fn $name(&self, $($parameter: $ty),*) -> $result {
                    // SAFETY: a hook is installed only where the driver has the function.
                    unsafe { self.0.$name.unwrap_unchecked()($($parameter),*) }
                }
            )+
        }
    };
}

#[rustfmt::skip]
hooks! {
    clGetPlatformInfo(platform: cl_platform_id, name: cl_uint, size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int,
        if SETTINGS.emulates_amd => device::platform_info;
    clGetDeviceInfo(device: cl_device_id, name: cl_uint, size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int
        => device::device_info;

    clCreateProgramWithSource(context: cl_context, count: cl_uint, strings: *mut *const c_char, lengths: *const usize, status: *mut cl_int) -> cl_program
        => program::create;
    clRetainProgram(program: cl_program) -> cl_int => program::retain;
    clReleaseProgram(program: cl_program) -> cl_int => program::release;
    clGetProgramInfo(program: cl_program, name: cl_uint, size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int
        => program::info;
    clGetProgramBuildInfo(program: cl_program, device: cl_device_id, name: cl_uint, size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int
        => program::build_info;

    clBuildProgram(program: cl_program, count: cl_uint, devices: *const cl_device_id, options: *const c_char, callback: Callback, data: *mut c_void) -> cl_int
        => building::build;
    clCompileProgram(program: cl_program, count: cl_uint, devices: *const cl_device_id, options: *const c_char, header_count: cl_uint, headers: *const cl_program, names: *mut *const c_char, callback: Callback, data: *mut c_void) -> cl_int
        => building::compile;
    clLinkProgram(context: cl_context, count: cl_uint, devices: *const cl_device_id, options: *const c_char, input_count: cl_uint, inputs: *const cl_program, callback: Callback, data: *mut c_void, status: *mut cl_int) -> cl_program
        => building::link;

    clCreateKernel(program: cl_program, name: *const c_char, status: *mut cl_int) -> cl_kernel => kernel::create;
    clCreateKernelsInProgram(program: cl_program, room: cl_uint, kernels: *mut cl_kernel, count: *mut cl_uint) -> cl_int
        => kernel::create_all;
    clCloneKernel(kernel: cl_kernel, status: *mut cl_int) -> cl_kernel => kernel::clone;
    clRetainKernel(kernel: cl_kernel) -> cl_int => kernel::retain;
    clReleaseKernel(kernel: cl_kernel) -> cl_int => kernel::release;
    clGetKernelInfo(kernel: cl_kernel, name: cl_uint, size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int
        => kernel::info;
    clGetKernelSubGroupInfo(kernel: cl_kernel, device: cl_device_id, name: cl_uint, input_size: usize, input: *const c_void, size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int
        => sub_groups::kernel_info;
    clGetKernelSubGroupInfoKHR(kernel: cl_kernel, device: cl_device_id, name: cl_uint, input_size: usize, input: *const c_void, size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int
        => sub_groups::kernel_info;

    clSetKernelArg(kernel: cl_kernel, index: cl_uint, size: usize, value: *const c_void) -> cl_int,
        if bindings::are_needed() => launching::set_argument;
    clSetKernelArgSVMPointer(kernel: cl_kernel, index: cl_uint, pointer: *const c_void) -> cl_int,
        if bindings::are_needed() => launching::set_pointer;
    clSetKernelExecInfo(kernel: cl_kernel, name: cl_uint, size: usize, value: *const c_void) -> cl_int,
        if bindings::are_needed() => launching::set_information;
    clSVMAlloc(context: cl_context, flags: cl_svm_mem_flags, size: usize, alignment: cl_uint) -> *mut c_void,
        if bindings::are_needed() => launching::allocate;
    clSVMFree(context: cl_context, pointer: *mut c_void) -> (),
        if bindings::are_needed() => launching::free;
    clEnqueueSVMFree(queue: cl_command_queue, length: cl_uint, pointers: *mut *mut c_void, callback: FreeCallback, data: *mut c_void, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if bindings::are_needed() => launching::free_later;
    clEnqueueNDRangeKernel(queue: cl_command_queue, kernel: cl_kernel, dimensions: cl_uint, offset: *const usize, global: *const usize, local: *const usize, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if settle::is_needed() => launching::range;
    clEnqueueTask(queue: cl_command_queue, kernel: cl_kernel, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if settle::is_needed() => launching::task;
    clGetExtensionFunctionAddressForPlatform(platform: cl_platform_id, name: *const c_char) -> *mut c_void,
        if settle::is_needed() => extensions::of_platform;
    clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void, if settle::is_needed() => extensions::of_any;

    clFinish(queue: cl_command_queue) -> cl_int, if settle::is_needed() => waiting::finish;
    clWaitForEvents(count: cl_uint, events: *const cl_event) -> cl_int, if settle::is_needed() => waiting::events;
    clSetEventCallback(event: cl_event, status: cl_int, callback: EventCallback, data: *mut c_void) -> cl_int,
        if sanitize::is_on() => waiting::set_callback;
    clReleaseCommandQueue(queue: cl_command_queue) -> cl_int, if settle::is_needed() => queue::release;
    clReleaseContext(context: cl_context) -> cl_int, if settle::is_needed() => waiting::release_context;

    clCreateCommandQueue(context: cl_context, device: cl_device_id, bits: cl_command_queue_properties, status: *mut cl_int) -> cl_command_queue,
        if profile::is_on() => queue::create;
    clCreateCommandQueueWithProperties(context: cl_context, device: cl_device_id, properties: *const cl_queue_properties, status: *mut cl_int) -> cl_command_queue,
        if profile::is_on() => queue::create_with_list;
    clRetainCommandQueue(queue: cl_command_queue) -> cl_int, if profile::is_on() => queue::retain;
    clSetCommandQueueProperty(queue: cl_command_queue, bits: cl_command_queue_properties, enables: cl_bool, old: *mut cl_command_queue_properties) -> cl_int,
        if profile::is_on() => queue::set_property;
    clGetCommandQueueInfo(queue: cl_command_queue, name: cl_uint, size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int,
        if profile::is_on() => queue::info;
    clGetEventInfo(event: cl_event, name: cl_uint, size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int,
        if settle::is_needed() => queue::event_info;
    clGetEventProfilingInfo(event: cl_event, name: cl_uint, size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int,
        if settle::is_needed() => queue::event_time;
    clCreateUserEvent(context: cl_context, status: *mut cl_int) -> cl_event, if capture::is_on() => queue::create_gate;
    clSetUserEventStatus(event: cl_event, outcome: cl_int) -> cl_int, if capture::is_on() => queue::open_gate;

    clEnqueueReadBuffer(queue: cl_command_queue, buffer: cl_mem, blocks: cl_bool, offset: usize, size: usize, to: *mut c_void, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if settle::is_needed() => transfers::read_buffer;
    clEnqueueWriteBuffer(queue: cl_command_queue, buffer: cl_mem, blocks: cl_bool, offset: usize, size: usize, from: *const c_void, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if settle::is_needed() => transfers::write_buffer;
    clEnqueueCopyBuffer(queue: cl_command_queue, from: cl_mem, to: cl_mem, source: usize, target: usize, size: usize, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if profile::is_on() => transfers::copy_buffer;
    clEnqueueFillBuffer(queue: cl_command_queue, buffer: cl_mem, pattern: *const c_void, each: usize, offset: usize, size: usize, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if profile::is_on() => transfers::fill_buffer;
    clEnqueueReadBufferRect(queue: cl_command_queue, buffer: cl_mem, blocks: cl_bool, source: Sizes, target: Sizes, region: Sizes, row: usize, slice: usize, host_row: usize, host_slice: usize, to: *mut c_void, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if settle::is_needed() => transfers::read_rectangle;
    clEnqueueWriteBufferRect(queue: cl_command_queue, buffer: cl_mem, blocks: cl_bool, target: Sizes, source: Sizes, region: Sizes, row: usize, slice: usize, host_row: usize, host_slice: usize, from: *const c_void, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if settle::is_needed() => transfers::write_rectangle;
    clEnqueueCopyBufferRect(queue: cl_command_queue, from: cl_mem, to: cl_mem, source: Sizes, target: Sizes, region: Sizes, row: usize, slice: usize, to_row: usize, to_slice: usize, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if profile::is_on() => transfers::copy_rectangle;
    clEnqueueReadImage(queue: cl_command_queue, image: cl_mem, blocks: cl_bool, origin: Sizes, region: Sizes, row: usize, slice: usize, to: *mut c_void, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if settle::is_needed() => transfers::read_image;
    clEnqueueWriteImage(queue: cl_command_queue, image: cl_mem, blocks: cl_bool, origin: Sizes, region: Sizes, row: usize, slice: usize, from: *const c_void, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if settle::is_needed() => transfers::write_image;
    clEnqueueCopyImage(queue: cl_command_queue, from: cl_mem, to: cl_mem, source: Sizes, target: Sizes, region: Sizes, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if profile::is_on() => transfers::copy_image;
    clEnqueueFillImage(queue: cl_command_queue, image: cl_mem, colour: *const c_void, origin: Sizes, region: Sizes, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if profile::is_on() => transfers::fill_image;
    clEnqueueCopyImageToBuffer(queue: cl_command_queue, from: cl_mem, to: cl_mem, origin: Sizes, region: Sizes, offset: usize, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if profile::is_on() => transfers::image_to_buffer;
    clEnqueueCopyBufferToImage(queue: cl_command_queue, from: cl_mem, to: cl_mem, offset: usize, origin: Sizes, region: Sizes, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if profile::is_on() => transfers::buffer_to_image;
    clEnqueueUnmapMemObject(queue: cl_command_queue, memory: cl_mem, pointer: *mut c_void, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if profile::is_on() => transfers::unmap;
    clEnqueueMigrateMemObjects(queue: cl_command_queue, length: cl_uint, memories: *const cl_mem, flags: cl_mem_migration_flags, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if profile::is_on() => transfers::migrate;
    clEnqueueSVMMemcpy(queue: cl_command_queue, blocks: cl_bool, to: *mut c_void, from: *const c_void, size: usize, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if settle::is_needed() => transfers::copy_shared;
    clEnqueueSVMMemFill(queue: cl_command_queue, to: *mut c_void, pattern: *const c_void, each: usize, size: usize, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if profile::is_on() => transfers::fill_shared;
    clEnqueueSVMMap(queue: cl_command_queue, blocks: cl_bool, flags: cl_map_flags, pointer: *mut c_void, size: usize, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if settle::is_needed() => transfers::map_shared;
    clEnqueueSVMUnmap(queue: cl_command_queue, pointer: *mut c_void, count: cl_uint, events: *const cl_event, event: *mut cl_event) -> cl_int,
        if profile::is_on() => transfers::unmap_shared;
    clEnqueueMapBuffer(queue: cl_command_queue, buffer: cl_mem, blocks: cl_bool, flags: cl_map_flags, offset: usize, size: usize, count: cl_uint, events: *const cl_event, event: *mut cl_event, status: *mut cl_int) -> *mut c_void,
        if settle::is_needed() => transfers::map_buffer;
    clEnqueueMapImage(queue: cl_command_queue, image: cl_mem, blocks: cl_bool, flags: cl_map_flags, origin: Sizes, region: Sizes, row: *mut usize, slice: *mut usize, count: cl_uint, events: *const cl_event, event: *mut cl_event, status: *mut cl_int) -> *mut c_void,
        if settle::is_needed() => transfers::map_image;
}
