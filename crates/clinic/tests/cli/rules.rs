//! Each repair on a real device: made by `run`, and made by `fix` for a driver with no Clinic before it.
//! Every kernel in `rules/` has its fault both in plain code and inside a macro.

use std::path::Path;

use opencl3::kernel::Kernel;

use crate::harness::{assert_has, clinic, folder, headlines};
use crate::host::Host;

const ITEMS: usize = 64;
const HEADERS: [(&str, &str); 2] = [
    ("headers.h", include_str!("rules/headers.h")),
    ("template.h", include_str!("rules/template.h")),
];

struct Case {
    source: &'static str,
    code: &'static str,
    /// For `fix`.
    flags: &'static [&'static str],
    expected: fn(u32) -> u32,
}

impl Case {
    fn options(&self) -> &str {
        self.source
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("// options: "))
            .unwrap_or_default()
    }

    #[track_caller]
    fn assert_computes(&self, source: &str, headers: &Path) {
        let host = Host::new();
        let program =
            host.try_build(source, &format!("{} -I {}", self.options(), headers.display()));
        let kernel = Kernel::create(
            &program.unwrap_or_else(|status| panic!("error {status} for:\n{source}")),
            "k",
        )
        .unwrap();
        let mut out = [0; ITEMS];
        host.launch_as(&kernel, &[ITEMS], Some(&[ITEMS]), &mut [&mut out]);
        assert_eq!(out, std::array::from_fn(|item| (self.expected)(item as u32)), "{source}");
    }

    fn run(&self) {
        if lacks_doubles_for(self.source) {
            let told = clinic(&["run"]).application(|| {
                assert!(Host::new().try_build(self.source, self.options()).is_err())
            });
            return assert_has(&told, "needs-fp64");
        }
        let told = clinic(&["run"])
            .application(|| self.assert_computes(self.source, folder(&HEADERS).path()));
        // Some drivers take the program as it is.
        if Host::new().try_build(self.source, self.options()).is_err() {
            assert!(!headlines(&told).is_empty());
        }
        assert!(headlines(&told).iter().all(|line| line.starts_with("note[")), "{told}");
    }

    fn fix(&self) {
        let files = folder(&[&HEADERS[..], &[("k.cl", self.source)]].concat());
        let fix = || {
            clinic(&[&["fix", "k.cl", "--options", self.options()], self.flags].concat())
                .in_folder(&files)
                .outcome()
        };
        let texts = || {
            ["k.cl", "headers.h", "template.h"]
                .map(|name| std::fs::read_to_string(files.path().join(name)).unwrap())
        };
        let (first, fixed) = (fix(), texts());
        assert_eq!(first.status, Some(0), "{}{}{}", first.stdout, first.stderr, fixed[0]);
        assert_has(&first.stdout, &format!("[{}]\n", self.code));
        match lacks_doubles_for(&fixed[0]) {
            true => assert!(Host::new().try_build(&fixed[0], self.options()).is_err()),
            false => self.assert_computes(&fixed[0], files.path()),
        }
        assert_has(&fix().stderr, "made 0 repairs");
        assert_eq!(texts(), fixed);
    }
}

fn lacks_doubles_for(source: &str) -> bool {
    let has_doubles = ["(double)", "    double "].iter().any(|it| source.contains(it));
    has_doubles
        && !source.contains("#if")
        && Host::new().device.double_fp_config().unwrap_or(0) == 0
}

macro_rules! cases {
    ($($name:ident: $($mode:ident)+, $code:literal $($flag:literal)* => $expected:expr;)+) => {$(
        mod $name {
            const CASE: super::Case = super::Case {
                source: include_str!(concat!("rules/", stringify!($name), ".cl")),
                code: $code,
                flags: &[$($flag),*],
                expected: $expected,
            };
            $(
                #[test]
                fn $mode() {
                    CASE.$mode();
                }
            )+
        }
    )+};
}

