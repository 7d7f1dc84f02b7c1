//! The parts of a value that are written or not, each on its own: a vector's lanes, or else bytes.

use std::ops::Range;

use clinic_analysis::program::ProgramView;
use clinic_sema::builtins::Effect;
use clinic_sema::tree::ExprKind;
use clinic_sema::types::TypeKind;

use crate::records::{Access, bytes_of_lanes};

pub(super) struct Units {
    /// Of each, in bytes.
    pub(super) size: u64,
    /// A bit for each one that the access is about.
    pub(super) named: u64,
    /// The access is to all of a vector or a structure.
    pub(super) can_have_holes: bool,
}

impl Units {
    /// `None` if there are more than a mask has bits.
    pub(super) fn of_access(program: &ProgramView, access: &Access) -> Option<Self> {
        let (kind, own_type) = (program.types.kind(access.ty), program.expr(access.expr).ty);
        let (size, is_composite) = match (kind, program.effect(access.expr)) {
            (_, Some(Effect::Load(it) | Effect::Store(it))) if it.lanes > 1 => {
                (program.layout(access.ty).size, true)
            }
            (TypeKind::Vector(lane, _), _) => {
                (lane.size().into(), own_type.unqualified() == access.ty.unqualified())
            }
            _ => (1, matches!(kind, TypeKind::Record(_))),
        };
        let is_swizzle = matches!(program.expr(access.expr).kind, ExprKind::Swizzle { .. });
        let units = access.bytes.iter().flat_map(|run| run.start / size..run.end / size);
        (1..=64).contains(&(access.layout.size / size)).then(|| Self {
            size,
            named: units.map(|unit| 1 << unit).sum(),
            can_have_holes: is_composite && !is_swizzle,
        })
    }
}

/// The bytes that a write may set, and whether it sets all of them. A subscript of a vector sets
/// only some.
pub(super) fn written_bytes(program: &ProgramView, access: &Access) -> (Vec<Range<u64>>, bool) {
    let TypeKind::Vector(lane, _) = program.types.kind(access.ty) else {
        return (access.bytes.clone(), true);
    };
    let is_vector = |expr| program.types.is_vector(program.expr(expr).ty);
    match (program.whole(access.expr).filter(|&it| is_vector(it)), program.components(access.expr))
    {
        (None, _) => (access.bytes.clone(), true),
        (_, Some((_, lanes)))
            if matches!(program.expr(access.expr).kind, ExprKind::Swizzle { .. }) =>
        {
            (bytes_of_lanes(&lanes, lane.size().into()), true)
        }
        _ => (access.bytes.clone(), false),
    }
}
