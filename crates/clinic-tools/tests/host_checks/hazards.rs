//! What commands touch: kernels, images, mappings and the host's memory. `oracle` has their order.

use std::hint::black_box;

use clinic_host::{Action, Call, Location, MemoryId, Reply, Storage};
use opencl_sys::*;

use crate::program::{OUT_OF_ORDER, Program, at, copy, fill, handle, host, launch, value};

const UNORDERED: &str = "hazard: with no order between them";

#[test]
fn two_kernels_conflict_only_where_both_are_shown_to_go() {
    let open = "unchecked: depends on its data, or takes too long";
    for (first, second, items, expected) in [
        (
            "p[GID] = 1;",
            "own[GID] = p[GID];",
            1 << 20,
            Some("hazard: reads a buffer that the kernel `k` writes"),
        ),
        ("p[GID] = 1;", "p[GID + n - 1] = 2;", 1 << 20, Some("hazard: bytes 4194300 to 4194303")),
        ("p[GID] = 1;", "p[GID + n] = 2;", 1 << 20, None),
        ("if (GID < n / 2) p[GID] = 1;", "if (GID >= n / 2) p[GID] = 2;", 1 << 20, None),
        ("own[GID] = p[GID];", "own[GID] = p[GID];", 64, None),
        ("if (n < 0) p[GID] = 1;", "p[GID] = 2;", 64, None),
        ("p[2 * GID] = 1;", "p[2 * GID + 1] = 2;", 64, None),
        ("p[2 * GID] = 1;", "p[2 * GID + 1] = 2;", 1 << 20, Some(open)),
        ("if (own[GID]) p[GID] = 1;", "p[GID] = 2;", 1 << 20, Some("hazard: `k` may write,")),
        ("p[GID] = 1;", "if (own[GID]) p[GID] = 2;", 64, Some("hazard: `k` may write a")),
        ("if (own[GID]) p[GID] = 1;", "p[GID + n] = 2;", 64, None),
        ("if (own[GID]) p[GID] = 1;", "if (!own[GID]) p[GID] = 2;", 64, Some(open)),
        ("atomic_inc(p + (own[GID] & 63));", "own[GID] = p[GID];", 64, Some("hazard: may update")),
        ("atomic_inc(p + own[GID]);", "own[GID] = p[GID];", 64, Some(open)),
        ("p[own[GID]] = 1;", "p[own[GID]] = 2;", 64, Some(open)),
        ("atomic_inc(p);", "atomic_inc(p);", 64, None),
        ("atomic_inc(p);", "*p = 0;", 64, Some(UNORDERED)),
    ] {
        let program = Program::new();
        let shared = program.buffer(8 * items).unwrap();
        for (body, queue) in [first, second].into_iter().zip(program.queues()) {
            let source =
                format!("kernel void k(global int *p, global int *own, int n) {{ {body} }}");
            let own = program.buffer(4 * items).unwrap();
            let arguments = [handle(shared), handle(own), value((items as i32).to_ne_bytes())];
            program.run(queue, launch(program.kernel_of(&source, &arguments), &[items]));
        }
        println!("{first} {second}");
        program.expect(expected.as_slice());
    }
}

#[test]
fn a_write_at_an_unknown_index_conflicts_with_a_transfer_of_the_whole_buffer() {
    for (size, expected) in [(256, UNORDERED), (128, "unchecked: not judged")] {
        let program = Program::new();
        let ([first, second], buffer) = (program.queues(), program.buffer(256).unwrap());
        let source = "kernel void k(global int *p) {\n p[p[GID]] = 1; }";
        program.run(first, launch(program.kernel_of(source, &[handle(buffer)]), &[64]));
        program.block(second, copy(at(buffer, 0), host(0x1000), size), 0);
        program.expect(&[expected]);
        let lines = Vec::from_iter(program.findings()[0].report.related.iter().map(|it| it.line));
        assert_eq!(lines, if size == 256 { &[2][..] } else { &[] });
    }
}

fn pixels(image: MemoryId, origin: [usize; 2], size: [usize; 2]) -> Action {
    let to = Location {
        storage: Storage::Image(image),
        origin: [origin[0], origin[1], 0],
        pitches: [0; 2],
    };
    Action::Fill { to, size: [size[0], size[1], 1] }
}

