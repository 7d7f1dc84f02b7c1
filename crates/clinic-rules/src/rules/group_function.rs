use clinic_sema::target::Vendor;
use clinic_sema::{Target, builtins};
use clinic_syntax::Diagnostic;

use super::supplies::{Provision, is_work_group_function, missing_function};
use crate::context::Context;
use crate::emulation::is_sub_group_function;
use crate::finding::Findings;

clinic_syntax::codes! {
    /// A work-group function of OpenCL C 2.0, such as `work_group_reduce_add`, is called in an
    /// earlier version of the language or on a device that lacks it.
    ///
    /// The function is undeclared there, so the build fails.
    ///
    /// `clinic run` first tries a later `-cl-std`. Otherwise the repair supplies the function. It
    /// uses 2 KiB of local memory, which each kernel declares and passes to its helper functions.
    WORK_GROUP_FUNCTION = "work-group-function";
    /// A sub-group function is called without a test that the device has it, or in a program that
    /// needs sub-groups of another size than the device's.
    ///
    /// This covers cl_khr_subgroups, its shuffle extensions and cl_intel_subgroups. The build fails
    /// on a device that lacks the function, and sub-groups of the wrong size give wrong results.
    ///
    /// The repair supplies all the sub-group functions that the program calls. Their sub-groups
    /// have the size that each kernel requires or assumes, or else 32 work-items. On NVIDIA's
    /// devices, a sub-group of up to 32 work-items exchanges values within a warp. Otherwise the
    /// values pass through local memory.
    ///
    /// If some work-items may not reach a call, only `clinic run` has a repair, unless the program
    /// also works with sub-groups of one work-item.
    SUB_GROUP_FUNCTION = "sub-group-function";
}

pub(super) fn check(context: &Context, provision: &Provision, findings: &mut Findings) {
    findings.explain(|problem| {
        let name = missing_function(context, problem.cause.as_ref()?)?;
        let code = match is_sub_group_function(name) {
            true => SUB_GROUP_FUNCTION,
            false => is_work_group_function(name).then_some(WORK_GROUP_FUNCTION)?,
        };
        Some(provision.remark(Diagnostic { code, ..problem.diagnostic.clone() }, name, None))
    });
    let calls = &provision.demand.of_sub_groups;
    let Some(first) = calls.first().filter(|_| !provision.demand.lacks_sub_groups) else { return };
    let (name, span) = (first.name, context.span(first.token));
    if provision.demand.vendor.is_some() || context.target.name.is_some() {
        let message = match provision.demand.vendor {
            Some(Vendor::Amd) => {
                format!("in a program for AMD, `{name}` may count on a wavefront of 64")
            }
            Some(_) => format!("in a program for NVIDIA, `{name}` may count on a warp of 32"),
            None => format!("the device's own `{name}` may not work as this program needs"),
        };
        // Without a repair, a program that names no vendor runs as it is.
        let other = match provision.demand.vendor.is_some() || provision.has_repair() {
            true => context.error_on_target(SUB_GROUP_FUNCTION, span, message),
            false => Diagnostic::warning(SUB_GROUP_FUNCTION, span, message),
        };
        let note = "devices differ in the size of a sub-group, and in whether a part of the group may call";
        findings.extend([provision.remark(other.note(note), name, None)]);
        return;
    }
    let needed = || calls.iter().filter_map(|call| builtins::capability(call.name));
    let optional =
        Diagnostic::warning(SUB_GROUP_FUNCTION, span, format!("not every device has `{name}`"))
            .help("call it under `#ifdef cl_khr_subgroups`, and give other devices an alternative");
    findings.extend(
        provision.remark(optional, name, None).only_where(context, |target: &Target| {
            !needed().all(|extension| target.offers(extension))
        }),
    );
}
