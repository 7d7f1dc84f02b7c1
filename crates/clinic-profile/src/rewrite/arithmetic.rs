//! What an operator or a function costs, as far as the source tells.
//!
//! A compiler folds what is constant, and takes what is cheap and invariant out of its loop, so those
//! cost nothing here. It may leave a dear function in the loop, since that has branches.

use clinic_analysis::Body;
use clinic_analysis::program::{ProgramView, is_test};
use clinic_sema::Id;
use clinic_sema::builtins::Effect;
use clinic_sema::tree::{Expr, ExprKind, Tokens, Variable};
use clinic_sema::types::{Scalar, Type, TypeKind};
use clinic_syntax::TokenKind;
use rustc_hash::FxHashMap;

use crate::Work;

/// From so many slots on, a function is worth moving by hand.
const DEAR: f64 = 10.0;
/// A function of doubles needs more terms.
const DOUBLE_TERMS: f64 = 3.0;

/// When a value changes, as the innermost loop sees it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Variation {
    Constant,
    Invariant,
    Varying,
}

pub(super) struct Arithmetic<'a> {
    program: &'a ProgramView<'a>,
    pub(super) innermost_loop: Option<Tokens>,
    /// Of the initializers of the variables so far.
    initializers: FxHashMap<Id<Variable>, Variation>,
    /// The kernel takes, reads or writes a `double`.
    has_double_data: bool,
}

impl<'a> Arithmetic<'a> {
    pub(super) fn new(program: &'a ProgramView<'a>, traced: &[&Body]) -> Self {
        let kernel = traced.last().map_or(&[][..], |body| program.parameters(body.function));
        let types = kernel.iter().map(|&parameter| program.variable(parameter).ty);
        let accesses = traced.iter().flat_map(|body| body.shared_accesses(program));
        let mut types = types.chain(accesses.map(|access| program.expr(access.expr).ty));
        let has_double_data =
            types.any(|ty| holds_double(program, program.types.pointee(ty).unwrap_or(ty)));
        Self { program, innermost_loop: None, initializers: FxHashMap::default(), has_double_data }
    }

    pub(super) fn declare(&mut self, variable: Id<Variable>, initializer: Variation) {
        self.initializers.insert(variable, initializer);
    }

    /// The work of `expr` without its operands, of which `operands` is the greatest variation.
    pub(super) fn of(&self, expr: Id<Expr>, operands: Variation) -> (Work, Variation) {
        let variation = self.variation(expr, operands);
        let Some((slots, flops, ty)) = self.cost(expr) else { return (Work::default(), variation) };
        let Some((element, lanes)) = self.program.types.lanes(ty) else {
            return (Work::default(), variation);
        };
        let is_invariant = variation == Variation::Invariant && self.innermost_loop.is_some();
        if variation == Variation::Constant || (is_invariant && slots < DEAR) {
            return (Work::default(), variation);
        }
        let terms = if element == Scalar::Double && slots > 1.0 { DOUBLE_TERMS } else { 1.0 };
        let (slots, flops) = (slots * terms * f64::from(lanes), flops * f64::from(lanes));
        let invariant = if is_invariant && element.is_float() { slots } else { 0.0 };
        let work = match element {
            Scalar::Double => Work {
                double_flops: flops,
                double_slots: slots,
                invariant_double_slots: invariant,
                accidental_slots: if self.is_accident(expr) { slots } else { 0.0 },
                ..Work::default()
            },
            _ if element.is_float() => {
                Work { flops, slots, invariant_slots: invariant, ..Work::default() }
            }
            _ if is_invariant => Work::default(),
            _ => Work { slots: slots * f64::from(element.size().div_ceil(4)), ..Work::default() },
        };
        (work, variation)
    }

    fn variation(&self, expr: Id<Expr>, operands: Variation) -> Variation {
        use ExprKind::*;
        let program = self.program;
        match program.expr(expr).kind {
            _ if program.is_constant(expr) => Variation::Constant,
            Variable(variable) if program.is_plain(variable) => self.of_variable(variable),
            Unary(..) | Binary(..) | Conditional { .. } | Swizzle { .. } | Member { .. } => {
                operands
            }
            Convert(_) | Cast(_) | Reinterpret(_) | Vector(_) | Constant(_) => operands,
            BuiltinCall(..) => match program.effect(expr) {
                Some(Effect::Pure(_)) => operands,
                Some(Effect::Query(_)) => operands.max(Variation::Invariant),
                _ => Variation::Varying,
            },
            _ => Variation::Varying,
        }
    }

