//! C's math functions: by C's names, and of integers or of mixed precisions.

use super::Idiom;
use super::value::{Range, Value};
use super::writer::Writer;
use crate::repairs::case::differing;
use crate::repairs::scalar::Scalar::{self, *};

/// For functions that are not exactly rounded. OpenCL allows `pow` 16, and a rounded argument adds some.
const ULPS: u32 = 64;

pub(super) const IDIOMS: &[(u32, Idiom)] = &[
    (30, |it| suffixed(it).and_then(|value| it.finish(&value))),
    (18, |it| of_integers(it).and_then(|value| it.finish(&value))),
    (20, transcendental),
    (12, mixed_precisions),
    (6, rounded_to_long),
    (6, absolute),
    (4, with_a_pointer),
    (3, not_finite),
    (1, abs_of_a_real),
];

fn habitually(writer: &mut Writer, header: &str) {
    if writer.chance(35) {
        writer.include(header);
    }
}

/// An exactly rounded function in `ty`, whose name has `suffix`.
fn exact(
    writer: &mut Writer,
    ty: Scalar,
    suffix: &str,
    operand: fn(&mut Writer) -> Value,
) -> Option<Value> {
    habitually(writer, "math.h");
    writer.case.needs_doubles |= ty == Double;
    let name = writer.pick(&[
        "sqrt", "sqrt", "sqrt", "fabs", "fabs", "floor", "floor", "ceil", "round", "trunc", "rint",
        "fmin", "fmax", "fmod", "fmod", "fdim", "ldexp",
    ]);
    let x = match name {
        "sqrt" => {
            (0..4).find_map(|_| writer.attempt(|it| Some(operand(it)).filter(|x| x.range.0 >= 0.0)))
        }
        _ => Some(operand(writer)),
    };
    let x = x.unwrap_or_else(|| {
        writer.input(if ty == Float { Float } else { Int }, false, Range(0.0, 2e9))
    });
    let own = x.to(ty)?.range;
    let (y, range) = match name {
        "sqrt" => (None, Range(0.0, own.1.sqrt())),
        "fabs" => (None, Range(0.0, own.magnitude())),
        "fmod" => (Some(writer.count()), Range(own.0.min(0.0), own.1.max(0.0))),
        "ldexp" => (
            Some(writer.within(Int, false, Range::around(8.0))),
            Range::around(256.0 * own.magnitude()),
        ),
        "fmin" | "fmax" | "fdim" => {
            let y = operand(writer);
            let range = if name == "fdim" {
                Range(0.0, own.magnitude() + y.range.magnitude())
            } else {
                own.hull(y.range)
            };
            (Some(y), range)
        }
        _ => (None, Range(own.0.floor(), own.1.ceil())),
    };
    let arguments: Vec<_> = [&x].into_iter().chain(&y).collect();
    let text = writer.call(&format!("{name}{suffix}"), &arguments);
    let mut value = Value::new(text, ty, range.widened());
    value.is_product = name == "ldexp";
    Some(value)
}

/// Such as `sqrtf(x)`, whose prototype makes a `float` of any argument.
pub(super) fn suffixed(writer: &mut Writer) -> Option<Value> {
    exact(writer, Float, "f", Writer::number)
}

/// Such as `sqrt(n)`, which C computes in `double`.
pub(super) fn of_integers(writer: &mut Writer) -> Option<Value> {
    exact(writer, Double, "", Writer::integer)
}

fn transcendental(writer: &mut Writer) -> Option<()> {
    habitually(writer, "math.h");
    let (name, range) = writer.pick(&[
        ("sin", Range::around(100.0)),
        ("cos", Range::around(100.0)),
        ("tanh", Range::around(8.0)),
        ("atan", Range::around(1e4)),
        ("exp", Range::around(20.0)),
        ("exp2", Range::around(30.0)),
        ("log", Range(2.0, 2e9)),
        ("log2", Range(2.0, 2e9)),
        ("log10", Range(2.0, 2e9)),
        ("cbrt", Range::around(2e9)),
        ("pow", Range(1.0, 1000.0)),
        ("hypot", Range::around(2e9)),
        ("atan2", Range(1.0, 1e4)),
    ]);
    let (suffix, ty, argument) = writer.weighted(&[
        (6, ("f", Float, Float)),
        (1, ("f", Float, Int)),
        (3, ("", Double, Int)),
    ]);
    writer.case.needs_doubles |= ty == Double;
    let x = writer.within(argument, false, range);
    let y = match name {
        "pow" => Some(Value::int(writer.pick(&[2, 3, 5, -1]))),
        "hypot" | "atan2" => Some(writer.within(argument, false, range)),
        _ => None,
    };
    let text = writer.call(&format!("{name}{suffix}"), &Vec::from_iter([&x].into_iter().chain(&y)));
    let ty = if writer.chance(50) { Float } else { ty };
    writer.store_within(ULPS, &Value::new(text, ty, Range::of(ty)));
    Some(())
}

