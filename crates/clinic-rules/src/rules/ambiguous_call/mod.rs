//! Repairs `ambiguous-call`, and `no-overload` where vectors differ in their elements alone.
//!
//! The arguments get the type that C would compute in. The repair is safe if that keeps the value of
//! each, so that C's reading and the mathematical one agree.

mod meaning;

use clinic_sema::codes::{AMBIGUOUS_CALL, NO_OVERLOAD};
use clinic_sema::tree::{Expr, Name};
use clinic_sema::types::{Scalar, Signature, Type};
use clinic_sema::{Cause, Id};
use clinic_syntax::Diagnostic;

use self::meaning::Meaning;
use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

/// A call that no form fits best.
struct Call<'a> {
    context: &'a Context<'a>,
    name: &'a str,
    arguments: &'a [Id<Expr>],
    /// The node that stands for its result.
    result: Option<Id<Expr>>,
    /// The forms that differ from the arguments in the types of numbers alone.
    forms: Vec<&'a Signature>,
}

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    findings.explain(|problem| {
        let Some(Cause::Overloads { name, arguments, forms }) = &problem.cause else { return None };
        let is_vector = |&argument: &Id<Expr>| context.types.is_vector(context.expr(argument).ty);
        let diagnostic = problem.diagnostic.clone();
        let code = diagnostic.code;
        if code != AMBIGUOUS_CALL && !(code == NO_OVERLOAD && arguments.iter().any(is_vector)) {
            return None;
        }
        let call = Call::new(context, *name, arguments, forms);
        Some(match call.precise_twin(*name) {
            Some(repair) => Remark::new(diagnostic, Some(repair)),
            None => call.remark(*name, diagnostic.clone()).unwrap_or_else(|| diagnostic.into()),
        })
    });
}

impl<'a> Call<'a> {
    fn new(
        context: &'a Context<'a>,
        name: Name,
        arguments: &'a [Id<Expr>],
        forms: &[Id<Signature>],
    ) -> Self {
        let splats = |form: &Signature| -> Option<usize> {
            let pairs = arguments.iter().zip(&form.parameters);
            let splats =
                pairs.map(|(&argument, &to)| is_splat(context, argument, to).map(usize::from));
            splats.sum::<Option<usize>>().filter(|_| form.parameters.len() == arguments.len())
        };
        let forms = forms.iter().map(|&form| &context.types.signatures[form]);
        let fewest = forms.clone().filter_map(splats).min();
        Self {
            context,
            name: context.name(name.symbol),
            arguments,
            result: arguments.last().and_then(|&last| context.failed_operation(last)),
            forms: forms.filter(|form| fewest.is_some() && splats(form) == fewest).collect(),
        }
    }

    fn element(&self, argument: Id<Expr>) -> Option<Scalar> {
        self.context.lanes(argument).map(|(element, _)| element)
    }

    fn parameter(&self, form: &Signature, index: usize) -> Option<Scalar> {
        self.context.types.lanes(form.parameters[index]).map(|(element, _)| element)
    }

    fn text(&self, argument: Id<Expr>) -> String {
        self.context.copy(self.context.expr(argument).tokens)
    }

    fn remark(&self, name: Name, diagnostic: Diagnostic) -> Option<Remark> {
        let context = self.context;
        let Meaning { form, mut doubt, is_promotion } = self.meaning()?;
        if let Some(product) = doubt.as_ref().and_then(|_| self.plain_product(name)) {
            return Some(Remark::new(diagnostic, Some(product)));
        }
        if context.has_function(name.symbol) && self.forms.len() > 1 {
            doubt = Some(format!("the program's forms of `{}` may do different things", self.name));
        }
        let mut edits = Vec::new();
        for (index, &argument) in self.arguments.iter().enumerate() {
            let Some((own, to)) = self.element(argument).zip(self.parameter(form, index)) else {
                continue;
            };
            if to.is_float() || to.size() > own.size() {
                doubt = doubt.or_else(|| context.doubt_about_widening(argument));
            }
            match to {
                _ if own == to => {}
                Scalar::Double if is_promotion => edits.push(context.promote_to_double(argument)),
                _ => edits.push(context.convert(argument, to)),
            }
        }
        let types: Vec<_> =
            form.parameters.iter().map(|&parameter| context.show(parameter)).collect();
        let announcement =
            format!("converted the arguments of `{}` to `({})`", self.name, types.join(", "));
        (!edits.is_empty()).then(|| {
            Remark::in_doubt(
                diagnostic,
                Repair::new(Stage::Expressions, announcement, edits),
                doubt,
            )
        })
    }

