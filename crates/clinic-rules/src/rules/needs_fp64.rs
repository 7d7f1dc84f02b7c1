use clinic_sema::Cause;
use clinic_sema::types::Scalar;
use clinic_syntax::{Diagnostic, InclusionId, PragmaKind};

use crate::context::Context;
use crate::finding::{Findings, Remark};

clinic_syntax::codes! {
    /// The program uses `double`, which is optional in OpenCL.
    ///
    /// Apple's GPUs and many of Intel's lack `double`, and refuse the program. Without `--target`,
    /// Clinic reports this once, and only for a program that neither tests for the extension
    /// cl_khr_fp64 nor enables it. A `double` that comes from the options, as in `-D T=double`, is
    /// taken to be the host's choice for its device.
    ///
    /// There is no repair, since `float` would change the results. Choose the type under
    /// `#ifdef cl_khr_fp64`, or state that the program needs `double` with
    /// `#pragma OPENCL EXTENSION cl_khr_fp64 : enable`.
    NEEDS_FP64 = "needs-fp64";
}

const HELP: &str =
    "use `float` if its 24 bits are enough, or choose the type under `#ifdef cl_khr_fp64`";

pub(super) fn explain(_: &Context, findings: &mut Findings) {
    findings.explain(|problem| {
        let Some(Cause::Double) = problem.cause else { return None };
        Some(Diagnostic { code: NEEDS_FP64, ..problem.diagnostic.clone() }.help(HELP).into())
    });
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let is_about_it = |name: &str| name.ends_with("fp64");
    let mut pragmas = context.unit.source.pragmas.iter();
    if context.target.name.is_some()
        || context.asks_about(is_about_it)
        || pragmas.any(|pragma| matches!(pragma.kind, PragmaKind::Extension { name, .. } if is_about_it(context.name(name))))
    {
        return;
    }
    let mut declarators = context.tree.declarators.iter();
    // A typedef is judged where it is defined, so only the words `double` and `doublen` count.
    let first = declarators.find(|declarator| {
        matches!(context.types.lanes(declarator.base), Some((Scalar::Double, _)))
            && Scalar::with_lanes(context.spelling(declarator.type_word)).is_some()
            && context.typed_in(declarator.type_word) != InclusionId::OPTIONS
    });
    let optional = first.map(|first| {
        Diagnostic::warning(
            NEEDS_FP64,
            context.span(first.type_word),
            "`double` needs the extension cl_khr_fp64, which not every device has",
        )
    });
    findings.extend(optional.and_then(|optional| {
        Remark::from(optional.help(HELP))
            .only_where(context, |target| !target.offers("cl_khr_fp64"))
    }));
}
