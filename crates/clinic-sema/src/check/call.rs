//! Calls.

use clinic_syntax::Keyword;
use smallvec::SmallVec;

use super::{Checker, Entity, Operand};
use crate::builtins::{self, Builtin, Forms, Gate};
use crate::codes::{COMPILER_BUILTIN, INVALID_OPERAND, TYPE_MISMATCH, UNAVAILABLE, UNDECLARED};
use crate::tree::{Expr, ExprKind, Function, Name, Tokens};
use crate::types::{Scalar, Signature, Type, TypeKind};
use crate::{Cause, Destination, Id, List, Problem};

#[derive(Clone, Copy)]
pub(crate) enum Callee {
    Function(Name, Id<Function>),
    Builtin(Name, Id<Builtin>),
    Undeclared(Name),
    /// Only a block can be called this way.
    Value(Id<Expr>),
}

pub(super) type Operands = SmallVec<[Operand; 8]>;

impl Checker<'_> {
    /// What a call of `name` means, unless the name is a value.
    #[inline]
    pub(crate) fn callee(&mut self, name: Name) -> Option<Callee> {
        match self.lookup(name.symbol) {
            Some(Entity::Function(function)) => Some(Callee::Function(name, function)),
            Some(Entity::Builtin(builtin)) => Some(Callee::Builtin(name, builtin)),
            Some(_) => None,
            None => Some(Callee::Undeclared(name)),
        }
    }

    pub(crate) fn call(
        &mut self,
        callee: Callee,
        arguments: &[Id<Expr>],
        tokens: Tokens,
    ) -> Id<Expr> {
        let arguments: Operands =
            arguments.iter().map(|&argument| self.operand(argument)).collect();
        let callee = self.beside_builtin(callee, &arguments);
        let call = match self.with_half_forms(callee, &arguments) {
            Callee::Function(name, function) => self.call_function(name, function, &arguments),
            Callee::Builtin(name, builtin) => {
                self.require(name, builtin);
                let text = &self.symbols[name.symbol];
                self.tree.effects.entry(name.symbol).or_insert_with(|| builtins::effect(text));
                match self.builtins[builtin].forms {
                    Forms::Special(special) => {
                        return self.call_special(name, special, &arguments, tokens);
                    }
                    Forms::Overloads(_) => self.call_builtin(name, builtin, &arguments),
                }
            }
            Callee::Undeclared(name) => {
                self.undeclared_function(name);
                let arguments =
                    self.tree.expression_lists.extend(arguments.iter().map(|argument| argument.id));
                self.tree.unresolved_calls.push((name, arguments));
                None
            }
            Callee::Value(value) => self.call_block(value, &arguments),
        };
        let (kind, ty) = call.unwrap_or((ExprKind::Error, Type::ERROR));
        self.node(kind, ty, tokens)
    }

    /// Where the device lacks `half`, a call that involves it is reported, and then typed as a device
    /// with `half` would type it. Otherwise `sqrt` of a `half` would pass for a `float`.
    #[inline]
    fn with_half_forms(&mut self, callee: Callee, arguments: &[Operand]) -> Callee {
        let (Callee::Builtin(name, _) | Callee::Undeclared(name)) = callee else { return callee };
        let is_half = |ty| matches!(self.types.lanes(ty), Some((Scalar::Half, _)));
        let text = self.text(name.symbol);
        let has_value = arguments.iter().any(|argument| is_half(argument.ty));
        let has_pointer = arguments.iter().any(|it| self.types.pointee(it.ty).is_some_and(is_half));
        let involves_half = match callee {
            Callee::Undeclared(_) => text.contains("_half") || text.ends_with("_imageh"),
            _ => text != "printf" && (has_value || (has_pointer && !text.contains("_half"))),
        };
        if !involves_half || self.dialect.has_functions_of(Scalar::Half) {
            return callee;
        }
        let builtin = match self.half_builtins.get(&name.symbol) {
            Some(&builtin) => builtin,
            None => {
                let (text, dialect) = (&self.symbols[name.symbol], self.dialect.with_half());
                let Some(found) = builtins::find(text, &dialect, &mut self.types) else {
                    return callee;
                };
                let builtin = self.builtins.push(found);
                self.half_builtins.insert(name.symbol, builtin);
                builtin
            }
        };
        // Without the type, a value of it has been reported already.
        if !has_value || self.dialect.has_scalar(Scalar::Half) {
            let text = self.text(name.symbol);
            let missing = self.error(
                UNAVAILABLE,
                name,
                format!("`{text}` needs the extension cl_khr_fp16 for `half`"),
            );
            self.report_cause(
                missing.help(
                    "compute in `float`, and move values with `vload_half` and `vstore_half`",
                ),
                Cause::Half,
            );
        }
        Callee::Builtin(name, builtin)
    }

    fn call_function(
        &mut self,
        name: Name,
        mut function: Id<Function>,
        arguments: &[Operand],
    ) -> Option<(ExprKind, Type)> {
        if self.tree.functions[function].is_overloadable
            || self.tree.functions[function].previous_overload.is_some()
        {
            let overloads: Vec<_> = self.overloads(function).collect();
            let forms: Option<Vec<_>> =
                overloads.iter().map(|&overload| self.signature_of(overload)).collect();
            let forms = forms?;
            let choice = self.choose_among(name, &forms, arguments).or_else(|failure| {
                // Passing the arguments then reports what is missing, as for any other helper.
                self.choose_but_for_spaces(name, &forms, arguments).ok_or(failure)
            });
            function = overloads[self.reported(choice)?];
        }
        let signature = self.signature_of(function)?;
        let arguments = self.pass(name, signature, Some(function), arguments)?;
        Some((ExprKind::Call(function, arguments), self.result_of(name, signature)))
    }

    pub(super) fn overloads(&self, latest: Id<Function>) -> impl Iterator<Item = Id<Function>> {
        std::iter::successors(Some(latest), |&function| {
            self.tree.functions[function].previous_overload
        })
    }

    pub(super) fn signature_of(&self, function: Id<Function>) -> Option<Id<Signature>> {
        match self.types.kind(self.tree.functions[function].ty) {
            TypeKind::Function(signature) => Some(signature),
            _ => None,
        }
    }

    fn call_builtin(
        &mut self,
        name: Name,
        builtin: Id<Builtin>,
        arguments: &[Operand],
    ) -> Option<(ExprKind, Type)> {
        let Forms::Overloads(forms) = &self.builtins[builtin].forms else { return None };
        let key = (builtin, arguments.iter().map(|argument| argument.ty).collect());
        let signature = match self.chosen_forms.get(&key) {
            Some(&signature) => signature,
            None if forms.len() == 1 => forms[0],
            None => {
                let choice = self.choose_among(name, forms, arguments).map(|index| forms[index]);
                let signature = match choice {
                    Err(Some(_)) if let Some(form) = self.lacking_form(name, arguments) => form,
                    choice => self.reported(choice)?,
                };
                // Whether an integer is a null pointer is not in its type.
                let parameters = &self.types.signatures[signature].parameters;
                if arguments.iter().zip(parameters).all(|(argument, &to)| {
                    self.types.lanes(to).is_some() || !self.types.is_integer(argument.ty)
                }) {
                    self.chosen_forms.insert(key, signature);
                }
                signature
            }
        };
        let arguments = self.pass(name, signature, None, arguments)?;
        Some((
            ExprKind::BuiltinCall(name.symbol, arguments),
            self.types.signatures[signature].result,
        ))
    }

    /// Reports and gives a form for vectors that the function would have with another extension.
    #[cold]
    fn lacking_form(&mut self, name: Name, arguments: &[Operand]) -> Option<Id<Signature>> {
        arguments.first().filter(|it| matches!(self.types.kind(it.ty), TypeKind::Vector(..)))?;
        let lacking =
            builtins::lacking_forms(&self.symbols[name.symbol], self.dialect, &mut self.types);
        let (obstacles, forms): (Vec<_>, Vec<_>) = lacking.into_iter().unzip();
        let index = self.choose_among(name, &forms, arguments).ok()?;
        self.report_missing(name, obstacles[index]);
        Some(forms[index])
    }

    /// The error is `None` if a mistake in an argument or a form has been reported.
    fn choose_among(
        &self,
        name: Name,
        ids: &[Id<Signature>],
        arguments: &[Operand],
    ) -> Result<usize, Option<Box<Problem>>> {
        let forms: Vec<_> = ids.iter().map(|&form| &self.types.signatures[form]).collect();
        let mut types = arguments
            .iter()
            .map(|argument| argument.ty)
            .chain(forms.iter().flat_map(|form| form.parameters.iter().copied()));
        if types.any(Type::is_error) {
            return Err(None);
        }
        self.choose(name, &forms, arguments).map_err(|diagnostic| {
            let arguments = arguments.iter().map(|argument| argument.id).collect();
            let cause = Some(Cause::Overloads { name, arguments, forms: ids.to_vec() });
            Some(Box::new(Problem { diagnostic: *diagnostic, cause }))
        })
    }

    fn reported<T>(&mut self, choice: Result<T, Option<Box<Problem>>>) -> Option<T> {
        choice.map_err(|failure| failure.map(|failure| self.report(*failure))).ok()
    }

    fn call_block(&mut self, block: Id<Expr>, arguments: &[Operand]) -> Option<(ExprKind, Type)> {
        let Expr { ty, tokens, .. } = self.tree.expressions[block];
        let TypeKind::Block(signature) = self.types.kind(ty) else {
            if !ty.is_error() {
                self.complain(
                    INVALID_OPERAND,
                    block,
                    format!("this has type {}, so it cannot be called", self.show(ty)),
                );
            }
            return None;
        };
        let name =
            Name { symbol: self.source.tokens[tokens.start as usize].symbol, token: tokens.start };
        let arguments = self.pass(name, signature, None, arguments)?;
        Some((ExprKind::BlockCall(block, arguments), self.result_of(name, signature)))
    }

    /// Converts each argument for its parameter.
    fn pass(
        &mut self,
        name: Name,
        signature: Id<Signature>,
        function: Option<Id<Function>>,
        arguments: &[Operand],
    ) -> Option<List<Id<Expr>>> {
        let Signature { ref parameters, is_variadic, .. } = self.types.signatures[signature];
        if arguments.len() < parameters.len()
            || (arguments.len() > parameters.len() && !is_variadic)
        {
            let wrong = self.wrong_count(
                name,
                [(parameters.len(), is_variadic)].into_iter(),
                arguments.len(),
            );
            self.report(match function {
                Some(function) => {
                    wrong.related(self.span(self.tree.functions[function].name), "declared here")
                }
                None => wrong,
            });
            return None;
        }
        let mut passed = SmallVec::<[_; 8]>::new();
        for (index, &argument) in arguments.iter().enumerate() {
            let to = self.types.signatures[signature]
                .parameters
                .get(index)
                .copied()
                .unwrap_or_else(|| self.promoted_argument(argument.ty));
            if to.is_void() {
                self.complain(TYPE_MISMATCH, argument, "this argument has no value");
            }
            passed.push(self.convert(argument, to, Destination::Argument(function, index)));
        }
        Some(self.tree.expression_lists.extend(passed))
    }

    /// The type in which an argument without a parameter is passed.
    fn promoted_argument(&self, ty: Type) -> Type {
        match self.types.scalar(ty) {
            Some(Scalar::Half | Scalar::Float) if self.dialect.has_double => {
                Type::scalar(Scalar::Double)
            }
            Some(scalar) => Type::scalar(scalar.promoted()),
            None => ty,
        }
    }

    fn result_of(&mut self, name: Name, signature: Id<Signature>) -> Type {
        let result = self.types.signatures[signature].result;
        if matches!(self.types.kind(result), TypeKind::Record(_)) && !self.types.is_complete(result)
        {
            self.complain(
                TYPE_MISMATCH,
                name,
                format!("this call returns {}, which is not defined", self.show(result)),
            );
            return Type::ERROR;
        }
        result
    }

    /// Reports, at its first call, a built-in function that the target lacks.
    #[inline]
    fn require(&mut self, name: Name, builtin: Id<Builtin>) {
        if let Some(obstacle) = self.builtins[builtin].obstacle.take() {
            self.report_missing(name, obstacle);
        }
    }

    #[cold]
    fn report_missing(&mut self, name: Name, obstacle: Gate) {
        if self.dialect.target.supplied.contains(self.text(name.symbol)) {
            return;
        }
        let needs = |what: String| {
            self.error(UNAVAILABLE, name, format!("`{}` needs {what}", self.text(name.symbol)))
        };
        let problem = match obstacle {
            Gate::Since(version) => Problem {
                diagnostic: needs(format!("OpenCL C {version}"))
                    .help(format!("build with `-cl-std=CL{version}`")),
                cause: Some(Cause::LaterBuiltin(name.symbol)),
            },
            Gate::Has(feature) if feature.starts_with("__opencl_c_") => Problem {
                diagnostic: needs(format!("OpenCL C 2.0, or 3.0 with the feature {feature}"))
                    .help("build with `-cl-std=CL2.0` on a device that has it"),
                cause: Some(Cause::MissingBuiltin { name: name.symbol, extension: feature }),
            },
            Gate::Has(prefix) if prefix.starts_with("__builtin_") => Problem {
                diagnostic: needs("AMD's compiler".to_owned()),
                cause: Some(Cause::MissingBuiltin { name: name.symbol, extension: prefix }),
            },
            Gate::Has(extension) => Problem {
                diagnostic: needs(format!("the extension {extension}")).help(format!(
                    "call it under `#ifdef {extension}`, and give other devices an alternative"
                )),
                cause: Some(Cause::MissingBuiltin { name: name.symbol, extension }),
            },
            Gate::Either(..) | Gate::Both(..) => return,
        };
        self.report(problem);
    }

    #[cold]
    fn undeclared_function(&mut self, name: Name) {
        if !self.forgive(name.symbol) {
            return;
        }
        let text = self.text(name.symbol);
        let is_target_specific =
            ["__builtin_amdgcn_", "__builtin_r600_", "__builtin_IB_", "__nvvm_"]
                .iter()
                .any(|prefix| text.starts_with(prefix));
        if self.dialect.target.compiler.builtins.iter().any(|own| text.starts_with(own)) {
            return;
        }
        if ["__builtin_", "__sync_", "__atomic_"].iter().any(|prefix| text.starts_with(prefix))
            && !is_target_specific
        {
            let unknown =
                self.warning(COMPILER_BUILTIN, name, format!("`{text}` is not part of OpenCL C"));
            return self.report(
                unknown.help(
                    "use a standard function, since not every driver's compiler has this one",
                ),
            );
        }
        let undeclared = self.error(UNDECLARED, name, format!("no function is named `{text}`"));
        let keywords = Keyword::spellings()
            .filter(|word| ["return", "sizeof", "switch", "while"].contains(word));
        let near_match = self.near_match(
            text,
            |entity| matches!(entity, Entity::Function(_)),
            builtins::names().chain(keywords),
        );
        let undeclared =
            undeclared.help("define it, or declare it, above its first call").suggest(near_match);
        self.report_cause(undeclared, Cause::UndeclaredFunction(name.symbol));
    }
}
