//! The supplied functions of Intel and Khronos against Intel's CPU runtime, and AMD's against a model.
//!
//! A `.recorded` file holds what that runtime computes with its own functions. On it the tests check the
//! record, or with `UPDATE_RECORDS=1` write it.

use std::path::Path;
use std::ptr;

use opencl3::command_queue::CommandQueue;
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::*;
use opencl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format};

use crate::harness::{application, assert_has, clinic, folder};
use crate::host::Host;

const COMMON: &str = include_str!("supplied/common.cl");

/// Groups of the same work-items, whose last sub-group is partial.
const SHAPES: [&[usize]; 3] = [&[42], &[7, 6], &[3, 7, 2]];

fn kernel(host: &Host, source: &str) -> Kernel {
    let program = host.try_build(&format!("{COMMON}{source}"), "-cl-std=CL3.0").unwrap();
    Kernel::create(&program, "k").unwrap()
}

/// The rows that one group fills.
fn rows(host: &Host, kernel: &Kernel, count: usize, shape: &[usize]) -> Vec<Vec<u32>> {
    let items = shape.iter().product();
    let mut out = vec![0; count * items];
    host.launch_as(kernel, shape, Some(shape), &mut [&mut out]);
    out.chunks(items).map(<[u32]>::to_vec).collect()
}

fn equals_record(name: &str, source: &str, record: &str) {
    // One compilation for all shapes saves PoCL most of its time.
    clinic(&["run"]).env("POCL_WORK_GROUP_SPECIALIZATION", "0").application(|| {
        let host = Host::new();
        let kernel = kernel(&host, source);
        let calls =
            source.lines().filter_map(|line| line.trim().strip_prefix("PUT(")?.strip_suffix(");"));
        let calls: Vec<_> = calls.collect();
        let line = |(call, row): (&&str, Vec<u32>)| {
            row.iter().fold(format!("{call}:"), |line, value| format!("{line} {value:x}"))
        };
        let lines = |shape| {
            Vec::from_iter(calls.iter().zip(rows(&host, &kernel, calls.len(), shape)).map(line))
        };
        let is_oracle = host.is_intels_cpu_runtime();
        if is_oracle && std::env::var_os("UPDATE_RECORDS").is_some() {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/supplied");
            let text = lines(SHAPES[0]).join("\n") + "\n";
            return std::fs::write(folder.join(format!("{name}.recorded")), text).unwrap();
        }
        assert_eq!(calls.len(), record.lines().count());
        // That runtime begins a sub-group in each row. GPUs go by the linear id, and so does Clinic.
        for shape in &SHAPES[..if is_oracle { 1 } else { SHAPES.len() }] {
            for (line, recorded) in lines(shape).iter().zip(record.lines()) {
                assert_eq!(line, recorded, "in a group of {shape:?}");
            }
        }
    });
}

macro_rules! recorded {
    ($($test:ident: $name:literal,)*) => {$(
        #[test]
        fn $test() {
            let source = include_str!(concat!("supplied/", $name, ".cl"));
            equals_record($name, source, include_str!(concat!("supplied/", $name, ".recorded")));
        }
    )*};
}

recorded! {
    ballots_and_votes_equal_intels: "ballots",
    narrow_clustered_and_non_uniform_folds_equal_intels: "arithmetic",
    halves_across_lanes_equal_intels: "half",
    integer_dot_products_equal_intels: "dots",
}

/// Here even a device with its own `half` and sub-groups gets Clinic's.
#[test]
fn folds_of_a_wavefront_take_halves_and_pass_over_nans() {
    clinic(&["run", "--emulate", "amd"]).application(|| {
        let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
            kernel void k(global uint *out) {
                BEGIN;
                PUT(as_ushort(sub_group_reduce_max(sub_group_broadcast((half2)(i, 0), 40).x + (half)i)));
                PUT(sub_group_reduce_min(i % 3 ? i + 6.0f : NAN));
            }";
        let host = Host::new();
        // The first is 40 + 63, as a `half`.
        assert_eq!(rows(&host, &kernel(&host, source), 2, &[64]), [[0x5670; 64], [7; 64]]);
    });
}

