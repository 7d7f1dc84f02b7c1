//! PTX as its manual defines it, on integers that do not overflow. It reads the mnemonic, not the table.

use clinic_assembly::table::{Kind, Type};

use super::case::{GLOBAL, GROUP, Lane};
use super::floats::{self, holds};
use super::values::{bit, cut, from_bits, number, pack, parts, saturate};

struct Instruction<'a> {
    lane: Lane<'a>,
    name: &'a str,
    modifiers: Vec<&'a str>,
    types: Vec<Type>,
}

fn type_named(word: &str) -> Option<Type> {
    let (letters, bits) =
        word.trim_end_matches("x2").split_at(word.find(|it: char| it.is_ascii_digit())?);
    let kinds = [
        ("b", Kind::Bits),
        ("u", Kind::Unsigned),
        ("s", Kind::Signed),
        ("f", Kind::Float),
        ("bf", Kind::BrainFloat),
    ];
    Some(Type { kind: kinds.into_iter().find(|it| it.0 == letters)?.1, bits: bits.parse().ok()? })
}

pub(super) fn model(lane: Lane) -> Option<[i128; 3]> {
    let (name, rest) = lane.form.mnemonic.split_once('.').unwrap_or((&lane.form.mnemonic, ""));
    let modifiers: Vec<_> = rest.split('.').collect();
    let types = modifiers.iter().filter_map(|it| type_named(it)).collect();
    let it = Instruction { lane, name, modifiers, types };
    let value = match name {
        "bar" | "barrier" | "membar" => Some(0),
        "setp" | "set" => return it.comparison(),
        "shfl" | "vote" | "activemask" | "match" | "redux" => return it.across_lanes(),
        "cvt" => it.conversion(),
        _ if name.starts_with('%') => it.special_register(),
        _ if name.starts_with('v') => it.video(),
        _ if it.has("cc") || ["addc", "subc", "madc"].contains(&name) => return it.carrying(),
        _ => it.moving().or_else(|| it.arithmetic()).or_else(|| it.bitwise()),
    };
    value.map(|value| [value, 0, 0])
}

