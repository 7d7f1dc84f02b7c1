//! Moves a declaration to a wider scope, where its words must mean what they did.

use clinic_sema::Id;
use clinic_sema::tree::{Binding, Constant, Meaning, Tokens, Variable};
use clinic_sema::types::Type;
use clinic_syntax::{Keyword, TokenKind};

use super::Context;
use crate::repair::Edit;

impl Context<'_> {
    /// Moves the declaration of `variable` to before the token `destination`, with `changes` to its
    /// tokens. It gets a new name if its own means something else within `scope`.
    pub(crate) fn move_declaration(
        &self,
        variable: Id<Variable>,
        mut changes: Vec<(u32, String)>,
        scope: Tokens,
        (destination, gap): (u32, &str),
    ) -> Option<Vec<Edit>> {
        let name = self.tree.variables[variable].name;
        let whole = self.whole_declaration(self.declarator(name)?);
        let mut edits = vec![Edit::remove(whole)];
        if let Some(new_name) = self.name_for_wider_scope(variable, scope) {
            let uses = self.uses(variable).into_iter().filter(|&(_, token)| !whole.contains(token));
            edits.extend(uses.map(|(_, token)| Edit::replace(token, &new_name)));
            changes.push((name.token, new_name));
        }
        let text = self.declaration_for(destination, variable, whole, changes)?;
        edits.push(Edit::before(destination, text + gap));
        Some(edits)
    }

    /// The `tokens` of the declaration of `variable`, with `changes`, as text that means the same
    /// before the token `destination`. `None` if it uses a name that is out of scope there and
    /// cannot be spelt otherwise.
    pub(crate) fn declaration_for(
        &self,
        destination: u32,
        variable: Id<Variable>,
        tokens: Tokens,
        mut changes: Vec<(u32, String)>,
    ) -> Option<String> {
        for index in tokens.indices() {
            let is_out_of_reach = |binding: &&Binding| {
                binding
                    .token
                    .is_some_and(|declared| (destination..tokens.start).contains(&declared))
            };
            let Some(binding) = self.binding_at(index).filter(is_out_of_reach) else { continue };
            let Some(text) = self.stand_in(binding.meaning) else {
                return self.declaration_by_type(variable, tokens, &changes);
            };
            // A change may have put an address space before the word.
            match changes.iter_mut().find(|(token, _)| *token == index) {
                Some((_, changed)) => {
                    *changed = changed.strip_suffix(self.spelling(index))?.to_owned() + &text
                }
                None => changes.push((index, text)),
            }
        }
        changes.sort();
        Some(match self.has_unstable_macros(tokens, destination) {
            true => self.fully_expanded(tokens, &changes),
            false => self.copy_with(tokens, &changes),
        })
    }

    /// What the name at `index` means, if it is one and not that of a member.
    pub(crate) fn binding_at(&self, index: u32) -> Option<&Binding> {
        let (token, before) = (self.token(index), self.token(index.saturating_sub(1)));
        if token.kind != TokenKind::Identifier
            || matches!(before.kind, TokenKind::Dot | TokenKind::Arrow)
        {
            return None;
        }
        let is_tag =
            matches!(before.keyword(), Some(Keyword::Struct | Keyword::Union | Keyword::Enum));
        let bindings = self.bindings_of(token.symbol);
        let earlier = &bindings[..bindings.partition_point(|it| it.token <= Some(index))];
        earlier.iter().rfind(|binding| {
            binding.end.is_none_or(|end| index < end)
                && matches!(binding.meaning, Meaning::Tag(_)) == is_tag
        })
    }

    /// Spells a named constant or an arithmetic typedef without its name.
    fn stand_in(&self, meaning: Meaning) -> Option<String> {
        let (value, ty) = match meaning {
            Meaning::Typedef(ty) => {
                return self.types.lanes(ty).map(|_| self.types.declaration(ty, "", self.symbols));
            }
            Meaning::Enumerator(value) => (value, Type::INT),
            Meaning::Variable(variable) => {
                let Variable { value, ty, .. } = self.tree.variables[variable];
                (value?, ty.unqualified())
            }
            Meaning::Function(_) | Meaning::Tag(_) => return None,
        };
        match self.tree.constants[value] {
            Constant::Integer(value @ 0..) if ty == Type::INT => Some(value.to_string()),
            Constant::Integer(value) => Some(format!("(({}){value})", self.show(ty))),
            Constant::Float(value) if !value.is_finite() => None,
            Constant::Float(value) if ty == Type::FLOAT => Some(format!("({:?}f)", value as f32)),
            Constant::Float(value) => Some(format!("({value:?})")),
        }
    }

    /// The declaration written anew, for a variable that holds numbers and has no initializer.
    fn declaration_by_type(
        &self,
        variable: Id<Variable>,
        tokens: Tokens,
        changes: &[(u32, String)],
    ) -> Option<String> {
        let Variable { name, ty, initializer, .. } = self.tree.variables[variable];
        self.types.lanes(self.types.innermost_element(ty)).filter(|_| initializer.is_none())?;
        let renamed = changes.iter().find(|(token, _)| *token == name.token);
        let name = renamed.map_or(self.name(name.symbol), |(_, new)| new);
        let end = if self.token(tokens.end - 1).kind == TokenKind::Semicolon { ";" } else { "" };
        Some(self.types.declaration(ty, name, self.symbols) + end)
    }

    /// A new name for `variable`, if anything else in `scope` has its present one.
    pub(crate) fn name_for_wider_scope(
        &self,
        variable: Id<Variable>,
        scope: Tokens,
    ) -> Option<String> {
        let symbol = self.tree.variables[variable].name.symbol;
        let is_builtin = clinic_sema::builtins::is_listed(self.name(symbol));
        // Skipped text outside the variable's present scope may use the name for something else.
        let is_captured = || {
            let declared = self.tree.variables[variable].name.token;
            let end = self.binding_at(declared).and_then(|it| it.end).unwrap_or(scope.end);
            [
                Tokens { end: declared + 1, ..scope },
                Tokens { start: end.min(scope.end) - 1, ..scope },
            ]
            .into_iter()
            .any(|outside| self.has_unseen_uses_in(symbol, outside))
        };
        (is_builtin
            || self.occurrences(symbol, scope).len() > 1 + self.uses(variable).len()
            || is_captured())
        .then(|| self.new_name(self.name(symbol)))
    }

    pub(crate) fn whole_program(&self) -> Tokens {
        Tokens { start: 0, end: self.unit.source.tokens.len() as u32 - 1 }
    }
}