/// NVIDIA's own function would give 0.
#[test]
fn a_repaired_program_gets_the_minimum_of_an_uneven_group() {
    application(|| {
        let host = Host::new();
        let source = "kernel void k(global uint *out) {
            out[get_global_id(0)] = work_group_reduce_min(MORE + 50 - (uint)get_global_id(0));
        }";
        for options in ["-cl-std=CL1.2 -DMORE=1", "-cl-std=CL3.0 -DMORE=sub_group_all(1)"] {
            let kernel = Kernel::create(&host.try_build(source, options).unwrap(), "k").unwrap();
            assert_eq!(rows(&host, &kernel, 1, &[42]), [[10; 42]], "{options}");
        }
    });
}

/// An image has four rows of this many bytes.
const PITCH: usize = 64;
type Pixels = [u8; 4 * PITCH];

/// What 16 work-items make of `from` in an image of zeros. `None` if the device lacks the format.
fn through_images(
    host: &Host,
    kernel: &Kernel,
    (order, data_type, texel_size): (u32, u32, usize),
    mut from: Pixels,
) -> Option<Pixels> {
    let (mut to, region) = ([0; 4 * PITCH], [PITCH / texel_size, 4, 1]);
    let format = cl_image_format { image_channel_order: order, image_channel_data_type: data_type };
    // SAFETY: zeros are a valid description. Each image is as large as its array, and the read blocks.
    unsafe {
        let shape = cl_image_desc {
            image_type: CL_MEM_OBJECT_IMAGE2D,
            image_width: region[0],
            image_height: region[1],
            ..std::mem::zeroed()
        };
        let create = |access, pixels: &mut Pixels| {
            let flags = access | CL_MEM_COPY_HOST_PTR;
            Image::create(&host.context, flags, &format, &shape, pixels.as_mut_ptr().cast()).ok()
        };
        let images = [create(CL_MEM_READ_ONLY, &mut from)?, create(CL_MEM_WRITE_ONLY, &mut to)?];
        let queue = CommandQueue::create(&host.context, host.device.id(), 0).unwrap();
        let mut launch = ExecuteKernel::new(kernel);
        launch.set_arg(&images[0].get()).set_arg(&images[1].get());
        launch.set_global_work_size(16).set_local_work_size(16).enqueue_nd_range(&queue).ok()?;
        let (origin, pixels) = ([0; 3], ptr::from_mut(&mut to).cast());
        queue
            .enqueue_read_image(
                &images[1],
                CL_BLOCKING,
                origin.as_ptr(),
                region.as_ptr(),
                0,
                0,
                pixels,
                &[],
            )
            .unwrap();
    }
    Some(to)
}

