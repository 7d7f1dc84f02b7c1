//! The program, shaped for a device.

use clinic_runtime::{Context, Error, Kernel, Kind};

use super::STEPS;

/// The launches that share the main loop. It takes seconds, and a GPU that drives a display ends
/// a launch that long. With more of them, one would be too short to hide a pass of AES.
pub(super) const MIX_LAUNCHES: u32 = 16;

/// Each file stands alone. They are built as one, since a driver's build is slow to start.
const SOURCE: &str = concat!(
    include_str!("keccak.cl"),
    include_str!("scratchpad.cl"),
    include_str!("blake256.cl"),
    include_str!("groestl.cl"),
    include_str!("jh.cl"),
    include_str!("skein.cl"),
);

pub(super) struct Kernels {
    pub(super) absorb: Kernel,
    pub(super) advance: Kernel,
    pub(super) permute: Kernel,
    pub(super) blake: Kernel,
    pub(super) groestl: Kernel,
    pub(super) jh: Kernel,
    pub(super) skein: Kernel,
    /// The most work-items that a group should have.
    pub(super) group: usize,
    /// The work-items for a hash in the main loop, of which one works.
    pub(super) mix_spread: usize,
}

impl Kernels {
    pub(super) fn build(context: &Context) -> Result<Self, Error> {
        let device = context.device();
        // A copy of the table takes 1 KiB, and a driver may keep some local memory for itself.
        let room = (device.limits.local_memory >> 10).saturating_sub(1);
        let (copies, group, mix_spread) = match device.kind {
            Kind::Gpu => (1 << room.clamp(1, 32).ilog2(), 256, 1),
            // A CPU gives a group to a core, so there each hash is a group.
            _ => (1, 8, 8),
        };
        let steps = STEPS / MIX_LAUNCHES;
        let mut options =
            format!("-D TABLE_COPIES={copies} -D MIX_SPREAD={mix_spread} -D MIX_STEPS={steps}");
        if device.has_extension("cl_nv_compiler_options") {
            // This leaves a multiprocessor room for groups that mix beside those of AES.
            options += " -cl-nv-maxrregcount=48";
        }
        let program = context.build("cryptonight.cl", SOURCE, &options)?;
        Ok(Self {
            absorb: program.kernel("absorb")?,
            advance: program.kernel("advance")?,
            permute: program.kernel("permute")?,
            blake: program.kernel("blake256")?,
            groestl: program.kernel("groestl")?,
            jh: program.kernel("jh")?,
            skein: program.kernel("skein")?,
            group,
            mix_spread,
        })
    }
}

/// The S-box of AES and Grøstl: an affine map of each byte's inverse in GF(2⁸).
pub(super) fn sbox() -> [u8; 256] {
    let triple = |&byte: &u8| Some(byte ^ (byte << 1) ^ ((byte >> 7) * 0x1b));
    let powers: Vec<u8> = std::iter::successors(Some(1), triple).take(256).collect();
    let mut sbox = [0x63; 256];
    for (&byte, inverse) in powers.iter().zip(powers.iter().rev()) {
        sbox[usize::from(byte)] = (0..5).fold(0x63, |sum, turn| sum ^ inverse.rotate_left(turn));
    }
    sbox
}
