//! AMD's media functions, called as AMD's compiler takes them.

use super::Idiom;
use super::value::{Range, Value};
use super::writer::Writer;
use crate::repairs::case::differing;
use crate::repairs::scalar::Scalar::*;

pub(super) const IDIOMS: &[(u32, Idiom)] = &[
    (45, |it| of_words(it, false).and_then(|value| it.finish(&value))),
    (15, |it| of_words(it, true).and_then(|value| it.store(&value))),
    (10, signed_field),
    (12, of_three),
    (8, unpacked),
    (6, packed),
    (4, beside_an_own_overload),
];

fn enable(writer: &mut Writer) {
    if writer.chance(60) {
        writer.head("#pragma OPENCL EXTENSION cl_amd_media_ops : enable");
        writer.head("#pragma OPENCL EXTENSION cl_amd_media_ops2 : enable");
    }
}

/// A shift or a width. Scalar forms take a plain `int` too.
fn amount(writer: &mut Writer, is_vector: bool) -> Value {
    if is_vector || writer.chance(40) {
        return writer.within(UInt, is_vector, Range(0.0, 70.0));
    }
    let number = writer.random.i32(0..=32);
    if writer.chance(50) {
        Value::int(number)
    } else {
        Value::number(format!("{number}u"), UInt, number.into())
    }
}

pub(super) fn of_words(writer: &mut Writer, is_vector: bool) -> Option<Value> {
    enable(writer);
    let (name, words, amounts) = writer.weighted(&[
        (5, ("amd_bitalign", 2, 1)),
        (3, ("amd_bytealign", 2, 1)),
        (5, ("amd_bfe", 1, 2)),
        (1, ("amd_bfm", 0, 2)),
        (1, ("amd_lerp", 3, 0)),
        (1, ("amd_sad", 3, 0)),
        (1, ("amd_sadhi", 3, 0)),
        (1, ("amd_msad", 3, 0)),
        (1, ("amd_sadw", 3, 0)),
        (1, ("amd_sadd", 3, 0)),
    ]);
    let mut word = || if is_vector { writer.leaf(UInt, true) } else { writer.scalar(UInt) };
    let mut arguments: Vec<_> = (0..words).map(|_| word()).collect();
    arguments.extend((0..amounts).map(|_| amount(writer, is_vector)));
    let text = writer.call(name, &Vec::from_iter(&arguments));
    Some(Value::new(text, UInt, Range::of(UInt)).vector_if(is_vector))
}

fn signed_field(writer: &mut Writer) -> Option<()> {
    enable(writer);
    let (word, offset, width) = (writer.scalar(Int), amount(writer, false), amount(writer, false));
    let text = writer.call("amd_bfe", &[&word, &offset, &width]);
    writer.finish(&Value::new(text, Int, Range::of(Int)))
}

fn of_three(writer: &mut Writer) -> Option<()> {
    enable(writer);
    let (name, ty) =
        (writer.pick(&["amd_min3", "amd_max3", "amd_median3"]), writer.pick(&[Int, UInt, Float]));
    let [a, b, c] = [(); 3].map(|()| writer.scalar(ty));
    let text = writer.call(name, &[&a, &b, &c]);
    writer.finish(&Value::new(text, ty, a.range.hull(b.range).hull(c.range)))
}

fn unpacked(writer: &mut Writer) -> Option<()> {
    enable(writer);
    let (word, byte) = (writer.scalar(UInt), writer.random.u8(..4));
    let text = writer.call(&format!("amd_unpack{byte}"), &[&word]);
    writer.finish(&Value::new(text, Float, Range(0.0, 255.0)))
}

fn packed(writer: &mut Writer) -> Option<()> {
    enable(writer);
    let channels =
        [(); 4].map(|()| writer.within(Float, false, Range::around(300.0)).text).join(", ");
    let text = format!("amd_pack({}{channels}{})", differing("(float4)(", ""), differing(")", ""));
    writer.finish(&Value::new(text, UInt, Range::of(UInt)))
}

fn beside_an_own_overload(writer: &mut Writer) -> Option<()> {
    enable(writer);
    // Every other kernel of a batch would meet the overload.
    writer.case.is_solitary = true;
    let own = "__attribute__((overloadable)) ulong amd_bitalign(ulong high, ulong low, ulong shift) \
               { return low >> shift | high << (64 - shift); }";
    writer.head(&differing(own, ""));
    let (word, shift) = (writer.scalar(UInt), writer.random.u8(1..32));
    writer.finish(&Value::new(
        format!("amd_bitalign({word}, {word}, {shift}u)"),
        UInt,
        Range::of(UInt),
    ))
}
