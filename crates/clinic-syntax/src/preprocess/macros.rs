//! Macro definitions.

use std::rc::Rc;

use super::dynamic::Dynamic;
use super::{Preprocessor, span_of};
use crate::codes::{INVALID_DIRECTIVE, MACRO_REDEFINED};
use crate::{Diagnostic, InclusionId, Interner, Loc, Span, Symbol, SymbolMap, Token, TokenKind};

pub(super) struct Macro {
    pub(super) name: Loc,
    pub(super) kind: MacroKind,
    pub(super) body: Vec<Part>,
    /// From the first token of the body to the last.
    pub(super) span: Span,
    /// The body has no parameter and no `##`, so it can be copied as it is.
    pub(super) is_plain: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MacroKind {
    Object,
    /// The last parameter of a variadic macro takes all remaining arguments.
    Function {
        parameters: usize,
        is_variadic: bool,
    },
    Dynamic(Dynamic),
}

/// A token of a macro's body, and what expansion does with it.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub(super) token: Token,
    pub(super) role: Role,
    /// A `##` stands before this part.
    pub(super) is_pasted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Copy,
    /// An argument with its macros expanded.
    Expanded(u16),
    /// An argument as written, because it is an operand of `##`.
    Unexpanded(u16),
    Stringified(u16),
    /// `__VA_OPT__(`: without variable arguments, skip this many parts.
    Optional(u32),
}

struct Entry {
    definition: Rc<Macro>,
    is_expanding: bool,
}

pub(super) struct Macros(SymbolMap<Entry>);

impl Macros {
    pub(super) fn new(symbols: &mut Interner) -> Self {
        let mut macros = Self(SymbolMap::default());
        for &(name, dynamic) in Dynamic::ALL {
            let kind = MacroKind::Dynamic(dynamic);
            let definition =
                Macro { name: Loc(0), kind, body: Vec::new(), span: Loc(0).into(), is_plain: true };
            macros.replace(symbols.intern(name), Some(Rc::new(definition)));
        }
        macros
    }

    #[inline]
    pub(super) fn get(&self, name: Symbol) -> Option<&Rc<Macro>> {
        self.0.get(name).map(|entry| &entry.definition)
    }

    #[inline]
    pub(super) fn is_expanding(&self, name: Symbol) -> bool {
        self.0.get(name).is_some_and(|entry| entry.is_expanding)
    }

    #[inline]
    pub(super) fn set_expanding(&mut self, name: Symbol, is_expanding: bool) {
        if let Some(entry) = self.0.get_mut(name) {
            entry.is_expanding = is_expanding;
        }
    }

    pub(super) fn replace(
        &mut self,
        name: Symbol,
        definition: Option<Rc<Macro>>,
    ) -> Option<Rc<Macro>> {
        let entry = definition.map(|definition| Entry { definition, is_expanding: false });
        self.0.replace(name, entry).map(|entry| entry.definition)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = Symbol> {
        self.0.iter().map(|(name, _)| name)
    }
}

impl Macro {
    fn same_as(&self, other: &Self) -> bool {
        let shape = |(index, part): (usize, &Part)| {
            (
                part.token.kind,
                part.token.symbol,
                part.role,
                part.is_pasted,
                index > 0 && part.token.follows_space(),
            )
        };
        self.kind == other.kind
            && self.body.iter().enumerate().map(shape).eq(other.body.iter().enumerate().map(shape))
    }
}

type Parsed<T> = Result<T, Box<Diagnostic>>;

fn malformed<T>(span: impl Into<Span>, message: &str) -> Parsed<T> {
    Err(Box::new(Diagnostic::error(INVALID_DIRECTIVE, span, message)))
}

impl Preprocessor<'_> {
    /// Carries out `#define`, given the tokens after that word at `directive`.
    pub(super) fn define(&mut self, tokens: &[Token], directive: Loc) {
        let Some(name) = self.macro_name(tokens, directive) else { return };
        self.output.macro_definitions.push(name);
        let definition = match parse_definition(name, &tokens[1..]) {
            Ok(definition) => Rc::new(definition),
            Err(diagnostic) => {
                // Its uses must not be reported as undeclared names.
                let mistake = Token::new(TokenKind::Invalid, Symbol::EMPTY, name.loc);
                let body = vec![Part { token: mistake, role: Role::Copy, is_pasted: false }];
                self.report(*diagnostic);
                Rc::new(Macro {
                    name: name.loc,
                    kind: MacroKind::Object,
                    body,
                    span: name.loc.into(),
                    is_plain: true,
                })
            }
        };
        if let Some(previous) = self.macros.replace(name.symbol, Some(definition.clone()))
            && !previous.same_as(&definition)
            && !self.is_predefined(&previous)
        {
            let message = format!("the macro `{}` is defined again, differently", self.text(name));
            self.report(
                Diagnostic::warning(MACRO_REDEFINED, name.loc, message)
                    .related(previous.name, "the earlier definition")
                    .help("remove one definition, or `#undef` the name first"),
            );
        }
    }

    pub(super) fn undefine(&mut self, tokens: &[Token], directive: Loc) {
        if let Some(name) = self.macro_name(tokens, directive) {
            self.macros.replace(name.symbol, None);
        }
    }

    pub(super) fn is_predefined(&self, definition: &Macro) -> bool {
        let map = &self.output.map;
        matches!(definition.kind, MacroKind::Dynamic(_))
            || (map[InclusionId::PREDEFINED].start..map[InclusionId::MAIN].start)
                .contains(&definition.name.0)
    }

