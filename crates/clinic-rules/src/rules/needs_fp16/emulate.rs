//! Software emulation of `half`. Every `half` becomes its 16 bits, so whatever only moves one stays
//! as it is. An operation widens its operands to `float` and rounds its result, which for `+`, `-`,
//! `*`, `/` and `sqrt` is the correctly rounded one: a `float` has over twice the digits.

use std::collections::BTreeMap;

use clinic_analysis::program::is_test;
use clinic_sema::Id;
use clinic_sema::tree::{Constant, Declarator, Expr, ExprKind, StmtKind, Storage, Tokens};
use clinic_sema::types::{Scalar, Type, TypeKind};
use clinic_syntax::{InclusionId, Keyword, TokenKind as Op};
use half::f16;
use rustc_hash::FxHashSet;

use super::helpers::Helpers;
use super::{half_lanes, holds_halves};
use crate::context::Context;
use crate::repair::Edit;

/// Parts of the names of the functions that move values and do not look at them.
const MOVES: &[&str] = &[
    "async_work_group",
    "broadcast",
    "prefetch",
    "rotate",
    "select",
    "shuffle",
    "vload",
    "vstore",
];
/// Parts of the names of the functions that cannot be computed in `float`.
const OF_FORMAT: &[&str] = &["atomic", "isnormal", "nextafter", "printf"];

/// What cannot be emulated, as a note.
type Obstacle = String;

struct Emulation<'a> {
    context: &'a Context<'a>,
    helpers: Helpers,
    /// The text before and after some tokens. A conversion has the tokens of its operand, so theirs
    /// are joined, and keyed by the innermost node that has them: that is the order to apply them in.
    wraps: BTreeMap<usize, (Tokens, String, String)>,
    edits: Vec<Edit>,
    /// The tokens of the constants that are replaced by their bits.
    folded: FxHashSet<u32>,
}

pub(super) fn edits(context: &Context) -> Result<Vec<Edit>, Obstacle> {
    let tree = context.tree;
    let mut emulation = Emulation {
        context,
        helpers: Helpers::new(context),
        wraps: BTreeMap::new(),
        edits: Vec::new(),
        folded: FxHashSet::default(),
    };
    let statics = tree.variables.iter().filter(|variable| variable.storage == Storage::Static);
    statics.filter_map(|variable| variable.initializer).for_each(|value| emulation.fold(value));
    tree.declarators.iter().try_for_each(|declarator| emulation.declarator(declarator))?;
    tree.expressions.entries().try_for_each(|(id, _)| emulation.expression(id))?;
    for statement in tree.statements.iter() {
        if let StmtKind::If { condition, .. }
        | StmtKind::While { condition, .. }
        | StmtKind::DoWhile { condition, .. }
        | StmtKind::For { condition: Some(condition), .. } = statement.kind
        {
            emulation.widen(condition);
        }
    }
    let Emulation { helpers, wraps, mut edits, .. } = emulation;
    edits.extend(wraps.into_values().map(|(tokens, before, after)| {
        // The parentheses may be a macro's, around an argument that can be edited on its own.
        let places = [tokens, context.without_parentheses(tokens)];
        let places = &places[..1 + usize::from(places[0] != places[1])];
        Edit::Either(places.iter().map(|&place| Edit::wrap(place, &before, &after)).collect())
    }));
    edits.push(Edit::Preamble(InclusionId::MAIN, helpers.text()));
    Ok(edits)
}

