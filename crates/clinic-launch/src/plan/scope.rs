//! The names that a launch's expressions may use: the file's constants, then the program's macros.

use std::cell::RefCell;
use std::collections::HashMap;

use super::program::AnalysedProgram;
use super::{Plan, Variant};
use crate::Toolchain;
use crate::error::Result;
use crate::node::{Node, Value};
use crate::{Expression, LaunchFile, Number};

pub(super) struct Scope<'a> {
    pub(super) file: &'a LaunchFile,
    variant: &'a Variant,
    analysed: &'a AnalysedProgram,
    toolchain: &'a dyn Toolchain,
    /// `None` while a constant is being worked out.
    known: RefCell<HashMap<String, Option<i128>>>,
}

pub(crate) fn value_of(
    file: &LaunchFile,
    name: &str,
    plan: &Plan,
    variant: &Variant,
    toolchain: &dyn Toolchain,
) -> Option<i128> {
    plan.programs.iter().find_map(|program| {
        let analysed = AnalysedProgram::new(program.clone(), toolchain);
        Scope::new(file, variant, &analysed, toolchain).value_of(name, &file.root).ok()
    })
}

impl<'a> Scope<'a> {
    pub(super) fn new(
        file: &'a LaunchFile,
        variant: &'a Variant,
        analysed: &'a AnalysedProgram,
        toolchain: &'a dyn Toolchain,
    ) -> Self {
        Self { file, variant, analysed, toolchain, known: RefCell::default() }
    }

    /// A whole number, or an expression in a string.
    pub(super) fn integer(&self, node: &Node) -> Result<i128> {
        let text = match &node.value {
            Value::Integer(integer) => return Ok(*integer),
            // As in `1e6`.
            Value::Float(float) if float.fract() == 0.0 => return Ok(*float as i128),
            Value::Text(text) => text,
            _ => return Err(node.is_not("a whole number")),
        };
        self.evaluate(text, node).map(|(value, _)| value)
    }

    /// The expression's value, and whether that is a quotient without its remainder.
    pub(super) fn evaluate(&self, text: &str, node: &Node) -> Result<(i128, bool)> {
        let refusal = |reason| node.mistake(format!("cannot work out `{text}`: {reason}"));
        let expression = Expression::parse(text).map_err(refusal)?;
        let mut values = HashMap::new();
        for name in expression.names() {
            values.insert(name, self.value_of(name, node)?);
        }
        let value_of = &mut |name: &str| values.get(name).copied();
        Ok((expression.evaluate(value_of).map_err(refusal)?, expression.is_truncated(value_of)))
    }

    pub(super) fn number(&self, node: &Node) -> Result<Number> {
        match &node.value {
            Value::Float(float) => Ok(Number::Float(*float)),
            Value::Boolean(truth) => Ok(Number::Integer((*truth).into())),
            Value::Text(text)
                if text.contains(['.', 'e', 'E'])
                    && let Ok(float) = text.trim_end_matches('f').parse() =>
            {
                Ok(Number::Float(float))
            }
            Value::Integer(_) | Value::Text(_) => self.integer(node).map(Number::Integer),
            _ => Err(node.is_not("a number")),
        }
    }

    /// An integer that is `least` or more.
    pub(super) fn size(&self, node: &Node, least: usize) -> Result<usize> {
        match self.integer(node)? {
            size if size < least as i128 => {
                Err(node.mistake(format!("this is {size}, and must be at least {least}")))
            }
            size => size.try_into().map_err(|_| node.mistake(format!("{size} is too large"))),
        }
    }

    fn value_of(&self, name: &str, user: &Node) -> Result<i128> {
        if let Some(known) = self.known.borrow().get(name) {
            return known.ok_or_else(|| user.mistake(format!("`{name}` is defined by itself")));
        }
        self.known.borrow_mut().insert(name.to_owned(), None);
        let root = &self.file.root;
        let given = self.variant.defines.iter().rfind(|(given, _)| given == name);
        let value = match (root.get("constants").and_then(|it| it.get(name)), given) {
            (Some(_), Some((_, text))) => {
                self.integer(&Node::unwritten(Value::Text(text.clone())))?
            }
            (Some(constant), None) => self.integer(constant)?,
            (None, _) => self.analysed.value_of(name, self.toolchain).ok_or_else(|| {
                let tables = ["constants", "defines"].map(|key| root.entries_of(key).ok());
                let names: Vec<_> =
                    tables.iter().flatten().copied().flatten().map(|it| &*it.key).collect();
                user.mistake(format!("`{name}` is no constant, nor a macro that is a whole number"))
                    .help(format!("give it a value under [constants], as in `{name} = 1024`"))
                    .suggest(name, "file's names", &names)
            })?,
        };
        self.known.borrow_mut().insert(name.to_owned(), Some(value));
        Ok(value)
    }
}
