//! What a lane holds, and how far that rests on the sampled inputs.

use std::hash::{BuildHasher, Hash};

use clinic_sema::Id;
use clinic_sema::tree::Variable;
use clinic_sema::types::Scalar;
use rustc_hash::FxBuildHasher;

/// A bit for each lane.
pub(super) type Mask = u64;

pub(super) fn lanes_in(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Certainty {
    /// The same for all inputs.
    Known,
    /// A polynomial in inputs that all lanes share. If two are equal for scattered samples, they are
    /// equal for all inputs.
    Symbolic,
    Guessed,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Value {
    /// What a pointer points into. A kernel's parameter stands for its buffer.
    pub(super) object: Option<Id<Variable>>,
    /// An integer, a pointer's offset in bytes, or for other types a hash of how the value was
    /// computed.
    pub(super) number: i64,
    pub(super) certainty: Certainty,
}

impl Value {
    pub(super) fn known(number: i64) -> Self {
        Self { object: None, number, certainty: Certainty::Known }
    }

    pub(super) fn address_of(object: Id<Variable>) -> Self {
        Self { object: Some(object), ..Self::known(0) }
    }

    pub(super) fn plus(self, bytes: i64) -> Self {
        Self { number: self.number.wrapping_add(bytes), ..self }
    }

    pub(super) fn at_best(self, certainty: Certainty) -> Self {
        Self { certainty: self.certainty.max(certainty), ..self }
    }

    pub(super) fn with_number(self, number: i64) -> Self {
        Self { number, ..self }
    }

    /// Whether the two differ at most in their numbers.
    pub(super) fn is_like(self, other: Self) -> bool {
        self.with_number(other.number) == other
    }

    pub(super) fn is_true(self) -> bool {
        self.object.is_some() || self.number != 0
    }
}

/// How the unknown inputs are chosen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sampling {
    /// Large and unrelated, so that two addresses meet only if the code makes them.
    Scattered,
    /// All this number, so that an input which is used as an index stays inside its array.
    Small(i64),
}

impl Sampling {
    /// The same `origin` gives the same sample.
    pub(super) fn sample(self, ty: Option<Scalar>, origin: impl Hash) -> i64 {
        let digest =
            (FxBuildHasher.hash_one(origin).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 34) as i64;
        match (self, ty) {
            (Self::Small(number), _) => number,
            // A narrow type's largest value is a likely index, but may be beyond what the program allows.
            (_, Some(scalar)) if scalar < Scalar::Int => digest & 1,
            _ => digest | 1 << 20,
        }
    }
}
