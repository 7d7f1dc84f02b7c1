//! Integer expressions, as in C, over named values.

use clinic_syntax::literal::{self, Number};

/// The binary operators, from the lowest precedence to the highest.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const FUNCTIONS: [&str; 4] = ["min", "max", "ceil_div", "round_up"];
/// This bounds the depth of recursion too.
const MOST_TOKENS: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expression(Term);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Term {
    Number(i128),
    Name(String),
    /// An operator or a function. A unary operator is stored as a binary one, as `0 - x` for `-x`.
    Binary(&'static str, Box<[Term; 2]>),
    Choice(Box<[Term; 3]>),
}

impl Expression {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut tokens = tokens(text);
        if tokens.len() > MOST_TOKENS {
            return Err("the expression is too long".to_owned());
        }
        tokens.reverse();
        let mut parser = Parser(tokens);
        let term = parser.choice()?;
        match parser.0.pop() {
            Some(token) => Err(format!("expected an operator, not `{token}`")),
            None => Ok(Self(term)),
        }
    }

    /// The names that it uses, each as often as it does.
    pub fn names(&self) -> Vec<&str> {
        self.0.names()
    }

    pub fn evaluate(&self, value_of: &mut dyn FnMut(&str) -> Option<i128>) -> Result<i128, String> {
        self.0.evaluate(value_of)
    }

    /// Whether one of its divisions leaves a remainder.
    pub(crate) fn is_truncated(&self, value_of: &mut dyn FnMut(&str) -> Option<i128>) -> bool {
        self.0.is_truncated(value_of)
    }
}

impl Term {
    fn binary(operator: &'static str, left: Self, right: Self) -> Self {
        Self::Binary(operator, Box::new([left, right]))
    }

    fn is_truncated(&self, value_of: &mut dyn FnMut(&str) -> Option<i128>) -> bool {
        match self {
            Self::Number(_) | Self::Name(_) => false,
            Self::Choice(operands) => {
                let is_true = operands[0].evaluate(value_of).is_ok_and(|it| it != 0);
                operands[if is_true { 1 } else { 2 }].is_truncated(value_of)
            }
            Self::Binary(operator, operands) => {
                let remainder = Self::Binary("%", operands.clone());
                (*operator == "/" && remainder.evaluate(value_of).is_ok_and(|it| it != 0))
                    || operands.iter().any(|operand| operand.is_truncated(value_of))
            }
        }
    }

    fn names(&self) -> Vec<&str> {
        match self {
            Self::Number(_) => Vec::new(),
            Self::Name(name) => vec![name],
            Self::Binary(_, operands) => operands.iter().flat_map(Self::names).collect(),
            Self::Choice(operands) => operands.iter().flat_map(Self::names).collect(),
        }
    }

    fn evaluate(&self, value_of: &mut dyn FnMut(&str) -> Option<i128>) -> Result<i128, String> {
        match self {
            Self::Number(number) => Ok(*number),
            Self::Name(name) => value_of(name).ok_or_else(|| format!("`{name}` has no value")),
            Self::Choice(operands) => {
                let is_true = operands[0].evaluate(value_of)? != 0;
                operands[if is_true { 1 } else { 2 }].evaluate(value_of)
            }
            Self::Binary(operator, operands) => {
                match (*operator, operands[0].evaluate(value_of)?) {
                    ("&&", 0) => Ok(0),
                    ("||", left) if left != 0 => Ok(1),
                    (_, left) => match (*operator, operands[1].evaluate(value_of)?) {
                        ("/" | "%" | "ceil_div" | "round_up", 0) => {
                            Err("it divides by zero".to_owned())
                        }
                        (_, right) => {
                            apply(operator, left, right).ok_or_else(|| "it overflows".to_owned())
                        }
                    },
                }
            }
        }
    }
}

fn apply(operator: &str, left: i128, right: i128) -> Option<i128> {
    let power = || 2i128.checked_pow(right.try_into().ok()?);
    let ceiling = || left.checked_add(right)?.checked_sub(1)?.checked_div_euclid(right);
    Some(match operator {
        "||" | "&&" => (right != 0).into(),
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        "<" => (left < right).into(),
        "<=" => (left <= right).into(),
        ">" => (left > right).into(),
        ">=" => (left >= right).into(),
        "<<" => left.checked_mul(power()?)?,
        ">>" => left.div_euclid(power()?),
        "+" => left.checked_add(right)?,
        "-" => left.checked_sub(right)?,
        "*" => left.checked_mul(right)?,
        "/" => left.checked_div(right)?,
        "%" => left.checked_rem(right)?,
        "min" => left.min(right),
        "max" => left.max(right),
        "ceil_div" => ceiling()?,
        "round_up" => ceiling()?.checked_mul(right)?,
        _ => unreachable!("the parser knows no other operator"),
    })
}

fn tokens(text: &str) -> Vec<&str> {
    let is_in_word = |character: char| character.is_alphanumeric() || "_.".contains(character);
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let length = if is_in_word(first) {
            rest.find(|character| !is_in_word(character)).unwrap_or(rest.len())
        } else {
            let operators = LEVELS.into_iter().flatten().filter(|&it| rest.starts_with(it));
            operators.map(|operator| operator.len()).max().unwrap_or(first.len_utf8())
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    tokens
}

/// The tokens that are left, with the next one last.
struct Parser<'a>(Vec<&'a str>);

impl Parser<'_> {
    fn takes(&mut self, wanted: &str) -> bool {
        self.0.pop_if(|token| *token == wanted).is_some()
    }

    /// An expression, and the token that must end it.
    fn until(&mut self, end: &str) -> Result<Term, String> {
        let term = self.choice()?;
        if self.takes(end) { Ok(term) } else { Err(format!("a `{end}` is missing")) }
    }

    fn choice(&mut self) -> Result<Term, String> {
        let condition = self.binary(0)?;
        if !self.takes("?") {
            return Ok(condition);
        }
        Ok(Term::Choice(Box::new([condition, self.until(":")?, self.choice()?])))
    }

    /// Takes the operators of `LEVELS[loosest..]`.
    fn binary(&mut self, loosest: usize) -> Result<Term, String> {
        let mut left = self.operand()?;
        while let Some((level, operator)) = (loosest..LEVELS.len())
            .find_map(|level| Some((level, LEVELS[level].iter().find(|it| self.takes(it))?)))
        {
            left = Term::binary(operator, left, self.binary(level + 1)?);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Term, String> {
        let token = self.0.pop().ok_or("a number or a name is missing at the end")?;
        let is_name = token.starts_with(|first: char| first.is_alphabetic() || first == '_');
        match token {
            "(" => self.until(")"),
            "+" => self.operand(),
            "-" => Ok(Term::binary("-", Term::Number(0), self.operand()?)),
            "!" => Ok(Term::binary("==", Term::Number(0), self.operand()?)),
            "~" => Ok(Term::binary("^", Term::Number(-1), self.operand()?)),
            _ if is_name && self.takes("(") => match FUNCTIONS.iter().find(|it| **it == token) {
                Some(function) => Ok(Term::binary(function, self.until(",")?, self.until(")")?)),
                None => Err(format!("`{token}` is none of the functions {}", FUNCTIONS.join(", "))),
            },
            _ if is_name => Ok(Term::Name(token.to_owned())),
            _ => match literal::number(&token.replace('_', "")) {
                Ok(Number::Integer(integer)) if let Ok(value) = integer.value.try_into() => {
                    Ok(Term::Number(value))
                }
                _ => Err(format!("expected a whole number or a name, not `{token}`")),
            },
        }
    }
}
