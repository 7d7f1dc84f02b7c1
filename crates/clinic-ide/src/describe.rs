//! What to say about a name: its declaration, and the facts that the source does not show.

use std::ops::Range;

use clinic_sema::builtins;
use clinic_sema::tree::{Binding, Constant, Expr, Meaning, Storage};
use clinic_sema::types::{Field, TagKind, Type};
use clinic_syntax::{InclusionId, Span, Token, TokenKind, counted};

use crate::resolve::Referent;
use crate::{Kind, View};

/// More would fill the screen.
const MOST_LINES: usize = 24;
const MOST_BYTES: usize = 2000;

pub struct Hover {
    /// The word that this is about.
    pub range: Range<usize>,
    /// In OpenCL C, with facts as comments.
    pub code: String,
}

impl View<'_> {
    pub fn hover(&self, offset: usize) -> Option<Hover> {
        let (range, referent) = self.referent_at(offset)?;
        let name = &self.text()[range.clone()];
        let code = match referent {
            Referent::Declared(binding) => self.declaration(binding) + &self.facts(binding),
            Referent::Member(field) => {
                format!("{}\n// at byte {}", self.member(field), field.offset)
            }
            Referent::Swizzle(expr) => self.spell(expr.ty.unqualified(), name),
            Referent::Builtin(name, call) => self.builtin(name, call),
            Referent::Macro(name, call) => {
                let definition = shortened(&self.macro_definition(name));
                match call.and_then(|call| self.expansion(call)) {
                    Some(text) => format!("{definition}\n\n// expands to\n{}", shortened(&text)),
                    None => definition,
                }
            }
        };
        Some(Hover { range, code })
    }

    pub(crate) fn spell(&self, ty: Type, name: &str) -> String {
        self.unit.types.declaration(ty, name, self.symbols)
    }

    pub(crate) fn member(&self, field: Field) -> String {
        self.spell(field.ty, &self.symbols[field.name.symbol])
    }

    pub(crate) fn declaration(&self, binding: Binding) -> String {
        let (tree, name) = (&self.unit.tree, &self.symbols[binding.symbol]);
        match binding.meaning {
            Meaning::Variable(variable) => {
                let variable = &tree.variables[variable];
                let declared = self.spell(variable.ty, name);
                match variable.value {
                    Some(value) => format!("{declared} = {}", number(tree.constants[value])),
                    None => declared,
                }
            }
            Meaning::Function(function) => self.signature_of(function).label,
            Meaning::Typedef(ty) if self.spell(ty, "") == name => name.to_owned(),
            Meaning::Typedef(ty) => format!("typedef {}", self.spell(ty, name)),
            Meaning::Enumerator(value) => format!("{name} = {}", number(tree.constants[value])),
            Meaning::Tag(tag) => format!("{} {name}", self.unit.types.tags[tag].kind.keyword()),
        }
    }

    pub(crate) fn kind(&self, meaning: Meaning) -> Kind {
        match meaning {
            Meaning::Variable(_) => Kind::Variable,
            Meaning::Function(_) => Kind::Function,
            Meaning::Typedef(_) => Kind::Type,
            Meaning::Enumerator(_) => Kind::Enumerator,
            Meaning::Tag(id) if self.unit.types.tags[id].kind == TagKind::Enum => Kind::Enumeration,
            Meaning::Tag(_) => Kind::Structure,
        }
    }

    /// Sizes matter to the host, which must lay its data out alike.
    fn facts(&self, binding: Binding) -> String {
        let types = &self.unit.types;
        let layout = match binding.meaning {
            Meaning::Typedef(ty) => types.layout(ty),
            Meaning::Tag(tag) => types.tags[tag].layout,
            Meaning::Variable(variable) => match &self.unit.tree.variables[variable] {
                variable if variable.storage == Storage::Parameter => {
                    return "\n// parameter".to_owned();
                }
                variable => types.element(variable.ty).and(types.layout(variable.ty)),
            },
            Meaning::Function(_) | Meaning::Enumerator(_) => None,
        };
        layout.map_or_else(String::new, |layout| {
            format!(
                "\n// {}, aligned to {}",
                counted(layout.size as usize, "byte"),
                layout.alignment
            )
        })
    }

    fn builtin(&self, name: &'static str, call: Option<&Expr>) -> String {
        let needs = builtins::capability(name).map(|capability| format!(", with {capability}"));
        let heading = format!("// built in{}", needs.unwrap_or_default());
        let called = call.and_then(|call| self.called_form(name, call)).map(|form| form.label);
        let forms = self.forms(name).into_iter().map(|form| form.label);
        let others: Vec<_> = forms.filter(|form| Some(form) != called.as_ref()).collect();
        let head = called.unwrap_or_else(|| name.to_owned());
        shortened(&[vec![head, heading], others].concat().join("\n"))
    }

    /// The directive or the option that defines the macro `name`.
    pub(crate) fn macro_definition(&self, name: Token) -> String {
        let map = &self.unit.source.map;
        let position = map.position(name.loc.into());
        let source = &map[position.inclusion].source;
        match source.directive_at(position.range.start) {
            Some(range) if position.inclusion != InclusionId::OPTIONS => {
                source.text()[range].trim().to_owned()
            }
            _ => format!(
                "-D {}",
                source.text()[position.range.start..].split(" -").next().unwrap_or_default()
            ),
        }
    }

    /// What the call of a macro in this file's own text becomes, a statement a line.
    fn expansion(&self, call: Span) -> Option<String> {
        let source = &self.unit.source;
        let is_inside = |token: &&Token| {
            token.kind != TokenKind::End
                && (call.first..=call.last).contains(&source.map.outermost(token.loc))
        };
        // From the end, where the file being edited usually is.
        let earlier = source.tokens.iter().rev().skip_while(|token| !is_inside(token));
        let tokens: Vec<_> = earlier.take_while(is_inside).collect();
        let (mut text, mut parentheses) = (String::new(), 0);
        for token in tokens.into_iter().rev() {
            if token.follows_space() && !text.is_empty() && !text.ends_with('\n') {
                text.push(' ');
            }
            text.push_str(token.spelling(self.symbols));
            match token.kind {
                TokenKind::OpenParen => parentheses += 1,
                TokenKind::CloseParen => parentheses -= 1,
                TokenKind::Semicolon if parentheses == 0 => text.push('\n'),
                _ => {}
            }
        }
        (!text.is_empty()).then_some(text)
    }
}

fn number(constant: Constant) -> String {
    match constant {
        Constant::Integer(value) => value.to_string(),
        Constant::Float(value) => format!("{value:?}"),
    }
}

fn shortened(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(MOST_BYTES)];
    let kept = kept.lines().take(MOST_LINES).collect::<Vec<_>>().join("\n");
    let is_whole = text.len() <= MOST_BYTES && text.lines().count() <= MOST_LINES;
    if is_whole { kept } else { kept + "\n// and more" }
}