/// A `float` and a `double`. A device without `double` reads a constant as a `float`, and that is as
/// good a meaning as C's, so there the result is a `float` and may be a little off.
fn mixed_precisions(writer: &mut Writer) -> Option<()> {
    let name = writer.pick(&["fmax", "fmin", "fmod", "pow", "atan2", "copysign"]);
    let x = if name == "pow" {
        writer.within(Float, false, Range(0.5, 250.0))
    } else {
        writer.scalar(Float)
    };
    if name == "fmod" || (name != "pow" && writer.chance(40)) {
        let y = writer.within(Double, false, Range(0.5, 1000.0));
        let result = Value::new(
            writer.call(name, &[&x, &y]),
            Double,
            x.range.hull(y.range).hull(x.negated().range),
        );
        if name == "atan2" {
            writer.store_within(ULPS, &result);
            return Some(());
        }
        return writer.finish(&result);
    }
    let number = writer.pick(&[0.1, 0.5, 1.0, 2.0, 2.2]);
    let y = writer.real_constant(Double, number);
    let result = Value::new(writer.call(name, &[&x, &y]), Float, Range::of(Float));
    writer.store_within(if matches!(name, "pow" | "atan2") { ULPS } else { 0 }, &result);
    Some(())
}

fn rounded_to_long(writer: &mut Writer) -> Option<()> {
    habitually(writer, "math.h");
    let (name, ty) = writer.pick(&[
        ("lroundf", Float),
        ("lrintf", Float),
        ("lround", Float),
        ("lrint", Double),
        ("lround", Double),
    ]);
    let x = writer.scalar(ty);
    let range = x.to(Long)?.range;
    let text = writer.call(name, &[&x]);
    writer.finish(&Value::new(text, Long, Range(range.0 - 1.0, range.1 + 1.0)))
}

/// C's result is signed, and that of OpenCL's `abs` is not.
fn absolute(writer: &mut Writer) -> Option<()> {
    let name = writer.pick(&["labs", "labs", "llabs", "abs"]);
    let ty = if name == "abs" { Int } else { writer.pick(&[Long, Long, Int]) };
    let x = Some(writer.scalar(ty)).filter(|x| x.range.0 > Range::of(ty).0)?;
    let text = writer.call(name, &[&x]);
    let value =
        Value::new(text, if name == "abs" { Int } else { Long }, Range(0.0, x.range.magnitude()));
    match name {
        // Without the header it is OpenCL's own, and no fault.
        "abs" => writer.include("stdlib.h"),
        _ => habitually(writer, "stdlib.h"),
    }
    writer.finish(&value)
}

fn with_a_pointer(writer: &mut Writer) -> Option<()> {
    habitually(writer, "math.h");
    let (name, ty) = writer.pick(&[("modff", Float), ("frexpf", Int)]);
    let (x, part) = (writer.number(), writer.name("part"));
    let spelling = writer.spell(ty, false);
    writer.line(format!("{spelling} {part};"));
    writer.store_within(0, &Value::new(format!("{name}({x}, &{part})"), Float, Range::around(1.0)));
    writer.store_within(0, &Value::new(part, ty, Range::of(ty)));
    Some(())
}

fn not_finite(writer: &mut Writer) -> Option<()> {
    writer.include("math.h");
    let (x, y, odd) = (writer.scalar(Float), writer.scalar(Float), writer.name("odd"));
    let special = writer.pick(&["NAN", "INFINITY", "-INFINITY", "HUGE_VALF"]);
    writer.line(format!("float {odd} = i % 3 ? {x} : {special};"));
    let text = match writer.pick(&["fminf", "fmaxf", "isnan", "isfinite"]) {
        name @ ("fminf" | "fmaxf") => format!("{name}({odd}, {y})"),
        test => format!("{test}({odd}) ? 1.0f : floorf({odd})"),
    };
    writer.store_within(0, &Value::new(text, Float, Range::of(Float)));
    Some(())
}

/// C drops the fraction, and C++ keeps it.
fn abs_of_a_real(writer: &mut Writer) -> Option<()> {
    let x = writer.input(Float, false, Range::around(250.0));
    let x = writer.keep(&x);
    let text = differing(&format!("abs({x})"), &format!("EITHER(abs({x}), fabsf({x}))"));
    writer.store_within(0, &Value::new(text, Float, x.range));
    Some(())
}
