use clinic_sema::Cause;
use clinic_sema::tree::Declarator;
use clinic_syntax::{Diagnostic, Keyword};

use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// A declaration has a storage class that OpenCL C does not allow there.
    ///
    /// OpenCL C forbids `register` and `auto` everywhere, `static` on a kernel, and both `static`
    /// and `extern` before version 1.2. A compiler that enforces this refuses the program.
    ///
    /// The repair removes the keyword. Along with `static` it removes `inline`, which by itself
    /// would provide no function to link to. `clinic run` first tries a later `-cl-std`.
    STORAGE_CLASS = "storage-class";
}

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    findings.explain(|problem| {
        let Some(Cause::Specifier(token)) = problem.cause else { return None };
        let keyword = context.token(token).keyword()?;
        let declarator =
            context.declarators_with(token).find(|it| it.specifiers.contains(token))?;
        let is_function = declarator.parameters.is_some();
        // Without the word, these would be other objects than they were.
        let is_needed = match keyword {
            // As in `auto x = 1.5f`. What is left would be an assignment, or an `int`.
            _ if !has_type(context, declarator) => true,
            Keyword::Register | Keyword::Auto => false,
            Keyword::Static => !is_function && context.function_at(token).is_some(),
            Keyword::Extern => !is_function,
            _ => return None,
        };
        let words = context.specifier(declarator, &[Keyword::Inline]).into_iter().chain([token]);
        let announcement =
            format!("removed `{}` where OpenCL C does not allow it", context.spelling(token));
        let repair = (!is_needed).then(|| {
            Repair::new(Stage::Declarations, announcement, words.map(Edit::remove))
                .suiting_every_build(!context.token(token).loc.is_in_macro())
        });
        Some(Remark::new(Diagnostic { code: STORAGE_CLASS, ..problem.diagnostic.clone() }, repair))
    });
}

fn has_type(context: &Context, declarator: &Declarator) -> bool {
    use Keyword::{Auto, Const, Extern, Inline, Register, Static, Volatile};
    let word = context.token(declarator.type_word).keyword();
    declarator.specifiers.contains(declarator.type_word)
        && !matches!(word, Some(Auto | Const | Extern | Inline | Register | Static | Volatile))
}
