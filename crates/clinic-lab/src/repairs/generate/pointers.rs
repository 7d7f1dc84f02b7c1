//! Pointers and tables without address spaces, and vectors that are subscripted like arrays.

use super::Idiom;
use super::value::{Range, Value};
use super::writer::Writer;
use crate::repairs::case::differing;
use crate::repairs::scalar::Scalar::*;

pub(super) const IDIOMS: &[(u32, Idiom)] = &[
    (20, bare_pointer),
    (20, helper_for_each_space),
    (10, output_pointer),
    (6, pointer_member),
    (25, table),
    (6, null_pointer),
    (12, subscript),
];

/// A buffer with four elements for each work-item, of which any four can be added.
fn rows(writer: &mut Writer) -> Value {
    let ty = writer.pick(&[Float, Float, Int, UInt, UChar, Short, Long]);
    let all = Range::of(ty);
    writer.array(ty, false, Range(all.0.max(-1e8), all.1.min(1e8)), 4)
}

fn bare_pointer(writer: &mut Writer) -> Option<()> {
    let (rows, p) = (rows(writer), writer.name("p"));
    let ty = writer.type_of(&rows);
    let start = writer.pick(&[
        format!("{rows} + 4 * i"),
        format!("&{rows}[4 * i]"),
        format!("(const {ty} *){rows} + 4 * i"),
        format!("i & 1 ? {rows} + i : {rows} + 2 * i"),
    ]);
    writer.line(format!("const {ty} *{p} = {start};"));
    if writer.chance(25) {
        let bytes = format!("((const uchar *){p})[i % sizeof(*{p})]");
        return writer.finish(&Value::new(bytes, UChar, Range::of(UChar)));
    }
    if writer.chance(30) {
        writer.line(format!("{p}++;"));
    }
    let [a, b] = [format!("*{p}"), format!("{p}[i % 3]")].map(|text| rows.spelt(text));
    writer.finish(&a.binary("-", &b)?)
}

fn helper_for_each_space(writer: &mut Writer) -> Option<()> {
    let (rows, sum) = (rows(writer), writer.global_name("sum"));
    let (ty, wide) = (writer.type_of(&rows), rows.ty.common(Int));
    let parameter = writer.pick(&[format!("const {ty} *p"), format!("const {ty} p[]")]);
    let (specifiers, total) =
        (writer.pick(&["", "static ", "static inline "]), writer.spell(wide, false));
    writer.declare(format!(
        "{specifiers}{total} {sum}({parameter}, int n) {{\n    {total} total = 0;\n    \
         while (n--) total += *p++;\n    return total;\n}}"
    ));
    let range = rows.range.corners(Range(0.0, 4.0), |a, b| a * b);
    let mut value = Value::new(format!("{sum}({rows} + 4 * i, 4)"), wide, range);
    if writer.chance(60) {
        let own = writer.name("own");
        writer.line(format!("{ty} {own}[2] = {{ {rows}[i], 3 }};"));
        value = value.binary("-", &value.spelt(format!("{sum}({own}, 2)")))?;
    }
    writer.finish(&value)
}

fn output_pointer(writer: &mut Writer) -> Option<()> {
    let value = writer.number();
    let (ty, results) = (writer.type_of(&value), writer.results(&value, 1));
    if writer.chance(50) {
        let p = writer.name("p");
        writer.line(format!("{ty} *{p} = &{results}[i];"));
        writer.line(format!("*{p} = {value};"));
    } else {
        let put = writer.global_name("put");
        writer.declare(format!("void {put}({ty} *to, {ty} value) {{ *to = value; }}"));
        writer.line(format!("{put}({results} + i, {value});"));
    }
    Some(())
}

fn pointer_member(writer: &mut Writer) -> Option<()> {
    let (rows, view, at) = (rows(writer), writer.global_name("view"), writer.global_name("at"));
    let (ty, own) = (writer.type_of(&rows), writer.name("own"));
    writer.declare(format!("typedef struct {{ const {ty} *data; int stride; }} {view};"));
    writer.declare(format!(
        "{ty} {at}(const {view} *v, int row) {{ return v->data[row * v->stride]; }}"
    ));
    writer.line(format!("{view} {own} = {{ {rows}, 3 }};"));
    writer.finish(&rows.spelt(format!("{at}(&{own}, i)")))
}

fn table(writer: &mut Writer) -> Option<()> {
    let ty = writer.pick(&[Float, Int, UInt, UChar, Short]);
    let entry = |writer: &mut Writer| match ty {
        Float => format!("{:?}f", f64::from(writer.random.i32(0..2000)) / 10.0),
        _ => writer.random.i32(0..200).to_string(),
    };
    let mut row = || Vec::from_iter((0..4).map(|_| entry(writer))).join(", ");
    let (first, second) = (row(), row());
    let is_local = writer.chance(20);
    let name = if is_local { writer.name("table") } else { writer.global_name("table") };
    let (spelling, index) = (writer.spell(ty, false), writer.integer());
    let (definition, element) = match writer.chance(25) {
        true => (
            format!("[2][4] = {{ {{ {first} }}, {{ {second} }} }}"),
            format!("{name}[i % 2][{} & 3]", index.operand()),
        ),
        false => {
            (format!("[] = {{ {first}, {second} }}"), format!("{name}[{} & 7]", index.operand()))
        }
    };
    let mut element = Value::new(element, ty, Range(0.0, 200.0));
    if is_local {
        writer.line(format!("static const {spelling} {name}{definition};"));
    } else {
        let qualifiers = writer.pick(&["const", "const", "static const", "static"]);
        writer.declare(format!("{qualifiers} {spelling} {name}{definition};"));
    }
    if definition.starts_with("[]") && writer.chance(30) {
        let p = writer.name("p");
        writer.line(format!("const {spelling} *{p} = {name} + 4;"));
        element = element.binary("+", &element.spelt(format!("{p}[i % 4]")))?;
    }
    writer.finish(&element)
}

fn null_pointer(writer: &mut Writer) -> Option<()> {
    let (rows, p) = (rows(writer), writer.name("p"));
    let ty = writer.type_of(&rows);
    writer.line(format!("const {ty} *{p} = NULL;"));
    writer.line(format!("if (i % 3) {p} = {rows} + i;"));
    writer.finish(&rows.spelt(format!("*{p}")).or_else(&format!("{p} != NULL"), &Value::int(7))?)
}

/// Most drivers take a subscript, so this one has a fault among its elements.
fn subscript(writer: &mut Writer) -> Option<()> {
    let first = super::c_math::suffixed(writer)?;
    let [second, third, fourth] = [(); 3].map(|()| writer.leaf(Float, false));
    let range = first.range.hull(second.range).hull(third.range).hull(fourth.range);
    let v = writer.name("lanes");
    let start = differing(&format!("float4 {v} = (float4)("), &format!("float {v}[4] = {{"));
    writer.line(format!("{start}{first}, {second}, {third}, {fourth}{};", differing(")", "}")));
    match writer.random.u8(..3) {
        0 => writer.line(format!("{v}[i % 4] = {v}[2];")),
        1 => {
            writer.line(format!("for (int j = 1; j < 4; j++) {v}[j] = fmaxf({v}[j], {v}[j - 1]);"))
        }
        _ => {}
    }
    let index = writer.pick(&["0", "3", "i & 3", "i / 16"]);
    let mut element = Value::new(format!("{v}[{index}]"), Float, range);
    element.is_product = true;
    writer.finish(&element)
}
