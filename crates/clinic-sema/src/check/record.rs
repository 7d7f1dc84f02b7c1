//! Declarations and definitions of structures, unions and enumerations.

use clinic_syntax::Symbol;

use super::{Checker, Declaration, Entity};
use crate::Id;
use crate::codes::{ADDRESS_SPACE, INVALID_DECLARATION, REDECLARED};
use crate::tree::{Constant, Meaning, Name};
use crate::types::{Field, Member, Packing, Scalar, Tag, TagKind, Type, TypeKind};

impl Checker<'_> {
    /// The tag that `name` means. With `declares`, only one of the innermost scope will do.
    pub(crate) fn tag(&mut self, kind: TagKind, name: Name, declares: bool) -> Id<Tag> {
        let known = if declares {
            self.tags.get_in_innermost(name.symbol)
        } else {
            self.tags.get(name.symbol)
        };
        match known {
            Some(tag) if self.types.tags[tag].kind == kind => tag,
            Some(other) => {
                let other = &self.types.tags[other];
                let message = format!(
                    "`{}` is already the name of a `{}`",
                    self.text(name.symbol),
                    other.kind.keyword()
                );
                self.report(
                    self.error(REDECLARED, name, message)
                        .related(self.span(other.name), "declared here"),
                );
                self.new_tag(kind, name)
            }
            None => self.new_tag(kind, name),
        }
    }

    fn new_tag(&mut self, kind: TagKind, name: Name) -> Id<Tag> {
        let tag = self.types.tags.push(Tag::new(kind, name));
        self.tags.bind(name.symbol, tag);
        self.record_binding(name.symbol, Some(name.token), Meaning::Tag(tag));
        tag
    }

    pub(crate) fn type_of_tag(&mut self, tag: Id<Tag>) -> Type {
        let is_enum = self.types.tags[tag].kind == TagKind::Enum;
        self.types.intern(if is_enum { TypeKind::Enum(tag) } else { TypeKind::Record(tag) })
    }

    pub(crate) fn begin_definition(&mut self, kind: TagKind, name: Name) -> Id<Tag> {
        let mut tag = self.tag(kind, name, true);
        let known = &self.types.tags[tag];
        if known.layout.is_some() || known.is_being_defined {
            let message =
                format!("`{} {}` is defined twice", kind.keyword(), self.text(name.symbol));
            self.report(
                self.error(REDECLARED, name, message)
                    .related(self.span(known.name), "first defined here"),
            );
            tag = self.new_tag(kind, name);
        }
        let defined = &mut self.types.tags[tag];
        (defined.name, defined.is_being_defined) = (name, true);
        tag
    }

    pub(crate) fn add_field(&mut self, tag: Id<Tag>, declaration: &Declaration) {
        let Declaration { name, mut ty, is_size, attributes, .. } = *declaration;
        self.reject_function_specifiers(declaration);
        if let Some((_, token)) = declaration.storage {
            self.complain(
                INVALID_DECLARATION,
                token,
                format!("a member cannot be `{}`", self.spelling(token)),
            );
        }
        if let Some(flexible) =
            self.types.tags[tag].fields.last().filter(|last| !self.types.is_complete(last.ty))
        {
            self.complain(
                INVALID_DECLARATION,
                flexible.name,
                "only the last member can be an array without a length",
            );
        }
        let is_flexible = self.types.element(ty).is_some()
            && self.types.tags[tag].kind == TagKind::Struct
            && !self.types.tags[tag].fields.is_empty();
        if self.is_handle(ty)
            || ty.unqualified() == Type::EVENT
            || !(is_flexible || self.types.is_complete(ty))
        {
            self.complain(
                INVALID_DECLARATION,
                name,
                format!("a member cannot have type {}", self.show(ty)),
            );
            ty = Type::ERROR;
        } else if let Some(space) = ty.space().filter(|_| !ty.is_error()) {
            self.complain(
                ADDRESS_SPACE,
                name,
                format!(
                    "a member lives where its structure does, so it cannot be `{}`",
                    space.name()
                ),
            );
        }
        let (packing, type_alignment) = (attributes.packing, declaration.type_alignment);
        let field =
            Field { name, ty: ty.without_space(), offset: 0, is_size, packing, type_alignment };
        self.types.tags[tag].fields.push(field);
    }

    /// Lays out a structure or union whose opening brace is `start`.
    pub(crate) fn end_record(&mut self, tag: Id<Tag>, packing: Packing, start: u32) {
        let cap = self.packings[..self.packings.partition_point(|&(before, _)| before <= start)]
            .last()
            .and_then(|&(_, cap)| cap);
        let mut fields = std::mem::take(&mut self.types.tags[tag].fields);
        let layout = self.types.lay_out(self.types.tags[tag].kind, &mut fields, packing, cap);
        for (index, &field) in fields.iter().enumerate() {
            self.add_members(tag, index, field);
        }
        let record = &mut self.types.tags[tag];
        (record.fields, record.layout, record.is_being_defined) = (fields, Some(layout), false);
    }

    /// Enters a field, or the members of an anonymous one, under their names.
    fn add_members(&mut self, tag: Id<Tag>, index: usize, field: Field) {
        let element = self.types.innermost_element(field.ty);
        let inner = match self.types.kind(element) {
            TypeKind::Record(inner) => Some(&self.types.tags[inner]),
            _ => None,
        };
        let const_member =
            element.is_const().then_some(field.name).or(inner.and_then(|inner| inner.const_member));
        let device_only = self
            .is_device_only(element, field.is_size)
            .then_some(field)
            .or(inner.and_then(|inner| inner.device_only_member));
        let members = match inner.filter(|_| field.name.symbol == Symbol::EMPTY) {
            Some(inner) => inner
                .members
                .iter()
                .map(|(&name, member)| (name, member.ty, member.offset))
                .collect(),
            None => vec![(field.name.symbol, field.ty, 0)],
        };
        let record = &mut self.types.tags[tag];
        record.const_member = record.const_member.or(const_member);
        record.device_only_member = record.device_only_member.or(device_only);
        for (name, ty, offset) in members.into_iter().filter(|&(name, ..)| name != Symbol::EMPTY) {
            let member = Member { field: index, ty, offset: field.offset.saturating_add(offset) };
            if self.types.tags[tag].members.insert(name, member).is_some() {
                self.complain(
                    REDECLARED,
                    field.name,
                    format!("two members are named `{}`", self.text(name)),
                );
            }
        }
    }

    pub(crate) fn add_enumerator(&mut self, name: Name, value: i128) {
        let ty = Type::scalar(holding(Scalar::Int, value, value).next().unwrap_or(Scalar::ULong));
        let value = self.tree.constants.push(Constant::Integer(value));
        self.declare(name, Entity::Enumerator { value, ty, token: Some(name.token) });
    }

    /// Without a `base`, an enumeration is unsigned unless it has a negative value.
    pub(crate) fn end_enum(
        &mut self,
        tag: Id<Tag>,
        base: Option<Type>,
        (least, most): (i128, i128),
        is_packed: bool,
    ) {
        let smallest = if is_packed { Scalar::Char } else { Scalar::Int };
        let fitting =
            holding(smallest, least, most).find(|scalar| scalar.is_unsigned() == (least >= 0));
        let integer =
            base.and_then(|base| self.types.scalar(base)).or(fitting).unwrap_or(Scalar::Long);
        let layout = self.types.layout(Type::scalar(integer));
        let enumeration = &mut self.types.tags[tag];
        (enumeration.integer, enumeration.layout, enumeration.is_being_defined) =
            (integer, layout, false);
    }
}

/// The integers from `smallest` on that hold both values.
fn holding(smallest: Scalar, least: i128, most: i128) -> impl Iterator<Item = Scalar> {
    let integers = Scalar::ALL[smallest as usize..=Scalar::ULong as usize].iter().copied();
    integers.filter(move |scalar| scalar.wrap(least) == least && scalar.wrap(most) == most)
}
