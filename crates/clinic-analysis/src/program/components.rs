//! The components that a swizzle picks from a vector.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind};

use super::ProgramView;

impl ProgramView<'_> {
    /// The vector under a chain of swizzles, and the components that the chain picks from it.
    pub fn components(&self, swizzle: Id<Expr>) -> Option<(Id<Expr>, Vec<u8>)> {
        let (mut vector, mut names) = (swizzle, Vec::new());
        while let ExprKind::Swizzle { vector: inner, name, .. } = self.expr(vector).kind {
            names.push(self.name(name));
            vector = inner;
        }
        let all = Vec::from_iter(0..self.types.lanes(self.expr(vector).ty)?.1);
        Some((vector, names.iter().rev().try_fold(all, |from, name| pick(name, &from))?))
    }
}

/// Those of `components` that the swizzle `name` picks. `None` if it names a vector's padding.
pub fn pick(name: &str, components: &[u8]) -> Option<Vec<u8>> {
    let half = components.len().div_ceil(2);
    let places: Option<Vec<usize>> = match (name, name.strip_prefix(['s', 'S'])) {
        ("lo", _) => Some((0..half).collect()),
        ("hi", _) => Some((half..2 * half).collect()),
        ("even", _) => Some((0..half).map(|pair| 2 * pair).collect()),
        ("odd", _) => Some((0..half).map(|pair| 2 * pair + 1).collect()),
        (_, Some(digits)) => digits.chars().map(|it| Some(it.to_digit(16)? as usize)).collect(),
        _ => name.chars().map(|letter| "xyzw".find(letter).or("rgba".find(letter))).collect(),
    };
    places?.into_iter().map(|place| components.get(place).copied()).collect()
}
