//! The functions of extensions, which are in no table: the application asks for their addresses.
//!
//! It is given a hook in place of each one that matters. A C function carries no state, so every
//! hook exists a few times, once for each driver that has the function.

use std::ffi::{c_char, c_void};
use std::sync::OnceLock;

use clinic_host::{Action, Call, Dispatcher, Driver, Reply, Topics};
use opencl_sys::*;

use super::commands::Events;
use super::contexts::create_queue_from_list;
use super::kernels::set_pointer;
use super::memory::allocate;
use super::transfers::{at, copy, row_of, transfer};
use super::waits::other_command;
use super::{Sizes, forward};
use crate::LAYER;
use crate::convert::{id, string, to_result, to_status};

hooks! { |on, next, pass|
    clGetExtensionFunctionAddressForPlatform(platform: cl_platform_id, name: *const c_char) -> *mut c_void,
        for QUEUES | MEMORY | ARGUMENTS | LAUNCHES | TRANSFERS | EVENTS | WAITS | EXTENSIONS => replace(on, name, pass());
    clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void,
        for QUEUES | MEMORY | ARGUMENTS | LAUNCHES | TRANSFERS | EVENTS | WAITS | EXTENSIONS => replace(on, name, pass());
}

/// `function` is null, or the driver's function with this name.
unsafe fn replace(on: &Dispatcher, name: *const c_char, function: *mut c_void) -> *mut c_void {
    // SAFETY: the application's name, and the driver's function for it.
    unsafe {
        let Some(name) = string(name).filter(|_| !function.is_null()) else { return function };
        let name = &name.to_string_lossy();
        // That function takes a `cl_ulong` in place of a pointer, so the hook fits it only on a 64-bit system.
        let fits = cfg!(target_pointer_width = "64") || name != "clSetKernelArgDevicePointerEXT";
        let hook =
            fits.then(|| LAYER.extensions.hook_for(on.context().driver, name, function)).flatten();
        on.record(&Call::FindFunction { name, is_hooked: hook.is_some() }, Ok(Reply::Nothing));
        hook.unwrap_or(function)
    }
}

/// For each driver that has an extension's function: the driver, the name and the address.
type Slots<F> = [OnceLock<(&'static dyn Driver, &'static str, F)>; 8];

/// Like `hooks!`, but an entry begins with the name of its field of slots, and may list several functions.
macro_rules! extensions {
    (
        |$on:ident, $next:ident, $pass:ident|
        $($slots:ident: $($name:ident)|+ ($($parameter:ident: $ty:ty),*) -> $result:ty, for $($topic:ident)|+ => $body:expr;)+
    ) => {
        #[derive(Default)]
        pub(crate) struct Extensions {
            $($slots: Slots<unsafe extern "C" fn($($ty),*) -> $result>,)+
        }

        impl Extensions {
            /// # Safety
            /// `function` must be the driver's function with this name.
            unsafe fn hook_for(&self, driver: &'static dyn Driver, name: &str, function: *mut c_void) -> Option<*mut c_void> {
                $(if let Some(name) = [$(stringify!($name)),+].into_iter().find(|&known| known == name)
                    && LAYER.host.topics().intersects($(Topics::$topic)|+)
                {
                    type Function = unsafe extern "C" fn($($ty),*) -> $result;
                    unsafe extern "C" fn hook<const SLOT: usize>($($parameter: $ty),*) -> $result {
                        let (driver, name, function) = *LAYER.extensions.$slots[SLOT].wait();
                        enter!(driver, function, name, |$on, $next, $pass| ($($parameter: $ty),*) => $body)
                    }
                    let hooks: [Function; 8] =
                        [hook::<0>, hook::<1>, hook::<2>, hook::<3>, hook::<4>, hook::<5>, hook::<6>, hook::<7>];
                    // SAFETY: the extension gives the function this signature.
                    let function = unsafe { std::mem::transmute::<*mut c_void, Function>(function) };
                    let is_own = |slot: &OnceLock<_>| std::ptr::fn_addr_eq(slot.get_or_init(|| (driver, name, function)).2, function);
                    return self.$slots.iter().position(is_own).map(|slot| hooks[slot] as *mut c_void);
                })+
                None
            }
        }
    };
}