impl Emulation<'_> {
    fn lanes(&self, expr: Id<Expr>) -> Option<u8> {
        half_lanes(self.context, self.context.expr(expr).ty)
    }

    fn wrap(&mut self, expr: Id<Expr>, before: &str, after: &str) {
        let (tokens, key) =
            (self.context.expr(expr).tokens, self.context.tree.written(expr).index());
        let (_, start, end) =
            self.wraps.entry(key).or_insert((tokens, String::new(), String::new()));
        start.insert_str(0, before);
        end.push_str(after);
    }

    fn pass_to(&mut self, function: &str, expr: Id<Expr>) {
        self.wrap(expr, &format!("{function}("), ")");
    }

    fn cast(&mut self, expr: Id<Expr>, ty: &str) {
        self.wrap(expr, &format!("(({ty})("), "))");
    }

    /// Makes `expr` a `float`, if it is a `half`.
    fn widen(&mut self, expr: Id<Expr>) {
        if let Some(lanes) = self.lanes(expr) {
            let function = self.helpers.widen(lanes);
            self.pass_to(&function, expr);
        }
    }

    /// Rounds `expr`, a number of the type `from` with so many lanes, to the bits of a `half`.
    fn round(&mut self, expr: Id<Expr>, from: Scalar, lanes: u8) {
        let function = self.helpers.round(from, lanes, "");
        self.pass_to(&function, expr);
    }

    /// `pointee` in its address space, and with its qualifiers, but under another name.
    fn pointer_to(&self, pointee: Type, name: &str) -> String {
        let pointee = if pointee.space().is_some_and(|it| it.is_implied()) {
            pointee.without_space()
        } else {
            pointee
        };
        self.context.types.declaration(pointee, "*", self.context.symbols).replace("half", name)
    }

    /// No function can be called in the initializer of a variable that outlives a call. So a constant becomes
    /// its bits where it is stored, and a `float` where it is an operand.
    fn fold(&mut self, initializer: Id<Expr>) {
        let (context, mut open) = (self.context, vec![(initializer, true)]);
        while let Some((part, is_stored)) = open.pop() {
            let tokens = context.expr(part).tokens;
            let Some(Constant::Float(value)) =
                context.constant(part).filter(|_| self.lanes(part).is_some())
            else {
                let stores = matches!(context.expr(part).kind, ExprKind::Initializer(_))
                    || self.lanes(part).is_some();
                open.extend(
                    context.tree.operands(part).into_iter().map(|it| (it, is_stored && stores)),
                );
                continue;
            };
            let bits = match f16::from_f64(Scalar::Half.round(value)) {
                half if is_stored => format!("{:#06x}", half.to_bits()),
                half if half.is_nan() => "NAN".to_owned(),
                half if half.is_infinite() => format!("({:?}f * INFINITY)", half.to_f32().signum()),
                half => format!("({:?}f)", half.to_f32()),
            };
            let bare = context.without_parentheses(tokens);
            let whole = if bare == tokens { bits.clone() } else { format!("({bits})") };
            self.edits
                .push(Edit::Either(vec![Edit::respell(tokens, whole), Edit::respell(bare, bits)]));
            self.folded.extend(tokens.indices());
        }
    }

    fn declarator(&mut self, declarator: &Declarator) -> Result<(), Obstacle> {
        let (context, word) = (self.context, declarator.type_word);
        let Some(lanes) = half_lanes(context, declarator.base) else { return Ok(()) };
        if !holds_halves(context, declarator)
            || self.folded.contains(&word)
            || context.token(word).keyword() == Some(Keyword::Typeof)
        {
            return Ok(());
        }
        let typedef = declarator.typedef.and_then(|name| context.declarator_at(name));
        if typedef.is_some_and(|typedef| typedef.ty != Type::HALF || typedef.is_realigned) {
            return Err(format!(
                "Clinic cannot emulate `{}`, a `half` with qualifiers",
                context.spelling(word)
            ));
        }
        self.edits.push(Edit::respell(word, self.helpers.bits(lanes)));
        Ok(())
    }

    fn expression(&mut self, id: Id<Expr>) -> Result<(), Obstacle> {
        let context = self.context;
        let (Expr { kind, ty, tokens }, lanes) = (context.expr(id), self.lanes(id));
        let is_folded = |token| self.folded.contains(&token);
        if is_folded(tokens.start) && is_folded(tokens.end - 1) {
            return Ok(());
        }
        let parent = context.parent(id).map(|parent| context.expr(parent).kind);
        match kind {
            ExprKind::Constant(_) if lanes.is_some() => self.literal(id),
            ExprKind::Convert(value) | ExprKind::Cast(value)
                if context.types.pointee(ty).is_none() =>
            {
                self.conversion(id, value)
            }
            // Arrays now hold bits, but pointers still point to `half`, so the decay needs a cast.
            ExprKind::Convert(array)
                if context.types.element(context.expr(array).ty).is_some()
                    && !matches!(parent, Some(ExprKind::Index { .. })) =>
            {
                self.cast_pointer(id, "half")
            }
            ExprKind::AddressOf(object) if !self.is_behind_pointer(object) => {
                self.cast_pointer(id, "half")
            }
            _ if self.is_behind_pointer(id) && !matches!(parent, Some(ExprKind::AddressOf(_))) => {
                let bits = self.helpers.bits(1);
                self.wrap(id, &format!("*({})&", self.pointer_to(ty, &bits)), "");
            }
            ExprKind::Conditional { condition, .. } => {
                self.widen(condition);
                if lanes == Some(1) {
                    let bits = self.helpers.bits(1);
                    self.cast(id, &bits);
                }
            }
            ExprKind::Binary(Op::Comma, ..) => {}
            ExprKind::Unary(operator, _) | ExprKind::Binary(operator, ..) => {
                self.operation(id, operator == Op::Bang || is_test(operator))
            }
            ExprKind::Assign(Some(_), ..) | ExprKind::Step { .. } if self.has_half_operand(id) => {
                let text = context.copy(tokens);
                return Err(format!(
                    "Clinic cannot emulate `{text}`; write it as a plain assignment"
                ));
            }
            ExprKind::Reinterpret(_) if let Some(lanes) = lanes => {
                let bits = context.show_lanes(Scalar::UShort, lanes);
                self.edits.push(Edit::replace(context.first_word(tokens), format!("as_{bits}")));
            }
            ExprKind::BuiltinCall(name, _) => return self.builtin(id, context.name(name)),
            ExprKind::Call(function, _) => {
                return self.check_overloads(id, context.tree.functions[function].name.symbol);
            }
            _ => {}
        }
        Ok(())
    }

    fn has_half_operand(&self, expr: Id<Expr>) -> bool {
        self.context.tree.operands(expr).into_iter().any(|operand| self.lanes(operand).is_some())
    }

    /// Whether `object` is a single `half` that a pointer to `half` leads to.
    fn is_behind_pointer(&self, object: Id<Expr>) -> bool {
        let context = self.context;
        self.lanes(object) == Some(1)
            && match context.expr(object).kind {
                ExprKind::Dereference(_) => true,
                ExprKind::Index { base, .. } => {
                    context.types.pointee(context.expr(context.tree.written(base)).ty).is_some()
                }
                _ => false,
            }
    }

    /// If `pointer` is to a single `half`, casts it to a pointer to `name`.
    fn cast_pointer(&mut self, pointer: Id<Expr>, name: &str) {
        let context = self.context;
        let pointee = context.types.pointee(context.expr(pointer).ty);
        if let Some(pointee) = pointee.filter(|&pointee| half_lanes(context, pointee) == Some(1)) {
            self.cast(pointer, &self.pointer_to(pointee, name));
        }
    }

    fn literal(&mut self, literal: Id<Expr>) {
        let Some(Constant::Float(value)) = self.context.constant(literal) else { return };
        let value =
            if value.is_finite() { format!("{:?}f", value as f32) } else { "INFINITY".to_owned() };
        let token = self.context.first_word(self.context.expr(literal).tokens);
        let function = self.helpers.round(Scalar::Float, 1, "");
        self.edits.push(Edit::respell(token, format!("{function}({value})")));
    }

    fn conversion(&mut self, conversion: Id<Expr>, value: Id<Expr>) {
        let context = self.context;
        let Some(((from, own_lanes), (to, lanes))) =
            context.lanes(value).zip(context.lanes(conversion))
        else {
            return;
        };
        let is_implicit = matches!(context.expr(conversion).kind, ExprKind::Convert(_));
        match (from == Scalar::Half, to == Scalar::Half) {
            (true, false) => self.widen(value),
            (false, true) => self.round(value, from, own_lanes),
            _ => {}
        }
        // Overloads must be chosen as they were.
        let ty = context.expr(conversion).ty;
        if is_implicit && to == Scalar::Half && lanes > own_lanes {
            let bits = self.helpers.bits(lanes);
            self.cast(conversion, &bits);
        } else if is_implicit
            && from == Scalar::Half
            && !matches!(
                context.types.kind(ty),
                TypeKind::Scalar(Scalar::Float) | TypeKind::Enum(_)
            )
        {
            self.cast(conversion, &context.show(ty));
        }
    }

    /// Computes an operator or a function in `float`.
    fn operation(&mut self, operation: Id<Expr>, is_test: bool) {
        let context = self.context;
        if !self.has_half_operand(operation) {
            return;
        }
        context.tree.operands(operation).into_iter().for_each(|operand| self.widen(operand));
        match context.lanes(operation) {
            Some((Scalar::Half, lanes)) => self.round(operation, Scalar::Float, lanes),
            Some((Scalar::Short, lanes @ 2..)) if is_test => {
                self.pass_to(&format!("convert_short{lanes}"), operation)
            }
            _ => {}
        }
    }

    fn builtin(&mut self, call: Id<Expr>, name: &str) -> Result<(), Obstacle> {
        let context = self.context;
        let (arguments, token) =
            (context.tree.operands(call), context.first_word(context.expr(call).tokens));
        let points_to_half = |&argument: &Id<Expr>| {
            let pointee = context.types.pointee(context.expr(argument).ty);
            pointee.is_some_and(|pointee| half_lanes(context, pointee).is_some())
        };
        let (is_among, has_pointer) = (
            |parts: &[&str]| parts.iter().any(|part| name.contains(part)),
            arguments.iter().any(points_to_half),
        );
        let lanes = self.lanes(call);
        if is_among(&["load_half", "loada_half", "store_half", "storea_half"])
            || !(has_pointer || lanes.is_some() || self.has_half_operand(call))
        {
            return Ok(());
        }
        if is_among(MOVES) {
            let bits = self.helpers.bits(1);
            arguments.into_iter().for_each(|argument| self.cast_pointer(argument, &bits));
            // A device without narrow forms would make an `int` of the bits.
            if lanes == Some(1) && name.contains("group") {
                self.cast(call, &bits);
            }
        } else if let Some(stem) = name.strip_suffix("_imageh") {
            self.edits.push(Edit::replace(token, format!("{stem}_imagef")));
            arguments.into_iter().for_each(|argument| self.widen(argument));
            if let Some(lanes) = lanes {
                self.round(call, Scalar::Float, lanes);
            }
        } else if let Some(lanes) = lanes.filter(|_| name.starts_with("convert_")) {
            let rounding = name.rfind("_rt").map_or("", |start| &name[start..]);
            let (value, from) =
                (arguments[0], context.lanes(arguments[0]).map_or(Scalar::Float, |it| it.0));
            self.widen(value);
            if !from.is_float() && lanes > 1 {
                self.pass_to(&format!("convert_float{lanes}"), value);
            }
            self.edits.push(Edit::replace(token, self.helpers.round(from, lanes, rounding)));
        } else if is_among(OF_FORMAT) || has_pointer || !self.has_half_operand(call) {
            return Err(format!("Clinic cannot emulate `{name}` for `half`"));
        } else {
            if let Some(lanes) = lanes.filter(|_| name == "fma") {
                self.edits.push(Edit::replace(token, self.helpers.fma(lanes)));
            }
            self.operation(call, !name.starts_with("convert_"));
        }
        Ok(())
    }

    /// Once `half` is an integer type, an overload for it would take the calls that pass an integer
    /// to another overload.
    fn check_overloads(&self, call: Id<Expr>, name: clinic_syntax::Symbol) -> Result<(), Obstacle> {
        let (context, tree) = (self.context, self.context.tree);
        let is_converted_integer = |argument: Id<Expr>| {
            let written = tree.written(argument);
            written != argument
                && context.lanes(written).is_some_and(|(element, _)| !element.is_float())
        };
        let has_form_for_half = || {
            let forms = tree
                .functions
                .iter()
                .filter(|form| form.is_overloadable && form.name.symbol == name);
            let mut parameters = forms.flat_map(|form| &tree.variable_lists[form.parameters]);
            parameters.any(|&parameter| half_lanes(context, tree.variables[parameter].ty).is_some())
        };
        match tree.operands(call).into_iter().any(is_converted_integer) && has_form_for_half() {
            true => Err(format!(
                "Clinic cannot keep the form of `{}` for `half` apart from its others",
                context.name(name)
            )),
            false => Ok(()),
        }
    }
}