    /// The name that a directive's `tokens` must begin with.
    pub(super) fn macro_name(&mut self, tokens: &[Token], directive: Loc) -> Option<Token> {
        let message = match tokens.first() {
            Some(name) if name.symbol == Symbol::DEFINED => {
                "`defined` cannot be the name of a macro".to_owned()
            }
            Some(&name) if name.kind == TokenKind::Identifier => return Some(name),
            Some(&other) => format!("expected the name of a macro, found `{}`", self.text(other)),
            None => "expected the name of a macro".to_owned(),
        };
        self.report(Diagnostic::error(
            INVALID_DIRECTIVE,
            tokens.first().map_or(directive, |token| token.loc),
            message,
        ));
        None
    }
}

fn parse_definition(name: Token, tokens: &[Token]) -> Parsed<Macro> {
    let mut parameters = Vec::new();
    let (kind, body) = match tokens {
        [open, rest @ ..] if open.kind == TokenKind::OpenParen && !open.follows_space() => {
            let (is_variadic, body) = parse_parameters(open.loc, rest, &mut parameters)?;
            (MacroKind::Function { parameters: parameters.len(), is_variadic }, body)
        }
        _ => (MacroKind::Object, tokens),
    };
    let parts = parse_body(body, &parameters, kind)?;
    let is_plain = parts.iter().all(|part| part.role == Role::Copy && !part.is_pasted);
    Ok(Macro { name: name.loc, kind, body: parts, span: span_of(body, name.loc), is_plain })
}

/// Fills `parameters`. Returns whether the macro is variadic, and its body.
fn parse_parameters<'a>(
    open: Loc,
    mut tokens: &'a [Token],
    parameters: &mut Vec<Symbol>,
) -> Parsed<(bool, &'a [Token])> {
    use TokenKind::{CloseParen, Comma, Ellipsis, Identifier};
    loop {
        let kind = |index: usize| tokens.get(index).map_or(TokenKind::End, |token| token.kind);
        let loc = |index: usize| tokens.get(index).map_or(open, |token| token.loc);
        match (kind(0), kind(1)) {
            (CloseParen, _) if parameters.is_empty() => return Ok((false, &tokens[1..])),
            (Ellipsis, CloseParen) => {
                parameters.push(Symbol::VA_ARGS);
                return Ok((true, &tokens[2..]));
            }
            (Identifier, _) if parameters.contains(&tokens[0].symbol) => {
                return malformed(loc(0), "two parameters of this macro have the same name");
            }
            (Identifier, _) if parameters.len() < u16::MAX.into() => {
                parameters.push(tokens[0].symbol)
            }
            _ => return malformed(loc(0), "expected the name of a macro parameter"),
        }
        match (kind(1), kind(2)) {
            (Comma, _) => tokens = &tokens[2..],
            (CloseParen, _) => return Ok((false, &tokens[2..])),
            (Ellipsis, CloseParen) => return Ok((true, &tokens[3..])),
            _ => return malformed(loc(1), "expected `,` or `)` after a macro parameter"),
        }
    }
}

fn parse_body(body: &[Token], parameters: &[Symbol], kind: MacroKind) -> Parsed<Vec<Part>> {
    let parameter = |token: &Token| {
        parameters.iter().position(|&name| name == token.symbol).map(|index| index as u16)
    };
    let is_variadic = matches!(kind, MacroKind::Function { is_variadic: true, .. });
    let mut parts: Vec<Part> = Vec::with_capacity(body.len());
    let mut tokens = body.iter().copied().peekable();
    let mut is_pasted = false;
    // The index of an open `__VA_OPT__`, and how many parentheses are open inside it.
    let mut optional: Option<(usize, u32)> = None;
    while let Some(token) = tokens.next() {
        let role = match (token.kind, &mut optional) {
            (TokenKind::HashHash, _) => {
                let Some(left) = parts.last_mut().filter(|_| tokens.peek().is_some()) else {
                    return malformed(token.loc, "`##` needs a token on each side");
                };
                if let Role::Expanded(index) = left.role {
                    left.role = Role::Unexpanded(index);
                }
                is_pasted = true;
                continue;
            }
            (TokenKind::Hash, _) if kind != MacroKind::Object => match tokens
                .next()
                .as_ref()
                .and_then(parameter)
            {
                Some(index) => Role::Stringified(index),
                None => {
                    return malformed(token.loc, "`#` in a macro must be followed by a parameter");
                }
            },
            (TokenKind::Identifier, None) if is_variadic && token.symbol == Symbol::VA_OPT => {
                if tokens.next_if(|next| next.kind == TokenKind::OpenParen).is_none() {
                    return malformed(token.loc, "expected `(` after `__VA_OPT__`");
                }
                optional = Some((parts.len(), 0));
                Role::Optional(0)
            }
            (TokenKind::CloseParen, Some((start, 0))) => {
                parts[*start].role = Role::Optional((parts.len() - *start - 1) as u32);
                optional = None;
                continue;
            }
            (TokenKind::OpenParen | TokenKind::CloseParen, Some((_, open))) => {
                *open = if token.kind == TokenKind::OpenParen { *open + 1 } else { *open - 1 };
                Role::Copy
            }
            _ => parameter(&token)
                .map_or(Role::Copy, if is_pasted { Role::Unexpanded } else { Role::Expanded }),
        };
        parts.push(Part { token, role, is_pasted: std::mem::take(&mut is_pasted) });
    }
    match optional {
        Some((start, _)) => malformed(parts[start].token.loc, "`__VA_OPT__(` is never closed"),
        None => Ok(parts),
    }
}
