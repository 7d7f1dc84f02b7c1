use clinic_sema::target::Quirk;
use clinic_sema::tree::{Declarator, Expr, ExprKind, Function, Role, Tokens};
use clinic_sema::types::Space;
use clinic_sema::{Cause, Destination, Id, Target};
use clinic_syntax::{Diagnostic, Keyword, Span, Symbol, TokenKind, Version};
use rustc_hash::FxHashSet;

use crate::context::Context;
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Repair, Stage};

clinic_syntax::codes! {
    /// A pointer is passed for a parameter that is declared as an array, as in
    /// `uint sum(uint part[3])`.
    ///
    /// Unless `-cl-std=CL1.2` is given, NVIDIA's compiler and that of PoCL 7 put plain pointers in
    /// the generic address space but keep array parameters in the private one. They then refuse the
    /// call.
    ///
    /// The repair declares the parameter as a pointer, which is what it means in C.
    ARRAY_PARAMETER = "array-parameter";
}

/// Whether a target with the quirk would have generic pointers under these options.
fn may_be_generic(context: &Context) -> bool {
    !context.options.names_version || context.options.version >= Version::Cl20
}

fn refuses(context: &Context, target: &Target) -> bool {
    let lacks_generic =
        target.compiler.broken.iter().any(|it| it.ends_with("generic_address_space"));
    target.has(Quirk::PrivateArrayParameters) && !lacks_generic && may_be_generic(context)
}

/// The declarator of a parameter that is written as an array without an address space.
fn as_array<'a>(
    context: &Context<'a>,
    function: Id<Function>,
    index: usize,
) -> Option<&'a Declarator> {
    let &parameter =
        context.tree.variable_lists[context.tree.functions[function].parameters].get(index)?;
    let declarator = context.declarator(context.tree.variables[parameter].name)?;
    (context.types.element(declarator.ty).is_some() && declarator.ty.space().is_none())
        .then_some(declarator)
}

pub(super) fn explain(context: &Context, findings: &mut Findings) {
    if !refuses(context, context.target) {
        return;
    }
    findings.explain(|problem| {
        let Some(Cause::AddressSpace {
            from,
            destination: Destination::Argument(Some(function), index),
            ..
        }) = problem.cause
        else {
            return None;
        };
        let is_constant = context.types.pointee(from)?.space() == Some(Space::Constant);
        Some(remark(
            context,
            problem.diagnostic.span,
            (function, index),
            as_array(context, function, index).filter(|_| !is_constant)?,
        ))
    });
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    if context.target.name.is_some() || !may_be_generic(context) {
        return;
    }
    let mut told = FxHashSet::default();
    // Most functions have no such parameter, and some have thousands of calls.
    let parameters = context.tree.declarators.iter().filter(|it| it.role == Role::Parameter);
    let arrays = parameters.filter(|it| context.types.element(it.ty).is_some());
    let arrays: FxHashSet<_> = arrays.map(|it| it.name.token).collect();
    let is_array = |&parameter: &_| arrays.contains(&context.variable(parameter).name.token);
    let has_array: Vec<_> = context
        .tree
        .functions
        .iter()
        .map(|it| context.parameters(it).iter().any(is_array))
        .collect();
    for &(call, function) in context.census().calls.iter().filter(|it| has_array[it.1.index()]) {
        let ExprKind::Call(_, arguments) = context.expr(call).kind else { continue };
        for (index, &argument) in context.tree.expression_lists[arguments].iter().enumerate() {
            if context.types.pointee(context.expr(argument).ty).is_some()
                && let Some(parameter) = as_array(context, function, index)
                && would_be_generic(context, argument)
                && told.insert(parameter.name.token)
            {
                let remark = remark(
                    context,
                    context.span(context.expr(argument).tokens),
                    (function, index),
                    parameter,
                );
                findings.extend(remark.only_where(context, |target| refuses(context, target)));
            }
        }
    }
}

/// Whether the address in `expr` has come through a pointer that names no address space.
fn would_be_generic(context: &Context, mut expr: Id<Expr>) -> bool {
    let is_plain = |declarator: &Declarator| {
        let pointee = context.types.pointee(declarator.ty).and_then(|pointee| pointee.space());
        pointee.is_some_and(Space::is_implied)
            && context.specifier(declarator, &[Keyword::Private]).is_none()
    };
    loop {
        expr = match context.expr(expr).kind {
            ExprKind::Variable(variable) => {
                return context
                    .declarator(context.tree.variables[variable].name)
                    .is_some_and(is_plain);
            }
            ExprKind::Cast(_) => return context.cast_declarator(expr).is_some_and(is_plain),
            ExprKind::Convert(inner)
            | ExprKind::AddressOf(inner)
            | ExprKind::Dereference(inner) => inner,
            ExprKind::Member { record: inner, .. }
            | ExprKind::Index { base: inner, .. }
            | ExprKind::Binary(_, inner, _) => inner,
            _ => return false,
        }
    }
}

fn remark(
    context: &Context,
    argument: Span,
    (function, index): (Id<Function>, usize),
    parameter: &Declarator,
) -> Remark {
    let name = context.name(parameter.name.symbol);
    let refused: Diagnostic = context.error_on_target(
        ARRAY_PARAMETER,
        argument,
        format!("where pointers are generic, this one cannot be passed for the array `{name}`"),
    );
    let refused = refused
        .related(context.span(parameter.name), "an array parameter points to private memory")
        .help("declare the parameter as a pointer");
    let declarators = context.parameter_declarators(function, index);
    let edits: Option<Vec<_>> = declarators.iter().map(|each| as_pointer(context, each)).collect();
    // With brackets it is a pointer already, whatever its elements are.
    let has_brackets =
        |it: &&Declarator| context.token(it.name.token + 1).kind == TokenKind::OpenBracket;
    let announcement = format!("declared the parameter `{name}` as a pointer");
    let repair = edits.map(|edits| {
        Repair::new(Stage::Declarations, announcement, edits.concat())
            .suiting_every_build(declarators.iter().all(has_brackets))
    });
    Remark::new(refused, repair)
}

fn as_pointer(context: &Context, parameter: &Declarator) -> Option<Vec<Edit>> {
    let Some(element) =
        context.types.element(parameter.ty).filter(|_| parameter.role == Role::Parameter)
    else {
        return Some(Vec::new());
    };
    let (name, is_named) = (parameter.name.token, parameter.name.symbol != Symbol::EMPTY);
    let (open, close) =
        if context.types.element(element).is_some() { ("(*", ")") } else { ("*", "") };
    if context.token(name + 1).kind != TokenKind::OpenBracket {
        // A typedef of the array.
        let is_simple = close.is_empty() && is_named && context.types.pointee(element).is_none();
        let named = context.declarator_at(parameter.typedef?)?.ty;
        let element = context.types.element(named)?.with(named.qualifiers());
        let element = context.types.declaration(element, "", context.symbols);
        return is_simple
            .then(|| vec![Edit::respell(parameter.type_word, element), Edit::before(name, "*")]);
    }
    let brackets = Tokens { start: name + 1, end: context.closer(name + 1) + 1 };
    Some(match is_named {
        true => vec![Edit::before(name, open), Edit::replace(brackets, close)],
        false => vec![Edit::replace(brackets, format!("{open}{close}"))],
    })
}
