//! What the built-in functions do to values.

use clinic_sema::Id;
use clinic_sema::tree::{Constant, Expr, ExprKind, Function};
use clinic_sema::types::Scalar;
use clinic_syntax::TokenKind as Op;

use super::Walker;
use super::value::{Step, Value};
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

/// The dimensions in which a group of `kernel` may have several work-items. Unless an attribute says,
/// they are the first and those in which the kernel or a helper asks about its place in the group.
pub(super) fn spread(context: &Context, kernel: Id<Function>) -> [bool; 3] {
    if let Some(size) = context.tree.functions[kernel].group_size {
        return size.map(|extent| extent > 1);
    }
    let mut spread = [true, false, false];
    for (call, name, token) in context.builtin_calls() {
        if let ("get_local_id" | "get_local_size", ExprKind::BuiltinCall(_, arguments)) =
            (name, context.expr(call).kind)
            && let Some(Constant::Integer(dimension @ 1..=2)) =
                context.constant(context.tree.expression_lists[arguments][0])
            && context
                .function_at(token)
                .is_none_or(|id| id == kernel || !context.tree.functions[id].is_kernel)
        {
            spread[dimension as usize] = true;
        }
    }
    spread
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
        match (name, arguments) {
            ("get_global_id" | "get_local_id", [dimension]) => match dimension.as_constant() {
                Some(dimension @ 0..=2) => Value {
                    source: self.program.spread[dimension as usize].then_some(call),
                    steps: [0, 1].map(|own| Step::Exactly((own == dimension).into())),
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
