//! `half`, as a device with cl_khr_fp16 takes it: wherever a value can be kept, passed or converted.

mod expression;

use self::expression::{expression, half};
use super::Idiom;
use super::value::{Range, Value};
use super::writer::Writer;
use crate::repairs::scalar::Scalar::*;

pub(super) const IDIOMS: &[(u32, Idiom)] = &[
    (24, |it| either(it).and_then(|value| finish(it, &value))),
    (10, updated),
    (6, accumulated),
    (10, array),
    (8, member),
    (4, buffer_of_records),
    (7, pointer),
    (8, loaded),
    (4, stored),
    (8, helper),
    (6, components),
    (4, reinterpreted),
    (4, table),
    (4, compared),
    (1, overflowing),
];

pub(super) fn begin(writer: &mut Writer) {
    writer.head("#pragma OPENCL EXTENSION cl_khr_fp16 : enable");
    if writer.chance(15) {
        let name = writer.global_name("real");
        let definition =
            writer.pick(&[format!("typedef half {name};"), format!("#define {name} half")]);
        writer.declare(definition);
        writer.alias(Half, name);
    }
}

/// A scalar or a vector.
fn either(writer: &mut Writer) -> Option<Value> {
    let is_vector = writer.chance(35);
    expression(writer, is_vector)
}

/// Stores a `half` as it is, or converted.
fn finish(writer: &mut Writer, value: &Value) -> Option<()> {
    let ty = writer.weighted(&[(5, Half), (4, Float), (1, Int)]);
    let converted = value.to(ty)?;
    let spelling = writer.spell(ty, value.is_vector);
    let value = match ty {
        Half => converted,
        _ if value.is_vector => converted.spelt(format!("convert_{spelling}({value})")),
        _ if writer.chance(50) => value.cast(ty, &spelling)?,
        _ => converted,
    };
    writer.store(&value)
}

/// Stores `value` after one more operation, which shows whether it was rounded.
fn go_on(writer: &mut Writer, value: &Value) -> Option<()> {
    let operator = writer.pick(&["+", "-", "*"]);
    let value = value.binary(operator, &half(writer, value.is_vector))?;
    finish(writer, &value)
}

/// A value that is assigned to a `half`, which for a scalar need not be one.
fn assignable(writer: &mut Writer, is_vector: bool) -> Option<Value> {
    match writer.weighted(&[(6, Half), (3, Float), (1, Int)]) {
        ty if ty != Half && !is_vector => {
            writer.within(ty, false, Range::around(if ty == Int { 3000.0 } else { 200.0 })).to(Half)
        }
        _ => Some(half(writer, is_vector)),
    }
}

fn updated(writer: &mut Writer) -> Option<()> {
    let is_vector = writer.chance(30);
    let (mut value, other) = (assignable(writer, is_vector)?, assignable(writer, is_vector)?);
    let (ty, is_in_memory) = (writer.type_of(&value), writer.chance(35));
    let object =
        if is_in_memory { format!("{}[i]", writer.results(&value, 1)) } else { writer.name("acc") };
    writer.line(if is_in_memory {
        format!("{object} = {value};")
    } else {
        format!("{ty} {object} = {value};")
    });
    for _ in 0..writer.random.u8(1..3) {
        let (operator, other) = match writer.pick(&["+", "+", "-", "*", "/", "++"]) {
            "++" if is_vector => return None,
            "++" => {
                writer.line(format!("{object}++;"));
                value = value.binary("+", &Value::int(1))?;
                continue;
            }
            "/" => ("/", writer.fraction(Half)),
            operator => (operator, other.clone()),
        };
        value = value.binary(operator, &other)?;
        writer.line(format!("{object} {operator}= {other};"));
    }
    if is_in_memory { Some(()) } else { finish(writer, &value.spelt(object)) }
}

fn accumulated(writer: &mut Writer) -> Option<()> {
    let is_vector = writer.chance(30);
    let [a, b] = [(); 2].map(|()| writer.array(Half, is_vector, Range::around(30.0), 4));
    let (ty, sum) = (writer.type_of(&a), writer.name("sum"));
    writer.line(format!("{ty} {sum} = 0;"));
    writer.line(format!("for (int j = 0; j < 4; j++) {sum} += {a}[4 * i + j] * {b}[4 * i + j];"));
    finish(writer, &Value::new(sum, Half, Range::around(3700.0)).vector_if(is_vector))
}

/// A private array of four, with its name for its text.
fn private_array(writer: &mut Writer, is_vector: bool) -> Option<Value> {
    let (a, b) = (assignable(writer, is_vector)?, assignable(writer, is_vector)?);
    let (ty, name) = (writer.type_of(&a), writer.name("t"));
    if writer.chance(50) {
        let rest = if is_vector {
            format!("{b}, {a}")
        } else {
            writer.pick(&["0.1f, 3", "1.5h"]).to_owned()
        };
        writer.line(format!("{ty} {name}[4] = {{ {a}, {b}, {rest} }};"));
    } else {
        writer.line(format!("{ty} {name}[4];"));
        writer.line(format!(
            "for (int j = 0; j < 4; j++) {name}[j] = j % 2 ? {a} : {} + j;",
            b.operand()
        ));
    }
    let range = Range::around(a.range.hull(b.range).magnitude() + 4.0);
    Value::new(name, Half, range).vector_if(is_vector).to(Half)
}

