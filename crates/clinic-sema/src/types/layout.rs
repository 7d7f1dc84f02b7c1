//! Sizes and alignments.

use super::{Field, Opaque, TagKind, Type, TypeKind, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub size: u64,
    pub alignment: u32,
}

/// What attributes and `#pragma pack` ask of a member or a structure.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Packing {
    pub(crate) is_packed: bool,
    pub(crate) aligned: Option<u32>,
}

impl Layout {
    fn natural(size: u32) -> Self {
        Self { size: size.into(), alignment: size }
    }
}

impl Types {
    /// `None` for an incomplete type.
    pub fn layout(&self, ty: Type) -> Option<Layout> {
        Some(match self.kind(ty) {
            TypeKind::Void | TypeKind::Function(_) | TypeKind::Array(_, None) => return None,
            TypeKind::Error => Layout::natural(1),
            TypeKind::Scalar(scalar) => Layout::natural(scalar.size()),
            TypeKind::Vector(element, lanes) => {
                Layout::natural(element.size() * u32::from(lanes).next_power_of_two())
            }
            TypeKind::Enum(tag) | TypeKind::Record(tag) => self.tags[tag].layout?,
            TypeKind::Array(element, Some(length)) => {
                let element = self.layout(element)?;
                Layout { size: element.size.saturating_mul(length.into()), ..element }
            }
            TypeKind::Atomic(value) => self.layout(value)?,
            // The number of dimensions, and three sizes for each of offset, global and local range.
            TypeKind::Opaque(Opaque::NdRange) => {
                Layout { size: u64::from(self.pointer_size) * 10, alignment: self.pointer_size }
            }
            TypeKind::Pointer(_)
            | TypeKind::Block(_)
            | TypeKind::Image(..)
            | TypeKind::Pipe(..)
            | TypeKind::Opaque(_) => Layout::natural(self.pointer_size),
        })
    }

    #[inline]
    pub fn is_complete(&self, ty: Type) -> bool {
        match self.kind(ty) {
            TypeKind::Void | TypeKind::Function(_) | TypeKind::Array(_, None) => false,
            TypeKind::Enum(tag) | TypeKind::Record(tag) => self.tags[tag].layout.is_some(),
            _ => true,
        }
    }

    /// Gives each field its offset. `cap` is the largest alignment that `#pragma pack` allows.
    pub(crate) fn lay_out(
        &self,
        kind: TagKind,
        fields: &mut [Field],
        packing: Packing,
        cap: Option<u32>,
    ) -> Layout {
        let round_up = |size: u64, alignment: u32| {
            size.checked_next_multiple_of(alignment.into()).unwrap_or(size)
        };
        let mut whole = Layout { size: 0, alignment: packing.aligned.unwrap_or(1) };
        for field in fields {
            // A flexible array adds alignment and no size.
            let flexible = || {
                self.layout(self.element(field.ty)?).map(|element| Layout { size: 0, ..element })
            };
            let Some(own) = self.layout(field.ty).or_else(flexible) else { continue };
            let natural = if packing.is_packed || field.packing.is_packed {
                1
            } else {
                field.type_alignment.unwrap_or(own.alignment)
            };
            let alignment =
                natural.max(field.packing.aligned.unwrap_or(1)).min(cap.unwrap_or(u32::MAX));
            field.offset = if kind == TagKind::Union { 0 } else { round_up(whole.size, alignment) };
            whole.size = whole.size.max(field.offset.saturating_add(own.size));
            whole.alignment = whole.alignment.max(alignment);
        }
        Layout { size: round_up(whole.size, whole.alignment), ..whole }
    }
}
