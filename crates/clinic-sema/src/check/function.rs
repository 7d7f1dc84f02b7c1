//! Declarations and definitions of functions.

use super::{Body, Checker, Declaration, Entity, StorageClass};
use crate::codes::{INVALID_DECLARATION, UNSUPPORTED};
use crate::tree::{Function, Variable};
use crate::types::{Signature, Type, TypeKind};
use crate::{Cause, Id, List, Problem};

impl Checker<'_> {
    pub(crate) fn declare_function(
        &mut self,
        declaration: &Declaration,
        is_definition: bool,
    ) -> Id<Function> {
        let Declaration { name, ty, attributes, .. } = *declaration;
        let mut function = Function {
            name,
            ty: ty.unqualified(),
            parameters: declaration.parameters.unwrap_or_default(),
            body: None,
            is_kernel: declaration.kernel.is_some(),
            is_static: declaration.is(StorageClass::Static),
            is_overloadable: attributes.is_overloadable,
            group_size: attributes.group_size,
            sub_group_size: attributes.sub_group_size,
            previous_overload: None,
        };
        let latest = match self.names.get(name.symbol) {
            Some(Entity::Function(latest)) => Some(latest),
            _ => None,
        };
        let earlier = latest.and_then(|latest| {
            self.overloads(latest)
                .find(|&other| !self.are_overloads(&function, &self.tree.functions[other]))
        });
        function.is_kernel |= earlier.is_some_and(|earlier| self.tree.functions[earlier].is_kernel);
        self.check_function(&function, declaration);
        if let Some(earlier) = earlier
            && self.merge(earlier, &function, is_definition)
        {
            return earlier;
        }
        function.previous_overload = latest.filter(|_| earlier.is_none());
        let function = self.tree.functions.push(function);
        match latest {
            Some(_) => self.bind(name.symbol, Some(name.token), Entity::Function(function)),
            None => self.declare(name, Entity::Function(function)),
        }
        function
    }

    fn signature(&self, ty: Type) -> Option<&Signature> {
        match self.types.kind(ty) {
            TypeKind::Function(signature) => Some(&self.types.signatures[signature]),
            _ => None,
        }
    }

    /// Whether two functions of one name are different functions.
    fn are_overloads(&self, this: &Function, that: &Function) -> bool {
        (this.is_overloadable || that.is_overloadable)
            && self.signature(this.ty).zip(self.signature(that.ty)).is_none_or(|(this, that)| {
                (&this.parameters, this.is_variadic) != (&that.parameters, that.is_variadic)
            })
    }

    fn check_function(&mut self, function: &Function, declaration: &Declaration) {
        let text = self.text(function.name.symbol);
        let is_variadic =
            self.signature(function.ty).is_some_and(|signature| signature.is_variadic);
        if text == "main" {
            let diagnostic = self
                .error(INVALID_DECLARATION, function.name, "no function can be named `main`")
                .help("choose another name");
            self.report(Problem { diagnostic, cause: Some(Cause::Predeclared(function.name)) });
        } else if is_variadic
            && text != "printf"
            && !text.starts_with("__")
            && !self.is_enabled("__cl_clang_variadic_functions", function.name)
        {
            self.complain(
                UNSUPPORTED,
                function.name,
                "OpenCL C has no functions with a variable number of arguments",
            );
        } else if function.is_static && self.body.is_some() {
            self.complain(
                INVALID_DECLARATION,
                function.name,
                "a function declared inside another cannot be `static`",
            );
        }
        if function.is_kernel {
            self.check_kernel(function, declaration);
        } else if let Some(token) = declaration.attributes.for_kernel {
            self.complain(
                INVALID_DECLARATION,
                token,
                format!("only a kernel can have the attribute `{}`", self.spelling(token)),
            );
        }
    }

    /// Takes `later` as another declaration of `earlier`. False if it cannot be one.
    fn merge(&mut self, earlier: Id<Function>, later: &Function, is_definition: bool) -> bool {
        let known = &self.tree.functions[earlier];
        let complaint = if !self.types.are_compatible(known.ty, later.ty) {
            format!("was declared as {}, and is now {}", self.show(known.ty), self.show(later.ty))
        } else if is_definition && known.body.is_some() {
            "is defined twice".to_owned()
        } else if later.is_static && !known.is_static {
            "is `static` here, but was not before".to_owned()
        } else if later.is_overloadable != known.is_overloadable {
            "must be `overloadable` in every declaration or in none".to_owned()
        } else {
            let known = &mut self.tree.functions[earlier];
            known.is_kernel = later.is_kernel;
            known.group_size = later.group_size.or(known.group_size);
            known.sub_group_size = later.sub_group_size.or(known.sub_group_size);
            if is_definition {
                (known.name, known.parameters) = (later.name, later.parameters);
            }
            return true;
        };
        self.report(self.redeclared(later.name, Entity::Function(earlier), &complaint));
        false
    }

    /// Opens the scope of a function's body. Returns the body that it interrupts, if any.
    pub(crate) fn begin_function(&mut self, function: Id<Function>) -> Option<Body> {
        let Function { name, ty, parameters, is_kernel, .. } = self.tree.functions[function];
        let result = self.signature(ty).map_or(Type::ERROR, |signature| signature.result);
        if !result.is_void() && !self.types.is_complete(result) {
            self.complain(
                INVALID_DECLARATION,
                name,
                format!("this function returns {}, which is not defined", self.show(result)),
            );
        }
        self.begin_body(Body::new(name, Some(result), is_kernel), parameters)
    }

    pub(crate) fn begin_body(
        &mut self,
        body: Body,
        parameters: List<Id<Variable>>,
    ) -> Option<Body> {
        self.open_scope();
        for index in 0..self.tree.variable_lists[parameters].len() {
            let parameter = self.tree.variable_lists[parameters][index];
            let Variable { name, ty, .. } = self.tree.variables[parameter];
            if !self.types.is_complete(ty) {
                self.complain(
                    INVALID_DECLARATION,
                    name,
                    format!("this parameter has type {}, which is not defined", self.show(ty)),
                );
                self.tree.variables[parameter].ty = Type::ERROR;
            }
            self.bind(name.symbol, Some(name.token), Entity::Variable(parameter));
        }
        self.body.replace(body)
    }
}