#[test]
fn blocks_of_images_are_raw_bytes_and_halves_are_converted() {
    application(|| {
        let host = Host::new();
        let program = host.try_build(include_str!("supplied/images.cl"), "").unwrap();
        let [blocks, halves] =
            ["blocks", "halves"].map(|name| Kernel::create(&program, name).unwrap());
        // No `float` or `half` of these bytes is a NaN.
        let from: Pixels = std::array::from_fn(|index| (index * 37 % 251) as u8 & 0xbf | 4);
        let mut expected = [0; 4 * PITCH];
        let moves =
            [(0, 68, 32), (32, 96, 32), (64, 132, 32), (96, 160, 32), (128, 8, 32), (232, 192, 16)];
        for (to, start, count) in moves {
            expected[to..][..count].copy_from_slice(&from[start..][..count]);
        }
        let formats = [
            (CL_RGBA, CL_UNORM_INT8, 4),
            (CL_BGRA, CL_UNORM_INT8, 4),
            (CL_RGBA, CL_SIGNED_INT8, 4),
            (CL_R, CL_UNSIGNED_INT8, 1),
            (CL_R, CL_UNORM_INT16, 2),
            (CL_R, CL_UNSIGNED_INT32, 4),
            (CL_R, CL_FLOAT, 4),
            (CL_RG, CL_HALF_FLOAT, 4),
        ];
        for (index, format) in formats.into_iter().enumerate() {
            match through_images(&host, &blocks, format, from) {
                Some(to) => assert_eq!(to, expected, "{format:x?}"),
                None => assert!(index > 0, "every device with images has this format"),
            }
        }

        // -128 and -127 both stand for -1, so only a device's own functions tell them apart.
        let signed = through_images(&host, &blocks, (CL_RGBA, CL_SNORM_INT8, 4), [0x80; 4 * PITCH]);
        assert!(signed.is_none_or(|to| to[0] == 0x80), "{signed:x?}");

        // As `half`s, 1, 2, 3 and 4, and a quarter of each in the other order.
        let texel = |halves: [u16; 4]| halves.map(u16::to_ne_bytes).concat();
        let from = texel([0x3c00, 0x4000, 0x4200, 0x4400]).repeat(PITCH / 2).try_into().unwrap();
        let to = through_images(&host, &halves, (CL_RGBA, CL_HALF_FLOAT, 8), from).unwrap();
        assert_eq!(to[..2 * PITCH], texel([0x3c00, 0x3a00, 0x3800, 0x3400]).repeat(16));
    });
}

#[test]
fn an_image_whose_bytes_blocks_would_change_is_refused() {
    let launch = |format: &str| {
        let image = format!("{{ width = 16, height = 4, format = \"{format}\" }}");
        let file = format!(
            "version = 1\nsource = \"k.cl\"\nkernel = \"blocks\"\nglobal = 16\nlocal = 16\n\
             [arguments]\nfrom = {image}\nto = {image}"
        );
        let folder = folder(&[("k.cl", include_str!("supplied/images.cl")), ("k.toml", &file)]);
        clinic(&["launch", "k.toml"]).in_folder(&folder).outcome()
    };
    assert_eq!(launch("unorm_int8").status, Some(0));
    let host = Host::new();
    if !host.device.extensions().unwrap().contains("cl_intel_subgroups") {
        use opencl3::memory::{CL_MEM_OBJECT_IMAGE2D, CL_MEM_READ_WRITE, CL_RGBA, CL_SNORM_INT8};
        let formats =
            host.context.get_supported_image_formats(CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D);
        let is_offered = formats.unwrap().iter().any(|format| {
            (format.image_channel_order, format.image_channel_data_type) == (CL_RGBA, CL_SNORM_INT8)
        });
        let cause = if is_offered { "cannot give the raw bytes" } else { "no such image" };
        assert_has(&launch("snorm_int8").stderr, cause);
    }
}

type Source = fn(usize) -> Option<usize>;

/// Each pattern of `ds_swizzle`, with the lane that it makes a lane read.
const SWIZZLES: [(u32, Source); 6] = [
    (0x401f, |lane| Some(lane ^ 16)),
    (0x0078, |lane| Some(lane / 8 * 8 + 3)),
    (0x801b, |lane| Some(lane / 4 * 4 + 3 - lane % 4)),
    (0xc020, |lane| Some(lane / 32 * 32 + (lane + 1) % 32)),
    (0xc420, |lane| Some(lane / 32 * 32 + (lane + 31) % 32)),
    (0xe000, |lane| Some(lane / 32 * 32 + usize::from((lane as u8 % 32).reverse_bits() >> 3))),
];

