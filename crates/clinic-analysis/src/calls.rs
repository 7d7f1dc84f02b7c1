//! The call graph: which functions can run, and what each one calls.

use clinic_sema::Id;
use clinic_sema::builtins::Effect;
use clinic_sema::tree::{Expr, ExprKind, Function, Stmt, StmtKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::accesses::MemoryAccess;
use crate::program::{Key, Node, ProgramView, key};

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
    pub callees: Vec<&'a Function>,
    pub effects: Vec<Effect>,
    /// What the front end did not look into, so that the function cannot be checked.
    pub opaque: Option<Id<Expr>>,
    /// The first, if it has any.
    pub goto: Option<Id<Stmt>>,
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
        let mut reached: Vec<_> = self.body(function).into_iter().collect();
        let (mut seen, mut next) = (FxHashSet::from_iter([key(function)]), 0);
        while let Some(&body) = reached.get(next) {
            let new = body.callees.iter().filter(|callee| seen.insert(key(callee)));
            reached.extend(new.filter_map(|callee| self.body(callee)));
            next += 1;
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
        let is_convergent = |body: &&Body| body.effects.iter().any(|effect| effect.is_for_group());
        let mut found: FxHashSet<_> =
            self.bodies.iter().filter(is_convergent).map(|body| key(body.function)).collect();
        let mut known = 0;
        while std::mem::replace(&mut known, found.len()) < found.len() {
            for body in &self.bodies {
                if body.callees.iter().any(|callee| found.contains(&key(callee))) {
                    found.insert(key(body.function));
                }
            }
        }
        found
    }
}

impl<'a> Body<'a> {
    fn new(program: &ProgramView<'a>, function: &'a Function) -> Option<Self> {
        let mut nodes = Vec::new();
        program.walk(Node::Stmt(function.body?), &mut |node| nodes.push(node));
        let (mut callees, mut effects, mut opaque) = (Vec::new(), Vec::new(), None);
        for expr in expressions(&nodes) {
            match program.expr(expr).kind {
                ExprKind::Call(callee, _) => callees.push(program.function(callee)),
                ExprKind::BuiltinCall(..) => effects.extend(program.effect(expr)),
                ExprKind::Error | ExprKind::Block { .. } | ExprKind::BlockCall(..) => {
                    opaque = opaque.or(Some(expr));
                }
                _ => {}
            }
        }
        let goto = nodes.iter().find_map(|&node| match node {
            Node::Stmt(stmt) if matches!(program.stmt(stmt).kind, StmtKind::Goto(_)) => Some(stmt),
            _ => None,
        });
        Some(Self { function, nodes, callees, effects, opaque, goto })
    }

    pub fn expressions(&self) -> impl Iterator<Item = Id<Expr>> {
        expressions(&self.nodes)
    }

    pub fn statements(&self, program: &ProgramView) -> impl Iterator<Item = Stmt> {
        self.nodes.iter().filter_map(move |&node| match node {
            Node::Stmt(stmt) => Some(program.stmt(stmt)),
            Node::Expr(_) => None,
        })
    }

    pub fn accesses(&self, program: &ProgramView) -> impl Iterator<Item = MemoryAccess> {
        self.nodes.iter().flat_map(|&node| program.accesses(node))
    }
}

fn expressions(nodes: &[Node]) -> impl Iterator<Item = Id<Expr>> {
    nodes.iter().filter_map(|node| node.expr())
}
