mod annotate;
mod copies;
mod infer;
mod kernel_parameter;
mod levels;

use std::rc::Rc;

use clinic_sema::codes::{ADDRESS_SPACE, NO_OVERLOAD};
use clinic_sema::types::{Space, Type};
use clinic_sema::{Cause, Destination, Problem};
use clinic_syntax::Diagnostic;

use crate::context::Context;
use crate::finding::{Findings, Remark};

clinic_syntax::codes! {
    /// A pointer is declared without an address space, and is given the address of `__global`,
    /// `__local` or `__constant` data.
    ///
    /// In OpenCL C 1.2, such a pointer can point only to private memory. NVIDIA's compiler accepts
    /// the program, and other compilers do not.
    ///
    /// The repair infers the address space of variables, members, casts, parameters and results
    /// from the pointers that they are given. A helper function that is called with several address
    /// spaces is copied for each, as `name_global` and so on. A helper that other builds or
    /// programs may call keeps its signature, and is copied too. There is no repair for one
    /// variable or member that holds pointers into two address spaces.
    ///
    /// A kernel's own parameter is made `__global`. If the kernel may use the parameter as
    /// `__local` memory, only the host knows which is meant, so the repair needs
    /// `clinic fix --unsafe`.
    MISSING_ADDRESS_SPACE = "missing-address-space";
}

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    let mut shared = None;
    findings.explain(|problem| {
        let diagnostic = match *problem.cause.as_ref()? {
            Cause::KernelParameter(parameter) => {
                return kernel_parameter::remark(context, problem, parameter);
            }
            Cause::AddressSpace { from, to, destination } => {
                missing(context, problem, from, to, destination)
            }
            Cause::Operands { .. } if problem.diagnostic.code == ADDRESS_SPACE => None,
            _ => return None,
        };
        let repair = shared.get_or_insert_with(|| annotate::repair(context).map(Rc::new));
        // A space that is written and wrong is another matter, which no inference mends.
        let is_written_out = match problem.cause {
            Some(Cause::AddressSpace { from, to, .. }) => {
                is_named(context, from) && is_named(context, to)
            }
            _ => false,
        };
        let repair = repair.clone().filter(|_| diagnostic.is_some() || !is_written_out);
        Some(Remark::new(diagnostic.unwrap_or_else(|| problem.diagnostic.clone()), repair))
    });
    let is_first = shared.is_none();
    findings.explain(|problem| {
        wants_a_space(context, problem).then_some(())?;
        let repair =
            shared.get_or_insert_with(|| annotate::repair(context).map(Rc::new)).clone()?;
        let diagnostic = Diagnostic { code: MISSING_ADDRESS_SPACE, ..problem.diagnostic.clone() };
        Some(Remark::new(diagnostic, Some(repair)).repeat_if(!is_first))
    });
}

/// A call that finds no form for a pointer without a space. The atomic functions of OpenCL C 1.2
/// take no generic pointer either.
fn wants_a_space(context: &Context, problem: &Problem) -> bool {
    let Some(Cause::Overloads { arguments, .. }) = &problem.cause else { return false };
    problem.diagnostic.code == NO_OVERLOAD
        && arguments.iter().any(|&argument| !is_named(context, context.expr(argument).ty))
}

/// False for a pointer that may owe its space, at any level, to the default.
fn is_named(context: &Context, ty: Type) -> bool {
    let mut pointees =
        std::iter::successors(context.types.pointee(ty), |&inner| context.types.pointee(inner));
    pointees.all(|pointee| !pointee.space().is_some_and(Space::is_implied))
}

fn missing(
    context: &Context,
    problem: &Problem,
    from: Type,
    to: Type,
    destination: Destination,
) -> Option<Diagnostic> {
    let (types, tree, symbols) = (context.types, context.tree, context.symbols);
    let (actual, declared) = (types.pointee(from)?.space()?, types.pointee(to)?);
    if !declared.space().is_some_and(Space::is_implied) || actual.is_implied() {
        return None;
    }
    let variable = match destination {
        Destination::Variable(variable) => Some(variable),
        Destination::Argument(Some(function), index) => {
            tree.variable_lists[tree.functions[function].parameters].get(index).copied()
        }
        Destination::Argument(None, _) => return None,
        Destination::Result | Destination::Cast | Destination::Object => None,
    };
    let name = variable
        .map(|variable| tree.variables[variable].name)
        .filter(|name| !symbols[name.symbol].is_empty());
    let text = name.map_or("", |name| &symbols[name.symbol]);
    let subject = match destination {
        _ if name.is_some() => format!("`{text}`"),
        Destination::Cast => "the pointer type of this cast".to_owned(),
        Destination::Result => "the result of this function".to_owned(),
        _ => "the pointer that receives this".to_owned(),
    };
    let message =
        format!("{subject} has no address space, so it cannot point to `{}` memory", actual.name());
    let missing = Diagnostic::error(MISSING_ADDRESS_SPACE, problem.diagnostic.span, message)
        .label(format!("this has type `{}`", context.show(from)))
        .help(format!(
            "write `{}`",
            types.declaration(declared.with(actual), &format!("*{text}"), symbols)
        ));
    let default = if declared.space() == Some(Space::Private) {
        "points to private memory"
    } else {
        "is a generic pointer"
    };
    Some(match name {
        Some(name) => missing.related(context.span(name), default),
        None => missing,
    })
}
