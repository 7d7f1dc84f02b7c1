//! Sub-group functions. A kernel either asks for a size, or means the same at any size from 4 up.

use super::Idiom;
use super::value::{Range, Value};
use super::writer::Writer;
use crate::repairs::case::ITEMS;
use crate::repairs::scalar::Scalar::*;

pub(super) const IDIOMS: &[(u32, Idiom)] =
    &[(40, shuffle), (30, fold), (15, total), (10, butterfly), (5, vote)];

pub(super) fn begin(writer: &mut Writer) {
    // The size that Clinic chooses depends on all the calls in the program.
    writer.case.is_solitary = true;
    writer.case.sub_group_size = writer.pick(&[None, None, Some(8), Some(16), Some(32)]);
    if writer.chance(50) {
        writer.head("#pragma OPENCL EXTENSION cl_khr_subgroups : enable");
    }
}

fn operand(writer: &mut Writer) -> Value {
    let ty = writer.pick(&[Int, Int, UInt, Float, Long]);
    let all = Range::of(ty);
    let value = writer.input(ty, false, Range(all.0.max(-1e6), 1e6));
    writer.keep(&value)
}

/// Stores what `call` makes of `x`, perhaps in a helper, and perhaps in only some of the sub-groups.
fn store(writer: &mut Writer, x: &Value, call: &str) -> Option<()> {
    let (ty, results) = (writer.type_of(x), writer.results(x, 1));
    let mut call = call.to_owned();
    if writer.chance(25) {
        let helper = writer.global_name("across");
        writer.declare(format!("{ty} {helper}({ty} {x}) {{ return {call}; }}"));
        call = format!("{helper}({x})");
    }
    match writer.random.u8(..20) {
        0 => writer.line("if (i >= 32) return;"),
        1 if writer.case.sub_group_size.is_some() => writer.line("if (get_sub_group_id() == 1)"),
        2 => {
            let flags = writer.array(Int, false, Range::around(1000.0), 1);
            let index = writer.pick(&["0", "i / 32"]);
            writer.line(format!("if ({flags}[{index}] >= 0)"));
        }
        3 => writer.line(format!("if (get_global_size(0) == {ITEMS})")),
        _ => {}
    }
    writer.line(format!("{results}[i] = {call};"));
    Some(())
}

fn shuffle(writer: &mut Writer) -> Option<()> {
    let (x, size) = (operand(writer), writer.case.sub_group_size);
    let (lane, vendor) = ("get_sub_group_local_id()", writer.pick(&["", "intel_"]));
    let step = writer.random.u32(1..size.unwrap_or(4) as u32);
    let call = match (writer.random.u8(..6), size) {
        (0, Some(size)) => format!("{vendor}sub_group_shuffle({x}, ({lane} + {step}) % {size})"),
        (1, Some(_)) => format!("sub_group_broadcast({x}, {step})"),
        (2, Some(_)) => format!("intel_sub_group_shuffle_down({x}, {x} + 1, {step}u)"),
        (3, Some(_)) => format!("intel_sub_group_shuffle_up({x} + 1, {x}, {step}u)"),
        (0..3, None) => format!("{vendor}sub_group_shuffle({x}, {lane} / 4 * 4 + {step})"),
        _ => format!("{x} - {vendor}sub_group_shuffle_xor({x}, {step}u)"),
    };
    store(writer, &x, &call)
}

fn fold(writer: &mut Writer) -> Option<()> {
    writer.case.sub_group_size = writer.case.sub_group_size.or(Some(16));
    let x = operand(writer);
    let kind = writer.pick(&["reduce", "reduce", "scan_inclusive", "scan_exclusive"]);
    // The order of a sum of reals is the driver's choice.
    let operation =
        writer.pick(&["min", "max", "add", "add"][..if x.ty.is_real() { 2 } else { 4 }]);
    store(writer, &x, &format!("sub_group_{kind}_{operation}({x})"))
}

/// The first lane of each sub-group adds `sum` to one result.
fn publish(writer: &mut Writer, like: &Value, sum: &str, operation: &str) -> Option<()> {
    let results = writer.results(like, 1);
    writer
        .line(format!("if (get_sub_group_local_id() == 0) atomic_{operation}({results}, {sum});"));
    Some(())
}

fn total(writer: &mut Writer) -> Option<()> {
    let (x, operation) =
        (writer.input(Int, false, Range::around(1e6)), writer.pick(&["add", "add", "min", "max"]));
    let sum = writer.keep(&x.spelt(format!("sub_group_reduce_{operation}({x})")));
    publish(writer, &x, &sum.text, operation)
}

fn butterfly(writer: &mut Writer) -> Option<()> {
    let (x, sum) = (writer.input(UInt, false, Range::of(UInt)), writer.name("sum"));
    let size =
        writer.case.sub_group_size.map_or("get_sub_group_size()".to_owned(), |it| it.to_string());
    writer.line(format!("uint {sum} = {x};"));
    writer.line(format!(
        "for (uint step = {size} / 2; step; step /= 2) {sum} += sub_group_shuffle_xor({sum}, step);"
    ));
    publish(writer, &x, &sum, "add")
}

fn vote(writer: &mut Writer) -> Option<()> {
    writer.case.sub_group_size = writer.case.sub_group_size.or(Some(8));
    let x = operand(writer);
    let test = writer
        .pick(&[format!("sub_group_any({x} > 900000)"), format!("sub_group_all({x} < 900000)")]);
    store(writer, &x, &format!("{test} ? {x} : 1"))
}
