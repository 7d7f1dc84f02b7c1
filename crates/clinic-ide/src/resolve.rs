//! What a name refers to.

use std::ops::Range;

use clinic_sema::Id;
use clinic_sema::builtins;
use clinic_sema::tree::{Binding, Expr, ExprKind, Function, Meaning};
use clinic_sema::types::{Field, Tag, Type, TypeKind};
use clinic_syntax::{Keyword, Span, Symbol, Token, TokenKind, token_ranges};
use rustc_hash::FxHashMap;

use crate::View;

#[derive(Clone, Copy)]
pub(crate) enum Referent<'a> {
    Declared(Binding),
    Member(Field),
    /// Components of a vector.
    Swizzle(&'a Expr),
    /// With the call, if that has been checked.
    Builtin(&'static str, Option<&'a Expr>),
    /// The name in its definition, and the use that was asked about.
    Macro(Token, Option<Span>),
}

/// What is needed to resolve one identifier, gathered once for all its occurrences.
pub(crate) struct Resolver<'a> {
    view: View<'a>,
    symbol: Symbol,
    bindings: Vec<Binding>,
    /// By the token that declares them.
    fields: FxHashMap<u32, Field>,
    /// Calls and swizzles, by the token of the name.
    uses: FxHashMap<u32, &'a Expr>,
    /// The type of what stands before `.` or `->` and the name, by the token of the name.
    operand_types: FxHashMap<u32, Type>,
}

impl<'a> View<'a> {
    /// The word at the cursor, and what it refers to.
    pub(crate) fn referent_at(&self, offset: usize) -> Option<(Range<usize>, Referent<'a>)> {
        let word = self.word_at(offset)?;
        let text = &self.text()[word.clone()];
        if self.is_macro_parameter(&word) {
            return None;
        }
        let referent = match self.symbols.find(text) {
            Some(symbol) => self.referent_of(symbol, word.start),
            None => builtin(text, None),
        };
        Some((word, referent?))
    }

    /// In a `#define`, a parameter hides all else of its name.
    fn is_macro_parameter(&self, word: &Range<usize>) -> bool {
        let source = &self.unit.source.map[self.file].source;
        let Some(directive) = source.directive_at(word.start) else { return false };
        let text = &source.text()[directive];
        let tokens: Vec<_> = token_ranges(text).collect();
        let spelling = |range: &Range<usize>| &text[range.clone()];
        let [_, keyword, name, open, rest @ ..] = &tokens[..] else { return false };
        let mut parameters = rest.iter().map(spelling).take_while(|&token| token != ")");
        (spelling(keyword), spelling(open), open.start) == ("define", "(", name.end)
            && parameters.any(|parameter| *parameter == source.text()[word.clone()])
    }

