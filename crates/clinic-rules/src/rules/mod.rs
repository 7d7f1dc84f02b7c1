//! One file for each rule: what it finds, its entry in the manual, and its repair.

mod access_qualifier;
mod ambiguous_call;
mod amd_media_ops;
mod array_parameter;
pub(crate) mod builtin_name;
mod c_function;
mod c_library;
mod c_math_name;
mod c_prototype;
mod conditional_barrier;
pub(crate) mod decimal_comma;
mod extension_pragma;
mod finite_math;
pub(crate) mod foreign_assembly;
pub(crate) mod foreign_option;
mod group_function;
mod incompatible_pointer;
mod index_out_of_range;
mod inline_linkage;
pub(crate) mod integer_remainder;
mod linkage;
pub(crate) mod long_long;
mod memory_limit;
mod misaligned_cast;
mod misplaced_local;
mod missing_address_space;
mod mixed_vectors;
mod needs_fp16;
mod needs_fp64;
mod null_macro;
pub(crate) mod path_with_space;
mod program_scope;
mod reserved_macro;
mod reserved_word;
mod size_parameter;
pub(crate) mod standard_too_low;
mod storage_class;
mod strided_access;
pub(crate) mod supplies;
mod uninitialised_read;
mod variadic_macro;
mod vector_subscript;
mod vendor_builtin;

use clinic_syntax::Code;

use self::Pass::{Behaviour, Explaining, Portability};
use crate::context::{Context, Purpose};
use crate::finding::Findings;

pub(crate) use self::c_library::C_NAME;
pub use self::group_function::SUB_GROUP_FUNCTION;
pub use self::supplies::lock_step::LOCK_STEP;

/// The codes that a rule adds, and its passes. A rule without a pass is applied by other code.
struct Rule(&'static [&'static Code], &'static [Pass]);

type Check = fn(&Context, &mut Findings);

enum Pass {
    /// It explains the front end's problems, or must run even if warnings are off.
    Explaining(Check),
    /// It looks for what the language allows and some driver does not.
    Portability(Check),
    /// It follows values, so it needs a whole tree. It has no repair.
    Behaviour(Check),
}

/// Of two rules that can explain one problem, the earlier does.
static RULES: &[Rule] = &[
    Rule(access_qualifier::ALL, &[Explaining(access_qualifier::explain)]),
    Rule(&[], &[Explaining(ambiguous_call::explain)]),
    Rule(amd_media_ops::ALL, &[]),
    Rule(
        array_parameter::ALL,
        &[Explaining(array_parameter::explain), Portability(array_parameter::check)],
    ),
    Rule(builtin_name::ALL, &[Portability(builtin_name::check)]),
    Rule(c_library::ALL, &[Explaining(c_library::explain)]),
    Rule(c_function::ALL, &[Explaining(c_function::explain)]),
    Rule(c_math_name::ALL, &[Explaining(c_math_name::explain)]),
    Rule(c_prototype::ALL, &[Portability(c_prototype::check)]),
    Rule(conditional_barrier::ALL, &[Behaviour(conditional_barrier::check)]),
    Rule(decimal_comma::ALL, &[]),
    Rule(finite_math::ALL, &[Behaviour(finite_math::check)]),
    Rule(foreign_assembly::ALL, &[Portability(foreign_assembly::check)]),
    Rule(foreign_option::ALL, &[Explaining(foreign_option::check)]),
    Rule(group_function::ALL, &[]),
    Rule(&[], &[Explaining(incompatible_pointer::explain)]),
    Rule(index_out_of_range::ALL, &[Behaviour(index_out_of_range::check)]),
    Rule(inline_linkage::ALL, &[Portability(inline_linkage::check)]),
    Rule(integer_remainder::ALL, &[Explaining(integer_remainder::check)]),
    Rule(linkage::ALL, &[Portability(linkage::check)]),
    Rule(long_long::ALL, &[Portability(long_long::check)]),
    Rule(memory_limit::ALL, &[Portability(memory_limit::check)]),
    Rule(misaligned_cast::ALL, &[Behaviour(misaligned_cast::check)]),
    Rule(misplaced_local::ALL, &[Explaining(misplaced_local::explain)]),
    Rule(&[], &[Explaining(size_parameter::explain)]),
    Rule(missing_address_space::ALL, &[Explaining(missing_address_space::explain)]),
    Rule(mixed_vectors::ALL, &[Explaining(mixed_vectors::explain)]),
    Rule(needs_fp16::ALL, &[Explaining(needs_fp16::explain)]),
    Rule(needs_fp64::ALL, &[Explaining(needs_fp64::explain), Portability(needs_fp64::check)]),
    Rule(null_macro::ALL, &[Portability(null_macro::check)]),
    Rule(path_with_space::ALL, &[Explaining(path_with_space::check)]),
    Rule(program_scope::ALL, &[Explaining(program_scope::explain)]),
    Rule(reserved_macro::ALL, &[Portability(reserved_macro::check)]),
    Rule(&[], &[Explaining(reserved_word::explain)]),
    Rule(standard_too_low::ALL, &[]),
    Rule(storage_class::ALL, &[Explaining(storage_class::explain)]),
    Rule(strided_access::ALL, &[Behaviour(strided_access::check)]),
    Rule(supplies::lock_step::ALL, &[Explaining(supplies::check)]),
    Rule(uninitialised_read::ALL, &[Behaviour(uninitialised_read::check)]),
    Rule(variadic_macro::ALL, &[Portability(variadic_macro::check)]),
    Rule(vector_subscript::ALL, &[Portability(vector_subscript::check)]),
    Rule(vendor_builtin::ALL, &[]),
    // Last, for the pragmas that no other rule has more to say about.
    Rule(&[], &[Explaining(extension_pragma::explain)]),
];

pub(crate) fn codes() -> impl Iterator<Item = &'static Code> {
    RULES.iter().flat_map(|Rule(codes, _)| codes.iter().copied())
}

pub(crate) fn apply<'a>(context: &'a Context<'a>) -> Findings<'a> {
    let shows_warnings = !context.options.inhibit_warnings;
    let checks_portability = shows_warnings || context.target.name.is_some();
    let is_for_reading = matches!(context.purpose, Purpose::Report | Purpose::Diagnosis);
    let checks_behaviour = shows_warnings && is_for_reading && is_whole(context);
    let mut passes: Vec<_> = RULES.iter().flat_map(|Rule(_, passes)| *passes).collect();
    // Of two findings at one place, an error's comes before a warning's.
    passes.sort_by_key(|pass| !matches!(pass, Explaining(_)));
    let mut findings = Findings::new(context);
    for pass in passes {
        match pass {
            Explaining(check) => check(context, &mut findings),
            Portability(check) if checks_portability => check(context, &mut findings),
            Behaviour(check) if checks_behaviour => check(context, &mut findings),
            Portability(_) | Behaviour(_) => {}
        }
    }
    findings
}

/// Whether no mistake has left a hole in the tree.
fn is_whole(context: &Context) -> bool {
    let mut errors = context.unit.problems.iter().filter(|problem| problem.diagnostic.is_error());
    errors.all(|error| error.cause.is_some()) && !context.census().has_errors
}
