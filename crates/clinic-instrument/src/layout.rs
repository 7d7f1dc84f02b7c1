//! The device's layout of a buffer's elements, where the host's may differ.

use clinic_analysis::ProgramView;
use clinic_sema::types::{Field, Type, TypeKind};
use clinic_syntax::Symbol;
use serde::{Deserialize, Serialize};

/// Of a longer structure, only the first members are listed.
const MOST_MEMBERS: usize = 16;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ElementLayout {
    name: String,
    size: u64,
    /// Where its parts lie.
    parts: String,
}

impl ElementLayout {
    /// `None` unless `ty` is a structure or a vector of three.
    pub(crate) fn of(program: &ProgramView, ty: Type) -> Option<Self> {
        let ty = program.types.innermost_element(ty).unqualified();
        let spell = |ty: Type, name| program.types.declaration(ty, name, program.symbols);
        let member = |field: &Field| {
            let name = if field.name.symbol == Symbol::EMPTY {
                ""
            } else {
                program.name(field.name.symbol)
            };
            let size = program.layout(field.ty).size;
            format!("`{}` takes {size} at offset {}", spell(field.ty, name), field.offset)
        };
        let parts = match program.types.kind(ty) {
            TypeKind::Vector(_, 3) => "a vector of three takes the room of four".to_owned(),
            TypeKind::Record(tag) => {
                let fields = &program.types.tags[tag].fields;
                let listed = fields.iter().take(MOST_MEMBERS).map(member);
                let rest = (fields.len() > MOST_MEMBERS).then(|| "and so on".to_owned());
                listed.chain(rest).collect::<Vec<_>>().join(", ")
            }
            _ => return None,
        };
        let size = program.types.layout(ty).map(|it| it.size).filter(|&size| size > 0)?;
        Some(Self { name: spell(ty, ""), size, parts })
    }

    /// The notes for an overrun of a buffer of so many bytes.
    pub(crate) fn notes(&self, extent: u64) -> [String; 2] {
        let Self { name, size, parts } = self;
        let spare = match extent % size {
            0 => String::new(),
            spare => format!(" and {spare} bytes more"),
        };
        [
            format!("on the device `{name}` has {size} bytes: {parts}"),
            format!(
                "so the buffer holds {} of them{spare}; compare that with the host's type",
                extent / size
            ),
        ]
    }
}