fn array(writer: &mut Writer) -> Option<()> {
    let is_vector = writer.chance(20);
    let array = private_array(writer, is_vector)?;
    if writer.chance(30) {
        writer.line(format!("{array}[i % 2] = {array}[3];"));
    }
    let index = writer.pick(&[
        "1".to_owned(),
        "i % 4".to_owned(),
        format!("sizeof({array}) / sizeof({array}[0]) - 1"),
    ]);
    go_on(writer, &array.spelt(format!("{array}[{index}]")))
}

fn member(writer: &mut Writer) -> Option<()> {
    let is_vector = writer.chance(40);
    let (value, weight) = (assignable(writer, is_vector)?, assignable(writer, false)?);
    let (record, own) = (writer.global_name("sample"), writer.name("s"));
    let (ty, scalar) = (writer.type_of(&value), writer.type_of(&weight));
    writer.declare(format!("typedef struct {{ {ty} value; int id; {scalar} weight; }} {record};"));
    let definition = writer.pick(&[
        format!("{record} {own} = {{ {value}, 1, {weight} }};"),
        format!("{record} {own} = {{ .weight = {weight}, .value = {value} }};"),
        format!("{record} {own}; {own}.value = {value}; {own}.weight = {weight};"),
    ]);
    writer.line(definition);
    let mut access = format!("{own}.");
    if writer.chance(30) {
        let p = writer.name("p");
        writer.line(format!("{record} *{p} = &{own};"));
        access = format!("{p}->");
    }
    let operator = writer.pick(&["*", "+"]);
    finish(
        writer,
        &value
            .spelt(format!("{access}value"))
            .binary(operator, &weight.spelt(format!("{access}weight")))?,
    )
}

/// The host knows the layout, so a member cannot grow.
fn buffer_of_records(writer: &mut Writer) -> Option<()> {
    let (halves, record, p) = (
        writer.array(Half, false, Range::around(30.0), 4),
        writer.global_name("vertex"),
        writer.name("p"),
    );
    let (members, first) =
        writer.pick(&[("half2 uv; half z, w;", "uv.y"), ("half xy[2], z, w;", "xy[1]")]);
    writer.declare(format!("typedef struct {{ {members} }} {record};"));
    writer.line(format!("__global const {record} *{p} = (__global const {record} *){halves};"));
    let mut own = format!("{p}[i]");
    if writer.chance(50) {
        let copy = writer.name("s");
        writer.line(format!("{record} {copy} = {own};"));
        own = copy;
    }
    finish(
        writer,
        &halves.spelt(format!("{own}.{first}")).binary("*", &halves.spelt(format!("{own}.w")))?,
    )
}

fn pointer(writer: &mut Writer) -> Option<()> {
    let (is_vector, p) = (writer.chance(20), writer.name("p"));
    let ty = writer.spell(Half, is_vector);
    let array = if writer.chance(50) {
        let array = writer.array(Half, is_vector, Range::around(30.0), 4);
        writer.line(format!("__global const {ty} *{p} = {array} + 4 * i;"));
        array
    } else {
        let array = private_array(writer, is_vector)?;
        writer.line(format!("{ty} *{p} = {array};"));
        writer.line(format!("{p}[2] = *{p};"));
        array
    };
    let text = writer.pick(&[format!("*{p}++"), format!("*({p} + 1)"), format!("{p}[i % 2]")]);
    let first = writer.keep(&array.spelt(text));
    go_on(writer, &first.binary("-", &array.spelt(format!("{p}[2]")))?)
}

fn loaded(writer: &mut Writer) -> Option<()> {
    let lanes = writer.case.lanes;
    let (array, offset) = match lanes <= 4 && writer.chance(40) {
        true => (private_array(writer, false)?, "0"),
        false => (writer.array(Half, false, Range::around(30.0), lanes), "i"),
    };
    let text = match writer.random.u8(..4) {
        0 => format!("convert_half{lanes}(vload_half{lanes}({offset}, {array}))"),
        _ => format!("vload{lanes}({offset}, {array})"),
    };
    go_on(writer, &array.spelt(text).vector_if(true))
}

