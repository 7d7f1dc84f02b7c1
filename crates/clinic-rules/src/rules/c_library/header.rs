//! Removes the `#include` of a header of C, and keeps what it did: its macros may decide an `#if`,
//! and its `abs` gives an `int`.

use std::collections::BTreeSet;
use std::f64::consts;

use clinic_sema::Id;
use clinic_sema::tree::ExprKind::{Binary, BuiltinCall, Cast, Convert};
use clinic_sema::tree::{Expr, Tokens};
use clinic_sema::types::Scalar;
use clinic_syntax::codes::C_HEADER;
use clinic_syntax::{Diagnostic, InclusionId, Position, Query, TokenKind, token_texts};

use crate::context::{Context, Purpose};
use crate::finding::Remark;
use crate::repair::{Edit, Repair, Stage};
use crate::rules::long_long;
use crate::variability::Variation;

/// For each header, its macros, or with `*` how they begin. OpenCL C has some of them itself.
#[rustfmt::skip]
const MACROS: &[(&str, &str)] = &[
    ("assert", "assert static_assert"),
    ("float", "DBL_* DECIMAL_DIG FLT_* LDBL_*"),
    ("inttypes", "PRI* SCN*"),
    ("limits", "CHAR_BIT LLONG_MAX LLONG_MIN MB_LEN_MAX ULLONG_MAX"),
    ("math tgmath", "FP_INFINITE FP_NAN FP_NORMAL FP_SUBNORMAL FP_ZERO HUGE_VAL* MATH_ERR* M_1_PI M_2_PI \
        M_2_SQRTPI M_E M_LN10 M_LN2 M_LOG10E M_LOG2E M_PI M_PI_2 M_PI_4 M_SQRT1_2 M_SQRT2 fpclassify \
        math_errhandling"),
    ("math tgmath", CLASSIFIERS),
    ("tgmath", OF_DOUBLES),
    ("stdalign", "__alignas_is_defined __alignof_is_defined alignas alignof"),
    ("stdbool", "__bool_true_false_are_defined bool false true"),
    ("stddef", "offsetof"),
    ("stdint inttypes", "INT16_* INT32_* INT64_* INT8_* INTMAX_* INTPTR_* INT_FAST* INT_LEAST* PTRDIFF_* \
        SIG_ATOMIC_* SIZE_MAX UINT16_* UINT32_* UINT64_* UINT8_* UINTMAX_* UINTPTR_* UINT_FAST* UINT_LEAST* \
        WCHAR_* WINT_*"),
    ("stdio", "BUFSIZ EOF FILENAME_MAX SEEK_* stderr stdin stdout"),
    ("stdlib", "EXIT_FAILURE EXIT_SUCCESS RAND_MAX"),
];

/// Macros in C, and functions in OpenCL C.
const CLASSIFIERS: &str = "isfinite isgreater isgreaterequal isinf isless islessequal islessgreater isnan \
    isnormal isunordered signbit";

/// The host's C library defines these in any of its headers.
const OF_HOST: &str = "BIG_ENDIAN BYTE_ORDER LITTLE_ENDIAN __BIG_ENDIAN __BYTE_ORDER __FLOAT_WORD_ORDER \
    __GLIBC* __GNU_LIBRARY__ __LITTLE_ENDIAN __TIMESIZE __WORDSIZE";

/// The functions of `<math.h>` that take and give a `double`.
const OF_DOUBLES: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 \
    fabs floor hypot lgamma log log10 log1p log2 pow rint round sin sinh sqrt tan tanh tgamma trunc";

/// A device without `double` lacks these.
const CONSTANTS: [(&str, f64); 13] = [
    ("M_1_PI", consts::FRAC_1_PI),
    ("M_2_PI", consts::FRAC_2_PI),
    ("M_2_SQRTPI", consts::FRAC_2_SQRT_PI),
    ("M_E", consts::E),
    ("M_LN10", consts::LN_10),
    ("M_LN2", consts::LN_2),
    ("M_LOG10E", consts::LOG10_E),
    ("M_LOG2E", consts::LOG2_E),
    ("M_PI", consts::PI),
    ("M_PI_2", consts::FRAC_PI_2),
    ("M_PI_4", consts::FRAC_PI_4),
    ("M_SQRT1_2", consts::FRAC_1_SQRT_2),
    ("M_SQRT2", consts::SQRT_2),
];

/// The lines that define a header's macro where it is missing.
fn definition(name: &str) -> Option<String> {
    let constant = CONSTANTS.iter().find(|(known, _)| *known == name);
    let is_function = [CLASSIFIERS, OF_DOUBLES].iter().any(|list| is_listed(list, name));
    let value =
        constant.map(|(_, value)| value.to_string()).or(is_function.then(|| name.to_owned()));
    let line = value.map(|value| format!("#define {name} {value}"));
    Some(format!("\n#ifndef {name}\n{}\n#endif", line.or_else(|| super::definition(name))?))
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|it| it == name)
}

