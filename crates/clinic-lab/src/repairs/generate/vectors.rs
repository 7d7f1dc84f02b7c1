//! Vectors with wider scalars and with other vectors. They mean what C does with each lane.

use super::Idiom;
use super::value::{Range, Value};
use super::writer::Writer;
use crate::repairs::case::differing;
use crate::repairs::scalar::Scalar::{self, *};

pub(super) const IDIOMS: &[(u32, Idiom)] = &[
    (22, with_a_wider_scalar),
    (22, with_another_vector),
    (12, scaled_pixels),
    (14, with_a_double_constant),
    (10, assigned),
    (12, updated),
    (6, bounded),
    (2, narrow_sum),
];

fn vector(writer: &mut Writer) -> Value {
    let ty = writer.weighted(&[
        (6, Float),
        (5, Int),
        (4, UChar),
        (3, UInt),
        (2, Short),
        (2, UShort),
        (1, Char),
        (1, Long),
    ]);
    writer.leaf(ty, true)
}

fn other_vector(writer: &mut Writer, first: &Value) -> Option<Value> {
    Some(vector(writer)).filter(|second| second.ty != first.ty)
}

fn wider_scalar(writer: &mut Writer, vector: &Value) -> Option<Value> {
    let scalar = match writer.random.u8(..10) {
        0..3 => writer.count(),
        3..5 => writer.fraction(Float),
        _ => writer.number(),
    };
    (scalar.ty > vector.ty).then_some(scalar)
}

fn operator(writer: &mut Writer) -> &'static str {
    writer.pick(&["+", "+", "-", "*", "*", "*", "/", "&", "%"])
}

/// Stores the vector, perhaps after one more operation, in its own type or in one that it mixes.
fn finish(writer: &mut Writer, value: &Value, narrower: Scalar) -> Option<()> {
    let more = writer.chance(45).then(|| {
        writer.attempt(|writer| {
            let other = if writer.chance(50) { writer.count() } else { vector(writer) };
            value.binary(operator(writer), &other)
        })
    });
    let value = more.flatten().unwrap_or_else(|| value.clone());
    let ty = writer.weighted(&[(6, value.ty), (3, narrower), (1, Float)]);
    writer.store(&value.to(ty).unwrap_or(value))
}

fn with_a_wider_scalar(writer: &mut Writer) -> Option<()> {
    let vector = vector(writer);
    let scalar = wider_scalar(writer, &vector)?;
    let [a, b] = if writer.chance(70) { [&vector, &scalar] } else { [&scalar, &vector] };
    let value = a.binary(operator(writer), b)?;
    finish(writer, &value, vector.ty)
}

fn with_another_vector(writer: &mut Writer) -> Option<()> {
    let a = vector(writer);
    let b = other_vector(writer, &a)?;
    let value = a.binary(operator(writer), &b)?;
    finish(writer, &value, a.ty.min(b.ty))
}

/// Such as `(a * 3 + b) / 4`, whose product does not fit a lane.
fn scaled_pixels(writer: &mut Writer) -> Option<()> {
    let ty = writer.pick(&[UChar, UChar, UChar, UShort, Short, Char]);
    let (a, weight) = (writer.input(ty, true, Range::of(ty)), writer.pick(&[3, 7, 77, 255]));
    let mut value = a.binary("*", &writer.constant(Value::int(weight)))?;
    if writer.chance(50) {
        value = value.binary("+", &writer.leaf(ty, true))?;
    }
    let (operator, amount) = writer.pick(&[("/", weight + 1), (">>", 3), ("-", 100)]);
    let target = writer.pick(&[ty, Int, Int, Float]);
    writer.store(&value.binary(operator, &Value::int(amount))?.to(target)?)
}

/// A device without `double` takes `v * 0.1` for `v * 0.1f`, which may differ from C's in the last place.
fn with_a_double_constant(writer: &mut Writer) -> Option<()> {
    let (vector, constant) = (writer.leaf(Float, true), writer.fraction(Double));
    let is_exact = f64::from(constant.range.0 as f32) == constant.range.0;
    let operator =
        if is_exact { writer.pick(&["*", "/", "+", "-"]) } else { writer.pick(&["*", "/"]) };
    let value = vector.binary(operator, &constant)?.to(Float)?;
    if is_exact {
        return writer.store(&value);
    }
    writer.store_within(2, &value);
    Some(())
}

fn assigned(writer: &mut Writer) -> Option<()> {
    let value = vector(writer);
    let ty =
        Some(writer.pick(&[Float, Float, Int, UInt, UChar, Short])).filter(|&ty| ty != value.ty)?;
    let value =
        if writer.chance(50) { value.cast(ty, &writer.spell(ty, true))? } else { value.to(ty)? };
    writer.store(&value)
}

fn updated(writer: &mut Writer) -> Option<()> {
    let start = vector(writer);
    let other = if writer.chance(50) {
        wider_scalar(writer, &start)?
    } else {
        other_vector(writer, &start)?
    };
    let (operator, total, ty) = (operator(writer), writer.name("total"), writer.type_of(&start));
    let mut result = start.binary(operator, &other)?.to(start.ty)?;
    writer.line(format!("{ty} {total} = {start};"));
    if writer.chance(30) {
        result = result.binary(operator, &other)?.to(start.ty)?;
        writer.line(format!("for (int j = 0; j < 2; j++) {total} {operator}= {other};"));
    } else {
        writer.line(format!("{total} {operator}= {other};"));
    }
    writer.store(&result.spelt(total))
}

fn bounded(writer: &mut Writer) -> Option<()> {
    let a = vector(writer);
    let b = other_vector(writer, &a)?;
    let (ty, name) = (a.ty.common(b.ty), writer.pick(&["min", "max"]));
    let range = a.to(ty)?.range.hull(b.to(ty)?.range);
    let text = writer.call(name, &[&a, &b]);
    writer.store(&Value::new(text, ty, range).vector_if(true))
}

/// `a + b` is valid, and wraps at the width of a lane. In C it does not.
fn narrow_sum(writer: &mut Writer) -> Option<()> {
    let ty = writer.pick(&[UChar, UShort]);
    let [a, b] = [(); 2].map(|()| writer.array(ty, true, Range::of(ty), 1));
    let lane = format!("i * {} + lane", writer.case.lanes.next_power_of_two());
    let sum = format!("{a}[{lane}] + {b}[{lane}]");
    let text =
        differing(&format!("({a}[i] + {b}[i])"), &format!("EITHER({sum}, ({})({sum}))", ty.name()));
    let sum = Value::new(text, Int, Range(0.0, 2.0 * a.range.1)).vector_if(true);
    writer.store(&sum.binary("/", &Value::int(2))?.to(ty)?)
}
