use clinic_sema::Cause;
use clinic_syntax::{Diagnostic, Keyword};

use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// `read_only`, `write_only` or `read_write` qualifies something other than an image or a pipe.
    ///
    /// Old compilers ignore the qualifier there, and newer ones refuse the program.
    ///
    /// The repair removes the qualifier. To mark a buffer that the kernel only reads, use `const`.
    ACCESS_QUALIFIER = "access-qualifier";
}

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    findings.explain(|problem| {
        let Some(Cause::Specifier(token)) = problem.cause else { return None };
        let (Keyword::ReadOnly | Keyword::WriteOnly | Keyword::ReadWrite) =
            context.token(token).keyword()?
        else {
            return None;
        };
        let announcement =
            format!("removed `{}` from what is not an image", context.spelling(token));
        let repair = Repair::new(Stage::Declarations, announcement, [Edit::remove(token)]);
        Some(Remark::new(
            Diagnostic { code: ACCESS_QUALIFIER, ..problem.diagnostic.clone() },
            Some(repair),
        ))
    });
}
