//! Findings of the option parser, the lexer and the preprocessor.

crate::codes! {
    /// A build option is malformed, such as `-D` without a name or an unknown `-cl-std`.
    INVALID_OPTION = "invalid-option";
    /// A character has no meaning in OpenCL C. Typographic quotes, dashes and no-break spaces
    /// usually come from a web page or a word processor.
    STRAY_CHARACTER = "stray-character";
    /// A comment, string, character constant, macro call or `#if` is never closed.
    UNTERMINATED = "unterminated";
    /// A number, character constant or escape sequence is malformed or too large.
    INVALID_LITERAL = "invalid-literal";
    /// A preprocessor directive is unknown, malformed or out of place.
    INVALID_DIRECTIVE = "invalid-directive";
    /// An included file cannot be found or read. Checking stops there, since every later finding
    /// could be a consequence.
    MISSING_INCLUDE = "missing-include";
    /// A header of the C library, such as `<stdint.h>` or `<math.h>`, is included. Drivers do not
    /// find it, or find the host's copy and fail in it.
    ///
    /// The repair removes the line, and defines those of the header's types and limits that the program
    /// uses. In a header, which a host program may share, the line stays under `#ifndef __OPENCL_VERSION__`.
    /// If an `#if` computes with one of those limits, there is no repair.
    C_HEADER = "c-header";
    /// A macro is called with the wrong number of arguments, or `##` does not make a token.
    MACRO_CALL = "macro-call";
    /// A macro is defined again with a different body. The later definition wins.
    MACRO_REDEFINED = "macro-redefined";
    /// The program reached its own `#error` or `#warning`.
    ERROR_DIRECTIVE = "error-directive";
    /// A piece of OpenCL C could not be checked, because only its host knows the rest of the program: its
    /// braces do not match, it includes a header that the host finds, or no program takes it in under these
    /// options. `clinic run --check` checks the program as it is built.
    NOT_CHECKED = "not-checked";
    /// The program exceeds one of Clinic's limits on size, nesting or macro expansion.
    LIMIT = "limit";
}

/// Whether a finding may have ended the check. Silencing one would pass a file that was never read.
pub fn may_stop_checking(code: &str) -> bool {
    [LIMIT, MISSING_INCLUDE, UNTERMINATED].iter().any(|fatal| fatal.name == code)
}
