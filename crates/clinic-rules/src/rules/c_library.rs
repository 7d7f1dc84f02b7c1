use std::rc::Rc;

use clinic_sema::Cause;
use clinic_sema::types::Scalar;
use clinic_syntax::codes::C_HEADER;
use clinic_syntax::{Diagnostic, InclusionId, Query, Span, TokenKind};
use rustc_hash::FxHashSet;

use crate::context::{Context, Purpose};
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// A type or a limit of the host is used: one from `<stdint.h>`, such as `uint32_t` or `UINT32_MAX`,
    /// or one of the host API, such as `cl_float4`.
    ///
    /// The repair defines, at the top of the file, those that the program uses.
    C_NAME = "c-name";
}

/// The line that gives `name` the meaning that it has on the host.
fn definition(name: &str) -> Option<String> {
    let integer = |stem: &str, bits: &str| {
        let is_unsigned = stem.eq_ignore_ascii_case("uint");
        let bits = if bits.eq_ignore_ascii_case("max") {
            "64"
        } else {
            bits.trim_start_matches(|letter: char| !letter.is_ascii_digit())
        };
        let mut integers = Scalar::ELEMENTS.into_iter().filter(|scalar| !scalar.is_float());
        integers.find(|scalar| {
            scalar.is_unsigned() == is_unsigned && (8 * scalar.size()).to_string() == bits
        })
    };
    let split = |stems: [&'static str; 2]| {
        stems.into_iter().find_map(|stem| Some((stem, name.strip_prefix(stem)?)))
    };
    if let Some(own) = name.strip_prefix("cl_") {
        let is_type = Scalar::with_lanes(own).is_some_and(|(element, _)| element != Scalar::Half);
        return is_type.then(|| format!("typedef {own} {name};"));
    }
    if let Some((stem, rest)) = split(["uint", "int"]) {
        let width = rest.strip_suffix("_t")?;
        let bits = width.strip_prefix("_least").or(width.strip_prefix("_fast")).unwrap_or(width);
        return Some(format!(
            "typedef {} {name};",
            integer(stem, bits).filter(|_| !bits.starts_with('_'))?.name()
        ));
    }
    let value = match (name, split(["UINT", "INT"])) {
        ("SIZE_MAX" | "UINTPTR_MAX", _) => "((size_t)-1)".to_owned(),
        ("LLONG_MAX" | "LLONG_MIN" | "ULLONG_MAX", _) => name.replacen("LL", "L", 1),
        (_, Some((stem, rest))) => {
            let (bits, kind) = rest.split_once('_')?;
            let scalar = integer(stem, bits)?;
            let limit = scalar.name().to_uppercase().replace("SHORT", "SHRT");
            match (kind, scalar) {
                ("MAX", _) => format!("{limit}_MAX"),
                ("MIN", _) if !scalar.is_unsigned() => format!("{limit}_MIN"),
                ("C", Scalar::ULong) => return Some(format!("#define {name}(value) value##UL")),
                ("C", Scalar::Long) => return Some(format!("#define {name}(value) value##L")),
                ("C", Scalar::UInt) => return Some(format!("#define {name}(value) value##U")),
                ("C", _) => return Some(format!("#define {name}(value) value")),
                _ => return None,
            }
        }
        _ => return None,
    };
    Some(format!("#define {name} {value}"))
}

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    let mut has_header = false;
    findings.explain(|problem| {
        let diagnostic =
            Some(problem.diagnostic.clone()).filter(|diagnostic| diagnostic.code == C_HEADER)?;
        has_header = true;
        let repair = remove_include(context, diagnostic.span);
        Some(Remark::new(diagnostic, repair))
    });
    let mut repair = None;
    findings.explain(|problem| {
        let (Cause::Undeclared(name) | Cause::UndeclaredFunction(name)) =
            *problem.cause.as_ref()?
        else {
            return None;
        };
        let (name, line) = (context.name(name), definition(context.name(name))?);
        let help = match line.strip_prefix("typedef ").and_then(|rest| rest.split(' ').next()) {
            Some(own) => format!("OpenCL C calls it `{own}`"),
            None => format!("add `{line}`"),
        };
        let foreign = Diagnostic::error(
            C_NAME,
            problem.diagnostic.span,
            format!("`{name}` is a name of the host's, not of OpenCL C"),
        );
        let repair = repair.get_or_insert_with(|| define_all(context).map(Rc::new));
        Some(Remark::new(foreign.help(help), repair.clone()).repeat_if(has_header))
    });
}

fn remove_include(context: &Context, name: Span) -> Option<Repair> {
    let source = &context.unit.source;
    let named = source.map.origin(name);
    let mut positions = source.directives.iter().map(|directive| directive.position.clone());
    let mut position = positions
        .find(|at| at.inclusion == named.inclusion && at.range.contains(&named.range.start))?;
    let text = source.map[position.inclusion].source.text();
    let line = text[position.range.clone()].trim_end();
    position.range.end = position.range.start + line.len();
    let header = &text[named.range];
    let (announcement, replacement) =
        match position.inclusion == InclusionId::MAIN || context.purpose == Purpose::Driver {
            true => (format!("removed `#include {header}`"), String::new()),
            false => (
                format!("left `#include {header}` to the host"),
                format!("#ifndef __OPENCL_VERSION__\n{line}\n#endif"),
            ),
        };
    // A limit that is gone counts as 0 in an `#if`, and no error tells of it.
    let is_missed = |(&name, &query): (_, &Query)| {
        query == Query::Value && definition(context.name(name)).is_some()
    };
    let repair = Repair::new(Stage::Names, announcement, [Edit::Text(position, replacement)]);
    Some(repair).filter(|_| !source.queries.iter().any(is_missed))
}

/// By the tokens, since a syntax error may hide a use from the checker.
fn define_all(context: &Context) -> Option<Repair> {
    let mut known: FxHashSet<_> = context
        .tree
        .declarators
        .iter()
        .filter(|declarator| {
            !declarator.ty.is_error() && declarator.name.token > declarator.type_word
        })
        .map(|declarator| declarator.name.symbol)
        .collect();
    let words = context
        .all_tokens()
        .filter(|(_, token)| token.kind == TokenKind::Identifier && known.insert(token.symbol));
    let used: Vec<_> = words
        .filter_map(|(index, _)| Some((index, definition(context.spelling(index))?)))
        .collect();
    let names: Vec<_> =
        used.iter().map(|&(index, _)| format!("`{}`", context.spelling(index))).collect();
    let first = context.unit.source.map.origin(context.span(used.first()?.0)).inclusion;
    let lines = used.into_iter().map(|(_, line)| line + "\n").collect();
    Some(Repair::new(
        Stage::Names,
        format!("defined {}", names.join(", ")),
        [Edit::Preamble(first, lines)],
    ))
}
