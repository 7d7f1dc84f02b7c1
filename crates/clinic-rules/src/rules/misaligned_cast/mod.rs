mod recast;

use std::cell::LazyCell;

use clinic_analysis::flow::Misalignment;
use clinic_syntax::Diagnostic;

use self::recast::Takers;
use crate::context::Context;
use crate::finding::Findings;

clinic_syntax::codes! {
    /// A pointer is cast to a type that needs more alignment than the address can have.
    ///
    /// A CPU forgives most such accesses. On NVIDIA's devices the launch fails with error -9999 and
    /// no location.
    ///
    /// Use `vloadn` and `vstoren`, which need only the alignment of one element, or change the
    /// layout of the data.
    ///
    /// Clinic reports only the casts that it can prove wrong, and `clinic run --sanitize` finds the
    /// rest. A pointer that is only cast again, to a type that suits its address, is not reported.
    MISALIGNED_CAST = "misaligned-cast";
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let mut takers = LazyCell::new(|| Takers::new(context));
    for &found @ Misalignment { cast, offset, modulus, is_stride, .. } in
        &context.flow().misalignments
    {
        let expr = context.expr(cast);
        let Some(pointee) = context.types.pointee(expr.ty) else { continue };
        if context.cast_declarator(cast).is_some_and(|declarator| declarator.is_realigned)
            || takers.is_only_recast(found)
        {
            continue;
        }
        let needed = context.types.layout(pointee).map_or(1, |layout| layout.alignment);
        let message = format!(
            "this pointer is not aligned for `{}`, which needs a multiple of {needed}",
            context.show(pointee)
        );
        let misaligned = Diagnostic::warning(MISALIGNED_CAST, context.span(expr.tokens), message)
            .label(match is_stride {
                true => format!("its address moves by {offset} from one work-item to the next"),
                false => format!("its address is {offset} more than a multiple of {modulus}"),
            })
            .help("move the data with `vloadn` and `vstoren`, or put it at an aligned offset");
        findings.extend([misaligned.into()]);
    }
}
