//! Tables that lead backwards through the tree: from a declaration to its uses, from a function to
//! its callers, from an operand to its parent. They cover the nodes that an error has cut off, too.

use std::cell::OnceCell;
use std::hash::Hash;

use clinic_sema::Id;
use clinic_sema::tree::{
    Binding, Declarator, Expr, ExprKind, Function, Name, StmtKind, Tokens, Tree, Variable,
};
use clinic_syntax::{Symbol, TokenKind};
use rustc_hash::FxHashMap;

use super::{Census, ProgramView};

/// Values by their keys, gathered when the first is asked for.
pub(super) struct Table<K, V>(OnceCell<FxHashMap<K, Vec<V>>>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(OnceCell::new())
    }
}

impl<K: Eq + Hash, V> Table<K, V> {
    pub(super) fn get<I: Iterator<Item = (K, V)>>(
        &self,
        key: K,
        pairs: impl FnOnce() -> I,
    ) -> &[V] {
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
    census: OnceCell<Census>,
    pub(super) writes: Table<Id<Variable>, Id<Expr>>,
    pub(super) escaped: OnceCell<Vec<bool>>,
    parents: OnceCell<Vec<Option<Id<Expr>>>>,
    discarded: OnceCell<Vec<bool>>,
    /// By the token of the name.
    declarators: OnceCell<FxHashMap<u32, Id<Declarator>>>,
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

impl<'a> ProgramView<'a> {
    pub fn census(&self) -> &Census {
        self.index.census.get_or_init(|| Census::take(self))
    }

    fn expressions_by<K>(
        &self,
        key: impl Fn(ExprKind) -> Option<K>,
    ) -> impl Iterator<Item = (K, Id<Expr>)> {
        self.tree.expressions.entries().filter_map(move |(id, expr)| Some((key(expr.kind)?, id)))
    }

    fn with_names(&self, all: &[Id<Expr>]) -> Vec<(Id<Expr>, u32)> {
        all.iter().map(|&id| (id, self.first_word(self.expr(id).tokens))).collect()
    }

    /// The expressions that name `variable`, with the token of the name.
    pub fn uses(&self, variable: Id<Variable>) -> Vec<(Id<Expr>, u32)> {
        let named = |kind| if let ExprKind::Variable(used) = kind { Some(used) } else { None };
        self.with_names(self.index.uses.get(variable, || self.expressions_by(named)))
    }

    pub fn call_sites(&self, function: Id<Function>) -> &[Id<Expr>] {
        self.index
            .calls
            .get(function, || self.census().calls.iter().map(|&(call, callee)| (callee, call)))
    }

    /// The same, each with the token of its name.
    pub fn calls(&self, function: Id<Function>) -> Vec<(Id<Expr>, u32)> {
        self.with_names(self.call_sites(function))
    }

    /// The calls of built-in functions, each with the name and its token.
    pub fn builtin_calls(&self) -> impl Iterator<Item = (Id<Expr>, &'a str, u32)> {
        self.census().builtin_calls.iter().filter_map(|&id| match self.expr(id) {
            Expr { kind: ExprKind::BuiltinCall(name, _), tokens, .. } => {
                Some((id, self.name(name), self.first_word(tokens)))
            }
            _ => None,
        })
    }

    /// The functions that hold one of the tokens `users`, and their callers up to the kernels.
    pub fn leading_to(&self, users: &[u32]) -> Vec<Id<Function>> {
        let (mut functions, mut open) = (Vec::new(), users.to_vec());
        while let Some(user) = open.pop() {
            let new = self.function_at(user).filter(|function| !functions.contains(function));
            functions.extend(new);
            if let Some(helper) = new.filter(|&function| !self.tree.functions[function].is_kernel) {
                open.extend(self.calls(helper).into_iter().map(|(_, name)| name));
            }
        }
        functions
    }

    /// The expression that has `expr` as an operand. An operation that failed has none.
    pub fn parent(&self, expr: Id<Expr>) -> Option<Id<Expr>> {
        let all = || {
            let mut parents = vec![None; self.tree.expressions.iter().len()];
            for (id, _) in self.tree.expressions.entries() {
                self.tree
                    .operands(id)
                    .iter()
                    .for_each(|operand| parents[operand.index()] = Some(id));
            }
            parents
        };
        self.index.parents.get_or_init(all)[expr.index()]
    }

    /// Whether `expr` is evaluated for its effects alone.
    pub fn is_discarded(&self, expr: Id<Expr>) -> bool {
        self.index.discarded.get_or_init(|| discarded(self.tree, self.census()))[expr.index()]
    }

    /// Whether `expr` is converted implicitly, as an array is to a pointer.
    pub fn is_converted(&self, expr: Id<Expr>) -> bool {
        let inner = |kind| if let ExprKind::Convert(inner) = kind { Some(inner) } else { None };
        let all = || self.expressions_by(inner).map(|(inner, _)| (inner, ()));
        !self.index.conversions.get(expr, all).is_empty()
    }

    pub fn variable_at(&self, name: u32) -> Option<Id<Variable>> {
        let all = || self.tree.variables.entries().map(|(id, it)| (it.name.token, id));
        self.index.variables.get(name, all).first().copied()
    }

    pub fn variable_named(&self, name: Name) -> Option<(Id<Variable>, &'a Variable)> {
        self.variable_at(name.token).map(|id| (id, self.variable(id)))
    }

    pub fn declarator(&self, name: Name) -> Option<&'a Declarator> {
        self.declarator_at(name.token)
    }

    pub fn declarator_at(&self, name: u32) -> Option<&'a Declarator> {
        let all = || self.tree.declarators.entries().map(|(id, it)| (it.name.token, id)).collect();
        self.index.declarators.get_or_init(all).get(&name).map(|&id| &self.tree.declarators[id])
    }

