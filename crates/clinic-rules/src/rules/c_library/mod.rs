mod header;

use std::cell::OnceCell;
use std::rc::Rc;

use clinic_sema::Cause;
use clinic_sema::types::Scalar;
use clinic_syntax::codes::C_HEADER;
use clinic_syntax::{Diagnostic, Loc, TokenKind};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::header::computes_in_double;
use super::c_math_name;
use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// The program uses a type or a macro that exists only in host code.
    ///
    /// The name comes from C's headers, as `uint32_t`, `UINT32_MAX`, `offsetof` and `static_assert`
    /// do, or from the OpenCL host API, as `cl_float4` does. OpenCL C does not define it, so the
    /// build fails.
    ///
    /// The repair defines the names that the program uses at the top of the file. You can also
    /// write OpenCL C's own names, such as `uint`.
    C_NAME = "c-name";
}

/// Macros whose operands are not expressions, with the compiler's own words for them.
const OPERATORS: [(&str, &str); 4] = [
    ("alignas", "_Alignas"),
    ("alignof", "_Alignof"),
    ("offsetof", "__builtin_offsetof"),
    ("static_assert", "_Static_assert"),
];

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
    if name == "ssize_t" {
        return Some("typedef ptrdiff_t ssize_t;".to_owned());
    }
    if let Some(own) = name.strip_prefix("cl_") {
        let is_type = Scalar::with_lanes(own).is_some_and(|(element, _)| element != Scalar::Half);
        return is_type.then(|| format!("typedef {own} {name};"));
    }
    if let Some((stem, rest)) = split(["uint", "int"]) {
        let width = rest.strip_suffix("_t")?;
        let bits = match width {
            // As in the host's C library.
            "_fast16" | "_fast32" => "64",
            _ => width.strip_prefix("_least").or(width.strip_prefix("_fast")).unwrap_or(width),
        };
        return Some(format!(
            "typedef {} {name};",
            integer(stem, bits).filter(|_| !bits.starts_with('_'))?.name()
        ));
    }
    let value = match (name, split(["UINT", "INT"])) {
        _ if let Some(&(_, own)) = OPERATORS.iter().find(|(word, _)| *word == name) => {
            own.to_owned()
        }
        ("SIZE_MAX" | "UINTPTR_MAX", _) => "((size_t)-1)".to_owned(),
        ("__bool_true_false_are_defined" | "__alignas_is_defined" | "__alignof_is_defined", _) => {
            "1".to_owned()
        }
        ("bool" | "false" | "true", _) => name.to_owned(),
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

/// Whether the program has something that no driver takes, and that only C gives a meaning.
pub(super) fn is_written_as_c(context: &Context) -> bool {
    context.unit.problems.iter().any(|problem| match problem.cause {
        Some(Cause::Undeclared(name) | Cause::UndeclaredFunction(name)) => {
            definition(context.name(name)).is_some()
                || c_math_name::has_translation(context.name(name))
        }
        _ => problem.diagnostic.code == C_HEADER,
    })
}

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    let mut has_header = false;
    findings.explain(|problem| {
        let diagnostic =
            Some(problem.diagnostic.clone()).filter(|diagnostic| diagnostic.code == C_HEADER)?;
        has_header = true;
        Some(header::remark(context, diagnostic))
    });
    let (mut repair, operands) = (None, OnceCell::new());
    findings.explain(|problem| {
        let span = problem.diagnostic.span;
        let operator = || operands.get_or_init(|| operators_by_operand(context)).get(&span.first);
        let (name, span) = match problem.cause {
            _ if !problem.diagnostic.is_error() => return None,
            _ if let Some(&word) = operator() => (context.token(word).symbol, context.span(word)),
            Some(Cause::Undeclared(name) | Cause::UndeclaredFunction(name)) => (name, span),
            _ => return None,
        };
        let (name, line) = (context.name(name), definition(context.name(name))?);
        let help = match line.strip_prefix("typedef ").and_then(|rest| rest.split(' ').next()) {
            Some(own) => format!("OpenCL C calls it `{own}`"),
            None => format!("add `{line}`"),
        };
        let foreign = Diagnostic::error(
            C_NAME,
            span,
            format!("`{name}` is a name from host code, not from OpenCL C"),
        );
        let repair = repair.get_or_insert_with(|| define_all(context).map(Rc::new));
        Some(Remark::new(foreign.help(help), repair.clone()).repeat_if(has_header))
    });
}

/// For each token of a call such as `offsetof(struct s, member)` and the next, the call's first. Any
/// of them may be where the parser gives up.
fn operators_by_operand(context: &Context) -> FxHashMap<Loc, u32> {
    let is_declared = |word| context.tree.bindings.iter().any(|binding| binding.symbol == word);
    let words: Vec<_> = (OPERATORS.iter().filter_map(|(word, _)| context.symbols.find(word)))
        .filter(|&word| !is_declared(word))
        .collect();
    let calls = context.all_tokens().filter(|&(index, token)| {
        words.contains(&token.symbol) && context.token(index + 1).kind == TokenKind::OpenParen
    });
    let tokens =
        |word| (word..=context.closer(word + 1) + 1).map(move |at| (context.token(at).loc, word));
    calls.flat_map(|(word, _)| tokens(word)).collect()
}

/// Defines every such name that the program uses. They are found by their tokens, since a syntax
/// error may hide a use from the checker.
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
    let words = context.all_tokens().filter(|(_, token)| {
        token.kind == TokenKind::Identifier
            && token.keyword().is_none()
            && known.insert(token.symbol)
    });
    let used: Vec<_> = words
        .filter_map(|(index, _)| Some((index, definition(context.spelling(index))?)))
        .collect();
    let names: Vec<_> =
        used.iter().map(|&(index, _)| format!("`{}`", context.spelling(index))).collect();
    let first = context.unit.source.map.origin(context.span(used.first()?.0)).inclusion;
    let lines = used.into_iter().map(|(_, line)| line + "\n").collect();
    Some(
        Repair::new(
            Stage::Names,
            format!("defined {}", names.join(", ")),
            [Edit::Preamble(first, lines)],
        )
        .unsafe_if(super::long_long::is_in_unseen_text(context)),
    )
}
