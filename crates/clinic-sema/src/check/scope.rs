//! What each name means at the point being read.

use clinic_syntax::{Symbol, SymbolMap};

use crate::Id;
use crate::builtins::Builtin;
use crate::tree::{Constant, Function, Variable};
use crate::types::Type;

#[derive(Clone, Copy)]
pub(crate) enum Entity {
    Variable(Id<Variable>),
    /// The latest of the functions with this name.
    Function(Id<Function>),
    Builtin(Id<Builtin>),
    /// `token` is `None` for a name of the language's own.
    Typedef {
        ty: Type,
        is_size: bool,
        aligned: Option<u32>,
        token: Option<u32>,
    },
    Enumerator {
        value: Id<Constant>,
        ty: Type,
        token: Option<u32>,
    },
}

#[derive(Clone, Copy)]
struct Binding<T> {
    meaning: T,
    depth: u32,
}

/// Nested scopes as one array by symbol, and a log of what to restore when each scope ends.
pub(crate) struct Scopes<T> {
    bindings: SymbolMap<Binding<T>>,
    shadowed: Vec<(Symbol, Option<Binding<T>>)>,
    starts: Vec<usize>,
}

impl<T> Default for Scopes<T> {
    fn default() -> Self {
        Self { bindings: SymbolMap::default(), shadowed: Vec::new(), starts: Vec::new() }
    }
}

impl<T: Copy> Scopes<T> {
    /// 0 at program scope.
    pub(crate) fn depth(&self) -> u32 {
        self.starts.len() as u32
    }

    pub(super) fn open(&mut self) {
        self.starts.push(self.shadowed.len());
    }

    pub(super) fn close(&mut self) {
        let start = self.starts.pop().unwrap_or_default();
        for (name, outer) in self.shadowed.drain(start..).rev() {
            self.bindings.replace(name, outer);
        }
    }

    #[inline]
    pub(crate) fn get(&self, name: Symbol) -> Option<T> {
        self.bindings.get(name).map(|binding| binding.meaning)
    }

    pub(super) fn get_in_innermost(&self, name: Symbol) -> Option<T> {
        self.bindings
            .get(name)
            .filter(|binding| binding.depth == self.depth())
            .map(|binding| binding.meaning)
    }

    pub(super) fn bind(&mut self, name: Symbol, meaning: T) {
        if name == Symbol::EMPTY {
            return;
        }
        let outer = self.bindings.replace(name, Some(Binding { meaning, depth: self.depth() }));
        if !self.starts.is_empty() {
            self.shadowed.push((name, outer));
        }
    }

    /// Binds, at program scope, a name that has no binding in any scope.
    pub(super) fn bind_outermost(&mut self, name: Symbol, meaning: T) {
        self.bindings.replace(name, Some(Binding { meaning, depth: 0 }));
    }

    pub(super) fn visible(&self) -> impl Iterator<Item = (Symbol, T)> {
        self.bindings.iter().map(|(name, binding)| (name, binding.meaning))
    }
}
