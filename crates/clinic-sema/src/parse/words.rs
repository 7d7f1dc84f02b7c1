//! The type that words such as `unsigned long int` add up to, in whatever order they stand.

use crate::types::{Access, Qualifiers, Scalar, Type};

/// The words so far.
#[derive(Default)]
pub(super) struct Words {
    /// A typedef, tag or other type that takes no `long` or `unsigned`.
    pub(super) named: Option<Type>,
    pub(super) is_typedef: bool,
    pub(super) arithmetic: Option<Scalar>,
    pub(super) is_unsigned: Option<bool>,
    pub(super) is_short: bool,
    pub(super) longs: u8,
    pub(super) qualifiers: Qualifiers,
    pub(super) access: Option<(Access, u32)>,
    pub(super) pipe: Option<u32>,
    /// The words contradict each other.
    pub(super) is_invalid: bool,
}

impl Words {
    pub(super) fn has_type(&self) -> bool {
        self.named.is_some()
            || self.arithmetic.is_some()
            || self.is_unsigned.is_some()
            || self.is_short
            || self.longs > 0
    }

    /// `None` if the specifiers do not combine into one type.
    pub(super) fn ty(&self) -> Option<Type> {
        use Scalar::{Char, Double, Int, Long, LongDouble, LongLong, SChar, Short};
        let scalar =
            match (self.named, self.arithmetic, self.is_unsigned, self.is_short, self.longs) {
                _ if self.is_invalid => return None,
                (Some(ty), None, None, false, 0) => return Some(ty),
                (Some(_), ..) => return None,
                (_, Some(Char), Some(false), false, 0) => SChar,
                (_, Some(Double), None, false, 1) => LongDouble,
                (_, None | Some(Int), _, true, 0) => Short,
                (_, None | Some(Int), _, false, longs @ 0..=2) => {
                    [Int, Long, LongLong][usize::from(longs)]
                }
                (_, Some(scalar @ (Char | LongLong)), _, false, 0)
                | (_, Some(scalar), None, false, 0) => scalar,
                _ => return None,
            };
        Some(Type::scalar(if self.is_unsigned == Some(true) { scalar.unsigned() } else { scalar }))
    }
}
