//! Finds whether a repair for lock-step or sub-groups may be wrong under other build options.

use clinic_analysis::PointsTo;
use clinic_sema::builtins::Effect;

use super::suspects::read_back;
use super::{Demand, Survey};
use crate::variability::{Aspect, Variation};

/// Other text or other constants may bring an exchange, give the program another size of sub-group,
/// or keep some lanes from a call. With `rests_on_control`, the repair has barriers or sub-groups.
pub(super) fn variation(
    survey: &Survey,
    demand: &Demand,
    rests_on_control: bool,
) -> Option<Variation> {
    if survey.is_for_driver() || !(demand.vendor.is_some() || rests_on_control) {
        return None;
    }
    of_barriers(survey).or_else(|| match rests_on_control {
        true => of_definitions(survey),
        false => of_exchanges(survey),
    })
}

fn of_barriers(Survey { context, .. }: &Survey) -> Option<Variation> {
    let calls = context.builtin_calls();
    let mut barriers =
        calls.filter(|&(it, ..)| matches!(context.effect(it), Some(Effect::Barrier(_))));
    barriers.find_map(|(_, _, token)| {
        let function = &context.tree.functions[context.function_at(token)?];
        context.varying_presence(token, function.name.token)
    })
}

fn of_definitions(Survey { context, calls, .. }: &Survey) -> Option<Variation> {
    let functions = context.tree.functions.entries();
    let mut definitions =
        functions.filter_map(|(id, it)| Some((it.name.token, context.definition(id)?)));
    let of_text = definitions.find_map(|(name, tokens)| {
        let attributes = context.declarator_at(name).map_or(tokens, |it| it.specifiers);
        (context.varying_text(name, tokens))
            .or_else(|| context.variation(attributes.to(tokens), Aspect::Type))
    });
    // An index or an argument has no part in a type.
    of_text.or_else(|| {
        let all = calls.bodies.iter().flat_map(|body| body.expressions());
        let mut constants = all.filter(|&expr| context.is_constant(expr));
        constants.find_map(|expr| context.variation(context.expr(expr).tokens, Aspect::Type))
    })
}

/// Only memory that work-items may share matters: local memory, and buffers that are read back.
fn of_exchanges(survey: &Survey) -> Option<Variation> {
    let Survey { context, program, calls, .. } = survey;
    let accesses = calls.bodies.iter().flat_map(|body| body.shared_accesses(program));
    let (buffers, has_local) = read_back(&PointsTo::new(program, calls), accesses);
    let is_writable = |&parameter: &_| {
        let pointee = program.types.pointee(program.variable(parameter).ty);
        pointee.is_some_and(|it| !it.is_read_only())
    };
    let parameters = survey.kernels().flat_map(|kernel| program.parameters(kernel).iter().copied());
    let mut names = parameters.filter(is_writable).map(|it| program.variable(it).name.symbol);
    let may_share = has_local
        || !buffers.is_empty()
        || names.any(|name| context.has_unseen_uses(name))
        || context.has_unseen_token(|word, _| word.trim_start_matches('_') == "local");
    may_share.then(|| of_definitions(survey)).flatten()
}
