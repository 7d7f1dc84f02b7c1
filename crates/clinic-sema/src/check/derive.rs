//! What a declaration says, and the rules for deriving pointers, arrays and functions.

use clinic_syntax::{Version, limits};

use super::Checker;
use crate::codes::{ADDRESS_SPACE, INVALID_DECLARATION, UNSUPPORTED};
use crate::tree::{Expr, Name, Tokens, Variable};
use crate::types::{Opaque, Packing, Qualifiers, Signature, Space, Type, TypeKind};
use crate::{Cause, Id, List};

/// One declarator, with the specifiers before it.
#[derive(Clone, Copy)]
pub(crate) struct Declaration {
    /// [`Symbol::EMPTY`](clinic_syntax::Symbol::EMPTY) if the declarator is abstract.
    pub(crate) name: Name,
    pub(crate) ty: Type,
    /// As in a [`Declarator`](crate::tree::Declarator).
    pub(crate) specifiers: Tokens,
    pub(crate) type_word: u32,
    pub(crate) typedef: Option<u32>,
    pub(crate) storage: Option<(StorageClass, u32)>,
    /// The tokens of these specifiers, if present.
    pub(crate) kernel: Option<u32>,
    pub(crate) inline: Option<u32>,
    /// The type is `size_t` or another integer whose width depends on the device.
    pub(crate) is_size: bool,
    /// What a typedef of the type asks for with `aligned`.
    pub(crate) type_alignment: Option<u32>,
    /// If a function is declared with a parameter list of its own.
    pub(crate) parameters: Option<List<Id<Variable>>>,
    pub(crate) attributes: Attributes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StorageClass {
    Typedef,
    Extern,
    Static,
    /// `auto` or `register`.
    Automatic,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Attributes {
    pub(crate) is_overloadable: bool,
    pub(crate) packing: Packing,
    pub(crate) space: Option<Space>,
    /// `ext_vector_type`, or `vector_size` in bytes.
    pub(crate) lanes: Option<u32>,
    pub(crate) vector_size: Option<u32>,
    pub(crate) group_size: Option<[u32; 3]>,
    pub(crate) sub_group_size: Option<u32>,
    /// The token of an attribute that only a kernel may have.
    pub(crate) for_kernel: Option<u32>,
    /// The token of an attribute that only a loop may have.
    pub(crate) for_loop: Option<u32>,
}

impl Declaration {
    pub(crate) fn is(&self, class: StorageClass) -> bool {
        self.storage.is_some_and(|(own, _)| own == class)
    }
}

impl Checker<'_> {
    /// Adds qualifiers, given at `token`, to those that `ty` has.
    #[inline]
    pub(crate) fn qualify(&mut self, ty: Type, qualifiers: Qualifiers, token: u32) -> Type {
        if let Some((first, second)) =
            ty.space().zip(qualifiers.space()).filter(|(first, second)| first != second)
        {
            self.complain(
                ADDRESS_SPACE,
                token,
                format!("nothing can be both `{}` and `{}`", first.name(), second.name()),
            );
            return Type::ERROR;
        }
        if qualifiers.contains(Qualifiers::RESTRICT)
            && !ty.is_error()
            && self.types.pointee(self.types.innermost_element(ty)).is_none()
        {
            self.complain(
                INVALID_DECLARATION,
                token,
                format!("only a pointer can be `restrict`, not {}", self.show(ty)),
            );
        }
        ty.with(qualifiers)
    }

    /// Whether `ty` is one of the handles that can only be passed around as they are.
    pub(super) fn is_handle(&self, ty: Type) -> bool {
        matches!(
            self.types.kind(ty),
            TypeKind::Image(..)
                | TypeKind::Pipe(..)
                | TypeKind::Block(_)
                | TypeKind::Opaque(Opaque::Sampler)
        )
    }

    /// Refuses a type derived from too many others, since types are walked recursively.
    fn is_too_deep(&mut self, ty: Type, token: u32) -> bool {
        let is_too_deep = self.types.depth(ty) >= limits::TYPE_DEPTH;
        if is_too_deep {
            self.refuse(
                self.span(token),
                format!("this type is nested more than {} deep", limits::TYPE_DEPTH),
            );
        }
        is_too_deep
    }

    pub(crate) fn pointer_to(&mut self, pointee: Type, token: u32) -> Type {
        if self.is_handle(pointee) {
            self.complain(
                INVALID_DECLARATION,
                token,
                format!("there are no pointers to {}", self.show(pointee)),
            );
        } else if matches!(self.types.kind(pointee), TypeKind::Function(_)) {
            self.complain(UNSUPPORTED, token, "OpenCL C has no function pointers");
        } else if !self.is_too_deep(pointee, token) {
            return self.types.pointer(pointee.or_in(self.dialect.default_space));
        }
        Type::ERROR
    }

    pub(crate) fn block_of(&mut self, function: Type, token: u32) -> Type {
        match self.types.kind(function) {
            TypeKind::Function(signature) => return self.types.intern(TypeKind::Block(signature)),
            TypeKind::Error => {}
            _ => self.complain(INVALID_DECLARATION, token, "a block needs a parameter list"),
        }
        Type::ERROR
    }

    pub(crate) fn array_of(&mut self, element: Type, length: Option<Id<Expr>>, token: u32) -> Type {
        if self.is_handle(element) || !self.types.is_complete(element) {
            self.complain(
                INVALID_DECLARATION,
                token,
                format!("there are no arrays of {}", self.show(element)),
            );
            return Type::ERROR;
        }
        match length.map(|length| self.array_length(length)) {
            Some(None) => Type::ERROR,
            _ if self.is_too_deep(element, token) => Type::ERROR,
            length => self.types.array(element, length.flatten()),
        }
    }

    fn array_length(&mut self, length: Id<Expr>) -> Option<u32> {
        if self.types.is_integer(self.type_of(length)) && self.evaluate(length).is_none() {
            let variable =
                self.error(UNSUPPORTED, length, "the length of an array must be a constant");
            self.report(variable.help(
                "give the length with `-D` when building, or pass the kernel a buffer of that size",
            ));
            return None;
        }
        let value = self.constant_integer(length, "the length of an array")?;
        if u32::try_from(value).is_err() {
            self.complain(
                INVALID_DECLARATION,
                length,
                format!("an array cannot have {value} elements"),
            );
        }
        value.try_into().ok()
    }

    pub(crate) fn function_of(
        &mut self,
        mut result: Type,
        parameters: List<Id<Variable>>,
        is_variadic: bool,
        token: u32,
    ) -> Type {
        if matches!(self.types.kind(result), TypeKind::Array(..) | TypeKind::Function(_))
            || self.is_handle(result)
        {
            self.complain(
                INVALID_DECLARATION,
                token,
                format!("a function cannot return {}", self.show(result)),
            );
            result = Type::ERROR;
        } else if let Some(space) = result.space().filter(|_| !result.is_error()) {
            self.complain(
                ADDRESS_SPACE,
                token,
                format!("a result is a value, so it cannot be `{}`", space.name()),
            );
        } else if result.unqualified() == Type::HALF {
            self.require_half("returning a `half`", token);
        }
        let parameters = self.tree.variable_lists[parameters]
            .iter()
            .map(|&parameter| self.tree.variables[parameter].ty.unqualified())
            .collect();
        let function = TypeKind::Function(self.types.signature(Signature {
            result: result.unqualified(),
            parameters,
            is_variadic,
        }));
        let function = self.types.intern(function);
        if self.is_too_deep(function, token) { Type::ERROR } else { function }
    }

    /// Applies `ext_vector_type` or `vector_size`.
    pub(crate) fn vector_of(&mut self, ty: Type, attributes: Attributes, token: u32) -> Type {
        let element = self.types.scalar(ty).filter(|_| ty.unqualified() != Type::BOOL);
        let lanes = attributes
            .lanes
            .or(element.zip(attributes.vector_size).map(|(element, size)| size / element.size()));
        match element
            .zip(lanes.and_then(|lanes| u8::try_from(lanes).ok()).filter(|&lanes| lanes > 0))
        {
            Some((element, lanes)) => {
                return self.types.vector(element, lanes).with(ty.qualifiers());
            }
            None if ty.is_error() => {}
            None => self.complain(
                INVALID_DECLARATION,
                token,
                format!("there is no such vector of {}", self.show(ty)),
            ),
        }
        Type::ERROR
    }

    /// Reports a storage class that this version of the language lacks.
    pub(crate) fn allow_storage_class(&mut self, class: StorageClass, token: u32) {
        let is_missing = match class {
            StorageClass::Typedef => false,
            StorageClass::Extern | StorageClass::Static => self.dialect.version < Version::Cl12,
            StorageClass::Automatic => true,
        };
        if is_missing && !self.is_enabled("cl_clang_storage_class_specifiers", token) {
            let missing = self.error(
                UNSUPPORTED,
                token,
                format!("OpenCL C {} has no `{}`", self.dialect.version, self.spelling(token)),
            );
            let help = match class {
                StorageClass::Automatic => "remove it",
                _ => "build with `-cl-std=CL1.2`, or remove it",
            };
            self.report_cause(missing.help(help), Cause::Specifier(token));
        }
    }

    pub(crate) fn allow_space(&mut self, space: Space, token: u32) {
        if space == Space::Generic && self.dialect.default_space != Space::Generic {
            self.complain(
                ADDRESS_SPACE,
                token,
                "the generic address space needs OpenCL C 2.0, or 3.0 with that feature",
            );
        }
    }
}
