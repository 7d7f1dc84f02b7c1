//! The program, and how each of its kernels is launched.

use clinic_runtime::{Argument, Buffer, Context, Error, Event, Kernel, Kind, Queue};

/// Each file stands alone. They are built as one, since a driver's build is slow to start.
const SOURCE: &str = concat!(
    include_str!("keccak.cl"),
    include_str!("scratchpad.cl"),
    include_str!("blake256.cl"),
    include_str!("groestl.cl"),
    include_str!("jh.cl"),
    include_str!("skein.cl"),
);

/// A kernel whose first two arguments are an array with a part for each hash, and their number.
pub(super) struct Stage {
    kernel: Kernel,
    items_per_hash: usize,
    group: usize,
}

impl Stage {
    pub(super) fn launch<T>(
        &self,
        queue: &Queue,
        parts: &Buffer<T>,
        hashes: usize,
        rest: &[Argument],
    ) -> Result<Event, Error> {
        let count = hashes as u32;
        let arguments = [&[Argument::buffer(parts), Argument::value(&count)], rest].concat();
        let items = (hashes * self.items_per_hash).next_multiple_of(self.group);
        queue.launch(&self.kernel, &[items], &[self.group], &arguments)
    }
}

pub(super) struct Kernels {
    pub(super) absorb: Stage,
    pub(super) fill: Stage,
    pub(super) mix: Stage,
    pub(super) fold: Stage,
    pub(super) permute: Stage,
    pub(super) blake: Stage,
    pub(super) groestl: Stage,
    pub(super) jh: Stage,
    pub(super) skein: Stage,
    pub(super) sbox: Buffer<u8>,
}

impl Kernels {
    pub(super) fn build(context: &Context) -> Result<Self, Error> {
        let is_gpu = context.device().kind == Kind::Gpu;
        // A copy of the table takes 1 KiB, and a driver may keep some local memory for itself.
        let room = (context.device().limits.local_memory >> 10).saturating_sub(1);
        let copies = if is_gpu { 1 << room.clamp(1, 32).ilog2() } else { 1 };
        let options = format!("-D TABLE_COPIES={copies}");
        let program = context.build("cryptonight.cl", SOURCE, &options)?;
        let stage = |name, items_per_hash, gpu_group: usize| {
            let kernel = program.kernel(name)?;
            // A CPU gives a group to a core, so there each hash is a group.
            let group = if is_gpu { gpu_group } else { items_per_hash }.min(kernel.group_size());
            Ok::<_, Error>(Stage { kernel, items_per_hash, group })
        };
        Ok(Self {
            absorb: stage("absorb", 1, 64)?,
            fill: stage("fill_pad", 8, 256)?,
            // Work-items in lockstep wait for the slowest load among them, so few are better.
            mix: stage("mix_pad", 1, 16)?,
            fold: stage("fold_pad", 8, 256)?,
            permute: stage("permute", 1, 64)?,
            blake: stage("blake256", 1, 64)?,
            groestl: stage("groestl", 1, 64)?,
            jh: stage("jh", 1, 64)?,
            skein: stage("skein", 1, 64)?,
            sbox: context.queue()?.upload(&sbox())?,
        })
    }
}

/// The S-box of AES and Grøstl: an affine map of each byte's inverse in GF(2⁸).
fn sbox() -> [u8; 256] {
    let triple = |&byte: &u8| Some(byte ^ (byte << 1) ^ ((byte >> 7) * 0x1b));
    let powers: Vec<u8> = std::iter::successors(Some(1), triple).take(256).collect();
    let mut sbox = [0x63; 256];
    for (&byte, inverse) in powers.iter().zip(powers.iter().rev()) {
        sbox[usize::from(byte)] = (0..5).fold(0x63, |sum, turn| sum ^ inverse.rotate_left(turn));
    }
    sbox
}
