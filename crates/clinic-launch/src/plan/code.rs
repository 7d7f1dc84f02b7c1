//! A digest of a program as its compiler sees it: after preprocessing, and without the functions that
//! a launch cannot reach. Macros that leave it as it is have no effect.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use clinic_sema::Unit;
use clinic_syntax::{Interner, Options, PragmaKind, TokenKind};

#[derive(Default)]
pub(super) struct Code {
    /// Of the flags, the errors, and all that lies between functions.
    common: DefaultHasher,
    /// By name, so overloads are one.
    functions: HashMap<String, Function>,
}

#[derive(Default)]
struct Function {
    text: DefaultHasher,
    /// Each word that stands before a parenthesis.
    callees: BTreeSet<String>,
}

impl Code {
    pub(super) fn add(&mut self, unit: &Unit, options: &str, symbols: &Interner) {
        let Unit { source, tree, problems, .. } = unit;
        Options::parse(options).flags.iter().for_each(|flag| flag.text.hash(&mut self.common));
        problems.iter().filter(|it| it.diagnostic.is_error()).count().hash(&mut self.common);

        let mut owners = vec![None; source.tokens.len()];
        for function in tree.functions.iter() {
            let Some(body) = function.body else { continue };
            let before = source.tokens[..function.name.token as usize].iter().rposition(|token| {
                matches!(token.kind, TokenKind::Semicolon | TokenKind::CloseBrace)
            });
            let tokens = before.map_or(0, |it| it + 1)..tree.statements[body].tokens.end as usize;
            owners.get_mut(tokens).unwrap_or_default().fill(Some(function.name.symbol));
        }
        // Only a loop's pragma ends with the function that it stands in.
        let (of_loops, lasting): (Vec<_>, Vec<_>) =
            source.pragmas.iter().partition(|it| it.kind == PragmaKind::Loop);
        lasting.iter().for_each(|pragma| pragma.text.hash(&mut self.common));
        let (mut pragmas, mut index) = (of_loops.into_iter().peekable(), 0);
        for run in owners.chunk_by(|a, b| a == b) {
            let mut between = BTreeSet::new();
            let (text, callees) = match run[0] {
                Some(name) => {
                    let function = self.functions.entry(symbols[name].to_owned()).or_default();
                    (&mut function.text, &mut function.callees)
                }
                None => (&mut self.common, &mut between),
            };
            for (offset, token) in source.tokens[index..][..run.len()].iter().enumerate() {
                while let Some(pragma) = pragmas.next_if(|it| it.before <= index + offset) {
                    pragma.text.hash(text);
                }
                token.spelling(symbols).hash(text);
                let next = source.tokens.get(index + offset + 1);
                if next.is_some_and(|next| next.kind == TokenKind::OpenParen) {
                    callees.insert(token.spelling(symbols).to_owned());
                }
            }
            index += run.len();
        }
    }

    pub(super) fn digest<'a>(&'a self, kernels: impl Iterator<Item = &'a str>) -> u64 {
        let (mut reached, mut waiting) = (BTreeMap::new(), Vec::from_iter(kernels));
        while let Some(name) = waiting.pop() {
            if let Some(function) = self.functions.get(name)
                && reached.insert(name, function.text.finish()).is_none()
            {
                waiting.extend(function.callees.iter().map(String::as_str));
            }
        }
        let mut hasher = self.common.clone();
        reached.hash(&mut hasher);
        hasher.finish()
    }
}
