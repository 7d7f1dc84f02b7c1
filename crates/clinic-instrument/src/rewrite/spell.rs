//! Types and addresses in the text that is added.

use clinic_sema::Id;
use clinic_sema::types::{Qualifiers, Space, Tag, Type, TypeKind};
use clinic_syntax::{Symbol, TokenKind};

use super::Rewriter;
use crate::program::space;

/// The name to declare for [`opaque`].
pub(super) const OPAQUE: &str = "__clinic_opaque __clinic_hidden";

/// What goes before and after a value to hide it from the optimiser, where `runtime/state.cl` says
/// that this is needed.
pub(super) fn opaque(declaration: &str) -> (String, &'static str) {
    (format!("({{ {declaration} = ("), "); __clinic_hidden; })")
}

impl Rewriter<'_> {
    /// Declares `name` as a private variable for a value of type `ty`.
    pub(super) fn declare(&mut self, ty: Type, name: &str) -> String {
        self.spell(ty.unqualified(), name.to_owned())
    }

    /// Declares `name` as a pointer to `pointee`.
    pub(super) fn declare_pointer(&mut self, pointee: Type, name: &str) -> String {
        self.spell(pointee.with(space(pointee)), format!("*{name}"))
    }

    fn spell(&mut self, ty: Type, declarator: String) -> String {
        let types = self.program.types;
        let flags = [(Qualifiers::CONST, "const "), (Qualifiers::VOLATILE, "volatile ")];
        let flags = flags.into_iter().filter(|&(flag, _)| ty.qualifiers().contains(flag));
        let mut qualifiers: String = flags.map(|(_, word)| word).collect();
        if let Some(space) = ty.space().filter(|&space| space != Space::Generic) {
            qualifiers = format!("{} {qualifiers}", space.name());
        }
        let base = match types.kind(ty) {
            TypeKind::Pointer(pointee) => {
                return self.spell(pointee, format!("*{qualifiers}{declarator}"));
            }
            TypeKind::Array(element, length) => {
                let length = length.map(|length| length.to_string()).unwrap_or_default();
                return self
                    .spell(element.with(ty.qualifiers()), format!("({declarator})[{length}]"));
            }
            TypeKind::Enum(tag) => types.tags[tag].integer.name().to_owned(),
            TypeKind::Record(tag) => self.tag(tag),
            _ => types.declaration(ty.unqualified(), "", self.program.symbols),
        };
        format!("{qualifiers}{base} {declarator}")
    }

    /// A structure without a name gets one, since its typedef may be hidden or missing.
    fn tag(&mut self, tag: Id<Tag>) -> String {
        let Tag { kind, name, .. } = self.program.types.tags[tag];
        if name.symbol != Symbol::EMPTY {
            return format!("{} {}", kind.keyword(), self.program.text(name.symbol));
        }
        let given = format!("__clinic_tag{}", name.token);
        if self.named_tags.insert(name.token) {
            self.edits.wrap(self.program.next(name.token, TokenKind::OpenBrace).into(), &given, "");
        }
        format!("{} {given}", kind.keyword())
    }

    pub(super) fn is_record(&self, ty: Type) -> bool {
        matches!(self.program.types.kind(ty), TypeKind::Record(_))
    }

    /// Whether a variable can hold a copy of such an object.
    pub(super) fn is_value(&self, ty: Type) -> bool {
        use TypeKind::{Enum, Pointer, Record, Scalar, Vector};
        matches!(
            self.program.types.kind(ty),
            Scalar(_) | Vector(..) | Enum(_) | Record(_) | Pointer(_)
        )
    }

    pub(super) fn zero(&mut self, ty: Type) -> String {
        let zero = if self.is_record(ty) { "{}" } else { "0" };
        format!("(({}){zero})", self.declare(ty, ""))
    }

    /// The number in `pointer`, which points into `space`.
    pub(super) fn address(&self, pointer: &str, space: Space) -> String {
        let widened =
            if self.plan.pointers.is_widened(space) { "(const volatile void *)" } else { "" };
        format!("(ulong)(size_t){widened}({pointer})")
    }
}
