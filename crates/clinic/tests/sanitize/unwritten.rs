//! What has been written is followed through the host's commands.

use std::ptr::null_mut;

use opencl3::command_queue::CommandQueue;
use opencl3::event::{Event, create_user_event, set_user_event_status};
use opencl3::kernel::Kernel;
use opencl3::memory::*;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};

use crate::harness::assert_has;
use crate::host::Host;
use crate::sanitized::{run, start};

/// Enough for a sub-buffer to begin in the middle, on any device.
const WORDS: usize = 256;

struct Bench {
    host: Host,
    queue: CommandQueue,
    copy: Kernel,
    opaque: Kernel,
}

type Prepare = fn(&Bench) -> Buffer<u32>;

/// Each gives a buffer of which so many of the first eight words are written.
// SAFETY: every command stays within its buffers, and the host's data is constant.
const PREPARATIONS: [(Prepare, i32); 16] = unsafe {
    [
        (|it| it.blank(), 0),
        (|it| it.written(0..3), 3),
        (|it| it.launch(&it.copy, it.blank(), &it.host.words(8), 5), 5),
        (|it| it.launch(&it.copy, it.written(2..6), &it.host.words(8), 2), 6),
        (|it| it.launch(&it.opaque, it.blank(), &it.host.words(8), 0), 8),
        (|it| it.write(it.launch(&it.copy, it.blank(), &it.host.words(8), 2), 2..7), 7),
        (|it| it.copied(&it.written(4..6), 4), 2),
        (|it| it.copied(&it.launch(&it.copy, it.blank(), &it.host.words(8), 7), 3), 4),
        (
            |it| {
                it.copied(&it.write(it.launch(&it.copy, it.blank(), &it.host.words(8), 2), 2..4), 1)
            },
            3,
        ),
        (|it| it.copied(&it.host.words(8), 0), 8),
        (|it| it.written(128..129).create_sub_buffer(0, 128, 8).unwrap(), 1),
        (|it| it.written(0..128).create_sub_buffer(0, 128, 8).unwrap(), 0),
        (
            |it| {
                let whole = it.blank();
                it.launch(
                    &it.copy,
                    whole.create_sub_buffer(0, 128, 8).unwrap(),
                    &it.host.words(8),
                    6,
                );
                it.copied(&whole, 128)
            },
            6,
        ),
        (
            |it| {
                let mut buffer = it.blank();
                it.queue.enqueue_fill_buffer(&mut buffer, &[1], 0, 16, &[]).unwrap();
                buffer
            },
            4,
        ),
        (
            |it| {
                let (buffer, mut mapping) = (it.blank(), null_mut());
                let (queue, flags) = (&it.queue, CL_MAP_WRITE_INVALIDATE_REGION);
                queue
                    .enqueue_map_buffer(&buffer, CL_BLOCKING, flags, 0, 20, &mut mapping, &[])
                    .unwrap();
                mapping.cast::<u32>().write_bytes(0, 5);
                queue.enqueue_unmap_mem_object(buffer.get(), mapping, &[]).unwrap();
                buffer
            },
            5,
        ),
        (
            |it| {
                let (mut buffer, mut rows, zero) = (it.blank(), [0_u32; 4], [0; 3].as_ptr());
                let (size, from) = ([8, 2, 1].as_ptr(), rows.as_mut_ptr().cast());
                let queue = &it.queue;
                queue
                    .enqueue_write_buffer_rect(
                        &mut buffer,
                        CL_BLOCKING,
                        zero,
                        zero,
                        size,
                        16,
                        0,
                        8,
                        0,
                        from,
                        &[],
                    )
                    .unwrap();
                buffer
            },
            2,
        ),
    ]
};

impl Bench {
    fn new() -> Self {
        let host = Host::new();
        let program = host.try_build(include_str!("cases/reading.cl"), "").unwrap();
        let [copy, opaque] = ["copy", "opaque"].map(|name| Kernel::create(&program, name).unwrap());
        Self { queue: host.queue(), host, copy, opaque }
    }

    fn blank(&self) -> Buffer<u32> {
        // SAFETY: there is no data.
        unsafe { Buffer::create(&self.host.context, CL_MEM_READ_WRITE, WORDS, null_mut()).unwrap() }
    }

    fn written(&self, words: std::ops::Range<usize>) -> Buffer<u32> {
        self.write(self.blank(), words)
    }

    fn write(&self, mut to: Buffer<u32>, words: std::ops::Range<usize>) -> Buffer<u32> {
        static ONES: [u32; WORDS] = [1; WORDS];
        let (offset, data) = (4 * words.start, &ONES[words]);
        // SAFETY: the data is constant.
        unsafe {
            self.queue.enqueue_write_buffer(&mut to, CL_NON_BLOCKING, offset, data, &[]).unwrap()
        };
        to
    }

