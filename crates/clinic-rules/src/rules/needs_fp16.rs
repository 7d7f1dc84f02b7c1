use std::rc::Rc;

use clinic_sema::tree::{Declarator, Expr, ExprKind, Role, Tokens};
use clinic_sema::types::{Scalar, Type, TypeKind};
use clinic_sema::{Cause, Id};
use clinic_syntax::{Diagnostic, Keyword, TokenKind as Op};
use rustc_hash::FxHashSet;

use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// `half` is used as more than a format in memory, without the extension cl_khr_fp16 or its pragma.
    ///
    /// The repair reads and writes memory with `vload_half` and `vstore_half`, which every device has,
    /// and computes in `float`. Buffers keep their layout. If the program had variables or arithmetic
    /// of `half`, results are rounded less often than before, so `clinic fix` then needs `--unsafe`.
    NEEDS_FP16 = "needs-fp16";
}

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    let mut shared = None;
    findings.explain(|problem| {
        let Some(Cause::Half) = problem.cause else { return None };
        let repair = shared.get_or_insert_with(|| Halves::new(context).repair().map(Rc::new));
        Some(Remark::new(
            Diagnostic { code: NEEDS_FP16, ..problem.diagnostic.clone() },
            repair.clone(),
        ))
    });
}

struct Halves<'a> {
    context: &'a Context<'a>,
    /// Objects that are written to, or whose address is taken: those that are not read.
    unread: FxHashSet<Id<Expr>>,
    /// The names of the variables that must stay 16 bits wide, because their address is taken.
    addressed: FxHashSet<u32>,
    edits: Vec<Edit>,
    computes: bool,
}

impl<'a> Halves<'a> {
    fn new(context: &'a Context<'a>) -> Self {
        let mut halves = Self {
            context,
            unread: FxHashSet::default(),
            addressed: FxHashSet::default(),
            edits: Vec::new(),
            computes: false,
        };
        for expr in context.tree.expressions.iter() {
            let (ExprKind::Assign(_, object, _)
            | ExprKind::Step { object, .. }
            | ExprKind::AddressOf(object)) = expr.kind
            else {
                continue;
            };
            halves.unread.insert(object);
            if let (ExprKind::AddressOf(_), ExprKind::Variable(variable)) =
                (expr.kind, context.expr(object).kind)
            {
                halves.addressed.insert(context.tree.variables[variable].name.token);
            }
        }
        halves
    }

    fn lanes(&self, ty: Type) -> Option<u8> {
        self.context
            .types
            .lanes(ty)
            .filter(|&(element, _)| element == Scalar::Half)
            .map(|(_, lanes)| lanes)
    }

    fn is_measured(&self, tokens: Tokens) -> bool {
        let is_sizeof = |back: u32| {
            self.context.token(tokens.start.saturating_sub(back)).keyword() == Some(Keyword::Sizeof)
        };
        is_sizeof(1) || (is_sizeof(2) && self.context.token(tokens.start - 1).kind == Op::OpenParen)
    }

    /// `None` if some use of `half` has no counterpart.
    fn repair(mut self) -> Option<Repair> {
        let context = self.context;
        for declarator in context.tree.declarators.iter() {
            self.declaration(declarator)?;
        }
        for (id, _) in context.tree.expressions.entries() {
            self.expression(id)?;
        }
        let unresolved = context.tree.unresolved_calls.iter().map(|(name, _)| name.token);
        for token in context.builtin_calls().map(|(.., token)| token).chain(unresolved) {
            if let Some(rest) = context.spelling(token).strip_prefix("convert_half") {
                self.edits.push(Edit::replace(token, format!("convert_float{rest}")));
            }
        }
        let announcement = match self.computes {
            true => "computed in `float` what was `half`, which stays 16 bits wide in memory",
            false => "read and wrote `half` with `vload_half` and `vstore_half`",
        };
        (!self.edits.is_empty()).then(|| {
            Repair::new(Stage::Declarations, announcement, self.edits).unsafe_if(self.computes)
        })
    }

