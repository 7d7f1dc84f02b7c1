use clinic_sema::Target;
use clinic_syntax::options::{MacroOption, STANDARD_FLAGS, Word};
use clinic_syntax::{Diagnostic, Options, closest};

use crate::context::{Context, Purpose};
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Need, Repair, Stage};

clinic_syntax::codes! {
    /// A build option belongs to one vendor, as `-cl-nv-verbose` and `-O5` do, or is a standard
    /// option that some drivers lack.
    ///
    /// A driver that lacks the option refuses the build, with error -43 or -11.
    ///
    /// `clinic run` leaves the option and its value out if the option only tunes the compiler or
    /// asks for a report. An option that defines a macro or chooses the language, such as
    /// `-Wp,-DWIDE`, stays. To mend the host, pass the option only to the drivers that have it.
    FOREIGN_OPTION = "foreign-option";
    /// A build option is not one that OpenCL or a known vendor defines.
    ///
    /// The option may be misspelt, and a driver that does not know it refuses the build. Correct
    /// the option or remove it.
    UNKNOWN_OPTION = "unknown-option";
}

/// How the options of vendors' and C compilers begin.
const TUNING: &[&str] = &[
    "-O",
    "-W",
    "-cl-amd-",
    "-cl-arm-",
    "-cl-intel-",
    "-cl-nv-",
    "-cl-qcom-",
    "-fbin-",
    "-fno-bin-",
    "-frontend",
    "-fkernel-",
    "-funroll",
    "-legacy",
    "-nv-",
    "-qcom-",
    "-save-temps",
    "-sc-",
    "-ze-",
];

/// Substrings of the options that reach the preprocessor or choose the language.
const OF_MEANING: &[&str] = &[",-D", ",-I", ",-U", ",-cl-", ",-f", ",-include", "std="];

const HELP: &str = "pass it only to the drivers that know it; others refuse the build";

pub(super) fn check(context: &Context, findings: &mut Findings) {
    findings.extend(of_the_language(context).map(Remark::from));
    let mut flags =
        context.options.flags.iter().filter(|flag| flag.standard().is_none()).peekable();
    while let Some(flag) = flags.next() {
        let is_standard = STANDARD_FLAGS.contains(&flag.text.as_str());
        let is_tuning = !is_standard && TUNING.iter().any(|start| flag.text.starts_with(start));
        let is_value = |next: &&Word| {
            is_tuning
                && !next.text.starts_with('-')
                && context.options.text()[flag.range.end..next.range.start].trim().is_empty()
        };
        let value = flags.next_if(is_value);
        let refuses = |target: &Target| match is_standard {
            true => target.compiler.refused_options.contains(&flag.text),
            // Drivers want a value after `=`.
            false => {
                value.is_some()
                    || !target.compiler.options.iter().any(|start| flag.text.starts_with(start))
            }
        };
        if is_standard && !clinic_sema::target::known().iter().chain([context.target]).any(refuses)
        {
            continue;
        }
        let remark = if is_standard || is_tuning {
            foreign(context, flag, value, is_standard)
        } else {
            unknown(flag).into()
        };
        findings.extend(remark.case_of(UNKNOWN_OPTION).only_where(context, refuses));
    }
}

/// The options that choose the language or remove a macro, which a target refuses and no repair can leave out.
fn of_the_language(context: &Context) -> impl Iterator<Item = Diagnostic> {
    let (options, target) = (context.options, context.target);
    let is_too_late = target
        .standards
        .last()
        .is_some_and(|&latest| latest < options.version && options.names_version);
    let standard =
        options.flags.iter().rfind(|flag| flag.standard().is_some()).filter(|_| is_too_late);
    let standard = standard
        .map(|flag| (flag.span(), format!("the target has no OpenCL C {}", options.version)));
    let removals = options.macros.iter().filter_map(|option| match option {
        MacroOption::Undefine(name)
            if target.compiler.refused_options.iter().any(|it| it == "-U") =>
        {
            Some((name.span(), "`-U` is not a standard build option".to_owned()))
        }
        _ => None,
    });
    // A real driver is asked, since it may take more than it advertises.
    let refused =
        standard.into_iter().chain(removals).filter(|_| context.purpose == Purpose::Report);
    refused.map(|(span, message)| Diagnostic::error(FOREIGN_OPTION, span, message))
}

fn foreign(context: &Context, flag: &Word, value: Option<&Word>, is_standard: bool) -> Remark {
    let range = flag.range.start..value.unwrap_or(flag).range.end;
    let option = &context.options.text()[range.clone()];
    let message = match is_standard {
        true => format!("not every driver knows the option `{option}`"),
        false => format!("`{option}` is not a standard build option"),
    };
    let foreign = context.error_on_target(FOREIGN_OPTION, flag.span(), message);
    if OF_MEANING.iter().any(|part| option.contains(part)) {
        let note = "it may change what the program means, so it cannot just be left out";
        return foreign.note(note).help(HELP).into();
    }
    let repair = Repair::new(
        Stage::Options,
        format!("left out the option `{option}`, which this driver does not know"),
        [Edit::in_options(range, "")],
    );
    // Rusticl crashes on a word that is no option, so it must never see one.
    let need = if value.is_some() { Need::Always } else { Need::IfRefused };
    Remark::new(foreign.help(HELP), Some(repair.needed(need)))
}

/// Whether the options may hold a word that belongs to no option, which a driver may crash on.
pub(crate) fn may_have_stray_word(options: &str) -> bool {
    let options = Options::parse(options);
    let mut paths = options.include_folders.iter().chain(&options.forced_includes);
    options.flags.iter().any(|flag| !flag.text.starts_with('-'))
        || paths.any(|it| super::path_with_space::is_unquoted(&options, it))
}

fn unknown(flag: &Word) -> Diagnostic {
    let text = &flag.text;
    if !text.starts_with('-') {
        return Diagnostic::warning(
            UNKNOWN_OPTION,
            flag.span(),
            format!("`{text}` belongs to no standard build option"),
        )
        .help("put a value that holds spaces in double quotes");
    }
    Diagnostic::warning(
        UNKNOWN_OPTION,
        flag.span(),
        format!("`{text}` is not a standard build option"),
    )
    .help(HELP)
    .suggest(closest(text, STANDARD_FLAGS.iter().copied()))
}
