//! Mistakes in a program's calls that a plain `clinic run` repairs, and `--device`.

mod devices;
mod zeros;

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use opencl3::command_queue::CommandQueue;
use opencl3::error_codes::*;
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, ClMem};
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, cl_event};

use crate::harness::{application, assert_has, headlines};
use crate::host::{Host, exported};

/// The elements of a buffer. Half as many bytes are a multiple of any device's alignment.
const COUNT: usize = 2048;

// The bindings lack these.
const CL_PLATFORM_VERSION: u32 = 0x901;
const CL_PLATFORM_EXTENSIONS: u32 = 0x904;

struct Application {
    host: Host,
    program: Program,
    queue: CommandQueue,
}

impl Application {
    fn new() -> Self {
        Self::of(include_str!("free.cl"))
    }

    fn of(source: &str) -> Self {
        let host = Host::new();
        let program = host.try_build(source, "").unwrap();
        let queue = CommandQueue::create_default(&host.context, 0).unwrap();
        Self { host, program, queue }
    }

    fn buffer_of(&self, value: u32) -> Buffer<u32> {
        let mut data = [value; COUNT];
        // SAFETY: the data is copied before the call returns.
        unsafe {
            Buffer::create(
                &self.host.context,
                CL_MEM_COPY_HOST_PTR,
                COUNT,
                data.as_mut_ptr().cast(),
            )
            .unwrap()
        }
    }

    fn kernel(&self, name: &str, out: &Buffer<u32>) -> Kernel {
        let kernel = Kernel::create(&self.program, name).unwrap();
        // SAFETY: the first parameter of every kernel is a buffer.
        unsafe { kernel.set_arg(0, &out.get()).unwrap() };
        kernel
    }

    /// The error is the status.
    fn launch(
        &self,
        kernel: &Kernel,
        items: usize,
        group: Option<usize>,
        after: &[cl_event],
    ) -> Result<Event, i32> {
        let group = group.as_ref().map_or(null(), std::ptr::from_ref);
        // SAFETY: there is one dimension, and the kernels stay within their buffers.
        unsafe { self.queue.enqueue_nd_range_kernel(kernel.get(), 1, null(), &items, group, after) }
            .map_err(|it| it.0)
    }

    fn read(&self, buffer: &Buffer<u32>) -> Vec<u32> {
        let mut data = vec![0; COUNT];
        // SAFETY: the call blocks.
        unsafe { self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, &mut data, &[]).unwrap() };
        data
    }

    /// Launches `number`, and checks that exactly its work-items have run.
    fn number(&self, items: usize, group: usize) -> Result<(), i32> {
        let out = self.buffer_of(0);
        self.launch(&self.kernel("number", &out), items, Some(group), &[])?;
        let expected = (0..COUNT).map(|item| if item < items { item as u32 } else { 0 });
        assert_eq!(self.read(&out), Vec::from_iter(expected));
        Ok(())
    }

    /// The version of the platform, in a buffer of `room` bytes.
    fn version(&self, room: usize) -> Result<Vec<u8>, i32> {
        self.platform_text(CL_PLATFORM_VERSION, &mut [0; 4097][..=room])
    }

    /// The buffer is all of `text` but its last byte.
    fn platform_text(&self, name: u32, text: &mut [u8]) -> Result<Vec<u8>, i32> {
        type GetInfo = unsafe extern "C" fn(*mut c_void, u32, usize, *mut u8, *mut usize) -> i32;
        let (platform, room) = (self.host.device.platform().unwrap(), text.len() - 1);
        text.fill(b'#');
        // SAFETY: the buffer has more than `room` bytes.
        let status = unsafe {
            exported::<GetInfo>("clGetPlatformInfo")(
                platform,
                name,
                room,
                text.as_mut_ptr(),
                null_mut(),
            )
        };
        let mut text = text.to_vec();
        assert_eq!(text.pop(), Some(b'#'));
        text.truncate(text.iter().position(|&byte| byte == 0).unwrap_or(room));
        if status == CL_SUCCESS { Ok(text) } else { Err(status) }
    }

    fn wait_for_callback(&self, flushes: bool) {
        static HAS_COME: AtomicBool = AtomicBool::new(false);
        extern "C" fn callback(_: cl_event, _: i32, _: *mut c_void) {
            HAS_COME.store(true, Relaxed);
        }
        let out = self.buffer_of(0);
        let event = self.launch(&self.kernel("number", &out), 64, Some(8), &[]).unwrap();
        event.set_callback(CL_COMPLETE, callback, null_mut()).unwrap();
        if flushes {
            self.queue.flush().unwrap();
        }
        wait_until(|| HAS_COME.load(Relaxed));
    }
}

