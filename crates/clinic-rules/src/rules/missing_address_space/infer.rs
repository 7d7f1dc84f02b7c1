//! Finds which pointers must share an address space, by unification.
//!
//! Each level of pointer in a declarator is a node. Functions are taken from the callees up, and each
//! call gets its own copy of what the callee demands of its parameters and result, so that calls with
//! different spaces do not meet.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Function, Name, Role, StmtKind, Storage, Tokens};
use clinic_sema::types::{Space, TagKind, Type, TypeKind};
use clinic_syntax::{Symbol, TokenKind, limits};
use rustc_hash::FxHashMap;

use super::levels::{pointees, spaces};
use crate::context::Context;
use crate::variability::{Aspect, Variation};

pub(super) type Node = usize;

#[derive(Clone, Copy, Default)]
struct Class {
    parent: Option<Node>,
    space: Option<Space>,
    /// The class has conflicting address spaces.
    is_torn: bool,
    /// It holds a member or a variable at program scope, so it is the same for every call.
    is_shared: bool,
}

/// The space in which an expression's object lives, then the space of what it points to at each level.
type Term = Vec<Node>;

/// One call, and the spaces that it gives its callee's [`Inference::interface`].
pub(super) struct Call {
    pub(super) name: u32,
    pub(super) caller: Option<Id<Function>>,
    pub(super) callee: Id<Function>,
    pub(super) interface: Vec<Node>,
}

pub(super) struct Inference<'a> {
    context: &'a Context<'a>,
    classes: Vec<Class>,
    /// The levels of each declarator, by the token of its name.
    pub(super) levels: FxHashMap<u32, Vec<Node>>,
    terms: FxHashMap<Id<Expr>, Term>,
    expressions: FxHashMap<Option<Id<Function>>, Vec<Id<Expr>>>,
    pub(super) calls: Vec<Call>,
    /// The functions, each after those that it calls.
    pub(super) order: Vec<Id<Function>>,
    /// What a pointer without a space points into.
    pub(super) default: Space,
    /// Why a class may have another space in another build, by its root.
    variations: FxHashMap<Node, Variation>,
    /// A pointer without a space is made from a number that may be any space's address.
    pub(super) has_untraced_address: bool,
    /// Spaces are told apart even where a generic pointer could hold them all.
    is_strict: bool,
}

impl<'a> Inference<'a> {
    pub(super) fn new(context: &'a Context<'a>) -> Self {
        let mut pointers = context
            .tree
            .declarators
            .iter()
            .filter_map(|declarator| context.types.pointee(declarator.ty));
        let default = if pointers.any(|pointee| pointee.space() == Some(Space::Generic)) {
            Space::Generic
        } else {
            Space::Private
        };
        let mut bodies: Vec<_> = context
            .tree
            .functions
            .entries()
            .filter_map(|(id, _)| Some((context.definition(id)?, id)))
            .collect();
        bodies.sort_by_key(|&(tokens, _)| tokens);
        let mut expressions = FxHashMap::<_, Vec<_>>::default();
        for (id, expr) in context.tree.expressions.entries() {
            let before = bodies
                [..bodies.partition_point(|(tokens, _)| tokens.start <= expr.tokens.start)]
                .last();
            let function =
                before.filter(|(tokens, _)| tokens.contains(expr.tokens.start)).map(|&(_, id)| id);
            expressions.entry(function).or_default().push(id);
        }
        let mut inference = Self {
            context,
            classes: Vec::new(),
            levels: FxHashMap::default(),
            terms: FxHashMap::default(),
            expressions,
            calls: Vec::new(),
            order: Vec::new(),
            default,
            variations: FxHashMap::default(),
            has_untraced_address: false,
            is_strict: context
                .unit
                .problems
                .iter()
                .any(|problem| super::wants_a_space(context, problem)),
        };
        inference.follow(None);
        bodies.iter().for_each(|&(_, id)| inference.follow(Some(id)));
        inference
    }

    fn root(&self, node: Node) -> Node {
        std::iter::successors(Some(node), |&node| self.classes[node].parent).last().unwrap_or(node)
    }

    /// `None` if nothing demands a space, or two things demand different ones.
    pub(super) fn space(&self, node: Node) -> Option<Space> {
        let class = self.classes[self.root(node)];
        class.space.filter(|_| !class.is_torn)
    }

    pub(super) fn variation(&self, node: Node) -> Option<Variation> {
        self.variations.get(&self.root(node)).cloned()
    }

    pub(super) fn variation_of_calls(&self, callee: Id<Function>) -> Option<Variation> {
        let calls = self.calls.iter().filter(|call| call.callee == callee);
        calls.flat_map(|call| &call.interface).find_map(|&node| self.variation(node))
    }

