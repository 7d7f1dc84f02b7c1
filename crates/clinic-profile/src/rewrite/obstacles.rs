//! Kernels that cannot be traced. A twin runs beside the real launch, on copies of the buffers that it
//! writes, so it must have no other way to change what the application sees.

use clinic_analysis::Body;
use clinic_analysis::program::{ProgramView, key, space};
use clinic_sema::Id;
use clinic_sema::builtins::Effect;
use clinic_sema::tree::{Expr, ExprKind, Function, Storage};
use clinic_sema::types::Space;

pub(super) fn check(
    program: &ProgramView,
    kernel: &Function,
    reach: &[&Body],
) -> Result<(), String> {
    if let Some(problem) = program.unit.problems.iter().find(|it| it.diagnostic.is_error()) {
        let message = &problem.diagnostic.message;
        return Err(format!("Clinic's front end does not understand its program: {message}"));
    }
    for body in reach {
        if body.function.is_kernel && key(body.function) != key(kernel) {
            return Err("it calls another kernel".to_owned());
        }
        if let Some(callee) = body.callees.iter().find(|callee| callee.body.is_none()) {
            let name = program.name(callee.name.symbol);
            return Err(format!("it calls `{name}`, which is defined elsewhere"));
        }
        let has_commands =
            body.effects.iter().any(|it| matches!(it, Effect::Pipe | Effect::Enqueue));
        if has_commands || body.opaque.is_some() {
            return Err(
                "it uses a pipe, a block or a compiler built-in that Clinic does not model"
                    .to_owned(),
            );
        }
        if let Some(reason) = body.expressions().find_map(|expr| of_expression(program, expr)) {
            return Err(reason.to_owned());
        }
    }
    Ok(())
}

fn of_expression(program: &ProgramView, expr: Id<Expr>) -> Option<&'static str> {
    let Expr { kind, ty, .. } = program.expr(expr);
    let is_global_pointer = || {
        program.pointee(expr).is_some_and(|it| matches!(space(it), Space::Global | Space::Generic))
    };
    match kind {
        ExprKind::Variable(variable)
            if space(ty) == Space::Global
                && matches!(
                    program.variable(variable).storage,
                    Storage::Static | Storage::Extern
                ) =>
        {
            Some("it keeps state in a variable at program scope")
        }
        ExprKind::Cast(number) | ExprKind::Reinterpret(number)
            if is_global_pointer() && !is_made_of_pointer(program, number, 0) =>
        {
            Some("it casts an integer to a pointer")
        }
        _ if space(ty) == Space::Global && is_global_pointer() => {
            Some("it keeps pointers in global memory")
        }
        _ => None,
    }
}

/// As when an address is rounded up. A constant is null, in any kernel that works.
fn is_made_of_pointer(program: &ProgramView, number: Id<Expr>, depth: u32) -> bool {
    const DEEPEST: u32 = 4;
    program.is_constant(number)
        || program.is_pointer(number)
        || program.parts(number).any(|part| match program.expr(part).kind {
            ExprKind::Cast(inner) => program.is_pointer(inner),
            ExprKind::Variable(variable) if depth < DEEPEST && !program.is_pointer(part) => {
                let initializer = program.variable(variable).initializer;
                initializer.is_some_and(|it| {
                    !program.is_constant(it) && is_made_of_pointer(program, it, depth + 1)
                })
            }
            _ => false,
        })
}
