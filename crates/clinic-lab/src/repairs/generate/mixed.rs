//! OpenCL's overloaded functions, called with scalars of different types.

use super::Idiom;
use super::value::{Range, Value};
use super::writer::Writer;
use crate::repairs::scalar::Scalar::{self, *};

pub(super) const IDIOMS: &[(u32, Idiom)] = &[
    (42, |it| integer_bound(it).and_then(|value| it.finish(&value))),
    (18, |it| real_bound(it).and_then(|value| it.finish(&value))),
    (6, with_double_constants),
    (12, product),
    (10, rotation),
    (6, in_the_first_type),
    (6, of_values),
];

/// How often, in percent, an integer that may be negative meets an unsigned one that converts it.
const CARELESS: u32 = 12;

/// An integer of another type than `first`.
fn partner(writer: &mut Writer, first: &Value) -> Option<Value> {
    let second = if writer.chance(50) { writer.natural()? } else { writer.integer() };
    let may_wrap =
        first.ty.common(second.ty).is_unsigned() && first.range.0.min(second.range.0) < 0.0;
    (second.ty != first.ty && (!may_wrap || writer.chance(CARELESS))).then_some(second)
}

fn bound(writer: &mut Writer, name: &str, arguments: &[&Value]) -> Option<Value> {
    let ty = arguments.iter().map(|argument| argument.ty).fold(Int, Scalar::common);
    let ranges: Option<Vec<_>> = arguments.iter().map(|it| Some(it.to(ty)?.range)).collect();
    let range = match (name, &ranges?[..]) {
        // The rival reading may choose the other operand.
        _ if ty.is_unsigned() && arguments.iter().any(|it| it.range.0 < 0.0) => Range::of(ty),
        ("min", [a, b]) => a.corners(*b, f64::min),
        ("max", [a, b]) => a.corners(*b, f64::max),
        (_, [_, low, high]) => low.hull(*high),
        _ => return None,
    };
    Some(Value::new(writer.call(name, arguments), ty, range))
}

/// `min`, `max` or `clamp` of integers.
pub(super) fn integer_bound(writer: &mut Writer) -> Option<Value> {
    let x = if writer.chance(12) {
        Value::new("get_global_id(0)", ULong, writer.item().range)
    } else {
        writer.integer()
    };
    let other = partner(writer, &x)?;
    match writer.pick(&["min", "min", "max", "max", "clamp"]) {
        "clamp" => {
            let low = Value::int(writer.pick(&[0, 0, 1]));
            (low.range.1 <= other.range.0).then(|| bound(writer, "clamp", &[&x, &low, &other]))?
        }
        name if writer.chance(30) => bound(writer, name, &[&other, &x]),
        name => bound(writer, name, &[&x, &other]),
    }
}

/// The same of a real and an integer, or of both precisions.
pub(super) fn real_bound(writer: &mut Writer) -> Option<Value> {
    let x = writer.scalar(Float);
    let other = match writer.random.u8(..10) {
        0..5 => Value::int(writer.pick(&[0, 1, 255])),
        5..8 => writer.integer(),
        _ => writer.scalar(Double),
    };
    match writer.pick(&["min", "max", "clamp"]) {
        "clamp" => {
            (other.range.0 >= 0.0).then(|| bound(writer, "clamp", &[&x, &Value::int(0), &other]))?
        }
        name if writer.chance(30) => bound(writer, name, &[&other, &x]),
        name => bound(writer, name, &[&x, &other]),
    }
}

/// Whether the constants are taken for `float` or for `double`, the stored `float` is the same.
fn with_double_constants(writer: &mut Writer) -> Option<()> {
    let x = writer.scalar(Float);
    let (low, high) = (writer.real_constant(Double, 0.0), writer.fraction(Double));
    let value = match writer.pick(&["min", "max", "clamp"]) {
        "clamp" => bound(writer, "clamp", &[&x, &low, &high]),
        name => bound(writer, name, &[&x, &high]),
    };
    writer.store(&value?.to(Float)?)
}

/// `mul24` or `mad24` of an `int` and a `uint`, whose product fits either.
fn product(writer: &mut Writer) -> Option<()> {
    let unsigned = writer.within(UInt, false, Range(0.0, 30_000.0));
    let signed = if writer.chance(60) {
        writer.natural()?
    } else {
        writer.within(Int, false, Range::around(30_000.0))
    };
    let [a, b] = if writer.chance(50) { [&signed, &unsigned] } else { [&unsigned, &signed] };
    let mut range = a.range.corners(b.range, |a, b| a * b);
    let text = if writer.chance(50) {
        let ty = writer.pick(&[Int, UInt]);
        let c = writer.within(ty, false, Range(0.0, 1e6));
        range.1 += c.range.1;
        writer.call("mad24", &[a, b, &c])
    } else {
        writer.call("mul24", &[a, b])
    };
    let ty = writer.weighted(&[(5, Int), (4, UInt), (1, Long), (1, Float)]);
    range.is_within(Range::of(Int)).then_some(())?;
    writer.store(&Value::new(text, Int, range).to(ty)?)
}

fn rotation(writer: &mut Writer) -> Option<()> {
    let ty = writer.weighted(&[(6, UInt), (3, ULong), (1, UChar), (1, UShort)]);
    let x = writer.scalar(ty);
    let count = match writer.random.u8(..4) {
        0 => writer.within(Int, false, Range::around(70.0)),
        1 => Value::int(ty.bits()).binary("-", &writer.within(Int, false, Range(0.0, 7.0)))?,
        _ => Value::int(writer.random.i32(1..ty.bits())),
    };
    let text = writer.call("rotate", &[&x, &count]);
    writer.finish(&Value::new(text, ty, Range::of(ty)))
}

/// An unsigned value and a constant that fits its type.
fn in_the_first_type(writer: &mut Writer) -> Option<()> {
    let name = writer.pick(&["add_sat", "sub_sat", "mul_hi", "bitselect"]);
    let ty = writer.pick(&[UInt, UInt, ULong]);
    let (x, count) = (writer.scalar(ty), writer.count());
    let text = if name == "bitselect" {
        let y = writer.scalar(ty);
        writer.call(name, &[&x, &y, &count])
    } else {
        writer.call(name, &[&x, &count])
    };
    writer.finish(&Value::new(text, ty, Range::of(ty)))
}

/// Functions whose value is the same in any type that holds both operands.
fn of_values(writer: &mut Writer) -> Option<()> {
    let a = writer.integer();
    let b = partner(writer, &a)?;
    let (ty, name) = (a.ty.common(b.ty), writer.pick(&["hadd", "rhadd", "abs_diff", "select"]));
    (a.range.hull(b.range).is_within(Range::of(ty))).then_some(())?;
    let (text, ty) = match name {
        "select" => (format!("select({a}, {b}, i % 3 == 0)"), ty),
        "abs_diff" => (writer.call(name, &[&a, &b]), ULong),
        _ => (writer.call(name, &[&a, &b]), ty),
    };
    writer.store(&Value::new(text, ty, Range::of(ty)))
}
