//! The C preprocessor.

mod condition;
mod conditional;
mod directive;
mod dynamic;
mod expand;
mod include;
mod macros;
mod pragma;
mod stray;
mod substitute;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::conditional::Conditional;
use self::macros::{Macro, Macros};
use crate::outline::PieceKind;
use crate::{
    Diagnostic, InclusionId, Loc, Options, Position, Source, SourceMap, Span, Symbol, Token,
    TokenKind, Workspace, limits,
};

pub struct Preprocessed {
    /// The program, ending in [`TokenKind::End`].
    pub tokens: Vec<Token>,
    pub map: SourceMap,
    pub diagnostics: Vec<Diagnostic>,
    pub pragmas: Vec<Pragma>,
    /// The directives that depend on where their file lies, in the order carried out.
    pub directives: Vec<Directive>,
    /// Each `__has_include(...)` with its answer. For one in a macro, the whole condition and its value.
    pub header_tests: Vec<(Position, bool)>,
    /// What conditions asked about names that the program does not define itself.
    pub queries: FxHashMap<Symbol, Query>,
    /// The groups of lines that conditions have left out.
    pub skipped: Vec<Position>,
    /// The macros defined at the end of the program.
    pub macro_names: Vec<Symbol>,
    /// The name in each `#define` and `-D`, in the order carried out.
    pub macro_definitions: Vec<Token>,
    /// Preprocessing gave up, so `tokens` is not worth parsing.
    pub stopped: bool,
}