    pub(super) fn vary(&mut self, node: Node, variation: Option<Variation>) {
        if let Some(variation) = variation {
            self.variations.entry(self.root(node)).or_insert(variation);
        }
    }

    pub(super) fn node(&mut self, space: Option<Space>) -> Node {
        let is_kept = |space| self.is_strict && matches!(space, Space::Global | Space::Local);
        let is_default = |space| self.default.contains(space) && !is_kept(space);
        let space = space.map(|space| if is_default(space) { self.default } else { space });
        self.classes.push(Class { space, ..Class::default() });
        self.classes.len() - 1
    }

    pub(super) fn unite(&mut self, this: Node, that: Node) {
        // The older root stays, which keeps the paths short.
        let (this, that) = (self.root(this), self.root(that));
        let (kept, merged) = (this.min(that), this.max(that));
        if kept != merged {
            let (old, other) = (self.classes[kept], self.classes[merged]);
            let differ = old.space.zip(other.space).is_some_and(|(this, that)| this != that);
            let (is_torn, is_shared) =
                (differ || old.is_torn || other.is_torn, old.is_shared || other.is_shared);
            self.classes[kept] =
                Class { parent: None, space: old.space.or(other.space), is_torn, is_shared };
            self.classes[merged].parent = Some(kept);
            let variation = self.variations.remove(&merged);
            self.vary(kept, variation);
        }
    }

    fn unite_all(&mut self, these: &[Node], those: &[Node]) {
        these.iter().zip(those).for_each(|(&this, &that)| self.unite(this, that));
    }

    /// The nodes of the pointers in a type, whose spaces are as it says.
    fn fixed(&mut self, ty: Type) -> Vec<Node> {
        pointees(self.context, ty).into_iter().map(|pointee| self.node(pointee.space())).collect()
    }

    fn declared(&mut self, name: Name) -> Vec<Node> {
        let context = self.context;
        let Some(declarator) = context.declarator(name) else { return Vec::new() };
        if let Some(levels) = self.levels.get(&name.token) {
            return levels.clone();
        }
        let is_of_one_call = declarator.role != Role::Object
            || declarator.parameters.is_some()
            || context
                .variable_named(name)
                .is_some_and(|(_, variable)| variable.storage == Storage::Automatic);
        let spaces = spaces(context, declarator);
        let levels: Vec<_> = spaces.into_iter().map(|space| self.node(space)).collect();
        levels.iter().for_each(|&level| self.classes[level].is_shared = !is_of_one_call);
        self.levels.insert(name.token, levels.clone());
        levels
    }

    /// The levels of a function's result, and then those of each parameter.
    pub(super) fn interface(&mut self, function: Id<Function>) -> Vec<Vec<Node>> {
        let (tree, function) = (self.context.tree, &self.context.tree.functions[function]);
        let parameters = tree.variable_lists[function.parameters]
            .iter()
            .map(|&parameter| tree.variables[parameter].name);
        [function.name].into_iter().chain(parameters).map(|name| self.declared(name)).collect()
    }

    fn pointed(&self, expr: Id<Expr>) -> Vec<Node> {
        self.terms.get(&expr).map(|term| term[1..].to_vec()).unwrap_or_default()
    }

    /// Adds the constraints of a function, or with `None` those of the program scope.
    fn follow(&mut self, function: Option<Id<Function>>) {
        let (context, tree) = (self.context, self.context.tree);
        let Some(expressions) = self.expressions.remove(&function) else {
            return self.order.extend(function.filter(|id| !self.order.contains(id)));
        };
        // Operands come before their users in the arena.
        for expr in expressions {
            let term = self.term(expr, function);
            self.terms.insert(expr, term);
        }
        let body = function.and_then(|function| context.definition(function));
        let is_own = |token| {
            body.map_or_else(
                || context.function_at(token).is_none(),
                |body: Tokens| body.contains(token),
            )
        };
        for variable in tree.variables.iter().filter(|variable| {
            !pointees(context, variable.ty).is_empty() && is_own(variable.name.token)
        }) {
            let levels = self.declared(variable.name);
            variable
                .initializer
                .into_iter()
                .for_each(|value| self.unite_all(&levels, &self.pointed(value)));
        }
        let Some(function) = function else { return };
        let result = self.declared(tree.functions[function].name);
        for statement in tree
            .statements
            .iter()
            .filter(|statement| !result.is_empty() && is_own(statement.tokens.start))
        {
            if let StmtKind::Return(Some(value)) = statement.kind {
                self.unite_all(&result, &self.pointed(value));
            }
        }
        self.order.retain(|&other| other != function);
        self.order.push(function);
    }

