//! One file for each rule: what it finds, its entry in the manual, and its repair.

mod access_qualifier;
mod ambiguous_call;
mod amd_media_ops;
mod array_parameter;
mod builtin_name;
mod c_function;
mod c_library;
mod c_math_name;
mod c_prototype;
mod conditional_barrier;
pub(crate) mod decimal_comma;
mod extension_pragma;
mod foreign_assembly;
pub(crate) mod foreign_option;
mod group_function;
mod incompatible_pointer;
mod index_out_of_range;
mod inline_linkage;
pub(crate) mod integer_remainder;
pub(crate) mod long_long;
mod memory_limit;
mod misaligned_cast;
mod misplaced_local;
mod missing_address_space;
mod mixed_vectors;
mod needs_fp16;
mod needs_fp64;
mod null_macro;
mod path_with_space;
mod program_scope;
mod reserved_macro;
mod reserved_word;
mod size_parameter;
pub(crate) mod standard_too_low;
mod storage_class;
mod strided_access;
mod supplies;
mod uninitialised_read;
mod variadic_macro;
mod vector_subscript;
mod vendor_builtin;

use clinic_sema::tree::ExprKind;
use clinic_syntax::Code;

use crate::context::{Context, Purpose};
use crate::finding::Findings;

pub(crate) use self::group_function::SUB_GROUP_FUNCTION;
pub(crate) use self::supplies::lock_step::LOCK_STEP;

type Rule = fn(&Context, &mut Findings);

/// They explain the front end's problems, or must be heard even if warnings are off.
const EXPLAINING: &[Rule] = &[
    access_qualifier::explain,
    ambiguous_call::explain,
    array_parameter::explain,
    c_library::explain,
    c_function::explain,
    c_math_name::explain,
    foreign_option::check,
    incompatible_pointer::explain,
    integer_remainder::check,
    misplaced_local::explain,
    size_parameter::explain,
    missing_address_space::explain,
    mixed_vectors::explain,
    needs_fp16::explain,
    needs_fp64::explain,
    path_with_space::check,
    program_scope::explain,
    reserved_word::explain,
    storage_class::explain,
    supplies::check,
    // Last, for the pragmas that no other rule has more to say about.
    extension_pragma::explain,
];

/// They look for what the language allows and some driver does not.
const PORTABILITY: &[Rule] = &[
    array_parameter::check,
    builtin_name::check,
    c_prototype::check,
    foreign_assembly::check,
    inline_linkage::check,
    long_long::check,
    memory_limit::check,
    needs_fp64::check,
    null_macro::check,
    reserved_macro::check,
    variadic_macro::check,
    vector_subscript::check,
];

/// They follow values, so they need a whole tree. None has a repair.
const BEHAVIOUR: &[Rule] = &[
    conditional_barrier::check,
    index_out_of_range::check,
    misaligned_cast::check,
    strided_access::check,
    uninitialised_read::check,
];

pub(crate) static CODES: &[&[&Code]] = &[
    access_qualifier::ALL,
    amd_media_ops::ALL,
    array_parameter::ALL,
    builtin_name::ALL,
    c_function::ALL,
    c_library::ALL,
    c_math_name::ALL,
    c_prototype::ALL,
    conditional_barrier::ALL,
    decimal_comma::ALL,
    foreign_assembly::ALL,
    foreign_option::ALL,
    group_function::ALL,
    index_out_of_range::ALL,
    inline_linkage::ALL,
    integer_remainder::ALL,
    long_long::ALL,
    memory_limit::ALL,
    misaligned_cast::ALL,
    misplaced_local::ALL,
    missing_address_space::ALL,
    mixed_vectors::ALL,
    needs_fp16::ALL,
    needs_fp64::ALL,
    null_macro::ALL,
    path_with_space::ALL,
    program_scope::ALL,
    reserved_macro::ALL,
    standard_too_low::ALL,
    storage_class::ALL,
    strided_access::ALL,
    supplies::lock_step::ALL,
    uninitialised_read::ALL,
    variadic_macro::ALL,
    vector_subscript::ALL,
    vendor_builtin::ALL,
];

pub(crate) fn apply<'a>(context: &'a Context<'a>) -> Findings<'a> {
    let mut findings = Findings::new(context);
    let mut run = |rules: &[Rule]| rules.iter().for_each(|rule| rule(context, &mut findings));
    run(EXPLAINING);
    let shows_warnings = !context.options.inhibit_warnings;
    if shows_warnings || context.target.name.is_some() {
        run(PORTABILITY);
    }
    if shows_warnings && context.purpose == Purpose::Report && is_whole(context) {
        run(BEHAVIOUR);
    }
    findings
}

/// Whether no mistake has left a hole in the tree.
fn is_whole(context: &Context) -> bool {
    let mut errors = context.unit.problems.iter().filter(|problem| problem.diagnostic.is_error());
    errors.all(|error| error.cause.is_some())
        && !context.tree.expressions.iter().any(|expr| matches!(expr.kind, ExprKind::Error))
}
