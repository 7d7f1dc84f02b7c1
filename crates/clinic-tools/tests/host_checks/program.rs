//! A program under the checks of the host, with a launcher that keeps their findings.

use std::ffi::CString;
use std::ops::{Deref, Range};
use std::sync::{Arc, Mutex};

use clinic_host::fake::Application;
use clinic_host::model::Argument;
use clinic_host::{
    Action, Call, Command, Enqueued, EventId, Held, KernelId, Launch, Launcher, Location, MemoryId,
    MemoryLayout, MemoryRequest, NdRange, QueueId, Reply, Result, Storage, Subject, lock,
};
use clinic_os::channel::Listener;
use clinic_os::folders::TempDir;
use clinic_protocol::{Event, FindingId, HostChecks, HostEvent, HostFinding, Settings};
use opencl_sys::*;

pub(crate) const OUT_OF_ORDER: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

pub(crate) struct Program {
    app: Application,
    findings: Arc<Mutex<Vec<(FindingId, HostFinding)>>>,
    _folder: TempDir,
}

impl Deref for Program {
    type Target = Application;

    fn deref(&self) -> &Application {
        &self.app
    }
}

impl Program {
    /// With the checks of `--sanitize=all`.
    pub(crate) fn new() -> Self {
        let [hazards, access_flags, releases, argument_types] = [true; 4];
        Self::with(HostChecks { hazards, access_flags, releases, argument_types, leaks: false })
    }

    pub(crate) fn with(host_checks: HostChecks) -> Self {
        let (listener, folder) = Listener::open().unwrap();
        let settings =
            Settings { socket: listener.address().into(), host_checks, ..Settings::default() };
        let findings = Arc::<Mutex<Vec<_>>>::default();
        let shared = findings.clone();
        std::thread::spawn(move || {
            for channel in listener.incoming() {
                let (id, finding) = match Event::receive(&channel) {
                    Ok(Event::Host(HostEvent::Found(id, finding))) => (id, Some(*finding)),
                    Ok(Event::Host(HostEvent::Withdrawn(id))) => (id, None),
                    Ok(Event::Shadow(_)) => break,
                    _ => continue,
                };
                lock(&shared).retain(|(other, _)| *other != id);
                lock(&shared).extend(finding.map(|finding| (id, finding)));
            }
        });
        let launcher = Launcher::new(settings);
        let app = Application::new(launcher.clone(), clinic_tools::start(&launcher));
        Self { app, findings, _folder: folder }
    }

    pub(crate) fn findings(&self) -> Vec<HostFinding> {
        lock(&self.findings).iter().map(|(_, finding)| finding.clone()).collect()
    }

    /// Each finding must have the code and the words of its entry, as in "hazard: still mapped".
    #[track_caller]
    pub(crate) fn expect(&self, expected: &[&str]) {
        let text = |it: HostFinding| format!("{}: {}", it.report.code, it.report.prose());
        let found: Vec<_> = self.findings().into_iter().map(text).collect();
        let fits = |(found, expected): (&String, &&str)| {
            let (code, words) = expected.split_once(": ").unwrap();
            found.starts_with(code) && found.contains(words)
        };
        let is_right = found.len() == expected.len() && found.iter().zip(expected).all(fits);
        assert!(is_right, "found {found:#?}\nand not {expected:#?}");
    }

    pub(crate) fn queues(&self) -> [QueueId; 2] {
        [0, 0].map(|properties| self.queue(properties).unwrap())
    }

    /// `answers` are the driver's about it.
    pub(crate) fn memory(
        &self,
        flags: u64,
        host_address: usize,
        answers: &[(u32, usize)],
    ) -> MemoryId {
        let (id, context) = (self.driver.create(), self.context);
        let mut size = 0;
        for &(name, value) in [(CL_MEM_FLAGS, flags as usize)].iter().chain(answers) {
            size = if name == CL_MEM_SIZE { value } else { size };
            self.driver.set_answer(Subject::Memory(id), name, value.to_ne_bytes());
            self.driver.set_answer(Subject::Image(id), name, value.to_ne_bytes());
        }
        self.driver.set_answer(Subject::Image(id), CL_IMAGE_FORMAT, [0; 8]);
        // The model asks the driver about any object but a plain buffer.
        let layout = MemoryLayout::Buffer { context, size, has_properties: true };
        self.created(Call::CreateMemory(MemoryRequest { flags, host_address, layout }), id)
    }

