//! TOML values that know where they are written, with tables in the order of the file.

use std::ops::Range;

use toml::Spanned;
use toml::de::DeValue;

use crate::error::{Mistake, Result};

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) value: Value,
    /// `None` for what comes from the command line.
    pub(crate) span: Option<Range<usize>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Integer(i128),
    Float(f64),
    Boolean(bool),
    Text(String),
    List(Vec<Node>),
    Table(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) key: String,
    key_span: Range<usize>,
    pub(crate) node: Node,
}

impl Entry {
    pub(crate) fn mistake(&self, message: impl Into<String>) -> Mistake {
        Mistake::new(Some(self.key_span.clone()), message)
    }
}

impl Node {
    pub(crate) fn new(parsed: &Spanned<DeValue>) -> Result<Self> {
        let span = Some(parsed.span());
        let refusal = |message| Mistake::new(span.clone(), message);
        let value = match parsed.get_ref() {
            DeValue::String(text) => Value::Text(text.to_string()),
            DeValue::Boolean(truth) => Value::Boolean(*truth),
            DeValue::Integer(digits) => Value::Integer(
                i128::from_str_radix(digits.as_str(), digits.radix())
                    .map_err(|_| refusal("this number is too large"))?,
            ),
            DeValue::Float(digits) => {
                Value::Float(digits.as_str().parse().map_err(|_| refusal("this is not a number"))?)
            }
            DeValue::Datetime(_) => return Err(refusal("a launch file has no use for a date")),
            DeValue::Array(items) => {
                Value::List(items.iter().map(Self::new).collect::<Result<_>>()?)
            }
            DeValue::Table(table) => {
                let entries = table.iter().map(|(key, value)| {
                    let node = Self::new(value)?;
                    Ok(Entry { key: key.get_ref().to_string(), key_span: key.span(), node })
                });
                let mut entries = entries.collect::<Result<Vec<_>>>()?;
                entries.sort_by_key(|entry| entry.key_span.start);
                Value::Table(entries)
            }
        };
        Ok(Self { value, span })
    }

    pub(crate) fn unwritten(value: Value) -> Self {
        Self { value, span: None }
    }

    pub(crate) fn mistake(&self, message: impl Into<String>) -> Mistake {
        Mistake::new(self.span.clone(), message)
    }

    pub(crate) fn is_not(&self, wanted: &str) -> Mistake {
        self.mistake(format!("expected {wanted}, not {}", self.kind()))
    }

    pub(crate) fn kind(&self) -> &'static str {
        match self.value {
            Value::Integer(_) => "a whole number",
            Value::Float(_) => "a floating-point number",
            Value::Boolean(_) => "true or false",
            Value::Text(_) => "a string",
            Value::List(_) => "a list",
            Value::Table(_) => "a table",
        }
    }

    pub(crate) fn text(&self) -> Result<&str> {
        match &self.value {
            Value::Text(text) => Ok(text),
            _ => Err(self.is_not("a string in quotes")),
        }
    }

    pub(crate) fn boolean(&self) -> Result<bool> {
        match self.value {
            Value::Boolean(truth) => Ok(truth),
            _ => Err(self.is_not("true or false")),
        }
    }

    /// The items of a list. Anything else is a list of one.
    pub(crate) fn items(&self) -> &[Self] {
        match &self.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub(crate) fn entries(&self) -> Result<&[Entry]> {
        match &self.value {
            Value::Table(entries) => Ok(entries),
            _ => Err(self.is_not("a table")),
        }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        let Value::Table(entries) = &self.value else { return None };
        entries.iter().find(|entry| entry.key == key).map(|entry| &entry.node)
    }

    /// The entries of the table under `key`, if there is one.
    pub(crate) fn entries_of(&self, key: &str) -> Result<&[Entry]> {
        self.get(key).map_or(Ok(&[]), Self::entries)
    }

    /// Checks that this is a table, of `what`, with no other keys than these.
    pub(crate) fn allow(&self, what: &str, keys: &[&str]) -> Result<()> {
        match self.entries()?.iter().find(|entry| !keys.contains(&entry.key.as_str())) {
            Some(entry @ Entry { key, .. }) => {
                Err(entry.mistake(format!("{what} has no key `{key}`")).suggest(key, "keys", keys))
            }
            None => Ok(()),
        }
    }

    /// The meaning of a string that is one of `choices`. OpenCL's own spelling will do: the same in
    /// capitals, after `prefix`.
    pub(crate) fn choice<T: Copy>(&self, prefix: &str, choices: &[(&str, T)]) -> Result<T> {
        let written = self.text()?;
        let word = match written.split_at_checked(prefix.len()) {
            Some((start, rest)) if start.eq_ignore_ascii_case(prefix) => rest,
            _ => written,
        };
        let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
        found.map(|&(_, meaning)| meaning).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
            self.mistake(format!("`{written}` is not known here")).suggest(word, "choices", &names)
        })
    }
}