struct Include<'a> {
    context: &'a Context<'a>,
    /// Of the directive, without its line end.
    position: Position,
    /// As it is written, such as `<cstdint>`.
    header: &'a str,
}

pub(super) fn remark(context: &Context, diagnostic: Diagnostic) -> Remark {
    let Some(include) = Include::new(context, &diagnostic) else { return diagnostic.into() };
    let asked = include.asked_macros();
    let can_answer = |name: &str| {
        // A cast cannot stand in an `#if`.
        let has_value = |line: String| !line.contains("size_t") || !include.asks_value_of(name);
        definition(name).is_some_and(has_value)
    };
    match asked.iter().find(|name| !can_answer(name)) {
        Some(name) => {
            let note = format!(
                "an `#if` asks about its macro `{name}`, and would take another branch without it"
            );
            diagnostic.note(note).into()
        }
        None if asked.is_empty() => Remark::new(diagnostic, Some(include.remove())),
        None => Remark::new(diagnostic, Some(include.define(&asked))),
    }
}

/// Whether the program includes `<math.h>`, whose function of this name gives a `double`.
pub(in crate::rules) fn computes_in_double(context: &Context, function: &str) -> bool {
    let includes_math = || {
        let problems = context.unit.problems.iter().map(|problem| &problem.diagnostic);
        let headers = problems.filter(|it| it.code == C_HEADER);
        headers.filter_map(|it| Include::new(context, it)).any(|it| it.is_math())
    };
    context.has_double()
        && is_listed(OF_DOUBLES, function)
        && *context.includes_math_header.get_or_init(includes_math)
}

impl<'a> Include<'a> {
    fn new(context: &'a Context<'a>, diagnostic: &Diagnostic) -> Option<Self> {
        let source = &context.unit.source;
        let named = source.map.origin(diagnostic.span);
        let mut positions = source.directives.iter().map(|directive| directive.position.clone());
        let mut position = positions
            .find(|at| at.inclusion == named.inclusion && at.range.contains(&named.range.start))?;
        let text = source.map[position.inclusion].source.text();
        position.range.end = position.range.start + text[position.range.clone()].trim_end().len();
        Some(Self { context, position, header: &text[named.range] })
    }