fn set<T>(kernel: &Kernel, index: u32, value: T) -> Result<(), i32> {
    // SAFETY: the size is the value's own.
    unsafe { kernel.set_arg(index, &value) }.map_err(|refusal| refusal.0)
}

fn wait_until(is_over: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_over() {
        assert!(start.elapsed() < Duration::from_secs(60), "the program hangs");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The headlines with this code.
fn notes<'a>(told: &'a str, code: &str) -> Vec<&'a str> {
    headlines(told).into_iter().filter(|line| line.starts_with(&format!("note[{code}]"))).collect()
}

#[test]
fn a_group_that_the_kernel_cannot_observe_is_left_to_the_driver() {
    let told = application(|| {
        let app = Application::new();
        app.number(1000, 96).and(app.number(1000, 96)).unwrap();
        // The range may be meant as a number of groups.
        assert!(app.number(4, 256).is_err());
        let out = app.buffer_of(0);
        app.launch(&app.kernel("last", &out), 1 << 16, Some(1 << 16), &[]).unwrap();
        assert_eq!(app.read(&out)[0], 0xffff);
    });
    let [note, too_large] = notes(&told, "group-size")[..] else { panic!("{told}") };
    assert_has(too_large, "of `last`: groups of 65536 are over the limit");
    assert_has(note, "of `number`: groups of 96 do not divide its range of 1000");
}

#[test]
fn a_group_that_matters_is_still_refused() {
    let told = application(|| {
        let app = Application::of(include_str!("bound.cl"));
        let out = app.buffer_of(0);
        for name in ["observe", "require"] {
            let launched = app.launch(&app.kernel(name, &out), 1000, Some(96), &[]);
            assert_eq!(launched.err(), Some(CL_INVALID_WORK_GROUP_SIZE), "{name}");
        }
        // The program may be looking for a size that `observe` can have too.
        assert!(app.number(1000, 96).is_err());
    });
    assert_eq!(notes(&told, "group-size").len(), 0, "{told}");
}

/// Where a `size_t` would lie.
#[repr(align(8))]
struct Halves([u32; 2]);

#[test]
fn an_integer_of_another_width_is_passed_if_it_fits() {
    let told = application(|| {
        let app = Application::new();
        let out = app.buffer_of(0);
        let echo = app.kernel("echo", &out);
        // PoCL 3 takes any size behind a typedef, so there a value that is not repaired is no error.
        let checks_size = set(&echo, 3, [0u8; 3]).is_err();
        set(&echo, 3, u64::MAX).unwrap();
        // SAFETY: each half is as large as its size says.
        let set_half = |halves: &Halves, index: usize| unsafe { echo.set_arg(3, &halves.0[index]) };
        assert_eq!(set_half(&Halves([7, 1]), 0).is_err(), checks_size);
        set_half(&Halves([7, 1]), 1).and(set_half(&Halves([9, 0]), 0)).unwrap();
        set(&echo, 1, 7usize).and(set(&echo, 2, -5i64)).unwrap();
        let refused = [
            set(&echo, 1, 1u64 << 40),
            set(&echo, 1, 2f64),
            set(&echo, 1, out.get()),
            set(&echo, 4, 1u64),
        ];
        assert_eq!(refused, [Err(CL_INVALID_ARG_SIZE); 4]);
        set(&echo, 4, 1f32).and(app.launch(&echo, 1, None, &[])).unwrap();
        assert_eq!(app.read(&out)[..4], [7, -5i32 as u32, 9, 0]);
    });
    let [total, width, count] = notes(&told, "argument-width")[..] else { panic!("{told}") };
    assert_has(width, "7 to `width` of `echo` in 4 bytes: the program gave 8");
    assert_has(count, "-5 to `count`");
    assert_has(total, "1 to `total`");
}

