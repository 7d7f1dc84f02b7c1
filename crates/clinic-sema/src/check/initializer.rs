//! Which part of an object each value in a braced list initializes.

use smallvec::SmallVec;

use super::convert::Fit;
use super::{Checker, Place};
use crate::codes::INITIALIZER;
use crate::tree::{Expr, ExprKind, Name, Tokens};
use crate::types::{TagKind, Type, TypeKind};
use crate::{Destination, Id};

/// A position inside the object of one pair of braces.
pub(crate) struct Cursor {
    whole: Type,
    /// The aggregates entered, outermost first, each with the index of its current part.
    path: SmallVec<[(Type, u32); 4]>,
    /// How many elements the whole has, if it is an array.
    length: u32,
    has_overflowed: bool,
}

impl Cursor {
    pub(crate) fn new(whole: Type) -> Self {
        Self {
            whole,
            path: smallvec::smallvec![(whole.unqualified(), 0)],
            length: 0,
            has_overflowed: false,
        }
    }
}

impl Checker<'_> {
    /// Converts a value that stands without braces for the object that it initializes.
    #[inline]
    pub(crate) fn initial_value(
        &mut self,
        value: Id<Expr>,
        ty: Type,
        destination: Destination,
    ) -> Id<Expr> {
        let TypeKind::Array(element, length) = self.types.kind(ty) else {
            let value = self.operand(value);
            return self.convert(value, ty, destination);
        };
        match self.types.kind(self.type_of(value)) {
            TypeKind::Error => value,
            TypeKind::Array(_, Some(given)) if self.is_text_for(value, ty) => {
                if length.is_some_and(|length| length < given - 1) {
                    self.report(self.warning(
                        INITIALIZER,
                        value,
                        format!("this string is too long for {}", self.show(ty)),
                    ));
                }
                let array = self.types.array(element, length.or(Some(given)));
                self.node(ExprKind::Convert(value), array, value.tokens(&self.tree))
            }
            _ => self.reject(
                value,
                self.error(INITIALIZER, value, "an array is initialised with a list in braces"),
            ),
        }
    }

    /// Whether `value` is a string that can fill the array `ty`.
    fn is_text_for(&self, value: Id<Expr>, ty: Type) -> bool {
        let unit = |array| {
            self.types
                .scalar(self.types.element(array)?)
                .filter(|unit| !unit.is_float())
                .map(|unit| unit.size())
        };
        matches!(self.tree.expressions[value].kind, ExprKind::String)
            && unit(ty) == unit(self.type_of(value))
    }

    /// The part of an aggregate at `index`. Anything else is its own one part.
    fn part(&self, whole: Type, index: u32) -> Option<Type> {
        match self.types.kind(whole) {
            TypeKind::Error => Some(whole),
            TypeKind::Array(element, length) => {
                length.is_none_or(|length| index < length).then_some(element)
            }
            TypeKind::Record(tag) if self.types.tags[tag].is_damaged => Some(Type::ERROR),
            TypeKind::Record(tag) => {
                self.types.tags[tag].fields.get(index as usize).map(|field| field.ty)
            }
            _ => (index == 0).then_some(whole),
        }
    }

    /// The type of the next part to initialize. Past the end, warns about `place`.
    pub(crate) fn current_part(&mut self, cursor: &mut Cursor, place: impl Place) -> Type {
        while let Some(&(whole, index)) = cursor.path.last() {
            if let Some(part) = self.part(whole, index) {
                cursor.length = cursor.length.max(cursor.path[0].1.saturating_add(1));
                return part;
            }
            if cursor.path.len() == 1 {
                break;
            }
            cursor.path.pop();
            self.advance(cursor);
        }
        if !std::mem::replace(&mut cursor.has_overflowed, true) {
            self.report(self.warning(
                INITIALIZER,
                place,
                format!("{} has no room for this value", self.show(cursor.whole)),
            ));
        }
        Type::ERROR
    }

    pub(crate) fn advance(&self, cursor: &mut Cursor) {
        if let Some((whole, index)) = cursor.path.last_mut() {
            let is_union = matches!(self.types.kind(*whole), TypeKind::Record(tag) if self.types.tags[tag].kind == TagKind::Union);
            *index = if is_union { u32::MAX } else { index.saturating_add(1) };
        }
    }

    /// Gives `value` to the next part, entering aggregates whose braces are left out.
    pub(crate) fn place_value(&mut self, cursor: &mut Cursor, value: Id<Expr>) -> Id<Expr> {
        if cursor.path[..] == [(cursor.whole.unqualified(), 0)]
            && self.is_text_for(value, cursor.whole)
        {
            let text = self.initial_value(value, cursor.whole, Destination::Object);
            (cursor.whole, cursor.path[0]) = (self.type_of(text), (self.type_of(text), u32::MAX));
            return text;
        }
        loop {
            let part = self.current_part(cursor, value);
            let is_whole_part = match self.types.kind(part) {
                TypeKind::Array(..) => self.is_text_for(value, part),
                TypeKind::Record(_) => {
                    self.fit(
                        super::Operand { id: value, ty: self.type_of(value).unqualified() },
                        part.unqualified(),
                    ) == Fit::Yes
                }
                _ => true,
            };
            if is_whole_part || self.part(part, 0).is_none() {
                self.advance(cursor);
                return self.initial_value(value, part, Destination::Object);
            }
            cursor.path.push((part, 0));
        }
    }

    /// Enters the object that a designator applies to: the whole for the first, else the part so far.
    fn designated(&mut self, cursor: &mut Cursor, is_first: bool, place: impl Place) -> Type {
        if is_first {
            cursor.path.truncate(1);
            cursor.path[0].0 = cursor.whole;
        } else {
            let part = self.current_part(cursor, place);
            cursor.path.push((part, 0));
        }
        cursor.path.last().map_or(Type::ERROR, |&(whole, _)| whole)
    }

    /// Moves to the part at `index`. Without one, whatever follows fits, since a mistake was reported.
    fn move_to(cursor: &mut Cursor, index: Option<u32>) {
        if let Some(innermost) = cursor.path.last_mut() {
            *innermost = index.map_or((Type::ERROR, 0), |index| (innermost.0, index));
        }
    }

    /// `.name =`
    pub(crate) fn designate_member(&mut self, cursor: &mut Cursor, is_first: bool, name: Name) {
        let mut whole = self.designated(cursor, is_first, name);
        loop {
            let field = self.find_member(whole, name).map(|member| member.field);
            Self::move_to(cursor, field.map(|field| field as u32));
            match (self.types.kind(whole), field) {
                (TypeKind::Record(tag), Some(field))
                    if self.types.tags[tag].fields[field].name.symbol != name.symbol =>
                {
                    whole = self.designated(cursor, false, name);
                }
                _ => return,
            }
        }
    }

    /// `[index] =`
    pub(crate) fn designate_element(
        &mut self,
        cursor: &mut Cursor,
        is_first: bool,
        index: Id<Expr>,
    ) {
        let whole = self.designated(cursor, is_first, index);
        let value = self.constant_integer(index, "an index in an initializer");
        let position = value.and_then(|value| u32::try_from(value).ok());
        let position = position.filter(|&position| {
            self.types.element(whole).is_some() && self.part(whole, position).is_some()
        });
        if let (Some(value), None, false) = (value, position, whole.is_error()) {
            self.complain(
                INITIALIZER,
                index,
                format!("{} has no element {value}", self.show(whole)),
            );
        }
        Self::move_to(cursor, position);
    }

    pub(crate) fn end_initializer(
        &mut self,
        cursor: &Cursor,
        values: &[Id<Expr>],
        tokens: Tokens,
    ) -> Id<Expr> {
        let ty = match self.types.kind(cursor.whole) {
            TypeKind::Array(element, None) => self.types.array(element, Some(cursor.length)),
            TypeKind::Scalar(_) | TypeKind::Enum(_) | TypeKind::Pointer(_) if values.is_empty() => {
                return self.reject(
                    tokens,
                    self.error(INITIALIZER, tokens, "the initializer of a scalar cannot be empty"),
                );
            }
            _ => cursor.whole.unqualified(),
        };
        let values = match self.types.is_vector(ty) && !values.is_empty() {
            true => self.vector_parts(ty, values, tokens),
            false => self.tree.expression_lists.extend(values.iter().copied()),
        };
        self.node(ExprKind::Initializer(values), ty, tokens)
    }
}
