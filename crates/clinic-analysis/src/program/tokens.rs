//! Searches the tokens for what the tree does not record: brackets, and the names in calls.

use clinic_sema::Id;
use clinic_sema::tree::{Declarator, Expr, Function, Tokens};
use clinic_syntax::{Keyword, Token, TokenKind};

use super::ProgramView;

impl<'a> ProgramView<'a> {
    pub fn token(&self, index: u32) -> Token {
        let tokens = &self.unit.source.tokens;
        tokens[(index as usize).min(tokens.len() - 1)]
    }

    pub fn all_tokens(&self) -> impl Iterator<Item = (u32, &'a Token)> + use<'a> {
        (0..).zip(&self.unit.source.tokens)
    }

    /// The first token that is no parenthesis: the name of a variable or of what is called.
    pub fn first_word(&self, tokens: Tokens) -> u32 {
        let mut indices = tokens.indices();
        indices
            .find(|&index| self.token(index).kind != TokenKind::OpenParen)
            .unwrap_or(tokens.start)
    }

    /// The bracket that closes the one at `open`.
    pub fn closer(&self, open: u32) -> u32 {
        use TokenKind::{
            CloseBrace, CloseBracket, CloseParen, End, OpenBrace, OpenBracket, OpenParen,
        };
        let mut depth = 0;
        let closes = |&index: &u32| {
            match self.token(index).kind {
                OpenParen | OpenBracket | OpenBrace => depth += 1,
                CloseParen | CloseBracket | CloseBrace => depth -= 1,
                End => depth = 0,
                _ => {}
            }
            depth <= 0
        };
        (open..u32::MAX).find(closes).unwrap_or(open)
    }

    pub fn without_parentheses(&self, mut tokens: Tokens) -> Tokens {
        while self.token(tokens.start).kind == TokenKind::OpenParen
            && self.closer(tokens.start) + 1 == tokens.end
        {
            tokens = Tokens { start: tokens.start + 1, end: tokens.end - 1 };
        }
        tokens
    }

    /// What the host calls a kernel. An `asm` label may give it another name than the source uses.
    pub fn exported_name(&self, kernel: &Function) -> &'a str {
        let label = |declarator: &Declarator| {
            let end = self.closer(self.next(declarator.name.token, TokenKind::OpenParen));
            let [_, word, _, text] = self.source.tokens.get(end as usize..)?.first_chunk()?;
            let text = text.spelling(self.symbols).trim_matches('"');
            (word.keyword() == Some(Keyword::Asm)).then_some(text)
        };
        let own = self.tree.declarators.iter().filter(|it| it.name.symbol == kernel.name.symbol);
        own.filter(|it| it.parameters.is_some())
            .find_map(label)
            .unwrap_or(self.name(kernel.name.symbol))
    }

    pub fn token_kind(&self, index: u32) -> TokenKind {
        self.source.tokens.get(index as usize).map_or(TokenKind::End, |token| token.kind)
    }

    /// The first token of this kind from `index` on.
    pub fn next(&self, index: u32, kind: TokenKind) -> u32 {
        let end = self.source.tokens.len() as u32;
        (index..end).find(|&index| self.token_kind(index) == kind).unwrap_or(end - 1)
    }

    /// The name of a call, and the parentheses around its arguments.
    pub fn call_tokens(&self, call: Id<Expr>) -> (u32, u32, u32) {
        let name = self.next(self.expr(call).tokens.start, TokenKind::Identifier);
        let open = self.next(name, TokenKind::OpenParen);
        (name, open, self.closer(open))
    }
}
