//! What the model knows of objects, and for how long.

use std::sync::{Arc, Weak};

use clinic_host::driver::Contents;
use clinic_host::fake::Application;
use clinic_host::model::{Argument, Pointee, PointerSetter};
use clinic_host::{
    Action, Call, Driver, KernelId, MemoryId, MemoryLayout, MemoryRequest, Object, Reply, Subject,
    Topics,
};
use opencl_sys::*;

use crate::{PLAIN, tracking};

fn sub_buffer(app: &Application, parent: MemoryId, offset: usize, size: usize) -> MemoryId {
    let part = app.driver.create();
    let answers =
        [(CL_MEM_ASSOCIATED_MEMOBJECT, parent.0), (CL_MEM_OFFSET, offset), (CL_MEM_SIZE, size)];
    for (name, value) in answers {
        app.driver.set_answer(Subject::Memory(part), name, value.to_ne_bytes());
    }
    let layout = MemoryLayout::SubBuffer { parent, offset, size };
    app.created(Call::CreateMemory(MemoryRequest { flags: 0, host_address: 0, layout }), part)
}

fn allocate(app: &Application, address: usize, size: usize) {
    let call = Call::Allocate { context: app.context, size, flags: 0 };
    app.dispatcher().record(&call, Ok(Reply::Address(address)));
}

fn pointee(app: &Application, argument: Argument) -> Option<Pointee> {
    app.dispatcher().context().pointee(&argument)
}

fn pointer(address: usize) -> Argument {
    Argument::Pointer { address, setter: PointerSetter(Arc::new(|_, _, _| Ok(()))) }
}

fn first_argument(app: &Application, kernel: KernelId) -> Option<usize> {
    let dispatcher = app.dispatcher();
    let cx = dispatcher.context();
    cx.arguments(&cx.kernel(kernel)).get(0).map(Argument::size)
}

#[test]
fn an_object_lasts_until_its_last_release() {
    let app = tracking(Topics::MEMORY);
    let (buffer, model) = (app.buffer(64).unwrap(), app.host.model());
    app.retain(buffer);
    app.release(buffer);
    assert_eq!((model.references(buffer), model.get(buffer).unwrap().size), (Some(1), 64));
    app.release(buffer);
    assert_eq!(model.objects(), []);
}

#[test]
fn only_the_objects_of_wanted_topics_are_tracked() {
    let app = tracking(Topics::LAUNCHES);
    let program = app.program(PLAIN, c"").unwrap();
    let kernel = app.kernel(program, c"k").unwrap();
    app.buffer(64).unwrap();
    app.launch(app.queue(0).unwrap(), kernel, 1).unwrap();
    assert_eq!(app.host.model().objects(), [Object::Program(program), Object::Kernel(kernel)]);
}

#[test]
fn parents_last_as_long_as_their_dependants() {
    let app = tracking(Topics::all());
    let (whole, program) = (app.buffer(64).unwrap(), app.program(PLAIN, c"").unwrap());
    let (part, kernel) = (sub_buffer(&app, whole, 16, 8), app.kernel(program, c"k").unwrap());
    let (model, all) = (app.host.model(), app.host.model().objects());
    app.release(app.context);
    app.release(whole);
    app.release(program);
    assert_eq!((model.objects(), model.references(program)), (all, Some(0)));
    app.release(kernel);
    assert_eq!(model.objects(), [app.context.into(), whole.into(), Object::Memory(part)]);
    app.release(part);
    assert_eq!(model.objects(), []);
}

#[test]
fn a_handle_that_is_used_again_owes_nothing_to_its_earlier_object() {
    let app = tracking(Topics::MEMORY);
    let whole = app.buffer(64).unwrap();
    let stale = sub_buffer(&app, whole, 0, 8);
    let layout = MemoryLayout::Buffer { context: app.context, size: 64, has_properties: false };
    app.created(Call::CreateMemory(MemoryRequest { flags: 0, host_address: 0, layout }), whole);
    let part = sub_buffer(&app, whole, 0, 8);
    app.release(whole);
    app.release(stale);
    assert_eq!(app.host.model().objects(), [Object::Memory(whole), Object::Memory(part)]);
}

