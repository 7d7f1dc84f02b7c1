//! Math, integer, common, geometric and relational functions.

use clinic_syntax::Version::Cl12;
use clinic_syntax::Version::Cl20;

use super::family::Shape::{Doubled, Element, Lanes, Of, Signed, T, Truth, Unsigned};
use super::family::*;
use crate::types::Scalar::{Char, Double, Float, Half, Int, Long, Short, UChar, UInt, UShort};

const UNARY_MATH: &str = "acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi degrees erf \
    erfc exp exp10 exp2 expm1 fabs floor lgamma log log10 log1p log2 logb radians rint round rsqrt sign sin sinh \
    sinpi sqrt tan tanh tanpi tgamma trunc";
const BINARY_MATH: &str = "atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter pow powr remainder step";
const UNARY_HALF_MATH: &str = "half_cos half_exp half_exp10 half_exp2 half_log half_log10 half_log2 half_recip \
    half_rsqrt half_sin half_sqrt half_tan";
const UNARY_NATIVE_MATH: &str = "native_cos native_exp native_exp10 native_exp2 native_log native_log10 \
    native_log2 native_recip native_rsqrt native_sin native_sqrt native_tan";
const COMPARISONS: &str = "isequal isgreater isgreaterequal isless islessequal islessgreater isnotequal isordered isunordered";

const POINT: &[u8] = &[1, 2, 3, 4];
const SHUFFLED: &[u8] = &[2, 4, 8, 16];
const BITS: &str = "cl_khr_extended_bit_ops";
/// Not a real extension. A target lists it if its `native_` functions take `double`.
const NATIVE_DOUBLES: &str = "native_doubles";
const DOT: &str = "cl_khr_integer_dot_product";

