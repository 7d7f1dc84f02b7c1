use clinic_sema::Cause;
use clinic_syntax::Diagnostic;

use super::extension_pragma::disarm;
use super::supplies::{Provision, supply};
use crate::context::Context;
use crate::emulation::AMD_EXTENSIONS;
use crate::finding::{Findings, Remark};

clinic_syntax::codes! {
    /// The program uses the extension cl_amd_media_ops or cl_amd_media_ops2, which only AMD's
    /// drivers have.
    ///
    /// On any other driver, functions such as `amd_bfe` are undeclared, and the build fails.
    ///
    /// The repair supplies the functions that the program calls, and hides the pragma that enables
    /// the extension from other drivers. `clinic fix` writes the functions into the file, for the
    /// compilers that lack them. The program is also taken to assume AMD's wavefronts, as
    /// `lock-step` describes.
    AMD_MEDIA_OPS = "amd-media-ops";
}

pub(super) fn explain(context: &Context, provision: &Provision, findings: &mut Findings) {
    findings.explain(|problem| match (problem.diagnostic.span, problem.cause.as_ref()?) {
        (span, &Cause::MissingBuiltin { name, extension }) if AMD_EXTENSIONS.contains(&extension) => {
            let name = context.name(name);
            let missing = Diagnostic::error(AMD_MEDIA_OPS, span, format!("`{name}` exists only on AMD devices"))
                .note(format!("it belongs to the extension {extension}"))
                .help(format!("start the program with `clinic run`, which supplies it; or define your own under `#ifndef {extension}`"));
            provision.remark(missing, name, Some(supply(context, name))).only_where(context, |target| !target.offers(extension))
        }
        (span, &Cause::MissingExtension(name)) if AMD_EXTENSIONS.contains(&context.name(name)) => {
            let extension = context.name(name);
            let foreign = Diagnostic::warning(AMD_MEDIA_OPS, span, format!("only AMD's drivers know the extension {extension}"))
                .help(format!("put the pragma under `#ifdef {extension}`"));
            Some(Remark::new(foreign, disarm(context, span, extension)))
        }
        _ => None,
    });
}
