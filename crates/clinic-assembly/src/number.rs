//! Constants in assembly: integer expressions, by precedence climbing, and floats.

use crate::{Dialect, template};

/// A limit on nesting that no real program reaches, and that any stack can hold.
const DEPTH: u32 = 64;

/// `operand` gives the value of a constant operand, by its number.
pub(crate) fn integer(
    text: &str,
    dialect: Dialect,
    operand: &mut dyn FnMut(usize) -> Option<i64>,
) -> Option<i64> {
    let mut parser = Parser { rest: text, dialect, operand };
    parser.binary(0, 0).filter(|_| parser.rest.trim().is_empty())
}

/// A float in decimal, or in PTX's hexadecimal, as the bits of a float of `width` bits.
pub(crate) fn float(text: &str, width: u32) -> Option<u64> {
    let (is_negative, digits) = text.strip_prefix('-').map_or((false, text), |it| (true, it));
    let in_hex = |prefixes: [&str; 2], length| {
        let digits = prefixes.into_iter().find_map(|prefix| digits.strip_prefix(prefix))?;
        u64::from_str_radix(digits, 16).ok().filter(|_| digits.len() == length)
    };
    let is_decimal = digits.starts_with(|first: char| first.is_ascii_digit() || first == '.')
        && digits.contains(['.', 'e', 'E']);
    let bits = match (in_hex(["0f", "0F"], 8), in_hex(["0d", "0D"], 16), width) {
        (Some(bits), _, 32) | (_, Some(bits), 64) => bits,
        (Some(bits), _, 64) => f64::from(f32::from_bits(bits as u32)).to_bits(),
        (_, Some(bits), 32) => (f64::from_bits(bits) as f32).to_bits().into(),
        (.., 32) if is_decimal => (digits.parse::<f64>().ok()? as f32).to_bits().into(),
        (.., 64) if is_decimal => digits.parse::<f64>().ok()?.to_bits(),
        _ => return None,
    };
    Some(bits ^ u64::from(is_negative) << (width - 1))
}

struct Parser<'a> {
    rest: &'a str,
    dialect: Dialect,
    operand: &'a mut dyn FnMut(usize) -> Option<i64>,
}

impl Parser<'_> {
    fn eat(&mut self, symbol: &str) -> bool {
        self.rest.trim_start().strip_prefix(symbol).inspect(|rest| self.rest = rest).is_some()
    }

    /// From the loosest to the tightest. PTX has C's, and GCN those of the GNU assembler.
    fn levels(&self) -> &'static [&'static [&'static str]] {
        match self.dialect {
            Dialect::Ptx => &[&["|"], &["^"], &["&"], &["<<", ">>"], &["+", "-"], &["*", "/"]],
            _ => &[&["+", "-"], &["|", "^", "&"], &["*", "/", "<<", ">>"]],
        }
    }

    fn binary(&mut self, level: usize, depth: u32) -> Option<i64> {
        let Some(operators) = self.levels().get(level) else { return self.unary(depth) };
        let mut left = self.binary(level + 1, depth)?;
        while let Some(&operator) = operators.iter().find(|operator| self.eat(operator)) {
            let right = self.binary(level + 1, depth)?;
            left = match operator {
                "|" => left | right,
                "^" => left ^ right,
                "&" => left & right,
                "+" => left.wrapping_add(right),
                "-" => left.wrapping_sub(right),
                "*" => left.wrapping_mul(right),
                "<<" => left.checked_shl(right.try_into().ok()?)?,
                // With a negative operand, `>>` and `/` depend on whether the assembler treats
                // values as signed.
                _ if left < 0 || right < 0 => return None,
                ">>" => left.checked_shr(right.try_into().ok()?)?,
                _ => left.checked_div(right)?,
            };
        }
        Some(left)
    }

    fn unary(&mut self, depth: u32) -> Option<i64> {
        let depth = (depth < DEPTH).then_some(depth + 1)?;
        if self.eat("-") {
            return self.unary(depth).map(i64::wrapping_neg);
        } else if self.eat("~") {
            return self.unary(depth).map(|value| !value);
        } else if self.eat("+") {
            return self.unary(depth);
        } else if self.eat("(") {
            return self.binary(0, depth).filter(|_| self.eat(")"));
        }
        let text = self.rest.trim_start();
        let end = text.find(|it: char| !it.is_alphanumeric() && !"%_".contains(it));
        let word;
        (word, self.rest) = text.split_at(end.unwrap_or(text.len()));
        if let Some(index) = template::reference(word) {
            return (self.operand)(index);
        }
        let digits = word.trim_end_matches(['u', 'U']).to_lowercase();
        let (radix, digits) = match digits.split_at_checked(2) {
            _ if word == "WARP_SZ" && self.dialect == Dialect::Ptx => return Some(32),
            Some(("0x", digits)) => (16, digits),
            Some(("0b", digits)) => (2, digits),
            _ => (if digits.starts_with('0') { 8 } else { 10 }, digits.as_str()),
        };
        u64::from_str_radix(digits, radix).ok().map(|value| value as i64)
    }
}
