//! Reads PTX: scopes, declarations, guards and operands.

use std::collections::HashMap;

use crate::table::{self, Form, Kind, Type};
use crate::writer::{Place, Register, Stop, Writer, literal};
use crate::{Dialect, Refusal, template};

const PREDICATE: Type = Type::new(Kind::Predicate, 1);
/// The most registers that one `name<count>` may declare.
const MOST_REGISTERS: usize = 4096;

/// The braces that are open. One statement may open a pair, and a later one close it.
#[derive(Default)]
pub(crate) struct Scopes {
    /// The innermost is last.
    open: Vec<Scope>,
    /// How many have outlived the statement that opened them.
    lasting: usize,
}

struct Scope {
    registers: HashMap<String, Register>,
    /// Set if the scope outlives its statement, to tell its registers from others with the same
    /// names.
    number: Option<usize>,
}

pub(crate) fn translate(text: &str, scopes: &mut Scopes, writer: &mut Writer) -> Result<(), Stop> {
    let mut rest = text.trim();
    while !rest.is_empty() {
        let label = rest.split_once(':').filter(|(label, _)| is_name(label));
        if let Some(after) = rest.strip_prefix('{') {
            let lasts = !closes_a_brace(after);
            scopes.lasting += usize::from(lasts);
            let number = lasts.then_some(scopes.lasting);
            scopes.open.push(Scope { registers: HashMap::new(), number });
            rest = after;
        } else if let Some(after) = rest.strip_prefix('}') {
            scopes.open.pop();
            rest = after;
        } else if let Some((_, after)) = label {
            // Labels can be skipped, since any branch to one is refused as an unknown instruction.
            rest = after;
        } else {
            let instruction;
            (instruction, rest) = rest.split_once(';').unwrap_or((rest, ""));
            scopes.translate(instruction.trim(), writer);
        }
        rest = rest.trim_start();
    }
    Ok(())
}

/// Whether this is an instruction across lanes that NVIDIA's GPUs have lacked since Volta.
pub(crate) fn is_retired(mnemonic: &str) -> bool {
    (mnemonic.starts_with("shfl.") || mnemonic.starts_with("vote.")) && !mnemonic.contains(".sync")
}

fn closes_a_brace(text: &str) -> bool {
    let mut depth = 0;
    text.chars().any(|letter| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        depth < 0
    })
}

fn is_name(text: &str) -> bool {
    let rest = text.strip_prefix('%').unwrap_or(text);
    rest.starts_with(|first: char| !first.is_ascii_digit())
        && rest.chars().all(|letter| letter.is_ascii_alphanumeric() || "_$".contains(letter))
}

impl Scopes {
    fn translate(&mut self, instruction: &str, writer: &mut Writer) {
        let (guard, unguarded) = match instruction.strip_prefix('@') {
            Some(rest) => template::first_word(rest.trim_start()),
            None => ("", instruction),
        };
        let (mnemonic, operands) = template::first_word(unguarded);
        writer.instruction(mnemonic, |writer| {
            if let Some(declaration) = instruction.strip_prefix(".reg") {
                return Ok(self.declare(declaration.trim_start(), writer)?);
            } else if instruction.is_empty() {
                return Ok(());
            }
            let mut operands = template::split(operands, |letter| letter == ',');
            // Without `.sync`, the older spellings involve every lane that is active.
            let form = match mnemonic.split_once('.') {
                Some((name, rest)) if is_retired(mnemonic) => {
                    operands.push("-1");
                    writer.form(&format!("{name}.sync.{rest}"), operands.len())?
                }
                _ => writer.form(mnemonic, operands.len())?,
            };
            if !guard.is_empty() {
                // The first of two outputs may be the guard itself.
                let guard = self.read(guard, PREDICATE, writer)?;
                writer.guard =
                    Some(if form.outputs.len() > 1 { writer.hold(&guard) } else { guard });
            }
            Ok(self.apply(form, &operands, writer)?)
        });
    }

