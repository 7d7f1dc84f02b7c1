use std::ops::Range;

use clinic_sema::Target;
use clinic_sema::target::{self, Quirk};
use clinic_syntax::{InclusionId, Position, Version, token_ranges};

use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// A macro takes a variable number of arguments with `...`, which OpenCL C allows only from
    /// version 3.0.
    ///
    /// Most compilers accept the macro anyway. NVIDIA's compiler refuses it if `-cl-std` names an
    /// earlier version, even if the macro is never used.
    ///
    /// The repair gives the arguments a name, as in `#define LOG(args...)`, which NVIDIA's compiler
    /// accepts.
    VARIADIC_MACRO = "variadic-macro";
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let refuses = |target: &Target| {
        target.has(Quirk::VariadicsNeedNames) && target.version(context.options) < Version::Cl30
    };
    if !target::known().iter().chain([context.target]).any(refuses) {
        return;
    }
    let source = &context.unit.source;
    for name in &source.macro_definitions {
        let Position { inclusion, range } = source.map.position(name.loc.into());
        if inclusion < InclusionId::MAIN {
            continue;
        }
        let file = &source.map[inclusion].source;
        let Some(directive) = file.directive_at(range.start) else { continue };
        let Some(definition) = Variadic::read(file.text(), range.end..directive.end) else {
            continue;
        };
        let name_text = context.name(name.symbol);
        let repair = definition.named().map(|changes| {
            let edit = |(range, text)| Edit::Text(Position { inclusion, range }, text);
            let announcement = format!("gave a name to the `...` of `{name_text}`");
            Repair::new(Stage::Names, announcement, changes.into_iter().map(edit))
        });
        let version = context.target.version(context.options);
        let message = format!("`{name_text}` takes `...`, which OpenCL C {version} does not allow");
        let refused = context
            .error_on_target(VARIADIC_MACRO, name.loc.into(), message)
            .help("write `args...`, and `args` in place of `__VA_ARGS__`");
        findings.extend(Remark::new(refused, repair).only_where(context, refuses));
    }
}

/// The tokens of a macro whose `...` has no name, from its parameters on.
struct Variadic<'a> {
    tokens: Vec<(Range<usize>, &'a str)>,
    ellipsis: usize,
}

impl<'a> Variadic<'a> {
    fn read(file: &'a str, after_name: Range<usize>) -> Option<Self> {
        let text = Some(&file[after_name.clone()])
            .filter(|text| text.starts_with('(') && text.contains("..."))?;
        let in_file = |own: Range<usize>| after_name.start + own.start..after_name.start + own.end;
        let tokens: Vec<_> = token_ranges(text)
            .map(|own| (in_file(own.clone()), &text[own]))
            .filter(|&(_, word)| word != "\\")
            .collect();
        let ellipsis = tokens.iter().position(|&(_, word)| word == ")")? - 1;
        let is_bare = tokens[ellipsis].1 == "..." && matches!(tokens[ellipsis - 1].1, "(" | ",");
        is_bare.then_some(Self { tokens, ellipsis })
    }

    /// `None` with `__VA_OPT__`, which such a compiler lacks too.
    fn named(&self) -> Option<Vec<(Range<usize>, String)>> {
        let has = |wanted: &str| self.tokens.iter().any(|&(_, word)| word == wanted);
        let name = std::iter::successors(Some("args".to_owned()), |name| Some(format!("{name}_")))
            .find(|name| !has(name))?;
        let uses = self.tokens.iter().filter(|&&(_, word)| word == "__VA_ARGS__");
        let uses = uses.map(|(range, _)| (range.clone(), name.clone()));
        let parameter = (self.tokens[self.ellipsis].0.clone(), format!("{name}..."));
        (!has("__VA_OPT__")).then(|| uses.chain([parameter]).collect())
    }
}
