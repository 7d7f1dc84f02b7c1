use clinic_sema::Target;
use clinic_sema::tree::{ExprKind, Variable};
use clinic_sema::types::Space;
use clinic_syntax::Diagnostic;
use rustc_hash::FxHashSet;

use crate::context::Context;
use crate::finding::{Findings, Remark};

clinic_syntax::codes! {
    /// A kernel declares more `__local` memory, or a program uses more `__constant` data, than the
    /// target advertises.
    ///
    /// A driver refuses the build or the launch, unless its device happens to have more. Without
    /// `--target`, the limits are the least that OpenCL requires of a device: 32 KiB of local
    /// memory and 64 KiB of constant data. Memory that the host passes as arguments needs room too,
    /// and Clinic does not count it.
    ///
    /// Use smaller local arrays, or move large tables to a `__global` buffer.
    MEMORY_LIMIT = "memory-limit";
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let in_space = |space| {
        context
            .tree
            .variables
            .entries()
            .filter(move |(_, variable)| variable.ty.space() == Some(space))
    };
    let locals: Vec<_> = in_space(Space::Local).map(|(_, variable)| variable).collect();
    for of_kernel in locals.chunk_by(|this, that| {
        context.function_at(this.name.token) == context.function_at(that.name.token)
    }) {
        findings.extend(excess(
            context,
            of_kernel,
            "this kernel declares",
            Space::Local,
            |target| target.local_memory,
        ));
    }
    let all: Vec<_> = in_space(Space::Constant).map(|(_, variable)| variable).collect();
    if total(context, &all) > context.target.constant_memory {
        // A table that nothing names is dropped by every compiler.
        let used: FxHashSet<_> = (context.tree.expressions.iter())
            .filter_map(|expr| {
                if let ExprKind::Variable(variable) = expr.kind { Some(variable) } else { None }
            })
            .collect();
        let constants: Vec<_> = in_space(Space::Constant)
            .filter(|(id, _)| used.contains(id))
            .map(|(_, variable)| variable)
            .collect();
        findings.extend(excess(
            context,
            &constants,
            "the program uses",
            Space::Constant,
            |target| target.constant_memory,
        ));
    }
}

fn total(context: &Context, variables: &[&Variable]) -> u64 {
    variables
        .iter()
        .filter_map(|variable| context.types.layout(variable.ty))
        .fold(0, |sum, layout| sum.saturating_add(layout.size))
}

fn excess(
    context: &Context,
    variables: &[&Variable],
    subject: &str,
    space: Space,
    limit: fn(&Target) -> u64,
) -> Option<Remark> {
    let size = Some(total(context, variables)).filter(|&size| size > limit(context.target))?;
    let largest = variables.iter().max_by_key(|variable| total(context, &[variable]))?;
    let limit_of =
        if context.target.name.is_some() { "the target has" } else { "OpenCL guarantees" };
    let message = format!(
        "{subject} {size} bytes of `{}` memory, and {limit_of} only {}",
        space.name(),
        limit(context.target)
    );
    let help = if space == Space::Local {
        "use smaller tiles, or choose their size with `-D`"
    } else {
        "pass large tables in `__global` buffers"
    };
    let excess = Diagnostic::warning(MEMORY_LIMIT, context.span(largest.name), message)
        .label(format!("{} bytes", total(context, &[largest])));
    Remark::from(excess.help(help)).only_where(context, |target| size > limit(target))
}
