//! Questions about functions, and edits that pass a value down the call graph.

use clinic_sema::Id;
use clinic_sema::tree::{Declarator, Function, Role, Stmt, StmtKind, Tokens};
use clinic_syntax::{Keyword, Symbol, TokenKind};

use super::Context;
use crate::repair::Edit;

impl<'a> Context<'a> {
    /// From the first specifier to the closing brace.
    pub(crate) fn definition(&self, function: Id<Function>) -> Option<Tokens> {
        let Function { name, body, .. } = self.tree.functions[function];
        Some(self.declarator(name)?.specifiers.to(self.tree.statements[body?].tokens))
    }

    /// Whether the program declares a function of this name, anywhere.
    pub(crate) fn has_function(&self, name: Symbol) -> bool {
        self.tree.functions.iter().any(|function| function.name.symbol == name)
    }

    /// The prototypes and the definition, in order.
    pub(crate) fn declarations(&self, function: Id<Function>) -> Vec<&'a Declarator> {
        let Function { name, ty, .. } = self.tree.functions[function];
        let declares = |declarator: &&Declarator| {
            declarator.role == Role::Object
                && declarator.parameters.is_some()
                && self.types.are_compatible(declarator.ty.unqualified(), ty)
        };
        self.declarators_of(name.symbol).filter(declares).collect()
    }

    /// One parameter, in each declaration of `function`.
    pub(crate) fn parameter_declarators(
        &self,
        function: Id<Function>,
        index: usize,
    ) -> Vec<&'a Declarator> {
        let parameter = |declarator: &Declarator| {
            let &variable = self.tree.variable_lists[declarator.parameters?].get(index)?;
            self.declarator(self.tree.variables[variable].name)
        };
        self.declarations(function).into_iter().filter_map(parameter).collect()
    }

    /// The first token of the statement in the outermost block of `function` that holds `token`.
    pub(crate) fn outermost_statement(&self, function: Id<Function>, token: u32) -> Option<u32> {
        let StmtKind::Compound(items) =
            self.tree.statements[self.tree.functions[function].body?].kind
        else {
            return None;
        };
        let items = &self.tree.statement_lists[items];
        let tokens = |&item: &Id<Stmt>| self.tree.statements[item].tokens;
        items
            .get(items.partition_point(|item| tokens(item).end <= token))
            .map(|it| tokens(it).start)
    }

    /// Whether another unit may call the helper. A unit without a kernel is there to be linked.
    pub(crate) fn is_exported(&self, function: Id<Function>) -> bool {
        let (function, all) = (&self.tree.functions[function], &self.tree.functions);
        !function.is_static
            && !function.is_kernel
            && (self.target.makes_object || !all.iter().any(|it| it.is_kernel))
    }

    /// Passes something that only a kernel can declare down to `functions`, which must include all
    /// their own callers. Each kernel gets `declaration`, and each helper `parameter`. A call
    /// passes `argument` from a kernel, and `name` from a helper. The flag is set if text that this
    /// build skips may have further calls.
    pub(crate) fn hand_down(
        &self,
        functions: &[Id<Function>],
        handed: &Handed,
    ) -> (Vec<Edit>, bool) {
        let mut edits = Vec::new();
        for &function in functions {
            if self.tree.functions[function].is_kernel {
                let first = self.outermost_statement(function, 0);
                edits.extend(first.map(|first| {
                    Edit::before(first, format!("{}{}", handed.declaration, self.new_line(first)))
                }));
                continue;
            }
            let declared = self.declarations(function).into_iter().map(|it| it.name.token);
            edits.extend(declared.clone().map(|name| self.append_to_list(name, &handed.parameter)));
            // Another unit's call lacks the argument, so it must fail to link.
            let old = self.name(self.tree.functions[function].name.symbol);
            if self.target.makes_object && self.is_exported(function) {
                let new = self.new_name(&format!("{old}_in_unit"));
                let called = self.calls(function).into_iter().map(|(_, name)| name);
                edits.extend(declared.chain(called).map(|name| Edit::replace(name, &new)));
            }
            for (_, name) in self.calls(function) {
                let is_in_kernel = self
                    .function_at(name)
                    .is_some_and(|caller| self.tree.functions[caller].is_kernel);
                edits.push(self.append_to_list(
                    name,
                    if is_in_kernel { &handed.argument } else { &handed.name },
                ));
            }
        }
        let mut helpers = functions
            .iter()
            .map(|&id| &self.tree.functions[id])
            .filter(|function| !function.is_kernel);
        (edits, helpers.any(|helper| self.has_unseen_uses(helper.name.symbol)))
    }

    /// Adds `item` to the parameters or arguments that follow the token `name`.
    fn append_to_list(&self, name: u32, item: &str) -> Edit {
        let is_open =
            |&index: &u32| matches!(self.token(index).kind, TokenKind::OpenParen | TokenKind::End);
        let open = (name..u32::MAX).find(is_open).unwrap_or(name);
        let close = self.closer(open);
        // Two replacements of one token clash, so a second item waits for the next round, and then
        // gets its comma.
        match close - open {
            1 => Edit::replace(close, format!("{item})")),
            2 if self.token(open + 1).keyword() == Some(Keyword::Void) => {
                Edit::replace(open + 1, item)
            }
            _ => Edit::before(close, format!(", {item}")),
        }
    }
}

/// The texts for [`Context::hand_down`].
pub(crate) struct Handed {
    pub(crate) declaration: String,
    pub(crate) parameter: String,
    pub(crate) argument: String,
    pub(crate) name: String,
}
