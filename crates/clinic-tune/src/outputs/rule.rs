//! How one buffer is compared.

use std::borrow::Cow;

use clinic_launch::{DataType, Memory, Plan, Tolerance};
use clinic_sema::types::Scalar;

use super::{Agreement, ByRecord, Criteria, Discrepancy, Table, order};
use crate::Error;

#[derive(Clone, Debug)]
pub(super) struct Rule {
    pub(super) buffer: String,
    pub(super) element: DataType,
    pub(super) is_padding_compared: bool,
    pub(super) tolerance: Tolerance,
    /// The bytes in a record and in a block.
    pub(super) unordered: Option<(usize, usize)>,
}

impl Rule {
    pub(super) fn new(
        memory: &Memory,
        added: &Criteria,
        written: &Criteria,
    ) -> Result<Self, Error> {
        let named = [added, written].into_iter().find_map(|it| it.ignore_order.get(&memory.name));
        let unordered = match named {
            Some(records) => Some(records.sizes(memory)?),
            None => added.ignore_every_order.and_then(|records| records.sizes(memory).ok()),
        };
        let for_floats = added.tolerance.unwrap_or(memory.tolerance);
        let (element, tolerance) = match added.is_bitwise {
            true => (as_bits(&memory.element), Tolerance::EXACT),
            false => (
                memory.element.clone(),
                Tolerance { integers: memory.tolerance.integers, ..for_floats },
            ),
        };
        Ok(Self {
            element,
            is_padding_compared: false,
            tolerance,
            unordered,
            ..Self::exact(memory)
        })
    }

    pub(super) fn exact(memory: &Memory) -> Self {
        let (buffer, element) = (memory.name.clone(), memory.element.clone());
        Self {
            buffer,
            element,
            is_padding_compared: true,
            tolerance: Tolerance::EXACT,
            unordered: None,
        }
    }

    pub(super) fn memory<'a>(&self, plan: &'a Plan) -> Option<&'a Memory> {
        plan.memories.iter().find(|memory| memory.name == self.buffer)
    }

    pub(super) fn verdict(
        &self,
        found: &[u8],
        expected: &[u8],
        is_thorough: bool,
    ) -> Result<Agreement, Discrepancy> {
        let (buffer, is_order_ignored) = (self.buffer.clone(), self.unordered.is_some());
        if found == expected {
            return Ok(Agreement {
                buffer,
                is_identical: true,
                is_order_ignored,
                is_untouched: false,
                tolerated: None,
            });
        }
        let (element, tolerance) = (self.compared_element(), self.tolerance);
        let found = match self.unordered {
            Some((record, block)) => {
                order::arrange(found, expected, &element, Table { record, block }, tolerance).into()
            }
            None => Cow::Borrowed(found),
        };
        if let Some(difference) = element.difference(&found, expected, tolerance) {
            let whole = Table { record: element.size(), block: found.len() };
            let record = self.unordered.map(|(record, _)| record);
            return Err(Discrepancy {
                buffer,
                is_order_ignored,
                is_reordered: !is_order_ignored && whole.may_hold_the_same(&found, expected),
                is_in_padding: element != self.element
                    && self.element.difference(&found, expected, tolerance).is_none(),
                by_record: is_thorough.then(|| {
                    ByRecord::new(&element, record, [&found, expected], &difference, tolerance)
                        .into()
                }),
                difference: difference.into(),
            });
        }
        let tolerated =
            is_thorough.then(|| element.difference(&found, expected, Tolerance::EXACT)).flatten();
        Ok(Agreement {
            buffer,
            is_identical: *found == *expected,
            is_order_ignored,
            is_untouched: false,
            tolerated,
        })
    }

    pub(super) fn agrees(&self, found: &[u8], expected: &[u8]) -> bool {
        let may_agree = || match self.unordered {
            _ if !self.tolerance.needs_equal_bytes(&self.compared_element()) => true,
            Some((record, block)) => Table { record, block }.may_hold_the_same(found, expected),
            None => false,
        };
        found == expected || (may_agree() && self.verdict(found, expected, false).is_ok())
    }

    pub(super) fn compared_element(&self) -> DataType {
        if self.is_padding_compared { self.element.with_padding() } else { self.element.clone() }
    }
}

/// A type of the same size that has no floats.
fn as_bits(element: &DataType) -> DataType {
    match *element {
        DataType::Vector(Scalar::Half, lanes) => DataType::Vector(Scalar::UShort, lanes),
        DataType::Vector(Scalar::Float, lanes) => DataType::Vector(Scalar::UInt, lanes),
        DataType::Vector(Scalar::Double, lanes) => DataType::Vector(Scalar::ULong, lanes),
        DataType::Vector(..) => element.clone(),
        _ => DataType::Array(DataType::Vector(Scalar::UChar, 1).into(), element.size()),
    }
}