    fn of_variable(&self, variable: Id<Variable>) -> Variation {
        let program = self.program;
        let initializer = self.initializers.get(&variable).copied();
        let initializer = initializer.filter(|_| program.writes(variable).is_empty());
        match self.innermost_loop {
            _ if initializer == Some(Variation::Constant) => Variation::Constant,
            Some(tokens) if tokens.contains(program.variable(variable).name.token) => {
                initializer.unwrap_or(Variation::Varying)
            }
            Some(tokens) if program.writes_in(variable, tokens).next().is_some() => {
                Variation::Varying
            }
            _ => Variation::Invariant,
        }
    }

    /// The slots and the flops for one lane of the type that `expr` computes in.
    fn cost(&self, expr: Id<Expr>) -> Option<(f64, f64, Type)> {
        let program = self.program;
        let Expr { kind, ty, .. } = program.expr(expr);
        let type_of = |operand| program.expr(operand).ty;
        let scalar = |ty| program.types.lanes(ty).map(|(element, _)| element);
        let (operator, right, ty) = match kind {
            ExprKind::Binary(TokenKind::Comma, ..) => return None,
            ExprKind::Binary(operator, left, _) if is_test(operator) => {
                return Some((1.0, 0.0, type_of(left)));
            }
            ExprKind::Binary(operator, _, right) => (operator, right, ty),
            ExprKind::Assign(Some(operator), _, right)
                if scalar(type_of(right)) == Some(Scalar::Double) =>
            {
                (operator, right, type_of(right))
            }
            ExprKind::Assign(Some(operator), _, right) => (operator, right, ty),
            ExprKind::Step { .. } | ExprKind::Conditional { .. } => return Some((1.0, 0.0, ty)),
            ExprKind::Convert(from) | ExprKind::Cast(from) => {
                let [to_double, from_double] =
                    [ty, type_of(from)].map(|it| scalar(it) == Some(Scalar::Double));
                return (to_double != from_double)
                    .then(|| (1.0, 0.0, if to_double { ty } else { type_of(from) }));
            }
            ExprKind::BuiltinCall(name, _) if let Some(Effect::Pure(_)) = program.effect(expr) => {
                let (slots, flops) = function_cost(program.name(name));
                return Some((slots, flops, ty));
            }
            _ => return None,
        };
        let slots = match (operator, scalar(ty)?.is_float(), program.is_constant(right)) {
            (TokenKind::Slash, true, _) => 6.0,
            (TokenKind::Slash | TokenKind::Percent, false, false) => 20.0,
            (TokenKind::Slash | TokenKind::Percent, false, true) => 2.0,
            // It is usually fused with an addition.
            (TokenKind::Star, true, _) => 0.5,
            _ => 1.0,
        };
        Some((slots, 1.0, ty))
    }

    /// Whether the kernel has no data in doubles, or `expr` widens a float without being asked to.
    fn is_accident(&self, expr: Id<Expr>) -> bool {
        let program = self.program;
        let is_widened = |it| matches!(program.expr(it).kind, ExprKind::Convert(from) if matches!(program.lanes(from), Some((Scalar::Float, _))));
        let operands = program.operands(expr);
        !self.has_double_data
            || (operands.iter().copied().any(is_widened)
                && operands.iter().all(|&it| is_widened(it) || program.is_constant(it)))
    }
}

fn holds_double(program: &ProgramView, ty: Type) -> bool {
    match program.types.kind(ty) {
        TypeKind::Array(element, _) => holds_double(program, element),
        TypeKind::Record(tag) => {
            program.types.tags[tag].fields.iter().any(|field| holds_double(program, field.ty))
        }
        _ => matches!(program.types.lanes(ty), Some((Scalar::Double, _))),
    }
}

/// Rough slots for a float, as GPUs' libraries have them, and flops.
fn function_cost(name: &str) -> (f64, f64) {
    match name {
        "fma" | "mad" => (1.0, 2.0),
        "dot" => (4.0, 7.0),
        _ if name.starts_with("convert_") => (1.0, 0.0),
        _ if name.starts_with("native_") || name.starts_with("half_") => (4.0, 1.0),
        "sqrt" | "rsqrt" | "exp2" | "log2" | "length" | "normalize" | "distance" => (8.0, 1.0),
        "exp" | "exp10" | "expm1" | "log" | "log10" | "log1p" | "hypot" | "cbrt" | "tanh" => {
            (16.0, 1.0)
        }
        "sin" | "cos" | "tan" | "sinpi" | "cospi" | "asin" | "acos" | "atan" | "atan2" | "sinh"
        | "cosh" | "erf" | "erfc" | "fmod" => (30.0, 1.0),
        "pow" | "powr" | "pown" | "rootn" | "tgamma" | "lgamma" => (50.0, 1.0),
        _ => (1.0, 1.0),
    }
}
