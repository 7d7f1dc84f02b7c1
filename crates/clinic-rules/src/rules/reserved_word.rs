//! Repairs `reserved-word`: keywords, and the language's own types and macros, used as names.

use std::rc::Rc;

use clinic_sema::Cause;
use clinic_sema::codes::{INVALID_DECLARATION, RESERVED_WORD, SYNTAX};
use clinic_sema::tree::Name;
use clinic_syntax::{Diagnostic, InclusionId, Keyword, Position, Symbol, TokenKind};
use rustc_hash::FxHashMap;

use super::builtin_name::keep_kernel_name;
use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair};

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    let mut repairs = FxHashMap::default();
    findings.explain(|problem| {
        let diagnostic = Diagnostic { code: RESERVED_WORD, ..problem.diagnostic.clone() };
        let repair = match problem.cause {
            Some(Cause::Keyword(word)) => {
                repairs.entry(word).or_insert_with(|| Rc::new(keyword(context, word)))
            }
            // Under a new name it would build, with 128 bits. `long-long` has the repair for that.
            Some(Cause::Predeclared(name)) if is_long_long(context, name) => return None,
            Some(Cause::Predeclared(name)) => {
                repairs.entry(name.symbol).or_insert_with(|| Rc::new(predeclared(context, name)))
            }
            None if let Some(name) = own_boolean(context, &problem.diagnostic) => {
                let repair = repairs
                    .entry(name.symbol)
                    .or_insert_with(|| Rc::new(predeclared(context, name)));
                let word = context.name(name.symbol);
                let message = format!("`{word}` is a keyword of OpenCL C, so it cannot be a name");
                let reserved = Diagnostic::error(RESERVED_WORD, context.span(name), message)
                    .help("choose another name, or use the language's own `bool`");
                return Some(Remark::new(reserved, Some(repair.clone())));
            }
            None if problem.diagnostic.code == SYNTAX => return predefined(context, diagnostic),
            _ => return None,
        };
        Some(Remark::new(diagnostic, Some(repair.clone())))
    });
}

fn is_long_long(context: &Context, name: Name) -> bool {
    context
        .declarator(name)
        .and_then(|declarator| context.types.scalar(declarator.ty))
        .is_some_and(|scalar| scalar.size() > 8)
}

/// The word, if `problem` is about a declaration of `bool`, `true` or `false`, which older C lacks.
fn own_boolean(context: &Context, problem: &Diagnostic) -> Option<Name> {
    use TokenKind::{CloseBrace, Comma, Equal, Identifier, OpenBrace, Semicolon};
    if problem.code != SYNTAX && problem.code != INVALID_DECLARATION {
        return None;
    }
    let (token, word) = context.all_tokens().find(|(_, token)| token.loc == problem.span.last)?;
    let around = (context.token(token.checked_sub(1)?).kind, context.token(token + 1).kind);
    let is_declared = match context.name(word.symbol) {
        "bool" => matches!(around, (Identifier | CloseBrace, Semicolon)),
        "true" | "false" => {
            matches!(
                around,
                (OpenBrace | Comma, Comma | CloseBrace) | (OpenBrace | Comma | Identifier, Equal)
            )
        }
        _ => false,
    };
    is_declared.then_some(Name { symbol: word.symbol, token })
}

/// What keeps the name that the host knows, for kernels that are being renamed from `old` to `new`.
fn kernel_labels(context: &Context, old: Symbol, new: &str) -> Vec<Edit> {
    let functions = context.tree.functions.entries();
    let kernels = functions.filter(|(_, it)| it.is_kernel && it.name.symbol == old);
    kernels.flat_map(|(kernel, _)| keep_kernel_name(context, kernel, new)).collect()
}

fn keyword(context: &Context, word: Symbol) -> Repair {
    let new = context.new_name(&format!("{}_", context.name(word)));
    let names = context.tree.keyword_names.iter().filter(|name| name.symbol == word);
    let labels = kernel_labels(context, word, &new);
    Repair::renaming(
        context.name(word),
        &new,
        names.map(|name| Edit::replace(name.token, &new)).chain(labels),
    )
}

/// From its declaration on, the program means its own thing by the name.
fn predeclared(context: &Context, name: Name) -> Repair {
    let new = context.new_name(&format!("{}_", context.name(name.symbol)));
    let is_in_other_namespace = |index: u32| {
        let before = context.token(index - 1);
        matches!(before.kind, TokenKind::Dot | TokenKind::Arrow)
            || context
                .types
                .tags
                .iter()
                .flat_map(|tag| &tag.fields)
                .any(|it| it.name.token == index)
            || matches!(before.keyword(), Some(Keyword::Struct | Keyword::Union | Keyword::Enum))
    };
    let later = context.all_tokens().skip(name.token as usize);
    let uses = later
        .filter(|&(index, token)| token.symbol == name.symbol && !is_in_other_namespace(index));
    Repair::renaming(
        context.name(name.symbol),
        &new,
        uses.map(|(index, _)| Edit::replace(index, &new)).chain(kernel_labels(
            context,
            name.symbol,
            &new,
        )),
    )
}

/// `const float M_PI = ...`, where the compiler sees the macro's value in place of the name.
fn predefined(context: &Context, problem: Diagnostic) -> Option<Remark> {
    let map = &context.unit.source.map;
    let is_predefined = |step| map.position(step).inclusion == InclusionId::PREDEFINED;
    let used = map
        .expansion(map.trail(problem.span).take_while(|&step| is_predefined(step)).last()?.first)?;
    let at = map.position(used.call);
    let is_declared = map[at.inclusion].source.text()[at.range.end..]
        .trim_start()
        .strip_prefix('=')
        .is_some_and(|rest| !rest.starts_with('='));
    if !is_declared || used.call.first != used.call.last {
        return None;
    }
    let (old, later) = (
        context.name(used.name),
        map.expansions().iter().skip_while(|other| other.call != used.call),
    );
    let new = context.new_name(&format!("{old}_"));
    // An `#if` cannot see a variable, so there the name still means the macro.
    let is_in_condition =
        |at: &Position| map[at.inclusion].source.directive_at(at.range.start).is_some();
    let uses = later.filter(|other| {
        other.name == used.name
            && !is_predefined(other.call)
            && !is_in_condition(&map.origin(other.call))
    });
    let repair = Repair::renaming(
        old,
        &new,
        uses.map(|other| Edit::Text(map.position(other.call), new.clone())),
    );
    let reserved = Diagnostic::error(
        RESERVED_WORD,
        used.call,
        format!("`{old}` is a macro of OpenCL C, so it cannot be a name"),
    );
    Some(Remark::new(reserved.help("choose another name, or use the macro"), Some(repair)))
}
