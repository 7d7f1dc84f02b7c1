//! Calls of an extension's function to which the program has added overloads of its own.

use super::{Callee, Checker, Operand};
use crate::builtins::{self, Forms};

impl Checker<'_> {
    /// The built-in function in place of `callee`, if its vendor's compiler would choose that.
    pub(super) fn beside_builtin(&mut self, callee: Callee, arguments: &[Operand]) -> Callee {
        let Callee::Function(name, function) = callee else { return callee };
        let text = &self.symbols[name.symbol];
        if !builtins::is_listed(text) || builtins::is_core(text) {
            return callee;
        }
        let (extension, is_overloadable) =
            (builtins::capability(text), self.tree.functions[function].is_overloadable);
        // A plain function of that name is likely a coincidence, unless its extension is enabled.
        let means_to_add = is_overloadable || extension.is_some_and(|it| self.is_enabled(it, name));
        let builtin = builtins::find(text, self.dialect, &mut self.types).filter(|_| means_to_add);
        let own: Option<Vec<_>> =
            self.overloads(function).map(|it| self.signature_of(it)).collect();
        let (Some(builtin), Some(own)) = (builtin, own) else { return callee };
        let Forms::Overloads(vendors) = &builtin.forms else { return callee };
        let mut forms: Vec<_> = own.iter().map(|&form| &self.types.signatures[form]).collect();
        let (hidden, added): (Vec<_>, Vec<_>) =
            (vendors.iter().map(|&it| &self.types.signatures[it]))
                .partition(|form| forms.iter().any(|own| own.parameters == form.parameters));
        // A program that tests for the extension and redeclares one of its overloads has a fallback
        // for devices that lack it.
        let is_tested = extension
            .and_then(|extension| self.symbols.find(extension))
            .is_some_and(|extension| self.source.queries.contains_key(&extension));
        let is_fallback = !hidden.is_empty() && (is_tested || !is_overloadable);
        forms.extend(&added);
        let is_ours = self.choose(name, &forms, arguments).is_ok_and(|index| index < own.len());
        let is_broken = arguments.iter().any(|argument| argument.ty.is_error());
        if is_fallback || is_ours || is_broken || self.choose(name, &added, arguments).is_err() {
            return callee;
        }
        Callee::Builtin(name, self.builtins.push(builtin))
    }
}
