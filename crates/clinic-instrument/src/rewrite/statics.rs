//! The pointers in the initializers of static variables.
//!
//! No work-item stores them, so none has noted their bounds. A function at the end of the unit
//! knows them by their values.

use std::fmt::Write;

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Storage, Tokens};
use clinic_sema::types::Space;
use clinic_syntax::TokenKind;

use super::objects::UNKNOWN;
use super::pointer::BOUNDS;
use super::{Bounds, Rewriter};
use crate::program::{Node, space};

/// Each costs a comparison whenever a pointer is loaded. The rest are announced when they are used.
const MOST_POINTERS: usize = 512;

impl Rewriter<'_> {
    /// Defines `__clinic_initial`, which `runtime/stored.cl` declares.
    pub(super) fn static_pointers(&mut self) {
        let (mut strings, mut tests) = (String::new(), String::new());
        for (pointer, object) in self.initial_pointers().into_iter().take(MOST_POINTERS) {
            let (value, bounds) = match self.program.expr(object).kind {
                ExprKind::Variable(variable) => {
                    let value = self.program.quote(self.program.expr(pointer).tokens);
                    (value, self.variable_bounds(variable))
                }
                _ => self.name_string(pointer, object, &mut strings),
            };
            let space = self.program.pointee(pointer).map_or(Space::Constant, space);
            let (number, address) = (self.space_number(space), self.address(&value, space));
            _ = writeln!(
                tests,
                "if (__clinic_space == {number} && __clinic_address == {address}) \
                 __clinic_found = __clinic_either(__clinic_found, {bounds});"
            );
        }
        let function = format!(
            "\n__clinic_cold {BOUNDS} __clinic_initial(uint __clinic_space, ulong __clinic_address) {{ \
             {BOUNDS} __clinic_found = {UNKNOWN};\n{tests}return __clinic_found; }}"
        );
        let end = self.program.source.tokens.len() as u32;
        self.edits.wrap(Tokens { start: 0, end }, strings, function);
    }

    /// Each with the string or the variable that it points into.
    fn initial_pointers(&self) -> Vec<(Id<Expr>, Id<Expr>)> {
        let program = self.program;
        let statics = program.tree.variables.iter().filter(|it| it.storage == Storage::Static);
        let mut pending: Vec<_> = statics.filter_map(|variable| variable.initializer).collect();
        let mut pointers = Vec::new();
        while let Some(value) = pending.pop() {
            match program.expr(value).kind {
                ExprKind::Initializer(values) => pending.extend(program.list(values)),
                _ if program.is_pointer(value) => {
                    pointers.extend(self.only_object(value).map(|object| (value, object)));
                }
                _ => {}
            }
        }
        pointers
    }

    /// The one object in `pointer`, if its text would mean the same at the end of the unit.
    fn only_object(&self, pointer: Id<Expr>) -> Option<Id<Expr>> {
        let (program, mut objects) = (self.program, Vec::new());
        program.walk(Node::Expr(pointer), &mut |node| {
            if let Node::Expr(expr) = node
                && let Some(object) = self.addressed(expr)
            {
                objects.push(object);
            }
        });
        let tokens = program.expr(pointer).tokens;
        let names = tokens.indices().map(|index| program.source.tokens[index as usize]);
        let mut names = names.filter(|token| token.kind == TokenKind::Identifier);
        let is_hidden = names.any(|token| {
            program.tree.bindings.iter().any(|binding| {
                binding.symbol == token.symbol
                    && binding.token < Some(tokens.start)
                    && binding.end > Some(tokens.start)
            })
        });
        objects.pop().filter(|_| objects.is_empty() && !is_hidden)
    }

    /// The string or the variable whose address `expr` takes.
    fn addressed(&self, expr: Id<Expr>) -> Option<Id<Expr>> {
        let program = self.program;
        let part = match program.expr(expr).kind {
            ExprKind::AddressOf(object) => object,
            _ => program.decayed(expr)?,
        };
        let whole = std::iter::successors(Some(part), |&part| program.whole(part)).last()?;
        matches!(program.expr(whole).kind, ExprKind::String | ExprKind::Variable(_))
            .then_some(whole)
    }

    /// Two equal strings need not have one address, so `string` becomes a variable. Returns the
    /// new text of `pointer`, and its bounds.
    fn name_string(
        &mut self,
        pointer: Id<Expr>,
        string: Id<Expr>,
        declarations: &mut String,
    ) -> (String, Bounds) {
        let (program, name) = (self.program, self.name("string"));
        let (outer, Expr { tokens, ty, .. }) = (program.expr(pointer).tokens, program.expr(string));
        let text = program.quote(tokens);
        _ = writeln!(declarations, "__clinic_static __constant char {name}[] = {text};");
        tokens.indices().for_each(|token| self.edits.replace(token, ""));
        self.edits.replace(tokens.start, &name);
        let before = program.quote(Tokens { start: outer.start, end: tokens.start });
        let after = program.quote(Tokens { start: tokens.end, end: outer.end });
        let (base, size) = (self.address(&name, space(ty)), program.layout(ty).size);
        let number = self.catalogue.add_object("", "a string".to_owned());
        (format!("{before} {name} {after}"), format!("__clinic_object({base}, {size}, {number})"))
    }
}
