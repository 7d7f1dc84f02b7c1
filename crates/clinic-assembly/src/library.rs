//! The functions that translations call: one for each result of a form, and those of `functions.cl`.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use crate::Dialect;
use crate::table::{self, Form, Type};

/// The paragraphs of `functions.cl` without their comments, by the name that each defines.
static PARAGRAPHS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let paragraphs = include_str!("functions.cl").split("\n\n").filter_map(|mut text| {
        while text.starts_with("//") {
            text = text.split_once('\n')?.1;
        }
        Some((own_names(text).next()?, text.trim_end()))
    });
    paragraphs.collect()
});

/// For each dialect, the form and the index of the result that each function computes.
static RESULTS: [LazyLock<HashMap<String, (&Form, usize)>>; 2] =
    [LazyLock::new(|| results(Dialect::Ptx)), LazyLock::new(|| results(Dialect::Gcn))];

fn results(dialect: Dialect) -> HashMap<String, (&'static Form, usize)> {
    let of_form = |form: &'static Form| {
        (0..form.results.len()).map(move |result| (function_name(form, result), (form, result)))
    };
    table::forms(dialect).iter().flat_map(of_form).collect()
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_in_word(letter))
}

fn own_names(text: &str) -> impl Iterator<Item = &str> {
    words(text).filter(|word| word.starts_with("clinic_") || word.starts_with("CLINIC_"))
}

/// Replaces each word of `text` for which `change` returns one. `change` also gets the characters
/// before and after the word.
fn map_words(
    text: &str,
    change: impl Fn(&str, Option<char>, Option<char>) -> Option<String>,
) -> String {
    let mut changed = String::new();
    for piece in text.split_inclusive(|letter| !is_in_word(letter)) {
        let (word, next) = piece.split_at(piece.find(|it| !is_in_word(it)).unwrap_or(piece.len()));
        let new = change(word, changed.chars().next_back(), next.chars().next());
        changed.extend([new.as_deref().unwrap_or(word), next]);
    }
    changed
}

fn function_name(form: &Form, result: usize) -> String {
    match &form.results[result].0 {
        Some(name) if result > 0 => format!("{}_{name}", form.stem),
        _ => form.stem.clone(),
    }
}

/// The operands and flags that a result uses, in the order of its function's parameters.
pub(crate) fn parameters(form: &Form, result: usize) -> impl Iterator<Item = (&'static str, Type)> {
    let names = table::INPUTS.into_iter().chain(["old", "carry", "scc", "d"]);
    let used = names.filter(move |name| words(&form.results[result].1).any(|word| word == *name));
    used.filter_map(|name| Some((name, form.type_of(name)?)))
}

/// The expression for a result, given one for each of its [`parameters`].
pub(crate) fn call(form: &Form, result: usize, arguments: &[String]) -> String {
    let expression = &form.results[result].1;
    if !expression.starts_with("__builtin_") {
        return format!("{}({})", function_name(form, result), arguments.join(", "));
    }
    // Some arguments of AMD's built-in functions must be constants, so the call is not wrapped in a
    // function.
    map_words(expression, |word, _, _| {
        let mut bound = parameters(form, result).zip(arguments);
        let ((_, ty), argument) = bound.find(|((name, _), _)| *name == word)?;
        Some(format!("({}){argument}", ty.in_c()))
    })
}

/// `u8x4` as `uchar4`, also in the name of a conversion.
fn in_c(word: &str) -> Option<String> {
    let prefix =
        ["as_", "convert_"].into_iter().find(|it| word.starts_with(it)).unwrap_or_default();
    let suffix = if word.ends_with("_sat") { "_sat" } else { "" };
    let name = word.strip_prefix(prefix)?.strip_suffix(suffix)?;
    let (element, lanes) = name.split_once('x').unwrap_or((name, ""));
    Some(format!("{prefix}{}{lanes}{suffix}", Type::named(element)?.in_c()))
}

fn function(form: &Form, result: usize) -> String {
    let (target, expression) = &form.results[result];
    let list: Vec<_> =
        parameters(form, result).map(|(name, ty)| format!("{} {name}", ty.in_c())).collect();
    let list = if list.is_empty() { "void".to_owned() } else { list.join(", ") };
    let (name, expression) =
        (function_name(form, result), map_words(expression, |it, _, _| in_c(it)));
    match target.as_ref().and_then(|name| form.type_of(name)) {
        // Where this is inlined, a product must not fuse with the sum of the next instruction.
        Some(ty)
            if ty.is_float_in_c()
                && ["a + b", "a - b", "b - a", "a * b"].contains(&&*expression) =>
        {
            format!(
                "{} {name}({list})\n{{\n#pragma OPENCL FP_CONTRACT OFF\n    return {expression};\n}}",
                ty.in_c()
            )
        }
        Some(ty) => format!("{} {name}({list}) {{ return {expression}; }}", ty.in_c()),
        None => format!("void {name}({list}) {{ {expression}; }}"),
    }
}

/// Adds `_` to the names of a function's variables, since the build options may define any plain name.
fn with_private_names(function: &str) -> String {
    const RESERVED: [&str; 4] = ["bool", "pragma", "return", "void"];
    const TYPES: [&str; 6] = ["char", "short", "int", "long", "float", "double"];
    map_words(function, |word, previous, next| {
        let is_type = TYPES.contains(&word.trim_start_matches('u').trim_end_matches(['2', '4']));
        let is_variable = word.starts_with(char::is_lowercase)
            && !(is_type || RESERVED.contains(&word) || ["for", "if"].contains(&word))
            && !matches!(previous, Some('.' | '\''))
            && next != Some('(');
        is_variable.then(|| format!("{word}_"))
    })
}

pub struct Definition {
    /// The name of the function or macro.
    pub name: String,
    pub source: String,
}

/// The definitions that the translated `text` needs, in dependency order.
pub fn definitions(dialect: Dialect, text: &str) -> Vec<Definition> {
    let mut definitions = Vec::new();
    define_names(
        &RESULTS[usize::from(dialect != Dialect::Ptx)],
        text,
        &mut HashSet::new(),
        &mut definitions,
    );
    definitions
}

/// Whether `text` calls a function of a warp or a wavefront, which another size of sub-group would change.
pub(crate) fn crosses_lanes(dialect: Dialect, text: &str) -> bool {
    let calls_one = |text: &str| text.contains("sub_group_") || text.contains("__builtin_amdgcn_");
    calls_one(text) || definitions(dialect, text).iter().any(|it| calls_one(&it.source))
}

fn define_names(
    results: &HashMap<String, (&Form, usize)>,
    text: &str,
    seen: &mut HashSet<String>,
    definitions: &mut Vec<Definition>,
) {
    for name in own_names(text) {
        if !seen.insert(name.to_owned()) {
            continue;
        }
        let written = PARAGRAPHS.get(name).map(|&text| text.to_owned());
        let made = || results.get(name).map(|&(form, result)| function(form, result));
        let Some(source) = written.or_else(made) else { continue };
        define_names(results, &source, seen, definitions);
        let is_macro = source.starts_with('#');
        let source = if is_macro {
            source
        } else {
            format!("static inline {}", with_private_names(&source))
        };
        definitions.push(Definition { name: name.to_owned(), source });
    }
}