    fn referent_of(&self, symbol: Symbol, offset: usize) -> Option<Referent<'a>> {
        let (source, loc) = (&self.unit.source, self.loc(offset));
        let definitions = || source.macro_definitions.iter().filter(|name| name.symbol == symbol);
        if let Some(&name) = definitions().find(|name| name.loc == loc) {
            return Some(Referent::Macro(name, None));
        }
        let mut uses = source.map.expansions().iter().filter(|expansion| expansion.name == symbol);
        if let Some(used) = uses.find(|used| source.map.spelling(used.call.first) == loc) {
            let name =
                definitions().filter(|name| name.loc <= used.body).max_by_key(|name| name.loc)?;
            return Some(Referent::Macro(*name, Some(used.call)));
        }
        let resolver = Resolver::new(*self, symbol);
        let is_typed_here =
            |token: &Token| token.symbol == symbol && source.map.spelling(token.loc) == loc;
        if let Some(token) = source.tokens.iter().position(is_typed_here) {
            return resolver.resolve(token as u32);
        }
        // A directive, or text that an `#if` skips.
        let earlier = self.loc(0)..loc;
        let name =
            definitions().rfind(|name| earlier.contains(&name.loc)).or(definitions().next_back());
        name.map(|&name| Referent::Macro(name, None)).or_else(|| {
            let visible = resolver.visible(self.scope_at(offset), false);
            visible.map(Referent::Declared).or_else(|| builtin(&self.symbols[symbol], None))
        })
    }

    /// A token that sees the same names as the cursor.
    pub(crate) fn scope_at(&self, offset: usize) -> u32 {
        let tokens = &self.unit.source.tokens;
        let next = self.token_before(offset).map_or(0, |token| token + 1);
        let count = |kind| tokens.iter().filter(|token| token.kind == kind).count();
        // A block that is not closed yet ends with the text, and the cursor is still in it.
        let is_in_open_block = next as usize + 1 == tokens.len()
            && count(TokenKind::OpenBrace) > count(TokenKind::CloseBrace);
        next - u32::from(is_in_open_block && next > 0)
    }

    /// The structure, union or vector that an operand of type `ty` has or points to.
    pub(crate) fn aggregate(&self, ty: Type) -> TypeKind {
        let types = &self.unit.types;
        types.kind(types.pointee(ty).or(types.element(ty)).unwrap_or(ty))
    }

    /// Looks through anonymous members. The offset is from the start of `tag`.
    pub(crate) fn field(&self, tag: Id<Tag>, name: Symbol) -> Option<Field> {
        let tag = &self.unit.types.tags[tag];
        let member = tag.members.get(&name)?;
        let mut field = tag.fields[member.field];
        if let (Symbol::EMPTY, TypeKind::Record(inner)) =
            (field.name.symbol, self.unit.types.kind(field.ty))
        {
            field = self.field(inner, name)?;
        }
        field.offset = member.offset;
        Some(field)
    }

    /// The type that the designator at the token `dot` selects a member of, as in `{ [1].a.b = 0 }`.
    fn designated(&self, dot: u32) -> Option<Type> {
        let (tokens, types) = (&self.unit.source.tokens[..dot as usize], &self.unit.types);
        let lists = (self.unit.tree.expressions.iter())
            .filter(|it| matches!(it.kind, ExprKind::Initializer(_)) && it.tokens.contains(dot));
        let mut ty = lists.max_by_key(|list| list.tokens.start)?.ty;
        let mut items =
            tokens.rsplit(|it| matches!(it.kind, TokenKind::OpenBrace | TokenKind::Comma));
        let mut earlier = items.next()?.iter();
        while let Some(token) = earlier.next() {
            ty = match (token.kind, types.kind(ty)) {
                (TokenKind::Dot, TypeKind::Record(tag)) => {
                    self.field(tag, earlier.next()?.symbol)?.ty
                }
                (TokenKind::OpenBracket, TypeKind::Array(element, _)) => {
                    earlier.find(|it| it.kind == TokenKind::CloseBracket).map(|_| element)?
                }
                _ => return None,
            };
        }
        Some(ty)
    }

    /// `latest`, and the functions of the same name that were declared before it.
    pub(crate) fn overloads(&self, latest: Id<Function>) -> impl Iterator<Item = Id<Function>> {
        std::iter::successors(Some(latest), |&later| {
            self.unit.tree.functions[later].previous_overload
        })
    }

    /// The token that defines `referent`, or failing that declares it.
    pub(crate) fn defining_token(&self, referent: Referent) -> Option<u32> {
        match referent {
            Referent::Declared(binding) => match binding.meaning {
                Meaning::Function(function) => Some(self.unit.tree.functions[function].name.token),
                Meaning::Tag(tag) => Some(self.unit.types.tags[tag].name.token),
                _ => binding.token,
            },
            Referent::Member(field) => Some(field.name.token),
            Referent::Swizzle(_) | Referent::Builtin(..) | Referent::Macro(..) => None,
        }
    }
}