    /// All the declarators of the declaration that `declarator` is in.
    pub fn siblings(&self, declarator: &Declarator) -> Vec<&'a Declarator> {
        let all = || self.tree.declarators.entries().map(|(id, it)| (it.specifiers, id));
        let siblings = self.index.siblings.get(declarator.specifiers, all);
        siblings.iter().map(|&id| &self.tree.declarators[id]).collect()
    }

    pub fn declarators_of(&self, name: Symbol) -> impl Iterator<Item = &'a Declarator> {
        let all = || self.tree.declarators.entries().map(|(id, it)| (it.name.symbol, id));
        self.index.namesakes.get(name, all).iter().map(|&id| &self.tree.declarators[id])
    }

    /// In the order of their tokens.
    pub fn bindings_of(&self, name: Symbol) -> &[Binding] {
        self.index.bindings.get(name, || {
            let mut bindings = self.tree.bindings.clone();
            bindings.sort_by_key(|binding| binding.token);
            bindings.into_iter().map(|binding| (binding.symbol, binding))
        })
    }

    /// The tokens in `scope` that spell `name`.
    pub fn occurrences(&self, name: Symbol, scope: Tokens) -> &[u32] {
        let all = self.index.occurrences.get(name, || {
            let names = self.all_tokens().filter(|(_, token)| token.kind == TokenKind::Identifier);
            names.map(|(index, token)| (token.symbol, index))
        });
        let before = |end: u32| all.partition_point(|&index| index < end);
        &all[before(scope.start)..before(scope.end)]
    }

    /// The function whose parameters or body hold `token`.
    pub fn function_at(&self, token: u32) -> Option<Id<Function>> {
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

/// By the index of the expression.
fn discarded(tree: &Tree, census: &Census) -> Vec<bool> {
    let mut discarded = vec![false; tree.expressions.iter().len()];
    for statement in tree.statements.iter() {
        if let StmtKind::Expr(expr) | StmtKind::For { step: Some(expr), .. } = statement.kind {
            discarded[expr.index()] = true;
        }
    }
    for &id in census.sequences.iter().rev() {
        match tree.expressions[id].kind {
            ExprKind::Binary(_, left, right) => {
                discarded[left.index()] = true;
                discarded[right.index()] |= discarded[id.index()];
            }
            // Its last statement gives its value.
            ExprKind::Statements(body) => {
                if let StmtKind::Compound(items) = tree.statements[body].kind
                    && let Some(&last) = tree.statement_lists[items].last()
                    && let StmtKind::Expr(value) = tree.statements[last].kind
                {
                    discarded[value.index()] = false;
                }
            }
            _ => {}
        }
    }
    discarded
}
