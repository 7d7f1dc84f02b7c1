//! Every form of AMD's 21 functions against the reference, on edge values and seeded random ones.

use std::fmt::Write;

use opencl3::kernel::Kernel;

use crate::amd_reference::*;
use crate::harness::{application, headlines};
use crate::host::Host;

const WIDTHS: [usize; 6] = [1, 2, 3, 4, 8, 16];

/// Shift counts, byte and sign boundaries; then, as floats, halves, the ends of a byte, infinities and a NaN.
#[rustfmt::skip]
const EDGES: [u32; 24] = [
    0, 1, 3, 4, 8, 16, 31, 32, 33, 0xff, 0xffff, 0x00ff_0080, 0x7fff_ffff, 0x8000_0000, 0xdead_beef, 0xffff_ffff,
    0x3f00_0000, 0x3fc0_0000, 0x4020_0000, 0x437e_8000, 0x437f_8000, 0x7f80_0000, 0xff80_0000, 0x7fc0_0000,
];
/// Every triple of edges, and as many random ones. A multiple of every width.
const CASES: usize = 2 * EDGES.len().pow(3);

/// Each operand and result travels as the low bits of a `ulong`.
struct Form {
    name: &'static str,
    result: &'static str,
    operands: &'static [&'static str],
    reference: Box<dyn Fn(u64, u64, u64) -> u64>,
}