cases! {
    access_qualifier: run fix, "access-qualifier" => |i| i + 500;
    ambiguous_call: run fix, "ambiguous-call" => |i| {
        (2 * i).min(40) + i.min(30) + i.min(5) + u32::from(i <= 3) + u32::from(i < 10) + i + (2 * i + 1) + i.max(20) + i + i.max(2) + 0x78
    };
    amd_media_ops: run fix, "amd-media-ops" => |i| (i >> 1 & 3) + (i << 4);
    array_parameter: run fix, "array-parameter" => |i| 3 * i + 10;
    builtin_name: run fix, "builtin-name" => |i| if i > 9 { i + 100 } else { 9 } + i.max(1);
    c_assert: fix, "c-function" "--unsafe" => |i| i + 1;
    c_function: run fix, "c-function" => |i| i + 20 + 0x0303 + 7 + 7 + i + 1 + 1;
    c_library: run fix, "c-header" => |i| i * 9 % 256 + 2 + 255 + 2;
    c_math_name: run fix, "c-math-name" => |i| 7 + 5 * i + (i + 1) + 8 + i;
    c_operators: run fix, "c-name" => |i| i + 16 + 4 + 16;
    c_prototype: run fix, "c-prototype" "--unsafe" => |i| 2 * i + 4 + i.max(1);
    comma_in_generated_source: run fix, "decimal-comma" => |i| i / 2;
    constant_without_initialiser: run fix, "initializer" => |i| i;
    double_literal: run fix, "double-literal" => |i| i + 2 + 1;
    extension_pragma: run fix, "unknown-extension" => |i| 1_000_000_001 + i;
    fmod_of_integers: run fix, "ambiguous-call" => |i| (16_777_217 + i) % 7;
    generic_atomic: run fix, "missing-address-space" => |i| 3 * i;
    half_array_through_vload: run fix, "needs-fp16" "--target=pocl" => |i| 4 * i + 6;
    half_member_initialised: run fix, "needs-fp16" "--target=pocl" => |i| i + 3;
    headers: run fix, "missing-address-space" => |i| i + 4 + i;
    incompatible_pointer: run fix, "incompatible-pointer" => |i| i + 42;
    inline_linkage: run fix, "inline-linkage" => |i| i * (i + 1);
    local_in_block: run fix, "misplaced-local" => |i| 2 * (i ^ 1) + 1000 + 63 - i;
    local_in_helper: run fix, "misplaced-local" => |i| (i ^ 1) + 74;
    long_long: fix, "long-long" "--unsafe" => |i| {
        let scramble = |value: u32| u64::from(value).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (scramble(i + 1) % 1000 + (scramble(i) >> 60)) as u32
    };
    macro_of_a_removed_header: run fix, "c-header" => |i| 16 * i;
    min_of_ulong_and_int: run fix, "ambiguous-call" => |i| if i == 0 { 0 } else { 1000 };
    mixed_vectors: run fix, "mixed-vectors" => |i| (i + 1) + i * 3 / 2 + 44 + 1;
    mul24_of_mixed_signs: run fix, "ambiguous-call" => |i| 1000 - 3 * i;
    narrow_vector_times_int: run fix, "mixed-vectors" => |i| (190 + i) * 3 / 4;
    needs_fp16: run fix, "needs-fp16" => |i| 3 * (i + 2) + 1 + 2048 + 2;
    needs_fp16_rounding: run fix, "needs-fp16" "--target=pocl" => |i| {
        4096 + (i + 1) + 2046 + 1 + 1 + 2048 + 0x211e + 0x3c01 + 16 + 2 + 1
    };
    needs_fp16_values: run fix, "needs-fp16" => |i| 2 * i + 4;
    needs_fp16_vectors: run fix, "needs-fp16" "--target=pocl" => |i| 2 * i + 0x4000;
    null_macro: run fix, "null-macro" => |i| i & 1;
    own_bool: run fix, "reserved-word" => |i| i + 1 + 4;
    program_scope: run fix, "program-scope" => |i| [2, 3, 5, 7][i as usize & 3] * 2 + 100 + (i & 3).pow(2) + 48 + (i & 3);
    reserved_macro: run, "reserved-macro" => |i| i + 20;
    reserved_word: run fix, "reserved-word" => |i| i / 2 + 3 + i / 2 * 2 + 2;
    size_t_kernel_parameter: run fix, "kernel-signature" => |i| i;
    space_of_a_parameter: run fix, "kernel-signature" => |_| 3;
    spaces_in_a_macro: run fix, "missing-address-space" "--unsafe" => |i| 4 * i + 22;
    spaces_of_helpers: run fix, "missing-address-space" => |i| i + 201;
    spaces_of_overloads: run fix, "missing-address-space" => |i| 3 * i + 1000 + 14;
    spaces_under_2_0: run, "missing-address-space" => |i| i + 64;
    spaces_of_variables: run fix, "missing-address-space" => |i| 3 + 20 + 1 + 1 + 10 + i;
    storage_class: run fix, "storage-class" => |i| i * i + 9;
    sub_group_function: run fix, "sub-group-function" => |i| (i ^ 1) + 3;
    variadic_macro: run fix, "variadic-macro" => |i| i.max(3) + i.clamp(5, 9) + i;
    vector_subscript: run fix, "vector-subscript" => |i| [i, 100, 207, 300][i as usize & 3] + [i + 1, 101][i as usize & 1] + 5;
    vendor_builtin: run fix, "vendor-builtin" => |i| i.count_ones() + 10 * i + (i >> 1 & 3);
    work_group_function: run fix, "work-group-function" => |i| 2016 + i + 5;
}
