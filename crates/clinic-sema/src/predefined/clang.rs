//! The macros about types that Clang defines for every processor.

use std::fmt::Display;

use crate::dialect::Dialect;

/// The bits of an integer, its type, and the suffix of its numbers.
const INTEGERS: [(u32, &str, &str); 4] =
    [(8, "char", ""), (16, "short", ""), (32, "int", ""), (64, "long", "L")];

#[rustfmt::skip]
const CONSTANTS: &[(&str, &str)] = &[
    ("__llvm__", "1"), ("__LITTLE_ENDIAN__", "1"), ("__ORDER_PDP_ENDIAN__", "3412"), ("__STDC_HOSTED__", "1"),
    ("__STDC_UTF_16__", "1"), ("__STDC_UTF_32__", "1"), ("__STRICT_ANSI__", "1"),
    ("__SCHAR_MAX__", "127"), ("__SHRT_MAX__", "32767"), ("__SHRT_WIDTH__", "16"), ("__INT_WIDTH__", "32"),
    ("__LONG_WIDTH__", "64"), ("__WCHAR_MAX__", "2147483647"), ("__WCHAR_TYPE__", "int"),
    ("__CHAR16_TYPE__", "unsigned short"), ("__CHAR32_TYPE__", "unsigned int"),
    ("__SIZEOF_SHORT__", "2"), ("__SIZEOF_INT__", "4"), ("__SIZEOF_LONG__", "8"), ("__SIZEOF_LONG_LONG__", "16"),
    ("__SIZEOF_FLOAT__", "4"), ("__SIZEOF_DOUBLE__", "8"), ("__SIZEOF_LONG_DOUBLE__", "16"), ("__SIZEOF_WCHAR_T__", "4"),
    ("__FLT_RADIX__", "2"), ("__FLT_DIG__", "6"), ("__FLT_DECIMAL_DIG__", "9"), ("__FLT_MANT_DIG__", "24"),
    ("__FLT_MAX_EXP__", "128"), ("__FLT_MIN_EXP__", "(-125)"), ("__FLT_MAX_10_EXP__", "38"),
    ("__FLT_MIN_10_EXP__", "(-37)"), ("__FLT_DENORM_MIN__", "0x1p-149f"), ("__FLT_HAS_DENORM__", "1"),
    ("__FLT_HAS_INFINITY__", "1"), ("__FLT_HAS_QUIET_NAN__", "1"),
    ("__DBL_DIG__", "15"), ("__DBL_DECIMAL_DIG__", "17"), ("__DBL_MANT_DIG__", "53"), ("__DBL_MAX_EXP__", "1024"),
    ("__DBL_MIN_EXP__", "(-1021)"), ("__DBL_MAX_10_EXP__", "308"), ("__DBL_MIN_10_EXP__", "(-307)"),
    ("__DBL_MAX__", "0x1.fffffffffffffp1023"), ("__DBL_MIN__", "0x1p-1022"), ("__DBL_EPSILON__", "0x1p-52"),
    ("__DBL_DENORM_MIN__", "4.9406564584124654e-324"), ("__DBL_HAS_DENORM__", "1"), ("__DBL_HAS_INFINITY__", "1"),
    ("__DBL_HAS_QUIET_NAN__", "1"),
    ("__OPENCL_MEMORY_SCOPE_WORK_ITEM", "0"), ("__OPENCL_MEMORY_SCOPE_WORK_GROUP", "1"),
    ("__OPENCL_MEMORY_SCOPE_DEVICE", "2"), ("__OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES", "3"),
    ("__OPENCL_MEMORY_SCOPE_SUB_GROUP", "4"),
];

pub(super) fn define_macros(dialect: &Dialect, define: &mut impl FnMut(&str, &dyn Display)) {
    CONSTANTS.iter().for_each(|(name, value)| define(name, value));
    let options = dialect.options;
    let is_finite = options.fast_relaxed_math
        || options.flags.iter().any(|it| it.text == "-cl-finite-math-only");
    define("__FINITE_MATH_ONLY__", &u8::from(is_finite));
    for (bits, name, suffix) in INTEGERS {
        let mut families = vec![bits.to_string(), format!("_LEAST{bits}"), format!("_FAST{bits}")];
        let unsigned_suffix = if bits < 32 { String::new() } else { format!("U{suffix}") };
        let most = u64::MAX >> (64 - bits);
        let (signed_most, unsigned_most) =
            (format!("{}{suffix}", most / 2), format!("{most}{unsigned_suffix}"));
        define(&format!("__INT{bits}_C_SUFFIX__"), &suffix);
        define(&format!("__UINT{bits}_C_SUFFIX__"), &unsigned_suffix);
        if bits == dialect.target.address_bits {
            families.push("PTR".to_owned());
            define("__SIZE_MAX__", &unsigned_most);
            define("__PTRDIFF_MAX__", &signed_most);
            ["SIZE_T", "PTRDIFF_T"]
                .iter()
                .for_each(|it| define(&format!("__SIZEOF_{it}__"), &(bits / 8)));
            ["SIZE", "PTRDIFF", "POINTER", "INTPTR", "UINTPTR"]
                .iter()
                .for_each(|it| define(&format!("__{it}_WIDTH__"), &bits));
        }
        for family in families {
            define(&format!("__INT{family}_TYPE__"), &name);
            define(&format!("__UINT{family}_TYPE__"), &format_args!("unsigned {name}"));
            define(&format!("__INT{family}_MAX__"), &signed_most);
            define(&format!("__UINT{family}_MAX__"), &unsigned_most);
        }
    }
    if dialect.target.address_bits == 64 {
        ["_LP64", "__LP64__"].iter().for_each(|name| define(name, &1));
    }
}