impl Instruction<'_> {
    fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }

    fn ty(&self) -> Type {
        self.types.last().copied().unwrap_or(Type { kind: Kind::Predicate, bits: 1 })
    }

    fn is_signed(&self) -> bool {
        self.ty().kind == Kind::Signed
    }

    fn integers(&self) -> [i128; 5] {
        self.lane.bits().map(|bits| number(bits as u64, self.ty()))
    }

    fn floats(&self) -> [f64; 3] {
        let flush = |it: f64| {
            if self.has("ftz") && (it as f32).is_subnormal() { 0f64.copysign(it) } else { it }
        };
        [0, 1, 2].map(|index| flush(floats::value(self.lane.bits()[index] as u64, self.ty())))
    }

    /// The half of a product that the modifiers ask for, or all of it.
    fn product(&self) -> i128 {
        let ([a, b, ..], bits) = (self.integers(), self.ty().bits);
        match self.name.ends_with("24") {
            true => {
                (cut(a, 24, self.is_signed()) * cut(b, 24, self.is_signed()))
                    >> (16 * u32::from(self.has("hi")))
            }
            false => a.wrapping_mul(b) >> (bits * u32::from(self.has("hi"))),
        }
    }

    fn moving(&self) -> Option<i128> {
        let [a, b, c, ..] = self.lane.bits();
        match self.name {
            "mov" => Some(a),
            "selp" => Some(if c == 1 { a } else { b }),
            "slct" if self.is_signed() => Some(if self.integers()[2] >= 0 { a } else { b }),
            "slct" => Some(if self.floats()[2] >= 0.0 { a } else { b }),
            _ => None,
        }
    }

    fn arithmetic(&self) -> Option<i128> {
        if self.ty().kind == Kind::Float {
            return floats::arithmetic(self.name, self.floats(), self.ty());
        }
        let ([a, b, c, ..], raw) = (self.integers(), self.lane.bits());
        let dot = |bits, skipped| {
            let [left, right] = [0, 1].map(|index| self.types[index].kind == Kind::Signed);
            c + parts(a, bits, left)
                .zip(parts(b, 8, right).skip(skipped))
                .map(|(a, b)| a * b)
                .sum::<i128>()
        };
        let exact = match self.name {
            "add" => a + b,
            "sub" => a - b,
            "mul" | "mul24" => self.product(),
            "mad" | "mad24" if self.has("sat") => cut(self.product(), 32, true) + c,
            "mad" | "mad24" => self.product().wrapping_add(raw[2]),
            "sad" => (a - b).abs() + c,
            "div" => a.checked_div(b).unwrap_or(-1),
            "rem" => a.checked_rem(b).unwrap_or(-1),
            "min" => a.min(b),
            "max" => a.max(b),
            "abs" => a.abs(),
            "neg" => -a,
            "dp4a" => dot(8, 0),
            "dp2a" => dot(16, 2 * usize::from(self.has("hi"))),
            _ => return None,
        };
        Some(if self.has("sat") { saturate(exact, 32, true) } else { exact })
    }

    fn carrying(&self) -> Option<[i128; 3]> {
        let ([a, b, c, _, flag], bits) = (self.lane.bits(), self.ty().bits);
        let (left, right, usual) = match self.name.trim_end_matches('c') {
            "add" => (a, b, 0),
            "sub" => (a, cut(!b, bits, false), 1),
            "mad" => (cut(self.product(), bits, false), c, 0),
            _ => return None,
        };
        let sum = left + right + if self.name.ends_with('c') { flag } else { usual };
        Some([sum, 0, sum >> bits])
    }

    fn bitwise(&self) -> Option<i128> {
        let ([a, ..], [raw, b, c, x, _]) = (self.integers(), self.lane.bits());
        let (bits, last) = (self.ty().bits, i128::from(self.ty().bits) - 1);
        // Unlike the manual, the hardware takes all of a 64-bit field's start and length.
        let span = if bits == 64 { 1 << 32 } else { 256 };
        let limited = |count: i128| if self.has("clamp") { count.min(32) } else { count % 32 };
        let field = |start: i128, length: i128| {
            let sign = self.is_signed() && length > 0 && bit(a, (start + length - 1).min(last));
            from_bits(bits, |it| {
                if it < length && start + it <= last { bit(a, start + it) } else { sign }
            })
        };
        let highest = (0..=last).rev().find(|&it| bit(a, it) != (a < 0));
        Some(match self.name {
            "and" => a & b,
            "or" => a | b,
            "xor" => a ^ b,
            "not" => !a,
            "cnot" => (a == 0).into(),
            "shl" => from_bits(bits, |it| it >= b && bit(a, it - b)),
            "shr" => from_bits(bits, |it| bit(a, it + b)),
            "lop3" => from_bits(32, |it| bit(x, pack([c, b, a].map(|input| input >> it), 1))),
            "shf" if self.has("l") => (b << 32 | raw) << limited(c) >> 32,
            "shf" => (b << 32 | raw) >> limited(c),
            "popc" => a.count_ones().into(),
            "clz" => highest.map_or(last + 1, |it| last - it),
            "brev" => from_bits(bits, |it| bit(a, last - it)),
            "bfind" => highest.map_or(-1, |it| if self.has("shiftamt") { last - it } else { it }),
            "bfe" => field(b % span, c % span),
            "bfi" => from_bits(bits, |it| match it - c % span {
                own if (0..x % span).contains(&own) => bit(a, own),
                _ => bit(b, it),
            }),
            "szext" => field(0, limited(b)),
            "bmsk" => from_bits(32, |it| (0..limited(b)).contains(&(it - limited(a)))),
            "prmt" => pack((0..4).map(|index| self.permuted_byte(index)), 8),
            _ => return None,
        })
    }

    fn permuted_byte(&self, index: i128) -> i128 {
        let [a, b, c, ..] = self.lane.bits();
        let pick = match self.modifiers.get(1).copied() {
            Some("f4e") => c % 4 + index,
            Some("b4e") => (c % 4 - index).rem_euclid(8),
            Some("rc8") => c % 4,
            Some("ecl") => index.max(c % 4),
            Some("ecr") => index.min(c % 4),
            Some(_) => c % 2 * 2 + index % 2,
            None => c >> (4 * index) & 15,
        };
        cut((b << 32 | a) >> (pick % 8 * 8), 8, true) >> (pick / 8 * 8)
    }

    fn video(&self) -> Option<i128> {
        let [a, b, c, ..] = self.lane.bits();
        let name = self.name.trim_end_matches(['2', '4']);
        let bits = 32 / self.name[name.len()..].parse().unwrap_or(1);
        let count = if self.has("clamp") { b.min(32) } else { b % 32 };
        let each = |(a, b): (i128, i128)| {
            let exact = match name {
                "vadd" => a + b,
                "vsub" => a - b,
                "vmin" => a.min(b),
                "vmax" => a.max(b),
                "vabsdiff" => (a - b).abs(),
                "vshl" => a << count,
                "vshr" => a >> count,
                _ => return None,
            };
            Some(if self.has("sat") { saturate(exact, bits, self.is_signed()) } else { exact })
        };
        let [a, b] = [a, b].map(|it| parts(it, bits, self.is_signed()));
        let results: Vec<_> = a.zip(b).map(each).collect::<Option<_>>()?;
        Some(if self.has("add") { c + results.iter().sum::<i128>() } else { pack(results, bits) })
    }

    fn comparison(&self) -> Option<[i128; 3]> {
        let ([a, b, ..], [x, y, _]) = (self.integers(), self.floats());
        let order =
            if self.ty().kind == Kind::Float { x.partial_cmp(&y) } else { a.partial_cmp(&b) };
        let result = match (self.modifiers[0], self.modifiers[0].strip_suffix('u')) {
            ("nan", _) => order.is_none(),
            (_, Some(name)) => order.is_none() || holds(name, order)?,
            (name, None) => holds(name, order)?,
        };
        let combine = |result: bool| match (self.modifiers[1], self.lane.bits()[2] == 1) {
            ("and", c) => result & c,
            ("or", c) => result | c,
            ("xor", c) => result ^ c,
            _ => result,
        };
        let truth =
            if self.types[0].kind == Kind::Float && self.name == "set" { 0x3f80_0000 } else { -1 };
        Some([truth * i128::from(combine(result)), combine(!result).into(), 0])
    }

    fn conversion(&self) -> Option<i128> {
        let (to, from) = (self.types[0], self.types[1]);
        let is_float = |ty: Type| matches!(ty.kind, Kind::Float | Kind::BrainFloat);
        let rounding = self.modifiers.iter().find_map(|it| it.strip_prefix('r')).unwrap_or("n");
        let mode = rounding.chars().next()?;
        let fit = |value| saturate(value, to.bits, to.kind == Kind::Signed);
        let [a, b] = [0, 1].map(|index| number(self.lane.bits()[index] as u64, from));
        let [x, y, _] = self.floats();
        let x = if rounding.ends_with('i') { floats::to_integral(x, mode) } else { x };
        Some(match (is_float(to), is_float(from)) {
            _ if self.has("pack") => {
                pack([fit(b), fit(a)], to.bits) | self.lane.bits()[2] << (2 * to.bits)
            }
            (false, false) if self.has("sat") => fit(a),
            (false, false) => a,
            (true, false) => floats::round_integer(a, to, mode),
            (false, true) if x.is_nan() => {
                i128::from(from.bits == 64 || to.bits == 64) << (to.bits - 1)
            }
            (false, true) => fit(x as i128),
            _ if x.is_nan() && (from.bits, to.bits) == (64, 16) => {
                half::f16::from_f64(x).to_bits().into()
            }
            _ if self.has("f16x2") || self.has("bf16x2") => {
                pack([y, x].map(|it| floats::round(it, to, mode)), 16)
            }
            _ if self.has("sat") => floats::round(if x > 0.0 { x.min(1.0) } else { 0.0 }, to, mode),
            _ => floats::round(x, to, mode),
        })
    }

    fn across_lanes(&self) -> Option<[i128; 3]> {
        let (own, [a, b, c, ..]) = (self.lane.number as i128, self.lane.bits());
        let of = |lane: i128| i128::from(self.lane.all[lane as usize][0]);
        let (all, same) =
            ((0..32).map(|it| number(of(it) as u64, self.ty())), from_bits(32, |it| of(it) == a));
        let is_uniform = same == 0xffff_ffff;
        let (segment, b) = (c >> 8 & 31, b & 31);
        let last = own & segment | c & 31 & !segment;
        let shuffle = |source: i128, is_valid: bool| {
            [of(if is_valid { source } else { own }), is_valid.into(), 0]
        };
        let operation = self.modifiers.iter().copied().find(|it| *it != "sync")?;
        let value = match (self.name, operation) {
            ("shfl", "up") => return Some(shuffle(own - b, own - b >= last)),
            ("shfl", _) => {
                let sources =
                    [("down", own + b), ("bfly", own ^ b), ("idx", own & segment | b & !segment)];
                let (_, source) = sources.into_iter().find(|it| it.0 == operation)?;
                return Some(shuffle(source, source <= last));
            }
            ("activemask", _) => -1,
            ("vote", "ballot") => pack(all, 1),
            ("vote", "uni") => is_uniform.into(),
            ("match", "any") => same,
            ("match", "all") => return Some([-i128::from(is_uniform), is_uniform.into(), 0]),
            (_, "any" | "max") => all.max()?,
            (_, "all" | "min") => all.min()?,
            (_, "add") => all.sum(),
            (_, "and") => all.reduce(|a, b| a & b)?,
            (_, "or") => all.reduce(|a, b| a | b)?,
            (_, "xor") => all.reduce(|a, b| a ^ b)?,
            _ => return None,
        };
        Some([value, 0, 0])
    }

    fn special_register(&self) -> Option<i128> {
        let Lane { item, number, .. } = self.lane;
        if let Some(test) = self.name.strip_prefix("%lanemask_") {
            return Some(from_bits(32, |it| {
                holds(test, it.partial_cmp(&(number as i128))) == Some(true)
            }));
        }
        let axis = "xyz".find(self.modifiers[0])?;
        let groups: [usize; 3] = std::array::from_fn(|it| GLOBAL[it] / GROUP[it]);
        let digit = |index: usize, sizes: [usize; 3]| {
            index / sizes[..axis].iter().product::<usize>() % sizes[axis]
        };
        let value = match self.name {
            "%laneid" => number,
            "%tid" => digit(item, GROUP),
            "%ntid" => GROUP[axis],
            "%ctaid" => digit(item / 64, groups),
            "%nctaid" => groups[axis],
            _ => return None,
        };
        Some(value as i128)
    }
}