pub struct Pragma {
    pub kind: PragmaKind,
    /// What follows `#pragma`, with the macros in a loop's pragma expanded.
    pub text: String,
    pub span: Span,
    /// The index of the token that follows the pragma.
    pub before: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PragmaKind {
    /// `#pragma OPENCL EXTENSION name : enable`, or `disable`.
    Extension { name: Symbol, enable: bool },
    /// `#pragma OPENCL EXTENSION name : begin`, by which a header declares an extension.
    DeclareExtension(Symbol),
    /// `#pragma unroll` and its kin, which must stand before a loop.
    Loop,
    /// `#pragma pack`: the largest alignment of a member from here on.
    Pack(Option<u32>),
    /// One that only a driver's compiler acts on, such as `#pragma OPENCL FP_CONTRACT`.
    Other,
}

pub struct Directive {
    pub kind: DirectiveKind,
    pub position: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DirectiveKind {
    /// An `#include`, and the file that it entered unless that had `#pragma once`.
    Include(Option<InclusionId>),
    Once,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Query {
    IsDefined,
    Value,
    /// The name is a whole use of an operator, such as `__has_builtin(__builtin_expect)`.
    Operator,
}

/// How one compiler's preprocessor differs from another's, beyond its macros.
#[derive(Clone, Copy)]
pub struct Habits<'a> {
    /// Its known answer to each [`Query::Operator`].
    pub operators: &'a BTreeMap<String, i128>,
    /// It searches the working folder before the `-I` folders, not after them.
    pub searches_working_folder_first: bool,
}

/// Preprocesses `main`, after the macros of `predefined` and of `options`.
pub fn preprocess(
    workspace: &mut Workspace,
    main: Rc<Source>,
    predefined: Rc<Source>,
    habits: Habits,
    options: &Options,
) -> Preprocessed {
    let mut map = SourceMap::new();
    for source in [Rc::new(Source::new("<options>", options.text())), predefined, main] {
        map.include(source, None);
    }
    let mut preprocessor = Preprocessor {
        macros: Macros::new(&mut workspace.symbols),
        workspace,
        habits,
        options,
        output: Preprocessed {
            tokens: Vec::new(),
            map,
            diagnostics: options.diagnostics.clone(),
            pragmas: Vec::new(),
            directives: Vec::new(),
            header_tests: Vec::new(),
            queries: FxHashMap::default(),
            skipped: Vec::new(),
            macro_names: Vec::new(),
            macro_definitions: Vec::new(),
            stopped: false,
        },
        open_files: Vec::new(),
        conditionals: Vec::new(),
        text: Text::default(),
        pending: Vec::new(),
        arguments: Vec::new(),
        argument_bounds: Vec::new(),
        buffers: Vec::new(),
        lexed: Vec::new(),
        read_once: FxHashSet::default(),
        saved_macros: FxHashMap::default(),
        packing: None,
        saved_packings: Vec::new(),
        has_header_test_in_macro: false,
        budget: limits::EXPANDED_TOKENS,
        depth: 0,
        counter: 0,
        errors: 0,
    };
    preprocessor.read(InclusionId::PREDEFINED);
    preprocessor.output.queries.clear();
    preprocessor.apply_options();
    preprocessor.read(InclusionId::MAIN);
    preprocessor.finish()
}

struct Preprocessor<'a> {
    workspace: &'a mut Workspace,
    habits: Habits<'a>,
    options: &'a Options,
    output: Preprocessed,
    macros: Macros,
    open_files: Vec<OpenFile>,
    conditionals: Vec<Conditional>,
    text: Text,
    /// Tokens to read before the rest of `text`, the next one last.
    pending: Vec<Token>,
    /// The arguments of the macro calls in progress, end to end, and where each begins and ends.
    arguments: Vec<Token>,
    argument_bounds: Vec<expand::Argument>,
    /// Spare buffers, so that a macro call allocates nothing.
    buffers: Vec<Vec<Token>>,
    /// The lexer's scratch buffer.
    lexed: Vec<Token>,
    read_once: FxHashSet<PathBuf>,
    saved_macros: FxHashMap<Symbol, Vec<Option<Rc<Macro>>>>,
    /// The largest alignment that `#pragma pack` allows, and those that it has pushed, with their labels.
    packing: Option<u32>,
    saved_packings: Vec<(Option<Symbol>, Option<u32>)>,
    /// The condition that is being evaluated has met `__has_include` in a macro.
    has_header_test_in_macro: bool,
    /// How many more tokens macro expansion may handle.
    budget: usize,
    depth: u32,
    counter: u32,
    errors: usize,
}

/// The lines between two directives, read in place from the file's cache.
#[derive(Default)]
struct Text {
    tokens: Rc<Vec<Token>>,
    next: usize,
    /// Where the locations of this inclusion of the file begin.
    start: u32,
}

impl Text {
    #[inline]
    fn peek(&self) -> Option<Token> {
        self.tokens.get(self.next).map(|token| token.moved(self.start))
    }
}

struct OpenFile {
    inclusion: InclusionId,
    source: Rc<Source>,
    next_piece: usize,
    /// How many conditionals were open when the file was entered.
    outer_conditionals: usize,
}

impl Preprocessor<'_> {
    /// Preprocesses one file and all that it includes.
    fn read(&mut self, inclusion: InclusionId) {
        self.enter(inclusion);
        while !self.open_files.is_empty() && !self.output.stopped {
            self.copy_plain_tokens();
            let token = self.next_expanded();
            match token.kind {
                TokenKind::End => self.leave(),
                TokenKind::Invalid => self.emit_stray(token),
                _ => self.output.tokens.push(token),
            }
        }
    }

    /// The fast path: emits the next run of tokens that are neither macros nor errors.
    #[inline]
    fn copy_plain_tokens(&mut self) {
        let is_plain = |token: &&Token| {
            !matches!(token.kind, TokenKind::Invalid | TokenKind::End | TokenKind::EndOfMacro)
                && self.macros.get(token.symbol).is_none()
        };
        if self.pending.is_empty() {
            let Text { tokens, next, start } = &mut self.text;
            let length = tokens[*next..].iter().take_while(is_plain).count();
            self.output
                .tokens
                .extend(tokens[*next..][..length].iter().map(|token| token.moved(*start)));
            *next += length;
        } else {
            let length = self.pending.iter().rev().take_while(is_plain).count();
            self.output.tokens.extend(self.pending.drain(self.pending.len() - length..).rev());
        }
    }

    fn enter(&mut self, inclusion: InclusionId) {
        let source = self.output.map[inclusion].source.clone();
        // Capacity that is never touched costs nothing, whereas growing the vector copies it.
        self.output.tokens.reserve(source.text().len().min(limits::TOKENS) / 2);
        let outer_conditionals = self.conditionals.len();
        self.open_files.push(OpenFile { inclusion, source, next_piece: 0, outer_conditionals });
    }

