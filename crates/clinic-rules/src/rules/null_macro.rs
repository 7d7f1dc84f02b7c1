use clinic_syntax::{Diagnostic, InclusionId, Version};

use crate::context::{Context, Purpose};
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// `NULL` is used in a version of OpenCL C before 2.0, which is the first to define it.
    ///
    /// Today's drivers define `NULL` all the same, but older ones such as PoCL 1.5 do not. None of
    /// the built-in targets is known to lack it.
    ///
    /// The repair defines `NULL` as `0` where the compiler has not defined it.
    NULL_MACRO = "null-macro";
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let is_of_interest = context.target.name.is_none() || context.purpose == Purpose::Driver;
    if !is_of_interest
        || context.options.version >= Version::Cl20
        || context.asks_about(|name| name == "NULL")
    {
        return;
    }
    let (map, null) = (&context.unit.source.map, context.symbols.find("NULL"));
    if !map.expansions().iter().any(|used| Some(used.name) == null) {
        return;
    }
    let first_use = context.all_tokens().find_map(|(index, token)| {
        map.expansion(token.loc).filter(|used| {
            Some(used.name) == null && context.typed_in(index) == InclusionId::PREDEFINED
        })
    });
    findings.extend(first_use.map(|used| {
        let lines = "#ifndef NULL\n#define NULL 0\n#endif\n".to_owned();
        let repair = Repair::new(
            Stage::Names,
            "defined `NULL` for compilers that lack it",
            [Edit::Preamble(map.origin(used.call).inclusion, lines)],
        );
        let missing = Diagnostic::warning(
            NULL_MACRO,
            used.call,
            format!("OpenCL C {} does not define `NULL`", context.options.version),
        );
        Remark::new(missing.help("write `0`, or define it under `#ifndef NULL`"), Some(repair))
    }));
}