fn float(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn forms() -> Vec<Form> {
    let form = |name, result, operands, reference| Form { name, result, operands, reference };
    let words = |name, reference: fn(u32, u32, u32) -> u32| {
        form(
            name,
            "uint",
            &["uint"; 3],
            Box::new(move |a, b, c| reference(a as u32, b as u32, c as u32).into()),
        )
    };
    let mut forms = vec![
        words("amd_bitalign", bitalign),
        words("amd_bytealign", bytealign),
        words("amd_lerp", lerp),
        words("amd_sad", sad),
        words("amd_sadhi", sadhi),
        words("amd_msad", msad),
        words("amd_sadw", sadw),
        words("amd_sadd", sadd),
        words("amd_bfe", bfe),
        form(
            "amd_bfe",
            "int",
            &["int", "uint", "uint"],
            Box::new(|a, b, c| (signed_bfe(a as i32, b as u32, c as u32) as u32).into()),
        ),
        form("amd_bfm", "uint", &["uint"; 2], Box::new(|a, b, _| bfm(a as u32, b as u32).into())),
        form(
            "amd_qsad",
            "ulong",
            &["ulong", "uint", "ulong"],
            Box::new(|a, b, c| quad(sad, a, b as u32, c)),
        ),
        form(
            "amd_mqsad",
            "ulong",
            &["ulong", "uint", "ulong"],
            Box::new(|a, b, c| quad(msad, a, b as u32, c)),
        ),
    ];
    for (byte, name) in
        ["amd_unpack0", "amd_unpack1", "amd_unpack2", "amd_unpack3"].into_iter().enumerate()
    {
        forms.push(form(
            name,
            "float",
            &["uint"],
            Box::new(move |a, _, _| unpack(a as u32, byte).to_bits().into()),
        ));
    }
    for (rank, name) in ["amd_min3", "amd_median3", "amd_max3"].into_iter().enumerate() {
        forms.extend([
            form(
                name,
                "uint",
                &["uint"; 3],
                Box::new(move |a, b, c| sorted([a, b, c].map(|bits| bits as u32))[rank].into()),
            ),
            form(
                name,
                "int",
                &["int"; 3],
                Box::new(move |a, b, c| {
                    (sorted([a, b, c].map(|bits| bits as i32))[rank] as u32).into()
                }),
            ),
            form(
                name,
                "float",
                &["float"; 3],
                Box::new(move |a, b, c| sorted_floats([a, b, c].map(float))[rank].to_bits().into()),
            ),
        ]);
    }
    forms
}

fn operands() -> [Vec<u64>; 3] {
    let mut random = fastrand::Rng::with_seed(2);
    [0, 1, 2].map(|place| {
        let edge = |case: usize| {
            u64::from(EDGES[case / EDGES.len().pow(place) % EDGES.len()]) * 0x1_0000_0001
        };
        let mut any = || match random.u64(..) {
            // Within the range of a byte, where `amd_pack` rounds.
            bits if bits % 4 == 0 => {
                bits << 32 | u64::from((random.f32() * 300.0 - 20.0).to_bits())
            }
            // What the hardware makes of a signalling NaN is not known.
            bits if float(bits).is_nan() => bits | 1 << 22,
            bits => bits,
        };
        (0..CASES).map(|case| if case < CASES / 2 { edge(case) } else { any() }).collect()
    })
}

const HEAD: &str = "(global ulong *a, global ulong *b, global ulong *c, global ulong *out) { size_t i = get_global_id(0);";

/// A kernel that applies `form` at every width, each into its own part of `out`.
fn kernel(index: usize, form: &Form) -> String {
    let mut text = format!("kernel void k{index}{HEAD}\n");
    for (part, width) in WIDTHS.into_iter().enumerate() {
        let n = if width == 1 { String::new() } else { width.to_string() };
        let load = |(ty, array): (&&str, &str)| {
            let loaded =
                if width == 1 { format!("{array}[i]") } else { format!("vload{n}(i, {array})") };
            if *ty == "ulong" { loaded } else { format!("as_{ty}{n}(convert_uint{n}({loaded}))") }
        };
        let arguments: Vec<_> = form.operands.iter().zip(["a", "b", "c"]).map(load).collect();
        let bits = if form.result == "ulong" {
            "r".to_owned()
        } else {
            format!("convert_ulong{n}(as_uint{n}(r))")
        };
        let out = format!("(out + {})", part * CASES);
        let store = if width == 1 {
            format!("{out}[i] = {bits}")
        } else {
            format!("vstore{n}({bits}, i, {out})")
        };
        _ = writeln!(
            text,
            "if (i < {}) {{ {}{n} r = {}({}); {store}; }}",
            CASES / width,
            form.result,
            form.name,
            arguments.join(", ")
        );
    }
    text + "}\n"
}

fn check_all(options: &str) {
    let (host, forms) = (Host::new(), forms());
    let mut source: String =
        forms.iter().enumerate().map(|(index, form)| kernel(index, form)).collect();
    _ = write!(
        source,
        "kernel void fours{HEAD}
            out[i] = amd_pack(as_float4(convert_uint4(vload4(i, a))));
            out[{CASES} + i] = amd_sad4(convert_uint4(vload4(i, a)), convert_uint4(vload4(i, b)), (uint)c[i]);
        }}"
    );
    let program = host.try_build(&source, options).unwrap();
    let [mut a, mut b, mut c] = operands();
    let mut out = vec![0; WIDTHS.len() * CASES];
    for (index, form) in forms.iter().enumerate() {
        out.fill(0x5555_5555_5555_5555);
        host.launch(
            &Kernel::create(&program, &format!("k{index}")).unwrap(),
            CASES,
            &mut [&mut a, &mut b, &mut c, &mut out],
        );
        for case in 0..CASES {
            let expected = (form.reference)(a[case], b[case], c[case]);
            for (width, found) in WIDTHS.into_iter().zip(out.chunks(CASES).map(|part| part[case])) {
                let is_same_float = form.result == "float"
                    && (float(found) == float(expected)
                        || (float(found).is_nan() && float(expected).is_nan()));
                assert!(
                    found == expected || is_same_float,
                    "{} of {}{width} {:x?}: {found:x}, not {expected:x}",
                    form.name,
                    form.result,
                    [a[case], b[case], c[case]]
                );
            }
        }
    }
    host.launch(
        &Kernel::create(&program, "fours").unwrap(),
        CASES / 4,
        &mut [&mut a, &mut b, &mut c, &mut out],
    );
    for item in 0..CASES / 4 {
        let [a, b] =
            [&a, &b].map(|values| std::array::from_fn(|lane| values[4 * item + lane] as u32));
        assert_eq!(out[item], u64::from(pack(a.map(f32::from_bits))), "amd_pack of {a:x?}");
        assert_eq!(
            out[CASES + item],
            u64::from(sad4(a, b, c[item] as u32)),
            "amd_sad4 of {a:x?} and {b:x?}"
        );
    }
}

#[test]
fn equal_the_reference() {
    let told = application(|| check_all(""));
    assert_eq!(
        headlines(&told).iter().filter(|line| line.contains("Clinic supplied")).count(),
        21,
        "{told}"
    );
}

#[test]
fn equal_the_reference_without_ptx() {
    application(|| check_all("-D CLINIC_NO_PTX"));
}
