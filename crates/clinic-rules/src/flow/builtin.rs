//! What the built-in functions do to values.

use clinic_sema::Id;
use clinic_sema::tree::{Constant, Expr, Function};
use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind as Op;

use super::Walker;
use super::value::{Geometry, Step, Value};
use crate::context::Context;

/// Whether every work-item of a group must make the call.
pub(crate) fn is_for_whole_group(name: &str) -> bool {
    matches!(name, "barrier" | "wait_group_events")
        || name.starts_with("work_group_")
        || name.starts_with("async_work_group_")
}

pub(super) fn is_collective(name: &str) -> bool {
    is_for_whole_group(name) || name.trim_start_matches("intel_").starts_with("sub_group_")
}

/// The dimensions in which a work-item asks about its place in the group, each with
/// the kernel that does so, or `None` for a helper.
pub(super) type Asked = Vec<(usize, Option<Id<Function>>)>;

pub(super) fn asked_dimensions(context: &Context) -> Asked {
    let calls = context
        .builtin_calls()
        .filter(|(_, name, _)| matches!(*name, "get_local_id" | "get_local_size"));
    let asked = calls.filter_map(|(call, _, token)| {
        let Constant::Integer(dimension @ 0..=2) =
            context.constant(context.tree.operands(call)[0])?
        else {
            return None;
        };
        Some((
            dimension as usize,
            context.function_at(token).filter(|&id| context.tree.functions[id].is_kernel),
        ))
    });
    asked.collect()
}

/// The dimensions in which a group of `kernel` may have several work-items: those that an attribute
/// gives, else those that it asks about, else the first.
pub(super) fn spread(context: &Context, kernel: Id<Function>, asked: &Asked) -> [bool; 3] {
    let is_asked = |dimension| {
        asked.contains(&(dimension, None)) || asked.contains(&(dimension, Some(kernel)))
    };
    let required = context.tree.functions[kernel].group_size;
    required.map_or_else(
        || [is_asked(0) || !(is_asked(1) || is_asked(2)), is_asked(1), is_asked(2)],
        |size| size.map(|extent| extent > 1),
    )
}

impl Walker<'_, '_> {
    pub(super) fn builtin(&mut self, call: Id<Expr>, name: &str, arguments: &[Value]) -> Value {
        let varying = Value { source: Some(call), steps: [Step::Unknown; 2], ..Value::default() };
        let scalar = self
            .context
            .types
            .scalar(self.context.expr(call).ty)
            .filter(|scalar| !scalar.is_float());
        let product = |left: Value, right| left.operate(Op::Star, right, Scalar::Long);
        let geometry = |dimension: i64| Geometry {
            is_size: name.ends_with("size"),
            is_global: name.starts_with("get_global"),
            dimension: dimension as u8,
        };
        match (name, arguments) {
            ("get_global_size" | "get_local_size", [dimension]) => Value {
                geometry: dimension.as_constant().map(geometry),
                ..Value::made_from(arguments)
            },
            ("get_global_id" | "get_local_id", [dimension]) => match dimension.as_constant() {
                Some(dimension @ 0..=2) => Value {
                    source: self.program.spread[dimension as usize].then_some(call),
                    steps: [0, 1].map(|own| Step::Exactly((own == dimension).into())),
                    geometry: Some(geometry(dimension)),
                    ..Value::default()
                },
                _ => varying,
            },
            (
                "get_global_linear_id"
                | "get_local_linear_id"
                | "get_sub_group_id"
                | "get_sub_group_local_id",
                _,
            ) => varying,
            ("mul24", &[left, right]) if scalar.is_some() => product(left, right),
            ("mad24", &[left, right, more]) if scalar.is_some() => {
                product(left, right).operate(Op::Plus, more, Scalar::Long)
            }
            // They bend an index at the edges of an image, and leave it alone in between.
            ("clamp" | "max" | "min", _) if scalar.is_some() => {
                let moving =
                    arguments.iter().find(|argument| argument.steps != [Step::default(); 2]);
                Value {
                    steps: moving.copied().unwrap_or_default().steps,
                    ..Value::made_from(arguments)
                }
            }
            _ if name.starts_with("atom") || name.starts_with("work_group_scan") => varying,
            _ if is_for_whole_group(name) => Value::default(),
            _ => Value::made_from(arguments),
        }
    }
}
