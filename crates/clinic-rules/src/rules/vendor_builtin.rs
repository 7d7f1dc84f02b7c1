use clinic_sema::Cause;
use clinic_syntax::Diagnostic;

use super::supplies::{Provision, supply};
use crate::context::Context;
use crate::emulation::{can_supply, is_sub_group_function};
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Need, Repair, Stage};

clinic_syntax::codes! {
    /// The program calls a function that only some vendors' compilers have.
    ///
    /// Examples are AMD's `popcnt` and `__builtin_amdgcn_*`, Arm's `arm_dot` family, another
    /// compiler's intrinsics, and the functions of cl_khr_integer_dot_product on a device without
    /// that extension. Other drivers fail the build.
    ///
    /// The repair replaces `popcnt` with `popcount`. It supplies the dot products, and those
    /// `__builtin_amdgcn_*` functions whose results depend only on their arguments. Functions that
    /// exchange values between lanes are supplied as `sub-group-function` describes. There is no
    /// repair for functions that read the state of the hardware, such as
    /// `__builtin_amdgcn_s_getreg`.
    VENDOR_BUILTIN = "vendor-builtin";
}

const INTEGER_DOT: &str = "cl_khr_integer_dot_product";
const VENDORS: [(&str, &str); 6] = [
    ("popcnt", "AMD"),
    ("__builtin_amdgcn_", "AMD"),
    ("__builtin_r600_", "AMD"),
    ("arm_dot", "Arm"),
    ("__builtin_IB_", "Intel"),
    ("__nvvm_", "NVIDIA"),
];

pub(super) fn explain(context: &Context, provision: &Provision, findings: &mut Findings) {
    findings.explain(|problem| {
        let &Cause::MissingBuiltin { name, extension: INTEGER_DOT } = problem.cause.as_ref()?
        else {
            return None;
        };
        let (name, missing) =
            (context.name(name), Diagnostic { code: VENDOR_BUILTIN, ..problem.diagnostic.clone() });
        Some(Remark::new(
            missing.help("`clinic run` and `clinic fix` supply it"),
            Some(supply(context, name)),
        ))
    });
    findings.explain(|problem| {
        let (name, is_known) = match *problem.cause.as_ref()? {
            Cause::MissingBuiltin { name, .. } => (context.name(name), true),
            Cause::UndeclaredFunction(name) => (context.name(name), false),
            _ => return None,
        };
        let is_vendors = |(start, _): &&(&str, &str)| name.starts_with(start) && (is_known || start.starts_with('_'));
        let (_, vendor) = VENDORS.iter().find(is_vendors).filter(|_| !is_sub_group_function(name))?;
        let foreign = Diagnostic::error(VENDOR_BUILTIN, problem.diagnostic.span, format!("`{name}` exists only in {vendor}'s compiler"));
        Some(if name == "popcnt" {
            let calls = context.builtin_calls().filter(|&(_, called, _)| called == name);
            let edits = calls.map(|(.., token)| Edit::replace(token, "popcount"));
            let repair = Repair::new(Stage::Supplies, "called `popcount` in place of `popcnt`", edits).needed(Need::Always);
            provision.remark(foreign.help("call `popcount`"), name, Some(repair))
        } else if can_supply(name) {
            provision.remark(foreign.help("`clinic run` and `clinic fix` supply it"), name, Some(supply(context, name)))
        } else {
            let help = "call it under a test of that compiler's macro, and give others an alternative such as a sub-group function";
            foreign.note("it depends on that vendor's hardware, so Clinic cannot supply it").help(help).into()
        })
    });
}
