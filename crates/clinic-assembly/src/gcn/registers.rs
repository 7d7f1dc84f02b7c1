//! Reads and writes AMD's registers, including those that hold a lane mask.
//!
//! A statement is first translated with [`Masks::OwnBit`], which needs no cross-lane call. If it
//! then uses a mask as a number, it is translated again with [`Masks::Whole`], so the program
//! cannot observe the cheaper form.

use crate::operand::Placement;
use crate::table::{Kind, Type};
use crate::writer::{Masks, Place, Register, Stop, Writer, literal};
use crate::{Refusal, template};

const ACTIVE_LANES: &str = "__builtin_amdgcn_ballot_w64(true)";

/// What an operand names.
enum Location {
    Registers(Place),
    /// The half of `vcc` that begins at this bit.
    HalfOfVcc(u32),
    /// `exec`, from this bit on.
    Exec(u32),
    Constant,
}

fn named(name: &str) -> Register {
    Register::Named(name.to_owned())
}

pub(super) fn scc() -> Register {
    named("scc")
}

/// The names of the registers in `v7`, `s[4:5]`, `v[7]` or `[v1, v2]`.
fn numbered(text: &str, writer: &mut Writer) -> Option<Vec<String>> {
    if let Some(list) = template::list(text, "[", "]") {
        let single = |it: &&str| (!it.contains('[')).then(|| numbered(it, writer)?.pop())?;
        return list.iter().map(single).collect();
    }
    let (file, rest) = text.split_at_checked(1).filter(|(file, _)| ["v", "s"].contains(file))?;
    let (first, last) = match template::list(rest, "[", "]").as_deref() {
        Some([range]) => {
            let (first, last) = range.split_once(':').unwrap_or((range, range));
            (writer.integer(first)?, writer.integer(last)?)
        }
        _ => rest.parse().ok().map(|number| (number, number))?,
    };
    let is_valid = (0..256).contains(&first) && (first..256).contains(&last);
    is_valid.then(|| (first..=last).map(|number| format!("{file}{number}")).collect())
}

/// What `text` names, and its width in bits. Constants and `scc` fit any instruction, and have no
/// width.
fn locate(writer: &mut Writer, text: &str) -> Result<(Location, Option<u32>), Refusal> {
    let text = match template::reference(text).map(|index| writer.placement(writer.operand(index)?))
    {
        Some(Ok(Placement::Named(name, _))) => name,
        _ => text,
    };
    if let Some(register) = writer.reference(text)? {
        let width = writer.width(&register);
        return Ok((Location::Registers(vec![Some(register)]), width));
    }
    let one = |name| Location::Registers(vec![Some(named(name))]);
    Ok(match text {
        "vcc" => (one("vcc"), Some(64)),
        "vcc_lo" => (Location::HalfOfVcc(0), Some(32)),
        "vcc_hi" => (Location::HalfOfVcc(32), Some(32)),
        "exec" => (Location::Exec(0), Some(64)),
        "exec_lo" => (Location::Exec(0), Some(32)),
        "exec_hi" => (Location::Exec(32), Some(32)),
        "scc" | "src_scc" => (one("scc"), None),
        "m0" => (one("m0"), Some(32)),
        "null" => (Location::Registers(vec![None]), None),
        _ => match numbered(text, writer).filter(|names| !names.is_empty()) {
            Some(names) => {
                let place = names.iter().map(|name| Some(named(name))).collect();
                (Location::Registers(place), Some(32 * names.len() as u32))
            }
            None => (Location::Constant, None),
        },
    })
}

/// Like [`locate`], but checks the width against `ty`. In a program for wavefronts of 32, a mask
/// has 32 bits.
fn locate_as(writer: &mut Writer, text: &str, ty: Type) -> Result<(Location, Option<u32>), Stop> {
    let (location, width) = locate(writer, text)?;
    match width {
        Some(bits @ (32 | 64)) if ty.kind == Kind::Mask => {
            // If the statement also has 64-bit masks, a 32-bit one is half a mask and covers only
            // half the lanes.
            let is_mixed = *writer.mask_width.get_or_insert(bits) != bits;
            match is_mixed && writer.masks == Masks::OwnBit {
                true => Err(Stop::NeedsWholeMasks),
                false => Ok((location, width)),
            }
        }
        Some(width) if width != ty.bits.max(32) => {
            Err(format!("`{text}` has {width} bits, which does not fit").into())
        }
        _ => Ok((location, width)),
    }
}

pub(super) fn is_immediate(writer: &Writer, text: &str) -> bool {
    template::reference(text)
        .is_some_and(|it| matches!(writer.placement(it), Ok(Placement::Immediate)))
}

/// Whether a register holds a mask as [`Masks::OwnBit`]. A `vcc` that an earlier statement has set
/// does too.
fn is_own_bit(writer: &Writer, register: &Register) -> bool {
    let is_inherited = *register == named("vcc") && !writer.is_written(register);
    writer.own_bits.contains(register) || (is_inherited && writer.masks == Masks::OwnBit)
}

