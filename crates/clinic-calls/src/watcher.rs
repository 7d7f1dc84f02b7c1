//! Sees every call, and remembers the little that explaining a later one will need.
//!
//! No lock is held while a driver is asked or the launcher is told. What every call goes through is
//! always inlined, so that a caller who knows the function is left with that function's own steps.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use clinic_protocol::{Event, Settings};
use opencl_sys::*;

use crate::call::{self, Accessed, Call};
use crate::describe::describe;
use crate::failures::History;
use crate::flights::{self, Flights, Launch, Range, Record};
use crate::objects::{Detail, KernelIdentity, Objects, Standing};
use crate::probes::{Attempt, Probes};
use crate::{Class, Function, Id, Implementation, Kind, Live, Role, suspicions};

/// A process that is more forks than this away from the first keeps no record.
const MOST_FORKS: usize = 3;

/// One for each process.
pub struct Watcher {
    pub(crate) settings: Settings,
    state: Mutex<State>,
    /// By the number of forks. A child shares its parent's mapping, and so needs a record of its own.
    records: [OnceLock<Record>; MOST_FORKS + 1],
    /// How many messages drivers have given to the callbacks of contexts.
    pub(crate) messages: AtomicU64,
    /// How many times `fork` has copied the process since it loaded the drivers.
    pub(crate) forks: AtomicUsize,
    /// Whether this is the forked child of a process that had devices, and has not been warned of that.
    must_warn_of_fork: AtomicBool,
    has_devices: AtomicBool,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) objects: Objects,
    pub(crate) flights: Flights,
    pub(crate) probes: Probes,
    pub(crate) history: History,
}

/// The watcher's state when a call began.
#[derive(Clone, Copy)]
pub struct Begun {
    pub(crate) messages: u64,
    has_released: bool,
}

impl Watcher {
    pub fn new(settings: Settings) -> Self {
        Self {
            records: Default::default(),
            settings,
            state: Mutex::default(),
            messages: 0.into(),
            forks: 0.into(),
            must_warn_of_fork: false.into(),
            has_devices: false.into(),
        }
    }

    /// In the child of a `fork`. It only sets flags.
    pub fn forked(&self) {
        self.forks.fetch_add(1, Relaxed);
        self.must_warn_of_fork.store(self.has_devices.load(Relaxed), Relaxed);
    }

    /// The process is exiting normally.
    pub fn exiting(&self) {
        let record = self.records.get(self.forks.load(Relaxed)).and_then(OnceLock::get);
        let Some(record) = record else { return };
        record.set_exited();
        if self.state.try_lock().is_ok_and(|it| !it.flights.are_pending() && it.history.is_empty())
        {
            record.remove();
        }
    }

    /// Before the driver gets the call, which has no result or status yet.
    #[inline(always)]
    pub fn begin(
        &self,
        call: &Call,
        accessed: &Accessed,
        implementation: &dyn Implementation,
    ) -> Begun {
        let (Call { function, arguments, .. }, record) = (*call, self.record());
        if let Some(record) = record {
            record.begin_call(function, arguments);
        }
        if self.must_warn_of_fork.load(Relaxed) {
            self.begin_in_fork(function);
        }
        let mut begun = Begun { messages: self.messages.load(Relaxed), has_released: false };
        // Threads that poll should not contend for the lock.
        if function.role == Role::Asks {
            return begun;
        }
        let mut state = self.lock();
        let suspected = suspicions::screen(&mut state.objects, call, accessed);
        match function.role {
            Role::Launches if let Some(record) = record => {
                record.begin_launch(&launch(&state.objects, arguments, accessed));
            }
            Role::Releases => {
                begun.has_released = state.objects.release(first_class(function), arguments[0])
            }
            _ => {}
        }
        if let Some(status) = suspected.filter(|_| state.history.may_suspect(call)) {
            drop(state);
            self.suspect(&Call { status, ..*call }, implementation);
        }
        begun
    }