impl<'a> Resolver<'a> {
    pub(crate) fn new(view: View<'a>, symbol: Symbol) -> Self {
        let (tree, tokens) = (&view.unit.tree, &view.unit.source.tokens);
        let (mut uses, mut operand_types) = (FxHashMap::default(), FxHashMap::default());
        for expr in tree.expressions.iter() {
            match expr.kind {
                ExprKind::Call(function, _) if tree.functions[function].name.symbol != symbol => {}
                ExprKind::BuiltinCall(name, _) | ExprKind::Swizzle { name, .. }
                    if name != symbol => {}
                ExprKind::Call(..) | ExprKind::BuiltinCall(..) | ExprKind::Swizzle { .. } => {
                    let mut names = expr
                        .tokens
                        .indices()
                        .filter(|&token| tokens[token as usize].symbol == symbol);
                    let is_swizzle = matches!(expr.kind, ExprKind::Swizzle { .. });
                    uses.extend(
                        if is_swizzle { names.next_back() } else { names.next() }
                            .map(|name| (name, expr)),
                    );
                }
                _ => {}
            }
            if let Some([access, name, ..]) = tokens.get(expr.tokens.end as usize..)
                && is_access(*access)
                && name.symbol == symbol
            {
                operand_types.entry(expr.tokens.end + 1).or_insert(expr.ty);
            }
        }
        let fields = view.unit.types.tags.iter().flat_map(|tag| &tag.fields);
        let fields = fields.filter(|field| field.name.symbol == symbol);
        Self {
            view,
            symbol,
            bindings: tree
                .bindings
                .iter()
                .copied()
                .filter(|binding| binding.symbol == symbol)
                .collect(),
            fields: fields.map(|&field| (field.name.token, field)).collect(),
            uses,
            operand_types,
        }
    }

    pub(crate) fn resolve(&self, token: u32) -> Option<Referent<'a>> {
        let View { unit, symbols, .. } = self.view;
        let previous = token.checked_sub(1).map(|index| unit.source.tokens[index as usize]);
        let used = self.uses.get(&token).copied();
        if let Some(&field) = self.fields.get(&token) {
            return Some(Referent::Member(field));
        }
        if previous.is_some_and(is_access) {
            let operand = self.operand_types.get(&token).copied();
            return match self.view.aggregate(operand.or_else(|| self.view.designated(token - 1))?) {
                TypeKind::Record(tag) => self.view.field(tag, self.symbol).map(Referent::Member),
                _ => used.map(Referent::Swizzle),
            };
        }
        let keyword = previous.and_then(Token::keyword);
        let is_tag = matches!(keyword, Some(Keyword::Struct | Keyword::Union | Keyword::Enum));
        let Some(mut binding) = self.visible(token, is_tag) else {
            return builtin(&symbols[self.symbol], used);
        };
        if let Meaning::Function(latest) = binding.meaning {
            let mut overloads = self.view.overloads(latest);
            binding.meaning = Meaning::Function(match used.map(|expr| expr.kind) {
                Some(ExprKind::Call(called, _)) => called,
                Some(_) => return builtin(&symbols[self.symbol], used),
                None => overloads
                    .find(|&one| unit.tree.functions[one].name.token == token)
                    .unwrap_or(latest),
            });
        }
        Some(Referent::Declared(binding))
    }

    fn visible(&self, token: u32, is_tag: bool) -> Option<Binding> {
        let fits = |binding: &&Binding| matches!(binding.meaning, Meaning::Tag(_)) == is_tag;
        self.bindings.iter().filter(fits).rfind(|binding| is_visible(binding, token)).copied()
    }
}

pub(crate) fn is_visible(binding: &Binding, token: u32) -> bool {
    binding.token <= Some(token) && binding.end.is_none_or(|end| token < end)
}

fn is_access(token: Token) -> bool {
    matches!(token.kind, TokenKind::Dot | TokenKind::Arrow)
}

fn builtin<'a>(name: &str, call: Option<&'a Expr>) -> Option<Referent<'a>> {
    builtins::names().find(|&known| known == name).map(|name| Referent::Builtin(name, call))
}
