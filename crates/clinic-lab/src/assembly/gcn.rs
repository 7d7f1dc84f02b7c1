//! AMD's instructions as its documents define them, on integers that do not overflow. It reads the
//! mnemonic, not the table.

use std::f64::consts::TAU;

use clinic_assembly::table::{Kind, Type};

use super::case::Lane;
use super::floats::{self, HALF, holds};
use super::values::{bit, cut, from_bits, number, pack, parts, saturate};

/// What the hardware only approximates.
pub(super) const APPROXIMATE: [&str; 7] =
    ["v_rcp_f32", "v_rsq_f32", "v_sqrt_f32", "v_exp_f32", "v_log_f32", "v_sin_f32", "v_cos_f32"];

struct Instruction<'a> {
    lane: Lane<'a>,
    /// The words between the unit's letter and the types, without `nc`, `co` and `pk`.
    words: Vec<&'a str>,
    /// That of the result first.
    types: Vec<Type>,
    is_scalar: bool,
    clamps: bool,
}

fn type_named(word: &str) -> Option<Type> {
    let kinds = [('b', Kind::Bits), ('u', Kind::Unsigned), ('i', Kind::Signed), ('f', Kind::Float)];
    let (_, kind) = kinds.into_iter().find(|it| word.starts_with(it.0))?;
    Some(Type { kind, bits: word[1..].parse().ok()? })
}

pub(super) fn model(lane: Lane) -> Option<[i128; 3]> {
    if lane.form.outputs.is_empty() && !lane.form.writes_flag() {
        return Some([0; 3]);
    }
    let name = lane.form.mnemonic.trim_end_matches(".clamp");
    let words = name.split('_').skip(1).filter(|it| !["nc", "co", "pk"].contains(it));
    let it = Instruction {
        lane,
        types: words.clone().filter_map(type_named).collect(),
        words: words.filter(|it| type_named(it).is_none()).collect(),
        is_scalar: name.starts_with("s_"),
        clamps: name != lane.form.mnemonic,
    };
    let [a, b, c, ..] = lane.bits();
    let value = match it.words[0] {
        "cmp" | "bitcmp0" | "bitcmp1" => return it.comparison().map(|holds| [holds.into(); 3]),
        "cvt" => it.conversion()?,
        _ if it.ty().kind == Kind::Float => it.of_floats()?,
        _ if name.starts_with("v_pk_") => {
            let halves = parts(a, 16, false).zip(parts(b, 16, false));
            pack(
                halves
                    .map(|(a, b)| it.arithmetic([a, b, 0]).or(it.shift(a, b)))
                    .collect::<Option<Vec<_>>>()?,
                16,
            )
        }
        _ if let Some(exact) = it.arithmetic([a, b, c]) => return Some(it.with_carry(exact)),
        _ => it.shift(a, b).or_else(|| it.bitwise()).or_else(|| it.across_lanes())?,
    };
    Some([value, 0, (cut(value, it.types[0].bits, false) != 0).into()])
}

