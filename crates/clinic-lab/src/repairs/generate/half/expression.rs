//! Expressions of `half` and of its vectors, whose every operation is exactly rounded.

use crate::repairs::case::differing;
use crate::repairs::generate::value::{Range, Value};
use crate::repairs::generate::writer::Writer;
use crate::repairs::scalar::Scalar::*;

/// A plain value, or now and then an expression.
pub(super) fn half(writer: &mut Writer, is_vector: bool) -> Value {
    let composite = writer.chance(35).then(|| writer.attempt(|it| expression(it, is_vector)));
    composite.flatten().unwrap_or_else(|| writer.leaf(Half, is_vector))
}

/// It has at least one operation.
pub(super) fn expression(writer: &mut Writer, is_vector: bool) -> Option<Value> {
    match writer.random.u8(..20) {
        0..10 => arithmetic(writer, is_vector),
        10..14 => converted(writer, is_vector),
        14..18 => function(writer, is_vector),
        18 => Some(half(writer, is_vector).negated()),
        _ => {
            let [a, b] = [(); 2].map(|()| half(writer, is_vector));
            a.or_else(&format!("{} > {}", a.operand(), b.operand()), &b)
        }
    }
}

fn arithmetic(writer: &mut Writer, is_vector: bool) -> Option<Value> {
    let (left, operator) = (half(writer, is_vector), writer.pick(&["+", "+", "-", "*", "*", "/"]));
    let right = match writer.random.u8(..10) {
        0 | 1 => writer.fraction(Half),
        2 => Value::int(writer.pick(&[2, 3, 10])),
        3 => writer.fraction(Float).cast(Half, &writer.spell(Half, false))?,
        4 if !is_vector => writer.fraction(Float),
        _ if operator == "/" => writer.within(Half, is_vector, Range(0.5, 200.0)),
        5 => half(writer, false),
        _ => half(writer, is_vector),
    };
    let value = left.binary(operator, &right)?;
    if value.ty == Half { Some(value) } else { value.cast(Half, &writer.spell(Half, false)) }
}

fn converted(writer: &mut Writer, is_vector: bool) -> Option<Value> {
    let (ty, range) = writer.weighted(&[
        (12, (Float, Range::around(200.0))),
        (4, (Int, Range::around(5000.0))),
        (3, (UChar, Range::of(UChar))),
        (1, (Double, Range::around(200.0))),
    ]);
    let is_splat = is_vector && writer.chance(25);
    let source = writer.within(ty, is_vector && !is_splat, range);
    let lanes = if is_vector { writer.case.lanes.to_string() } else { String::new() };
    let value = source.to(Half)?.vector_if(is_vector);
    match writer.random.u8(..10) {
        _ if is_splat => Some(value.spelt(format!("((half{lanes})({source}))"))),
        0 => {
            let rounding = writer.pick(&["_rte", "_rtz", "_rtp", "_rtn"]);
            Some(value.spelt(format!("convert_half{lanes}{rounding}({source})")))
        }
        1..8 if !is_vector => source.cast(Half, &writer.spell(Half, false)),
        _ => Some(value.spelt(format!("convert_half{lanes}({source})"))),
    }
}

fn function(writer: &mut Writer, is_vector: bool) -> Option<Value> {
    let x = half(writer, is_vector);
    let magnitude = x.range.magnitude();
    let (text, range) = match writer
        .pick(&["fabs", "floor", "rint", "trunc", "sqrt", "fmax", "fmin", "max", "clamp", "sqrtf"])
    {
        "sqrt" => (format!("sqrt(fabs({x}))"), Range(0.0, magnitude.sqrt())),
        "sqrtf" if is_vector => return None,
        "sqrtf" => (
            format!("((half){}fabs({x})))", differing("sqrtf(", "sqrt((float)")),
            Range(0.0, magnitude.sqrt()),
        ),
        "fabs" => (writer.call("fabs", &[&x]), Range(0.0, magnitude)),
        "clamp" => {
            let (low, high) = (writer.real_constant(Half, 0.0), writer.fraction(Half));
            (writer.call("clamp", &[&x, &low, &high]), low.range.hull(high.range))
        }
        name @ ("fmax" | "fmin" | "max") => {
            let y = half(writer, is_vector);
            (writer.call(name, &[&x, &y]), x.range.hull(y.range))
        }
        name => (writer.call(name, &[&x]), Range(x.range.0.floor(), x.range.1.ceil())),
    };
    Some(Value::new(text, Half, range.widened()).vector_if(is_vector))
}
