//! Declaring names and looking them up.

use clinic_syntax::{Keyword, Symbol, Version, closest};

use super::{Checker, Declaration, Entity};
use crate::codes::{INVALID_DECLARATION, REDECLARED, SYNTAX, UNAVAILABLE, UNDECLARED, UNSUPPORTED};
use crate::tree::{Binding, Constant, Expr, ExprKind, Meaning, Name};
use crate::types::{LANES, Opaque, Scalar, Type, TypeKind};
use crate::{Cause, Id, Problem, builtins};

const ENUMERATORS: &[(&str, i128)] = &[
    ("memory_order_relaxed", 0),
    ("memory_order_acquire", 2),
    ("memory_order_release", 3),
    ("memory_order_acq_rel", 4),
    ("memory_order_seq_cst", 5),
    ("memory_scope_work_item", 0),
    ("memory_scope_work_group", 1),
    ("memory_scope_device", 2),
    ("memory_scope_all_svm_devices", 3),
    ("memory_scope_all_devices", 3),
    ("memory_scope_sub_group", 4),
];

impl Checker<'_> {
    /// Binds the names of the language's own types and enumerators.
    pub(super) fn predeclare(&mut self) {
        let (size, is_modern) = (self.dialect.size(), self.dialect.version >= Version::Cl20);
        let sizes = [
            ("size_t", size),
            ("uintptr_t", size),
            ("ptrdiff_t", size.signed()),
            ("intptr_t", size.signed()),
        ];
        for (name, scalar) in sizes {
            self.predeclare_type(name, Type::scalar(scalar), true);
        }
        for element in Scalar::ELEMENTS
            .into_iter()
            .filter(|&element| element != Scalar::Double || self.dialect.has_double)
        {
            if element.is_unsigned() {
                self.predeclare_type(element.name(), Type::scalar(element), false);
            }
            for &lanes in &LANES[1..] {
                self.predeclare_type(
                    &format!("{}{lanes}", element.name()),
                    Type::vector(element, lanes),
                    false,
                );
            }
        }
        self.predeclare_type("__int128_t", Type::scalar(Scalar::LongLong), false);
        self.predeclare_type("__uint128_t", Type::scalar(Scalar::ULongLong), false);
        for name in ["cl_mem_fence_flags", "memory_order", "memory_scope"] {
            self.predeclare_type(name, Type::UINT, false);
        }
        for &opaque in &Opaque::ALL[..if is_modern { Opaque::ALL.len() } else { 2 }] {
            self.predeclare_type(opaque.name(), Type::opaque(opaque), false);
        }
        // Functions of sub-groups take a scope in every version.
        let is_declared = |(name, _): &&(&str, _)| match *name {
            "memory_order_seq_cst" if self.dialect.is_clang(14..) => {
                self.dialect.has("__opencl_c_atomic_order_seq_cst")
            }
            _ => is_modern || !name.starts_with("memory_order"),
        };
        for &(name, value) in Vec::from_iter(ENUMERATORS.iter().filter(is_declared)) {
            let value = self.tree.constants.push(Constant::Integer(value));
            let symbol = self.symbols.intern(name);
            self.bind(symbol, None, Entity::Enumerator { value, ty: Type::INT, token: None });
        }
        if is_modern {
            let values = [
                Scalar::Int,
                Scalar::UInt,
                Scalar::Long,
                Scalar::ULong,
                Scalar::Float,
                Scalar::Double,
            ];
            for (name, value) in values
                .map(|value| (value.name(), value))
                .into_iter()
                .chain(sizes)
                .chain([("flag", Scalar::Int)])
            {
                let atomic = self.types.intern(TypeKind::Atomic(Type::scalar(value)));
                self.predeclare_type(&format!("atomic_{name}"), atomic, false);
            }
            for name in ["clk_profiling_info", "kernel_enqueue_flags_t"] {
                self.predeclare_type(name, Type::INT, false);
            }
        }
    }

    fn predeclare_type(&mut self, name: &str, ty: Type, is_size: bool) {
        let symbol = self.symbols.intern(name);
        self.bind(symbol, None, Entity::Typedef { ty, is_size, aligned: None, token: None });
    }

    pub(crate) fn open_scope(&mut self) {
        self.names.open();
        self.tags.open();
        self.first_bindings.push(self.tree.bindings.len());
    }

    /// `end` is the token after the scope.
    pub(crate) fn close_scope(&mut self, end: u32) {
        self.names.close();
        self.tags.close();
        let first = self.first_bindings.pop().unwrap_or_default();
        for binding in &mut self.tree.bindings[first..] {
            binding.end.get_or_insert(end);
        }
    }

    /// Gives a name a meaning in the present scope. `token` declares it.
    pub(super) fn bind(&mut self, symbol: Symbol, token: Option<u32>, entity: Entity) {
        self.names.bind(symbol, entity);
        let meaning = match entity {
            Entity::Variable(variable) => Meaning::Variable(variable),
            Entity::Function(function) => Meaning::Function(function),
            Entity::Typedef { ty, .. } => Meaning::Typedef(ty),
            Entity::Enumerator { value, .. } => Meaning::Enumerator(value),
            Entity::Builtin(_) => return,
        };
        self.record_binding(symbol, token, meaning);
    }

    pub(super) fn record_binding(&mut self, symbol: Symbol, token: Option<u32>, meaning: Meaning) {
        if symbol != Symbol::EMPTY {
            self.tree.bindings.push(Binding { symbol, meaning, token, end: None });
        }
    }

    #[inline]
    pub(crate) fn lookup(&mut self, name: Symbol) -> Option<Entity> {
        self.names.get(name).or_else(|| {
            let builtin = builtins::find(&self.symbols[name], self.dialect, &mut self.types)?;
            let entity = Entity::Builtin(self.builtins.push(builtin));
            self.names.bind_outermost(name, entity);
            Some(entity)
        })
    }

    /// Binds `name`, which must be new in its scope.
    pub(super) fn declare(&mut self, name: Name, entity: Entity) {
        match self.names.get_in_innermost(name.symbol) {
            None | Some(Entity::Builtin(_)) => {}
            Some(Entity::Typedef { ty, token: None, .. }) if self.lacks_vector(ty) => {}
            Some(earlier) => {
                self.report(self.redeclared(name, earlier, "is already declared in this scope"))
            }
        }
        self.bind(name.symbol, Some(name.token), entity);
    }

    pub(super) fn redeclared(&self, name: Name, earlier: Entity, complaint: &str) -> Problem {
        let again =
            self.error(REDECLARED, name, format!("`{}` {complaint}", self.text(name.symbol)));
        let token = match earlier {
            Entity::Variable(variable) => Some(self.tree.variables[variable].name.token),
            Entity::Function(function) => Some(self.tree.functions[function].name.token),
            Entity::Typedef { token, .. } | Entity::Enumerator { token, .. } => token,
            Entity::Builtin(_) => None,
        };
        match token {
            Some(token) => again.related(self.span(token), "first declared here").into(),
            None => Problem {
                diagnostic: again
                    .note("OpenCL C declares this name itself")
                    .help("choose another name"),
                cause: Some(Cause::Predeclared(name)),
            },
        }
    }

    pub(crate) fn declare_typedef(&mut self, declaration: &Declaration) {
        let Declaration { name, ty, is_size, .. } = *declaration;
        self.reject_function_specifiers(declaration);
        if let TypeKind::Record(tag) | TypeKind::Enum(tag) = self.types.kind(ty) {
            self.types.tags[tag].alias.get_or_insert(name.symbol);
        }
        let entity = Entity::Typedef {
            ty,
            is_size,
            aligned: declaration.attributes.packing.aligned.or(declaration.type_alignment),
            token: Some(name.token),
        };
        match self.names.get_in_innermost(name.symbol) {
            Some(Entity::Typedef { ty: same, .. })
                if same == ty || same.is_error() || ty.is_error() => {}
            Some(earlier @ Entity::Typedef { ty: other, .. }) if !self.lacks_vector(other) => {
                self.report(self.redeclared(
                    name,
                    earlier,
                    &format!("already names the type {}", self.show(other)),
                ));
            }
            _ => self.declare(name, entity),
        }
    }

    pub(super) fn reject_function_specifiers(&mut self, declaration: &Declaration) {
        if let Some(token) = declaration.kernel.or(declaration.inline) {
            self.complain(
                INVALID_DECLARATION,
                token,
                format!("only a function can be `{}`", self.spelling(token)),
            );
        }
    }

    /// A name used as a value.
    #[inline]
    pub(crate) fn name(&mut self, name: Name) -> Id<Expr> {
        match self.lookup(name.symbol) {
            Some(Entity::Variable(variable)) => self.node(
                ExprKind::Variable(variable),
                self.tree.variables[variable].ty,
                name.into(),
            ),
            Some(Entity::Enumerator { value, ty, .. }) => {
                self.node(ExprKind::Constant(value), ty, name.into())
            }
            other => self.misused_name(name, other),
        }
    }

    #[cold]
    fn misused_name(&mut self, name: Name, entity: Option<Entity>) -> Id<Expr> {
        let text = self.text(name.symbol).to_owned();
        let diagnostic = match entity {
            _ if self.forgiven.contains(&name.symbol) => return self.mistake(name),
            Some(Entity::Typedef { .. }) => {
                self.error(SYNTAX, name, format!("expected a value, found the type `{text}`"))
            }
            Some(Entity::Function(_)) => self
                .error(UNSUPPORTED, name, format!("the function `{text}` can only be called"))
                .note("OpenCL C has no function pointers"),
            None if self.lost_names > 0 => {
                self.lost_names -= 1;
                self.forgive(name.symbol);
                return self.mistake(name);
            }
            _ if !self.is_first_use(name.symbol) => return self.mistake(name),
            Some(_) => self.error(UNDECLARED, name, format!("no variable is named `{text}`")).help(
                format!("declare one, or call the built-in function `{text}` with its arguments"),
            ),
            None => {
                let undeclared = self.error(UNDECLARED, name, format!("`{text}` is not declared"));
                let is_indexed = self.spelling(name.token + 1) == "[";
                let undeclared = if is_indexed {
                    undeclared.note("a kernel cannot see the variables of its host program").help(format!(
                        "declare `{text}` as a `__constant` array in this source, or pass it to the kernel in a buffer"
                    ))
                } else if !text.contains(char::is_lowercase) {
                    undeclared.help(format!(
                        "declare it, or define it in the build options with `-D {text}=...`"
                    ))
                } else {
                    undeclared.help("declare it before this line, or pass it as an argument")
                };
                let is_value =
                    |entity| matches!(entity, Entity::Variable(_) | Entity::Enumerator { .. });
                undeclared.suggest(self.near_match(&text, is_value, ["true", "false"]))
            }
        };
        self.reject_for(Cause::Undeclared(name.symbol), name, diagnostic)
    }

    /// True once in each function for a name that is not declared.
    pub(super) fn is_first_use(&mut self, name: Symbol) -> bool {
        match &mut self.body {
            Some(body) => body.undeclared.insert(name),
            None => self.forgiven.insert(name),
        }
    }

    /// Stops reporting `name` as undeclared. False if it is declared, or has been forgiven already.
    pub(crate) fn forgive(&mut self, name: Symbol) -> bool {
        self.names.get(name).is_none() && self.forgiven.insert(name)
    }

    /// The visible name, macro or one of `others` that `name` is most likely a misspelling of.
    pub(super) fn near_match<'n>(
        &'n self,
        name: &str,
        fits: impl Fn(Entity) -> bool,
        others: impl IntoIterator<Item = &'static str>,
    ) -> Option<&'n str> {
        let visible =
            self.names.visible().filter(|&(_, entity)| fits(entity)).map(|(symbol, _)| symbol);
        let own =
            visible.chain(self.source.macro_names.iter().copied()).map(|symbol| self.text(symbol));
        // Sorted, so that the answer does not depend on which files were read before this one.
        let mut own: Vec<_> = own
            .filter(|candidate| candidate.len().abs_diff(name.len()) <= name.len() / 3)
            .collect();
        own.sort_unstable();
        closest(name, own.into_iter().chain(others.into_iter().map(|other| -> &'n str { other })))
    }

    #[cold]
    pub(crate) fn unknown_type(&mut self, name: Name) {
        if !self.forgive(name.symbol) {
            return;
        }
        let text = self.text(name.symbol);
        let unknown = self.error(UNDECLARED, name, format!("no type is named `{text}`"));
        let lacking =
            |need: &str| self.error(UNAVAILABLE, name, format!("the type `{text}` needs {need}"));
        let diagnostic = match (self.tags.get(name.symbol), Scalar::with_lanes(text)) {
            (Some(tag), _) => {
                unknown.help(format!("write `{} {text}`", self.types.tags[tag].kind.keyword()))
            }
            (_, Some(_)) => {
                return self.report_cause(lacking("the extension cl_khr_fp64"), Cause::Double);
            }
            _ if self.dialect.version < Version::Cl20
                && (text.starts_with("atomic_")
                    || Opaque::ALL.iter().any(|opaque| opaque.name() == text)) =>
            {
                lacking("OpenCL C 2.0").help("build with `-cl-std=CL2.0` or `-cl-std=CL3.0`")
            }
            _ => unknown.suggest(self.near_match(
                text,
                |entity| matches!(entity, Entity::Typedef { .. }),
                Keyword::spellings(),
            )),
        };
        self.report_cause(diagnostic, Cause::Undeclared(name.symbol));
    }
}
