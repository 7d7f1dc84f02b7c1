//! Translates inline assembly, in NVIDIA's PTX or AMD's GCN, to OpenCL C. This crate knows nothing of
//! trees or findings.
//!
//! A statement becomes a macro with a parameter for each operand. In it each register is a variable,
//! and each instruction a call of a small function that is made from a row of `ptx.txt` or `gcn.txt`.
//! A statement is translated whole or refused, so no instruction is ever skipped.

#![forbid(unsafe_code)]

mod dialect;
mod gcn;
mod instruction;
mod library;
mod number;
mod operand;
mod ptx;
pub mod table;
mod template;
mod writer;

use std::collections::{BTreeMap, BTreeSet};

pub use self::dialect::Dialect;
pub use self::instruction::Instruction;
pub use self::library::{Definition, definitions};
pub use self::operand::{Operand, OperandType, Representation};
pub use self::writer::variable_of;
use self::writer::{Masks, Stop, Writer};

/// An `asm` statement.
pub struct Statement {
    pub dialect: Dialect,
    pub template: String,
    /// The outputs, and then the inputs.
    pub operands: Vec<Operand>,
    pub clobbers_memory: bool,
}

impl Statement {
    /// Whether it has an instruction that its vendor's newer hardware lacks.
    pub fn is_retired(&self) -> bool {
        let code = template::without_comments(&self.template);
        code.split(|letter: char| letter.is_whitespace() || ";{}".contains(letter))
            .any(ptx::is_retired)
    }
}

pub struct Translation {
    /// The statements of a macro, whose parameters [`parameter`] names.
    pub body: Vec<String>,
    /// The live-in registers: those that it reads and an earlier statement must have set.
    pub needs: BTreeSet<String>,
    /// The live-out registers, each with whether it is set on every path. The caller must declare
    /// each as an array of one `ulong`, named by [`variable_of`].
    pub leaves: BTreeMap<String, bool>,
    /// The constant operands whose values in this build are written into the body.
    pub inlined_constants: BTreeSet<usize>,
    /// All the named registers that it sets.
    written: Vec<String>,
    dialect: Dialect,
    masks: Masks,
}

impl Translation {
    /// Whether it is only right in sub-groups as wide as its vendor's.
    pub fn crosses_lanes(&self) -> bool {
        library::crosses_lanes(self.dialect, &self.body.concat())
    }

    /// Whether it is only right together with the translations of other statements.
    pub fn shares_registers(&self) -> bool {
        !self.needs.is_empty() || !self.leaves.is_empty()
    }
}

/// Why a statement has no translation, as a sentence that names the instruction.
pub type Refusal = String;

/// PTX's carry flag, among the names of registers.
pub const CARRY: &str = "CC.CF";

/// The name of the macro's parameter for an operand. The trailing `_` keeps it from capturing the
/// program's own `[name]`.
pub fn parameter(operand: usize) -> String {
    format!("x{operand}_")
}

/// Translates all the statements of a program, which may pass values to each other in registers.
/// `is_declared` tells whether an earlier repair has given the program a register's [variable](variable_of).
pub fn translate(
    statements: &[Statement],
    is_declared: impl Fn(&str) -> bool,
) -> Vec<Result<Translation, Refusal>> {
    let all = |shared: &BTreeSet<String>, least: &dyn Fn(usize) -> Masks| -> Vec<_> {
        let mut scopes = ptx::Scopes::default();
        let one = |(index, statement)| match attempt(statement, &mut scopes, shared, least(index)) {
            Err(Stop::NeedsWholeMasks) => attempt(statement, &mut scopes, shared, Masks::Whole),
            other => other,
        };
        statements.iter().enumerate().map(one).collect()
    };
    let mut results = all(&BTreeSet::new(), &|_| Masks::OwnBit);
    let passed_on = |it: &Translation| {
        let declared = it.written.iter().filter(|name| is_declared(&variable_of(name)));
        Vec::from_iter(declared.chain(&it.needs).cloned())
    };
    let shared: BTreeSet<_> = results.iter().flatten().flat_map(passed_on).collect();
    if !shared.is_empty() {
        results = all(&shared, &|_| Masks::OwnBit);
    }
    // Statements that pass registers to each other must agree on how a mask is kept.
    if results.iter().flatten().any(|it| it.shares_registers() && it.masks == Masks::Whole) {
        results = all(&shared, &|index| match &results[index] {
            Ok(translation) if translation.shares_registers() => Masks::Whole,
            _ => Masks::OwnBit,
        });
    }
    results.into_iter().map(|result| result.map_err(Stop::reason)).collect()
}

fn attempt(
    statement: &Statement,
    scopes: &mut ptx::Scopes,
    shared: &BTreeSet<String>,
    masks: Masks,
) -> Result<Translation, Stop> {
    let text = template::normalise(&statement.template, &statement.operands)?;
    let mut writer = Writer::new(statement, shared, masks);
    match statement.dialect {
        Dialect::Ptx => ptx::translate(&text, scopes, &mut writer)?,
        Dialect::Gcn => gcn::translate(&text, &mut writer)?,
        other => return Err(format!("Clinic does not translate {}", other.description()).into()),
    }
    writer.finish()
}
