use std::cell::LazyCell;

use clinic_analysis::program::key;
use clinic_analysis::{Body, Calls};
use clinic_sema::Id;
use clinic_sema::builtins;
use clinic_sema::target::Quirk;
use clinic_sema::tree::{Expr, ExprKind, Name, StmtKind, Storage};
use clinic_syntax::{InclusionId, Keyword, TokenKind};
use rustc_hash::FxHashSet;

use crate::context::{Context, Purpose};
use crate::finding::Findings;

clinic_syntax::codes! {
    /// A kernel uses a function or an `extern` variable that the program declares and never
    /// defines.
    ///
    /// The build fails when the program is linked. Add the definition, or link the file that has
    /// it.
    ///
    /// Without `--target` the report is a warning, since the file may be one of several that the
    /// host gives to `clLinkProgram`.
    UNDEFINED = "undefined";
    /// A function calls itself, directly or through other functions.
    ///
    /// OpenCL C forbids recursion. Most compilers accept it all the same, so Clinic reports it only
    /// for a target that refuses it. Rewrite the function as a loop.
    RECURSION = "recursion";
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let is_whole = !context.target.makes_object
        && !context.source.map[InclusionId::MAIN].source.is_completed_by_host();
    if !is_whole || !matches!(context.purpose, Purpose::Report | Purpose::Diagnosis) {
        return;
    }
    let (calls, mut told) = (LazyCell::new(|| Calls::new(context, false)), FxHashSet::default());
    let undefined = undefined_names(context);
    let uses = calls_if(&calls, !undefined.is_empty()).flat_map(|body| {
        let skipped = Vec::from_iter(body.statements(context).filter_map(|it| match it.kind {
            StmtKind::If { condition, then, .. } if context.integer(condition) == Some(0) => {
                Some(context.stmt(then).tokens)
            }
            _ => None,
        }));
        body.expressions().filter(move |&it| {
            !skipped.iter().any(|dead| dead.contains(context.expr(it).tokens.start))
        })
    });
    for used in uses {
        if let Some(name) = name_of(context, used)
            .filter(|it| undefined.contains(&it.token) && told.insert(it.symbol))
        {
            let message = format!("`{}` is declared, but never defined", context.name(name.symbol));
            let missing = context.error_on_target(
                UNDEFINED,
                context.span(context.expr(used).tokens),
                message,
            );
            findings.extend([missing.related(context.span(name), "declared here").into()]);
        }
    }
    // In a cycle, some function calls one that is not defined before it.
    for body in calls_if(&calls, context.target.has(Quirk::NoRecursion)) {
        let mut later = body.callees.iter().filter(|callee| key(callee) >= key(body.function));
        if later.any(|callee| {
            calls.reach(callee).iter().any(|it| key(it.function) == key(body.function))
        }) {
            let name = body.function.name;
            let message = format!(
                "`{}` calls itself, which this compiler refuses",
                context.name(name.symbol)
            );
            findings.extend([context
                .error_on_target(RECURSION, context.span(name), message)
                .help("write a loop")
                .into()]);
        }
    }
}

/// Most programs need no call graph.
fn calls_if<'c, 'a>(
    calls: &'c LazyCell<Calls<'a>, impl FnOnce() -> Calls<'a>>,
    is_needed: bool,
) -> impl Iterator<Item = &'c Body<'a>> {
    is_needed.then(|| &calls.bodies).into_iter().flatten()
}

/// The tokens that declare them. A driver's library may define a name that begins with `__`, a
/// built-in function, or one with an `asm` label.
fn undefined_names(context: &Context) -> FxHashSet<u32> {
    let called = context.census().calls.iter().map(|&(_, function)| context.function(function));
    let called = called.filter(|it| it.body.is_none());
    let variables = || context.tree.variables.iter();
    let external =
        variables().filter(|it| it.storage == Storage::Extern && it.initializer.is_none());
    let defined = LazyCell::new(|| {
        let defined = variables().filter(|it| {
            it.storage == Storage::Static
                || (it.storage == Storage::Extern && it.initializer.is_some())
        });
        let functions =
            context.tree.functions.iter().filter(|it| it.body.is_some() && !it.is_overloadable);
        FxHashSet::from_iter(
            defined.map(|it| it.name.symbol).chain(functions.map(|it| it.name.symbol)),
        )
    });
    let is_programs = |name: &Name| {
        let text = context.name(name.symbol);
        let mut rest = context.source.tokens[name.token as usize..]
            .iter()
            .take_while(|it| it.kind != TokenKind::Semicolon);
        !text.starts_with("__")
            && !builtins::names().any(|builtin| builtin == text)
            && !rest.any(|token| token.keyword() == Some(Keyword::Asm))
            && !defined.contains(&name.symbol)
    };
    let mut seen = FxHashSet::default();
    let names = called
        .map(|it| it.name)
        .chain(external.map(|it| it.name))
        .filter(|name| seen.insert(name.token));
    names.filter(is_programs).map(|name| name.token).collect()
}

fn name_of(context: &Context, expr: Id<Expr>) -> Option<Name> {
    match context.expr(expr).kind {
        ExprKind::Call(function, _) => Some(context.function(function).name),
        ExprKind::Variable(variable) => Some(context.variable(variable).name),
        _ => None,
    }
}