extensions! { |on, next, pass|
    set_pointer: clSetKernelArgMemPointerINTEL | clSetKernelArgSVMPointerARM | clSetKernelArgDevicePointerEXT (kernel: cl_kernel, index: cl_uint, pointer: *const c_void) -> cl_int,
        for ARGUMENTS => set_pointer(on, kernel, index, pointer, next);

    allocate_on_host: clHostMemAllocINTEL (context: cl_context, properties: *const cl_ulong, size: usize, alignment: cl_uint, status: *mut cl_int) -> *mut c_void,
        for MEMORY => allocate(on, context, size, 0, status, |status| next(context, properties, size, alignment, status));
    allocate: clDeviceMemAllocINTEL | clSharedMemAllocINTEL (context: cl_context, device: cl_device_id, properties: *const cl_ulong, size: usize, alignment: cl_uint, status: *mut cl_int) -> *mut c_void,
        for MEMORY => allocate(on, context, size, 0, status, |status| next(context, device, properties, size, alignment, status));
    free: clMemFreeINTEL | clMemBlockingFreeINTEL (context: cl_context, pointer: *mut c_void) -> cl_int,
        for MEMORY | WAITS => to_status(on.free(id(pointer), true, || to_result(pass())));

    copy: clEnqueueMemcpyINTEL (queue: cl_command_queue, blocks: cl_bool, to: *mut c_void, from: *const c_void, size: usize, count: cl_uint, waits: *const cl_event, event: *mut cl_event) -> cl_int,
        for TRANSFERS | EVENTS | WAITS => transfer(on, queue, (blocks, copy(at(from), at(to), row_of(size))), Events(count, waits, event), |Events(count, waits, event)| {
            next(queue, blocks, to, from, size, count, waits, event)
        });
    fill: clEnqueueMemFillINTEL (queue: cl_command_queue, to: *mut c_void, pattern: *const c_void, each: usize, size: usize, count: cl_uint, waits: *const cl_event, event: *mut cl_event) -> cl_int,
        for TRANSFERS | EVENTS => transfer(on, queue, (CL_FALSE, Action::Fill { to: at(to), size: row_of(size) }), Events(count, waits, event), |Events(count, waits, event)| {
            next(queue, to, pattern, each, size, count, waits, event)
        });
    migrate: clEnqueueMigrateMemINTEL (queue: cl_command_queue, pointer: *const c_void, size: usize, flags: cl_ulong, count: cl_uint, waits: *const cl_event, event: *mut cl_event) -> cl_int,
        for TRANSFERS | EVENTS => other_command(on, queue, None, Events(count, waits, event), pass);
    advise: clEnqueueMemAdviseINTEL (queue: cl_command_queue, pointer: *const c_void, size: usize, advice: cl_uint, count: cl_uint, waits: *const cl_event, event: *mut cl_event) -> cl_int,
        for TRANSFERS | EVENTS => other_command(on, queue, None, Events(count, waits, event), pass);

    create_queue: clCreateCommandQueueWithPropertiesKHR | clCreateCommandQueueWithPropertiesINTEL (context: cl_context, device: cl_device_id, list: *const cl_queue_properties, status: *mut cl_int) -> cl_command_queue,
        for QUEUES => create_queue_from_list(on, context, device, list, status, next);

    record_launch: clCommandNDRangeKernelKHR (buffer: *mut c_void, queue: cl_command_queue, properties: *const cl_ulong, kernel: cl_kernel, dimensions: cl_uint, offset: Sizes, global: Sizes, local: Sizes, count: cl_uint, waits: *const cl_uint, point: *mut cl_uint, command: *mut c_void) -> cl_int,
        for LAUNCHES => forward(on, Call::RecordLaunch(id(kernel)), pass);
}
