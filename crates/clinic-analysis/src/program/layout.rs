//! Sizes and offsets, for whoever needs an answer even where the type has none.

use std::ops::Range;

use clinic_sema::Id;
use clinic_sema::tree::Expr;
use clinic_sema::types::{Layout, TagKind, Type, TypeKind};
use clinic_syntax::Symbol;
use clinic_syntax::limits::with_stack;

use super::ProgramView;

impl ProgramView<'_> {
    /// A type without a size counts as a byte, as `void` does in pointer arithmetic.
    #[inline]
    pub fn layout(&self, ty: Type) -> Layout {
        match self.types.kind(ty) {
            TypeKind::Scalar(scalar) => {
                Layout { size: scalar.size().into(), alignment: scalar.size() }
            }
            _ => self.layout_of_other(ty),
        }
    }

    fn layout_of_other(&self, ty: Type) -> Layout {
        let flexible = || Some(Layout { size: 1, ..self.types.layout(self.types.element(ty)?)? });
        self.types.layout(ty).or_else(flexible).unwrap_or(Layout { size: 1, alignment: 1 })
    }

    /// The bytes of a structure that lie between and after its members, and theirs.
    pub fn padding(&self, ty: Type) -> Vec<Range<u64>> {
        let TypeKind::Record(tag) = self.types.kind(ty) else { return Vec::new() };
        let (tag, mut gaps, mut end) = (&self.types.tags[tag], Vec::new(), 0);
        for field in &tag.fields {
            let size = self.layout(field.ty).size;
            let inner = with_stack(|| self.padding(field.ty)).into_iter();
            gaps.extend(inner.map(|gap| field.offset + gap.start..field.offset + gap.end));
            gaps.push(end..field.offset);
            let has_three_lanes = matches!(self.types.lanes(field.ty), Some((_, 3)));
            end = field.offset + if has_three_lanes { size / 4 * 3 } else { size };
        }
        gaps.push(end..self.layout(ty).size);
        gaps.retain(|gap| tag.kind == TagKind::Struct && !gap.is_empty());
        gaps
    }

    pub fn member_offset(&self, record: Id<Expr>, name: Symbol) -> u64 {
        match self.types.kind(self.expr(record).ty) {
            TypeKind::Record(tag) => {
                self.types.tags[tag].members.get(&name).map_or(0, |member| member.offset)
            }
            _ => 0,
        }
    }
}

/// The largest power of two that divides `bytes`.
pub fn alignment_of(bytes: u64) -> u32 {
    1 << bytes.trailing_zeros().min(16)
}
