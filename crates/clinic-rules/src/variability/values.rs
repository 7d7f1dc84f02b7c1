//! Tells the range analysis what may differ in other builds, so that a range or a conversion which
//! a repair depends on holds in all of them.

use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Formula};
use clinic_sema::tree::{Expr, ExprKind, Tokens, Variable};

use super::mentions::Usage;
use super::{Aspect, Variation};
use crate::context::{Context, Purpose};

impl Context<'_> {
    /// Whether `expr` may have any value of its type in another build, whatever it has in this one.
    pub(crate) fn has_varying_value(&self, expr: Id<Expr>) -> bool {
        use ExprKind::{BuiltinCall, Cast, Constant, Convert, Variable, Vector};
        let Expr { kind, tokens, .. } = self.expr(expr);
        // Any other operation varies only through its operands.
        let is_source = match kind {
            BuiltinCall(..) => {
                matches!(self.tree.effect(expr), Some(Effect::Pure(Formula::Convert { .. })))
            }
            Cast(_) | Constant(_) | Convert(_) | Variable(_) | Vector(_) => true,
            _ => false,
        };
        is_source && self.variation(tokens, Aspect::Type).is_some()
    }

    /// Whether text that this build does not see may change `variable`.
    pub(crate) fn has_unseen_writes(&self, variable: Id<Variable>) -> bool {
        if self.purpose == Purpose::Driver {
            return false;
        }
        let name = self.tree.variables[variable].name;
        let scope = self.function_at(name.token).and_then(|function| self.definition(function));
        let mentions = self.mentions().reaching(self.name(name.symbol)).into_iter();
        let writes = mentions.filter(|mention| {
            matches!(mention.usage, Usage::Access { is_write: true, .. } | Usage::Other)
        });
        { writes }.any(|write| scope.is_none_or(|scope| self.holds(scope, write.at)))
    }

    /// Why a build may have the token `user` and lack the word at `token`.
    pub(crate) fn varying_presence(&self, token: u32, user: u32) -> Option<Variation> {
        let cause = self.absence(self.site(token), self.site(user))?;
        Some(Variation { word: self.spelling(token).to_owned(), cause })
    }

    /// Why what is declared at the token `name` may have other text among `tokens` in another build.
    pub(crate) fn varying_text(&self, name: u32, tokens: Tokens) -> Option<Variation> {
        Some(Variation {
            word: self.spelling(name).to_owned(),
            cause: self.condition_within(tokens)?,
        })
    }

    /// Whether a build may have the token `user` and lack `token`.
    pub(crate) fn may_be_absent(&self, token: u32, user: u32) -> bool {
        self.purpose != Purpose::Driver && self.absence(self.site(token), self.site(user)).is_some()
    }

    /// Whether what takes the value of `expr` may have another type in another build.
    pub(crate) fn has_varying_consumer(&self, expr: Id<Expr>) -> bool {
        let consumers = || self.typing_context(self.expr(expr).tokens).into_iter();
        self.purpose != Purpose::Driver
            && consumers().any(|tokens| self.variation(tokens, Aspect::Type).is_some())
    }

    /// The tokens that decide what the expression at `tokens` is converted to: the operation or the
    /// call that it is in, or else what it initializes or is returned from.
    pub(super) fn typing_context(&self, tokens: Tokens) -> Vec<Tokens> {
        let is_more = |expr: &Expr| {
            !matches!(
                expr.kind,
                ExprKind::Unary(..) | ExprKind::Initializer(_) | ExprKind::Convert(_)
            ) && self.without_parentheses(expr.tokens) != self.without_parentheses(tokens)
        };
        if let Some(operation) = self.expressions_around(tokens).find(is_more) {
            return vec![operation.tokens];
        }
        let whole = self.expressions_around(tokens).last().map_or(tokens, |expr| expr.tokens);
        [tokens].into_iter().chain(self.receiver(whole.start).map(Tokens::from)).collect()
    }

    /// The name of the variable that is initialized with the value at `token`, or of the function that
    /// returns it. By the tokens, since a mistake may have cost the tree its initializer.
    fn receiver(&self, token: u32) -> Option<u32> {
        let mut statement = (0..token).rev().take_while(|&it| self.spelling(it) != ";");
        statement.find_map(|earlier| match self.declarator_at(earlier) {
            Some(declarator) if self.spelling(declarator.tokens.end) == "=" => Some(earlier),
            _ if self.spelling(earlier) == "return" => {
                Some(self.tree.functions[self.function_at(earlier)?].name.token)
            }
            _ => None,
        })
    }
}
