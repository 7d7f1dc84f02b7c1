//! Variables and parameters, and the address spaces that they may live in.

use clinic_syntax::{Symbol, Version};

use super::{Checker, Declaration, Entity, StorageClass};
use crate::codes::{ADDRESS_SPACE, INITIALIZER, INVALID_DECLARATION, NOT_CONSTANT};
use crate::dialect::GLOBAL_VARIABLES;
use crate::tree::{Expr, Name, Storage, Variable};
use crate::types::{Opaque, Qualifiers, Space, Type, TypeKind};
use crate::{Cause, Id};

impl Checker<'_> {
    pub(crate) fn declare_parameter(&mut self, declaration: &Declaration) -> Id<Variable> {
        let Declaration { name, mut ty, is_size, .. } = *declaration;
        self.reject_function_specifiers(declaration);
        if let Some((_, token)) =
            declaration.storage.filter(|&(class, _)| class != StorageClass::Automatic)
        {
            self.complain(
                INVALID_DECLARATION,
                token,
                format!("a parameter cannot be `{}`", self.spelling(token)),
            );
        }
        if let Some(element) = self.types.element(ty) {
            ty = self.types.pointer(element.or_in(self.dialect.array_parameter_space()));
        } else if matches!(self.types.kind(ty), TypeKind::Function(_)) {
            ty = self.pointer_to(ty, name.token);
        } else if let Some(space) =
            ty.space().filter(|&space| space != Space::Private && !ty.is_error())
        {
            let help = match self.types.pointee(ty) {
                Some(_) => format!("write `{}` before the `*`", space.name()),
                None => "make it a pointer, or remove the address space".to_owned(),
            };
            let message = format!("a parameter is private, so it cannot be `{}`", space.name());
            self.report(self.error(ADDRESS_SPACE, name, message).help(help));
            ty = Type::ERROR;
        } else if ty.unqualified() == Type::HALF {
            self.require_half("a `half` parameter", name);
        } else if matches!(self.types.kind(ty), TypeKind::Block(_)) {
            self.complain(INVALID_DECLARATION, name, "a parameter cannot be a block");
        } else if ty.is_void() {
            self.complain(INVALID_DECLARATION, name, "a parameter cannot be `void`");
            ty = Type::ERROR;
        }
        let variable =
            self.new_variable(name, ty.or_in(Space::Private), Storage::Parameter, is_size);
        self.declare(name, Entity::Variable(variable));
        variable
    }

    fn new_variable(
        &mut self,
        name: Name,
        ty: Type,
        storage: Storage,
        is_size: bool,
    ) -> Id<Variable> {
        self.tree.variables.push(Variable {
            name,
            ty,
            storage,
            initializer: None,
            value: None,
            is_size,
        })
    }

    /// Declares a variable. It is in scope in its own initializer, which [`Self::initialize`] adds.
    pub(crate) fn declare_variable(&mut self, declaration: &Declaration) -> Id<Variable> {
        let name = declaration.name;
        self.reject_function_specifiers(declaration);
        let storage = match declaration.storage {
            Some((StorageClass::Extern, _)) => Storage::Extern,
            Some((StorageClass::Static, _)) => Storage::Static,
            _ if self.body.is_none() => Storage::Static,
            _ => Storage::Automatic,
        };
        let ty = if self.may_be_variable(declaration.ty, name) {
            self.place(declaration.ty, name, storage)
        } else {
            Type::ERROR
        };
        let storage = if storage == Storage::Automatic && ty.space() == Some(Space::Constant) {
            Storage::Static
        } else {
            storage
        };
        let variable = self.new_variable(name, ty, storage, declaration.is_size);
        match self.names.get_in_innermost(name.symbol) {
            Some(earlier @ Entity::Variable(other))
                if self.body.is_none() || storage == Storage::Extern =>
            {
                let other = &self.tree.variables[other];
                if !self.types.are_compatible(other.ty, ty) {
                    self.report(self.redeclared(name, earlier, "was declared with another type"));
                } else if storage == Storage::Extern
                    && matches!(other.storage, Storage::Static | Storage::Extern)
                {
                    return variable;
                } else if other.initializer.is_some()
                    || !matches!(other.storage, Storage::Static | Storage::Extern)
                {
                    self.report(self.redeclared(name, earlier, "is defined twice"));
                }
                self.bind(name.symbol, Some(name.token), Entity::Variable(variable));
            }
            _ => self.declare(name, Entity::Variable(variable)),
        }
        variable
    }

    fn may_be_variable(&mut self, ty: Type, name: Name) -> bool {
        let element = self.types.innermost_element(ty).unqualified();
        let message = match self.types.kind(element) {
            TypeKind::Image(..) | TypeKind::Pipe(..) => {
                format!("only a parameter can have type {}", self.show(element))
            }
            TypeKind::Opaque(Opaque::Event | Opaque::ClkEvent | Opaque::ReserveId)
                if self.body.is_none() =>
            {
                format!("{} cannot be declared at program scope", self.show(element))
            }
            TypeKind::Opaque(Opaque::Event)
                if ty.space().is_some_and(|space| space != Space::Private) =>
            {
                "an `event_t` must be private".to_owned()
            }
            TypeKind::Opaque(Opaque::Sampler)
                if matches!(ty.space(), Some(Space::Global | Space::Local)) =>
            {
                "a sampler cannot be `__global` or `__local`".to_owned()
            }
            _ => {
                if element == Type::HALF {
                    self.require_half("a `half` variable", name);
                }
                return true;
            }
        };
        self.complain(INVALID_DECLARATION, name, message);
        false
    }

    /// `ty` in the address space where a variable of this storage lives.
    fn place(&mut self, ty: Type, name: Name, storage: Storage) -> Type {
        let ty = if matches!(self.types.kind(ty), TypeKind::Block(_)) {
            ty.with(Qualifiers::CONST)
        } else {
            ty
        };
        let is_sampler = ty.unqualified() == Type::SAMPLER;
        if ty.is_error() || (storage == Storage::Automatic && ty.space().is_none()) {
            return ty.or_in(Space::Private);
        }
        let text = self.text(name.symbol);
        let misplaced = |message: String| self.error(ADDRESS_SPACE, name, message);
        let is_in_kernel = self.body.as_ref().is_some_and(|body| body.is_kernel);
        let has_globals = self.dialect.has(GLOBAL_VARIABLES);
        let misplaced = match (storage, ty.space()) {
            (Storage::Static, _)
                if self.body.is_some()
                    && self.dialect.version == Version::Cl12
                    && !self.is_enabled("cl_clang_storage_class_specifiers", name) =>
            {
                self.error(
                    INVALID_DECLARATION,
                    name,
                    "a variable in a function cannot be `static` in OpenCL C 1.2",
                )
                .help("move it to program scope as `__constant`, or remove `static`")
            }
            (Storage::Automatic, Some(space @ (Space::Global | Space::Generic))) => {
                let misplaced =
                    misplaced(format!("a variable in a function cannot be `{}`", space.name()));
                match self.types.pointee(ty) {
                    Some(_) => misplaced.help(format!("write `{}` before the `*`", space.name())),
                    None => misplaced
                        .help("pass the kernel a pointer to a buffer, or remove the address space"),
                }
            }
            (Storage::Automatic, Some(space @ (Space::Local | Space::Constant)))
                if !is_in_kernel =>
            {
                misplaced(format!("only a kernel can declare a `{}` variable", space.name())).help(
                    format!(
                        "declare `{text}` in the kernel, and pass this function a pointer to it"
                    ),
                )
            }
            (Storage::Automatic, Some(space @ (Space::Local | Space::Constant)))
                if self.names.depth() > 1 =>
            {
                misplaced(format!(
                    "a `{}` variable cannot be declared in a nested block",
                    space.name()
                ))
                .help(format!("move `{text}` to the outermost block of the kernel"))
            }
            (Storage::Automatic, _) | (_, Some(Space::Constant)) => return ty,
            _ if is_sampler && self.body.is_none() && !ty.is_const() => self.error(
                INVALID_DECLARATION,
                name,
                "a sampler at program scope must be `const` or `__constant`",
            ),
            (_, None) if is_sampler => return ty.with(Space::Constant),
            (_, None | Some(Space::Global)) if has_globals => return ty.with(Space::Global),
            _ if has_globals => misplaced(format!(
                "`{text}` has static storage, so it must be `__global` or `__constant`"
            )),
            _ => {
                let misplaced =
                    misplaced(format!("`{text}` has static storage, so it must be `__constant`"));
                match self.types.pointee(ty) {
                    Some(_) => misplaced.help("write `__constant` after the `*` as well"),
                    None => misplaced.help("add `__constant`; data that changes belongs in a buffer that the kernel takes as an argument"),
                }
            }
        };
        self.report_cause(misplaced, Cause::Misplaced(name));
        // The variable stays usable, so that mistakes in its uses are found too.
        match ty.space() {
            Some(_) => ty,
            None if ty.is_const() || is_sampler => ty.with(Space::Constant),
            None => ty.with(Space::Global),
        }
    }

    /// Ends the declaration of `variable`. The initializer has been converted to its type.
    pub(crate) fn initialize(&mut self, variable: Id<Variable>, initializer: Option<Id<Expr>>) {
        let Variable { name, mut ty, storage, .. } = self.tree.variables[variable];
        if ty.is_error() {
            return;
        }
        if let (TypeKind::Array(_, None), Some(initializer)) = (self.types.kind(ty), initializer) {
            ty = self.type_of(initializer).unqualified().with(ty.qualifiers());
        }
        let is_tentative =
            storage == Storage::Extern || (self.body.is_none() && self.types.element(ty).is_some());
        if !self.types.is_complete(ty) && (initializer.is_some() || !is_tentative) {
            let message = format!(
                "the size of `{}`, of type {}, is not known",
                self.text(name.symbol),
                self.show(ty)
            );
            self.complain(INVALID_DECLARATION, name, message);
            ty = Type::ERROR;
        } else if let Some(initializer) = initializer {
            self.check_initializer(name.symbol, ty, storage, initializer);
        } else if storage != Storage::Extern
            && (ty.space() == Some(Space::Constant)
                || matches!(self.types.kind(ty), TypeKind::Block(_)))
        {
            let text = self.text(name.symbol);
            let message = format!("`{text}` can never be assigned, so it needs an initializer");
            self.report_cause(
                self.error(INITIALIZER, name, message),
                Cause::Uninitialized(variable),
            );
        }
        let is_fixed = ty.is_read_only() && !ty.qualifiers().contains(Qualifiers::VOLATILE);
        let value =
            initializer.filter(|_| is_fixed).and_then(|initializer| self.evaluate(initializer));
        let value = value.map(|value| self.tree.constants.push(value));
        let variable = &mut self.tree.variables[variable];
        (variable.ty, variable.initializer, variable.value) = (ty, initializer, value);
    }

    /// Only in a function can one sampler be a copy of another.
    fn may_initialise_sampler(&self, initializer: Id<Expr>, storage: Storage) -> bool {
        let value = self.tree.written(initializer);
        match self.type_of(value).unqualified() {
            Type::SAMPLER => storage == Storage::Automatic,
            ty => !self.types.is_integer(ty) || self.evaluate(value).is_some(),
        }
    }

    fn check_initializer(
        &mut self,
        name: Symbol,
        ty: Type,
        storage: Storage,
        initializer: Id<Expr>,
    ) {
        if ty.space() == Some(Space::Local) {
            let initialised = self.error(
                INITIALIZER,
                initializer,
                "a `__local` variable cannot have an initializer",
            );
            self.report(
                initialised.help(
                    "assign it in one work-item, and call `barrier` before the others read it",
                ),
            );
        } else if storage == Storage::Extern && self.body.is_some() {
            self.complain(
                INITIALIZER,
                initializer,
                "an `extern` variable in a function cannot have an initializer",
            );
        } else if matches!(self.types.kind(ty), TypeKind::Atomic(_))
            && ty.space() != Some(Space::Global)
        {
            self.report(
                self.error(
                    INITIALIZER,
                    initializer,
                    "only a `__global` atomic can have an initializer",
                )
                .help("call `atomic_init`"),
            );
        } else if ty.unqualified() == Type::SAMPLER
            && !self.may_initialise_sampler(initializer, storage)
        {
            let variable = self.error(
                NOT_CONSTANT,
                initializer,
                "a sampler is made of constants such as `CLK_FILTER_NEAREST`",
            );
            self.report(variable.help("repeat the constants, or pass the sampler as an argument"));
        } else if storage != Storage::Automatic
            && let Some(part) = self.find_variable_part(initializer)
        {
            let message = format!(
                "`{}` is initialised before any kernel runs, so its value must be a constant",
                self.text(name)
            );
            self.report(self.error(NOT_CONSTANT, part, message).label("not known at compile time"));
        }
    }
}
