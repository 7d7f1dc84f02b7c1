//! The rest of C's library: its headers' types and macros, tests of those macros, and `<string.h>`.

use super::Idiom;
use super::value::{Range, Value};
use super::writer::Writer;
use crate::repairs::scalar::Scalar::{self, *};

pub(super) const IDIOMS: &[(u32, Idiom)] = &[
    (25, sized_types),
    (5, hash),
    (20, limit),
    (10, test_of_a_macro),
    (8, type_pun),
    (10, copy),
    (8, fill),
    (3, compare),
    (5, members),
];

/// Each with its header and its type.
const MACROS: &[(&str, &str, Scalar)] = &[
    ("INT8_MIN", "stdint.h", Int),
    ("UINT8_MAX", "stdint.h", Int),
    ("INT16_MAX", "stdint.h", Int),
    ("UINT16_MAX", "stdint.h", Int),
    ("INT32_MIN", "stdint.h", Int),
    ("INT32_MAX", "stdint.h", Int),
    ("UINT32_MAX", "stdint.h", UInt),
    ("INT64_MIN", "stdint.h", Long),
    ("INT64_MAX", "stdint.h", Long),
    ("UINT64_MAX", "stdint.h", ULong),
    ("SIZE_MAX", "stdint.h", ULong),
    ("CHAR_BIT", "limits.h", Int),
    ("UCHAR_MAX", "limits.h", Int),
    ("SHRT_MIN", "limits.h", Int),
    ("INT_MAX", "limits.h", Int),
    ("UINT_MAX", "limits.h", UInt),
    ("LLONG_MAX", "limits.h", Long),
    ("ULLONG_MAX", "limits.h", ULong),
    ("FLT_EPSILON", "float.h", Float),
    ("FLT_MAX", "float.h", Float),
    ("FLT_MANT_DIG", "float.h", Int),
    ("DBL_EPSILON", "float.h", Double),
    ("M_PI", "math.h", Double),
    ("M_SQRT2", "math.h", Double),
    ("EXIT_FAILURE", "stdlib.h", Int),
];

fn use_sized_types(writer: &mut Writer) {
    let is_of_host_api = writer.chance(15);
    if !is_of_host_api && writer.chance(75) {
        writer.include("stdint.h");
    }
    let least = if writer.chance(8) { "_least" } else { "" };
    for ty in Scalar::INTEGERS {
        let sign = if ty.is_unsigned() { "u" } else { "" };
        let sized = format!("{sign}int{least}{}_t", ty.bits());
        writer.alias(ty, if is_of_host_api { format!("cl_{}", ty.name()) } else { sized });
    }
}

fn sized_types(writer: &mut Writer) -> Option<()> {
    use_sized_types(writer);
    let (value, ty) = (writer.integer(), writer.integer_type());
    let value = value.cast(ty, &writer.spell(ty, false))?;
    let value = writer.continued(&value)?;
    writer.finish(&value)
}

fn hash(writer: &mut Writer) -> Option<()> {
    use_sized_types(writer);
    writer.include("stdint.h");
    let (ty, factor) = writer.pick(&[
        (UInt, "UINT32_C(2654435761)"),
        (ULong, "UINT64_C(0x9E3779B97F4A7C15)"),
        (ULong, "UINT64_C(31)"),
    ]);
    let (seed, shift) = (writer.leaf(UInt, false), writer.random.i32(1..ty.bits()));
    let mixed = writer.keep(&seed.binary("*", &Value::new(factor, ty, Range::of(ty)))?);
    writer.finish(&mixed.binary("^", &mixed.binary(">>", &Value::int(shift))?)?)
}

/// The macro's type decides the comparison and the result's sign.
fn limit(writer: &mut Writer) -> Option<()> {
    let (name, header, ty) = writer.pick(MACROS);
    writer.include(header);
    writer.case.needs_doubles |= ty == Double;
    let limit = Value::new(name, ty, Range::of(ty));
    if ty.is_real() {
        let x = writer.within(Float, false, Range::around(4.0));
        let text = if name == "FLT_MAX" {
            format!("{x} < 0 ? -{name} : {x}")
        } else {
            format!("{x} * {name}")
        };
        writer.store_within(0, &Value::new(text, ty, limit.range));
        return Some(());
    }
    let x = writer.integer();
    let value = match writer.pick(&["<", ">", "&", "^", "/"]) {
        "/" => limit.binary("/", &writer.count())?,
        test @ ("<" | ">") => x.or_else(&format!("{} {test} {name}", x.operand()), &limit)?,
        operator => x.binary(operator, &limit)?,
    };
    writer.finish(&value)
}

