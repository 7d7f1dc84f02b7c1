//! What may follow an instruction's operands: `clamp`, `offset:`, the exchanges between lanes of DPP,
//! and the parts of registers of SDWA.

use super::registers;
use crate::table::{Form, Kind, Type};
use crate::writer::{Stop, Writer};
use crate::{Refusal, template};

#[derive(Default)]
pub(super) struct Modifiers {
    pub(super) clamps: bool,
    pub(super) offset: u64,
    exchange: Option<Exchange>,
    /// The rows of 16 lanes, and the banks of 4 within them, that keep their old value.
    disabled: [i64; 2],
    /// A lane without a source reads 0, rather than keeping its old value.
    is_bounded: bool,
    pub(super) sources: [Option<Part>; 2],
    destination: Option<Part>,
    rest: Rest,
}

/// Where the first input comes from, as the instruction encodes it.
#[derive(Clone, Copy)]
enum Exchange {
    Dpp(i64),
    Dpp8(i64),
}

/// A byte or a half of a register.
#[derive(Clone, Copy)]
pub(super) struct Part {
    start: u32,
    bits: u32,
}

/// What becomes of the rest of a register, when a part is written.
#[derive(Clone, Copy, Default)]
enum Rest {
    Zeros,
    Sign,
    #[default]
    Kept,
}

pub(super) fn refusal(modifier: &str) -> Refusal {
    format!("the modifier `{modifier}` has no translation")
}

impl Part {
    /// `Some(None)` for the whole register.
    fn named(name: &str) -> Option<Option<Self>> {
        let (bits, index) = match name.split_once('_') {
            None if name == "DWORD" => return Some(None),
            Some(("BYTE", index)) => (8, index),
            Some(("WORD", index)) => (16, index),
            _ => return None,
        };
        Some(Some(Self {
            start: index.parse::<u32>().ok().filter(|it| *it < 32 / bits)? * bits,
            bits,
        }))
    }

    pub(super) fn of(self, value: &str, is_signed: bool) -> String {
        let ty = Type::new(if is_signed { Kind::Signed } else { Kind::Unsigned }, self.bits);
        format!("(uint)({})({value} >> {})", ty.in_c(), self.start)
    }
}

impl Modifiers {
    pub(super) fn read(words: &[&str], form: &Form, writer: &mut Writer) -> Result<Self, Refusal> {
        let mut modifiers = Self::default();
        for word in words.iter().filter(|word| !word.is_empty()) {
            let (name, value) = word.split_once(':').unwrap_or((word, ""));
            let is_known = modifiers.add(name, value, form, writer).is_some();
            (is_known && modifiers.suit(form)).then_some(()).ok_or_else(|| refusal(word))?;
        }
        Ok(modifiers)
    }

    fn add(&mut self, name: &str, value: &str, form: &Form, writer: &mut Writer) -> Option<()> {
        let mut below = |limit: i64| writer.integer(value).filter(|it| (0..limit).contains(it));
        match name {
            "clamp" => self.clamps = true,
            "offset" if form.inputs.iter().any(|ty| ty.kind == Kind::Offset) => {
                self.offset = below(1 << 16).or_else(|| swizzle(value, writer))? as u64
            }
            "row_mask" => self.disabled[0] = 15 - below(16)?,
            "bank_mask" => self.disabled[1] = 15 - below(16)?,
            // Both spellings set the bit.
            "bound_ctrl" => self.is_bounded = below(2).is_some(),
            "src0_sel" => self.sources[0] = Part::named(value)?,
            "src1_sel" => self.sources[1] = Part::named(value)?,
            "dst_sel" => self.destination = Part::named(value)?,
            "dst_unused" if value == "UNUSED_PAD" => self.rest = Rest::Zeros,
            "dst_unused" if value == "UNUSED_SEXT" => self.rest = Rest::Sign,
            "dst_unused" if value == "UNUSED_PRESERVE" => self.rest = Rest::Kept,
            _ => self.exchange = Some(exchange(name, value, writer)?),
        }
        Some(())
    }

    pub(super) fn is_plain(&self) -> bool {
        self.exchange.is_none() && self.sources.iter().all(Option::is_none)
    }

    /// Whether AMD's manuals clearly define these modifiers for this instruction.
    fn suit(&self, form: &Form) -> bool {
        let name = &form.mnemonic;
        let has_narrow_operands = name.starts_with("v_")
            && !name.contains("lane")
            && !form.inputs.is_empty()
            && form
                .inputs
                .iter()
                .chain(&form.outputs)
                .all(|ty| ty.bits <= 32 && ty.kind != Kind::Pair);
        let writes_mask = form.outputs.iter().any(|ty| ty.kind == Kind::Mask);
        let is_reversed = name.contains("rev_") && name != "v_bfrev_b32";
        let takes_exchange = has_narrow_operands && !writes_mask && !is_reversed;
        let takes_part = has_narrow_operands && form.outputs[0].kind != Kind::Mask && !self.clamps;
        (self.is_plain() || has_narrow_operands)
            && (self.exchange.is_none() || takes_exchange)
            && (self.destination.is_none() || takes_part)
    }