#[test]
fn an_image_over_a_buffer_has_the_bytes_of_its_rows() {
    for (bytes, expected) in [(32..64, None), (64..72, None), (72..73, Some(UNORDERED))] {
        let program = Program::new();
        let ([first, second], buffer) = (program.queues(), program.buffer(512).unwrap());
        program.run(first, pixels(program.image(Some(buffer)), [2, 0], [6, 8]));
        program.run(second, fill(buffer, bytes));
        program.expect(expected.as_slice());
    }
}

const MIRROR: &str = "kernel void k(read_only image2d_t from, write_only image2d_t to) {
    int2 at = (int2)(GID, get_global_id(1));
    if (at.x < get_image_width(to)) write_imagef(to, at, read_imagef(from, at));
}";

#[test]
fn kernels_use_images_by_the_pixel() {
    for (rows, expected) in [(4, None), (5, Some("hazard: writes an image"))] {
        let program = Program::new();
        let ([first, second], images) = (program.queues(), [None; 2].map(|it| program.image(it)));
        program.run(first, pixels(images[1], [0, 4], [8, 4]));
        program.run(second, launch(program.kernel_of(MIRROR, &images.map(handle)), &[8, rows]));
        program.expect(expected.as_slice());
    }
}

#[test]
fn one_image_is_not_both_source_and_target() {
    let unread = MIRROR.replace("read_imagef(from, at)", "0.0f");
    for (source, expected) in [(MIRROR, Some("hazard: as both `from` and `to`")), (&unread, None)] {
        let program = Program::new();
        let kernel = program.kernel_of(source, &[program.image(None); 2].map(handle));
        program.run(program.queues()[0], launch(kernel, &[8, 8]));
        program.expect(expected.as_slice());
    }
}

#[test]
fn a_mapping_lasts_until_its_unmap_has_ended() {
    const ADDRESS: usize = 0x1000;
    let trial = |flags, then: &dyn Fn(&Program, [_; 2], MemoryId, Action), expected: &[&str]| {
        let program = Program::new();
        let (queues, buffer) = (program.queues(), program.buffer(64).unwrap());
        program.block(
            queues[0],
            Action::Map { at: at(buffer, 0), size: [32, 1, 1], flags },
            ADDRESS,
        );
        then(&program, queues, buffer, Action::Unmap { memory: Some(buffer), address: ADDRESS });
        program.expect(expected);
    };
    let read = |buffer| copy(at(buffer, 0), host(0x2000), 8);
    trial(
        CL_MAP_READ,
        &|it, [queue, _], buffer, _| _ = it.run(queue, fill(buffer, 31..40)),
        &["hazard: still mapped for reading"],
    );
    trial(
        CL_MAP_WRITE,
        &|it, [queue, _], buffer, _| _ = it.run(queue, read(buffer)),
        &["hazard: still mapped for writing"],
    );
    trial(CL_MAP_READ, &|it, [queue, _], buffer, _| _ = it.run(queue, read(buffer)), &[]);
    trial(CL_MAP_WRITE, &|it, [queue, _], buffer, _| _ = it.run(queue, fill(buffer, 32..40)), &[]);
    for (index, expected) in [(0, None), (1, Some("hazard: unmaps"))] {
        let then = |it: &Program, queues: [_; 2], buffer, unmap| {
            it.run(queues[0], unmap);
            it.run(queues[index], read(buffer));
        };
        trial(CL_MAP_WRITE, &then, expected.as_slice());
    }
}

#[test]
fn buffers_over_the_same_host_memory_share_it_until_the_host_can_know_one_has_gone() {
    for (address, releases, has_destructor, expected) in [
        (0x103f, false, false, Some(UNORDERED)),
        (0x1040, false, false, None),
        (0x1000, true, false, Some(UNORDERED)),
        (0x1000, true, true, None),
    ] {
        let program = Program::new();
        let over = |address| program.memory(CL_MEM_USE_HOST_PTR, address, &[(CL_MEM_SIZE, 64)]);
        let ([first, second], buffer) = (program.queues(), over(0x1000));
        program.run(first, fill(buffer, 0..64));
        if has_destructor {
            let on = program.host.dispatcher(program.driver, "clSetMemObjectDestructorCallback");
            on.forward(&Call::Other(&[buffer.into()]), || Ok(())).unwrap();
        }
        if releases {
            program.release(buffer);
        }
        // A wait makes the history drop what it need not keep.
        program.block(second, fill(program.buffer(8).unwrap(), 0..8), 0);
        program.run(second, fill(over(address), 0..64));
        program.expect(expected.as_slice());
    }
}

