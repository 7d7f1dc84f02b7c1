//! Macros whose result is computed: `__LINE__`, `_Pragma`, `__has_include` and their kin.

use super::{Preprocessor, Query};
use crate::codes::MACRO_CALL;
use crate::{Diagnostic, Span, Token, TokenKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dynamic {
    Line,
    File,
    Counter,
    IncludeLevel,
    Pragma,
    HasInclude,
    HasAttribute,
    /// `__has_builtin` and its kin. Without the compiler's answer it is 0, which selects the
    /// portable branch.
    HasFeature,
}

/// Attributes that every driver's compiler has.
const ATTRIBUTES: &[&str] = &[
    "aligned",
    "always_inline",
    "const",
    "ext_vector_type",
    "noinline",
    "overloadable",
    "packed",
    "pure",
    "reqd_work_group_size",
    "unused",
    "vec_type_hint",
    "work_group_size_hint",
];

impl Dynamic {
    pub(super) const ALL: &[(&str, Self)] = &[
        ("__LINE__", Self::Line),
        ("__FILE__", Self::File),
        ("__COUNTER__", Self::Counter),
        ("__INCLUDE_LEVEL__", Self::IncludeLevel),
        ("_Pragma", Self::Pragma),
        ("__has_include", Self::HasInclude),
        ("__has_include_next", Self::HasInclude),
        ("__has_attribute", Self::HasAttribute),
        ("__has_builtin", Self::HasFeature),
        ("__has_c_attribute", Self::HasFeature),
        ("__has_declspec_attribute", Self::HasFeature),
        ("__has_extension", Self::HasFeature),
        ("__has_feature", Self::HasFeature),
        ("__has_warning", Self::HasFeature),
        ("__is_identifier", Self::HasFeature),
        ("__is_target_arch", Self::HasFeature),
        ("__is_target_environment", Self::HasFeature),
        ("__is_target_os", Self::HasFeature),
        ("__is_target_vendor", Self::HasFeature),
    ];
}

impl Preprocessor<'_> {
    pub(super) fn expand_dynamic(&mut self, dynamic: Dynamic, name: Token) {
        let number = match dynamic {
            Dynamic::Line => self.presumed_place(name).1.into(),
            Dynamic::File => {
                let escaped =
                    self.presumed_place(name).0.replace('\\', "\\\\").replace('"', "\\\"");
                return self.push_computed(TokenKind::String, &format!("\"{escaped}\""), name);
            }
            Dynamic::Counter => {
                self.counter += 1;
                i64::from(self.counter - 1)
            }
            Dynamic::IncludeLevel => self.open_files.len() as i64 - 1,
            Dynamic::Pragma => {
                if let Some((operand, end)) = self.operand(name, true) {
                    self.pragma_operator(name, &operand, end);
                }
                return;
            }
            Dynamic::HasInclude => self.operand(name, true).map_or(0, |(operand, last)| {
                // A compiler may have headers of its own.
                let is_there = self.has_include(&operand, name.loc)
                    || self.ask_operator(name, &operand, false) != 0;
                if name.loc.is_in_macro() {
                    self.has_header_test_in_macro = true;
                } else {
                    let call = self.output.map.origin(Span { first: name.loc, last });
                    self.output.header_tests.push((call, is_there));
                }
                is_there.into()
            }),
            Dynamic::HasAttribute => self.operand(name, true).map_or(0, |(operand, _)| {
                let is_common = ATTRIBUTES.contains(&self.join(&operand).trim_matches('_'));
                self.ask_operator(name, &operand, is_common)
            }),
            Dynamic::HasFeature => self
                .operand(name, false)
                .map_or(0, |(operand, _)| self.ask_operator(name, &operand, false)),
        };
        self.push_computed(TokenKind::Number, &number.max(0).to_string(), name);
    }

    fn presumed_place(&self, token: Token) -> (String, u32) {
        let place = self.output.map.origin(token.loc.into());
        let file = &self.output.map[place.inclusion];
        file.presumed(file.source.line_at(place.range.start))
    }

    /// What the compiler is known to answer to an operator, or else `guess`. Notes the question.
    fn ask_operator(&mut self, name: Token, operand: &[Token], guess: bool) -> i64 {
        let question = format!("{}({})", self.text(name), self.join(operand));
        self.output.queries.insert(self.workspace.symbols.intern(&question), Query::Operator);
        self.habits.operators.get(&question).map_or(guess.into(), |&answer| answer as i64)
    }

    fn push_computed(&mut self, kind: TokenKind, text: &str, name: Token) {
        let symbol = self.workspace.symbols.intern(text);
        self.pending.push(Token { kind, symbol, ..name });
    }

    /// The tokens in parentheses after `name`, and the location of the closing one.
    fn operand(&mut self, name: Token, expands: bool) -> Option<(Vec<Token>, crate::Loc)> {
        if !self.take_open_paren() {
            self.report(Diagnostic::error(
                MACRO_CALL,
                name.loc,
                format!("expected `(` after `{}`", self.text(name)),
            ));
            return None;
        }
        let (tokens, index) = (self.arguments.len(), self.argument_bounds.len());
        let operand = self.collect_arguments(name, 1).map(|end| {
            let range = match expands {
                true => self.expanded_argument(index),
                false => self.argument_bounds[index].written.clone(),
            };
            (self.arguments[range].to_vec(), end)
        });
        self.arguments.truncate(tokens);
        self.argument_bounds.truncate(index);
        operand
    }
}
