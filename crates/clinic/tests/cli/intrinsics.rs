//! Arm's dot products, `popcnt` and AMD's compiler built-ins, against a reference in Rust.

use opencl3::kernel::Kernel;

use crate::harness::application;
use crate::host::Host;

const ROW: usize = 24;
const EDGES: [u32; 5] = [0, 0x7f7f_7f7f, 0x7fff_ffff, 0x8000_8000, u32::MAX];

fn reference(a: u32, b: u32, c: u32) -> Vec<u32> {
    let dot = |bits: u32, is_signed: bool| -> i64 {
        let field = |word: u32, shift: u32| {
            let top = word >> shift << (32 - bits);
            if is_signed {
                i64::from(top as i32 >> (32 - bits))
            } else {
                i64::from(top >> (32 - bits))
            }
        };
        (0..32).step_by(bits as usize).map(|shift| field(a, shift) * field(b, shift)).sum()
    };
    let pair = u64::from(a) << 32 | u64::from(b);
    let pick = |selector: u8| match selector & 15 {
        byte @ 0..=7 => pair.to_le_bytes()[usize::from(byte)],
        sign @ 8..=11 => (pair.to_le_bytes()[usize::from(sign - 8) * 2 + 1] as i8 >> 7) as u8,
        12 => 0,
        _ => 255,
    };
    let (mut packed, mut sorted) = (c.to_le_bytes(), [a & 255, b & 255, c & 255]);
    packed[b as usize % 4] = (a % 300).min(255) as u8;
    sorted.sort_unstable();
    vec![
        a.count_ones(),
        dot(8, true) as u32,
        c.wrapping_add(dot(8, false) as u32),
        c.wrapping_add(dot(16, true) as u32),
        c.wrapping_add(dot(16, false) as u32),
        (c as i32).saturating_add(dot(8, true) as i32) as u32,
        c.saturating_add(dot(8, false) as u32),
        c.wrapping_add(dot(8, true) as u32),
        u32::from_le_bytes(c.to_le_bytes().map(pick)),
        (pair >> (c % 32)) as u32,
        (pair >> (c % 4 * 8)) as u32,
        (a >> 8) as i8 as u32,
        c.wrapping_add((a >> 16).abs_diff(b >> 16) + (a & 0xffff).abs_diff(b & 0xffff)),
        u32::from_le_bytes(packed),
        sorted[1],
        3,
        [10, 11, 10, 9][a as usize % 4],
        a % 16,
    ]
}

#[test]
fn the_supplied_functions_equal_the_reference() {
    application(|| {
        let mut random = fastrand::Rng::with_seed(4);
        let edges =
            EDGES.iter().flat_map(|&a| EDGES.iter().flat_map(move |&b| EDGES.map(|c| [a, b, c])));
        let inputs: Vec<_> =
            edges.chain((0..899).map(|_| [(); 3].map(|()| random.u32(..)))).collect();
        let mut rows: Vec<u32> =
            inputs.iter().flat_map(|input| input.iter().copied().chain([0; ROW - 3])).collect();
        let host = Host::new();
        let kernel =
            Kernel::create(&host.try_build(include_str!("intrinsics.cl"), "").unwrap(), "k")
                .unwrap();
        host.launch(&kernel, inputs.len(), &mut [&mut rows]);
        for (&[a, b, c], row) in inputs.iter().zip(rows.chunks(ROW)) {
            let expected = reference(a, b, c);
            assert_eq!(row[3..][..expected.len()], expected, "{a:#x} {b:#x} {c:#x}");
        }
    });
}