fn test_of_a_macro(writer: &mut Writer) -> Option<()> {
    let (name, header, ty) = writer.pick(MACROS);
    writer.include(header);
    // Another kernel's use of the macro would have it defined for this one.
    writer.case.is_solitary = true;
    let (wide, x) = (writer.global_name("wide"), writer.leaf(UInt, false));
    let (test, is_true) = match writer.random.u8(..5) {
        0 => (format!("#ifndef {name}"), false),
        1 => (format!("#if defined({name})"), true),
        2 if !ty.is_real() => (format!("#if {name} != 0"), true),
        3 if name.ends_with("MAX") && !ty.is_real() => (format!("#if {name} < 200"), false),
        _ => (format!("#ifdef {name}"), true),
    };
    let [first, second] = if is_true { ["ulong", "uint"] } else { ["uint", "ulong"] };
    writer.declare(format!(
        "{test}\ntypedef {first} {wide};\n#else\ntypedef {second} {wide};\n#endif"
    ));
    writer.finish(&x.cast(ULong, &wide)?.binary("*", &Value::int(100_003))?)
}

fn habitually(writer: &mut Writer) {
    if writer.chance(50) {
        writer.include("string.h");
    }
}

fn type_pun(writer: &mut Writer) -> Option<()> {
    habitually(writer);
    let (from, to) =
        writer.pick(&[(Float, UInt), (Float, Int), (Double, ULong), (ULong, UInt), (Int, UShort)]);
    let range = writer.span(from);
    let source = writer.input(from, false, range);
    let (source, bits, spelling) =
        (writer.keep(&source), writer.name("bits"), writer.spell(to, false));
    writer.line(format!("{spelling} {bits};"));
    writer.line(format!("memcpy(&{bits}, &{source}, sizeof {bits});"));
    writer.finish(&Value::new(bits, to, Range::of(to)))
}

/// A private array of four, copied from a buffer.
fn copied_row(writer: &mut Writer) -> Value {
    habitually(writer);
    let ty = if writer.chance(30) { Float } else { writer.integer_type() };
    let range = writer.span(ty);
    let (source, row, spelling) =
        (writer.array(ty, false, range, 4), writer.name("row"), writer.spell(ty, false));
    let start = writer.pick(&[format!("{source} + 4 * i"), format!("&{source}[i * 4]")]);
    let size = writer.pick(&[format!("sizeof({row})"), format!("4 * sizeof({spelling})")]);
    writer.line(format!("{spelling} {row}[4];"));
    writer.line(format!("memcpy({row}, {start}, {size});"));
    source.spelt(row)
}

fn copy(writer: &mut Writer) -> Option<()> {
    let row = copied_row(writer);
    if writer.chance(40) {
        let (to, from) = writer.pick(&[(" + 1", ""), ("", " + 1")]);
        writer.line(format!("memmove({row}{to}, {row}{from}, 3 * sizeof {row}[0]);"));
    }
    if writer.chance(50) {
        let results = writer.results(&row, 4);
        writer.line(format!("memcpy({results} + 4 * i, {row}, sizeof {row});"));
        return Some(());
    }
    writer.finish(&row.spelt(format!("{row}[i % 4]")))
}

fn fill(writer: &mut Writer) -> Option<()> {
    habitually(writer);
    let ty = writer.integer_type();
    let byte = if writer.chance(70) {
        Value::int(writer.pick(&[0, 0xff, -1, 0x5a]))
    } else {
        writer.scalar(Int)
    };
    let (bins, like) = (writer.name("bins"), Value::new("", ty, Range::of(ty)));
    if writer.chance(30) {
        let results = writer.results(&like, 4);
        writer.line(format!("memset({results} + i * 4, {byte}, i % 4 * sizeof(*{results}));"));
        return Some(());
    }
    let (spelling, x) = (writer.spell(ty, false), writer.integer());
    writer.line(format!("{spelling} {bins}[8];"));
    writer.line(format!("memset({bins}, {byte}, sizeof({bins}));"));
    writer.line(format!("{bins}[i % 8] = {x};"));
    writer.finish(&like.spelt(format!("{bins}[i / 8]")))
}

/// Only the sign of the result is defined.
fn compare(writer: &mut Writer) -> Option<()> {
    let row = copied_row(writer);
    let (other, test) = (writer.array(row.ty, false, row.range, 4), writer.pick(&["<", ">", "=="]));
    let text = format!("(memcmp({row}, {other} + 4 * i, i % 5) {test} 0)");
    writer.finish(&Value::new(text, Int, Range(0.0, 1.0)))
}

fn members(writer: &mut Writer) -> Option<()> {
    use_sized_types(writer);
    writer.include("stddef.h");
    writer.include("stdbool.h");
    let (first, second) = (writer.integer(), writer.integer());
    let (record, own, other) =
        (writer.global_name("record"), writer.name("own"), writer.name("other"));
    let (a, b) = (writer.type_of(&first), writer.type_of(&second));
    writer.declare(format!("typedef struct {{ {a} key; {b} value; }} {record};"));
    writer.line(format!("{record} {own} = {{ {first}, {second} }}, {other};"));
    writer.line(format!("memcpy(&{other}, &{own}, sizeof({record}));"));
    let offset = Value::new(format!("offsetof({record}, value)"), ULong, Range(0.0, 8.0));
    writer.finish(&second.spelt(format!("{other}.value")).binary("+", &offset)?)
}