#[rustfmt::skip]
pub(super) const FAMILIES: &[Family] = &[
    family(UNARY_MATH, T, &[T]).over(FLOATS, ANY_LANES),
    family(BINARY_MATH, T, &[T, T]).over(FLOATS, ANY_LANES),
    family("fma mad mix smoothstep", T, &[T, T, T]).over(FLOATS, ANY_LANES),
    family("fmax fmin", T, &[T, Element]).over(FLOATS, VECTOR),
    family("mix", T, &[T, T, Element]).over(FLOATS, VECTOR),
    family("step", T, &[Element, T]).over(FLOATS, VECTOR),
    family("smoothstep", T, &[Element, Element, T]).over(FLOATS, VECTOR),
    family("ilogb", Of(Int), &[T]).over(FLOATS, ANY_LANES),
    family("ldexp pown rootn", T, &[T, Of(Int)]).over(FLOATS, ANY_LANES),
    family("ldexp", T, &[T, INT]).over(FLOATS, VECTOR),
    family("nan", T, &[Unsigned(&T)]).over(FLOATS, ANY_LANES),
    family("fract modf sincos", T, &[T, output(&T)]).over(FLOATS, ANY_LANES),
    family("frexp lgamma_r", T, &[T, output(&Of(Int))]).over(FLOATS, ANY_LANES),
    family("remquo", T, &[T, T, output(&Of(Int))]).over(FLOATS, ANY_LANES),
    family(UNARY_HALF_MATH, T, &[T]).over(&[Float], ANY_LANES),
    family(UNARY_NATIVE_MATH, T, &[T]).over(&[Float], ANY_LANES),
    family("half_divide half_powr native_divide native_powr", T, &[T, T]).over(&[Float], ANY_LANES),
    family(UNARY_NATIVE_MATH, T, &[T]).over(&[Double], ANY_LANES).needs(NATIVE_DOUBLES),
    family("native_divide native_powr", T, &[T, T]).over(&[Double], ANY_LANES).needs(NATIVE_DOUBLES),

    family("max min", T, &[T, T]).over(NUMBERS, ANY_LANES),
    family("max min", T, &[T, Element]).over(NUMBERS, VECTOR),
    family("bitselect clamp", T, &[T, T, T]).over(NUMBERS, ANY_LANES),
    family("clamp", T, &[T, Element, Element]).over(NUMBERS, VECTOR),

    family("abs", Unsigned(&T), &[T]).over(INTEGERS, ANY_LANES),
    family("abs_diff", Unsigned(&T), &[T, T]).over(INTEGERS, ANY_LANES),
    family("clz", T, &[T]).over(INTEGERS, ANY_LANES),
    family("popcount", T, &[T]).over(INTEGERS, ANY_LANES).since(Cl12),
    family("ctz", T, &[T]).over(INTEGERS, ANY_LANES).since(Cl20),
    family("add_sat hadd mul_hi rhadd rotate sub_sat", T, &[T, T]).over(INTEGERS, ANY_LANES),
    family("mad_hi mad_sat", T, &[T, T, T]).over(INTEGERS, ANY_LANES),
    family("mul24", T, &[T, T]).over(INT_AND_UINT, ANY_LANES),
    family("mad24", T, &[T, T, T]).over(INT_AND_UINT, ANY_LANES),
    family("upsample", Doubled, &[T, Unsigned(&T)]).over(&[Char, UChar, Short, UShort, Int, UInt], ANY_LANES),

    family("bit_reverse", T, &[T]).over(INTEGERS, ANY_LANES).needs(BITS),
    family("bitfield_insert", T, &[T, T, UINT, UINT]).over(INTEGERS, ANY_LANES).needs(BITS),
    family("bitfield_extract_signed", Signed(&T), &[T, UINT, UINT]).over(INTEGERS, ANY_LANES).needs(BITS),
    family("bitfield_extract_unsigned", Unsigned(&T), &[T, UINT, UINT]).over(INTEGERS, ANY_LANES).needs(BITS),
    family("dot", UINT, &[T, T]).over(&[UChar], &[4]).needs(DOT),
    family("dot", INT, &[T, Of(Char)]).over(&[Char, UChar], &[4]).needs(DOT),
    family("dot", INT, &[T, Of(UChar)]).over(&[Char], &[4]).needs(DOT),
    family("dot_acc_sat", UINT, &[T, T, UINT]).over(&[UChar], &[4]).needs(DOT),
    family("dot_acc_sat", INT, &[T, Of(Char), INT]).over(&[Char, UChar], &[4]).needs(DOT),
    family("dot_acc_sat", INT, &[T, Of(UChar), INT]).over(&[Char], &[4]).needs(DOT),
    family("dot_4x8packed_uu_uint", UINT, &[UINT, UINT]).needs(DOT),
    family("dot_4x8packed_ss_int dot_4x8packed_su_int dot_4x8packed_us_int", INT, &[UINT, UINT]).needs(DOT),
    family("dot_acc_sat_4x8packed_uu_uint", UINT, &[UINT, UINT, UINT]).needs(DOT),
    family("dot_acc_sat_4x8packed_ss_int dot_acc_sat_4x8packed_su_int dot_acc_sat_4x8packed_us_int", INT, &[UINT, UINT, INT]).needs(DOT),

    family("cross", T, &[T, T]).over(&[Half, Float, Double], &[3, 4]),
    family("distance dot", Element, &[T, T]).over(FLOATS, POINT),
    family("length", Element, &[T]).over(FLOATS, POINT),
    family("normalize", T, &[T]).over(FLOATS, POINT),
    family("fast_distance", Element, &[T, T]).over(&[Float], POINT),
    family("fast_length", Element, &[T]).over(&[Float], POINT),
    family("fast_normalize", T, &[T]).over(&[Float], POINT),

    family(COMPARISONS, Truth, &[T, T]).over(FLOATS, ANY_LANES),
    family("isfinite isinf isnan isnormal signbit", Truth, &[T]).over(FLOATS, ANY_LANES),
    family("all any", INT, &[T]).over(&[Char, Short, Int, Long], ANY_LANES),
    family("select", T, &[T, T, Signed(&T)]).over(NUMBERS, ANY_LANES),
    family("select", T, &[T, T, Unsigned(&T)]).over(NUMBERS, ANY_LANES),

    family("shuffle", T, &[Lanes(2), Unsigned(&T)]).over(NUMBERS, SHUFFLED),
    family("shuffle", T, &[Lanes(4), Unsigned(&T)]).over(NUMBERS, SHUFFLED),
    family("shuffle", T, &[Lanes(8), Unsigned(&T)]).over(NUMBERS, SHUFFLED),
    family("shuffle", T, &[Lanes(16), Unsigned(&T)]).over(NUMBERS, SHUFFLED),
    family("shuffle2", T, &[Lanes(2), Lanes(2), Unsigned(&T)]).over(NUMBERS, SHUFFLED),
    family("shuffle2", T, &[Lanes(4), Lanes(4), Unsigned(&T)]).over(NUMBERS, SHUFFLED),
    family("shuffle2", T, &[Lanes(8), Lanes(8), Unsigned(&T)]).over(NUMBERS, SHUFFLED),
    family("shuffle2", T, &[Lanes(16), Lanes(16), Unsigned(&T)]).over(NUMBERS, SHUFFLED),
];
