//! Subscripts, member accesses and swizzles.

use clinic_syntax::{Diagnostic, closest};

use super::{Checker, Place};
use crate::Id;
use crate::codes::{INVALID_OPERAND, UNKNOWN_MEMBER};
use crate::tree::{Expr, ExprKind, Name, Tokens};
use crate::types::{LANES, Member, Scalar, Type, TypeKind};

impl Checker<'_> {
    #[inline]
    pub(crate) fn index(
        &mut self,
        written_base: Id<Expr>,
        index: Id<Expr>,
        tokens: Tokens,
    ) -> Id<Expr> {
        let (mut base, mut index) = (self.operand(written_base), self.operand(index));
        if self.types.pointee(index.ty).is_some() && self.types.is_integer(base.ty) {
            (base, index) = (index, base);
        }
        let ty = match self.types.kind(base.ty) {
            TypeKind::Error => return self.mistake(tokens),
            TypeKind::Vector(element, _) => {
                Type::scalar(element).with(self.type_of(written_base).qualifiers())
            }
            TypeKind::Pointer(pointee) => match self.steppable(base) {
                Ok(_) => pointee,
                Err(invalid) => return self.reject(tokens, *invalid),
            },
            _ => {
                let message = format!("cannot index {}", self.show(base.ty));
                return self.reject(
                    tokens,
                    self.error(INVALID_OPERAND, base, message)
                        .label("not an array, pointer or vector"),
                );
            }
        };
        if !self.types.is_integer(index.ty) && !index.ty.is_error() {
            self.complain(
                INVALID_OPERAND,
                index,
                format!("an index must be an integer, not {}", self.show(index.ty)),
            );
        }
        self.node(ExprKind::Index { base: base.id, index: index.id }, ty, tokens)
    }

    /// `whole.name`, or `whole->name`.
    pub(crate) fn member(&mut self, mut whole: Id<Expr>, is_arrow: bool, name: Name) -> Id<Expr> {
        let tokens = self.between(whole, name);
        let is_pointer = matches!(
            self.types.kind(self.type_of(whole)),
            TypeKind::Pointer(_) | TypeKind::Array(..)
        );
        if is_pointer {
            whole = self.dereference(whole, whole.tokens(&self.tree));
        }
        let ty = self.type_of(whole);
        let kind = self.types.kind(ty);
        if is_pointer != is_arrow && matches!(kind, TypeKind::Record(_) | TypeKind::Vector(..)) {
            let (found, meant) = if is_arrow {
                ("is not a pointer", ".")
            } else {
                ("is reached through a pointer", "->")
            };
            let wrong = self.error(
                INVALID_OPERAND,
                name.token - 1,
                format!("this {} {found}", self.show(ty)),
            );
            self.report(wrong.help(format!("write `{meant}`")));
        }
        if let TypeKind::Vector(element, lanes) = kind {
            return self.swizzle(whole, element, lanes, name, tokens);
        }
        match self.find_member(ty, name) {
            Some(member) => self.node(
                ExprKind::Member { record: whole, name: name.symbol },
                member.ty.with(ty.qualifiers()),
                tokens,
            ),
            None => self.mistake(tokens),
        }
    }

    /// Looks `name` up in the structure or union `ty`, and reports it if that fails.
    #[inline]
    pub(crate) fn find_member(&mut self, ty: Type, name: Name) -> Option<Member> {
        let tag = match self.types.kind(ty) {
            TypeKind::Record(tag) => Some(&self.types.tags[tag]),
            _ => None,
        };
        let member = tag.and_then(|tag| tag.members.get(&name.symbol)).copied();
        if member.is_none() && !ty.is_error() && !tag.is_some_and(|tag| tag.is_damaged) {
            let text = self.text(name.symbol);
            let missing = self.error(
                UNKNOWN_MEMBER,
                name,
                format!("{} has no member `{text}`", self.show(ty)),
            );
            self.report(match tag {
                Some(tag) if tag.layout.is_none() => {
                    missing.related(self.span(tag.name), "declared here, but not defined")
                }
                Some(tag) => missing.suggest(closest(
                    text,
                    tag.fields.iter().map(|field| self.text(field.name.symbol)),
                )),
                None => missing.note("only structures, unions and vectors have members"),
            });
        }
        member
    }

    fn swizzle(
        &mut self,
        vector: Id<Expr>,
        element: Scalar,
        lanes: u8,
        name: Name,
        tokens: Tokens,
    ) -> Id<Expr> {
        match self.components(self.type_of(vector), lanes, name) {
            Ok((count, repeats)) => {
                let ty = self.types.vector(element, count).with(self.type_of(vector).qualifiers());
                self.node(ExprKind::Swizzle { vector, name: name.symbol, repeats }, ty, tokens)
            }
            Err(invalid) => self.reject(tokens, *invalid),
        }
    }

    /// How many components `name` picks, and whether it picks one twice.
    fn components(&self, ty: Type, lanes: u8, name: Name) -> Result<(u8, bool), Box<Diagnostic>> {
        let text = self.text(name.symbol);
        if matches!(text, "lo" | "hi" | "even" | "odd") {
            return Ok((lanes.div_ceil(2), false));
        }
        let (letters, alphabet) = match text.strip_prefix(['s', 'S']) {
            Some(digits) => (digits, "0123456789abcdef"),
            None if text.starts_with(['r', 'g', 'b', 'a']) => (text, "rgba"),
            None => (text, "xyzw"),
        };
        let invalid = |message| Box::new(self.error(UNKNOWN_MEMBER, name, message));
        let mut picked = 0u16;
        for letter in letters.chars() {
            let folded = if alphabet.len() == 16 { letter.to_ascii_lowercase() } else { letter };
            let Some(lane) = alphabet.find(folded).filter(|&lane| lane < lanes.into()) else {
                let last = usize::from(lanes.min(16)) - 1;
                let named = if lanes <= 4 {
                    format!("`x` to `{}`, or ", &"xyzw"[last..=last])
                } else {
                    String::new()
                };
                let unknown = invalid(format!("{} has no component `{text}`", self.show(ty)));
                return Err(Box::new(
                    unknown.help(format!("its components are {named}`s0` to `s{last:x}`")),
                ));
            };
            picked |= 1 << lane;
        }
        match u8::try_from(letters.len()) {
            Ok(count) if LANES.contains(&count) => Ok((count, picked.count_ones() < count.into())),
            _ => Err(invalid(format!(
                "`{text}` picks {} components; a swizzle picks 1, 2, 3, 4, 8 or 16",
                letters.len()
            ))),
        }
    }
}
