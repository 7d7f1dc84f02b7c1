use clinic_sema::types::Scalar;
use clinic_syntax::{Diagnostic, InclusionId};

use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Need, Repair, Stage};

clinic_syntax::codes! {
    /// `fmod` is given two integers on a device without `double`.
    ///
    /// C computes that remainder exactly. The device first rounds each integer to a `float`, so the
    /// program builds, but above 16,777,216 every digit of the remainder can be wrong.
    ///
    /// The repair computes the remainder in integers, and its result is still a `float`. If you
    /// want an integer, use `%`.
    INTEGER_REMAINDER = "integer-remainder";
}

/// A quick test that never misses a finding.
pub(crate) fn may_apply(source: &str) -> bool {
    source
        .match_indices("fmod")
        .any(|(at, name)| source[at + name.len()..].trim_start().starts_with('('))
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    if context.has_double() {
        return;
    }
    let mut helper = None;
    for (call, _, token) in context.builtin_calls().filter(|&(_, name, _)| name == "fmod") {
        let arguments = context.tree.operands(call);
        let written = || arguments.iter().map(|&argument| context.tree.written(argument));
        if written().all(|value| context.range(value).is_some_and(|range| range.fits(Scalar::Long)))
            && let Some(large) = written().find(|&value| !context.fits(value, Scalar::Float))
            && context.lanes(call) == Some((Scalar::Float, 1))
        {
            let name = helper.get_or_insert_with(|| context.new_name("fmod_of_integers"));
            let source = include_str!("integer_remainder.cl").replace("fmod_of_integers", name);
            let edits = [Edit::Preamble(InclusionId::MAIN, source), Edit::replace(token, &*name)];
            let repair =
                Repair::new(Stage::Expressions, "computed `fmod` of integers exactly", edits);
            let rounded = Diagnostic::warning(
                INTEGER_REMAINDER,
                context.span(context.expr(large).tokens),
                "this integer is rounded to a `float` before its remainder is taken",
            );
            findings
                .extend([Remark::new(rounded.help("use `%`"), Some(repair.needed(Need::Always)))]);
        }
    }
}
