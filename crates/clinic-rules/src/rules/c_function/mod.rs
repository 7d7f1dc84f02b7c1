use std::collections::BTreeMap;

use clinic_sema::Cause;
use clinic_syntax::{Diagnostic, InclusionId, Symbol, token_texts};

use crate::context::{Context, Purpose};
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// The program calls `memcpy`, `memmove`, `memset`, `memcmp` or `assert`, which belong to the C
    /// library.
    ///
    /// OpenCL C has no C library, so the build fails.
    ///
    /// The repair adds a helper function that works a byte at a time, such as `memcpy_`, with one
    /// copy for each combination of address spaces. A kernel cannot abort, so the repair defines
    /// `assert` as C does under `NDEBUG`, where the condition is not evaluated. Unless the program
    /// defines `NDEBUG`, that needs `clinic fix --unsafe`.
    C_FUNCTION = "c-function";
}

/// The source of a function of `<string.h>`. Its address spaces are left to their own rule.
pub(super) fn helper(name: &str) -> Option<&'static str> {
    let has_name =
        |text: &&str| token_texts(text).take_while(|&word| word != "(").last() == Some(name);
    paragraphs().find(has_name)
}

fn paragraphs() -> impl Iterator<Item = &'static str> {
    include_str!("memory.cl").split("\n\n").map(str::trim_end)
}

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    findings.explain(|problem| {
        let Some(Cause::UndeclaredFunction(symbol)) = problem.cause else { return None };
        let (name, span) = (context.name(symbol), problem.diagnostic.span);
        let file = context.unit.source.map.origin(span).inclusion;
        let (help, repair) = match helper(name) {
            _ if context.has_function(symbol) => return None,
            Some(source) => ("write a loop", add_helpers(context, symbol, source)),
            None if name == "assert" => ("report the failure through a buffer", drop_assert(file)),
            None => return None,
        };
        let message = format!("`{name}` is a function of C, not of OpenCL C");
        let doubt = (name == "assert" && !context.has_word("NDEBUG")).then(|| {
            "a kernel cannot abort; define `NDEBUG` if the conditions need not be evaluated"
                .to_owned()
        });
        Some(Remark::in_doubt(
            Diagnostic::error(C_FUNCTION, span, message).help(help),
            repair,
            doubt,
        ))
    });
}

/// Each file that calls the function gets a helper, since a header may have other users.
fn add_helpers(context: &Context, called: Symbol, source: &str) -> Repair {
    let (name, map) = (context.name(called), &context.unit.source.map);
    let (mut edits, mut helpers) = (Vec::new(), BTreeMap::new());
    for (call, _) in context.tree.unresolved_calls.iter().filter(|(call, _)| call.symbol == called)
    {
        let file = map.origin(context.span(*call)).inclusion;
        let new = helpers.entry(file).or_insert_with(|| {
            // Under C's name, a compiler would turn the helper's loop into a call of the helper itself.
            let new = context.new_name(&format!("{name}_"));
            let text = source.replacen(name, &new, 1);
            let counter = paragraphs().find(|text| text.contains("#define")).unwrap_or_default();
            let at_top = |lines: &str| Edit::Preamble(file, format!("{lines}\n"));
            let caller = context.function_at(call.token).and_then(|it| context.definition(it));
            match caller.filter(|_| file != InclusionId::MAIN) {
                // A driver's header keeps the numbers of its lines, so it has no room for directives.
                Some(caller) if context.purpose == Purpose::Driver => {
                    edits.extend([at_top(counter), Edit::before(caller.start, text + "\n\n")]);
                }
                Some(caller) => {
                    edits.push(Edit::before(caller.start, format!("{counter}\n\n{text}\n\n")));
                }
                None => edits.extend([at_top(counter), at_top(&text)]),
            }
            new
        });
        edits.push(Edit::replace(call.token, &*new));
    }
    let names = Vec::from_iter(helpers.into_values()).join("` and `");
    Repair::new(Stage::Names, format!("added `{names}` in place of `{name}`"), edits)
}

fn drop_assert(file: InclusionId) -> Repair {
    let line = "#define assert(condition) ((void)0)\n".to_owned();
    Repair::new(Stage::Names, "turned `assert` off, as `NDEBUG` does", [Edit::Preamble(file, line)])
}