#[test]
fn shared_memory_is_not_freed_under_a_command() {
    for (waits, expected) in [(false, Some("hazard: frees shared memory")), (true, None)] {
        let program = Program::new();
        let (context, [queue, _]) = (program.context, program.queues());
        let call = Call::Allocate { context, size: 64, flags: 0 };
        program.dispatcher().record(&call, Ok(Reply::Address(0x1000)));
        let event = program.run(queue, Action::Fill { to: host(0x1010), size: [4, 1, 1] });
        program.succeeded(Call::Wait(if waits { std::slice::from_ref(&event) } else { &[] }));
        program.dispatcher().free(0x1000, false, || Ok(())).unwrap();
        program.expect(expected.as_slice());
    }
}

#[test]
fn a_command_that_frees_shared_memory_follows_those_that_use_it() {
    for (freeing, expected) in [(1, Some("hazard: frees shared memory")), (0, None)] {
        let program = Program::new();
        let (context, queues) = (program.context, program.queues());
        let call = Call::Allocate { context, size: 64, flags: 0 };
        program.dispatcher().record(&call, Ok(Reply::Address(0x1000)));
        program.run(queues[0], Action::Fill { to: host(0x1010), size: [4, 1, 1] });
        program.run(queues[freeing], Action::Free(vec![0x1000]));
        program.expect(expected.as_slice());
    }
}

#[test]
fn a_release_does_not_order_the_commands_that_still_wait() {
    let program = Program::new();
    let (buffer, gate) = (program.buffer(64).unwrap(), program.user_event());
    for queue in program.queues() {
        program.after(&[gate], queue, fill(buffer, 0..64));
    }
    program.release(buffer);
    program.succeeded(Call::SetUserEvent { event: gate, status: CL_COMPLETE });
    program.expect(&[UNORDERED]);
}

#[test]
fn a_source_that_an_unknown_command_could_change_is_not_judged() {
    let program = Program::new();
    let ([queue, _], buffer) = (program.queues(), program.buffer(64).unwrap());
    program.succeeded(Call::FindFunction { name: "clEnqueueUnseen", is_hooked: false });
    program.run(queue, copy(host(0x1000), at(buffer, 0), 64));
    program.expect(&["unchecked: whether the host changes the source"]);
}

#[test]
fn the_source_of_a_write_stays_as_it_is_until_the_host_has_waited() {
    for (steps, is_fault) in [
        ("write change finish", true),
        ("write change read", true),
        ("write unmap change finish", true),
        ("write finish change finish", false),
        ("change write finish", false),
        ("write read change finish", false),
        ("read write change finish", false),
        ("gated change open finish", false),
    ] {
        let program = Program::new();
        let ([queue, _], buffer) = (program.queues(), program.buffer(1 << 22).unwrap());
        let (mut bytes, gate) = (vec![0u8; 1 << 22], program.user_event());
        let (source, size) = (host(bytes.as_mut_ptr().expose_provenance()), bytes.len());
        for step in steps.split(' ') {
            match step {
                "write" => _ = program.run(queue, copy(source, at(buffer, 0), size)),
                "gated" => _ = program.after(&[gate], queue, copy(source, at(buffer, 0), size)),
                "open" => {
                    program.succeeded(Call::SetUserEvent { event: gate, status: CL_COMPLETE })
                }
                // A change after this one is the driver's.
                "read" => _ = program.run(queue, copy(at(buffer, 0), source, size)),
                "unmap" => {
                    let memory = program.buffer(64).ok();
                    program.run(queue, Action::Unmap { memory, address: 0x1000 });
                }
                "change" => *black_box(&mut bytes[size - 1]) += 1,
                _ => program.succeeded(Call::Finish(queue)),
            }
        }
        println!("{steps}");
        program.expect(is_fault.then_some("hazard: the host changes the source").as_slice());
    }
}

