//! Edits that give a value another type, and when such an edit would be a guess.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Tokens};
use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind as Op;

use super::{Context, Purpose};
use crate::repair::Edit;

impl Context<'_> {
    pub(crate) fn has_double(&self) -> bool {
        self.target.offers("cl_khr_fp64")
    }

    /// Promotes a scalar to `double` on the devices that have that type. A fixed file gets
    /// `1.0 * x`, since a cast would not build on the other devices, which read `1.0` as a `float`.
    pub(crate) fn promote_to_double(&self, expr: Id<Expr>) -> Edit {
        let tokens = self.expr(expr).tokens;
        let is_literal = matches!(self.expr(expr).kind, ExprKind::Constant(_))
            && self.types.is_integer(self.expr(expr).ty)
            && !self.token(self.first_word(tokens)).loc.is_in_macro();
        if self.options.single_precision_constant {
            self.cast(expr, "double")
        } else if self.purpose == Purpose::Driver || is_literal {
            self.convert(expr, Scalar::Double)
        } else if self.operand_text(expr) == self.copy(tokens) {
            let bare = self.without_parentheses(tokens);
            Edit::Either(vec![Edit::wrap(tokens, "1.0 * ", ""), Edit::wrap(bare, "1.0 * (", ")")])
        } else {
            Edit::wrap(tokens, "1.0 * (", ")")
        }
    }

    /// A note on the ambiguity, if the vector `expr` may overflow in its own lanes where C's
    /// promotion to `int` would not.
    pub(crate) fn doubt_about_widening(&self, expr: Id<Expr>) -> Option<String> {
        let operation = self.narrow_overflow(expr)?;
        let (text, bits) =
            (self.copy(self.expr(operation).tokens), 8 * self.lanes(operation)?.0.size());
        Some(format!(
            "`{text}` wraps at {bits} bits as a vector, where C would compute each lane as an `int`; convert its operands or its result to show which is meant"
        ))
    }

    /// Writes `object operator= value` as a plain assignment. `None` if that would repeat an effect.
    pub(crate) fn write_out(
        &self,
        operator: Op,
        object: Id<Expr>,
        value: Id<Expr>,
    ) -> Option<Vec<Edit>> {
        let (tokens, given) = (self.expr(object).tokens, self.expr(value).tokens);
        let (head, text) = (Tokens { start: tokens.start, end: tokens.end + 1 }, self.copy(tokens));
        let mut edits =
            vec![Edit::replace(head, format!("{text} = {text} {}", operator.punctuation()?))];
        if self.operand_text(value) != self.copy(given) {
            edits.push(Edit::wrap(given, "(", ")"));
        }
        self.is_pure(object).then_some(edits)
    }
}
