//! Structures, unions and enumerations.

use clinic_syntax::Symbol;
use rustc_hash::FxHashMap;

use super::{Layout, Scalar, Type};
use crate::tree::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagKind {
    Struct,
    Union,
    Enum,
}

impl TagKind {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Struct => "struct",
            Self::Union => "union",
            Self::Enum => "enum",
        }
    }
}

pub struct Tag {
    pub kind: TagKind,
    /// [`Symbol::EMPTY`] at the keyword, if there is no name.
    pub name: Name,
    /// The first typedef of a type without a name, by which messages call it.
    pub alias: Option<Symbol>,
    pub fields: Vec<Field>,
    /// Every member by name, those of anonymous members included.
    pub members: FxHashMap<Symbol, Member>,
    /// Known once the definition has ended.
    pub layout: Option<Layout>,
    /// What an enumeration is stored as.
    pub integer: Scalar,
    /// The first member, at any depth, that is `const`.
    pub(crate) const_member: Option<Name>,
    /// The first member, at any depth, that the host could not pass to a kernel.
    pub device_only_member: Option<Field>,
    pub(crate) is_being_defined: bool,
    /// Members may have been lost to a syntax error.
    pub(crate) is_damaged: bool,
}

#[derive(Clone, Copy)]
pub struct Field {
    /// [`Symbol::EMPTY`] for an anonymous structure or union.
    pub name: Name,
    pub ty: Type,
    pub offset: u64,
    /// Declared as `size_t` or another integer whose width depends on the device.
    pub is_size: bool,
    pub(crate) packing: super::Packing,
    /// What a typedef gives its type in place of the natural alignment. It may be lower.
    pub(crate) type_alignment: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct Member {
    /// The index of the field that is, or holds, this member.
    pub field: usize,
    pub ty: Type,
    pub offset: u64,
}

impl Tag {
    pub(crate) fn new(kind: TagKind, name: Name) -> Self {
        Self {
            kind,
            name,
            alias: None,
            fields: Vec::new(),
            members: FxHashMap::default(),
            layout: None,
            integer: Scalar::UInt,
            const_member: None,
            device_only_member: None,
            is_being_defined: false,
            is_damaged: false,
        }
    }
}