    /// Handles a `.reg` directive. The declared type is only validated, since each instruction
    /// names its own types.
    fn declare(&mut self, declaration: &str, writer: &mut Writer) -> Result<(), Refusal> {
        let (ty, names) = template::first_word(declaration);
        let refusal = || format!("`{declaration}` has no translation");
        let ty = ty.strip_prefix('.').and_then(|it| Type::named(it.trim_end_matches("x2")));
        ty.filter(|ty| ty.bits <= 64).ok_or_else(refusal)?;
        for name in template::split(names, |letter| letter == ',') {
            let numbered = name.strip_suffix('>').and_then(|it| it.split_once('<'));
            let names = match numbered.map(|(stem, count)| (stem, count.parse::<usize>())) {
                Some((stem, Ok(count @ ..=MOST_REGISTERS))) => {
                    (0..count).map(|it| format!("{stem}{it}")).collect()
                }
                _ => vec![name.to_owned()],
            };
            for name in names {
                match self.open.last_mut() {
                    _ if !is_name(&name) => return Err(refusal()),
                    Some(Scope { registers, number: None }) => {
                        _ = registers.insert(name, writer.new_register())
                    }
                    Some(Scope { registers, number: Some(number) }) => {
                        let register = Register::Named(format!("{name}.{number}"));
                        writer.declare(register.clone());
                        registers.insert(name, register);
                    }
                    None => writer.declare(Register::Named(name)),
                }
            }
        }
        Ok(())
    }

    fn apply(&self, form: &Form, operands: &[&str], writer: &mut Writer) -> Result<(), Refusal> {
        let (outputs, inputs) = operands.split_at(operands.len() - form.inputs.len());
        let outputs = match outputs {
            [both] if form.has_optional_output => both.splitn(2, '|').map(str::trim).collect(),
            _ => outputs.to_vec(),
        };
        // Only `mov` packs and unpacks.
        if let Some(vector) = operands.iter().find(|it| it.starts_with('{'))
            && !form.mnemonic.starts_with("mov.b")
        {
            return Err(format!("the operand `{vector}` has no translation"));
        }
        let inputs = inputs.iter().zip(&form.inputs).map(|(text, &ty)| self.read(text, ty, writer));
        let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
        let values = writer.compute(form, &inputs, outputs.len())?;
        for ((text, ty), value) in outputs.into_iter().zip(&form.outputs).zip(values) {
            let place = parts(text, ty.bits)?.into_iter().map(|part| match part {
                "_" => Ok(None),
                _ => self
                    .register(part, writer)?
                    .map(Some)
                    .ok_or_else(|| format!("`{part}` is no register")),
            });
            writer.write(&place.collect::<Result<Place, _>>()?, ty.bits, &value)?;
        }
        Ok(())
    }

    fn register(&self, text: &str, writer: &Writer) -> Result<Option<Register>, Refusal> {
        let scoped = self.open.iter().rev().find_map(|scope| scope.registers.get(text).cloned());
        let named = (is_name(text) && text != "WARP_SZ").then(|| Register::Named(text.to_owned()));
        Ok(writer.reference(text)?.or(scoped).or(named))
    }

    fn read(&self, text: &str, ty: Type, writer: &mut Writer) -> Result<String, Refusal> {
        let refusal = || format!("the operand `{text}` has no translation");
        if let Some(negated) =
            text.strip_prefix('!').filter(|it| ty == PREDICATE && !it.starts_with('!'))
        {
            return Ok(format!("!{}", self.read(negated.trim(), ty, writer)?));
        } else if ty.kind == Kind::Zero {
            return (writer.integer(text) == Some(0)).then(String::new).ok_or_else(refusal);
        }
        let parts = parts(text, ty.bits)?;
        let each = Type { bits: ty.bits / parts.len() as u32, ..ty };
        let mut read = |part: &str| {
            let special = part.starts_with('%').then(|| table::find(Dialect::Ptx, part));
            match (special.and_then(|it| it.first().copied()), self.register(part, writer)?) {
                (Some(special), _) => Ok(writer.compute(special, &[], 1)?.remove(0)),
                (_, Some(register)) => writer.read(&register, each.bits),
                _ => {
                    let bits = writer.constant(part, each).ok_or_else(refusal)?;
                    Ok(literal(
                        if ty == PREDICATE { u64::from(bits != 0) } else { bits },
                        each.bits,
                    ))
                }
            }
        };
        let parts = parts.into_iter().map(&mut read).collect::<Result<Vec<_>, _>>()?;
        Ok(Writer::join(&parts, ty.bits))
    }
}

/// The elements of a vector of `bits` in all, or else `text` alone.
fn parts(text: &str, bits: u32) -> Result<Vec<&str>, Refusal> {
    match template::list(text, "{", "}") {
        Some(parts) if [1, 2, 4].contains(&parts.len()) && bits >= 8 * parts.len() as u32 => {
            Ok(parts)
        }
        Some(_) => Err(format!("`{text}` cannot hold {bits} bits")),
        None => Ok(vec![text]),
    }
}