    /// The implementation is asked only about a new context, queue or kernel.
    #[inline(always)]
    pub fn succeeded(&self, call: &Call, accessed: &Accessed, implementation: &dyn Implementation) {
        let live = |handle| Live { route: call.route, handle };
        match call.function.role {
            Role::Creates(class) => self.created(call, class, call.result, implementation),
            Role::Lists => self.listed(call, accessed.handles, implementation),
            Role::Retains => {
                self.lock().objects.retain(first_class(call.function), live(call.arguments[0]))
            }
            Role::Launches => self.launched(call, accessed),
            Role::Reads | Role::Enqueues | Role::Finishes => self.enqueued(call, accessed.event),
            Role::Waits => self.ended(accessed.handles.iter().map(|&event| event as u64)),
            Role::Asks => match accessed.execution_status {
                Some(CL_COMPLETE) => self.ended([call.arguments[0]]),
                Some(status @ ..CL_COMPLETE) => self.saw_failed_event(call, status),
                _ => self.vouch_for_platform(call),
            },
            Role::Other if call.function.id == Id::clSetUserEventStatus => {
                self.lock().history.has_cancelled |= (call.arguments[1] as i32) < CL_COMPLETE;
            }
            _ => {}
        }
        self.end(call, accessed, implementation);
    }

    pub fn failed(&self, call: &Call, begun: Begun, implementation: &dyn Implementation) {
        if begun.has_released {
            let object = Live { route: call.route, handle: call.arguments[0] };
            self.lock().objects.retain(first_class(call.function), object);
        }
        if call.status == CL_DEVICE_NOT_FOUND {
            self.vouch_for_platform(call);
        }
        self.end(call, &Accessed::default(), implementation);
        self.explain(call, begun, implementation);
    }