    /// Writes the call as `(first(a) second(b) ...)`, with the `others` from the second on.
    fn as_operators(&self, name: Name, first: &str, others: &[&str]) -> Vec<Edit> {
        let context = self.context;
        let commas = self.arguments.iter().map(|&argument| context.expr(argument).tokens.end);
        let operators =
            commas.zip(others).map(|(comma, text)| Edit::replace(comma, format!(") {text}(")));
        let ends = [
            Edit::replace(name.token, format!("({first}")),
            Edit::after(context.closer(name.token + 1), ")"),
        ];
        operators.chain(ends).collect()
    }

    /// Replaces `mul24` or `mad24` by a 32-bit product. Wherever either overload is defined, it
    /// gives the same bits.
    fn plain_product(&self, name: Name) -> Option<Repair> {
        let context = self.context;
        let is_scalar = |&argument: &Id<Expr>| context.types.is_integer(context.expr(argument).ty);
        let operators = &["* (uint)", "+ (uint)"][..self.arguments.len().clamp(1, 3) - 1];
        let is_apt = matches!(self.name, "mad24" | "mul24")
            && !context.has_function(name.symbol)
            && self.arguments.iter().all(is_scalar)
            && context.is_truncated_to(self.result?, 4);
        let announcement = format!(
            "multiplied all 32 bits in place of `{}`, whose arguments differ in sign",
            self.name
        );
        is_apt.then(|| {
            Repair::new(
                Stage::Expressions,
                announcement,
                self.as_operators(name, "(uint)", operators),
            )
        })
    }

    /// The fast functions have no forms for `double`. Their accuracy is the driver's choice, so the
    /// precise function is one of their meanings, and the only one that keeps a `double`'s range.
    fn precise_twin(&self, name: Name) -> Option<Repair> {
        let context = self.context;
        let mut prefixes = ["native_", "half_", "fast_"].into_iter();
        let precise = prefixes.find_map(|prefix| self.name.strip_prefix(prefix))?;
        let is_double = |&argument: &Id<Expr>| self.element(argument) == Some(Scalar::Double);
        let is_literal = |&argument: &Id<Expr>| context.adapts_to(argument, Scalar::Float);
        if context.has_function(name.symbol)
            || self.forms.is_empty()
            || !self.arguments.iter().any(|argument| is_double(argument) && !is_literal(argument))
        {
            return None;
        }
        let (precise, edits) = match precise {
            "recip" => ("/", self.as_operators(name, "1.0 / ", &[])),
            "divide" => ("/", self.as_operators(name, "", &["/ "])),
            _ => (precise, vec![Edit::replace(name.token, precise)]),
        };
        let announcement =
            format!("used `{precise}` in place of `{}`, which takes no `double`", self.name);
        Some(Repair::new(Stage::Expressions, announcement, edits))
    }
}

/// Whether a scalar must fill a vector. `None` if no conversion of numbers makes `argument` a `to`.
fn is_splat(context: &Context, argument: Id<Expr>, to: Type) -> Option<bool> {
    let (types, from) = (context.types, context.expr(argument).ty.unqualified());
    if let Some(((own, lanes), (_, wanted))) = types.lanes(from).zip(types.lanes(to)) {
        return (own.size() <= 8 && (lanes == 1 || lanes == wanted)).then_some(lanes != wanted);
    }
    let fits = match types.pointee(from).zip(types.pointee(to)) {
        Some((from, to)) => {
            from.unqualified() == to.unqualified() && to.space()?.contains(from.space()?)
        }
        None => from == to,
    };
    fits.then_some(false)
}
