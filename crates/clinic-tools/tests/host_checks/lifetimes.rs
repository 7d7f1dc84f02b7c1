//! Objects that are released too early, and those that never are.

use std::sync::Arc;

use clinic_host::fake::FakeDriver;
use clinic_host::model::{Argument, PointerSetter};
use clinic_host::{Action, Call, Command, MemoryLayout, MemoryRequest, Reply, Subject};
use clinic_protocol::HostChecks;
use opencl_sys::*;

use crate::program::{Program, at, command, copy, fill, handle, host, launch};

const KERNEL: &str = "kernel void k(global int *p) { *p = 1; }";

#[test]
fn a_released_object_does_not_reach_the_driver() {
    let program = Program::new();
    let ([queue, _], buffer) = (program.queues(), program.buffer(8).unwrap());
    let event = program.run(queue, fill(buffer, 0..8));
    program.retain(event);
    program.release(event);
    program.after(&[event], queue, fill(buffer, 0..8));
    program.expect(&[]);

    program.release(event);
    let waiting = Command { waits: vec![event], ..command(queue, fill(buffer, 0..8)) };
    assert_eq!(program.submit("clWaits", waiting, 0), Err(CL_INVALID_EVENT_WAIT_LIST));
    program.release(buffer);
    assert_eq!(
        program.submit("clFills", command(queue, fill(buffer, 0..8)), 0),
        Err(CL_INVALID_MEM_OBJECT)
    );
    // The fake driver would panic.
    program.release(buffer);
    program.expect(&[
        "use-after-release: `clWaits` is given an event",
        "use-after-release: `clFills` is given a memory object",
        "use-after-release: `clFake` is given a memory object",
    ]);
}

#[test]
fn a_kernels_argument_is_not_the_next_object_with_its_handle() {
    let program = Program::new();
    let ([queue, _], buffer) = (program.queues(), program.buffer(8).unwrap());
    let kernel = program.kernel_of(KERNEL, &[handle(buffer)]);
    program.release(buffer);
    let layout = MemoryLayout::Buffer { context: program.context, size: 8, has_properties: false };
    program
        .created(Call::CreateMemory(MemoryRequest { flags: 0, host_address: 0, layout }), buffer);
    assert_eq!(program.enqueue(queue, launch(kernel, &[1])), Err(CL_INVALID_KERNEL_ARGS));
    program.set_argument(kernel, 0, handle(buffer));
    program.run(queue, launch(kernel, &[1]));
    program
        .expect(&["use-after-release: passes `k` a memory object that has been released, for `p`"]);
}

#[test]
fn a_kernel_is_not_launched_with_shared_memory_that_has_been_freed() {
    for is_by_command in [false, true] {
        let program = Program::new();
        let call = Call::Allocate { context: program.context, size: 64, flags: 0 };
        program.dispatcher().record(&call, Ok(Reply::Address(0x1000)));
        let setter = PointerSetter(Arc::new(|_, _, _| Ok(())));
        let kernel = program.kernel_of(KERNEL, &[Argument::Pointer { address: 0x1010, setter }]);
        let [queue, _] = program.queues();
        program.block(queue, launch(kernel, &[1]), 0);
        match is_by_command {
            true => _ = program.run(queue, Action::Free(vec![0x1000])),
            false => program.dispatcher().free(0x1000, false, || Ok(())).unwrap(),
        }
        assert_eq!(program.enqueue(queue, launch(kernel, &[1])), Err(CL_INVALID_KERNEL_ARGS));
        program.expect(&["use-after-release: passes `k` shared memory"]);
    }
}

/// It has allocated 64 bytes at `address`, and freed them.
fn having_freed(address: usize) -> Program {
    let program = Program::new();
    allocate(&program, address);
    program.dispatcher().free(address, false, || Ok(())).unwrap();
    program
}

fn allocate(program: &Program, address: usize) {
    let call = Call::Allocate { context: program.context, size: 64, flags: 0 };
    program.dispatcher().record(&call, Ok(Reply::Address(address)));
}