    /// Whether one of the latest launches was of this kernel, in groups of at least so many work-items.
    pub(crate) fn has_launched(&self, kernel: Live, items: u64) -> bool {
        let state = self.lock();
        let Some((record, kernel)) = self.record().zip(state.objects.kernel(kernel.handle)) else {
            return false;
        };
        state.flights.latest(record).iter().any(|(flight, program)| {
            let group = flight.range.local.iter().map(|&size| size.max(1)).product::<u64>();
            *flight.kernel == *kernel.name && *program == kernel.program && group >= items
        })
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub(crate) fn record(&self) -> Option<&Record> {
        let record = self.records.get(self.forks.load(Relaxed))?;
        Some(record.get_or_init(|| Record::create(&self.settings.folder)))
    }

    /// If the launcher has gone, the event is dropped.
    pub(crate) fn send(&self, event: &Event) {
        _ = event.send(&self.settings);
    }

    #[inline(always)]
    fn end(&self, call: &Call, accessed: &Accessed, implementation: &dyn Implementation) {
        self.record().inspect(|record| record.end_call());
        if self.settings.calls {
            self.log(call, accessed, implementation);
        }
    }

    #[cold]
    fn log(&self, call: &Call, accessed: &Accessed, implementation: &dyn Implementation) {
        let parameter = call.argument("arg_index").and_then(|index| {
            let Standing::Alive(Class::Kernel, kernel) =
                self.lock().objects.standing(call.arguments[0])
            else {
                return None;
            };
            implementation.parameters(kernel)?.into_iter().nth(index as usize)
        });
        let logged = describe(call, accessed, parameter.as_ref(), &self.lock().objects);
        self.send(&Event::Called(logged));
    }

    /// Warns at the child's first command or build. Queries and releases still work there, and many children
    /// make them as they exit.
    #[cold]
    fn begin_in_fork(&self, function: &'static Function) {
        let is_work = function.role.uses_a_queue()
            || matches!(function.id, Id::clBuildProgram | Id::clCompileProgram | Id::clLinkProgram);
        if is_work && self.must_warn_of_fork.swap(false, Relaxed) {
            self.warn_of_fork(function);
        }
    }

    /// Marks the call's platform as alive. Under a loader without layers, Clinic does not see
    /// `clGetPlatformIDs`.
    fn vouch_for_platform(&self, call: &Call) {
        if let (_, Kind::OptionalHandle(Class::Platform)) = call.function.parameters[0]
            && let handle @ 1.. = call.arguments[0]
        {
            self.lock().objects.discover(Class::Platform, Live { route: call.route, handle });
        }
    }

    fn listed(&self, call: &Call, handles: &[usize], implementation: &dyn Implementation) {
        let Some((_, class)) = call.function.new_handles() else { return };
        self.vouch_for_platform(call);
        self.has_devices.fetch_or(class == Class::Device, Relaxed);
        for handle in handles.iter().map(|&handle| handle as u64) {
            match call.function.id {
                Id::clGetPlatformIDs | Id::clGetDeviceIDs => {
                    self.lock().objects.discover(class, Live { route: call.route, handle });
                }
                _ => self.created(call, class, handle, implementation),
            }
        }
    }

    fn created(&self, call: &Call, class: Class, handle: u64, implementation: &dyn Implementation) {
        let object = Live { route: call.route, handle };
        let ask = |object, query| implementation.ask(object, 0, query).unwrap_or_default();
        let detail = match class {
            _ if handle == 0 => return,
            Class::Context => {
                self.has_devices.store(true, Relaxed);
                for handle in call::as_words(&ask(object, CL_CONTEXT_DEVICES)) {
                    self.lock().objects.discover(Class::Device, Live { handle, ..object });
                }
                Detail::None
            }
            Class::Buffer if let Some(size) = call.argument("size") => {
                Detail::Buffer { context: call.arguments[0], size }
            }
            Class::Queue => {
                let device = Live { handle: call.arguments[1], ..object };
                let kind = call::number(&ask(device, CL_DEVICE_TYPE)).unwrap_or(0);
                Detail::Queue { is_on_cpu: kind & CL_DEVICE_TYPE_CPU != 0 }
            }
            Class::Kernel => {
                let name =
                    implementation.answer(Id::clGetKernelInfo, object, 0, CL_KERNEL_FUNCTION_NAME);
                let (objects, origin) = (&self.lock().objects, call.arguments[0]);
                let program =
                    objects.kernel(origin).map(|it| it.program).or(objects.serial(origin));
                let name = call::as_text(&name.unwrap_or_default());
                let (packed_name, program) = (flights::pack(&name), program.unwrap_or(0));
                Detail::Kernel(Box::new(KernelIdentity { name: name.into(), packed_name, program }))
            }
            _ => Detail::None,
        };
        self.lock().objects.create(class, object, detail);
    }

    #[inline(always)]
    fn launched(&self, call: &Call, accessed: &Accessed) {
        let mut state = self.lock();
        let State { objects, flights, probes, .. } = &mut *state;
        let launch @ Launch { kernel, program, range, .. } =
            launch(objects, call.arguments, accessed);
        if let Some(record) = self.record() {
            flights.begin(record, &launch);
        }
        let retried =
            probes.succeeded(kernel, Attempt { program, range }).then(|| kernel.to_owned());
        state.add_event(call, accessed.event);
        if let Some(kernel) = retried.filter(|kernel| state.history.withdraw_launches(kernel)) {
            drop(state);
            self.send(&Event::Retried { process: std::process::id(), kernel });
        }
    }

    fn enqueued(&self, call: &Call, event: usize) {
        let Function { role, blocking, .. } = *call.function;
        let has_waited =
            role == Role::Finishes || blocking.is_some_and(|at| call.arguments[at] != 0);
        let mut state = self.lock();
        state.add_event(call, event);
        if role == Role::Reads {
            state.probes.read_results();
        }
        if let Some(record) = self.record().filter(|_| has_waited) {
            state.flights.end(record, call.arguments[0], u64::MAX);
        }
    }

    fn ended(&self, events: impl IntoIterator<Item = u64>) {
        let Some(record) = self.record() else { return };
        let State { objects, flights, .. } = &mut *self.lock();
        for event in events {
            if let Some(&Detail::Command { queue, launches }) = objects.detail(event) {
                flights.end(record, queue, launches);
            }
        }
    }
}

impl State {
    #[inline]
    fn add_event(&mut self, call: &Call, event: usize) {
        if event != 0 {
            let detail = Detail::Command { queue: call.arguments[0], launches: self.flights.count };
            self.objects.create(
                Class::Event,
                Live { route: call.route, handle: event as u64 },
                detail,
            );
        }
    }
}

#[inline(always)]
fn launch<'a>(objects: &'a Objects, arguments: &[u64], accessed: &Accessed) -> Launch<'a> {
    let (queue, kernel) = (arguments[0], objects.kernel(arguments[1]));
    let (kernel, name, program) =
        kernel.map_or(("", &[0][..], 0), |it| (&*it.name, &it.packed_name, it.program));
    let padded = |sizes: &[usize]| [0, 1, 2].map(|at| sizes.get(at).map_or(0, |&it| it as u64));
    let range = Range { global: padded(accessed.global_size), local: padded(accessed.local_size) };
    let is_on_cpu = matches!(objects.detail(queue), Some(Detail::Queue { is_on_cpu: true }));
    Launch { queue, kernel, name, program, range, is_on_cpu }
}

/// The class of the object that a function retains or releases.
#[inline]
fn first_class(function: &Function) -> Class {
    function.handles[0].expect("it takes a handle first").1
}