    fn leave(&mut self) {
        if let Some(file) = self.open_files.pop() {
            self.report_open_conditionals(file.outer_conditionals);
        }
    }

    /// Carries out directives up to the next text and queues that. False at the end of the file.
    fn advance(&mut self) -> bool {
        while self.pending.is_empty() && self.text.peek().is_none() {
            let Some(file) = self.open_files.last_mut().filter(|_| !self.output.stopped) else {
                return false;
            };
            let (source, inclusion) = (file.source.clone(), file.inclusion);
            let Some(piece) = source.pieces().get(file.next_piece) else { return false };
            file.next_piece += 1;
            let start = self.output.map[inclusion].start;
            let tokens = piece.tokens(source.text(), &mut self.workspace.symbols, &mut self.lexed);
            if piece.kind == PieceKind::Text {
                self.text = Text { tokens: tokens.into_owned(), next: 0, start };
                self.check_size();
            } else {
                let mut line = self.buffer();
                line.extend(tokens.iter().map(|token| token.moved(start)));
                self.directive(
                    &mut line,
                    Position {
                        inclusion,
                        range: piece.range.start as usize..piece.range.end as usize,
                    },
                );
                self.recycle(line);
            }
        }
        true
    }

    fn buffer(&mut self) -> Vec<Token> {
        self.buffers.pop().unwrap_or_default()
    }

    fn recycle(&mut self, mut buffer: Vec<Token>) {
        buffer.clear();
        self.buffers.push(buffer);
    }

    fn text(&self, token: Token) -> &str {
        token.spelling(&self.workspace.symbols)
    }

    /// The text of `tokens`, with one space wherever they had any.
    fn join(&self, tokens: &[Token]) -> String {
        let mut text = String::new();
        for &token in tokens {
            if token.follows_space() && !text.is_empty() {
                text.push(' ');
            }
            text.push_str(self.text(token));
        }
        text
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        if self.output.stopped {
            return;
        }
        self.errors += usize::from(diagnostic.is_error());
        let span = diagnostic.span;
        self.output.diagnostics.push(diagnostic);
        if let Some(excess) = limits::too_many(self.errors, self.output.diagnostics.len()) {
            self.refuse(span, excess);
        }
    }

    /// Reports a mistake after which nothing more can be trusted.
    fn stop(&mut self, diagnostic: Diagnostic) {
        if !std::mem::replace(&mut self.output.stopped, true) {
            self.output.diagnostics.push(diagnostic);
            self.pending.clear();
            self.text = Text::default();
        }
    }

    #[cold]
    fn refuse(&mut self, span: impl Into<Span>, message: String) {
        self.stop(limits::refusal(span, message));
    }

    /// Refuses a program whose tokens, finished and in progress, take too much memory.
    #[inline]
    fn check_size(&mut self) {
        if self.output.tokens.len()
            + self.pending.len()
            + self.arguments.len()
            + self.text.tokens.len()
            - self.text.next
            > limits::TOKENS
        {
            let loc =
                self.pending.last().copied().or(self.text.peek()).map_or(Loc(0), |token| token.loc);
            self.refuse(
                loc,
                format!(
                    "the program has more than {} tokens once its macros are expanded",
                    limits::TOKENS
                ),
            );
        }
    }

    fn finish(mut self) -> Preprocessed {
        let main = &self.output.map[InclusionId::MAIN];
        let end = self.output.tokens.last().map_or(Loc(main.start), |last| last.loc);
        self.output.tokens.push(Token::new(TokenKind::End, Symbol::EMPTY, end));
        self.output.macro_names = self.macros.names().collect();
        self.output
    }
}

/// The span of a run of tokens, or `fallback` if there are none.
fn span_of(tokens: &[Token], fallback: Loc) -> Span {
    match tokens {
        [] => fallback.into(),
        [first @ last] | [first, .., last] => Span { first: first.loc, last: last.loc },
    }
}
