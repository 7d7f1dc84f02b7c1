//! From a value in the file to the bytes of a scalar, a vector, an array or a structure.

use clinic_sema::types::Scalar;

use super::scope::Scope;
use crate::data::{Record, range};
use crate::error::Result;
use crate::node::{Node, Value};
use crate::{DataType, Number};

/// What begins a value that is given as its bytes, in hexadecimal.
pub(crate) const BYTES: &str = "bytes:";

/// Far more than a driver takes as an argument, or a person writes.
const LARGEST: usize = 16 << 20;

impl Scope<'_> {
    pub(super) fn bytes(&self, node: &Node, ty: &DataType) -> Result<Vec<u8>> {
        if ty.size() > LARGEST {
            return Err(node.mistake(format!("`{}` is too large to be written out", ty.name())));
        }
        let mut bytes = vec![0; ty.size()];
        self.encode(node, ty, &mut bytes)?;
        Ok(bytes)
    }

    /// One number stands for all the lanes or elements.
    fn encode(&self, node: &Node, ty: &DataType, bytes: &mut [u8]) -> Result<()> {
        let (part, count) = match (ty, &node.value) {
            (_, Value::Text(text)) if let Some(digits) = text.strip_prefix(BYTES) => {
                let digits: String = digits.split_whitespace().collect();
                return hex::decode_to_slice(digits, bytes).map_err(|_| {
                    let (name, digits) = (ty.name(), 2 * ty.size());
                    node.mistake(format!("the bytes of `{name}` are {digits} hexadecimal digits"))
                });
            }
            (&DataType::Vector(scalar, 1), _) => {
                self.fitting(node, scalar)?.write(scalar, bytes);
                return Ok(());
            }
            (DataType::Record(record), _) => return self.encode_record(node, record, bytes),
            (&DataType::Vector(scalar, lanes), _) => (&DataType::Vector(scalar, 1), lanes.into()),
            (DataType::Array(element, length), _) => (&**element, *length),
        };
        if let Value::List(items) = &node.value
            && items.len() != count
        {
            let (name, given) = (ty.name(), items.len());
            return Err(node.mistake(format!("`{name}` takes {count} values, not {given}")));
        }
        let places = bytes.chunks_exact_mut(part.size().max(1)).take(count);
        places.zip(node.items().iter().cycle()).try_for_each(|(to, it)| self.encode(it, part, to))
    }

    fn encode_record(&self, node: &Node, record: &Record, bytes: &mut [u8]) -> Result<()> {
        let Record { name, members, .. } = record;
        let names: Vec<_> = members.iter().map(|(name, ..)| name.as_str()).collect();
        let given: Vec<_> = match &node.value {
            Value::Integer(0) => return Ok(()),
            Value::List(items) if items.len() == record.distinct().count() => {
                record.distinct().zip(items).collect()
            }
            Value::Table(_) => {
                node.allow(&format!("`{name}`"), &names)?;
                members.iter().filter_map(|member| Some((member, node.get(&member.0)?))).collect()
            }
            _ => {
                return Err(node
                    .is_not(&format!("a table with the members of `{name}`"))
                    .suggest("", "members", &names));
            }
        };
        let place = |(_, offset, ty): &(String, usize, DataType)| *offset..offset + ty.size();
        // In a union, one member stands for those that it overlaps.
        let is_given = |it: std::ops::Range<usize>| {
            given
                .iter()
                .map(|(given, _)| place(given))
                .any(|at| at.start < it.end && it.start < at.end)
        };
        if let Some((missing, ..)) = record.distinct().find(|member| !is_given(place(member))) {
            return Err(node.mistake(format!("the member `{missing}` of `{name}` is missing")));
        }
        given
            .iter()
            .try_for_each(|(member, node)| self.encode(node, &member.2, &mut bytes[place(member)]))
    }

    /// The number, if `scalar` can hold it.
    pub(super) fn fitting(&self, node: &Node, scalar: Scalar) -> Result<Number> {
        let (number, name) = (self.number(node)?, scalar.name());
        if scalar.is_float() {
            if let (Number::Integer(_), Value::Text(text)) = (number, &node.value)
                && let (_, true) = self.evaluate(text, node)?
            {
                return Err(node
                    .mistake(format!(
                        "`{text}` is {number}, since expressions divide whole numbers"
                    ))
                    .help(format!("write the `{name}` as a number")));
            }
            let mut bytes = [0; 8];
            number.write(scalar, &mut bytes);
            let is_finite = |number: Number| number.as_float().is_finite();
            if is_finite(number) && !is_finite(Number::read(scalar, &bytes)) {
                return Err(node.mistake(format!("{number} is too large for `{name}`")));
            }
            return Ok(number);
        }
        let (least, most) = range(scalar).into_inner();
        let integer = match number {
            Number::Integer(integer) => integer,
            Number::Float(float) if float.fract() == 0.0 => float as i128,
            _ => return Err(node.mistake(format!("`{name}` takes a whole number, not {number}"))),
        };
        if !(least..=most).contains(&integer) {
            let message = format!("{number} does not fit `{name}`, which holds {least} to {most}");
            return Err(node.mistake(message));
        }
        Ok(Number::Integer(integer))
    }
}