    /// Whether a declarator is of a value, rather than of something with a layout.
    fn is_value(&self, declarator: &Declarator) -> bool {
        let context = self.context;
        let ty = match context.types.kind(declarator.ty) {
            TypeKind::Function(signature) => {
                return self.lanes(context.types.signatures[signature].result).is_some();
            }
            _ => declarator.ty,
        };
        self.lanes(ty).is_some()
            && match declarator.role {
                Role::TypeName => !self.is_measured(declarator.specifiers),
                Role::Typedef => false,
                _ => {
                    context.variable_named(declarator.name).is_some()
                        && !self.addressed.contains(&declarator.name.token)
                }
            }
    }

    fn declaration(&mut self, declarator: &Declarator) -> Option<()> {
        let context = self.context;
        let Some(lanes) = self.lanes(declarator.base) else { return Some(()) };
        let variable = context.variable_named(declarator.name).map(|(_, variable)| variable);
        let is_object = variable.is_some()
            && self.lanes(context.types.innermost_element(declarator.ty)).is_some();
        let element = if self.is_value(declarator) {
            // The host sets the bits of a kernel's argument.
            let function = context
                .function_at(declarator.name.token)
                .map(|function| &context.tree.functions[function]);
            if declarator.role == Role::Parameter
                && function.is_some_and(|function| function.is_kernel)
            {
                return None;
            }
            self.computes = true;
            Scalar::Float
        } else if is_object
            && (variable?.initializer.is_some()
                || (declarator.role == Role::Parameter && self.lanes(declarator.ty).is_some()))
        {
            return None;
        } else if lanes > 1 || (is_object && declarator.role == Role::Object) {
            Scalar::UShort
        } else {
            return Some(());
        };
        if context
            .siblings(declarator)
            .iter()
            .any(|other| self.is_value(other) != self.is_value(declarator))
        {
            return None;
        }
        self.edits.push(Edit::respell(declarator.type_word, context.show_lanes(element, lanes)));
        Some(())
    }

    /// Whether `object` is a whole `half`, or vector of them, that keeps its 16 bits.
    fn is_stored(&self, object: Id<Expr>) -> bool {
        let context = self.context;
        let Expr { kind, ty, .. } = context.expr(object);
        self.lanes(ty).is_some()
            && match kind {
                ExprKind::Variable(variable) => {
                    self.addressed.contains(&context.tree.variables[variable].name.token)
                }
                ExprKind::Index { base, .. } => !context.types.is_vector(context.expr(base).ty),
                ExprKind::Dereference(_) | ExprKind::Member { .. } => true,
                _ => false,
            }
    }

    fn expression(&mut self, id: Id<Expr>) -> Option<()> {
        let context = self.context;
        let Expr { kind, ty, tokens } = context.expr(id);
        match kind {
            _ if self.lanes(ty).is_none() => {}
            _ if self.is_measured(tokens) => return self.is_stored(id).then_some(()),
            ExprKind::Constant(_) => {
                let token = context.first_word(tokens);
                self.edits.push(Edit::replace(
                    token,
                    context.spelling(token).trim_end_matches(['h', 'H']).to_owned() + "f",
                ));
                self.computes = true;
            }
            ExprKind::Assign(operator, object, value) if self.is_stored(object) => {
                self.store(operator, object, value)?
            }
            ExprKind::Step { object, .. } if self.is_stored(object) => return None,
            ExprKind::Swizzle { vector, .. }
                if self.is_stored(vector) && self.unread.contains(&id) =>
            {
                return None;
            }
            ExprKind::Reinterpret(_) => return None,
            ExprKind::Binary(..) | ExprKind::BuiltinCall(..) => self.computes = true,
            _ if self.is_stored(id) && !self.unread.contains(&id) => {
                let (function, cast) = (self.function("vload", id), self.pointer_cast(id));
                let plain = self.index_and_pointer(id).filter(|_| {
                    tokens.indices().len() <= 4
                        && tokens.indices().all(|index| context.typed_beside(index, tokens.start))
                });
                let plain =
                    plain.map(|place| Edit::replace(tokens, format!("{function}({place})")));
                self.edits.push(Edit::Either(
                    plain
                        .into_iter()
                        .chain([Edit::wrap(tokens, format!("{function}(0, {cast}&"), ")")])
                        .collect(),
                ));
            }
            _ => {}
        }
        Some(())
    }

