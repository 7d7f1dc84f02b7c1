//! Turns `asm` statements into calls of macros that hold their translations.
//!
//! The operands stay where they are typed, as the macro's arguments, so a statement inside another macro
//! is repaired there. In a file, the macro is still the assembly for the compiler that takes it.

use std::collections::BTreeSet;

use clinic_analysis::Calls;
use clinic_analysis::program::Node;
use clinic_assembly::{Definition, Dialect, Instruction, Translation, parameter, variable_of};
use clinic_sema::tree::Tokens;
use clinic_syntax::{InclusionId, Position, TokenKind};

use super::site::Site;
use crate::context::{Context, Handed, Purpose};
use crate::repair::{Edit, Repair, Stage, is_typed};
use crate::variability::Aspect;

/// `members` are one statement, or all that pass registers to each other.
pub(super) fn translate(context: &Context, members: &[(&Site, &Translation)]) -> Repair {
    let (mut edits, misses_calls) = declare_registers(context, members);
    let mut expanded = Vec::new();
    for &(site, translation) in members {
        let (name, definitions) = definitions(context, site, translation);
        edits.extend(definitions.into_iter().map(|lines| ahead_of(context, site, lines)));
        edits.extend(call(context, site, &name));
        let inlined =
            translation.inlined_constants.iter().map(|&it| context.expr(site.operands[it]).tokens);
        expanded.extend(inlined.map(|tokens| (tokens, site.tokens.start)));
    }
    edits.extend(latches(context, members));
    let variation =
        members.iter().filter(|_| context.purpose != Purpose::Driver).find_map(|(site, _)| {
            let mut outputs =
                site.operands[..site.outputs].iter().map(|&it| context.expr(it).tokens);
            (context.varying_text(site.tokens.start, site.tokens))
                .or_else(|| outputs.find_map(|tokens| context.variation(tokens, Aspect::Type)))
        });
    let descriptions: BTreeSet<_> = members.iter().map(|it| it.0.dialect.description()).collect();
    let announcement =
        format!("translated {} to OpenCL C", Vec::from_iter(descriptions).join(" and "));
    let fixes_arguments = context.purpose != Purpose::Driver
        && members.iter().any(|(site, _)| is_made_of_arguments(context, site));
    Repair { variation, expanded, ..Repair::new(Stage::Expressions, announcement, edits) }
        .unsafe_if(misses_calls || fixes_arguments)
}

fn latches(context: &Context, members: &[(&Site, &Translation)]) -> Vec<Edit> {
    let mut barriers = Vec::from_iter(members.iter().map(|(site, _)| site.statement));
    barriers.retain(|&stmt| context.instructions(stmt).iter().any(Instruction::is_barrier));
    if barriers.is_empty() {
        return Vec::new();
    }
    let is_barrier = |node| matches!(node, Node::Stmt(stmt) if barriers.contains(&stmt));
    context.latches(&Calls::new(context, context.target.makes_object), is_barrier)
}

/// Whether the statement is in a macro whose other calls may give it other instructions.
fn is_made_of_arguments(context: &Context, site: &Site) -> bool {
    let is_own = |token| {
        context.typed_beside(site.template.start - 1, token)
            && is_typed(context.source, context.symbols, token)
    };
    context.token(site.template.start - 1).loc.is_in_macro() && !site.template.indices().all(is_own)
}

/// The tokens before, between and after the operands.
fn gaps(context: &Context, site: &Site) -> Vec<Tokens> {
    let operands = || site.operands.iter().map(|&operand| context.expr(operand).tokens);
    let starts = [site.tokens.start].into_iter().chain(operands().map(|it| it.end));
    let ends = operands().map(|it| it.start).chain([site.tokens.end]);
    starts.zip(ends).map(|(start, end)| Tokens { start, end }).collect()
}

fn call(context: &Context, site: &Site, name: &str) -> Vec<Edit> {
    let splits = |index: usize| {
        let mut depth = 0;
        context.expr(site.operands[index]).tokens.indices().any(|token| {
            let kind = context.token_kind(token);
            depth +=
                i32::from(kind == TokenKind::OpenParen) - i32::from(kind == TokenKind::CloseParen);
            depth == 0 && kind == TokenKind::Comma
        })
    };
    let count = site.operands.len();
    let edit = |(index, gap)| {
        let close = if index > 0 && splits(index - 1) { ")" } else { "" };
        let open = if index < count && splits(index) { "(" } else { "" };
        let start = if index == 0 { &format!("{name}(") } else { "" };
        let end = if index == count {
            ")"
        } else if index > 0 {
            ", "
        } else {
            ""
        };
        Edit::respell(gap, [start, close, end, open].concat())
    };
    gaps(context, site).into_iter().enumerate().map(edit).collect()
}

