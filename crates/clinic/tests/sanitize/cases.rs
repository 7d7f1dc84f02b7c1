//! The kernels in `cases/`, and an application that launches them. `//~ code` marks a planted fault.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ptr::{null, null_mut};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::*;
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format};

pub(crate) const BOUNDS: &str = include_str!("cases/bounds.cl");
pub(crate) const ALIGNMENT: &str = include_str!("cases/alignment.cl");
pub(crate) const RACES: &str = include_str!("cases/races.cl");
pub(crate) const BARRIERS: &str = include_str!("cases/barriers.cl");
pub(crate) const COPIES: &str = include_str!("cases/copies.cl");
pub(crate) const FENCES: &str = include_str!("cases/fences.cl");
pub(crate) const UNWRITTEN: &str = include_str!("cases/unwritten.cl");
pub(crate) const LANES: &str = include_str!("cases/lanes.cl");
pub(crate) const SOUND: &str = include_str!("cases/sound.cl");

const ITEMS: usize = 128;
const GROUP: usize = 64;
const BYTES: usize = 4 * ITEMS;
const COPY: u64 = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;

/// The line and the code of each planted fault.
pub(crate) fn planted(source: &str) -> BTreeSet<(u64, String)> {
    let marks = (1..).zip(source.lines());
    marks
        .filter_map(|(number, line)| Some((number, line.split_once("//~ ")?.1.to_owned())))
        .collect()
}

/// Launches each kernel, and prints its name, whether `out` is all zero and `b` and the memory
/// around it unchanged, and a digest of all that it could write.
pub(crate) fn launch_all(
    context: &Context,
    source: &str,
    has_sub_buffers: bool,
) -> opencl3::Result<()> {
    launch_with(context, source, "", has_sub_buffers)
}

/// The same with further build `options`.
pub(crate) fn launch_with(
    context: &Context,
    source: &str,
    options: &str,
    has_sub_buffers: bool,
) -> opencl3::Result<()> {
    let mut program = Program::create_from_source(context, source)?;
    program.build(context.devices(), format!("-w -cl-kernel-arg-info {options}").trim_end())?;
    let queue = CommandQueue::create_default(context, 0)?;
    for rest in source.split("kernel void ").skip(1) {
        let name = rest.split('(').next().unwrap_or_default();
        let (is_clean, digest) =
            launch(context, &queue, &Kernel::create(&program, name)?, has_sub_buffers)?;
        println!("kernel {name} {} {digest:x}", if is_clean { "clean" } else { "changed" });
    }
    Ok(())
}

/// A parameter's name says what it is given.
fn launch(
    context: &Context,
    queue: &CommandQueue,
    kernel: &Kernel,
    has_sub_buffers: bool,
) -> opencl3::Result<(bool, u64)> {
    let counting: Vec<u8> = (0..=u8::MAX).cycle().take(4 * BYTES).collect();
    let mut contents = [vec![0; BYTES], counting.clone(), vec![0; 16 * BYTES]];
    // SAFETY: each object is as large as the bytes that it is made from, and every read blocks.
    unsafe {
        let buffer = |bytes: &[u8]| {
            Buffer::<u8>::create(context, COPY, bytes.len(), bytes.as_ptr().cast_mut().cast())
        };
        let buffers = [buffer(&contents[0])?, buffer(&contents[1])?, buffer(&contents[2])?];
        let [out, parent, wide] = &buffers;
        let part = |index| match has_sub_buffers {
            true => parent.create_sub_buffer(CL_MEM_READ_WRITE, index * BYTES, BYTES),
            false => buffer(&counting[..BYTES]),
        };
        let (a, b, c) = (part(1)?, part(2)?, buffer(&counting[..64])?);
        let new = || Buffer::<u8>::create(context, CL_MEM_READ_WRITE, BYTES, null_mut());
        let (blank, spare) = (new()?, new()?);
        let format = cl_image_format {
            image_channel_order: CL_RGBA,
            image_channel_data_type: CL_UNSIGNED_INT8,
        };
        let shape = cl_image_desc {
            image_type: CL_MEM_OBJECT_IMAGE2D,
            image_width: 16,
            image_height: 8,
            ..std::mem::zeroed()
        };
        let image =
            || Image::create(context, COPY, &format, &shape, counting.as_ptr().cast_mut().cast());
        let (target, picture) = (image()?, image()?);
        for index in 0..kernel.num_args()? {
            match kernel.get_arg_name(index)?.as_str() {
                "out" => kernel.set_arg(index, &out.get())?,
                "wide" => kernel.set_arg(index, &wide.get())?,
                "a" | "again" => kernel.set_arg(index, &a.get())?,
                "b" => kernel.set_arg(index, &b.get())?,
                "c" => kernel.set_arg(index, &c.get())?,
                "blank" => kernel.set_arg(index, &blank.get())?,
                "spare" => kernel.set_arg(index, &spare.get())?,
                "l" => set_kernel_arg(kernel.get(), index, 4 * GROUP, null())?,
                "target" => kernel.set_arg(index, &target.get())?,
                "picture" => kernel.set_arg(index, &picture.get())?,
                _ => kernel.set_arg(index, &(ITEMS as i32))?,
            }
        }
        queue.enqueue_nd_range_kernel(kernel.get(), 1, null_mut(), &ITEMS, &GROUP, &[])?;
        for (buffer, bytes) in buffers.iter().zip(&mut contents) {
            queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, bytes, &[])?;
        }
    }
    let [out, parent, _] = &contents;
    let is_intact =
        parent[..BYTES] == counting[..BYTES] && parent[2 * BYTES..] == counting[2 * BYTES..];
    let mut hasher = DefaultHasher::new();
    contents.hash(&mut hasher);
    Ok((is_intact && out.iter().all(|&byte| byte == 0), hasher.finish()))
}