    fn term(&mut self, expr: Id<Expr>, function: Option<Id<Function>>) -> Term {
        let (context, types) = (self.context, self.context.types);
        let Expr { kind, ty, .. } = context.expr(expr);
        let whole = |this: &Self, inner| this.terms.get(&inner).cloned().unwrap_or_default();
        let is_pointer = |operand| types.pointee(context.expr(operand).ty).is_some();
        let (home, levels) = match kind {
            ExprKind::Variable(variable) => {
                (self.node(ty.space()), self.declared(context.tree.variables[variable].name))
            }
            ExprKind::Dereference(pointer) | ExprKind::Index { base: pointer, .. }
                if is_pointer(pointer) =>
            {
                match self.pointed(pointer)[..] {
                    [home, ref levels @ ..] => (home, levels.to_vec()),
                    [] => (self.node(None), Vec::new()),
                }
            }
            ExprKind::Member { record, name } => {
                let home = whole(self, record).first().copied().unwrap_or_else(|| self.node(None));
                let field = field(context, context.expr(record).ty, name);
                let levels = field.map(|field| self.declared(field)).unwrap_or_default();
                for other in overlaid(context, context.expr(record).ty) {
                    let others = self.declared(other);
                    if let Some((&this, &that)) = levels.first().zip(others.first())
                        && [field, Some(other)].into_iter().flatten().all(|it| is_bare(context, it))
                    {
                        self.unite(this, that);
                    }
                }
                (home, levels)
            }
            ExprKind::AddressOf(object) => (self.node(None), whole(self, object)),
            ExprKind::Convert(array) if types.element(context.expr(array).ty).is_some() => {
                (self.node(None), whole(self, array))
            }
            ExprKind::CompoundLiteral(values) => (self.node(ty.space()), self.pointed(values)),
            ExprKind::String => (self.node(ty.space()), Vec::new()),
            _ => (self.node(None), self.levels_of_value(expr, function)),
        };
        let term = [vec![home], levels].concat();
        self.note_variation(expr, &term);
        term
    }

    /// Marks the spaces that `expr` takes from text which other builds may have otherwise.
    fn note_variation(&mut self, expr: Id<Expr>, term: &Term) {
        let (context, Expr { kind, tokens, .. }) = (self.context, self.context.expr(expr));
        let of_name = |name: u32| context.variation(name.into(), Aspect::Space);
        let (nodes, variation) = match kind {
            ExprKind::Variable(_) => (&term[..], of_name(context.first_word(tokens))),
            _ if term.len() == 1 => return,
            ExprKind::Member { .. } => {
                (&term[1..], of_name(context.without_parentheses(tokens).end - 1))
            }
            ExprKind::Call(..) => (&term[1..], of_name(context.first_word(tokens))),
            ExprKind::Cast(_) => {
                let declarator = context.cast_declarator(expr);
                (
                    &term[1..],
                    declarator.and_then(|it| context.declared_variation(it, Aspect::Space)),
                )
            }
            _ => return,
        };
        nodes.iter().for_each(|&node| self.vary(node, variation.clone()));
    }

    /// The levels of the pointer whose address the number `expr` is computed from.
    fn behind_number(&self, expr: Id<Expr>) -> Option<Vec<Node>> {
        let pointers =
            self.context.parts(expr).filter_map(|part| match self.context.expr(part).kind {
                ExprKind::Cast(inner) if self.pointed(part).is_empty() => Some(self.pointed(inner)),
                _ => None,
            });
        let mut pointers = pointers.filter(|levels| !levels.is_empty());
        pointers.next().filter(|_| pointers.next().is_none())
    }

