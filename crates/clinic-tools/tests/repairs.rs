//! What the repairs of calls leave alone, where no real driver of the tests can show it.

use clinic_host::fake::Application;
use clinic_host::model::Argument;
use clinic_host::{
    ArgumentRequest, Call, KernelId, Launcher, MemoryId, MemoryLayout, MemoryRequest, Reply,
    Subject,
};
use opencl_sys::*;

const SOURCE: &str = "kernel void k(global int *sum, int step) { *sum += step; }";

fn application() -> (Application, KernelId) {
    let launcher = Launcher::default();
    let app = Application::new(launcher.clone(), clinic_tools::start(&launcher));
    let kernel = app.kernel(app.program(SOURCE, c"").unwrap(), c"k").unwrap();
    (app, kernel)
}

/// Whether a new buffer is filled after `prepare`, as the objects that Clinic makes for that show.
fn is_filled_after(prepare: impl FnOnce(&Application, MemoryId)) -> bool {
    let (app, kernel) = application();
    let (queue, buffer) = (app.queue(0).unwrap(), app.buffer(4).unwrap());
    prepare(&app, buffer);
    app.set_argument(kernel, 0, Argument::of_handle(buffer));
    let before = app.driver.live_objects();
    app.release(app.launch(queue, kernel, 1).unwrap());
    app.driver.live_objects() > before
}

#[test]
fn a_buffer_that_a_vendors_query_may_have_exported_is_not_filled() {
    const CL_MEM_ALLOCATION_HANDLE_INTEL: u32 = 0x10050;
    let asks = |name| is_filled_after(|app, buffer| _ = app.query(Subject::Memory(buffer), name));
    assert_eq!([CL_MEM_SIZE, CL_MEM_ALLOCATION_HANDLE_INTEL].map(asks), [true, false]);
}

#[test]
fn no_buffer_is_filled_once_an_extension_can_write_unseen() {
    let fetches = |name| {
        let call = Call::FindFunction { name, is_hooked: false };
        is_filled_after(|app, _| app.dispatcher().record(&call, Ok(Reply::Nothing)))
    };
    assert!(fetches("clTerminateContextKHR"));
    for name in ["clCommandCopyBufferKHR", "clGetMemObjectFdINTEL", "clSetKernelArgByAddress"] {
        assert!(!fetches(name), "{name}");
    }
}

/// A thread may be held up just after the driver's release, while another is given the same handle.
#[test]
fn a_buffer_with_contents_is_not_taken_for_the_last_one_with_its_handle() {
    let mut late = None;
    assert!(!is_filled_after(|app, buffer| {
        late = app.host.model().get(buffer);
        let layout = MemoryLayout::Buffer { context: app.context, size: 4, has_properties: false };
        let request = MemoryRequest { flags: CL_MEM_COPY_HOST_PTR, host_address: 1 << 20, layout };
        let reuse = || {
            app.created(Call::CreateMemory(request), buffer);
            Ok(())
        };
        app.dispatcher().release(buffer.into(), reuse).unwrap();
    }));
}

/// The fake driver's handles are small numbers, as in a program that is not position-independent.
#[test]
fn a_buffer_is_not_passed_as_an_integer() {
    let (app, kernel) = application();
    let set = |value: usize| {
        let request = ArgumentRequest {
            kernel,
            index: 1,
            argument: Argument::of_handle(value),
            host_address: 0,
        };
        app.dispatcher().set_argument(&request, &|it| match it.argument.size() {
            4 => Ok(it.argument.clone()),
            _ => Err(CL_INVALID_ARG_SIZE),
        })
    };
    let buffer = app.buffer(4).unwrap().0;
    assert_eq!([buffer + 1, buffer].map(set), [Ok(()), Err(CL_INVALID_ARG_SIZE)]);
}