#[test]
fn a_version_is_cut_short_but_no_list_and_no_trial() {
    let told = application(|| {
        let app = Application::new();
        let whole = app.version(4096).unwrap();
        assert_eq!(app.version(16).unwrap(), whole[..whole.len().min(15)]);
        assert_eq!(app.version(4), Err(CL_INVALID_VALUE));
        let size = app.platform_text(CL_PLATFORM_EXTENSIONS, &mut vec![0; 1 << 16]).unwrap().len();
        assert_eq!(
            app.platform_text(CL_PLATFORM_EXTENSIONS, &mut [0; 1 << 16][..=size]),
            Err(CL_INVALID_VALUE)
        );
    });
    let platform = opencl3::platform::Platform::new(Host::new().device.platform().unwrap());
    let is_long = platform.version().unwrap().len() > 15;
    let found = notes(&told, "long-name");
    assert_eq!(found.len(), usize::from(is_long), "{told}");
    found.iter().for_each(|note| assert_has(note, "CL_PLATFORM_VERSION"));
}

#[test]
fn a_buffer_that_is_doubled_until_it_suffices_gets_the_whole_version() {
    let told = application(|| {
        let app = Application::new();
        let found = (4..12).find_map(|exponent| {
            app.platform_text(CL_PLATFORM_VERSION, &mut vec![0; (1 << exponent) + 1]).ok()
        });
        assert_eq!(found, app.version(4096).ok());
    });
    assert_eq!(notes(&told, "long-name").len(), 0, "{told}");
}

/// Of the tests' drivers, Rusticl is known to need a flush, and those for CPUs are known not to.
fn assert_flush_noted_where_needed(told: &str) {
    let device = clinic_runtime::Device::from_id(Host::new().device.id()).unwrap();
    let expected = match (&*device.platform, device.kind) {
        ("rusticl", _) => 1..=1,
        (_, clinic_runtime::Kind::Cpu) => 0..=0,
        _ => 0..=1,
    };
    assert!(expected.contains(&notes(told, "missing-flush").len()), "{told}");
}

#[test]
fn a_callback_comes_without_a_flush() {
    assert_flush_noted_where_needed(&application(|| Application::new().wait_for_callback(false)));
}

#[test]
fn a_polled_event_ends_without_a_flush() {
    assert_flush_noted_where_needed(&application(|| {
        let app = Application::new();
        let out = app.buffer_of(0);
        for _ in 0..3 {
            let event = app.launch(&app.kernel("number", &out), 64, Some(8), &[]).unwrap();
            wait_until(|| event.command_execution_status().unwrap().0 == CL_COMPLETE);
        }
    }));
}

#[test]
fn the_corrected_program_gets_no_report() {
    let told = application(|| {
        let app = Application::new();
        app.number(1000, 50).and(app.version(512)).unwrap();
        let out = app.buffer_of(0);
        let echo = app.kernel("echo", &out);
        set(&echo, 1, 7).and(set(&echo, 2, -5)).and(set(&echo, 3, 9u64)).unwrap();
        app.launch(&app.kernel("add", &out), COUNT, None, &[]).unwrap();
        app.launch(&app.kernel("number", &app.new_buffer(0)), COUNT, None, &[]).unwrap();
        app.wait_for_callback(true);
        app.queue.finish().unwrap();
    });
    assert_eq!(told, "");
}