#[test]
fn a_freed_address_is_refused_where_the_hosts_memory_would_not_do() {
    let bytes = [0u8; 64];
    let address = bytes.as_ptr().expose_provenance();
    let setter = PointerSetter(Arc::new(|_, _, _| Ok(())));
    let arguments = [Argument::Pointer { address: address + 16, setter }];

    let program = having_freed(address);
    program.kernel_of(KERNEL, &arguments);
    assert_eq!(program.dispatcher().free(address, false, || panic!()), Err(CL_INVALID_VALUE));
    program.expect(&["use-after-release: passes `k` shared", "use-after-release: is given shared"]);

    let program = having_freed(address);
    allocate(&program, address);
    program.kernel_of(KERNEL, &arguments);
    program.expect(&[]);

    let (program, device) = (Program::new(), FakeDriver::DEVICE);
    let (driver, all) = (program.driver, CL_DEVICE_SVM_FINE_GRAIN_SYSTEM.to_ne_bytes());
    let context = driver.create();
    driver.set_answer(Subject::Device(device), CL_DEVICE_SVM_CAPABILITIES, all);
    driver.set_answer(Subject::Context(context), CL_CONTEXT_DEVICES, device.0.to_ne_bytes());
    program.created(Call::CreateContext(&Default::default()), context);
    program
        .dispatcher()
        .record(&Call::Allocate { context, size: 64, flags: 0 }, Ok(Reply::Address(address)));
    program.dispatcher().free(address, false, || Ok(())).unwrap();
    program.kernel_of(KERNEL, &arguments);
    program.expect(&[]);
}

#[test]
fn a_transfer_may_name_a_freed_address_only_if_memory_lies_there() {
    let bytes = [0u8; 64];
    let refused = Some("use-after-release: is given shared memory");
    for (address, expected) in [(bytes.as_ptr().expose_provenance(), None), (0x1000, refused)] {
        let program = having_freed(address);
        let upload = copy(host(address), at(program.buffer(8).unwrap(), 0), 8);
        assert_eq!(program.enqueue(program.queues()[0], upload).is_err(), expected.is_some());
        program.expect(expected.as_slice());
    }
}

#[test]
fn an_object_that_lives_on_may_be_used() {
    let program = Program::new();
    let ([queue, other], whole) = (program.queues(), program.buffer(8).unwrap());
    program.sub_buffer(whole, 0..4);
    let kernel = program.kernel_of(KERNEL, &[handle(whole)]);
    program.release(whole);
    let event = program.run(queue, launch(kernel, &[1]));
    program.release(queue);
    program.query(Subject::Event(event), CL_EVENT_COMMAND_QUEUE).unwrap();
    program.succeeded(Call::Flush(queue));
    program.expect(&[]);

    program.succeeded(Call::FindFunction { name: "clCreateQueueUnseen", is_hooked: false });
    program.release(other);
    program.succeeded(Call::Flush(other));
    program.expect(&["unchecked: `clCreateQueueUnseen` may have made a new one"]);
}

#[test]
fn only_objects_that_pile_up_are_a_leak() {
    let leak = "leak: call `clReleaseMemObject`";
    for (made, has_commands, kept, expected) in [
        (10, true, 10, None),
        (300, false, 300, None),
        (60, true, 60, Some(leak)),
        (2500, false, 2500, Some(leak)),
        (2500, true, 3, None),
    ] {
        let program = Program::with(HostChecks { leaks: true, ..HostChecks::default() });
        let [queue, _] = program.queues();
        let mut buffers = Vec::new();
        while buffers.len() < std::hint::black_box(made) {
            buffers.push(program.buffer(8).unwrap());
            if std::hint::black_box(has_commands) {
                program.release(program.run(queue, fill(buffers[0], 0..8)));
            }
        }
        program.host.exit();
        // As a handler does that runs after Clinic's.
        buffers[kept..].iter().for_each(|&buffer| program.release(buffer));
        program.expect(expected.as_slice());
        assert!(program.findings().iter().all(|finding| finding.count == kept as u64));
    }
}
