//! The program, shaped for a device's local memory.

use clinic_runtime::{Argument, Device, Error, Kernel, Kind, Queue};

const FILES: [&str; 4] = [
    include_str!("tables.cl"),
    include_str!("blake2b.cl"),
    include_str!("rounds.cl"),
    include_str!("recover.cl"),
];

/// Round 0 hashes, and the last lists candidates.
pub(super) const ROUNDS: usize = 10;

/// The knobs of `tables.cl` and `rounds.cl`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    local_memory: usize,
    wide_bits: u32,
    narrow_bits: u32,
    hash_group: usize,
    wide_group: usize,
    narrow_group: usize,
}

impl Shape {
    /// The fastest first.
    pub(super) const ALL: [Self; 3] = [
        Self::new(96, [10, 9], [256, 512, 1024]),
        Self::new(48, [11, 10], [256, 512, 512]),
        Self::new(32, [12, 11], [256, 256, 256]),
    ];

    const fn new(kibibytes: usize, bits: [u32; 2], groups: [usize; 3]) -> Self {
        let ([wide_bits, narrow_bits], [hash_group, wide_group, narrow_group]) = (bits, groups);
        Self {
            local_memory: kibibytes << 10,
            wide_bits,
            narrow_bits,
            hash_group,
            wide_group,
            narrow_group,
        }
    }

    /// Those that are worth a try on the device, the fastest first.
    pub(super) fn for_device(device: &Device) -> impl Iterator<Item = Self> {
        // NVIDIA's driver reports 48 KiB, and grants as much as the card has.
        let may_have_more = device.has_extension("cl_nv_device_attribute_query");
        // A CPU runs a group's work-items in turn, and one alone has nothing to save at a barrier.
        // llvmpipe runs eight at once, and takes as long for fewer.
        let group = match (device.kind, device.loop_limit()) {
            (_, Some(_)) => 8,
            (Kind::Cpu, None) => 1,
            _ => device.limits.group_size,
        };
        Self::ALL
            .into_iter()
            .filter(move |shape| may_have_more || shape.local_memory <= device.limits.local_memory)
            .map(move |shape| shape.with_groups_up_to(group))
    }

    fn with_groups_up_to(self, limit: usize) -> Self {
        let [hash_group, wide_group, narrow_group] =
            [self.hash_group, self.wide_group, self.narrow_group].map(|group| group.min(limit));
        Self { hash_group, wide_group, narrow_group, ..self }
    }

    /// The groups for one header, and the work-items in each.
    pub(super) fn grid(&self, round: usize) -> (usize, usize) {
        match round {
            0 => (1 << self.wide_bits, self.hash_group),
            1..=5 => (1 << self.wide_bits, self.wide_group),
            _ => (1 << self.narrow_bits, self.narrow_group),
        }
    }

    fn options(&self) -> String {
        let Self { wide_bits, narrow_bits, hash_group, wide_group, narrow_group, .. } = self;
        format!(
            "-D WIDE_BITS={wide_bits} -D NARROW_BITS={narrow_bits} -D HASH_GROUP={hash_group} -D WIDE_GROUP={wide_group} -D NARROW_GROUP={narrow_group}"
        )
    }
}

/// What one header needs, as the kernel `measure` gives it.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    /// The words that each round writes.
    pub(super) outputs: [usize; ROUNDS],
    pub(super) fills: usize,
    pub(super) solutions: usize,
}

pub(super) struct Kernels {
    pub(super) shape: Shape,
    pub(super) sizes: Sizes,
    pub(super) absorb: Kernel,
    pub(super) rounds: Vec<Kernel>,
    pub(super) recover: Kernel,
    /// The groups that share a header's candidates, and the work-items in each.
    pub(super) recovery: (usize, usize),
}

impl Kernels {
    pub(super) fn build(queue: &Queue, shape: Shape, more_options: &str) -> Result<Self, Error> {
        let context = queue.context();
        // A driver could not find the files, so they are joined in the order of their inclusion.
        let source = FILES.concat().replace("#include", "// #include");
        let unroll = if context.device().kind == Kind::Gpu { "-D UNROLL_TURNS" } else { "" };
        let options = format!("{} {unroll} {more_options}", shape.options());
        let program = context.build("equihash.cl", &source, &options)?;

        let measured = context.buffer::<u32>(ROUNDS + 2)?;
        queue.launch(&program.kernel("measure")?, &[1], &[1], &[Argument::buffer(&measured)])?;
        let measured = queue.download(&measured)?;
        let size = |index: usize| measured[index] as usize;
        let (outputs, fills, solutions) =
            (std::array::from_fn(size), size(ROUNDS), size(ROUNDS + 1));

        let rounds = (0..ROUNDS).map(|round| program.kernel(&format!("round{round}")));
        let recover = program.kernel("recover")?;
        let recovery = match context.device().loop_limit() {
            // llvmpipe loses solutions in larger groups. A solution takes a fifth of the turns
            // that it allows, so few candidates may share a group.
            Some(_) => (4096, 1),
            None => (128, shape.hash_group.min(recover.group_size()).min(128)),
        };
        Ok(Self {
            shape,
            sizes: Sizes { outputs, fills, solutions },
            absorb: program.kernel("absorb_headers")?,
            rounds: rounds.collect::<Result<_, _>>()?,
            recover,
            recovery,
        })
    }
}
