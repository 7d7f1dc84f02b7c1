//! Bounds on the input, so that a runaway program gets a quick refusal.

use crate::codes::LIMIT;
use crate::{Diagnostic, Span};

/// Bytes in one source file.
pub const FILE_SIZE: usize = 256 << 20;
/// Bytes of source in one program, counting a header each time it is included.
pub const PROGRAM_SIZE: usize = 1 << 30;
/// `#include` directives inside one another.
pub const INCLUDE_DEPTH: usize = 200;
/// `#include` directives carried out in one program.
pub const INCLUDES: usize = 100_000;
/// Tokens in one program after preprocessing.
pub const TOKENS: usize = 32 << 20;
/// Tokens that macro expansion may handle in one program, intermediate ones included.
pub const EXPANDED_TOKENS: usize = 128 << 20;
/// Bytes in one token made by `#` or `##`.
pub const TOKEN_SIZE: usize = 16 << 20;
/// Brackets, statements, operators or macro arguments inside one another.
pub const NESTING: u32 = 2048;
/// Pointers, arrays and functions derived from one another.
pub const TYPE_DEPTH: u32 = 128;
/// Errors reported for one program.
pub const ERRORS: usize = 200;
/// Errors and warnings together.
pub const FINDINGS: usize = 20_000;

/// Why checking should stop, if a program has this many errors and findings.
pub fn too_many(errors: usize, findings: usize) -> Option<String> {
    let (count, kind) = if errors >= ERRORS { (errors, "errors") } else { (findings, "findings") };
    (errors >= ERRORS || findings >= FINDINGS).then(|| format!("the program has {count} {kind}"))
}

/// The last finding about a program that has passed a limit.
pub fn refusal(span: impl Into<Span>, message: String) -> Diagnostic {
    Diagnostic::error(LIMIT, span, message).label("Clinic stopped here")
}

/// Runs one level of a recursion, on a new stack segment if this one is running out.
#[inline]
pub fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(192 << 10, 4 << 20, level)
}
