//! Tables for the questions that rules ask once for each finding, of which there may be thousands.

use std::cell::OnceCell;
use std::hash::Hash;

use clinic_sema::Id;
use clinic_sema::tree::{Binding, Declarator, Expr, ExprKind, Function, Tokens, Variable};
use clinic_syntax::{Symbol, TokenKind};
use rustc_hash::FxHashMap;

use super::Context;

/// Values by their keys, gathered when the first is asked for.
struct Table<K, V>(OnceCell<FxHashMap<K, Vec<V>>>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(OnceCell::new())
    }
}

impl<K: Eq + Hash, V> Table<K, V> {
    fn get<I: Iterator<Item = (K, V)>>(&self, key: K, pairs: impl FnOnce() -> I) -> &[V] {
        let table = self.0.get_or_init(|| {
            let mut table = FxHashMap::<_, Vec<_>>::default();
            pairs().for_each(|(key, value)| table.entry(key).or_default().push(value));
            table
        });
        table.get(&key).map_or(&[], Vec::as_slice)
    }
}

#[derive(Default)]
pub(super) struct Index {
    uses: Table<Id<Variable>, Id<Expr>>,
    calls: Table<Id<Function>, Id<Expr>>,
    conversions: Table<Id<Expr>, ()>,
    variables: Table<u32, Id<Variable>>,
    siblings: Table<Tokens, Id<Declarator>>,
    namesakes: Table<Symbol, Id<Declarator>>,
    bindings: Table<Symbol, Binding>,
    occurrences: Table<Symbol, u32>,
    /// From the name to the closing brace, in order.
    definitions: OnceCell<Vec<(Tokens, Id<Function>)>>,
}

impl<'a> Context<'a> {
    fn expressions_by<K>(
        &self,
        key: fn(ExprKind) -> Option<K>,
    ) -> impl Iterator<Item = (K, Id<Expr>)> {
        self.tree.expressions.entries().filter_map(move |(id, expr)| Some((key(expr.kind)?, id)))
    }

    fn with_names(&self, all: &[Id<Expr>]) -> Vec<(Id<Expr>, u32)> {
        all.iter().map(|&id| (id, self.first_word(self.expr(id).tokens))).collect()
    }

    /// The expressions that name `variable`, with the token of the name.
    pub(crate) fn uses(&self, variable: Id<Variable>) -> Vec<(Id<Expr>, u32)> {
        let named = |kind| if let ExprKind::Variable(used) = kind { Some(used) } else { None };
        self.with_names(self.index.uses.get(variable, || self.expressions_by(named)))
    }

    /// The calls of `function`, each with the token of its name.
    pub(crate) fn calls(&self, function: Id<Function>) -> Vec<(Id<Expr>, u32)> {
        let called = |kind| if let ExprKind::Call(callee, _) = kind { Some(callee) } else { None };
        self.with_names(self.index.calls.get(function, || self.expressions_by(called)))
    }

    /// Whether `expr` is converted implicitly, as an array is to a pointer.
    pub(crate) fn is_converted(&self, expr: Id<Expr>) -> bool {
        let inner = |kind| if let ExprKind::Convert(inner) = kind { Some(inner) } else { None };
        let all = || self.expressions_by(inner).map(|(inner, _)| (inner, ()));
        !self.index.conversions.get(expr, all).is_empty()
    }

    pub(super) fn variable_at(&self, name: u32) -> Option<Id<Variable>> {
        let all = || self.tree.variables.entries().map(|(id, it)| (it.name.token, id));
        self.index.variables.get(name, all).first().copied()
    }

    /// All the declarators of the declaration that `declarator` is in.
    pub(crate) fn siblings(&self, declarator: &Declarator) -> Vec<&'a Declarator> {
        let all = || self.tree.declarators.entries().map(|(id, it)| (it.specifiers, id));
        let siblings = self.index.siblings.get(declarator.specifiers, all);
        siblings.iter().map(|&id| &self.tree.declarators[id]).collect()
    }

    pub(crate) fn declarators_of(&self, name: Symbol) -> impl Iterator<Item = &'a Declarator> {
        let all = || self.tree.declarators.entries().map(|(id, it)| (it.name.symbol, id));
        self.index.namesakes.get(name, all).iter().map(|&id| &self.tree.declarators[id])
    }

    /// In the order of their tokens.
    pub(super) fn bindings_of(&self, name: Symbol) -> &[Binding] {
        self.index.bindings.get(name, || {
            let mut bindings = self.tree.bindings.clone();
            bindings.sort_by_key(|binding| binding.token);
            bindings.into_iter().map(|binding| (binding.symbol, binding))
        })
    }

    /// The tokens in `scope` that spell `name`.
    pub(crate) fn occurrences(&self, name: Symbol, scope: Tokens) -> &[u32] {
        let all = self.index.occurrences.get(name, || {
            let names = self.all_tokens().filter(|(_, token)| token.kind == TokenKind::Identifier);
            names.map(|(index, token)| (token.symbol, index))
        });
        let before = |end: u32| all.partition_point(|&index| index < end);
        &all[before(scope.start)..before(scope.end)]
    }

    /// The function whose parameters or body hold `token`.
    pub(crate) fn function_at(&self, token: u32) -> Option<Id<Function>> {
        let definitions = self.index.definitions.get_or_init(|| {
            let defined = self.tree.functions.entries().filter_map(|(id, function)| {
                let body = self.tree.statements[function.body?].tokens;
                Some((Tokens::from(function.name).to(body), id))
            });
            let mut definitions: Vec<_> = defined.collect();
            definitions.sort_by_key(|&(tokens, _)| tokens);
            definitions
        });
        let earlier = &definitions[..definitions.partition_point(|(it, _)| it.start < token)];
        earlier.last().filter(|(tokens, _)| token < tokens.end).map(|&(_, id)| id)
    }
}
