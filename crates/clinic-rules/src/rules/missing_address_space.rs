use clinic_sema::types::Space;
use clinic_sema::{Cause, Destination};
use clinic_syntax::Diagnostic;

use super::{Context, Explanation};

clinic_syntax::codes! {
    /// A pointer is declared without an address space, and is given the address of `__global`,
    /// `__local` or `__constant` data. In OpenCL C 1.2 such a pointer can point only to private
    /// memory. NVIDIA's compiler accepts it, and others do not.
    MISSING_ADDRESS_SPACE = "missing-address-space";
}

pub(super) fn explain(
    problem: &Diagnostic,
    cause: Cause,
    Context { unit, symbols }: &Context,
) -> Option<Explanation> {
    let Cause::AddressSpace { from, to, destination } = cause else { return None };
    let (types, tree) = (&unit.types, &unit.tree);
    let (actual, declared) = (types.pointee(from)?.space()?, types.pointee(to)?);
    if declared.space() != Some(Space::Private) || matches!(actual, Space::Private | Space::Generic)
    {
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
    let mut missing = Diagnostic::error(MISSING_ADDRESS_SPACE, problem.span, message)
        .label(format!("this has type `{}`", types.declaration(from, "", symbols)))
        .help(format!(
            "write `{}`",
            types.declaration(declared.with(actual), &format!("*{text}"), symbols)
        ));
    if let Some(name) = name {
        missing = missing
            .related(unit.source.tokens[name.token as usize].loc, "points to private memory");
    }
    Some((missing, None))
}