pub(super) fn has_own_bits(writer: &mut Writer, operands: &[&str]) -> Result<bool, Refusal> {
    let mut registers = Vec::new();
    for text in operands {
        match locate(writer, text)?.0 {
            Location::Registers(place) => registers.extend(place.into_iter().flatten()),
            Location::HalfOfVcc(_) => registers.push(named("vcc")),
            Location::Exec(_) | Location::Constant => {}
        }
    }
    Ok(registers.iter().any(|register| *register != scc() && is_own_bit(writer, register)))
}

fn of_32_lanes(text: &str) -> Stop {
    format!("`{text}` is a mask of 32 lanes, and a wavefront has 64 here").into()
}

pub(super) fn read(writer: &mut Writer, text: &str, ty: Type) -> Result<String, Stop> {
    let (location, width) = locate_as(writer, text, ty)?;
    let is_mask = ty.kind == Kind::Mask;
    let bits = if is_mask { width.unwrap_or(64) } else { ty.bits };
    let refusal = || Stop::from(format!("the operand `{text}` has no translation"));
    let (place, shift) = match location {
        Location::Exec(0) if is_mask => return Ok("1u".to_owned()),
        Location::Exec(_) if is_mask => return Err(Stop::NeedsWholeMasks),
        Location::Exec(shift) => return Ok(format!("({ACTIVE_LANES} >> {shift})")),
        _ if ty.kind == Kind::Pair && width.is_none() => return Err(refusal()),
        Location::Constant => {
            let value = writer.constant(text, Type { bits, ..ty }).ok_or_else(refusal)?;
            return match value as i64 {
                _ if !is_mask => Ok(literal(value, bits)),
                0 | -1 => Ok(literal(value, 1)),
                _ => Err(Stop::NeedsWholeMasks),
            };
        }
        Location::HalfOfVcc(shift) => (vec![Some(named("vcc"))], shift),
        Location::Registers(place) => (place, 0),
    };
    let own_bits = place.iter().flatten().filter(|it| is_own_bit(writer, it)).count();
    if own_bits > 0 && !(is_mask && own_bits == place.len() && shift == 0) {
        return Err(Stop::NeedsWholeMasks);
    }
    let each = bits / place.len() as u32;
    let parts =
        place.iter().map(|it| it.as_ref().map_or(Ok("0u".to_owned()), |it| writer.read(it, each)));
    let parts = parts.collect::<Result<Vec<_>, _>>()?;
    let value = Writer::join(&parts, bits);
    match (is_mask, own_bits) {
        (false, _) if shift > 0 => Ok(format!("({value} >> {shift})")),
        (false, _) => Ok(value),
        (true, 0) if bits == 32 && writer.masks == Masks::OwnBit => Err(Stop::NeedsWholeMasks),
        (true, 0) if bits == 32 => Err(of_32_lanes(text)),
        (true, 0) => Ok(format!("((ulong){value} >> clinic_lane_among(64) & 1)")),
        (true, _) => Ok(format!("({} & 1)", parts[0])),
    }
}

pub(super) fn write(writer: &mut Writer, text: &str, ty: Type, value: &str) -> Result<(), Stop> {
    let (location, width) = locate_as(writer, text, ty)?;
    let is_own_bit = ty.kind == Kind::Mask && writer.masks == Masks::OwnBit;
    let place = match location {
        Location::Registers(place) => place,
        Location::HalfOfVcc(0) if is_own_bit => vec![Some(named("vcc"))],
        Location::HalfOfVcc(0) if ty.kind == Kind::Mask => return Err(of_32_lanes(text)),
        _ => return Err(format!("a write to `{text}` has no translation").into()),
    };
    match (ty.kind, width) {
        (Kind::Mask, _) if is_own_bit => {
            writer.write(&place, width.unwrap_or(64), &format!("-(ulong){value}"))?;
            writer.own_bits.extend(place.into_iter().flatten());
        }
        (Kind::Mask, Some(32)) => return Err(of_32_lanes(text)),
        (Kind::Mask, _) => {
            writer.write(&place, 64, &format!("__builtin_amdgcn_ballot_w64({value})"))?
        }
        _ => writer.write(&place, ty.bits, value)?,
    }
    Ok(())
}

/// Demands whole masks if an own-bit mask would escape the statement. Outputs and shared registers
/// must hold whole masks, except for `vcc`, which is passed on as the lane's own bit.
pub(super) fn check_what_is_left(writer: &Writer) -> Result<(), Stop> {
    let is_seen = |register: &Register| match *register {
        Register::Operand(index) => {
            let operand = &writer.statement.operands[index];
            operand.is_output() && !operand.is_unused
        }
        _ => writer.is_shared(register) && *register != named("vcc"),
    };
    let vcc = named("vcc");
    let is_vcc_whole = writer.is_shared(&vcc) && !is_own_bit(writer, &vcc);
    match writer.masks == Masks::OwnBit && (is_vcc_whole || writer.own_bits.iter().any(is_seen)) {
        true => Err(Stop::NeedsWholeMasks),
        false => Ok(()),
    }
}
