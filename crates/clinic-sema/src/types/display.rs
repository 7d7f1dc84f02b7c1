//! Types as a person would write them.

use clinic_syntax::{Interner, Symbol};

use super::{LANES, Qualifiers, Scalar, Signature, Space, Type, TypeKind, Types};

/// Longer spellings are cut short: typedefs can describe a type of exponential length.
const LONGEST: usize = 400;

impl Types {
    /// The declaration of `name` with type `ty`; with an empty name, the type alone.
    pub fn declaration(&self, ty: Type, name: &str, symbols: &Interner) -> String {
        self.spell(ty, name.to_owned(), symbols, LONGEST)
    }

    fn spell(
        &self,
        mut ty: Type,
        mut declarator: String,
        symbols: &Interner,
        room: usize,
    ) -> String {
        let bracket = |declarator: String| {
            if declarator.starts_with('*') { format!("({declarator})") } else { declarator }
        };
        let base = loop {
            if declarator.len() >= room {
                break "...".to_owned();
            }
            (declarator, ty) = match self.kind(ty) {
                TypeKind::Pointer(pointee) => {
                    (format!("*{}{declarator}", qualifiers(ty)).trim_end().to_owned(), pointee)
                }
                TypeKind::Array(element, length) => {
                    let length = length.map(|length| length.to_string()).unwrap_or_default();
                    (format!("{}[{length}]", bracket(declarator)), element.with(ty.qualifiers()))
                }
                kind @ (TypeKind::Function(id) | TypeKind::Block(id)) => {
                    let head = if kind == TypeKind::Block(id) {
                        format!("(^{declarator})")
                    } else {
                        bracket(declarator)
                    };
                    let signature = &self.signatures[id];
                    (
                        format!("{head}({})", self.parameters(signature, symbols, room / 2)),
                        signature.result,
                    )
                }
                TypeKind::Error => break "?".to_owned(),
                TypeKind::Void => break "void".to_owned(),
                TypeKind::Scalar(scalar) => break scalar.name().to_owned(),
                TypeKind::Vector(element, lanes)
                    if Scalar::ELEMENTS.contains(&element) && LANES.contains(&lanes) =>
                {
                    break format!("{}{lanes}", element.name());
                }
                TypeKind::Vector(element, lanes) => {
                    break format!("{} __attribute__((ext_vector_type({lanes})))", element.name());
                }
                TypeKind::Enum(tag) | TypeKind::Record(tag) => {
                    let tag = &self.tags[tag];
                    break match (tag.name.symbol, tag.alias) {
                        (Symbol::EMPTY, Some(alias)) => symbols[alias].to_owned(),
                        (Symbol::EMPTY, None) => format!("{} {{...}}", tag.kind.keyword()),
                        (name, _) => format!("{} {}", tag.kind.keyword(), &symbols[name]),
                    };
                }
                TypeKind::Image(image, access) => {
                    break format!("{} {}", access.name(), image.name());
                }
                TypeKind::Pipe(packet, access) => {
                    break format!(
                        "{} pipe {}",
                        access.name(),
                        self.spell(packet, String::new(), symbols, room / 2)
                    );
                }
                TypeKind::Atomic(value) => {
                    break format!(
                        "atomic_{}",
                        self.spell(value, String::new(), symbols, room / 2)
                    );
                }
                TypeKind::Opaque(opaque) => break opaque.name().to_owned(),
            };
        };
        let gap = if declarator.is_empty() || declarator.starts_with('[') { "" } else { " " };
        format!("{}{base}{gap}{declarator}", qualifiers(ty))
    }

    fn parameters(&self, signature: &Signature, symbols: &Interner, room: usize) -> String {
        let mut text = String::new();
        for &parameter in &signature.parameters {
            let left = room.saturating_sub(text.len());
            text += if text.is_empty() { "" } else { ", " };
            text += &self.spell(parameter, String::new(), symbols, left);
            if left == 0 {
                break;
            }
        }
        text + if signature.is_variadic { ", ..." } else { "" }
    }
}

/// Each qualifier with a space after it. The spaces that people leave unsaid are left out.
fn qualifiers(ty: Type) -> String {
    let space = ty.space().filter(|space| !space.is_implied()).map(Space::name);
    let flags = [
        (Qualifiers::CONST, "const"),
        (Qualifiers::VOLATILE, "volatile"),
        (Qualifiers::RESTRICT, "restrict"),
    ];
    let flags =
        flags.into_iter().filter(|&(flag, _)| ty.qualifiers().contains(flag)).map(|(_, word)| word);
    space.into_iter().chain(flags).flat_map(|word| [word, " "]).collect()
}
