//! The values of numbers, character constants and strings.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(Integer),
    Float(f64, FloatSuffix),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub value: u128,
    pub is_decimal: bool,
    pub is_unsigned: bool,
    /// How many `l` the suffix has.
    pub longs: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatSuffix {
    None,
    Half,
    Float,
    Long,
}

/// Reads a number token. The error is a sentence for the user.
pub fn number(text: &str) -> Result<Number, String> {
    let (radix, body) = match text.as_bytes() {
        [b'0', b'x' | b'X', b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F' | b'.', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', b'0' | b'1', ..] => (2, &text[2..]),
        _ => (10, text),
    };
    let (whole, rest) = digits(body, radix);
    let exponent = if radix == 16 { ['.', 'p', 'P'] } else { ['.', 'e', 'E'] };
    if radix != 2 && rest.starts_with(exponent) {
        return float(text, radix, whole, rest);
    }
    let radix = if radix == 10 && whole.starts_with('0') { 8 } else { radix };
    if radix == 8 && whole.contains(['8', '9']) {
        return Err(format!(
            "`{text}` begins with 0, so it is octal and cannot have the digits 8 or 9"
        ));
    }
    let (is_unsigned, length) =
        match rest.strip_prefix(['u', 'U']).or_else(|| rest.strip_suffix(['u', 'U'])) {
            Some(length) => (true, length),
            None => (false, rest),
        };
    let longs = match length {
        "" => 0,
        "l" | "L" => 1,
        "ll" | "LL" => 2,
        "f" | "F" if radix != 16 && !is_unsigned => {
            return Err(format!(
                "`{text}` needs a decimal point to be a `float`: write `{whole}.0f`"
            ));
        }
        _ => return Err(format!("`{rest}` is not a suffix for an integer")),
    };
    let value = u128::from_str_radix(whole, radix)
        .map_err(|_| format!("`{text}` is too large for any integer type"))?;
    Ok(Number::Integer(Integer { value, is_decimal: radix == 10, is_unsigned, longs }))
}

fn digits(text: &str, radix: u32) -> (&str, &str) {
    text.split_at(text.bytes().take_while(|&byte| char::from(byte).is_digit(radix)).count())
}

fn float(text: &str, radix: u32, whole: &str, rest: &str) -> Result<Number, String> {
    let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), |rest| digits(rest, radix));
    let (exponent, suffix) = match rest.strip_prefix(if radix == 16 {
        ['p', 'P']
    } else {
        ['e', 'E']
    }) {
        Some(signed) => {
            let (magnitude, suffix) = digits(signed.strip_prefix(['+', '-']).unwrap_or(signed), 10);
            if magnitude.is_empty() {
                return Err(format!("the exponent of `{text}` has no digits"));
            }
            (&signed[..signed.len() - suffix.len()], suffix)
        }
        None if radix == 16 => {
            return Err(format!("the hexadecimal number `{text}` needs an exponent, such as `p0`"));
        }
        None => ("0", rest),
    };
    let kind = match suffix {
        "" => FloatSuffix::None,
        "f" | "F" => FloatSuffix::Float,
        "h" | "H" => FloatSuffix::Half,
        "l" | "L" => FloatSuffix::Long,
        _ => return Err(format!("`{suffix}` is not a suffix for a floating-point number")),
    };
    if whole.is_empty() && fraction.is_empty() {
        return Err(format!("`{text}` has no digits"));
    }
    let value = if radix == 16 {
        let places = whole.chars().chain(fraction.chars()).filter_map(|digit| digit.to_digit(16));
        let scale = exponent.parse::<f64>().unwrap_or_default() - 4.0 * fraction.len() as f64;
        places.fold(0.0, |value, digit| value * 16.0 + f64::from(digit)) * scale.exp2()
    } else {
        text[..text.len() - suffix.len()].parse().unwrap_or_default()
    };
    Ok(Number::Float(value, kind))
}

/// The value of a character constant, quotes and all.
pub fn character(text: &str) -> Result<i32, String> {
    match (&units(text)?[..], is_wide(text)) {
        ([], _) => Err("a character constant cannot be empty".to_owned()),
        (&[unit], true) => Ok(unit as i32),
        (_, true) => Err("a wide character constant holds one character".to_owned()),
        _ if !text.is_ascii() => Err(format!("{text} does not fit in a `char`")),
        (&[unit], false) => Ok((unit as i8).into()),
        (units, false) => Ok(units.iter().fold(0, |value, &unit| value << 8 | unit as i32)),
    }
}

/// Whether a string or character constant has the prefix `L`.
pub fn is_wide(text: &str) -> bool {
    text.starts_with('L')
}

/// The bytes, or wide characters, between the quotes of a string or character constant.
pub fn units(text: &str) -> Result<Vec<u32>, String> {
    let wide = is_wide(text);
    let mut rest = &text[usize::from(wide) + 1..text.len() - 1];
    let mut units = Vec::with_capacity(rest.len());
    while let Some(first) = rest.chars().next() {
        let unit;
        (unit, rest) = match first {
            '\\' => escape(&rest[1..])?,
            _ => (LiteralElement::Character(first), &rest[first.len_utf8()..]),
        };
        match unit {
            LiteralElement::Character(character) if wide => units.push(character.into()),
            LiteralElement::Character(character) => {
                units.extend(character.encode_utf8(&mut [0; 4]).bytes().map(u32::from))
            }
            LiteralElement::Code(code) if wide || code <= 0xff => units.push(code),
            LiteralElement::Code(_) => {
                return Err("an escape sequence is out of range for a `char`".to_owned());
            }
        }
    }
    Ok(units)
}

enum LiteralElement {
    Character(char),
    Code(u32),
}

/// Reads what follows a backslash, and returns the rest of the text too.
fn escape(text: &str) -> Result<(LiteralElement, &str), String> {
    let code = |start: usize, radix: u32, most: usize| {
        let end = start + digits(&text[start..], radix).0.len().min(most);
        let value = u32::from_str_radix(&text[start..end], radix);
        value
            .map(|value| (value, end))
            .map_err(|_| format!("`\\{}` is not an escape sequence", &text[..end]))
    };
    let first = text.chars().next().unwrap_or('\\');
    let character = match first {
        '0'..='7' => {
            return code(0, 8, 3).map(|(value, end)| (LiteralElement::Code(value), &text[end..]));
        }
        'x' => {
            return code(1, 16, usize::MAX)
                .map(|(value, end)| (LiteralElement::Code(value), &text[end..]));
        }
        'u' | 'U' => {
            let length = if first == 'u' { 4 } else { 8 };
            let (value, end) = code(1, 16, length)?;
            let character = char::from_u32(value).filter(|_| end == length + 1);
            let character =
                character.ok_or_else(|| format!("`\\{}` names no character", &text[..end]))?;
            return Ok((LiteralElement::Character(character), &text[end..]));
        }
        'a' => '\x07',
        'b' => '\x08',
        'e' | 'E' => '\x1b',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        other => other,
    };
    Ok((LiteralElement::Character(character), text.get(first.len_utf8()..).unwrap_or_default()))
}