impl Instruction<'_> {
    /// That of the inputs.
    fn ty(&self) -> Type {
        self.types[self.types.len() - 1]
    }

    /// `carry` is the mask or the addend that follows two inputs.
    fn arithmetic(&self, [a, b, c]: [i128; 3]) -> Option<i128> {
        let (ty, is_signed) = (self.ty(), self.ty().kind == Kind::Signed);
        // In the older names, `i32` has an unsigned carry.
        let has_mask = self.lane.form.outputs.len() == 2 && self.words[0] != "mad";
        let [x, y, z] = [a, b, c].map(|it| if has_mask { it } else { number(it as u64, ty) });
        let carry = if self.is_scalar { self.lane.bits()[4] } else { c };
        let pairs = |signed| parts(a, ty.bits, signed).zip(parts(b, ty.bits, signed));
        let distances = |skipped| {
            pairs(false)
                .filter(|it| Some(it.1) != skipped)
                .map(|(a, b)| (a - b).abs())
                .sum::<i128>()
        };
        let exact = match self.words[..] {
            ["add"] => x + y,
            ["sub"] => x - y,
            ["subrev"] => y - x,
            ["addc"] | ["add", "ci"] => x + y + carry,
            ["subb"] | ["sub", "ci"] => x - y - carry,
            ["subbrev"] | ["subrev", "ci"] => y - x - carry,
            ["add3"] => a + b + c,
            ["xad"] => (a ^ b) + c,
            ["lshl", "add"] => (a << (b % 32)) + c,
            ["add", "lshl"] => (a + b) << (c % 32),
            ["mul"] | ["mul", "lo"] => x * y,
            ["mul", "hi"] => (x * y) >> 32,
            ["mad"] => x * y + number(c as u64, self.types[0]),
            ["min"] => x.min(y),
            ["max"] => x.max(y),
            ["min3"] => x.min(y).min(z),
            ["max3"] => x.max(y).max(z),
            ["med3"] => x + y + z - x.min(y).min(z) - x.max(y).max(z),
            ["abs"] => x.abs(),
            ["dot2" | "dot4"] => c + pairs(is_signed).map(|(a, b)| a * b).sum::<i128>(),
            ["sad"] => c + distances(None),
            ["sad", "hi"] => c + (distances(None) << 16),
            ["msad"] => c + distances(Some(0)),
            ["lerp"] => {
                pack(pairs(false).zip(parts(c, 8, false)).map(|((a, b), c)| (a + b + c % 2) / 2), 8)
            }
            _ => return None,
        };
        Some(if self.clamps { saturate(exact, ty.bits, is_signed) } else { exact })
    }

    fn with_carry(&self, exact: i128) -> [i128; 3] {
        let [x, y, ..] = self.lane.bits().map(|it| number(it as u64, self.ty()));
        let scc = match self.words[0] {
            "min" => x < y,
            "max" => x >= y,
            "abs" => x != 0,
            _ => exact != number(exact as u64, self.ty()),
        };
        [exact, exact >> self.types[0].bits, scc.into()]
    }

    fn shift(&self, a: i128, b: i128) -> Option<i128> {
        let [name] = self.words[..] else { return None };
        let (value, count) = if name.ends_with("rev") { (b, a) } else { (a, b) };
        let (value, count) = (number(value as u64, self.ty()), count % i128::from(self.ty().bits));
        match name.trim_end_matches("rev") {
            "lshl" => Some(value << count),
            "lshr" | "ashr" => Some(value >> count),
            _ => None,
        }
    }

    fn bitwise(&self) -> Option<i128> {
        let ([a, b, c, _, scc], ty) = (self.lane.bits(), self.ty());
        let (x, width) = (number(a as u64, ty), i128::from(ty.bits));
        let field = |start: i128, length: i128| {
            cut(x >> (start % width), length.min(width) as u32, ty.kind == Kind::Signed)
        };
        let first = |value: i128| (0..width).find(|&it| bit(value, it)).unwrap_or(-1);
        let reversed = |value: i128| from_bits(ty.bits, |it| bit(value, width - 1 - it));
        let byte = |pick: i128| match pick {
            ..8 => (a << 32 | b) >> (8 * pick),
            8..12 => -i128::from(bit(a << 32 | b, 16 * (pick - 8) + 15)),
            _ => -i128::from(pick > 12),
        };
        Some(match self.words[..] {
            ["mov"] => a,
            ["movk"] => cut(a, 16, true),
            ["sext"] => x,
            ["cndmask"] => {
                if c == 1 {
                    b
                } else {
                    a
                }
            }
            ["cselect" | "cmov"] => {
                if scc == 1 {
                    a
                } else {
                    b
                }
            }
            ["not"] => !a,
            ["and"] => a & b,
            ["or" | "or3"] => a | b | c,
            ["xor" | "xor3"] => a ^ b ^ c,
            ["nand"] => !(a & b),
            ["nor"] => !(a | b),
            ["xnor"] => !(a ^ b),
            ["andn2"] => a & !b,
            ["orn2"] => a | !b,
            ["and", "or"] => a & b | c,
            ["lshl", "or"] => a << (b % 32) | c,
            ["alignbit"] => (a << 32 | b) >> (c % 32),
            ["alignbyte"] => (a << 32 | b) >> (c % 4 * 8),
            ["perm"] => pack(parts(c, 8, false).map(byte), 8),
            ["bfe"] if self.is_scalar => field(b, b >> 16 & 127),
            ["bfe"] => field(b, c % 32),
            ["bfi"] => a & b | !a & c,
            ["bfm"] => ((1 << (a % width)) - 1) << (b % width),
            ["bfrev" | "brev"] => reversed(a),
            ["bcnt" | "bcnt1"] => i128::from(a.count_ones()) + b,
            ["bcnt0"] => width - i128::from(a.count_ones()),
            ["ffbh" | "clz" | "cls" | "flbit"] => first(reversed(if x < 0 { !x } else { x })),
            ["ffbl" | "ctz" | "ff1"] => first(a),
            ["ff0"] => first(!a),
            ["bitset0"] => b & !(1 << (a % width)),
            ["bitset1"] => b | 1 << (a % width),
            _ => return None,
        })
    }

    fn floats(&self) -> [f64; 3] {
        [0, 1, 2].map(|index| floats::value(self.lane.bits()[index] as u64, self.ty()))
    }

    fn comparison(&self) -> Option<bool> {
        let ([a, b, ..], [x, y, _]) = (self.lane.bits(), self.floats());
        let order = match self.ty().kind {
            Kind::Float => x.partial_cmp(&y),
            _ => number(a as u64, self.ty()).partial_cmp(&number(b as u64, self.ty())),
        };
        match self.words[..] {
            [name] => Some(bit(a, b % i128::from(self.ty().bits)) == name.ends_with('1')),
            [_, "u"] => Some(order.is_none()),
            [_, name] => {
                holds(name, order).or_else(|| Some(!holds(name.strip_prefix('n')?, order)?))
            }
            _ => None,
        }
    }

    fn conversion(&self) -> Option<i128> {
        let ([a, b, c, ..], [x, y, _]) = (self.lane.bits(), self.floats());
        let (to, from) = (self.types[0], self.ty());
        let fit = |value| saturate(value, to.bits, to.kind == Kind::Signed);
        Some(match (self.words.get(1).copied(), to.kind == Kind::Float, from.kind == Kind::Float) {
            (Some("flr"), ..) => fit(x.floor() as i128),
            (Some("pkrtz"), ..) => pack([x, y].map(|it| floats::round(it, HALF, 'z')), 16),
            (Some(byte), ..) => floats::round_integer(
                parts(a, 8, false).nth(byte.strip_prefix("ubyte")?.parse().ok()?)?,
                to,
                'n',
            ),
            (_, true, true) => floats::round(x, to, 'n'),
            (_, true, false) => floats::round_integer(number(a as u64, from), to, 'n'),
            (_, false, true) if to.bits == 8 => {
                c & !(255 << (b % 4 * 8)) | fit(x.round_ties_even() as i128) << (b % 4 * 8)
            }
            (_, false, true) => fit(x as i128),
            (_, false, false) => pack([a, b].map(|it| fit(number(it as u64, from))), 16),
        })
    }

    fn of_floats(&self) -> Option<i128> {
        let [x, y, z] = self.floats();
        let turn = TAU * (f64::from(2.0 * x as f32) % 2.0 / 2.0);
        let exact = match self.words[0] {
            "rndne" => x.round_ties_even(),
            "trunc" => x.trunc(),
            "floor" => x.floor(),
            "ceil" => x.ceil(),
            "subrev" => y - x,
            "fmac" => return floats::arithmetic("fma", [x, y, z], self.ty()),
            "rcp" => x.recip(),
            "rsq" => x.sqrt().recip(),
            "sqrt" => x.sqrt(),
            "exp" => x.exp2(),
            "log" => x.log2(),
            "sin" => turn.sin(),
            "cos" => turn.cos(),
            name => return floats::arithmetic(name, [x, y, z], self.ty()),
        };
        Some(floats::round(exact, self.ty(), 'n'))
    }

    fn across_lanes(&self) -> Option<i128> {
        let (own, [a, b, c, ..]) = (self.lane.number as i128, self.lane.bits());
        let of = |lane: i128, input: usize| i128::from(self.lane.all[lane as usize % 64][input]);
        Some(match self.words[..] {
            ["mbcnt", half] => {
                let mask = if half == "hi" { a << 32 } else { a };
                b + (0..own).filter(|&it| bit(mask, it)).count() as i128
            }
            ["writelane"] => {
                if own == b % 64 {
                    a
                } else {
                    c
                }
            }
            ["readlane"] => of(b, 0),
            ["readfirstlane"] => of(0, 0),
            ["bpermute"] => of((a + c) / 4, 1),
            // Of several lanes that write to one, the highest wins.
            ["permute"] => {
                (0..64).rfind(|&it| (of(it, 0) + c) / 4 % 64 == own).map_or(0, |it| of(it, 1))
            }
            ["swizzle"] if bit(b, 15) => of(own & !3 | b >> (own % 4 * 2) & 3, 0),
            ["swizzle"] => of(own & 32 | ((own & b | b >> 5) ^ b >> 10) & 31, 0),
            _ => return None,
        })
    }
}
