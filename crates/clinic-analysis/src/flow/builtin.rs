//! What the built-in functions do to values.

use clinic_sema::Id;
use clinic_sema::builtins::{Collective, CollectiveOperation, Effect, Formula, Query, Scope};
use clinic_sema::tree::{Constant, Expr, Function};
use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind as Op;
use rustc_hash::FxHashSet;

use super::Walker;
use super::value::{Geometry, Stride, Value};
use crate::ProgramView;

/// The dimensions in which a work-item asks about its place in the group, each with
/// the kernel that does so, or `None` for a helper.
pub(super) type Asked = FxHashSet<(usize, Option<Id<Function>>)>;

pub(super) fn asked_dimensions(program: &ProgramView) -> Asked {
    let calls = program.builtin_calls().filter(|&(call, ..)| {
        matches!(program.effect(call), Some(Effect::Query(Query::LocalId | Query::LocalSize)))
    });
    let asked = calls.filter_map(|(call, _, token)| {
        let Constant::Integer(dimension @ 0..=2) =
            program.constant(program.tree.operands(call)[0])?
        else {
            return None;
        };
        Some((
            dimension as usize,
            program.function_at(token).filter(|&id| program.tree.functions[id].is_kernel),
        ))
    });
    asked.collect()
}

/// The dimensions in which a group of `kernel` may have several work-items: those that an attribute
/// gives, else those that it asks about, else the first.
pub(super) fn spread(program: &ProgramView, kernel: Id<Function>, asked: &Asked) -> [bool; 3] {
    let is_asked = |dimension| {
        asked.contains(&(dimension, None)) || asked.contains(&(dimension, Some(kernel)))
    };
    let required = program.tree.functions[kernel].group_size;
    required.map_or_else(
        || [is_asked(0) || !(is_asked(1) || is_asked(2)), is_asked(1), is_asked(2)],
        |size| size.map(|extent| extent > 1),
    )
}

impl Walker<'_, '_> {
    pub(super) fn builtin(&mut self, call: Id<Expr>, effect: Effect, arguments: &[Value]) -> Value {
        let varying =
            Value { source: Some(call), strides: [Stride::Unknown; 2], ..Value::default() };
        let scalar = self
            .program
            .types
            .scalar(self.program.expr(call).ty)
            .filter(|scalar| !scalar.is_float());
        let product = |left: Value, right| left.operate(Op::Star, right, Scalar::Long);
        let geometry = |dimension: i64| Geometry {
            is_size: matches!(effect, Effect::Query(Query::GlobalSize | Query::LocalSize)),
            is_global: matches!(effect, Effect::Query(Query::GlobalSize | Query::GlobalId)),
            dimension: dimension as u8,
        };
        match (effect, arguments) {
            (Effect::Query(Query::GlobalSize | Query::LocalSize), [dimension]) => Value {
                geometry: dimension.as_constant().map(geometry),
                ..Value::made_from(arguments)
            },
            (Effect::Query(Query::GlobalId | Query::LocalId), [dimension]) => {
                match dimension.as_constant() {
                    Some(dimension @ 0..=2) => Value {
                        source: self.explorer.spread[dimension as usize].then_some(call),
                        strides: [0, 1].map(|own| Stride::Exactly((own == dimension).into())),
                        geometry: Some(geometry(dimension)),
                        ..Value::default()
                    },
                    _ => varying,
                }
            }
            (
                Effect::Query(
                    Query::GlobalLinearId | Query::LocalLinearId | Query::SubGroupId | Query::Lane,
                ),
                _,
            ) => varying,
            (Effect::Pure(Formula::Multiply24), &[left, right]) if scalar.is_some() => {
                product(left, right)
            }
            (Effect::Pure(Formula::Multiply24), &[left, right, more]) if scalar.is_some() => {
                product(left, right).operate(Op::Plus, more, Scalar::Long)
            }
            // These clamp an index at the edges of an image, and keep its stride everywhere else.
            (Effect::Pure(Formula::Clamp | Formula::Max | Formula::Min), _) if scalar.is_some() => {
                let moving =
                    arguments.iter().find(|argument| argument.strides != [Stride::default(); 2]);
                Value {
                    strides: moving.copied().unwrap_or_default().strides,
                    ..Value::made_from(arguments)
                }
            }
            (Effect::Atomic(_), _)
            | (
                Effect::Collective(Collective {
                    scope: Scope::WorkGroup,
                    operation: CollectiveOperation::Scan,
                    ..
                }),
                _,
            ) => varying,
            _ if effect.is_for_group() => Value::default(),
            _ => Value::made_from(arguments),
        }
    }
}
