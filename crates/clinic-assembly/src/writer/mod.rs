//! Writes the body of a statement's macro, and keeps track of its registers on the way.
//!
//! A register is an unsigned variable that holds raw bits, and so is every expression here. Bits
//! get a type only as the argument or the result of an instruction's function.

mod finish;

use std::collections::{BTreeMap, BTreeSet};

use crate::operand::{Placement, unsigned};
use crate::table::{self, Form, Kind, Type};
use crate::{CARRY, Dialect, Refusal, Representation, Statement};
use crate::{library, number, template};

/// How AMD's lane masks, which have a bit for each lane, are represented.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Masks {
    /// As 64 copies of the lane's own bit. That is enough for a carry, and needs no cross-lane
    /// call.
    OwnBit,
    Whole,
}

pub(crate) enum Stop {
    /// These instructions are not in the table.
    Unknown(Vec<String>),
    Refused(Refusal),
    /// The bits of other lanes are read.
    NeedsWholeMasks,
}

impl From<Refusal> for Stop {
    fn from(reason: Refusal) -> Self {
        Self::Refused(reason)
    }
}

impl Stop {
    pub(crate) fn reason(self) -> Refusal {
        match self {
            Self::Unknown(names) => match names.split_last() {
                Some((last, others @ [_, ..])) => {
                    format!("`{}` and `{last}` have no translation", others.join("`, `"))
                }
                _ => format!("`{}` has no translation", names.concat()),
            },
            Self::Refused(reason) => reason,
            Self::NeedsWholeMasks => "a mask is used in a way that has no translation".to_owned(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Register {
    Operand(usize),
    /// A register that may outlive the statement.
    Named(String),
    /// A register or temporary that is local to the statement.
    Scoped(usize),
}

/// The registers that together hold a value, lowest bits first. The bits for a `None` are
/// discarded.
pub(crate) type Place = Vec<Option<Register>>;

pub(crate) struct Writer<'a> {
    pub(crate) statement: &'a Statement,
    shared: &'a BTreeSet<String>,
    pub(crate) masks: Masks,
    /// The registers that hold a mask as [`Masks::OwnBit`], or what was computed from one.
    pub(crate) own_bits: BTreeSet<Register>,
    /// The number of bits in the masks so far.
    pub(crate) mask_width: Option<u32>,
    /// The condition under which results are written.
    pub(crate) guard: Option<String>,
    lines: Vec<String>,
    used: BTreeSet<Register>,
    /// The registers that may have been written, each with whether that is certain.
    written: BTreeMap<Register, bool>,
    needs: BTreeSet<String>,
    inlined_constants: BTreeSet<usize>,
    scoped: usize,
    stop: Option<Stop>,
}

/// The variable of a register that has a name.
pub fn variable_of(register: &str) -> String {
    format!("clinic_reg_{}", register.replace('%', "P_").replace('$', "S_").replace('.', "_"))
}

pub(crate) fn literal(bits: u64, width: u32) -> String {
    match bits & u64::MAX >> (64 - width) {
        small @ ..=255 => format!("{small}u"),
        bits => format!("{bits:#x}{}", if bits > u32::MAX.into() { "ul" } else { "u" }),
    }
}

impl<'a> Writer<'a> {
    pub(crate) fn new(
        statement: &'a Statement,
        shared: &'a BTreeSet<String>,
        masks: Masks,
    ) -> Self {
        Self {
            statement,
            shared,
            masks,
            own_bits: BTreeSet::new(),
            mask_width: None,
            guard: None,
            lines: Vec::new(),
            used: BTreeSet::new(),
            written: BTreeMap::new(),
            needs: BTreeSet::new(),
            inlined_constants: BTreeSet::new(),
            scoped: 0,
            stop: None,
        }
    }

    /// Translates one instruction with `action`. After a failure, later instructions only add to
    /// the list of unknown mnemonics.
    pub(crate) fn instruction(
        &mut self,
        mnemonic: &str,
        action: impl FnOnce(&mut Self) -> Result<(), Stop>,
    ) {
        let result = action(self);
        self.guard = None;
        match (result, &mut self.stop) {
            (Err(Stop::Unknown(mut names)), Some(Stop::Unknown(all))) => {
                names.retain(|name| !all.contains(name));
                all.extend(names);
            }
            (Err(unknown @ Stop::Unknown(_)), stop) => *stop = Some(unknown),
            (Err(Stop::Refused(reason)), stop @ None) => {
                *stop = Some(format!("in `{mnemonic}`, {reason}").into())
            }
            (Err(other), stop @ None) => *stop = Some(other),
            _ => {}
        }
    }

    /// The form that has this mnemonic and this many operands.
    pub(crate) fn form(&self, mnemonic: &str, arity: usize) -> Result<&'static Form, Stop> {
        let forms = table::find(self.statement.dialect, mnemonic);
        match forms.iter().find(|form| form.ignores_operands || form.arity() == arity) {
            Some(form) => Ok(form),
            None if forms.is_empty() => Err(Stop::Unknown(vec![mnemonic.to_owned()])),
            None => Err(format!("the number of operands must be {}", forms[0].arity()).into()),
        }
    }

    pub(crate) fn placement(&self, index: usize) -> Result<Placement<'a>, Refusal> {
        let Statement { dialect, operands, .. } = self.statement;
        let operand =
            operands.get(index).ok_or_else(|| format!("there is no operand `%{index}`"))?;
        operand.placement(*dialect, operands)
    }

    /// The operand that owns the register of operand `index`: the output that it is tied to, or
    /// else itself.
    pub(crate) fn operand(&self, index: usize) -> Result<usize, Refusal> {
        Ok(if let Placement::Tied(output) = self.placement(index)? { output } else { index })
    }

    /// The operand that gives the register of `index` its first value.
    pub(crate) fn source_of(&self, index: usize) -> Option<usize> {
        let mut all = self.statement.operands.iter().enumerate();
        all.position(|(other, it)| it.is_input() && self.operand(other) == Ok(index))
    }

    /// `None` for a constant, and for a register that is not an operand's. They fit any instruction.
    pub(crate) fn width(&self, register: &Register) -> Option<u32> {
        let &Register::Operand(index) = register else { return None };
        match self.placement(index).ok()? {
            Placement::Register(bits) | Placement::Named(_, bits) => Some(bits),
            _ => None,
        }
    }

    /// The value of a constant expression, which may have constant operands in it.
    pub(crate) fn integer(&mut self, text: &str) -> Option<i64> {
        let mut used = Vec::new();
        let value = number::integer(text, self.statement.dialect, &mut |index| {
            matches!(self.placement(index), Ok(Placement::Immediate)).then_some(())?;
            let operand = &self.statement.operands[index];
            let spare = 64 - operand.checked_type().ok()?.bits;
            used.push(index);
            Some((operand.constant? as i64) << spare >> spare)
        })?;
        self.inlined_constants.extend(used);
        Some(value)
    }

    /// The register of the operand that `text` names, if it names one.
    pub(crate) fn reference(&self, text: &str) -> Result<Option<Register>, Refusal> {
        template::reference(text)
            .map(|index| Ok(Register::Operand(self.operand(index)?)))
            .transpose()
    }

    pub(crate) fn new_register(&mut self) -> Register {
        self.scoped += 1;
        Register::Scoped(self.scoped - 1)
    }

    /// Marks a register as declared here, so that it no longer inherits a value from an earlier
    /// statement.
    pub(crate) fn declare(&mut self, register: Register) {
        self.written.insert(register, true);
    }

    /// Whether this statement has given the register a value, on some path.
    pub(crate) fn is_written(&self, register: &Register) -> bool {
        self.written.contains_key(register)
    }

    pub(crate) fn is_shared(&self, register: &Register) -> bool {
        matches!(register, Register::Named(name) if self.shared.contains(name))
    }

    fn variable(&mut self, register: &Register) -> String {
        self.used.insert(register.clone());
        match register {
            Register::Operand(index) => format!("clinic_{index}"),
            Register::Named(name) if self.shared.contains(name) => variable_of(name) + "[0]",
            Register::Named(name) => variable_of(name),
            Register::Scoped(number) => format!("clinic_t{number}"),
        }
    }

    /// An expression whose lowest `bits` are those of the register.
    pub(crate) fn read(&mut self, register: &Register, bits: u32) -> Result<String, Refusal> {
        match register {
            Register::Named(name) if self.written.get(register) != Some(&true) => {
                self.needs.insert(name.clone());
            }
            &Register::Operand(index) if self.width(register).is_some_and(|own| own < bits) => {
                return Err(format!("`%{index}` is narrower than {bits} bits"));
            }
            &Register::Operand(index) if !self.is_written(register) => {
                let unset = || format!("`%{index}` is read, but is only an output");
                let source = &self.statement.operands[self.source_of(index).ok_or_else(unset)?];
                let ty = source.checked_type()?;
                // A compiler may fill the rest of the register with zeros or with the sign.
                let is_open = ty.representation == Representation::Signed
                    && ty.bits < bits
                    && source.constant.is_none_or(|value| value < 0);
                if is_open && self.width(register).is_some() {
                    return Err(format!(
                        "the `{}` in `%{index}` does not fill {bits} bits",
                        ty.name
                    ));
                }
            }
            _ => {}
        }
        Ok(self.variable(register))
    }

    /// Joins the `parts` of a value of `bits`, lowest first, into one expression.
    pub(crate) fn join(parts: &[String], bits: u32) -> String {
        let (each, whole) = (bits / parts.len() as u32, unsigned(bits));
        let shifted = (0..).zip(parts).map(|(index, part)| {
            format!("({whole})({}){part} << {}", unsigned(each), index * each)
        });
        match parts {
            [only] => only.clone(),
            _ => format!("({})", Vec::from_iter(shifted).join(" | ")),
        }
    }

    /// Saves the current value of an expression in a temporary, and returns its name.
    pub(crate) fn hold(&mut self, value: &str) -> String {
        let register = self.new_register();
        let variable = self.variable(&register);
        self.line(format!("{variable} = {value};"));
        variable
    }

    fn line(&mut self, text: String) {
        self.lines.push(self.guard.iter().fold(text, |text, guard| format!("if ({guard}) {text}")));
    }

    pub(crate) fn write(
        &mut self,
        place: &[Option<Register>],
        bits: u32,
        value: &str,
    ) -> Result<(), Refusal> {
        let each = bits / place.len() as u32;
        let value = if place.len() > 1 { &self.hold(value) } else { value };
        for (index, register) in (0..).zip(place) {
            let Some(register) = register else { continue };
            if let &Register::Operand(index) = register
                && self.width(register).is_none_or(|own| own < each)
            {
                return Err(format!("`%{index}` cannot take {each} bits"));
            }
            let variable = self.variable(register);
            self.line(match place.len() {
                1 => format!("{variable} = {value};"),
                _ => format!("{variable} = ({})({value} >> {});", unsigned(each), index * each),
            });
            *self.written.entry(register.clone()).or_default() |= self.guard.is_none();
            self.own_bits.remove(register);
        }
        Ok(())
    }

    /// Computes the results of an instruction, and sets its flags. `inputs` ends with the old value of
    /// an output that is updated. The first `wanted` outputs are returned, and must be written in order.
    pub(crate) fn compute(
        &mut self,
        form: &Form,
        inputs: &[String],
        wanted: usize,
    ) -> Result<Vec<String>, Refusal> {
        let is_dropped =
            |index: &usize| form.results[*index].0.as_deref() == Some("e") && wanted < 2;
        let results: Vec<_> = (0..form.results.len()).filter(|index| !is_dropped(index)).collect();
        let flag =
            |name: &str| Register::Named(if name == "carry" { CARRY } else { name }.to_owned());
        let mut outputs: Vec<String> = Vec::new();
        for &result in &results {
            let mut arguments = Vec::new();
            for (name, ty) in library::parameters(form, result) {
                let bits = match table::INPUTS.iter().position(|it| *it == name) {
                    Some(index) => inputs[index].clone(),
                    None if name == "old" => inputs[form.inputs.len()].clone(),
                    None if name == "d" => outputs[0].clone(),
                    None => self.read(&flag(name), 1)?,
                };
                arguments.push(match ty.is_float_in_c() {
                    true => format!("as_{}(({}){bits})", ty.in_c(), unsigned(ty.bits)),
                    false => bits,
                });
            }
            let call = library::call(form, result, &arguments);
            let name = form.results[result].0.as_deref();
            match name.zip(name.and_then(|name| form.type_of(name))) {
                None => self.line(call + ";"),
                Some((name @ ("carry" | "scc"), _)) => self.write(&[Some(flag(name))], 1, &call)?,
                Some((_, ty)) => {
                    let bits = if ty.is_float_in_c() {
                        format!("as_{}({call})", unsigned(ty.bits))
                    } else {
                        call
                    };
                    // Writing one result must not change the inputs of the next.
                    outputs.push(if results.len() > 1 { self.hold(&bits) } else { bits });
                }
            }
        }
        Ok(outputs)
    }

    /// The bits of a constant as an operand of type `ty`.
    pub(crate) fn constant(&mut self, text: &str, ty: Type) -> Option<u64> {
        let is_gcn = self.statement.dialect == Dialect::Gcn;
        let takes_floats = matches!(ty.kind, Kind::Float | Kind::Bits) || (is_gcn && ty.bits == 32);
        // AMD's instructions hold 32 bits of a constant, and widen most of those by the operand's type.
        let fits = |value: &i64| match (is_gcn, ty.kind, ty.bits) {
            (false, kind, _) => kind != Kind::Float,
            (true, Kind::Float, 64) => (-16..=64).contains(value),
            (true, _, 64) => (-16..1 << 31).contains(value),
            (true, ..) => true,
        };
        let is_whole = |bits: &u64| !is_gcn || ty.bits < 64 || *bits as u32 == 0;
        match number::float(text, ty.bits) {
            Some(bits) => Some(bits).filter(|bits| takes_floats && is_whole(bits)),
            None => self.integer(text).filter(fits).map(|value| value as u64),
        }
    }

    /// Fails if any instruction so far has no translation.
    pub(crate) fn checkpoint(&mut self) -> Result<(), Stop> {
        self.stop.take().map_or(Ok(()), Err)
    }
}
