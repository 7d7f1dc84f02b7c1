//! An application whose sixteen threads build, launch and release. Each launch has one fault.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use opencl3::command_queue::{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};

const THREADS: u64 = 16;
const ITEMS: usize = 64;
const GROUP: usize = 16;
/// Enough for a driver's first builds. A run that takes longer than it should by this is stuck.
const PATIENCE: Duration = Duration::from_secs(120);

/// What all threads share for the whole run.
struct Shared {
    device: Device,
    context: Context,
    queue: CommandQueue,
    program: Program,
    /// The options of each program, and what it adds.
    variants: [(String, u32); 2],
    launches: AtomicU64,
    builds: AtomicU64,
}

/// What a run did. The heap's growth is that during these launches, which leave out a warm-up.
#[derive(Debug)]
pub(crate) struct Tally {
    pub(crate) all_launches: u64,
    pub(crate) launches: u64,
    pub(crate) builds: u64,
    pub(crate) growth: i64,
}

impl Tally {
    /// From what [`run`] has printed.
    pub(crate) fn read(output: &str) -> Option<Self> {
        let mut numbers = output.split_once("tally: ")?.1.split_whitespace().map(str::parse::<i64>);
        let mut next = || numbers.next()?.ok();
        let (all_launches, launches, builds) = (next()? as u64, next()? as u64, next()? as u64);
        Some(Self { all_launches, launches, builds, growth: next()? })
    }
}

/// Panics at a wrong result, and is killed if it is stuck. With `has_repairs`, one program builds
/// only under Clinic.
pub(crate) fn run(device: Device, time: Duration, has_repairs: bool) -> opencl3::Result<()> {
    alarm((time + PATIENCE).as_secs() as u32);
    let repair = if has_repairs { "-D NEEDS_REPAIR" } else { "" };
    let variants = [("-D ADDED=1".to_owned(), 1), (format!("-D ADDED=3 {repair}"), 3)];
    let context = Context::from_device(&device)?;
    let (queue, program) =
        (CommandQueue::create_default(&context, 0)?, build(&context, &variants[0].0)?);
    let (launches, builds) = Default::default();
    let shared = Shared { device, context, queue, program, variants, launches, builds };
    for (options, added) in &shared.variants {
        let kernel = Kernel::create(&build(&shared.context, options)?, "advance")?;
        shared.launch(
            &shared.context,
            &shared.queue,
            &kernel,
            *added,
            &mut fastrand::Rng::with_seed(0),
        )?;
    }

    let counts = || (shared.launches.load(Relaxed), shared.builds.load(Relaxed), heap());
    shared.work(time / 4, 0);
    let before = counts();
    shared.work(time * 3 / 4, THREADS);
    let (launches, builds, heap) = counts();
    println!("tally: {launches} {} {} {}", launches - before.0, builds - before.1, heap - before.2);
    Ok(())
}

fn build(context: &Context, options: &str) -> opencl3::Result<Program> {
    let mut program = Program::create_from_source(context, include_str!("advance.cl"))?;
    program.build(context.devices(), options).map(|()| program)
}

impl Shared {
    fn work(&self, time: Duration, first_seed: u64) {
        let end = Instant::now() + time;
        std::thread::scope(|scope| {
            for seed in first_seed..first_seed + THREADS {
                scope.spawn(move || {
                    let mut random = fastrand::Rng::with_seed(seed);
                    while Instant::now() < end {
                        self.round(&mut random).expect("every call succeeds");
                    }
                });
            }
        });
    }

    /// The context, the program and the queue are each the shared one, or made for this round.
    fn round(&self, random: &mut fastrand::Rng) -> opencl3::Result<()> {
        let is_apart = random.u8(..8) == 0;
        let own_context = is_apart.then(|| Context::from_device(&self.device)).transpose()?;
        let context = own_context.as_ref().unwrap_or(&self.context);
        let (kernel, added) = if is_apart || random.u8(..4) == 0 {
            // The variant that needs a repair is rare: its failed build is never cached, and would
            // dominate the run.
            let (options, added) = &self.variants[usize::from(!is_apart && random.u8(..16) == 0)];
            self.builds.fetch_add(1, Relaxed);
            // The kernel outlives the application's hold on its program.
            (Kernel::create(&build(context, options)?, "advance")?, *added)
        } else {
            (Kernel::create(&self.program, "advance")?, self.variants[0].1)
        };
        // Intel's CPU runtime can deadlock by itself on such queues.
        let may_reorder = !self.device.vendor()?.starts_with("Intel");
        let order =
            if random.bool() && may_reorder { CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE } else { 0 };
        let order = order & self.device.queue_on_host_properties()?;
        let own_queue =
            (is_apart || random.bool()).then(|| CommandQueue::create_default(context, order));
        self.launch(
            context,
            own_queue.transpose()?.as_ref().unwrap_or(&self.queue),
            &kernel,
            added,
            random,
        )
    }

    /// A chain of launches, each at another offset. It ends in a read that blocks, or is polled.
    fn launch(
        &self,
        context: &Context,
        queue: &CommandQueue,
        kernel: &Kernel,
        added: u32,
        random: &mut fastrand::Rng,
    ) -> opencl3::Result<()> {
        let (mut words, steps) = (Vec::from_iter(0..2 * ITEMS as u32), random.usize(1..20));
        let blocks = if random.bool() { CL_BLOCKING } else { CL_NON_BLOCKING };
        // SAFETY: the kernel stays within the parent buffer, and the read ends before this returns.
        unsafe {
            let (flags, from) = (CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, words.as_mut_ptr());
            let parent = Buffer::<u32>::create(context, flags, words.len(), from.cast())?;
            let part = parent.create_sub_buffer(CL_MEM_READ_WRITE, 0, ITEMS)?;
            kernel.set_arg(0, &part.get())?;
            kernel.set_arg_local_buffer(1, 4 * GROUP)?;
            let mut latest: Option<Event> = None;
            for offset in 1..=steps {
                let after = Vec::from_iter(latest.as_ref().map(Event::get));
                latest = Some(queue.enqueue_nd_range_kernel(
                    kernel.get(),
                    1,
                    &offset,
                    &ITEMS,
                    &GROUP,
                    &after,
                )?);
            }
            let after = Vec::from_iter(latest.as_ref().map(Event::get));
            let read =
                queue.enqueue_read_buffer(&parent, blocks, 0, &mut words[..ITEMS], &after)?;
            queue.flush()?;
            while read.command_execution_status()?.0 > CL_COMPLETE {
                std::thread::sleep(Duration::from_micros(200));
            }
        }
        let expected = (0..ITEMS).map(|index| (index ^ (steps % 2)) as u32 + added * steps as u32);
        assert_eq!(words[..ITEMS], Vec::from_iter(expected), "a wrong result");
        self.launches.fetch_add(steps as u64, Relaxed);
        Ok(())
    }
}

/// The bytes that the C library has handed out. Unlike the resident size, this falls when they are freed.
pub(crate) fn heap() -> i64 {
    let [_, _, _, _, mapped, _, _, in_arenas, ..] = mallinfo2().0;
    (mapped + in_arenas) as i64
}

#[repr(C)]
struct HeapCounts([usize; 10]);

// SAFETY: these are glibc's signatures, and neither function has a precondition.
unsafe extern "C" {
    safe fn alarm(seconds: u32) -> u32;
    safe fn mallinfo2() -> HeapCounts;
}
