//! Reads AMD's assembly, as LLVM's assembler does, for wavefronts of 64 lanes.

mod modifiers;
mod registers;

use self::modifiers::Modifiers;
use crate::operand::Placement;
use crate::table::{self, Form, Kind, Type};
use crate::writer::{Register, Stop, Writer, literal};
use crate::{Dialect, template};

pub(crate) fn translate(text: &str, writer: &mut Writer) -> Result<(), Stop> {
    let mut bound = Vec::new();
    for (index, operand) in writer.statement.operands.iter().enumerate() {
        if let Ok(Placement::Named(name, bits)) = writer.placement(index) {
            let ty = Type::new(Kind::Bits, bits);
            if writer.source_of(index).is_some() {
                let value = writer.read(&Register::Operand(index), ty.bits)?;
                registers::write(writer, name, ty, &value)?;
            }
            bound.extend(operand.is_output().then_some((index, name, ty)));
        }
    }
    for line in text.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        let (code, comment) = line.split_once(';').unwrap_or((line, ""));
        let code = code.trim();
        let (mnemonic, operands) = template::first_word(code);
        // Labels can be skipped, since any branch to one is refused as an unknown instruction.
        let is_label = mnemonic == code && code.ends_with(':');
        if !code.is_empty() && !is_label {
            writer.instruction(mnemonic, |writer| instruction(mnemonic, operands, writer));
        }
        let hidden = template::first_word(comment.trim()).0;
        if !code.is_empty() && !table::find(Dialect::Gcn, &bare(hidden)).is_empty() {
            let reason = "which follows a `;`, AMD's assembler sees only a comment; separate instructions with `\\n`";
            writer.instruction(hidden, |_| Err(reason.to_owned().into()));
        }
    }
    writer.checkpoint()?;
    for (index, name, ty) in bound {
        let value = registers::read(writer, name, ty)?;
        writer.write(&[Some(Register::Operand(index))], ty.bits, &value)?;
    }
    registers::check_what_is_left(writer)
}

/// The mnemonic without the suffix that picks an encoding.
fn bare(mnemonic: &str) -> String {
    let mnemonic = mnemonic.to_lowercase();
    let suffixes = ["_dpp", "_sdwa", "_e32", "_e64"].into_iter();
    suffixes.fold(&*mnemonic, |name, suffix| name.strip_suffix(suffix).unwrap_or(name)).to_owned()
}

fn instruction(mnemonic: &str, rest: &str, writer: &mut Writer) -> Result<(), Stop> {
    let mut operands = template::split(rest, |letter| letter == ',');
    // Modifiers follow the last operand, and begin with a letter.
    let last = template::split(operands.last().copied().unwrap_or_default(), char::is_whitespace);
    let count =
        1 + last.iter().skip(1).take_while(|it| !it.starts_with(char::is_alphabetic)).count();
    let (own, words) = last.split_at(count.min(last.len()));
    let own = own.join(" ");
    operands.last_mut().into_iter().for_each(|last| *last = &own);

    let form = writer.form(&bare(mnemonic), operands.len())?;
    if form.ignores_operands {
        return Ok(());
    }
    let modifiers = Modifiers::read(words, form, writer)?;
    let form = match modifiers.clamps {
        true => writer
            .form(&format!("{}.clamp", form.mnemonic), operands.len())
            .map_err(|_| modifiers::refusal("clamp"))?,
        false => form,
    };
    let (outputs, inputs) = operands.split_at(form.outputs.len());
    if form.inputs.iter().all(|ty| ty.kind == Kind::Bitwise)
        && registers::has_own_bits(writer, inputs)?
    {
        return combine_masks(form, outputs[0], inputs, writer);
    }
    let mut values = read_inputs(form, inputs, &modifiers, writer)?;
    if form.updates {
        values.push(registers::read(writer, outputs[0], form.outputs[0])?);
    }
    if form.reads_flag() && writer.own_bits.contains(&registers::scc()) {
        return Err(Stop::NeedsWholeMasks);
    }
    modifiers.exchange(&mut values, writer);
    let results = writer.compute(form, &values, outputs.len())?;
    for (index, ((text, &ty), value)) in outputs.iter().zip(&form.outputs).zip(results).enumerate()
    {
        let value = if index == 0 { modifiers.insert(&value, text, writer)? } else { value };
        registers::write(writer, text, ty, &value)?;
    }
    Ok(())
}

fn read_inputs(
    form: &Form,
    inputs: &[&str],
    modifiers: &Modifiers,
    writer: &mut Writer,
) -> Result<Vec<String>, Stop> {
    // Programs make a zero by subtracting from itself a register that may hold anything.
    let cancels = ["v_sub", "v_xor_b"].iter().any(|start| form.mnemonic.starts_with(start))
        && form.inputs[0].kind != Kind::Float
        && inputs[0] == inputs[1]
        && modifiers.is_plain();
    let mut values = Vec::new();
    for (index, &ty) in form.inputs.iter().enumerate() {
        values.push(match ty.kind {
            Kind::Offset => literal(modifiers.offset, ty.bits),
            _ if cancels && index < 2 => literal(0, ty.bits),
            _ => read_modified(
                inputs[index],
                ty,
                modifiers.sources.get(index).copied().flatten(),
                writer,
            )?,
        });
    }
    Ok(values)
}

/// An input, with `sext()` or a float's `-`, `neg()`, `||` and `abs()` around it.
fn read_modified(
    text: &str,
    ty: Type,
    part: Option<modifiers::Part>,
    writer: &mut Writer,
) -> Result<String, Stop> {
    fn strip<'a>(text: &'a str, brackets: &[(&str, &str)]) -> (bool, &'a str) {
        let inner =
            brackets.iter().find_map(|(open, close)| text.strip_prefix(open)?.strip_suffix(close));
        (inner.is_some(), inner.unwrap_or(text).trim())
    }
    let is_float = ty.kind == Kind::Float;
    let is_number =
        text.trim_start_matches('-').starts_with(|it: char| it.is_ascii_digit() || it == '.');
    let (negates, text) =
        strip(text, if is_float && !is_number { &[("-", ""), ("neg(", ")")] } else { &[] });
    let (is_absolute, text) =
        strip(text, if is_float { &[("|", "|"), ("abs(", ")")] } else { &[] });
    let (is_signed, text) = strip(text, if is_float { &[] } else { &[("sext(", ")")] });
    // Before a constant, the assembler takes `-` for its sign.
    if negates && !is_absolute && registers::is_immediate(writer, text) {
        return Err(format!("the operand `-{text}` has no translation").into());
    }
    let mut value = match part {
        Some(part) => part.of(&registers::read(writer, text, Type { bits: 32, ..ty })?, is_signed),
        None => registers::read(writer, text, ty)?,
    };
    let sign = literal(1 << (ty.bits - 1), ty.bits);
    if is_absolute {
        value = format!("({value} & ~{sign})");
    }
    Ok(if negates { format!("({value} ^ {sign})") } else { value })
}

/// Translates a bitwise instruction on lane masks that are kept as `Masks::OwnBit`.
fn combine_masks(
    form: &Form,
    output: &str,
    inputs: &[&str],
    writer: &mut Writer,
) -> Result<(), Stop> {
    let mask = Type::new(Kind::Mask, 1);
    let values = inputs.iter().map(|text| registers::read(writer, text, mask));
    let values = values.collect::<Result<Vec<_>, _>>()?;
    let result = writer.compute(form, &values, 1)?.remove(0);
    writer.own_bits.extend((form.results.len() > 1).then(registers::scc));
    registers::write(writer, output, mask, &format!("({result} & 1)"))
}
