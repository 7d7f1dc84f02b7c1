//! Numbers that a host printed with a decimal comma, into the options or into the source.

use super::Idiom;
use super::value::{Range, Value};
use super::writer::Writer;
use crate::repairs::case::differing;
use crate::repairs::scalar::Scalar::*;

pub(super) const IDIOMS: &[(u32, Idiom)] =
    &[(40, in_a_macro), (12, in_a_declaration), (2, or_thousands)];

/// A number as `%f` or `%g` prints it, with a point.
fn printed(writer: &mut Writer) -> Value {
    let number = match writer.chance(50) {
        true => writer.pick(&[0.5, 0.25, 1.5, 2.2, 0.08, 12.75]),
        false => f64::from(writer.random.u32(100_000..40_000_000)) / 1e6,
    };
    let sign = if writer.chance(15) { -1.0 } else { 1.0 };
    let number: f64 = sign * number;
    let text = if writer.chance(70) || (number * 100.0).fract() != 0.0 {
        format!("{number:.6}")
    } else {
        number.to_string()
    };
    let (suffix, ty) = writer.pick(&[("f", Float), ("", Double)]);
    writer.case.needs_doubles |= ty == Double;
    Value::number(text + suffix, ty, number)
}

/// A macro that is `written`, in the options or in the source.
fn define(writer: &mut Writer, written: &str, meant: &str) -> String {
    let name = writer.global_name("GAIN");
    if writer.chance(50) {
        let flag = writer.pick(&["-D ", "-D"]);
        writer.case.options += &format!("{flag}{name}={written} ");
        writer.declare(differing("", &format!("#define {name} {meant}")));
    } else {
        writer.declare(format!("#define {name} {}", differing(written, meant)));
    }
    name
}

fn in_a_macro(writer: &mut Writer) -> Option<()> {
    let number = printed(writer);
    let name = define(writer, &number.text.replace('.', ","), &number.text);
    let (gain, x) = (number.spelt(&name), writer.scalar(Float));
    let operator = writer.pick(&["*", "*", "+", "-"]);
    let value = match writer.random.u8(..4) {
        0 => {
            let gain = writer.keep(&gain.to(Float)?);
            x.binary(operator, &gain)?
        }
        1 => writer.keep(&x.binary(operator, &gain)?.to(Float)?),
        2 => {
            let product = x.binary("*", &gain)?;
            let range = Range::around(product.range.magnitude() + 1.0);
            // The oracle's `floor` is C's, which gives a `double` for a `float` too.
            let cast = if product.ty == Float { "(float)" } else { "" };
            Value::new(format!("{cast}floor({product})"), product.ty, range)
        }
        _ => {
            // It may build unrepaired, so in a batch the faults of other kernels would trigger its
            // repair.
            writer.case.is_solitary = true;
            x.binary(operator, &number.spelt(format!("({name})")))?
        }
    };
    writer.finish(&value)
}

fn in_a_declaration(writer: &mut Writer) -> Option<()> {
    let number = printed(writer);
    let written = number.spelt(differing(&number.text.replace('.', ","), &number.text));
    let gain = writer.keep(&written.to(Float)?);
    let value = writer.scalar(Float).binary("*", &gain)?;
    writer.finish(&value)
}

/// `10,000` may be ten, or ten thousand.
fn or_thousands(writer: &mut Writer) -> Option<()> {
    let written = writer.pick(&["10,000", "1,024", "2,500", "65,536"]);
    let meant = format!("EITHER({}f, {}.0f)", written.replace(',', "."), written.replace(',', ""));
    let limit = Value::new(define(writer, written, &meant), Float, Range(1.0, 65536.0));
    let limit = writer.keep(&limit);
    let value = writer.within(Float, false, Range::around(250.0)).binary("+", &limit)?;
    writer.store(&value)
}
