//! What a kernel's signature must be for the host to call it.

use clinic_syntax::Version;

use super::{Checker, Declaration};
use crate::Cause;
use crate::codes::KERNEL_SIGNATURE;
use crate::tree::{Function, Variable};
use crate::types::{Opaque, Space, Type, TypeKind};

impl Checker<'_> {
    pub(super) fn check_kernel(&mut self, kernel: &Function, declaration: &Declaration) {
        let TypeKind::Function(signature) = self.types.kind(kernel.ty) else { return };
        let result = self.types.signatures[signature].result;
        if !result.is_void() && !result.is_error() {
            let returns = self.error(
                KERNEL_SIGNATURE,
                kernel.name,
                format!("a kernel must return `void`, not {}", self.show(result)),
            );
            self.report(returns.help("write results to a `__global` buffer"));
        }
        if let Some((_, token)) = declaration.storage.filter(|_| kernel.is_static) {
            let hidden = self.error(KERNEL_SIGNATURE, kernel.name, "a kernel cannot be `static`");
            self.report_cause(hidden, Cause::Specifier(token));
        }
        for index in 0..self.tree.variable_lists[kernel.parameters].len() {
            let parameter = self.tree.variable_lists[kernel.parameters][index];
            let Variable { name, ty, is_size, .. } = self.tree.variables[parameter];
            let invalid = |message: String| self.error(KERNEL_SIGNATURE, name, message);
            let invalid = match self.types.kind(ty) {
                TypeKind::Pointer(pointee) if pointee.space().is_some_and(Space::is_implied) => {
                    let meant = self.types.declaration(
                        pointee.with(Space::Global),
                        &format!("*{}", self.text(name.symbol)),
                        self.symbols,
                    );
                    self.error(
                        KERNEL_SIGNATURE,
                        name,
                        "a kernel's pointer must be `__global`, `__constant` or `__local`",
                    )
                    .help(format!("for a buffer, write `{meant}`"))
                }
                _ if self.is_enabled("__cl_clang_non_portable_kernel_param_types", name) => {
                    continue;
                }
                TypeKind::Pointer(pointee)
                    if self.types.pointee(pointee).is_some()
                        && self.dialect.version < Version::Cl20 =>
                {
                    invalid("a kernel cannot take a pointer to a pointer".to_owned())
                        .help("pass one buffer, and offsets into it")
                }
                TypeKind::Record(tag)
                    if let Some(field) = self.types.tags[tag].device_only_member =>
                {
                    let member = format!(
                        "this member has type {}",
                        self.show_parameter(field.ty, field.is_size)
                    );
                    invalid(format!("the host cannot pass {}", self.show(ty)))
                        .related(self.span(field.name), member)
                }
                TypeKind::Pointer(_) => continue,
                _ if self.is_device_only(ty, is_size) => invalid(format!(
                    "the host cannot pass {}",
                    self.show_parameter(ty, is_size)
                ))
                .help("use a type whose size is the same everywhere, such as `int` or `ulong`"),
                _ => continue,
            };
            self.report_cause(invalid, Cause::KernelParameter(parameter));
            // Uses of a pointer would trip over the same missing address space.
            if self.types.pointee(ty).is_some() {
                self.tree.variables[parameter].ty = Type::ERROR;
            }
        }
    }

    /// Whether only the device knows how a value of this type is stored.
    pub(super) fn is_device_only(&self, ty: Type, is_size: bool) -> bool {
        match self.types.kind(ty) {
            TypeKind::Pointer(_) => {
                self.dialect.version < Version::Cl20 || self.dialect.is_clang(..17)
            }
            TypeKind::Opaque(Opaque::Event | Opaque::ReserveId) => true,
            _ => is_size || ty.unqualified() == Type::BOOL,
        }
    }

    fn show_parameter(&self, ty: Type, is_size: bool) -> String {
        if is_size {
            "`size_t` (or another integer as wide as a pointer)".to_owned()
        } else {
            self.show(ty)
        }
    }
}