    fn text(&self) -> &'a str {
        self.context.unit.source.map[self.position.inclusion].source.text()
    }

    /// Whether it is one of `headers`, in the spelling of C or of C++.
    fn is_among(&self, headers: &str) -> bool {
        let name = self.header.trim_matches(['<', '>', '"']);
        let stem = name.strip_suffix(".h").or(name.strip_prefix('c')).unwrap_or(name);
        headers.split(' ').any(|header| header == stem)
    }

    fn defines(&self, name: &str) -> bool {
        let guarded = name.strip_prefix('_').and_then(|it| it.strip_suffix("_H"));
        if guarded.is_some_and(|stem| self.is_among(&stem.to_lowercase())) {
            return true;
        }
        let lists = MACROS.iter().filter(|(headers, _)| self.is_among(headers));
        lists.map(|(_, names)| *names).chain([OF_HOST]).flat_map(str::split_whitespace).any(
            |listed| {
                listed.strip_suffix('*').map_or(listed == name, |start| name.starts_with(start))
            },
        )
    }

    fn asks_value_of(&self, name: &str) -> bool {
        let queries = &self.context.unit.source.queries;
        self.context
            .symbols
            .find(name)
            .is_none_or(|name| queries.get(&name) != Some(&Query::IsDefined))
    }

    /// The header's macros that a condition names and finds undefined. In a file, a condition that
    /// is skipped today counts too.
    fn asked_macros(&self) -> BTreeSet<&'a str> {
        let (context, source) = (self.context, &self.context.unit.source);
        let mut names: BTreeSet<_> =
            source.queries.keys().map(|&name| context.name(name)).collect();
        if context.purpose != Purpose::Driver {
            let files = source.map.inclusions().filter(|&(id, _)| id >= InclusionId::MAIN);
            let lines = files.flat_map(|(_, inclusion)| inclusion.source.text().lines());
            let conditions =
                lines.filter_map(|line| line.trim_start().strip_prefix('#')).filter(|line| {
                    ["if", "elif"].iter().any(|word| line.trim_start().starts_with(word))
                });
            names.extend(conditions.flat_map(token_texts));
        }
        let predefined: BTreeSet<_> = (source.macro_definitions.iter())
            .filter(|name| source.map.position(name.loc.into()).inclusion < InclusionId::MAIN)
            .map(|name| context.name(name.symbol))
            .collect();
        let text = self.text().replace("\r\n", "\n");
        let is_supplied = |name: &str| definition(name).is_some_and(|lines| text.contains(&lines));
        names.retain(|name| self.defines(name) && !predefined.contains(name) && !is_supplied(name));
        names
    }

    /// Whether a host's compiler may read this file, and still needs the header.
    fn is_shared(&self) -> bool {
        self.position.inclusion != InclusionId::MAIN && self.context.purpose != Purpose::Driver
    }

    fn define(&self, names: &BTreeSet<&str>) -> Repair {
        let mut text: String = names.iter().filter_map(|name| definition(name)).collect();
        let Position { inclusion, range } = self.position.clone();
        if self.context.purpose == Purpose::Driver {
            text += &format!(
                "\n#line {}",
                self.context.unit.source.map[inclusion].source.line_at(range.end) + 1
            );
        }
        let names: Vec<_> = names.iter().map(|name| format!("`{name}`")).collect();
        let announcement = format!("defined {} as {} does", names.join(", "), self.header);
        let end = Position { inclusion, range: range.end..range.end };
        Repair::new(Stage::Names, announcement, [Edit::Text(end, text)])
    }

    fn remove(&self) -> Repair {
        let (header, line) = (self.header, &self.text()[self.position.range.clone()]);
        let (announcement, replacement) = match self.is_shared() {
            false => (format!("removed `#include {header}`"), String::new()),
            true => (
                format!("left `#include {header}` to the host"),
                format!("#ifndef __OPENCL_VERSION__\n{line}\n#endif"),
            ),
        };
        let removal = Edit::Text(self.position.clone(), replacement);
        let edits = [self.signed_absolutes(), self.double_arguments(), vec![removal]].concat();
        let hides_call = self
            .context
            .has_unseen_token(|name, next| next == "(" && self.differs_from_opencl(name));
        let repair = Repair::new(Stage::Headers, announcement, edits)
            .unsafe_if(hides_call || long_long::is_in_unseen_text(self.context));
        Repair { variation: self.varying_call(), ..repair }
    }

    /// Whether the header declares a function with other types than the built-in one of that name.
    fn differs_from_opencl(&self, function: &str) -> bool {
        match function {
            "abs" => self.declares_abs(),
            _ => self.is_math() && self.context.has_double() && is_listed(OF_DOUBLES, function),
        }
    }

    /// A call that needs no edit in this build may need one where its types are others.
    fn varying_call(&self) -> Option<Variation> {
        let context = self.context;
        // By the tokens, since a call that has no form for this build's types is not in the tree.
        let mut names = context.all_tokens().map(|(index, _)| index).filter(|&index| {
            context.token_kind(index + 1) == TokenKind::OpenParen
                && self.differs_from_opencl(context.spelling(index))
        });
        names.find_map(|start| {
            context.typing_variation(Tokens { start, end: context.closer(start + 1) + 1 })
        })
    }

    fn is_math(&self) -> bool {
        self.header.trim_matches(['<', '>', '"']) == "math.h"
    }

    fn declares_abs(&self) -> bool {
        self.is_among("math stdlib tgmath")
    }

    /// C's `exp` takes a `double`. That shows unless its result is at once stored as a `float`.
    fn double_arguments(&self) -> Vec<Edit> {
        let context = self.context;
        let is_float = |&it: &Id<Expr>| context.lanes(it) == Some((Scalar::Float, 1));
        let goes_on = |call| {
            context.parent(call).is_some_and(|parent| match context.expr(parent).kind {
                Cast(_) | Convert(_) => context
                    .lanes(parent)
                    .is_some_and(|(to, lanes)| lanes == 1 && to != Scalar::Float),
                Binary(..) => is_float(&parent),
                BuiltinCall(..) => context.tree.operands(parent).len() == 1,
                _ => false,
            })
        };
        let calls = context.builtin_calls().filter(|&(call, name, _)| {
            self.is_math() && computes_in_double(context, name) && is_float(&call) && goes_on(call)
        });
        let arguments = calls.flat_map(|(call, ..)| context.tree.operands(call)).filter(is_float);
        arguments.map(|it| context.promote_to_double(context.tree.written(it))).collect()
    }

    /// C's `abs` takes and gives an `int`. OpenCL's takes any integer, and gives an unsigned one.
    fn signed_absolutes(&self) -> Vec<Edit> {
        let (context, mut edits) = (self.context, Vec::new());
        let calls =
            context.builtin_calls().filter(|&(_, name, _)| name == "abs" && self.declares_abs());
        for (call, ..) in calls {
            let argument = context.tree.operands(call)[0];
            let is_cast = |parent| matches!(context.expr(parent).kind, Cast(_));
            let is_stored = |parent| {
                matches!(context.expr(parent).kind, Convert(_)) && context.parent(parent).is_none()
            };
            let lanes = context.lanes(argument);
            match lanes {
                Some((Scalar::Int | Scalar::Long, 1)) => {}
                Some((Scalar::UInt | Scalar::ULong, 1)) => {
                    edits.push(context.cast(argument, "int"))
                }
                _ => continue,
            }
            if context.parent(call).is_some_and(|parent| !is_cast(parent) && !is_stored(parent)) {
                let is_long = lanes == Some((Scalar::Long, 1));
                edits.push(context.cast(call, if is_long { "long" } else { "int" }));
            }
        }
        edits
    }
}
