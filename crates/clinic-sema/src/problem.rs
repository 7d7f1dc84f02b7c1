//! What the checker found wrong, with the facts that a rule needs to say more or to repair it.

use clinic_syntax::{Diagnostic, Symbol};

use crate::Id;
use crate::tree::{Function, Variable};
use crate::types::Type;

pub struct Problem {
    pub diagnostic: Diagnostic,
    pub cause: Option<Cause>,
}

#[derive(Clone, Copy, Debug)]
pub enum Cause {
    /// A call of a name that nothing declares.
    UndeclaredFunction(Symbol),
    /// A call of a built-in function whose extension the target lacks.
    MissingBuiltin { name: Symbol, extension: &'static str },
    /// A pragma that names an extension which the target lacks.
    MissingExtension(Symbol),
    /// A conversion between pointers into different address spaces.
    AddressSpace { from: Type, to: Type, destination: Destination },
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

impl From<Diagnostic> for Problem {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, cause: None }
    }
}
