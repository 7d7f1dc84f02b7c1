use clinic_sema::Target;
use clinic_sema::target::Quirk;
use clinic_sema::tree::Declarator;
use clinic_syntax::{Diagnostic, Keyword, Version};

use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// A function is declared `inline` and not `static`.
    ///
    /// As in C99, such a definition provides no function to link to, so the build fails with an
    /// unresolved symbol wherever the compiler does not inline a call. Clinic reports the function
    /// when that is likely: under `-cl-opt-disable`, or if the function is long and is called
    /// several times.
    ///
    /// The repair makes all such functions `static inline`. Before OpenCL C 1.2, which introduced
    /// `static`, it removes `inline` instead.
    INLINE_LINKAGE = "inline-linkage";
}

/// In tokens. A shorter function is below any inliner's threshold.
const LONG: usize = 400;

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let is_unoptimised = context.options.flags.iter().any(|flag| flag.text == "-cl-opt-disable");
    let word = |declarator: &Declarator, keyword| context.specifier(declarator, &[keyword]);
    let has_static = context.target.version(context.options) >= Version::Cl12;
    let (mut edits, mut at_risk) = (Vec::new(), None);
    for (id, function) in context
        .tree
        .functions
        .entries()
        .filter(|(_, function)| !function.is_static && !function.is_kernel)
    {
        let Some(whole) = context.definition(id).filter(|_| {
            context
                .declarator(function.name)
                .is_some_and(|own| word(own, Keyword::Inline).is_some())
        }) else {
            continue;
        };
        let declarations = context.declarations(id);
        let words: Option<Vec<_>> = declarations
            .iter()
            .map(|each| {
                word(each, Keyword::Inline).filter(|_| word(each, Keyword::Extern).is_none())
            })
            .collect();
        let is_forced = (whole.start..function.name.token)
            .any(|index| context.spelling(index).contains("always_inline"));
        let Some(words) = words.filter(|_| !is_forced) else { continue };
        // PoCL spares a program by defining `inline` as nothing, which misses `__inline`.
        let fails_everywhere = words.iter().all(|&word| context.spelling(word) != "inline");
        edits.extend(words.into_iter().map(|word| {
            if has_static { Edit::before(word, "static ") } else { Edit::remove(word) }
        }));
        let may_stay = || is_unoptimised || whole.indices().len() > LONG;
        if at_risk.is_none_or(|(_, earlier): (_, bool)| fails_everywhere && !earlier)
            && may_stay()
            && context.calls(id).len() > usize::from(!is_unoptimised)
        {
            at_risk = Some((function.name, fails_everywhere));
        }
    }
    let Some((name, fails_everywhere)) = at_risk else { return };
    let (span, message) = (
        context.span(name),
        format!(
            "`{}` is `inline` but not `static`, so it exists only where it is inlined",
            context.name(name.symbol)
        ),
    );
    let missing = match is_unoptimised {
        true => context
            .error_on_target(INLINE_LINKAGE, span, message)
            .note("with `-cl-opt-disable` nothing is inlined"),
        false => Diagnostic::warning(INLINE_LINKAGE, span, message)
            .note("a compiler may choose not to inline a function as long as this"),
    };
    let (help, announcement) = match has_static {
        true => ("write `static inline`", "made the `inline` functions `static`"),
        false => ("remove `inline`", "removed `inline`, so that the functions are defined"),
    };
    let repair =
        Repair::new(Stage::Declarations, announcement, edits).suiting_every_build(has_static);
    findings.extend(Remark::new(missing.help(help), Some(repair)).only_where(
        context,
        |target: &Target| {
            target.has(Quirk::C99Inline) || (fails_everywhere && target.clang_release().is_none())
        },
    ));
}