    pub(crate) fn sub_buffer(&self, parent: MemoryId, bytes: Range<usize>) -> MemoryId {
        let within = [(CL_MEM_ASSOCIATED_MEMOBJECT, parent.0), (CL_MEM_OFFSET, bytes.start)];
        self.memory(0, 0, &[(CL_MEM_SIZE, bytes.len()), within[0], within[1]])
    }

    /// Of 8 by 8 pixels of 4 bytes. Over a buffer, its rows are 64 bytes apart.
    pub(crate) fn image(&self, buffer: Option<MemoryId>) -> MemoryId {
        self.memory(
            0,
            0,
            &[
                (CL_MEM_SIZE, 256),
                (CL_MEM_TYPE, CL_MEM_OBJECT_IMAGE2D as usize),
                (CL_MEM_ASSOCIATED_MEMOBJECT, buffer.unwrap_or_default().0),
                (CL_IMAGE_WIDTH, 8),
                (CL_IMAGE_HEIGHT, 8),
                (CL_IMAGE_ELEMENT_SIZE, 4),
                (CL_IMAGE_ROW_PITCH, 64),
            ],
        )
    }

    pub(crate) fn user_event(&self) -> EventId {
        self.created(Call::CreateUserEvent(self.context), self.driver.create())
    }

    /// The kernel `k`, with these arguments.
    pub(crate) fn kernel_of(&self, source: &str, arguments: &[Argument]) -> KernelId {
        let source = source.replace("GID", "get_global_id(0)");
        let program = self.program(&source, &CString::default()).unwrap();
        let kernel = self.kernel(program, c"k").unwrap();
        (0..).zip(arguments).for_each(|(index, it)| self.set_argument(kernel, index, it.clone()));
        kernel
    }

    /// As a call of `function`. A map is given the address `mapping`.
    pub(crate) fn submit(
        &self,
        function: &'static str,
        command: Command,
        mapping: usize,
    ) -> Result<EventId> {
        let pass = |command: &Command| Ok(Enqueued { mapping, ..self.accept(command) });
        let enqueued = self.host.dispatcher(self.driver, function).enqueue(&command, &pass)?;
        Ok(enqueued.event.map(Held::hand_over).unwrap())
    }

    pub(crate) fn after(&self, waits: &[EventId], queue: QueueId, action: Action) -> EventId {
        self.submit("clFake", Command { waits: waits.into(), ..command(queue, action) }, 0).unwrap()
    }

    pub(crate) fn run(&self, queue: QueueId, action: Action) -> EventId {
        self.after(&[], queue, action)
    }

    pub(crate) fn block(&self, queue: QueueId, action: Action, mapping: usize) -> EventId {
        self.submit("clFake", Command { is_blocking: true, ..command(queue, action) }, mapping)
            .unwrap()
    }

    pub(crate) fn marker(&self, queue: QueueId, waits: &[EventId], is_barrier: bool) -> EventId {
        let enqueued = Enqueued { event: Some(self.driver.command(queue)), ..Enqueued::default() };
        let call = Call::Marker { queue, waits, is_barrier };
        self.dispatcher().record(&call, Ok(Reply::Enqueued(&enqueued)));
        enqueued.event.unwrap().hand_over()
    }
}

impl Drop for Program {
    /// Ends the launcher's thread, with an event that these tools never send.
    fn drop(&mut self) {
        self.host.launcher().send(&Event::Shadow(0));
    }
}

pub(crate) fn command(queue: QueueId, action: Action) -> Command {
    Command { queue, action, waits: Vec::new(), is_blocking: false, wants_event: true }
}

pub(crate) fn at(buffer: MemoryId, offset: usize) -> Location {
    Location::linear(Storage::Buffer(buffer), offset)
}

pub(crate) fn host(address: usize) -> Location {
    Location::linear(Storage::Address(address), 0)
}

pub(crate) fn fill(buffer: MemoryId, bytes: Range<usize>) -> Action {
    Action::Fill { to: at(buffer, bytes.start), size: [bytes.len(), 1, 1] }
}

pub(crate) fn copy(from: Location, to: Location, size: usize) -> Action {
    Action::Copy { from, to, size: [size, 1, 1] }
}

pub(crate) fn launch(kernel: KernelId, global: &[usize]) -> Action {
    let dimensions = global.len() as u32;
    Action::Launch(Launch {
        kernel,
        range: NdRange { dimensions, global: global.into(), ..NdRange::default() },
    })
}

pub(crate) fn handle(memory: MemoryId) -> Argument {
    Argument::of_handle(memory)
}

pub(crate) fn value<const N: usize>(bytes: [u8; N]) -> Argument {
    Argument::Value(bytes.into())
}
