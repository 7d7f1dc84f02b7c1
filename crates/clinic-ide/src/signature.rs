//! The signatures of functions and macros, and the call that the cursor is in.

use std::ops::Range;

use clinic_sema::tree::{Expr, ExprKind, Function, Meaning};
use clinic_sema::types::{self, LANES, Type, TypeKind, Types};
use clinic_sema::{Id, builtins};

use crate::View;
use crate::resolve::Referent;

#[derive(Clone, PartialEq, Eq)]
pub struct Signature {
    pub label: String,
    /// Where each parameter lies in the label.
    pub parameters: Vec<Range<usize>>,
}

pub struct Call {
    pub signatures: Vec<Signature>,
    /// The index of the argument that the cursor is in.
    pub argument: usize,
}

impl Signature {
    fn new(head: &str, parameters: impl IntoIterator<Item = String>) -> Self {
        let (mut label, mut ranges) = (format!("{head}("), Vec::new());
        for parameter in parameters {
            label += if ranges.is_empty() { "" } else { ", " };
            ranges.push(label.len()..label.len() + parameter.len());
            label += &parameter;
        }
        Self { label: label + ")", parameters: ranges }
    }

    /// From a `#define` or a `-D`.
    fn of_macro(name: &str, definition: &str) -> Option<Self> {
        let (_, rest) = definition.split_once(&format!("{name}("))?;
        let parameters = rest.split_once(')')?.0.split(',');
        let is_blank = |character: char| character.is_whitespace() || character == '\\';
        Some(Self::new(
            name,
            parameters.map(|parameter| parameter.trim_matches(is_blank).to_owned()),
        ))
    }
}

impl View<'_> {
    /// The innermost call whose arguments are being typed at `offset`.
    pub fn call_at(&self, offset: usize) -> Option<Call> {
        let before: Vec<_> =
            self.typed_up_to(offset).filter(|range| range.start < offset).collect();
        let (mut depth, mut argument) = (0, 0);
        for pair in before.windows(2).rev() {
            match &self.text()[pair[1].clone()] {
                ";" | "{" | "}" => break,
                ")" | "]" => depth += 1,
                "(" | "[" if depth > 0 => depth -= 1,
                "," if depth == 0 => argument += 1,
                "(" if let signatures @ [_, ..] = &self.signatures_at(pair[0].start)[..] => {
                    return Some(Call { signatures: signatures.to_vec(), argument });
                }
                "(" | "[" => argument = 0,
                _ => {}
            }
        }
        None
    }

    /// Those of the function or macro whose name begins at `offset`.
    fn signatures_at(&self, offset: usize) -> Vec<Signature> {
        match self.referent_at(offset).filter(|(word, _)| word.start == offset) {
            Some((_, Referent::Builtin(name, _))) => self.forms(name),
            Some((_, Referent::Declared(binding)))
                if let Meaning::Function(latest) = binding.meaning =>
            {
                self.overloads(latest).map(|function| self.signature_of(function)).collect()
            }
            Some((word, Referent::Macro(name, _))) => Vec::from_iter(Signature::of_macro(
                &self.text()[word],
                &self.macro_definition(name),
            )),
            _ => Vec::new(),
        }
    }

    pub(crate) fn signature_of(&self, function: Id<Function>) -> Signature {
        let (tree, types) = (&self.unit.tree, &self.unit.types);
        let function = &tree.functions[function];
        let result = match types.kind(function.ty) {
            TypeKind::Function(signature) => types.signatures[signature].result,
            _ => Type::ERROR,
        };
        let head = self.spell(result, &self.symbols[function.name.symbol]);
        let parameters = tree.variable_lists[function.parameters].iter().map(|&parameter| {
            let parameter = &tree.variables[parameter];
            self.spell(parameter.ty, &self.symbols[parameter.name.symbol])
        });
        Signature::new(
            &if function.is_kernel { format!("__kernel {head}") } else { head },
            parameters,
        )
    }

    /// The form of a built-in function that `call` has chosen.
    pub(crate) fn called_form(&self, name: &str, call: &Expr) -> Option<Signature> {
        let (tree, ExprKind::BuiltinCall(_, arguments)) = (&self.unit.tree, call.kind) else {
            return None;
        };
        let arguments = tree.expression_lists[arguments].iter();
        let parameters =
            arguments.map(|&argument| self.spell(tree.expressions[argument].ty.unqualified(), ""));
        Some(Signature::new(&self.spell(call.ty, name), parameters))
    }

    /// The forms of a built-in function. As in the specification, `floatn` stands for every width.
    pub(crate) fn forms(&self, name: &'static str) -> Vec<Signature> {
        if let Some(result) = name.strip_prefix("as_") {
            let parameter = "any scalar or vector of the same size".to_owned();
            return vec![Signature::new(&format!("{result} {name}"), [parameter])];
        }
        let (table, types) = builtins::table(self.target, self.options, [name]);
        let written = |width: Option<u8>, form: Id<types::Signature>| {
            let form = &types.signatures[form];
            let spell = |ty, name| self.spell_with_width(&types, ty, name, width);
            let parameters = form.parameters.iter().map(|&parameter| spell(parameter, ""));
            Signature::new(
                &spell(form.result, name),
                parameters.chain(form.is_variadic.then(|| "...".to_owned())),
            )
        };
        let widths = &LANES[1..];
        let general: Vec<Vec<_>> = (widths.iter())
            .map(|&width| table.iter().map(|&(_, form)| written(Some(width), form)).collect())
            .collect();
        let mut forms = Vec::new();
        for (index, &(_, form)) in table.iter().enumerate() {
            let exact = written(None, form);
            let is_in_all =
                |one: &&Signature| **one != exact && general.iter().all(|all| all.contains(one));
            let shown =
                general.iter().map(|of_width| &of_width[index]).find(is_in_all).unwrap_or(&exact);
            if !forms.contains(shown) {
                forms.push(shown.clone());
            }
        }
        forms
    }

    /// Writes `n` for the lanes of a vector of that `width`.
    fn spell_with_width(&self, types: &Types, ty: Type, name: &str, width: Option<u8>) -> String {
        let text = types.declaration(ty, name, self.symbols);
        match types.kind(types.pointee(ty).unwrap_or(ty)) {
            TypeKind::Vector(_, lanes) if Some(lanes) == width => {
                text.replacen(&lanes.to_string(), "n", 1)
            }
            _ => text,
        }
    }
}
