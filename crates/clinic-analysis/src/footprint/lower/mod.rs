//! Lowers a typed tree to a slice. Whatever is not followed becomes an unknown value, after its
//! operands have had their effects.

mod builtin;
mod expression;
mod obligations;
mod statement;

use clinic_sema::Id;
use clinic_sema::tree::{Expr, Tokens, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::term::{RESULT, Routine, Slot, Term, TermId};
use super::{Kernel, Slice};
use crate::program::{Key, key};
use crate::{Body, Calls, ProgramView};

/// The term that every slice begins with.
const UNKNOWN: TermId = 0;

struct Lowering<'a> {
    program: &'a ProgramView<'a>,
    slice: Slice,
    routines: FxHashMap<Key, usize>,
    /// Of the function at hand.
    variables: FxHashMap<Id<Variable>, Slot>,
    slots: Slot,
    blocks: Vec<Block>,
    /// In a slice for proofs, the expressions that have their terms.
    lowered: Option<FxHashSet<Id<Expr>>>,
}

/// What an exit from a block stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Block {
    Return,
    Break,
    Continue,
    Case,
}

impl Slice {
    /// `None` if the program has errors.
    pub fn new(program: &ProgramView) -> Option<Self> {
        Self::lower(program, None)
    }

    pub(in crate::footprint) fn with_obligations(program: &ProgramView) -> Option<Self> {
        Self::lower(program, Some(FxHashSet::default()))
    }

    fn lower(program: &ProgramView, lowered: Option<FxHashSet<Id<Expr>>>) -> Option<Self> {
        if program.errors().next().is_some() {
            return None;
        }
        let calls = Calls::new(program, false);
        let (routines, kernels, sites) = Default::default();
        let mut lowering = Lowering {
            program,
            slice: Self { terms: vec![Term::Unknown], routines, kernels, sites },
            routines: calls.bodies.iter().map(|body| key(body.function)).zip(0..).collect(),
            variables: FxHashMap::default(),
            slots: 0,
            blocks: Vec::new(),
            lowered,
        };
        calls.bodies.iter().for_each(|body| lowering.routine(body));
        Some(lowering.slice)
    }
}

impl Lowering<'_> {
    fn routine(&mut self, body: &Body) {
        let function = body.function;
        self.variables.clear();
        self.slots = RESULT + 1;
        self.program.parameters(function).iter().for_each(|&parameter| _ = self.slot(parameter));
        let code = function.body.filter(|_| body.goto.is_none() && body.opaque.is_none());
        let code = code.map(|code| self.block(Block::Return, |this| this.statement(code)));
        let code = code.filter(|_| !self.has_skipped(body));
        let body = code.unwrap_or_else(|| self.not_followed(function.name.into()));
        if function.is_kernel {
            self.slice.kernels.push(Kernel {
                name: self.program.exported_name(function).to_owned(),
                routine: self.slice.routines.len(),
                group_size: function.group_size,
            });
        }
        self.slice.routines.push(Routine { body, slots: self.slots });
    }

    fn add(&mut self, term: Term) -> TermId {
        self.slice.terms.push(term);
        self.slice.terms.len() as TermId - 1
    }

    fn sequence(&mut self, terms: impl Into<Vec<TermId>>) -> TermId {
        self.add(Term::Sequence(terms.into()))
    }

    fn integer(&mut self, number: i128) -> TermId {
        self.add(Term::Integer(number))
    }

    fn site(&mut self, tokens: Tokens) -> usize {
        self.slice.sites.push(tokens);
        self.slice.sites.len() - 1
    }

    /// For code that may touch anything, and need not come back.
    fn not_followed(&mut self, tokens: Tokens) -> TermId {
        let site = self.site(tokens);
        let terms = [self.add(Term::Opaque(site)), self.add(Term::Doubt)];
        self.sequence(terms)
    }

    fn temporary(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    fn slot(&mut self, variable: Id<Variable>) -> Slot {
        self.variables.get(&variable).copied().unwrap_or_else(|| {
            let slot = self.temporary();
            self.variables.insert(variable, slot);
            slot
        })
    }

    fn block(&mut self, kind: Block, body: impl FnOnce(&mut Self) -> TermId) -> TermId {
        self.blocks.push(kind);
        let body = body(self);
        self.blocks.pop();
        self.add(Term::Block(body))
    }

    fn exit(&mut self, kind: Block) -> TermId {
        let further = self.blocks.iter().rev().position(|&block| block == kind);
        self.add(further.map_or(Term::Doubt, Term::Exit))
    }
}
