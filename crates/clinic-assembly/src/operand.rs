//! The operands of a statement: their constraints, and the conversions between their C types and
//! registers.

use crate::{Dialect, Refusal, template};

pub struct Operand {
    /// What `[name]` calls it.
    pub name: Option<String>,
    pub constraint: String,
    /// The error is the type's spelling, if it is not a scalar or a vector.
    pub ty: Result<OperandType, String>,
    pub constant: Option<i128>,
    /// For an output: the program never reads it.
    pub is_unused: bool,
    /// For an output: evaluating it again after the statement may give another object, or have effects.
    pub is_unstable: bool,
}

#[derive(Clone)]
pub struct OperandType {
    /// The type's name in an `as_` function, such as `uint2`.
    pub name: String,
    pub bits: u32,
    pub representation: Representation,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Representation {
    Boolean,
    Unsigned,
    Signed,
    /// A float or a vector.
    Opaque,
}

/// Where a constraint puts an operand.
pub(crate) enum Placement<'a> {
    /// In any register of this many bits.
    Register(u32),
    /// In the register of this name and size.
    Named(&'a str, u32),
    /// In the register of this output.
    Tied(usize),
    Immediate,
}

/// The unsigned type that holds `bits`.
pub(crate) fn unsigned(bits: u32) -> &'static str {
    match bits {
        ..=8 => "uchar",
        9..=16 => "ushort",
        17..=32 => "uint",
        _ => "ulong",
    }
}

impl Operand {
    pub fn is_output(&self) -> bool {
        self.constraint.contains(['=', '+'])
    }

    pub fn is_input(&self) -> bool {
        !self.constraint.contains('=')
    }

    pub(crate) fn checked_type(&self) -> Result<&OperandType, Refusal> {
        match &self.ty {
            Ok(ty) if ty.bits <= 64 => Ok(ty),
            Ok(OperandType { name, .. }) | Err(name) => {
                Err(format!("an operand of type `{name}` has no translation"))
            }
        }
    }

    pub(crate) fn placement(
        &self,
        dialect: Dialect,
        all: &[Self],
    ) -> Result<Placement<'_>, Refusal> {
        let (ty, letters) =
            (self.checked_type()?, self.constraint.trim_start_matches(['=', '+', '&', '%']));
        let refusal =
            || format!("the constraint `{}` on `{}` has no translation", self.constraint, ty.name);
        if let Some([register]) = template::list(letters, "{", "}").as_deref() {
            return (dialect == Dialect::Gcn)
                .then_some(Placement::Named(register, ty.bits.max(32)))
                .ok_or_else(refusal);
        }
        let by_name = template::list(letters, "[", "]")
            .and_then(|name| all.iter().position(|it| it.name.as_deref() == name.first().copied()));
        if let Some(output) = letters.parse().ok().or(by_name) {
            let is_valid = !self.is_output() && all.get(output).is_some_and(|it| !it.is_input());
            return is_valid.then_some(Placement::Tied(output)).ok_or_else(refusal);
        }
        let register = letters.chars().find_map(|letter| match (dialect, letter) {
            (Dialect::Ptx, 'b' | 'c' | 'h') => Some(16),
            (Dialect::Ptx, 'r' | 'f') => Some(32),
            (Dialect::Ptx, 'l' | 'd') => Some(64),
            (Dialect::Gcn, 'v' | 's' | 'a' | 'r') => Some(ty.bits.max(32)),
            _ => None,
        });
        // Only an integer can be cut or extended to fit.
        let fits = |bits| {
            ty.bits == bits
                || ty.representation != Representation::Opaque
                || dialect == Dialect::Gcn
        };
        match register {
            Some(bits) if fits(bits) => Ok(Placement::Register(bits)),
            None if !self.is_output() && letters.contains(['i', 'n', 'I', 'J', 'A', 'B', 'C']) => {
                Ok(Placement::Immediate)
            }
            _ => Err(refusal()),
        }
    }
}

impl OperandType {
    /// The bits of `value`, as an unsigned integer.
    pub(crate) fn bits_of(&self, value: &str) -> String {
        match self.representation {
            Representation::Boolean => format!("(uint)({value})"),
            _ => format!("as_{}({value})", unsigned(self.bits)),
        }
    }

    /// The bits of a constant `value`, sign-extended as the assembler would receive it.
    pub(crate) fn immediate(&self, value: &str) -> String {
        match self.representation {
            Representation::Signed | Representation::Unsigned => {
                format!("(ulong)as_{}({value})", &unsigned(self.bits)[1..])
            }
            _ => self.bits_of(value),
        }
    }

    /// The value that has these `bits`.
    pub(crate) fn value_of(&self, bits: &str) -> String {
        match self.representation {
            Representation::Boolean => format!("{bits} & 1"),
            _ => format!("as_{}(({}){bits})", self.name, unsigned(self.bits)),
        }
    }
}