    /// Takes the first input from another lane, and guards the instruction if some lanes write nothing.
    pub(super) fn exchange(&self, inputs: &mut [String], writer: &mut Writer) {
        let [rows, banks] = self.disabled.map(|mask| 15 - mask);
        let call = match self.exchange {
            None => return,
            Some(Exchange::Dpp8(lanes)) => {
                format!("__builtin_amdgcn_mov_dpp8((uint){}, {lanes:#x}u)", inputs[0])
            }
            Some(Exchange::Dpp(control)) => {
                let settings = format!("{control:#x}, {rows:#x}, {banks:#x}, {}", self.is_bounded);
                let update = |old, value: &str| {
                    format!("(uint)__builtin_amdgcn_update_dpp({old}, {value}, {settings})")
                };
                let value = writer.hold(&update(0, &format!("(int){}", inputs[0])));
                if !self.is_bounded || self.disabled != [0; 2] {
                    writer.guard = Some(format!("!{}", writer.hold(&update(1, "0"))));
                }
                inputs[0] = value;
                return;
            }
        };
        inputs[0] = writer.hold(&call);
    }

    /// The new value of the register `output`, of which `value` may be only a part.
    pub(super) fn insert(
        &self,
        value: &str,
        output: &str,
        writer: &mut Writer,
    ) -> Result<String, Stop> {
        let Some(part @ Part { start, bits }) = self.destination else {
            return Ok(value.to_owned());
        };
        let shifted =
            |is_signed| format!("{} << {start}", Part { start: 0, ..part }.of(value, is_signed));
        Ok(match self.rest {
            Rest::Zeros => shifted(false),
            Rest::Sign => shifted(true),
            Rest::Kept => {
                let old = registers::read(writer, output, Type::new(Kind::Bits, 32))?;
                format!("({old} & {:#x}u) | {}", !(((1u32 << bits) - 1) << start), shifted(false))
            }
        })
    }
}

/// Constants of `bits` each, the first lowest.
fn packed(items: &[&str], count: usize, bits: u32, writer: &mut Writer) -> Option<i64> {
    (items.len() == count).then_some(())?;
    items.iter().rev().try_fold(0, |all, item| {
        Some(all << bits | writer.integer(item).filter(|it| (0..1 << bits).contains(it))?)
    })
}

fn exchange(name: &str, value: &str, writer: &mut Writer) -> Option<Exchange> {
    let list = template::list(value, "[", "]");
    Some(Exchange::Dpp(match (name, writer.integer(value)) {
        ("dpp8", _) => return packed(&list?, 8, 3, writer).map(Exchange::Dpp8),
        ("quad_perm", _) => packed(&list?, 4, 2, writer)?,
        ("row_shl", Some(distance @ 1..16)) => 0x100 + distance,
        ("row_shr", Some(distance @ 1..16)) => 0x110 + distance,
        ("row_ror", Some(distance @ 1..16)) => 0x120 + distance,
        ("wave_shl", Some(1)) => 0x130,
        ("wave_rol", Some(1)) => 0x134,
        ("wave_shr", Some(1)) => 0x138,
        ("wave_ror", Some(1)) => 0x13c,
        ("row_mirror", _) => 0x140,
        ("row_half_mirror", _) => 0x141,
        ("row_bcast", Some(15)) => 0x142,
        ("row_bcast", Some(31)) => 0x143,
        ("row_share" | "row_newbcast", Some(lane @ 0..16)) => 0x150 + lane,
        ("row_xmask", Some(flip @ 0..16)) => 0x160 + flip,
        _ => return None,
    }))
}

/// The offset that `swizzle(MODE, ...)` stands for.
fn swizzle(text: &str, writer: &mut Writer) -> Option<i64> {
    let arguments = template::list(text, "swizzle(", ")")?;
    let masks = |and: i64, or: i64, xor: i64| and | or << 5 | xor << 10;
    let mut size = |text, sizes: &[i64]| writer.integer(text).filter(|it| sizes.contains(it));
    match arguments[..] {
        ["SWAP", group] => Some(masks(31, 0, size(group, &[1, 2, 4, 8, 16])?)),
        ["REVERSE", group] => Some(masks(31, 0, size(group, &[2, 4, 8, 16, 32])? - 1)),
        ["BROADCAST", group, lane] => {
            let group = size(group, &[2, 4, 8, 16, 32])?;
            Some(masks(32 - group, writer.integer(lane).filter(|it| (0..group).contains(it))?, 0))
        }
        ["BITMASK_PERM", bits] => {
            let bits = bits.strip_prefix('"')?.strip_suffix('"')?;
            (bits.len() == 5 && bits.chars().all(|it| "01pi".contains(it))).then_some(())?;
            let mask =
                |of: &str| bits.chars().fold(0, |all, it| all << 1 | i64::from(of.contains(it)));
            Some(masks(mask("pi"), mask("1"), mask("i")))
        }
        ["QUAD_PERM", ref lanes @ ..] => Some(0x8000 | packed(lanes, 4, 2, writer)?),
        _ => None,
    }
}
