//! Tokens and keywords.

use crate::{Interner, Loc, Symbol};

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub(crate) flags: Flags,
    /// The spelling; [`Symbol::EMPTY`] for punctuation.
    pub symbol: Symbol,
    pub loc: Loc,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Flags: u8 {
        const AFTER_SPACE = 1;
        /// Named a macro while that macro was being expanded, so it never expands.
        const PAINTED = 2;
    }
}

impl Token {
    pub(crate) fn new(kind: TokenKind, symbol: Symbol, loc: Loc) -> Self {
        Self { kind, flags: Flags::empty(), symbol, loc }
    }

    pub fn follows_space(self) -> bool {
        self.flags.contains(Flags::AFTER_SPACE)
    }

    pub fn spelling(self, symbols: &Interner) -> &str {
        self.kind.punctuation().unwrap_or_else(|| &symbols[self.symbol])
    }

    #[inline]
    pub fn keyword(self) -> Option<Keyword> {
        KEYWORDS.get(self.symbol.index()).map(|&(_, keyword)| keyword)
    }

    #[inline]
    pub(crate) fn moved(self, distance: u32) -> Self {
        Self { loc: self.loc.moved(distance), ..self }
    }
}

macro_rules! token_kinds {
    ($($name:ident = $text:literal),+ $(,)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum TokenKind {
            /// A name or a keyword.
            Identifier,
            /// A preprocessing number, which may yet turn out to be malformed.
            Number,
            Character,
            String,
            /// Text that is no token. Once preprocessed: a mistake that has been reported.
            Invalid,
            /// The end of the input.
            End,
            /// Inside the preprocessor only: the macro named by the symbol may expand again.
            EndOfMacro,
            $($name),+
        }

        impl TokenKind {
            pub fn punctuation(self) -> Option<&'static str> {
                match self {
                    $(Self::$name => Some($text),)+
                    _ => None,
                }
            }
        }
    };
}

token_kinds! {
    OpenParen = "(", CloseParen = ")", OpenBracket = "[", CloseBracket = "]",
    OpenBrace = "{", CloseBrace = "}",
    Comma = ",", Semicolon = ";", Colon = ":", Question = "?",
    Dot = ".", Ellipsis = "...", Arrow = "->", Hash = "#", HashHash = "##",
    Plus = "+", Minus = "-", Star = "*", Slash = "/", Percent = "%",
    PlusPlus = "++", MinusMinus = "--",
    Amp = "&", Pipe = "|", Caret = "^", Tilde = "~", ShiftLeft = "<<", ShiftRight = ">>",
    AmpAmp = "&&", PipePipe = "||", Bang = "!",
    Less = "<", Greater = ">", LessEqual = "<=", GreaterEqual = ">=",
    EqualEqual = "==", BangEqual = "!=",
    Equal = "=", PlusEqual = "+=", MinusEqual = "-=", StarEqual = "*=", SlashEqual = "/=",
    PercentEqual = "%=", AmpEqual = "&=", PipeEqual = "|=", CaretEqual = "^=",
    ShiftLeftEqual = "<<=", ShiftRightEqual = ">>=",
}

impl TokenKind {
    /// How tightly a binary operator binds, from 1 for `||` to 10 for `*`; 0 for other tokens.
    #[inline]
    pub fn precedence(self) -> u8 {
        match self {
            Self::PipePipe => 1,
            Self::AmpAmp => 2,
            Self::Pipe => 3,
            Self::Caret => 4,
            Self::Amp => 5,
            Self::EqualEqual | Self::BangEqual => 6,
            Self::Less | Self::Greater | Self::LessEqual | Self::GreaterEqual => 7,
            Self::ShiftLeft | Self::ShiftRight => 8,
            Self::Plus | Self::Minus => 9,
            Self::Star | Self::Slash | Self::Percent => 10,
            _ => 0,
        }
    }
}

macro_rules! keywords {
    ($($name:ident = $($text:literal)|+),+ $(,)?) => {
        /// A word that is reserved in some version of OpenCL C.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Keyword { $($name),+ }

        pub(crate) const KEYWORDS: &[(&str, Keyword)] = &[$($(($text, Keyword::$name)),+),+];
    };
}

keywords! {
    Break = "break", Case = "case", Continue = "continue", Default = "default", Do = "do",
    Else = "else", For = "for", Goto = "goto", If = "if", Return = "return", Switch = "switch",
    While = "while", Asm = "asm" | "__asm" | "__asm__",

    Typedef = "typedef", Extern = "extern", Static = "static", Auto = "auto",
    Register = "register", Inline = "inline" | "__inline" | "__inline__", Noreturn = "_Noreturn",
    Kernel = "kernel" | "__kernel",

    Const = "const" | "__const" | "__const__",
    Volatile = "volatile" | "__volatile" | "__volatile__",
    Restrict = "restrict" | "__restrict" | "__restrict__",
    Global = "global" | "__global", Local = "local" | "__local",
    Constant = "constant" | "__constant", Private = "private" | "__private",
    Generic = "generic" | "__generic",
    ReadOnly = "read_only" | "__read_only", WriteOnly = "write_only" | "__write_only",
    ReadWrite = "read_write" | "__read_write", Pipe = "pipe",

    Void = "void", Bool = "bool" | "_Bool", Char = "char", Short = "short", Int = "int",
    Long = "long", Int128 = "__int128", Half = "half" | "__fp16" | "_Float16", Float = "float", Double = "double",
    Signed = "signed" | "__signed" | "__signed__", Unsigned = "unsigned",
    Struct = "struct", Union = "union", Enum = "enum", Atomic = "_Atomic",
    Typeof = "typeof" | "__typeof" | "__typeof__", AutoType = "__auto_type",
    Image = "image1d_t" | "image1d_array_t" | "image1d_buffer_t" | "image2d_t" | "image2d_array_t"
        | "image2d_depth_t" | "image2d_array_depth_t" | "image2d_msaa_t" | "image2d_array_msaa_t"
        | "image2d_msaa_depth_t" | "image2d_array_msaa_depth_t" | "image3d_t",
    Alignas = "_Alignas", Attribute = "__attribute" | "__attribute__",

    True = "true", False = "false", Sizeof = "sizeof", VecStep = "vec_step",
    Alignof = "_Alignof" | "__alignof" | "__alignof__", Extension = "__extension__",
    StaticAssert = "_Static_assert", Selection = "_Generic",
    FunctionName = "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__",
    AsType = "__builtin_astype", ConvertVector = "__builtin_convertvector",
    Offsetof = "__builtin_offsetof", ChooseExpr = "__builtin_choose_expr",
    TypesCompatible = "__builtin_types_compatible_p",
}

impl Keyword {
    /// Whether the word can stand before a declarator.
    #[inline]
    pub fn is_specifier(self) -> bool {
        (Self::Typedef as u8..=Self::Attribute as u8).contains(&(self as u8))
    }

    /// The keyword that `name` is most likely a misspelling of.
    pub fn closest(name: &str) -> Option<Self> {
        let spelling = crate::closest(name, Self::spellings())?;
        KEYWORDS.iter().find(|(own, _)| *own == spelling).map(|&(_, keyword)| keyword)
    }

    pub fn spellings() -> impl Iterator<Item = &'static str> {
        KEYWORDS.iter().map(|&(spelling, _)| spelling)
    }
}
