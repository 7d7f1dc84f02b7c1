//! Copies of the program's text, and the edits that cast or convert an expression.

use clinic_sema::Id;
use clinic_sema::tree::{Constant, Expr, ExprKind, Tokens};
use clinic_sema::types::{Scalar, Type};
use clinic_syntax::{InclusionId, Position, TokenKind};

use super::{Context, Purpose};
use crate::repair::Edit;
use crate::repair::print::{Kept, print};
use crate::variability::Aspect;

impl Context<'_> {
    /// The text of `tokens` as it is typed, if it stands on its own in a file, else their expansion.
    pub(crate) fn copy(&self, tokens: Tokens) -> String {
        self.copy_with(tokens, &[])
    }

    /// The same with other text for some tokens, which are in order.
    pub(crate) fn copy_with(&self, tokens: Tokens, changes: &[(u32, String)]) -> String {
        let typed =
            if self.purpose == Purpose::Driver { None } else { self.as_typed(tokens, changes) };
        typed.unwrap_or_else(|| self.expanded(tokens, changes))
    }

    /// The preprocessed `tokens` on one line, with function-like macros expanded. In a file that
    /// people read, object-like macros keep their names.
    pub(crate) fn expanded(&self, tokens: Tokens, changes: &[(u32, String)]) -> String {
        let kept = if self.purpose == Purpose::Driver { Kept::Predefined } else { Kept::All };
        print(&self.unit.source, self.symbols, tokens, changes, kept)
    }

    /// Like [`Self::expanded`], but only the language's own macros keep their names.
    pub(crate) fn fully_expanded(&self, tokens: Tokens, changes: &[(u32, String)]) -> String {
        print(&self.unit.source, self.symbols, tokens, changes, Kept::Predefined)
    }

    pub(crate) fn as_typed(&self, tokens: Tokens, changes: &[(u32, String)]) -> Option<String> {
        let map = &self.unit.source.map;
        let Position { inclusion, range } = map.origin(self.span(tokens));
        let offset_inside = |index: u32| {
            let place = map.origin(self.token(index).loc.into());
            (place.inclusion == inclusion && range.contains(&place.range.start))
                .then_some(place.range)
        };
        let is_end = |index: u32| self.token(index).kind == TokenKind::End;
        let mut neighbours = tokens.start.checked_sub(1).into_iter().chain([tokens.end]);
        if neighbours.any(|index| !is_end(index) && offset_inside(index).is_some())
            || !tokens.indices().all(|index| offset_inside(index).is_some())
        {
            return None;
        }
        let (source, mut text, mut copied) =
            (map[inclusion].source.text(), String::new(), range.start);
        for (index, replacement) in changes {
            let place = offset_inside(*index).filter(|_| !self.token(*index).loc.is_in_macro())?;
            text.extend([source.get(copied..place.start)?, replacement]);
            copied = place.end;
        }
        Some((text + &source[copied..range.end]).replace("\r\n", "\n"))
    }

    /// The white space between a new statement and the one at `token`: a line end and that one's
    /// indentation if it begins a line, or else a space.
    pub(crate) fn new_line(&self, token: u32) -> String {
        let map = &self.unit.source.map;
        let origin = |index: u32| map.origin(self.token(index).loc.into());
        let (Position { inclusion, range }, previous) =
            (origin(token), origin(token.saturating_sub(1)));
        let line =
            map[inclusion].source.text()[..range.start].rsplit('\n').next().unwrap_or_default();
        let is_first =
            token == 0 || previous.inclusion != inclusion || previous.range.start < range.start;
        if is_first && line.trim().is_empty() { format!("\n{line}") } else { " ".to_owned() }
    }

    /// Whether `expr` binds as tightly as a cast's operand must.
    fn is_unary(&self, expr: Id<Expr>) -> bool {
        let kind = self.expr(self.tree.written(expr)).kind;
        !matches!(kind, ExprKind::Binary(..) | ExprKind::Assign(..) | ExprKind::Conditional { .. })
    }

    /// The text of `expr`, fit to be the operand of any operator.
    pub(crate) fn operand_text(&self, expr: Id<Expr>) -> String {
        let tokens = self.expr(expr).tokens;
        match self.is_unary(expr) || self.without_parentheses(tokens) != tokens {
            true => self.copy(tokens),
            false => format!("({})", self.copy(tokens)),
        }
    }

    pub(crate) fn cast(&self, expr: Id<Expr>, ty: &str) -> Edit {
        let tokens = self.expr(expr).tokens;
        let cast = |tokens: Tokens, is_tight: bool| match is_tight {
            true => Edit::wrap(tokens, format!("({ty})"), ""),
            false => Edit::wrap(tokens, format!("({ty})("), ")"),
        };
        // The parentheses may be a macro's, around an argument that can be edited on its own.
        match self.without_parentheses(tokens) {
            bare if bare == tokens => cast(tokens, self.is_unary(expr)),
            bare => Edit::Either(vec![cast(tokens, true), cast(bare, self.is_unary(expr))]),
        }
    }

    /// Casts an argument of the call of `callee`, if it may have another type in another build.
    pub(crate) fn pin_argument(&self, callee: u32, argument: Id<Expr>, ty: Scalar) -> Option<Edit> {
        let Expr { tokens, ty: own, .. } = self.expr(argument);
        self.types.pointee(own).or(self.types.element(own)).is_none().then_some(())?;
        let holder = self.unit.source.map.expansion(self.token(callee).loc);
        match holder.is_some_and(|holder| self.is_shared_macro(holder.name)) {
            true => Some(Edit::wrap_beside(callee, tokens, format!("({})(", ty.name()), ")")),
            false => self.variation(tokens, Aspect::Type).map(|_| self.cast(argument, ty.name())),
        }
    }

    /// Makes `expr` the argument of `function`.
    pub(crate) fn pass_to(&self, function: &str, expr: Id<Expr>) -> Edit {
        let tokens = self.expr(expr).tokens;
        match self.without_parentheses(tokens) {
            bare if bare == tokens => Edit::wrap(tokens, format!("{function}("), ")"),
            bare => Edit::Either(vec![
                Edit::wrap(tokens, function, ""),
                Edit::wrap(bare, format!("{function}("), ")"),
            ]),
        }
    }

    /// Gives a scalar or a vector another element type, by the plainest means.
    pub(crate) fn convert(&self, expr: Id<Expr>, element: Scalar) -> Edit {
        match self.lanes(expr) {
            Some((_, lanes @ 2..)) => {
                self.pass_to(&format!("convert_{}{lanes}", element.name()), expr)
            }
            _ => {
                let suffix = self.suffix(expr, element);
                Edit::Either(suffix.into_iter().chain([self.cast(expr, element.name())]).collect())
            }
        }
    }

    /// `0.5` as `0.5f`, and the like. A named constant keeps its type, for its other users.
    fn suffix(&self, expr: Id<Expr>, to: Scalar) -> Option<Edit> {
        let literal = match self.expr(expr).kind {
            ExprKind::Unary(TokenKind::Minus, number) if to.is_float() => number,
            _ => expr,
        };
        let Expr { kind: ExprKind::Constant(_), ty, tokens } = self.expr(literal) else {
            return None;
        };
        let index = self.first_word(tokens);
        let (token, text) = (self.token(index), self.spelling(index));
        let expansion = self.unit.source.map.expansion(token.loc);
        if token.kind != TokenKind::Number
            || expansion.is_some_and(|used| used.call.first == used.call.last)
        {
            return None;
        }
        let is_decimal = text.bytes().all(|digit| digit.is_ascii_digit())
            && (text == "0" || !text.starts_with('0'));
        let suffix = match (self.types.scalar(ty)?, to) {
            (Scalar::Double, Scalar::Float) => "f",
            (Scalar::Int, Scalar::Float) if is_decimal => ".0f",
            (Scalar::Int, Scalar::Double) if is_decimal => ".0",
            (Scalar::Int, Scalar::UInt) => "u",
            _ => return None,
        };
        Some(Edit::replace(index, format!("{text}{suffix}")))
    }

    /// Whether `expr` is a constant that could as well have been written with type `to`. A fraction
    /// may be rounded, as it is in any type. An integer from the build options may be larger in
    /// another build, so it adapts to no other integer type.
    pub(crate) fn adapts_to(&self, expr: Id<Expr>, to: Scalar) -> bool {
        let is_literal = |part| !matches!(self.expr(part).kind, ExprKind::Variable(_));
        let is_given = |index| self.typed_in(index) == InclusionId::OPTIONS;
        let largest = if to == Scalar::Half { 65504.0 } else { f64::from(f32::MAX) };
        let fits_float = |value: f64| {
            let is_kept = if value.fract() == 0.0 && value.abs() < 1e15 {
                f64::from(value as f32) == value
            } else {
                (value as f32).is_normal()
            };
            to >= Scalar::Double || (is_kept && value.abs() <= largest)
        };
        match self.constant(expr) {
            Some(Constant::Float(value)) => {
                to.is_float() && fits_float(value) && self.parts(expr).all(is_literal)
            }
            Some(Constant::Integer(value)) if to.is_float() => fits_float(value as f64),
            Some(Constant::Integer(value)) => {
                to.wrap(value) == value && !self.expr(expr).tokens.indices().any(is_given)
            }
            None => false,
        }
    }

    /// The type with these lanes, for a message or a cast.
    pub(crate) fn show_lanes(&self, element: Scalar, lanes: u8) -> String {
        let scalar = self.show(Type::scalar(element));
        if lanes == 1 { scalar } else { format!("{scalar}{lanes}") }
    }
}