fn stored(writer: &mut Writer) -> Option<()> {
    let (value, lanes) = (expression(writer, true)?, writer.case.lanes);
    let results = writer.results(&value.clone().vector_if(false), lanes);
    let rounding = writer.pick(&["", "_rte", "_rtz", "_rtn"]);
    let statement = writer.pick(&[
        format!("vstore{lanes}({value}, i, {results});"),
        format!("vstore{lanes}({value}, 0, {results} + i * {lanes});"),
        format!(
            "vstore_half{lanes}{rounding}(convert_float{lanes}({value}) * 0.3f, i, {results});"
        ),
    ]);
    writer.line(statement);
    Some(())
}

/// Arguments and results are rounded on their way.
fn helper(writer: &mut Writer) -> Option<()> {
    let is_vector = writer.chance(30);
    let (a, b) = (assignable(writer, is_vector)?, assignable(writer, is_vector)?);
    let (ty, name) = (writer.type_of(&a), writer.global_name("blend"));
    let factor = if is_vector { "0.3h" } else { writer.pick(&["0.3h", "0.3f"]) };
    let result = a.binary("+", &b.binary("-", &a)?)?;
    if writer.chance(65) {
        writer.declare(format!("{ty} {name}({ty} a, {ty} b) {{ return a + (b - a) * {factor}; }}"));
        return go_on(writer, &result.spelt(format!("{name}({a}, {b})")));
    }
    let acc = writer.name("acc");
    writer.declare(format!("void {name}({ty} *a, {ty} b) {{ *a += (b - *a) * {factor}; }}"));
    writer.line(format!("{ty} {acc} = {a};"));
    writer.line(format!("{name}(&{acc}, {b});"));
    go_on(writer, &result.spelt(acc))
}

fn components(writer: &mut Writer) -> Option<()> {
    let (vector, scalar) = (half(writer, true), assignable(writer, false)?);
    let (ty, v) = (writer.type_of(&vector), writer.name("w"));
    writer.line(format!("{ty} {v} = {vector};"));
    let statement = writer.pick(&[
        format!("{v}.x = {scalar};"),
        format!("{v}.s1 += {scalar};"),
        format!("{v}.xy = {v}.yx;"),
        format!("{v}.s01 = (half2)({scalar}, 0.1f);"),
    ]);
    writer.line(statement);
    let vector = vector.binary("+", &scalar)?;
    let range = vector
        .range
        .hull(scalar.range)
        .hull(Range::around(vector.range.magnitude() + scalar.range.magnitude()));
    let [x, y] = ["x", "y"].map(|lane| Value::new(format!("{v}.{lane}"), Half, range));
    if writer.chance(50) {
        finish(writer, &x.spelt(v).vector_if(true))
    } else {
        finish(writer, &x.binary("+", &y)?)
    }
}

fn reinterpreted(writer: &mut Writer) -> Option<()> {
    let is_vector = writer.chance(30);
    let lanes = if is_vector { writer.case.lanes.to_string() } else { String::new() };
    if writer.chance(40) {
        // The bits of the values from 1/8 to 64.
        let bits = writer.input(UShort, is_vector, Range(12288.0, 21504.0));
        let value = Value::new(format!("as_half{lanes}({bits})"), Half, Range(0.125, 64.0));
        return go_on(writer, &value.vector_if(is_vector));
    }
    // Only the sign of a zero could differ between right results, and these have none.
    let [a, b] = [(); 2].map(|()| writer.input(Half, is_vector, Range(0.5, 200.0)));
    let (text, ty) = match writer.chance(30) && !is_vector {
        true => (format!("as_uint((half2)({a} * {b}, {b}))"), UInt),
        false => (format!("as_ushort{lanes}({a} * {b})"), UShort),
    };
    writer.store(&Value::new(text, ty, Range::of(ty)).vector_if(is_vector))
}

fn table(writer: &mut Writer) -> Option<()> {
    let (ty, name) = (writer.spell(Half, false), writer.global_name("weights"));
    let suffix = writer.pick(&["f", "h"]);
    let entries =
        [(); 4].map(|()| format!("{:?}{suffix}", f64::from(writer.random.u32(50..4000)) / 1000.0));
    writer.declare(format!("__constant {ty} {name}[4] = {{ {} }};", entries.join(", ")));
    go_on(writer, &Value::new(format!("{name}[i % 4]"), Half, Range(0.0, 4.0)))
}

/// A `float` equals its own `half` only if nothing was rounded away.
fn compared(writer: &mut Writer) -> Option<()> {
    let x = writer.within(Float, false, Range::around(200.0));
    let (h, test) = (writer.keep(&x.to(Half)?), writer.pick(&["==", "<", ">="]));
    let other = if writer.chance(60) { x } else { half(writer, false) };
    writer.store(&Value::new(format!("{h} {test} {}", other.operand()), Int, Range(0.0, 1.0)))
}

/// The square is infinite in `half`, and would not be in `float`.
fn overflowing(writer: &mut Writer) -> Option<()> {
    let x = writer.input(Half, false, Range(1.0, 1000.0));
    writer.store_within(0, &Value::new(format!("{x} * {x} / {x}"), Float, Range::of(Float)));
    Some(())
}