    fn levels_of_value(&mut self, expr: Id<Expr>, function: Option<Id<Function>>) -> Vec<Node> {
        let (context, types) = (self.context, self.context.types);
        let Expr { kind, ty, tokens } = context.expr(expr);
        match kind {
            ExprKind::Convert(inner)
            | ExprKind::Step { object: inner, .. }
            | ExprKind::Binary(TokenKind::Comma, _, inner) => self.pointed(inner),
            // `(void *)0` is a null pointer into any space.
            ExprKind::Cast(inner)
                if types.pointee(ty).is_some_and(Type::is_void)
                    && self.pointed(inner).is_empty()
                    && context.constant(inner).is_some() =>
            {
                Vec::new()
            }
            ExprKind::Cast(inner) => {
                let levels = context
                    .cast_declarator(expr)
                    .map(|declarator| self.declared(declarator.name))
                    .unwrap_or_default();
                self.unite_all(&levels, &self.pointed(inner));
                let is_of_number =
                    types.is_integer(context.expr(inner).ty) && context.constant(inner).is_none();
                if let Some(&outer) =
                    levels.first().filter(|&&it| is_of_number && self.space(it).is_none())
                {
                    match self.behind_number(inner) {
                        Some(source) => self.unite(outer, source[0]),
                        None => self.has_untraced_address = true,
                    }
                }
                levels
            }
            ExprKind::Assign(_, left, right)
            | ExprKind::Binary(_, left, right)
            | ExprKind::Conditional { then: left, otherwise: right, .. } => {
                let (these, those) = (self.pointed(left), self.pointed(right));
                if !matches!(kind, ExprKind::Binary(TokenKind::AmpAmp | TokenKind::PipePipe, ..)) {
                    self.unite_all(&these, &those);
                }
                if types.pointee(ty).is_none() {
                    Vec::new()
                } else if these.is_empty() {
                    those
                } else {
                    these
                }
            }
            ExprKind::Call(callee, arguments) => {
                limits::with_stack(|| self.follow(Some(callee)));
                let interface = self.instance(callee);
                for (parameter, &argument) in
                    interface[1..].iter().zip(&context.tree.expression_lists[arguments])
                {
                    self.unite_all(parameter, &self.pointed(argument));
                }
                self.calls.push(Call {
                    name: context.first_word(tokens),
                    caller: function,
                    callee,
                    interface: interface.concat(),
                });
                interface[0].clone()
            }
            ExprKind::Initializer(values) => {
                self.initializer(ty, &context.tree.expression_lists[values])
            }
            ExprKind::Statements(block) => {
                let statements = &context.tree.statements;
                let StmtKind::Compound(items) = statements[block].kind else { return Vec::new() };
                match context.tree.statement_lists[items].last().map(|&last| statements[last].kind)
                {
                    Some(StmtKind::Expr(value)) => self.pointed(value),
                    _ => Vec::new(),
                }
            }
            _ => self.fixed(ty),
        }
    }

    /// A copy of the callee's interface, whose nodes are related as the callee's own are.
    fn instance(&mut self, callee: Id<Function>) -> Vec<Vec<Node>> {
        let mut interface = self.interface(callee);
        let mut copies = FxHashMap::default();
        for node in interface.iter_mut().flatten() {
            let root = self.root(*node);
            let class = self.classes[root];
            *node = if class.is_shared {
                root
            } else {
                *copies
                    .entry(root)
                    .or_insert_with(|| self.node(class.space.filter(|_| !class.is_torn)))
            };
        }
        interface
    }

    /// The levels of an array's elements. A structure's values go to its members.
    fn initializer(&mut self, ty: Type, values: &[Id<Expr>]) -> Vec<Node> {
        let context = self.context;
        let levels: Vec<_> = pointees(context, ty).iter().map(|_| self.node(None)).collect();
        let mut position = 0;
        for &value in values {
            let (given, start) = (self.pointed(value), context.expr(value).tokens.start);
            self.unite_all(&levels, &given);
            let TypeKind::Record(tag) = context.types.kind(ty) else { continue };
            let fields = &context.types.tags[tag].fields;
            if context.token(start - 1).kind == TokenKind::Equal {
                position = fields
                    .iter()
                    .position(|field| field.name.symbol == context.token(start - 2).symbol)
                    .unwrap_or(position);
            }
            if let Some(field) = fields.get(position) {
                let member = self.declared(field.name);
                self.unite_all(&member, &given);
            }
            position += 1;
        }
        levels
    }
}

/// The declared name of a member of `record`, which may be in an anonymous one.
fn field(context: &Context, record: Type, name: Symbol) -> Option<Name> {
    let TypeKind::Record(tag) = context.types.kind(record) else { return None };
    context.types.tags[tag].fields.iter().find_map(|member| match member.name.symbol {
        own if own == name => Some(member.name),
        Symbol::EMPTY => field(context, member.ty, name),
        _ => None,
    })
}

/// The members of a union, each of which may be read after another is written.
fn overlaid(context: &Context, record: Type) -> Vec<Name> {
    let TypeKind::Record(tag) = context.types.kind(record) else { return Vec::new() };
    let tag = &context.types.tags[tag];
    tag.fields.iter().filter(|_| tag.kind == TagKind::Union).map(|field| field.name).collect()
}

fn is_bare(context: &Context, pointer: Name) -> bool {
    context.declarator(pointer).is_some_and(|it| spaces(context, it).first() == Some(&None))
}
