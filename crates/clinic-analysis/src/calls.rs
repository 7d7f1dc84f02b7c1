//! The call graph: which functions can run, and what each one calls.

use std::cell::OnceCell;

use clinic_sema::Id;
use clinic_sema::builtins::Effect;
use clinic_sema::tree::{Expr, ExprKind, Function, Stmt, StmtKind};
use clinic_sema::types::Space;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::accesses::{MemoryAccess, is_shared};
use crate::program::{Key, Node, ProgramView, key, space};

pub struct Calls<'a> {
    /// The functions that are defined here and can be reached, in the order of the source.
    pub bodies: Vec<Body<'a>>,
    indices: FxHashMap<Key, usize>,
    is_linked: bool,
}

pub struct Body<'a> {
    pub function: &'a Function,
    /// All that is evaluated in the function, outer nodes first.
    pub nodes: Vec<Node>,
    /// Its calls, of the program's functions and of built-in ones, in the order of the nodes.
    pub calls: Vec<Id<Expr>>,
    pub callees: Vec<&'a Function>,
    pub effects: Vec<Effect>,
    /// What the front end did not look into, so that the function cannot be checked.
    pub opaque: Option<Id<Expr>>,
    /// Its first `goto`.
    pub goto: Option<Id<Stmt>>,
    /// It names an object in that space, or a pointer into it.
    pub has_local_memory: bool,
    pub has_global_memory: bool,
    /// It names any memory that another work-item may write.
    pub has_shared_memory: bool,
    shared_accesses: OnceCell<Vec<MemoryAccess>>,
}

impl<'a> Calls<'a> {
    /// In a unit that is linked with others, those may call whatever is not `static`.
    pub fn new(program: &ProgramView<'a>, is_linked: bool) -> Self {
        let is_entry =
            |function: &&Function| function.is_kernel || (is_linked && !function.is_static);
        let mut pending: Vec<_> = program.tree.functions.iter().filter(is_entry).collect();
        let (mut bodies, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some(function) = pending.pop() {
            if let Some(body) =
                seen.insert(key(function)).then(|| Body::new(program, function)).flatten()
            {
                pending.extend(&body.callees);
                bodies.push(body);
            }
        }
        bodies.sort_by_key(|body| key(body.function));
        let indices = bodies.iter().map(|body| key(body.function)).zip(0..).collect();
        Self { bodies, indices, is_linked }
    }

    pub fn body(&self, function: &Function) -> Option<&Body<'a>> {
        self.indices.get(&key(function)).map(|&index| &self.bodies[index])
    }

    /// `function` and all that it calls, however indirectly.
    pub fn reach(&self, function: &Function) -> Vec<&Body<'a>> {
        self.reach_of_all(&[function])
    }

    /// The same for each of `functions` in turn, with no body twice.
    pub fn reach_of_all(&self, functions: &[&Function]) -> Vec<&Body<'a>> {
        let (mut reached, mut seen, mut next) = (Vec::<&Body>::new(), FxHashSet::default(), 0);
        for function in functions {
            reached.extend(self.body(function).filter(|_| seen.insert(key(function))));
            while let Some(&body) = reached.get(next) {
                let new = body.callees.iter().filter(|callee| seen.insert(key(callee)));
                reached.extend(new.filter_map(|callee| self.body(callee)));
                next += 1;
            }
        }
        reached
    }

    /// Whether another unit may call `function`.
    pub fn has_unseen_callers(&self, function: &Function) -> bool {
        self.is_linked && !function.is_static && !function.is_kernel
    }

    /// Whether the front end has understood all that can run.
    pub fn is_complete(&self, program: &ProgramView) -> bool {
        program.errors().all(|error| error.cause.is_some())
            && self.bodies.iter().all(|body| body.opaque.is_none())
    }

    /// The functions that a whole group must call together, since they lead to a barrier or its like.
    pub fn convergent(&self) -> FxHashSet<Key> {
        self.leading_to(|body| body.effects.iter().any(|effect| effect.is_for_group()))
    }

    /// The functions whose bodies are `wanted`, and all that call one, however indirectly.
    pub fn leading_to(&self, wanted: impl Fn(&Body) -> bool) -> FxHashSet<Key> {
        let mut callers = FxHashMap::<_, Vec<_>>::default();
        for body in &self.bodies {
            for callee in &body.callees {
                callers.entry(key(callee)).or_default().push(key(body.function));
            }
        }
        let wanted = self.bodies.iter().filter(|body| wanted(body));
        let mut open: Vec<_> = wanted.map(|body| key(body.function)).collect();
        let mut found = FxHashSet::default();
        while let Some(function) = open.pop() {
            found.insert(function);
            open.extend(callers.remove(&function).unwrap_or_default());
        }
        found
    }
}

impl<'a> Body<'a> {
    fn new(program: &ProgramView<'a>, function: &'a Function) -> Option<Self> {
        let block = function.body?;
        let mut body = Self {
            function,
            nodes: Vec::with_capacity(program.stmt(block).tokens.indices().len()),
            calls: Vec::new(),
            callees: Vec::new(),
            effects: Vec::new(),
            opaque: None,
            goto: None,
            has_local_memory: false,
            has_global_memory: false,
            has_shared_memory: false,
            shared_accesses: OnceCell::new(),
        };
        program.walk(Node::Stmt(block), &mut |node| {
            body.nodes.push(node);
            match node {
                Node::Expr(expr) => body.note(program, expr),
                Node::Stmt(stmt) if matches!(program.stmt(stmt).kind, StmtKind::Goto(_)) => {
                    body.goto.get_or_insert(stmt);
                }
                Node::Stmt(_) => {}
            }
        });
        Some(body)
    }

    fn note(&mut self, program: &ProgramView<'a>, expr: Id<Expr>) {
        let Expr { kind, ty, .. } = program.expr(expr);
        match kind {
            ExprKind::Call(callee, _) => {
                self.calls.push(expr);
                self.callees.push(program.function(callee));
            }
            ExprKind::BuiltinCall(..) => {
                self.calls.push(expr);
                self.effects.extend(program.effect(expr));
            }
            ExprKind::Error | ExprKind::Block { .. } | ExprKind::BlockCall(..) => {
                self.opaque.get_or_insert(expr);
            }
            _ => {}
        }
        let named = space(program.types.pointee(ty).unwrap_or(ty));
        self.has_local_memory |= named == Space::Local;
        self.has_global_memory |= named == Space::Global;
        self.has_shared_memory |= is_shared(named) || is_shared(space(ty));
    }

    pub fn expressions(&self) -> impl Iterator<Item = Id<Expr>> {
        self.nodes.iter().filter_map(|node| node.expr())
    }

    pub fn statements(&self, program: &ProgramView) -> impl Iterator<Item = Stmt> {
        self.nodes.iter().filter_map(move |&node| match node {
            Node::Stmt(stmt) => Some(program.stmt(stmt)),
            Node::Expr(_) => None,
        })
    }

    /// The accesses to memory that another work-item may write.
    pub fn shared_accesses(&self, program: &ProgramView) -> &[MemoryAccess] {
        self.shared_accesses.get_or_init(|| {
            let nodes = self.nodes.iter().take_while(|_| self.has_shared_memory);
            nodes.flat_map(|&node| program.shared_accesses(node)).collect()
        })
    }
}