    fn store(&mut self, operator: Option<Op>, object: Id<Expr>, value: Id<Expr>) -> Option<()> {
        let context = self.context;
        let (target, given) = (context.expr(object).tokens, context.expr(value).tokens);
        if operator.is_some() && !context.is_pure(object) {
            return None;
        }
        if context.token(target.end).loc.is_in_macro() {
            return self.store_in_macro(operator, object, target.to(given));
        }
        let place = self.index_and_pointer(object).unwrap_or_else(|| {
            format!("0, {}&{}", self.pointer_cast(object), context.copy(target))
        });
        // A scalar must fill a vector, and an integer would fit both `float` and `double`.
        let lanes = self.lanes(context.expr(object).ty)?;
        let is_ready = context
            .lanes(context.tree.written(value))
            .is_some_and(|(element, own)| element.is_float() && own == lanes);
        let (open, close) = match operator {
            Some(operator) => (
                format!(
                    "{}({place}) {} (",
                    self.function("vload", object),
                    operator.punctuation()?
                ),
                ")",
            ),
            None if is_ready => (String::new(), ""),
            None => (format!("({})(", context.show_lanes(Scalar::Float, lanes)), ")"),
        };
        let head = Tokens { start: target.start, end: target.end + 1 };
        self.edits.push(Edit::remove(head));
        self.edits.push(Edit::wrap(
            given,
            format!("{}({open}", self.function("vstore", object)),
            format!("{close}, {place})"),
        ));
        Some(())
    }

    /// A macro's parameters cannot be moved about, so another macro puts them in order.
    fn store_in_macro(
        &mut self,
        operator: Option<Op>,
        object: Id<Expr>,
        whole: Tokens,
    ) -> Option<()> {
        let context = self.context;
        let (load, store) = (self.function("vload", object), self.function("vstore", object));
        let wide = context.show_lanes(Scalar::Float, self.lanes(context.expr(object).ty)?);
        let (name, definition, comma) = match operator {
            None => (
                format!("clinic_{store}"),
                format!("(place, value) {store}(({wide})(value), 0, place)"),
                ",".to_owned(),
            ),
            Some(operator) => (
                format!("clinic_{store}_with"),
                format!(
                    "(place, operator, value) {store}({load}(0, place) operator (value), 0, place)"
                ),
                format!(", {},", operator.punctuation()?),
            ),
        };
        self.edits.extend([
            Edit::Preamble(
                context.unit.source.map.origin(context.span(whole)).inclusion,
                format!("#define {name}{definition}\n"),
            ),
            Edit::wrap_beside(
                context.expr(object).tokens.end,
                whole,
                format!("{name}({}&", self.pointer_cast(object)),
                ")",
            ),
            Edit::replace(context.expr(object).tokens.end, comma),
        ]);
        Some(())
    }

    fn function(&self, stem: &str, object: Id<Expr>) -> String {
        match self.lanes(self.context.expr(object).ty) {
            Some(lanes @ 2..) => format!("{stem}a_half{lanes}"),
            _ => format!("{stem}_half"),
        }
    }

    /// `i, p` for `p[i]`, if `p` is a pointer that stays one to `half`.
    fn index_and_pointer(&self, object: Id<Expr>) -> Option<String> {
        let context = self.context;
        let (pointer, index) = match context.expr(object).kind {
            ExprKind::Index { base, index } => (base, context.copy(context.expr(index).tokens)),
            ExprKind::Dereference(pointer) => (pointer, "0".to_owned()),
            _ => return None,
        };
        let is_plain = matches!(context.expr(pointer).kind, ExprKind::Variable(_))
            && self.lanes(context.expr(object).ty) == Some(1);
        is_plain.then(|| format!("{index}, {}", context.copy(context.expr(pointer).tokens)))
    }

    fn pointer_cast(&self, object: Id<Expr>) -> String {
        let ty = self.context.expr(object).ty;
        let space = ty.space().filter(|space| !space.is_implied());
        format!(
            "({}{}half *)",
            space.map(|space| format!("{} ", space.name())).unwrap_or_default(),
            if ty.is_const() { "const " } else { "" }
        )
    }
}
