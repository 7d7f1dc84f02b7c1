//! Decimal commas, in running programs. The rule's own tests cover how it decides.

use opencl3::program::Program;

use crate::harness::{application, assert_has, headlines};
use crate::host::Host;

const TIMES_2_5: [u32; 8] = [0, 2, 5, 7, 10, 12, 15, 17];

fn kernel(body: &str) -> String {
    format!("kernel void k(global uint *out) {{ uint i = get_global_id(0); {body} }}")
}

#[test]
fn a_comma_that_fails_the_build_is_repaired() {
    let told = application(|| {
        let (host, options) =
            (Host::new(), "-cl-single-precision-constant -Werror   -D RATE=2,500000");
        let program = host.try_build(&kernel("out[i] = fabs(i * RATE);"), options).unwrap();
        assert_eq!(host.results_of(&program), TIMES_2_5);
        assert_eq!(program.get_build_options(host.device.id()).unwrap(), options);
    });
    assert_eq!(
        headlines(&told),
        ["note[decimal-comma]: Clinic read `2,500000` in the option `-D RATE` as 2.500000"]
    );
}

#[test]
fn a_comma_that_builds_with_the_wrong_value_is_repaired() {
    application(|| {
        assert_eq!(Host::new().results(&kernel("out[i] = i * (RATE);"), "-DRATE=2,5"), TIMES_2_5)
    });
}

#[test]
fn a_list_is_left_alone_beside_a_decimal_and_an_amd_function() {
    let told = application(|| {
        let source = kernel(
            "uint tile[2] = { TILE }; out[i] = (uint)(i * (RATE)) + amd_max3(tile[0], tile[1], 0u);",
        );
        assert_eq!(
            Host::new().results(&source, "-D TILE=16,8 -D RATE=2,5"),
            TIMES_2_5.map(|value| value + 16)
        );
    });
    assert_eq!(headlines(&told).len(), 2, "{told}");
}

#[test]
fn an_unclear_comma_gets_a_warning_and_no_change() {
    let told = application(|| {
        assert_eq!(
            Host::new()
                .results(&kernel("float2 pair = (float2)(PAIR); out[i] = pair.y;"), "-D PAIR=2,5"),
            [5; 8]
        )
    });
    assert_eq!(
        headlines(&told),
        ["warning[decimal-comma]: the value of `PAIR` may have a decimal comma"]
    );
}

#[test]
fn a_cached_binary_gets_a_warning() {
    let told = application(|| {
        let host = Host::new();
        let binaries = host.try_build(&kernel("out[i] = i;"), "").unwrap().get_binaries().unwrap();
        Program::create_and_build_from_binary(&host.context, &[&binaries[0]], "-D RATE=2,500000")
            .unwrap();
    });
    assert_has(&told, "clear the application's kernel cache");
}
