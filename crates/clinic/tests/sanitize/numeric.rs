//! NaNs, infinities, divisions by zero, overflows and conversions out of range.

use crate::harness::assert_has;
use crate::host::Host;
use crate::planted::tells_faulty_from_sound;

#[test]
fn the_first_operation_to_fail_is_reported_with_its_operands() {
    let (host, mut source) = (Host::new(), include_str!("cases/numeric.cl").to_owned());
    source.extend(host.has("cl_khr_fp64").then_some(include_str!("cases/numeric_doubles.cl")));
    source.extend(host.has("cl_khr_fp16").then_some(include_str!("cases/numeric_halves.cl")));
    // NVIDIA's compiler also fuses across statements, unless a test uses the product.
    if host.has("cl_nv_device_attribute_query") {
        source.insert_str(0, "_Pragma(\"OPENCL FP_CONTRACT OFF\")");
    }
    let outcome =
        tells_faulty_from_sound(&["--sanitize=all,numeric", "--format=json"], &source, "");
    for words in [
        "`sqrt` makes a NaN from finite operands",
        "computes sqrt(-5.0)",
        "`/` makes an infinity from finite operands",
        "computes 3.0 / 0.0, in lane 2",
        "the conversion to `half` makes an infinity from finite operands",
        "converts 65520.0, in lane 1",
        "`%` divides an integer by zero",
        "`/` overflows `int`",
        "computes -2147483648 / -1",
        "computes -(-2147483648)",
        "multiplies 8388608 by 2",
        "the conversion to `uchar` is out of range",
    ] {
        assert_has(&outcome.stderr, words);
    }
}

#[test]
fn fast_math_hides_nothing() {
    let (flags, source) =
        (["--sanitize=numeric", "--format=json"], include_str!("cases/numeric_fast.cl"));
    tells_faulty_from_sound(&flags, source, "-cl-fast-relaxed-math");
}
