use clinic_sema::Target;
use clinic_sema::target::Quirk;
use clinic_syntax::options::{PathOption, quote};
use clinic_syntax::{Diagnostic, Options};

use crate::context::{Context, Purpose};
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Need, Repair, Stage};

clinic_syntax::codes! {
    /// The path in an `-I` or `-include` option contains a space and is not in quotes.
    ///
    /// A driver reads the rest of the path as another option. Some drivers do not find such a
    /// folder even with quotes.
    ///
    /// `clinic run` reads the headers itself, and gives the driver one combined source without the
    /// option.
    PATH_WITH_SPACE = "path-with-space";
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let options = context.options;
    for option in options.include_folders.iter().chain(&options.forced_includes) {
        let path = &option.path;
        if !path.text.contains(char::is_whitespace) {
            continue;
        }
        let announcement =
            format!("read the headers of `{}` itself, since that path holds a space", path.text);
        let message = format!("the path `{}` holds a space", path.text);
        let help = "use a path without spaces; quotes help on some drivers only";
        if is_unquoted(options, option) {
            let quoted = Edit::in_options(path.range.clone(), quote(&path.text));
            let spaced = context.error_on_target(PATH_WITH_SPACE, path.span(), message).help(help);
            findings.extend([Remark::new(
                spaced,
                Some(Repair::new(Stage::Options, announcement, [quoted]).needed(Need::Always)),
            )]);
        } else if context.purpose == Purpose::Driver || splits_quoted(context.target) {
            // Nothing needs an edit: any repaired program is rid of such a path.
            let spaced = Diagnostic::warning(PATH_WITH_SPACE, path.span(), message).help(help);
            let need = if splits_quoted(context.target) { Need::Always } else { Need::IfRefused };
            let repair = Repair::new(Stage::Options, announcement, []).needed(need);
            let is_fix = matches!(context.purpose, Purpose::Fix { .. });
            findings.extend([Remark::new(spaced, (!is_fix).then_some(repair))]);
        }
    }
}

pub(crate) fn splits_quoted(target: &Target) -> bool {
    target.has(Quirk::SplitsQuotedPaths)
}

pub(crate) fn may_apply(options: &str) -> bool {
    options.contains('"') && (options.contains("-I") || options.contains("-include"))
}

/// Whether a driver would split the path at a space.
pub(super) fn is_unquoted(options: &Options, option: &PathOption) -> bool {
    option.path.text.contains(char::is_whitespace)
        && !options.text()[option.range.clone()].contains('"')
}
