use std::rc::Rc;

use clinic_sema::tree::{Declarator, Function, Storage, Variable};
use clinic_sema::types::Space;
use clinic_sema::{Cause, Id};
use clinic_syntax::Diagnostic;
use rustc_hash::FxHashMap;

use crate::context::{Context, Handed};
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// A `__local` variable is declared in a nested block or in a helper function.
    ///
    /// Such a variable exists once for a whole work-group, so OpenCL C allows it only in the
    /// outermost block of a kernel.
    ///
    /// The repair moves the variable there, under a new name if necessary. A helper's variable
    /// moves to each kernel that reaches the helper, and is passed down as a parameter. If the
    /// translation unit has no kernel, other units may call the helper, so the repair needs
    /// `clinic fix --unsafe`.
    MISPLACED_LOCAL = "misplaced-local";
}

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    // One for all the variables of a declaration.
    let mut repairs = FxHashMap::default();
    findings.explain(|problem| {
        let Some(Cause::Misplaced(name)) = problem.cause else { return None };
        let (id, variable) = context.variable_named(name)?;
        if variable.ty.space() != Some(Space::Local) || variable.storage != Storage::Automatic {
            return None;
        }
        let repair = context.declarator(name).filter(|_| variable.initializer.is_none()).and_then(
            |declarator| {
                let repair = || repair(context, id, declarator).map(Rc::new);
                repairs.entry(declarator.specifiers).or_insert_with(repair).clone()
            },
        );
        Some(Remark::new(
            Diagnostic { code: MISPLACED_LOCAL, ..problem.diagnostic.clone() },
            repair,
        ))
    });
}

fn repair(context: &Context, variable: Id<Variable>, declarator: &Declarator) -> Option<Repair> {
    let (name, function) =
        (context.name(declarator.name.symbol), context.function_at(declarator.name.token)?);
    if context.siblings(declarator).len() > 1 {
        let announcement = format!("gave `{name}` a declaration of its own");
        return Some(Repair::new(Stage::Declarations, announcement, context.split(declarator)?));
    }
    let (announcement, (edits, misses_calls)) = if context.tree.functions[function].is_kernel {
        (
            format!("moved `{name}` to the outermost block of its kernel"),
            (hoist(context, variable, function)?, false),
        )
    } else {
        let helper = context.name(context.tree.functions[function].name.symbol);
        (
            format!("moved `{name}` from `{helper}` to the kernels, which hand it down"),
            hand_down(context, variable, declarator)?,
        )
    };
    let is_library = context.is_exported(function);
    Some(
        Repair::new(Stage::Declarations, announcement, edits).unsafe_if(misses_calls || is_library),
    )
}

fn hoist(context: &Context, variable: Id<Variable>, kernel: Id<Function>) -> Option<Vec<Edit>> {
    let statement =
        context.outermost_statement(kernel, context.tree.variables[variable].name.token)?;
    context.move_declaration(
        variable,
        Vec::new(),
        context.definition(kernel)?,
        (statement, &context.new_line(statement)),
    )
}

fn hand_down(
    context: &Context,
    variable: Id<Variable>,
    declarator: &Declarator,
) -> Option<(Vec<Edit>, bool)> {
    // Each copy of a definition would be a type of its own.
    if context.defines_type(declarator) {
        return None;
    }
    let (Variable { name: own, ty, .. }, uses) =
        (&context.tree.variables[variable], context.uses(variable));
    let name = context
        .name_for_wider_scope(variable, context.whole_program())
        .unwrap_or_else(|| context.name(own.symbol).to_owned());
    // An array that is only ever indexed reads the same as a parameter. All else needs a pointer to it.
    let is_plain_array = context.types.element(*ty).is_some()
        && uses.iter().all(|&(used, _)| context.is_converted(used))
        && !context.has_unseen_uses(own.symbol);
    let (inside, argument) = if is_plain_array {
        (name.clone(), name.clone())
    } else {
        (format!("(*{name})"), format!("&{name}"))
    };
    let whole = declarator.specifiers.to(declarator.tokens);
    let functions = context.leading_to(&[own.token]);
    let declarations = functions.iter().flat_map(|&function| context.declarations(function));
    let earliest = declarations.map(|first| first.specifiers.start).min()?;
    let declare = |name: &str| {
        context.declaration_for(earliest, variable, whole, vec![(own.token, name.to_owned())])
    };
    let parameter = match (is_plain_array, context.types.element(*ty)) {
        (false, None) => declare(&format!("*{name}")),
        _ => declare(&inside),
    }?;
    let handed = Handed { declaration: declare(&name)? + ";", parameter, argument, name };
    let (mut edits, misses_calls) = context.hand_down(&functions, &handed);
    edits.push(Edit::remove(context.whole_declaration(declarator)));
    let misses_calls =
        misses_calls || context.has_unseen_uses_in(own.symbol, context.definition(functions[0])?);
    edits.extend(
        uses.into_iter()
            .filter(|_| inside != context.name(own.symbol))
            .map(|(_, token)| Edit::replace(token, &inside)),
    );
    Some((edits, misses_calls))
}
