//! The macros that a program starts with.

mod clang;

use std::f64::consts;
use std::fmt::{Display, Write};

use clinic_syntax::{Source, Version};

use crate::dialect::Dialect;

const MATH_CONSTANTS: &[(&str, f64)] = &[
    ("M_E", consts::E),
    ("M_LOG2E", consts::LOG2_E),
    ("M_LOG10E", consts::LOG10_E),
    ("M_LN2", consts::LN_2),
    ("M_LN10", consts::LN_10),
    ("M_PI", consts::PI),
    ("M_PI_2", consts::FRAC_PI_2),
    ("M_PI_4", consts::FRAC_PI_4),
    ("M_1_PI", consts::FRAC_1_PI),
    ("M_2_PI", consts::FRAC_2_PI),
    ("M_2_SQRTPI", consts::FRAC_2_SQRT_PI),
    ("M_SQRT2", consts::SQRT_2),
    ("M_SQRT1_2", consts::FRAC_1_SQRT_2),
];

pub(crate) fn macros(dialect: &Dialect) -> Source {
    let mut text = String::new();
    let mut define = |name: &str, value: &dyn Display| _ = writeln!(text, "#define {name} {value}");
    define("__OPENCL_C_VERSION__", &(dialect.version as u32));
    // `__OPENCL_VERSION__` is the device's version. Without a device, it is that of the oldest one
    // that can compile this version of the language.
    let latest = dialect.target.standards.last().filter(|_| dialect.target.name.is_some());
    define("__OPENCL_VERSION__", &(*latest.unwrap_or(&dialect.version.max(Version::Cl12)) as u32));
    if dialect.target.standards.contains(&Version::Cl31) {
        define("CL_VERSION_3_1", &310);
    }
    if dialect.target.macros.get("__clang__").is_some_and(Option::is_some) {
        clang::define_macros(dialect, &mut define);
    }
    define("__SIZEOF_POINTER__", &(dialect.target.address_bits / 8));
    if dialect.options.fast_relaxed_math {
        define("__FAST_RELAXED_MATH__", &1);
    }
    for capability in &dialect.advertised {
        define(capability, &1);
    }
    for (name, value) in MATH_CONSTANTS {
        define(name, value);
        define(&format!("{name}_F"), &format_args!("{value}f"));
        define(&format!("{name}_H"), &format_args!("{value}h"));
    }
    text.push_str(include_str!("specification.cl"));
    for (name, value) in &dialect.target.macros {
        _ = match value {
            Some(value) => writeln!(text, "#define {name} {value}"),
            None => writeln!(text, "#undef {name}"),
        };
    }
    Source::new("<built-in>", text)
}
