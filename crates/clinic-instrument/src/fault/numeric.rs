//! The reports of numeric faults. A record holds the bits of the operands, in the lane that failed.

use clinic_sema::types::Scalar;
use serde::{Deserialize, Serialize};

use super::Fault;
use crate::Catalogue;
use crate::codes::NUMERIC;
use crate::kind::Kind;
use crate::log::Record;

/// A flag that is logged with the lane's number if the result is a NaN and not an infinity.
pub(crate) const IS_NAN: u32 = 1 << 8;

/// What is computed at a site.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Operation {
    pub(crate) notation: Notation,
    /// The element types of the operands.
    pub(crate) elements: Vec<Scalar>,
    pub(crate) result: Scalar,
    pub(crate) lanes: u8,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Notation {
    Operator(String),
    Function(String),
    /// A function such as `dot`. Of each operand, the record has the lane of the greatest magnitude.
    OfLargestLanes(String),
    Conversion,
}

impl Catalogue {
    pub(super) fn numeric(&self, kernel: &str, record: &Record) -> Option<Fault> {
        let Operation { notation, elements, result, lanes } =
            self.operations.get(&(record.site as u32))?;
        let bits = [record.offset as u64, record.extent, record.size];
        let values: Vec<_> = elements.iter().zip(bits).map(|(&it, bits)| show(it, bits)).collect();
        let (result, list) = (result.name(), values.join(", "));
        let (subject, mut label) = match (notation, &values[..]) {
            (Notation::Operator(sign), [left, right]) => {
                (format!("`{sign}`"), format!("computes {left} {sign} {right}"))
            }
            (Notation::Operator(sign), _) => {
                (format!("`{sign}`"), format!("computes {sign}({list})"))
            }
            (Notation::Function(name), _) if record.kind == Kind::Beyond24Bits => {
                (format!("`{name}`"), format!("multiplies {}", values.join(" by ")))
            }
            (Notation::Function(name), _) => {
                (format!("`{name}`"), format!("computes {name}({list})"))
            }
            (Notation::OfLargestLanes(name), _) => {
                (format!("`{name}`"), format!("the largest lane of each operand: {list}"))
            }
            (Notation::Conversion, _) => {
                (format!("the conversion to `{result}`"), format!("converts {list}"))
            }
        };
        if *lanes > 1 && !matches!(notation, Notation::OfLargestLanes(_)) {
            label += &format!(", in lane {}", record.object as u32 & !IS_NAN);
        }
        let message = match record.kind {
            Kind::DivisionByZero => format!("{subject} divides an integer by zero"),
            Kind::Overflow => format!("{subject} overflows `{result}`"),
            Kind::Beyond24Bits => format!("a factor of {subject} does not fit 24 bits"),
            Kind::OutOfRange => format!("{subject} is out of range"),
            _ if record.object as u32 & IS_NAN != 0 => {
                format!("{subject} makes a NaN from finite operands")
            }
            _ => format!("{subject} makes an infinity from finite operands"),
        };
        Some(self.sites.get(record.site)?.fault(NUMERIC, message, label, kernel, record))
    }
}

fn show(element: Scalar, bits: u64) -> String {
    match element {
        // The shortest digits of a `float` near the limit of `int` would hide which side it is on.
        Scalar::Half | Scalar::Float => match float_with_bits(element, bits) {
            value if (1e7..1e16).contains(&value.abs()) => format!("{value:?}"),
            value => format!("{:?}", value as f32),
        },
        Scalar::Double => format!("{:?}", f64::from_bits(bits)),
        // NVIDIA's assembler can spoil the upper half of a widened operand.
        _ => element.wrap(bits.into()).to_string(),
    }
}

pub(crate) fn float_with_bits(element: Scalar, bits: u64) -> f64 {
    match element {
        Scalar::Half => {
            let (exponent, fraction) = ((bits >> 10 & 31) as i32, (bits & 1023) as f64);
            let magnitude = match exponent {
                0 => fraction * 2f64.powi(-24),
                31 if fraction == 0.0 => f64::INFINITY,
                31 => f64::NAN,
                _ => (1024.0 + fraction) * 2f64.powi(exponent - 25),
            };
            if bits >> 15 & 1 == 1 { -magnitude } else { magnitude }
        }
        Scalar::Float => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}
