use clinic_analysis::flow::OutOfRange;
use clinic_syntax::Diagnostic;

use crate::context::Context;
use crate::finding::Findings;

clinic_syntax::codes! {
    /// An index whose value is known at compile time lies outside its array or vector.
    ///
    /// No driver stops such an access, and what it hits depends on where the compiler has put other
    /// variables. Correct the index or the length of the array.
    ///
    /// Clinic follows known indices through pointers, helper functions, `vloadn` and `vstoren`.
    /// `clinic run --sanitize` checks the indices that are known only at run time.
    INDEX_OUT_OF_RANGE = "index-out-of-range";
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    for &OutOfRange { access, index, length } in &context.flow().out_of_range {
        let valid = match length {
            0 => "the object is smaller than what is accessed".to_owned(),
            _ => format!("the indices run from 0 to {}", length - 1),
        };
        let outside = Diagnostic::warning(
            INDEX_OUT_OF_RANGE,
            context.span(context.expr(access).tokens),
            format!("index {index} is out of range"),
        );
        findings.extend([outside.label(valid).into()]);
    }
}
