//! Repairs `kernel-signature` for `size_t` and its kin.

use clinic_sema::Cause;
use clinic_sema::types::TypeKind;

use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

/// The compilers that take such a parameter give it the device's width. So does the repair, and a
/// host that passes another width gets an error from `clSetKernelArg`.
pub(super) fn explain(context: &Context, findings: &mut Findings) {
    findings.explain(|problem| {
        let Some(Cause::KernelParameter(parameter)) = problem.cause else { return None };
        let parameter = &context.tree.variables[parameter];
        let name = match context.types.kind(parameter.ty) {
            TypeKind::Scalar(_) if parameter.is_size => parameter.name,
            TypeKind::Record(tag) => {
                context.types.tags[tag].device_only_member.filter(|it| it.is_size)?.name
            }
            _ => return None,
        };
        let declarator = context.declarator(name)?;
        let (word, own) = (declarator.type_word, context.types.scalar(declarator.base)?.name());
        let announcement = format!(
            "gave `{}` the type `{own}`, which is as wide as `{}`",
            context.name(name.symbol),
            context.spelling(word)
        );
        let repair = Repair::new(Stage::Declarations, announcement, [Edit::respell(word, own)]);
        Some(Remark::new(problem.diagnostic.clone(), Some(repair)))
    });
}