#[test]
fn an_attachment_is_one_for_each_type_and_goes_with_its_object() {
    let app = tracking(Topics::MEMORY);
    let buffer = app.buffer(64).unwrap();
    let attached = || Arc::downgrade(&app.host.model().get(buffer).unwrap().attachments.get());
    let first: Weak<String> = attached();
    app.host.model().get(buffer).unwrap().attachments.get::<u8>();
    assert!(first.ptr_eq(&attached()) && first.strong_count() == 1);
    app.release(buffer);
    assert_eq!(first.strong_count(), 0);
}

#[test]
fn an_argument_reaches_its_sub_buffer_or_its_allocation() {
    let app = tracking(Topics::MEMORY);
    let whole = app.buffer(64).unwrap();
    let part = Argument::of_handle(sub_buffer(&app, whole, 16, 8));
    assert_eq!(
        pointee(&app, part),
        Some(Pointee { whole: whole.0, start: 16, size: 8, offset: 0 })
    );

    allocate(&app, 1000, 40);
    let within = |offset| Some(Pointee { whole: 1000, start: 0, size: 40, offset });
    let found = [999, 1000, 1040, 1041].map(|address| pointee(&app, pointer(address)));
    assert_eq!(found, [None, within(0), within(40), None]);
    for null in [pointer(0), Argument::Size(8), Argument::of_handle(MemoryId::default())] {
        assert_eq!(pointee(&app, null), Some(Pointee::default()));
    }
}

#[test]
fn a_buffer_that_was_made_unseen_is_described_by_the_driver() {
    let app = tracking(Topics::MEMORY);
    let unseen = app.driver.create_buffer(app.context, Contents::Undefined { size: 24 }).unwrap();
    assert_eq!(pointee(&app, Argument::of_handle(unseen.id())).unwrap().size, 24);
    assert_eq!(pointee(&app, Argument::of_handle(MemoryId(7))), None);
}

#[test]
fn an_allocation_ends_when_it_is_freed_or_overlaid() {
    let app = tracking(Topics::MEMORY | Topics::QUEUES);
    [1000, 2000, 3000, 4000].into_iter().for_each(|address| allocate(&app, address, 40));
    app.dispatcher().free(1000, false, || Ok(())).unwrap();
    app.enqueue(app.queue(0).unwrap(), Action::Free(vec![2000])).unwrap();
    allocate(&app, 2990, 20);
    let start = |address| app.host.model().allocation_at(address).map(|it| it.address);
    assert_eq!(
        [1000, 2000, 3005, 3020, 4000].map(start),
        [None, None, Some(2990), None, Some(4000)]
    );
}

#[test]
fn a_clone_begins_with_the_arguments_and_then_has_its_own() {
    let app = tracking(Topics::ARGUMENTS);
    let kernel = app.kernel(app.program(PLAIN, c"").unwrap(), c"k").unwrap();
    app.set_argument(kernel, 0, Argument::Size(1));
    let clone = app.created(Call::CloneKernel(kernel), app.driver.create());
    app.set_argument(kernel, 0, Argument::Size(2));
    let refused = Call::SetArgument { kernel, index: 0, argument: &Argument::Size(3) };
    app.dispatcher().record(&refused, Err(CL_INVALID_ARG_SIZE));
    assert_eq!([kernel, clone].map(|it| first_argument(&app, it)), [Some(2), Some(1)]);
}

#[test]
fn no_argument_is_known_once_the_application_has_an_unhooked_setter() {
    let app = tracking(Topics::ARGUMENTS);
    let kernel = app.kernel(app.program(PLAIN, c"").unwrap(), c"k").unwrap();
    app.set_argument(kernel, 0, Argument::Size(1));
    app.succeeded(Call::FindFunction { name: "clSetKernelArgMemPointerINTEL", is_hooked: true });
    app.succeeded(Call::FindFunction { name: "clGetSomethingXYZ", is_hooked: false });
    assert_eq!(first_argument(&app, kernel), Some(1));
    app.succeeded(Call::FindFunction { name: "clSetKernelArgXYZ", is_hooked: false });
    assert_eq!(first_argument(&app, kernel), None);
}

#[test]
fn an_event_lasts_until_its_callback_has_run() {
    let app = tracking(Topics::EVENTS);
    let queue = app.queue(0).unwrap();
    let event = app.enqueue(queue, Action::Migrate(Vec::new())).unwrap();
    let expected = app.host.expect_callback(event);
    app.release(event);
    assert_eq!(app.host.model().get(event).unwrap().queue, Some(queue));
    drop(expected);
    assert_eq!(app.host.model().objects(), []);
}