#[test]
fn the_source_of_a_write_is_not_freed_before_the_host_has_waited() {
    let program = Program::new();
    let ([queue, _], buffer) = (program.queues(), program.buffer(64).unwrap());
    // An allocator gives so much back to the system at once.
    let mut bytes = Vec::<u8>::with_capacity(1 << 30);
    let middle = bytes.as_mut_ptr().expose_provenance() + (1 << 28);
    program.run(queue, copy(host(middle), at(buffer, 0), 64));
    drop(black_box(bytes));
    program.succeeded(Call::Finish(queue));
    program.expect(&["hazard: the host frees the source"]);
}

#[test]
fn the_target_of_a_read_is_not_used_before_the_host_has_waited() {
    let program = Program::new();
    let ([queue, _], buffer) = (program.queues(), program.buffer(64).unwrap());
    program.run(queue, copy(at(buffer, 0), host(0x1000), 64));
    program.memory(CL_MEM_COPY_HOST_PTR, 0x1020, &[(CL_MEM_SIZE, 64)]);
    program.host.exit();
    let early = "hazard: reads host memory before the program has waited";
    program.expect(&[early, "hazard: ends without waiting"]);
    program.succeeded(Call::Finish(queue));
    program.expect(&[early]);
}

#[test]
fn a_read_is_not_overwritten_before_the_host_has_waited() {
    for (steps, is_lost) in [
        ("read fill read", true),
        ("read other", true),
        ("read read", false),
        ("read finish fill read", false),
        ("read write other", false),
    ] {
        let program = Program::new();
        let ([queue, _], buffer) = (program.queues(), program.buffer(64).unwrap());
        for step in steps.split(' ') {
            match step {
                "read" => _ = program.run(queue, copy(at(buffer, 0), host(0x1000), 32)),
                "other" => _ = program.run(queue, copy(at(buffer, 32), host(0x1000), 32)),
                "write" => _ = program.run(queue, copy(host(0x1000), at(buffer, 32), 32)),
                "fill" => _ = program.run(queue, fill(buffer, 0..4)),
                _ => program.succeeded(Call::Finish(queue)),
            }
        }
        println!("{steps}");
        program.expect(is_lost.then_some("hazard: overwrites the target").as_slice());
    }
}

#[test]
fn the_host_maps_memory_that_a_device_may_have_copied() {
    let (stale, unfetched) = ("hazard: changed without mapping", "hazard: ends without mapping");
    for (steps, expected) in [
        ("reads change reads", Some(stale)),
        ("change reads", Some(stale)),
        ("map unmap change reads", Some(stale)),
        ("map change unmap reads", None),
        ("change upload reads", None),
        ("change_the_rest reads", None),
        ("change writes map unmap", None),
        // This change is the driver's.
        ("writes change reads map unmap", None),
        ("writes", Some(unfetched)),
    ] {
        let (program, mut words) = (Program::new(), [0u32; 16]);
        let address = words.as_mut_ptr().expose_provenance();
        let buffer = program.memory(CL_MEM_USE_HOST_PTR, address, &[(CL_MEM_SIZE, 64)]);
        let run = |body: &str| {
            let source = format!("kernel void k(global int *p, global int *q) {{ {body} }}");
            launch(
                program.kernel_of(&source, &[buffer, program.buffer(64).unwrap()].map(handle)),
                &[8],
            )
        };
        let [queue, _] = program.queues();
        for step in steps.split(' ') {
            let action = match step {
                "reads" => run("q[GID] = p[GID];"),
                "writes" => run("p[GID] = 1;"),
                "upload" => copy(host(address), at(buffer, 0), 64),
                "map" => Action::Map { at: at(buffer, 0), size: [64, 1, 1], flags: CL_MAP_WRITE },
                "unmap" => Action::Unmap { memory: Some(buffer), address },
                _ => {
                    *black_box(&mut words[if step == "change" { 7 } else { 8 }]) += 1;
                    continue;
                }
            };
            program.block(queue, action, address);
        }
        program.host.exit();
        println!("{steps}");
        program.expect(expected.as_slice());
    }
}

