//! Findings of the option parser, the lexer and the preprocessor.

crate::codes! {
    /// A build option is malformed, such as `-D` without a name, or `-cl-std` with an unknown
    /// version.
    ///
    /// Drivers refuse the build. Correct the string that the host passes to `clBuildProgram`.
    INVALID_OPTION = "invalid-option";
    /// The source contains a character that has no meaning in OpenCL C.
    ///
    /// Typographic quotes, dashes and no-break spaces usually come from a web page or a word
    /// processor. They look like ASCII characters, but can fail the build. Type the ASCII character
    /// in their place.
    STRAY_CHARACTER = "stray-character";
    /// A comment, a string, a character constant, a macro call or an `#if` is never closed.
    ///
    /// The compiler takes the text that follows for a part of it, and the build fails. Add the
    /// closing `*/`, quote, parenthesis or `#endif`.
    UNTERMINATED = "unterminated";
    /// A number, a character constant or an escape sequence is malformed or too large.
    ///
    /// Compilers refuse the literal, or give it another value than the one written. Correct its
    /// digits or its suffix.
    INVALID_LITERAL = "invalid-literal";
    /// A preprocessor directive is unknown, malformed or out of place.
    ///
    /// Compilers refuse the directive or warn about it. Correct its spelling, or its place among
    /// `#if`, `#else` and `#endif`.
    INVALID_DIRECTIVE = "invalid-directive";
    /// An included file cannot be found or read.
    ///
    /// The build fails. Clinic stops checking there, since every later finding could be a
    /// consequence of the missing file. Correct the file's name, or give its folder with `-I`.
    MISSING_INCLUDE = "missing-include";
    /// The program includes a header of the C library, such as `<stdint.h>` or `<math.h>`.
    ///
    /// Drivers do not find the header, or they find the host's copy and fail inside it.
    ///
    /// The repair removes the `#include`, and defines those of the header's types and limits that
    /// the program uses. In a header file, which a host program may share, the `#include` stays
    /// under `#ifndef __OPENCL_VERSION__`. There is no repair if an `#if` computes with one of
    /// those limits.
    C_HEADER = "c-header";
    /// A macro is called with the wrong number of arguments, or its `##` operator does not produce
    /// a valid token.
    ///
    /// The preprocessor refuses the program. Pass one argument for each parameter, and put
    /// parentheses around an argument that contains a comma.
    MACRO_CALL = "macro-call";
    /// A macro is defined again with a different body.
    ///
    /// The later definition wins, so a `#define` in the source overrides a value that the host gave
    /// with `-D`. Put a default under `#ifndef`, or write `#undef` first if the change is intended.
    MACRO_REDEFINED = "macro-redefined";
    /// The preprocessor reached an `#error` or a `#warning` in the program.
    ///
    /// The program's author put it there to reject or flag this configuration. Read its message,
    /// and pass the options that it asks for.
    ERROR_DIRECTIVE = "error-directive";
    /// A piece of OpenCL C could not be checked, because only its host program knows the rest of
    /// the source.
    ///
    /// The piece has braces that do not match, or it includes a header that only the host can find,
    /// or no program includes it under these options. Any mistakes in it go unreported.
    ///
    /// `clinic run --check` checks the whole program as the host builds it. You can also keep the
    /// source in one piece.
    NOT_CHECKED = "not-checked";
    /// The program exceeds one of Clinic's limits on size, nesting or macro expansion.
    ///
    /// The check of the file ends there, so later mistakes go unreported. Look for a header that
    /// includes itself, or for macros whose expansion runs away. Otherwise, split the program.
    LIMIT = "limit";
}

/// Whether a finding may have ended the check. Silencing one would pass a file that was never read.
pub fn may_stop_checking(code: &str) -> bool {
    [LIMIT, MISSING_INCLUDE, UNTERMINATED].iter().any(|fatal| fatal.name == code)
}
