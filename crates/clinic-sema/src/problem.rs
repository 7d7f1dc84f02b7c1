//! What the checker found wrong, with the facts that a rule needs to say more or to repair it.

use clinic_syntax::{Diagnostic, Symbol, TokenKind};

use crate::Id;
use crate::tree::{Expr, Function, Name, Tokens, Variable};
use crate::types::{Signature, Type};

pub struct Problem {
    pub diagnostic: Diagnostic,
    pub cause: Option<Cause>,
}

#[derive(Clone, Debug)]
pub enum Cause {
    /// A value or a type that nothing declares.
    Undeclared(Symbol),
    /// A call of a name that nothing declares.
    UndeclaredFunction(Symbol),
    /// A call of a built-in function whose extension or feature the target lacks.
    MissingBuiltin { name: Symbol, extension: &'static str },
    /// A call of a built-in function of a later version.
    LaterBuiltin(Symbol),
    /// A pragma that names an extension which the target lacks.
    MissingExtension(Symbol),
    /// A conversion between pointers into different address spaces.
    AddressSpace { from: Type, to: Type, destination: Destination },
    /// Any other value that does not fit its place.
    Conversion { value: Id<Expr>, to: Type },
    /// A cast that the language forbids.
    Cast { value: Id<Expr>, to: Type, tokens: Tokens },
    /// Two operands that do not go together, or with no operator the branches of `?:`.
    Operands { operator: Option<TokenKind>, left: Id<Expr>, right: Id<Expr> },
    /// The same in a compound assignment.
    Update { operator: TokenKind, object: Id<Expr>, value: Id<Expr> },
    /// A call for which no one of `forms` is the best.
    Overloads { name: Name, arguments: Vec<Id<Expr>>, forms: Vec<Id<Signature>> },
    /// A variable that cannot live where it is declared.
    Misplaced(Name),
    /// A variable that can never be assigned has no initializer.
    Uninitialized(Id<Variable>),
    /// A parameter that the host cannot set.
    KernelParameter(Id<Variable>),
    /// A storage class or an access qualifier that is out of place, by its token.
    Specifier(u32),
    /// A keyword is declared as a name.
    Keyword(Symbol),
    /// A name of the language's own is declared again.
    Predeclared(Name),
    /// `half` is used without its extension.
    Half,
    /// `double` is used without its extension.
    Double,
}

/// What a value is being converted for.
#[derive(Clone, Copy, Debug)]
pub enum Destination {
    Variable(Id<Variable>),
    /// The argument at this index, of a function of the program's own if that is given.
    Argument(Option<Id<Function>>, usize),
    Result,
    Cast,
    /// A member, an element, or whatever else can be assigned to.
    Object,
}

impl Problem {
    /// An idiom of another compiler may recur all through a sound program, and its repair needs the
    /// whole tree. So such errors do not count towards the limit that stops the check.
    pub(crate) fn counts_towards_limit(&self) -> bool {
        self.diagnostic.is_error()
            && matches!(
                self.cause,
                None | Some(Cause::Undeclared(_) | Cause::UndeclaredFunction(_) | Cause::Double)
            )
    }
}

impl From<Diagnostic> for Problem {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, cause: None }
    }
}