/// The name of the statement's macro, and the texts that define it. Each may be given more than once.
fn definitions(context: &Context, site: &Site, translation: &Translation) -> (String, Vec<String>) {
    let parameters: Vec<_> = (0..site.operands.len()).map(parameter).collect();
    let gaps = gaps(context, site).into_iter().map(|gap| context.fully_expanded(gap, &[]));
    let original: String = gaps
        .zip(parameters.iter().map(String::as_str).chain([""]))
        .map(|(gap, it)| gap + it)
        .collect();
    let body: String = translation.body.iter().map(|line| format!("    {line} \\\n")).collect();
    let language = site.dialect.name().to_uppercase();
    let name = format!("CLINIC_{language}_{:012X}", fingerprint([&original, &body]) >> 16);
    let head = format!("#define {name}({})", parameters.join(", "));
    let translated = format!("{head} do {{ \\\n{body}}} while (0)\n");

    let native = Some(site.dialect.compiler_macro()).filter(|_| context.purpose != Purpose::Driver);
    let unless = |guard: &str, source: &str| {
        let native = native.map(|it| format!("!defined({it}) && ")).unwrap_or_default();
        format!("#if {native}!defined({guard})\n#define {guard}\n{source}#endif\n")
    };
    let mut texts = vec![unless(marker(site.dialect), "")];
    for Definition { name, source } in clinic_assembly::definitions(site.dialect, &body) {
        let guard = name.to_uppercase().replacen("CLINIC_", "CLINIC_HAS_", 1);
        texts.push(unless(&guard, &(source + "\n")));
    }
    texts.push(match native {
        Some(native) => format!("#ifdef {native}\n{head} {original}\n#else\n{translated}#endif\n"),
        None => translated,
    });
    (name, texts)
}

/// The macro that tells the later repairs which vendor's lanes the program counts on.
fn marker(dialect: Dialect) -> &'static str {
    if dialect == Dialect::Ptx { "CLINIC_FROM_PTX" } else { "CLINIC_FROM_GCN" }
}

/// FNV-1a. A macro is named by its text, so that files which were fixed apart can be included together.
fn fingerprint(texts: [&str; 2]) -> u64 {
    let bytes = texts.into_iter().flat_map(str::bytes);
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// A header gets its own definitions, before the macro or function that holds the statement, since other
/// programs may include it.
fn ahead_of(context: &Context, site: &Site, lines: String) -> Edit {
    let map = &context.source.map;
    let Position { inclusion, range } =
        map.position(context.token(site.template.start - 1).loc.into());
    let source = &map[inclusion].source;
    let of_function = || {
        let definition = context.definition(context.function_at(site.tokens.start)?)?;
        Some(map.origin(context.span(definition.start))).filter(|it| it.inclusion == inclusion)
    };
    let holder = source.directive_at(range.start).or_else(|| Some(of_function()?.range));
    match holder.filter(|_| inclusion > InclusionId::MAIN && context.purpose != Purpose::Driver) {
        Some(holder) => {
            let line = source.text()[..holder.start].rfind('\n').map_or(0, |end| end + 1);
            Edit::Text(Position { inclusion, range: line..line }, lines)
        }
        None => Edit::Preamble(InclusionId::MAIN, lines),
    }
}

/// Declares the registers that outlive a statement: in each function that uses them, or if they
/// cross calls, in each kernel, which passes them to its helpers. The flag is set if text that this
/// build skips may have further calls.
fn declare_registers(context: &Context, members: &[(&Site, &Translation)]) -> (Vec<Edit>, bool) {
    let names: BTreeSet<_> =
        members.iter().flat_map(|(_, it)| it.leaves.keys()).map(|it| variable_of(it)).collect();
    // `clinic fix` has declared them, and an emulated macro now selects the assembly that it kept.
    if names.iter().all(|name| context.has_word(name)) {
        return (Vec::new(), false);
    }
    let each = |text: fn(&String) -> String| Vec::from_iter(names.iter().map(text)).join(", ");
    let handed = Handed {
        declaration: format!("ulong {};", each(|name| format!("{name}[1] = {{0}}"))),
        parameter: each(|name| format!("__private ulong *{name}")),
        argument: each(String::clone),
        name: each(String::clone),
    };
    let users: Vec<_> = members.iter().map(|(site, _)| site.tokens.start).collect();
    if super::registers::cross_calls(context, members) {
        return context.hand_down(&context.leading_to(&users), &handed);
    }
    let firsts =
        users.iter().filter_map(|&user| context.outermost_statement(context.function_at(user)?, 0));
    let declare =
        |first| Edit::before(first, format!("{}{}", handed.declaration, context.new_line(first)));
    (BTreeSet::from_iter(firsts).into_iter().map(declare).collect(), false)
}