#[test]
fn the_memory_under_a_buffer_is_not_freed() {
    let program = Program::new();
    let mut bytes = Vec::<u8>::with_capacity(1 << 30);
    let middle = bytes.as_mut_ptr().expose_provenance() + (1 << 28);
    let buffer = program.memory(CL_MEM_USE_HOST_PTR, middle, &[(CL_MEM_SIZE, 64)]);
    drop(black_box(bytes));
    program.run(program.queues()[0], fill(buffer, 0..4));
    program.expect(&["hazard: that the host has freed"]);
}

#[test]
fn the_memory_under_a_released_buffer_is_left_alone_until_its_readers_have_ended() {
    const FAULT: Option<&str> = Some("hazard: changes the memory under a released buffer");
    // The kernel reads eight words.
    for (word, waits_first, expected) in [(7, false, FAULT), (8, false, None), (7, true, None)] {
        let (program, mut words) = (Program::new(), [0u32; 16]);
        let address = words.as_mut_ptr().expose_provenance();
        let buffer = program.memory(CL_MEM_USE_HOST_PTR, address, &[(CL_MEM_SIZE, 64)]);
        let source = "kernel void k(global int *p, global int *q) { q[GID] = p[GID]; }";
        let kernel = program.kernel_of(source, &[buffer, program.buffer(64).unwrap()].map(handle));
        let [queue, _] = program.queues();
        program.run(queue, launch(kernel, &[8]));
        program.release(buffer);
        if waits_first {
            program.succeeded(Call::Finish(queue));
        }
        *black_box(&mut words[word]) += 1;
        program.succeeded(Call::Finish(queue));
        program.expect(expected.as_slice());
    }
}

#[test]
fn a_mapping_that_is_made_again_lasts_until_its_last_unmap() {
    for (unmaps, expected) in [(599, Some("hazard: still mapped for reading")), (600, None)] {
        let program = Program::new();
        let ([queue, _], buffer) = (program.queues(), program.buffer(64).unwrap());
        let map = Action::Map { at: at(buffer, 0), size: [64, 1, 1], flags: CL_MAP_READ };
        (0..600).for_each(|_| _ = program.block(queue, map.clone(), 0x1000));
        let unmap = Action::Unmap { memory: Some(buffer), address: 0x1000 };
        (0..unmaps).for_each(|_| _ = program.run(queue, unmap.clone()));
        program.run(queue, fill(buffer, 0..4));
        program.expect(expected.as_slice());
    }
}

#[test]
fn what_is_not_seen_is_not_judged() {
    let program = Program::new();
    let ([first, second], buffer) = (program.queues(), program.buffer(64).unwrap());
    program.run(first, fill(buffer, 0..8));
    program.after(&[program.driver.create()], second, fill(buffer, 0..8));
    program.succeeded(Call::FindFunction { name: "clEnqueueWaitSemaphoresKHR", is_hooked: false });
    program.run(first, fill(buffer, 0..8));
    program.expect(&["unchecked: did not see being made", "unchecked: clEnqueueWaitSemaphoresKHR"]);
}

#[test]
fn a_long_run_without_a_wait_is_judged_to_its_end_or_says_what_it_forgot() {
    let trial = |properties, offset: fn(usize) -> usize, expected: &[&str]| {
        let program = Program::new();
        let (queue, buffer) =
            (program.queue(properties).unwrap(), program.buffer(1 << 20).unwrap());
        for index in 0..3000 {
            program.release(program.run(queue, fill(buffer, offset(index)..offset(index) + 1)));
        }
        let last = offset(2999);
        program.run(program.queue(0).unwrap(), fill(buffer, last..last + 1));
        program.expect(expected);
    };
    let (uses, chains) = ("unchecked: commands in flight", "unchecked: could run at once");
    trial(0, |index| index % 100, &[UNORDERED]);
    trial(0, |index| index, &[uses, UNORDERED]);
    trial(OUT_OF_ORDER, |index| index, &[uses, chains, UNORDERED]);
}
