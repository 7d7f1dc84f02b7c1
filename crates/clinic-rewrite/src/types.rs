//! Types in the text that is added. They are spelt without typedefs, which may be hidden.

use clinic_analysis::program::{ProgramView, space};
use clinic_sema::Id;
use clinic_sema::tree::Tokens;
use clinic_sema::types::{Qualifiers, Space, Tag, Type, TypeKind};
use clinic_syntax::{Symbol, TokenKind};

use crate::Editor;

/// Whether a variable can hold a copy of an object of type `ty`.
pub fn is_value(program: &ProgramView, ty: Type) -> bool {
    use TypeKind::{Enum, Pointer, Record, Scalar, Vector};
    matches!(program.types.kind(ty), Scalar(_) | Vector(..) | Enum(_) | Record(_) | Pointer(_))
}

impl Editor<'_> {
    /// Declares `name` as a private variable for a value of type `ty`.
    pub fn declare(&mut self, ty: Type, name: &str) -> String {
        self.spell(ty.unqualified(), name.to_owned())
    }

    /// Declares `name` as a pointer to `pointee`.
    pub fn declare_pointer(&mut self, pointee: Type, name: &str) -> String {
        self.spell(pointee.with(space(pointee)), format!("*{name}"))
    }

    /// An expression of type `ty` whose bytes are all zero.
    pub fn zero(&mut self, ty: Type) -> String {
        let is_record = matches!(self.program.types.kind(ty), TypeKind::Record(_));
        format!("(({}){})", self.declare(ty, ""), if is_record { "{}" } else { "0" })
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

    /// An anonymous structure is given a tag where it is defined.
    fn tag(&mut self, tag: Id<Tag>) -> String {
        let Tag { kind, name, .. } = self.program.types.tags[tag];
        if name.symbol != Symbol::EMPTY {
            return format!("{} {}", kind.keyword(), self.program.name(name.symbol));
        }
        let given = format!("__clinic_tag{}", name.token);
        if self.tagged.insert(name.token) {
            self.wrap(
                Tokens::from(self.program.next(name.token, TokenKind::OpenBrace)),
                &given,
                "",
            );
        }
        format!("{} {given}", kind.keyword())
    }
}
