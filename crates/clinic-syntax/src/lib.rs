//! From bytes and build options to preprocessed tokens whose locations lead back through
//! macros, includes and `-D`. This crate knows nothing of types.

#![forbid(unsafe_code)]

pub mod codes;
mod diagnostic;
pub mod embedding;
mod files;
mod landmarks;
mod lexer;
pub mod limits;
pub mod literal;
mod location;
pub mod options;
mod outline;
mod preprocess;
mod source;
mod symbol;
mod token;
mod workspace;

pub use diagnostic::{Code, Diagnostic, Severity, closest, counted};
pub use files::{Disk, Files, Overlay};
pub use lexer::{line_comments, token_ranges, token_texts};
pub use location::{Expansion, Inclusion, InclusionId, Loc, Position, SourceMap, Span};
pub use options::{Options, Version};
pub use outline::logical_lines;
pub use preprocess::{
    Directive, DirectiveKind, Habits, Pragma, PragmaKind, Preprocessed, Query, preprocess,
};
pub use source::{Encoding, Source};
pub use symbol::{Interner, Symbol, SymbolMap};
pub use token::{Keyword, Token, TokenKind};
pub use workspace::{Drafts, Workspace};