    /// A new buffer that begins with eight words of `from`.
    fn copied(&self, from: &Buffer<u32>, first: usize) -> Buffer<u32> {
        let mut to = self.blank();
        // SAFETY: both have those words.
        unsafe { self.queue.enqueue_copy_buffer(from, &mut to, 4 * first, 0, 32, &[]).unwrap() };
        to
    }

    fn launch(
        &self,
        kernel: &Kernel,
        to: Buffer<u32>,
        from: &Buffer<u32>,
        count: i32,
    ) -> Buffer<u32> {
        // SAFETY: these are the kernel's parameters.
        unsafe {
            kernel.set_arg(0, &to.get()).unwrap();
            kernel.set_arg(1, &from.get()).unwrap();
            kernel.set_arg(2, &count).unwrap();
        }
        start(&self.queue, kernel, &[]).unwrap();
        to
    }

    fn read(&self, from: &Buffer<u32>, first: usize) {
        // SAFETY: the read blocks.
        unsafe {
            self.queue.enqueue_read_buffer(from, CL_BLOCKING, 4 * first, &mut [0; 4], &[]).unwrap()
        };
    }
}

const FLAGS: &[&str] = &["--sanitize=unwritten", "--format=json"];

/// Reads the written words of each buffer, and up to `more` after them.
fn read_all(more: i32) {
    let bench = Bench::new();
    for (prepare, written) in PREPARATIONS {
        bench.launch(&bench.copy, bench.host.words(8), &prepare(&bench), written + more);
    }
    bench.queue.finish().unwrap();
}

#[test]
fn what_any_command_has_written_may_be_used() {
    run(FLAGS, || read_all(0)).assert_summary([0, 1, 1]);
}

#[test]
fn the_word_after_that_may_not() {
    let outcome = run(FLAGS, || read_all(1));
    let faults = outcome.with_code("unwritten");
    let count: u64 = faults.iter().map(|fault| fault["count"].as_u64().unwrap()).sum();
    let short = PREPARATIONS.iter().filter(|&&(_, written)| written < 8).count();
    assert_eq!(count, short as u64, "{}", outcome.stderr);
    assert!(faults.iter().all(|it| it["object"] == "from" && it["line"] == 7), "{faults:?}");
    assert!(faults[0].to_string().contains("creates the buffer"), "{}", faults[0]);
}

#[test]
fn a_read_that_fetches_nothing_is_warned_of() {
    let outcome = run(FLAGS, || {
        let bench = Bench::new();
        let computed = bench.launch(&bench.copy, bench.blank(), &bench.host.words(8), 6);
        bench.read(&computed, 4);
        bench.read(&bench.written(0..2), 0);
        bench.read(&computed, 8);
        bench.read(&bench.written(0..2), 2);
    });
    let messages = outcome.with_code("unwritten").into_iter().map(|it| it["message"].to_string());
    let offsets = messages.map(|message| message.split(' ').nth(6).unwrap().to_owned());
    assert_eq!(Vec::from_iter(offsets), ["32", "8"], "{}", outcome.stderr);
    outcome.assert_summary([0, 1, 0]);
}

#[test]
fn so_is_a_copy_of_nothing_over_what_was_written() {
    let outcome = run(FLAGS, || {
        let bench = Bench::new();
        let mut to = bench.host.words(8);
        // SAFETY: both have those words.
        unsafe { bench.queue.enqueue_copy_buffer(&bench.blank(), &mut to, 0, 0, 32, &[]).unwrap() };
        bench.read(&bench.launch(&bench.copy, bench.blank(), &to, 8), 0);
    });
    assert_has(&outcome.stderr, "`clEnqueueCopyBuffer` fetches 32 bytes");
}

#[test]
fn a_launch_that_is_held_back_may_use_a_later_write() {
    let outcome = run(FLAGS, || {
        let (bench, mut other) = (Bench::new(), Bench::new());
        other.queue = bench.host.queue();
        let gate = Event::new(create_user_event(bench.host.context.get()).unwrap());
        // SAFETY: the event is live.
        unsafe { bench.queue.enqueue_barrier_with_wait_list(&[gate.get()]).unwrap() };
        let from = bench.blank();
        let to = bench.launch(&bench.copy, bench.host.words(8), &from, 8);
        let _from = other.write(from, 0..8);
        other.queue.finish().unwrap();
        set_user_event_status(gate.get(), 0).unwrap();
        bench.read(&to, 0);
    });
    outcome.assert_summary([0, 1, 0]);
    assert_has(&outcome.stderr, "while a user event is not set");
}
