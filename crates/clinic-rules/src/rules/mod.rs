//! One file for each rule: what it finds, its entry in the manual, and its repair.

mod amd_media_ops;
mod c_math_name;
pub(crate) mod decimal_comma;
mod missing_address_space;

use clinic_sema::{Cause, Problem, Unit};
use clinic_syntax::{Code, Diagnostic, Interner};

use crate::repair::Repair;

pub(crate) static CODES: &[&[&Code]] =
    &[amd_media_ops::ALL, c_math_name::ALL, decimal_comma::ALL, missing_address_space::ALL];

pub(crate) struct Context<'a> {
    pub(crate) unit: &'a Unit,
    pub(crate) symbols: &'a Interner,
}

/// A better account of a problem than the front end's, and perhaps its repair.
pub(crate) type Explanation = (Diagnostic, Option<Repair>);

type Rule = fn(&Diagnostic, Cause, &Context) -> Option<Explanation>;

const RULES: &[Rule] =
    &[amd_media_ops::explain, c_math_name::explain, missing_address_space::explain];

pub(crate) fn explain(problem: &Problem, context: &Context) -> Explanation {
    let explained = problem
        .cause
        .and_then(|cause| RULES.iter().find_map(|rule| rule(&problem.diagnostic, cause, context)));
    explained.unwrap_or_else(|| (problem.diagnostic.clone(), None))
}

/// Options are read by the driver before its compiler, so `-w` and `-Werror` do not apply to them.
pub(crate) fn is_about_options(diagnostic: &Diagnostic) -> bool {
    diagnostic.code == clinic_syntax::codes::UNKNOWN_OPTION
}