/// The same for DPP.
const CONTROLS: [(u32, Source); 14] = [
    (0x0b1, |lane| Some(lane ^ 1)),
    (0x103, |lane| (lane % 16 < 13).then_some(lane + 3)),
    (0x112, |lane| (lane % 16 >= 2).then(|| lane - 2)),
    (0x125, |lane| Some(lane / 16 * 16 + (lane + 11) % 16)),
    (0x130, |lane| (lane < 63).then_some(lane + 1)),
    (0x134, |lane| Some((lane + 1) % 64)),
    (0x138, |lane| lane.checked_sub(1)),
    (0x13c, |lane| Some((lane + 63) % 64)),
    (0x140, |lane| Some(lane / 16 * 16 + 15 - lane % 16)),
    (0x141, |lane| Some(lane / 8 * 8 + 7 - lane % 8)),
    (0x142, |lane| (lane / 16 * 16).checked_sub(1)),
    (0x143, |lane| (lane > 31).then_some(31)),
    (0x157, |lane| Some(lane / 16 * 16 + 7)),
    (0x166, |lane| Some(lane ^ 6)),
];

/// What the active `lane` writes in `wavefront.cl`, after its first two rows.
fn across_wavefront(lane: usize) -> Vec<u32> {
    let x = |lane: usize| (lane as u32 + 1).wrapping_mul(2_654_435_761);
    let active = || (0..64).filter(|lane| lane % 5 != 0);
    let read = |source: Option<usize>| source.filter(|lane| lane % 5 != 0).map(x);
    let named = |lane| x(lane) as usize / 4 % 64;
    let ballot = |holds: fn(u32) -> bool| {
        (active().filter(|&lane| holds(x(lane))).map(|lane| 1u64 << lane).sum::<u64>() >> 16) as u32
    };
    let singles = [
        read(Some(named(lane))).unwrap_or(0),
        active().rfind(|&sender| named(sender) == lane).map_or(0, x),
        x(33),
        x(1),
        ballot(|x| x & 256 != 0),
        ballot(|x| x < 0x9000_0000),
        read(Some(lane ^ 7)).unwrap_or(0),
    ];
    let swizzled = SWIZZLES.map(|(_, source)| read(source(lane)).unwrap_or(0));
    let updated =
        CONTROLS.iter().enumerate().map(|(turn, (_, source))| match (lane / 16, lane % 16 / 4) {
            (2, _) | (_, 1) => 77,
            _ => read(source(lane)).unwrap_or([77, 0][turn % 2]),
        });
    singles.into_iter().chain(swizzled).chain(updated).collect()
}

#[test]
fn amds_functions_across_lanes_equal_the_model() {
    clinic(&["run", "--emulate", "amd"]).application(|| {
        let table = |name, rows: &[(u32, Source)]| {
            let numbers: Vec<_> = rows.iter().map(|(number, _)| number.to_string()).collect();
            format!("constant int {name}[] = {{{}}};\n", numbers.join(", "))
        };
        let source = table("patterns", &SWIZZLES) + &table("controls", &CONTROLS);
        let (host, count) = (Host::new(), 2 + across_wavefront(1).len());
        let kernel = kernel(&host, &(source + include_str!("supplied/wavefront.cl")));
        let rows = rows(&host, &kernel, count, &[8, 4, 2]);
        for lane in 0..64 {
            let below = (0x0ff0_f00f_aaaa_5555u64 & ((1 << lane) - 1)).count_ones();
            let mut expected = vec![7 + below, host.device.wavefront_width_amd().unwrap()];
            expected.extend(if lane % 5 == 0 {
                vec![0; count - 2]
            } else {
                across_wavefront(lane)
            });
            assert_eq!(Vec::from_iter(rows.iter().map(|row| row[lane])), expected, "lane {lane}");
        }
    });
}

#[test]
fn the_fraction_of_an_infinity_is_no_number() {
    application(|| {
        let source = "kernel void k(global uint *out) {
            uint i = get_global_id(0);
            out[i] = isnan(__builtin_amdgcn_fractf(i < 2 ? (i ? -INFINITY : INFINITY) : i * 0.3f));
        }";
        assert_eq!(Host::new().results(source, ""), [1, 1, 0, 0, 0, 0, 0, 0]);
    });
}
