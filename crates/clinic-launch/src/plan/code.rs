//! A digest of a program as its compiler sees it: after preprocessing, and without the functions and
//! variables that a launch cannot reach. Macros that leave it as it is have no effect.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use clinic_sema::Unit;
use clinic_sema::tree::Storage;
use clinic_syntax::{Interner, Options, PragmaKind, TokenKind};

#[derive(Default)]
pub(super) struct Code {
    /// A hash of the flags, the number of errors, and all tokens outside the items.
    common: DefaultHasher,
    /// The functions, and the variables at program scope. By name, so overloads are one.
    items: HashMap<String, Item>,
}

#[derive(Default)]
struct Item {
    text: DefaultHasher,
    /// The identifiers that it uses.
    mentions: BTreeSet<String>,
}

impl Code {
    pub(super) fn add(&mut self, unit: &Unit, options: &str, symbols: &Interner) {
        let Unit { source, tree, problems, .. } = unit;
        Options::parse(options).flags.iter().for_each(|flag| flag.text.hash(&mut self.common));
        problems.iter().filter(|it| it.diagnostic.is_error()).count().hash(&mut self.common);

        let mut owners = vec![None; source.tokens.len()];
        for variable in tree.variables.iter().filter(|it| it.storage == Storage::Static) {
            let Some(value) = variable.initializer.map(|it| tree.expressions[it].tokens) else {
                continue;
            };
            let tokens = value.start as usize..value.end as usize;
            owners.get_mut(tokens).unwrap_or_default().fill(Some(variable.name.symbol));
        }
        for function in tree.functions.iter() {
            let Some(body) = function.body else { continue };
            let before = source.tokens[..function.name.token as usize].iter().rposition(|token| {
                matches!(token.kind, TokenKind::Semicolon | TokenKind::CloseBrace)
            });
            let tokens = before.map_or(0, |it| it + 1)..tree.statements[body].tokens.end as usize;
            owners.get_mut(tokens).unwrap_or_default().fill(Some(function.name.symbol));
        }
        // A loop's pragma affects only its own function. Any other may affect the rest of the
        // program.
        let (of_loops, lasting): (Vec<_>, Vec<_>) =
            source.pragmas.iter().partition(|it| it.kind == PragmaKind::Loop);
        lasting.iter().for_each(|pragma| pragma.text.hash(&mut self.common));
        let (mut pragmas, mut index) = (of_loops.into_iter().peekable(), 0);
        for run in owners.chunk_by(|a, b| a == b) {
            let mut between = BTreeSet::new();
            let (text, mentions) = match run[0] {
                Some(name) => {
                    let item = self.items.entry(symbols[name].to_owned()).or_default();
                    (&mut item.text, &mut item.mentions)
                }
                None => (&mut self.common, &mut between),
            };
            for (offset, token) in source.tokens[index..][..run.len()].iter().enumerate() {
                while let Some(pragma) = pragmas.next_if(|it| it.before <= index + offset) {
                    pragma.text.hash(text);
                }
                token.spelling(symbols).hash(text);
                if token.kind == TokenKind::Identifier
                    && !mentions.contains(token.spelling(symbols))
                {
                    mentions.insert(token.spelling(symbols).to_owned());
                }
            }
            index += run.len();
        }
    }

    pub(super) fn digest<'a>(&'a self, kernels: impl Iterator<Item = &'a str>) -> u64 {
        let (mut reached, mut waiting) = (BTreeMap::new(), Vec::from_iter(kernels));
        while let Some(name) = waiting.pop() {
            if let Some(item) = self.items.get(name)
                && reached.insert(name, item.text.finish()).is_none()
            {
                waiting.extend(item.mentions.iter().map(String::as_str));
            }
        }
        let mut hasher = self.common.clone();
        reached.hash(&mut hasher);
        hasher.finish()
    }
}
