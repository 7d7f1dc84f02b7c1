//! How a GPU reports a kernel's fault, which no driver for a CPU does. The statuses are played to a watcher.

use std::ffi::CStr;
use std::sync::mpsc::{Receiver, channel};

use clinic_calls::{
    Accessed, Argument, Call, FUNCTIONS, Id, Implementation, Live, Parameter, Watcher,
};
use clinic_os::channel::Listener;
use clinic_os::folders::TempDir;
use clinic_protocol::{Event, Failure, Gravity, Settings};
use opencl_sys::*;

const QUEUE: u64 = 0x100;
const KERNEL: u64 = 0x200;
const EVENT: usize = 0x300;

/// It knows only the name of its kernel.
struct Gpu;

impl Implementation for Gpu {
    fn answer(&self, _: Id, _: Live, _: u64, query: u32) -> Option<Vec<u8>> {
        (query == CL_KERNEL_FUNCTION_NAME).then(|| b"scatter\0".to_vec())
    }

    fn room_needed(&self) -> Option<u64> {
        None
    }

    fn devices(&self, _: Live) -> Vec<u64> {
        Vec::new()
    }

    fn image_formats(&self, _: Live, _: u64, _: u32) -> Vec<[u32; 2]> {
        Vec::new()
    }

    fn parameters(&self, _: Live) -> Option<Vec<Parameter>> {
        None
    }

    fn arguments(&self, _: Live, _: usize) -> Option<Vec<Argument>> {
        None
    }

    fn maker_of_binary(&self, _: Live, _: &[u8]) -> Option<String> {
        None
    }

    fn maker_of_program(&self, _: Live) -> Option<String> {
        None
    }
}

struct Process {
    watcher: Watcher,
    failures: Receiver<Failure>,
    _folder: TempDir,
}

impl Process {
    fn new() -> Self {
        let ((listener, folder), (sender, failures)) = (Listener::open().unwrap(), channel());
        let settings = Settings { socket: listener.address().to_owned(), ..Settings::default() };
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                if let Ok(Event::Failed(failure)) = Event::receive(&stream) {
                    _ = sender.send(*failure);
                }
            }
        });
        let process = Self { watcher: Watcher::new(settings), failures, _folder: folder };
        process.succeed(Id::clCreateCommandQueue, &[1, 2, 0, 0], QUEUE, Accessed::default());
        process.succeed(Id::clCreateKernel, &[3, 0, 0], KERNEL, Accessed::default());
        process
    }

    fn succeed(&self, id: Id, arguments: &[u64], result: u64, accessed: Accessed) {
        let call = Call {
            function: &FUNCTIONS[id as usize],
            route: 0,
            arguments,
            result,
            status: CL_SUCCESS,
        };
        self.watcher.begin(&call, &accessed, &Gpu);
        self.watcher.succeeded(&call, &accessed, &Gpu);
    }

    fn launch(&self) {
        let accessed = Accessed {
            global_size: &[640, 480],
            local_size: &[16, 8],
            event: EVENT,
            ..Accessed::default()
        };
        self.succeed(
            Id::clEnqueueNDRangeKernel,
            &[QUEUE, KERNEL, 2, 0, 0, 0, 0, 0, 0],
            0,
            accessed,
        );
    }

    fn fail_to_finish(&self, status: i32, message: Option<&CStr>) -> Failure {
        let function = &FUNCTIONS[Id::clFinish as usize];
        let call = Call { function, route: 0, arguments: &[QUEUE], result: 0, status };
        let begun = self.watcher.begin(&call, &Accessed::default(), &Gpu);
        if let Some(message) = message {
            self.watcher.driver_said(message.as_ptr().expose_provenance() as u64, true);
        }
        self.watcher.failed(&call, begun, &Gpu);
        self.failures.try_recv().unwrap()
    }
}

#[test]
fn each_late_status_names_the_launch_the_causes_and_the_drivers_message() {
    for status in [CL_OUT_OF_RESOURCES, CL_INVALID_COMMAND_QUEUE, -9999] {
        let process = Process::new();
        process.launch();
        let Failure { report, gravity, .. } = process.fail_to_finish(status, Some(c"Xid 31\n"));
        assert_eq!((report.code.as_str(), gravity), ("failed-late", Gravity::Urgent));
        let notes = report.notes.join("\n");
        let launch = "in flight: `scatter`, over 640 x 480 work-items in groups of 16 x 8";
        for part in [launch, "bad access", "watchdog", "stack", "the driver says: Xid 31"] {
            assert!(notes.contains(part), "{part}: {notes}");
        }
        assert!(process.fail_to_finish(status, None).is_consequence);
    }
}

#[test]
fn without_a_launch_no_kernel_is_blamed() {
    let Failure { report, gravity, .. } = Process::new().fail_to_finish(CL_OUT_OF_RESOURCES, None);
    assert_eq!((report.code.as_str(), gravity), ("failed-call", Gravity::Attempt));
}

#[test]
fn a_released_queue_is_not_put_down_to_a_kernel() {
    let process = Process::new();
    process.launch();
    process.succeed(Id::clReleaseCommandQueue, &[QUEUE], 0, Accessed::default());
    // The first word of it is the suspicion from before the call.
    assert_eq!(process.fail_to_finish(CL_INVALID_COMMAND_QUEUE, None).gravity, Gravity::Suspicion);
    assert!(process.failures.try_recv().unwrap().report.message.ends_with("has already released"));
}

#[test]
fn an_event_that_ends_with_an_error_is_a_late_failure() {
    let process = Process::new();
    process.launch();
    let accessed = Accessed { execution_status: Some(-1), ..Accessed::default() };
    process.succeed(Id::clGetEventInfo, &[EVENT as u64, 0, 0, 0, 0], 0, accessed);
    let message = process.failures.try_recv().unwrap().report.message;
    assert!(message.contains("status -1") && message.contains("`scatter`"), "{message}");
}

#[test]
fn a_message_outside_any_call_is_kept() {
    let process = Process::new();
    process.watcher.driver_said(c"page fault".as_ptr().expose_provenance() as u64, false);
    assert_eq!(process.failures.try_recv().unwrap().report.message, "the driver says: page fault");
}
