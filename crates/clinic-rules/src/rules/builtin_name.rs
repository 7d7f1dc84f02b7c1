use clinic_sema::target::Quirk;
use clinic_sema::tree::{Expr, ExprKind, Function, Meaning, Name, Role, Storage, Tokens};
use clinic_sema::types::{Type, TypeKind};
use clinic_sema::{Id, Target, builtins};
use clinic_syntax::{Diagnostic, TokenKind, Version};

use crate::context::{Context, Purpose};
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Need, Repair, Stage};

clinic_syntax::codes! {
    /// A declaration at program scope has the name of a built-in function.
    ///
    /// Drivers refuse a variable, an enumerator or a type with such a name, and a function that
    /// also has the built-in function's parameters. PoCL builds a kernel named `rotate` as
    /// `_cl_rotate`, which the host then cannot find.
    ///
    /// The repair renames the declaration and its uses. Calls that only the built-in function can
    /// accept are left alone. If a call could mean either function, the repair needs
    /// `clinic fix --unsafe`.
    ///
    /// A kernel keeps the name that the host knows. For that, the repair removes the driver's macro
    /// of that name or, if the program calls the built-in function too, gives the kernel an `asm`
    /// label.
    BUILTIN_NAME = "builtin-name";
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    // Without `-cl-std`, some drivers read a later version, and a program's own `ctz` meets theirs.
    let is_open = context.target.name.is_none()
        && !context.options.names_version
        && !context.asks_about(|name| name.starts_with("__OPENCL_"));
    let version = if is_open { Version::Cl30 } else { context.target.version(context.options) };
    let is_taken = |name: Name| builtins::is_core_in(version, context.name(name.symbol));
    let clash = |name: Name, is_refused: bool| {
        let (span, message) = (
            context.span(name),
            format!("`{}` is the name of a built-in function", context.name(name.symbol)),
        );
        let clash = if is_refused {
            context.error_on_target(BUILTIN_NAME, span, message)
        } else {
            Diagnostic::warning(BUILTIN_NAME, span, message)
        };
        clash.help("choose another name")
    };
    let rename = |name: Name, tokens: Vec<u32>| {
        let (old, new) = (
            context.name(name.symbol),
            context.new_name(&format!("{}_", context.name(name.symbol))),
        );
        Repair::renaming(old, &new, tokens.into_iter().map(|token| Edit::replace(token, &new)))
    };
    let defined = context
        .tree
        .functions
        .entries()
        .filter(|(_, function)| function.body.is_some() && !function.is_overloadable);
    for (id, function) in defined {
        let name = context.name(function.name.symbol);
        if !is_taken(function.name) {
            // A driver's header may declare a vendor's function that the device lacks.
            let is_lacking =
                builtins::capability(name).is_some_and(|it| !context.target.offers(it));
            if context.purpose == Purpose::Driver && !function.is_kernel && is_lacking {
                let declared = context.declarations(id).into_iter().map(|it| it.name.token);
                let called = context.calls(id).into_iter().map(|(_, token)| token);
                let repair = rename(function.name, declared.chain(called).collect());
                findings.extend([Remark::new(clash(function.name, false), Some(repair))]);
            }
            continue;
        }
        let TypeKind::Function(signature) = context.types.kind(function.ty) else { continue };
        if function.is_kernel {
            findings.extend(kernel(context, id, clash(function.name, true)));
            continue;
        }
        let is_refused = builtins::has_form(name, &context.types.signatures[signature].parameters);
        let own = own_tokens(context, id, is_refused);
        // For such a call, a compiler that overloads the name picks the built-in function, and one
        // that hides the built-in picks the program's.
        let is_disputed = |&(call, name): &(_, u32)| {
            suits_builtin_better(context, call) && !own.contains(&name) && is_valid_c(context, call)
        };
        let disputed = context.calls(id).into_iter().find(is_disputed);
        let is_refused = is_refused && !context.target.has(Quirk::BuiltinsCanBeHidden);
        let mut clash = clash(function.name, is_refused);
        if let Some((call, _)) = disputed {
            clash = clash.related(context.span(context.expr(call).tokens), "this could call either").note(
                "the built-in function takes those arguments as they are, and the program's own converts them",
            );
        }
        let repair = rename(function.name, own).unsafe_if(disputed.is_some());
        let remark = Remark::new(clash, Some(repair));
        let is_of_interest =
            is_refused || context.target.name.is_none() || context.purpose == Purpose::Driver;
        findings.extend(is_of_interest.then_some(remark));
    }
    for declarator in context
        .tree
        .declarators
        .iter()
        .filter(|declarator| is_taken(declarator.name) && declarator.parameters.is_none())
    {
        let name = declarator.name;
        let uses: Vec<_> = match (declarator.role, context.variable_named(name)) {
            _ if context.function_at(name.token).is_some() => continue,
            (Role::Typedef, _) => context
                .tree
                .declarators
                .iter()
                .filter(|user| user.typedef == Some(name.token))
                .map(|user| user.type_word)
                .collect(),
            (_, Some((id, variable))) if variable.storage == Storage::Static => {
                let tokens = context.uses(id).into_iter().map(|(_, token)| token);
                tokens
                    .filter(|&token| context.token(token + 1).kind != TokenKind::OpenParen)
                    .collect()
            }
            _ => continue,
        };
        findings.extend([Remark::new(
            clash(name, true),
            Some(rename(name, [vec![name.token], uses].concat())),
        )]);
    }
    for binding in context.tree.bindings.iter().filter(|binding| binding.end.is_none()) {
        let (Meaning::Enumerator(value), Some(token)) = (binding.meaning, binding.token) else {
            continue;
        };
        let name = Name { symbol: binding.symbol, token };
        if is_taken(name) {
            let is_use =
                |expr: &&Expr| matches!(expr.kind, ExprKind::Constant(used) if used == value);
            let uses = context.tree.expressions.iter().filter(is_use);
            let uses = uses.map(|used| context.first_word(used.tokens));
            let uses = uses.filter(|&token| context.token(token + 1).kind != TokenKind::OpenParen);
            let repair = rename(name, uses.chain([token]).collect());
            findings.extend([Remark::new(clash(name, true), Some(repair))]);
        }
    }
}

/// Whether a call of the program's function converts arguments that the built-in takes as they are.
fn suits_builtin_better(context: &Context, call: Id<Expr>) -> bool {
    let arguments = context.tree.operands(call);
    let given =
        |&argument: &Id<Expr>| context.expr(context.tree.written(argument)).ty.unqualified();
    arguments.iter().any(|&argument| context.tree.written(argument) != argument)
        && builtins::has_form(
            context.spelling(context.first_word(context.expr(call).tokens)),
            &arguments.iter().map(given).collect::<Vec<_>>(),
        )
}

/// Whether the arguments are scalars, which C would convert for any function.
fn is_valid_c(context: &Context, call: Id<Expr>) -> bool {
    let mut arguments = context.tree.operands(call).into_iter();
    arguments.all(|it| context.types.scalar(context.expr(context.tree.written(it)).ty).is_some())
}

/// The name tokens to rename: in the declarations of `function`, and in the calls that fit it.
/// Other calls mean the built-in function. A function that `replaces_a_form` of the built-in one
/// gets every call that does not truncate a fraction.
fn own_tokens(context: &Context, function: Id<Function>, replaces_a_form: bool) -> Vec<u32> {
    let types = context.types;
    let is_pointer = |ty| types.pointee(ty).or(types.element(ty)).is_some();
    let fits = |&(call, _): &(_, u32)| {
        let is_disputed = suits_builtin_better(context, call);
        context.tree.operands(call).into_iter().all(|argument| {
            let written = context.tree.written(argument);
            let (given, taken) = (context.expr(written).ty, context.expr(argument).ty);
            let truncates = types.is_integer(taken) && !types.is_integer(given);
            match (is_pointer(given), is_pointer(taken)) {
                _ if is_disputed && (truncates || !replaces_a_form) => false,
                (true, _) => is_pointer(taken) || taken == Type::BOOL,
                (false, true) => context.constant(written).is_some(),
                _ => !types.is_vector(given) || given.unqualified() == taken.unqualified(),
            }
        })
    };
    let declared =
        context.declarations(function).into_iter().map(|declarator| declarator.name.token);
    declared
        .chain(context.calls(function).into_iter().filter(fits).map(|(_, token)| token))
        .collect()
}

fn kernel(context: &Context, id: Id<Function>, clash: Diagnostic) -> Option<Remark> {
    let (symbol, own) = (context.tree.functions[id].name.symbol, own_tokens(context, id, false));
    let name = context.name(symbol);
    let calls_builtin = context.all_tokens().any(|(index, token)| {
        token.symbol == symbol
            && !own.contains(&index)
            && context.token(index + 1).kind == TokenKind::OpenParen
    });
    let calls_builtin = calls_builtin || context.has_unseen_uses(symbol);
    let edits: Vec<_> = if calls_builtin {
        let new = context.new_name(&format!("{name}_"));
        own.into_iter()
            .map(|token| Edit::replace(token, &new))
            .chain(keep_kernel_name(context, id, &new))
            .collect()
    } else if context.asks_about(|asked| asked == name) {
        return None;
    } else {
        let file = context.unit.source.map.origin(clash.span).inclusion;
        vec![Edit::Preamble(file, format!("#ifdef {name}\n#undef {name}\n#endif\n"))]
    };
    let is_renamed = |target: &Target| target.has(Quirk::BuiltinsAreMacros);
    let repair = Repair::new(
        Stage::Names,
        format!("kept the kernel `{name}` apart from the built-in function"),
        edits,
    );
    let repair =
        repair.needed(if is_renamed(context.target) { Need::Always } else { Need::IfRefused });
    let remark = Remark::new(
        clash.note("where that name is a macro, the host will not find this kernel"),
        Some(repair),
    );
    if calls_builtin { Some(remark) } else { remark.only_where(context, is_renamed) }
}

/// For a kernel that is being renamed to `new`, adds a first declaration whose `asm` label keeps
/// the old symbol.
///
/// From version 21 on, Clang gives the label to the kernel's body as well, so that the kernel calls
/// itself for ever. There the kernel gets its old name back, and builds or fails as it did.
pub(super) fn keep_kernel_name(context: &Context, kernel: Id<Function>, new: &str) -> Vec<Edit> {
    let Some(&first) = context.declarations(kernel).first() else { return Vec::new() };
    let (old, start) = (context.name(first.name.symbol), first.specifiers.start);
    let end = context.closer(first.name.token + 1) + 1;
    let prototype = context.copy_with(Tokens { start, end }, &[(first.name.token, new.to_owned())]);
    let label = format!("CLINIC_LABEL_{old}");
    let lines = format!(
        "#if defined(__clang_major__) && __clang_major__ >= 21\n#define {new} {old}\n#define {label}\n\
         #else\n#define {label} __asm__(\"{old}\")\n#endif\n"
    );
    let file = context.unit.source.map.origin(context.span(start)).inclusion;
    vec![Edit::Preamble(file, lines), Edit::before(start, format!("{prototype} {label};\n"))]
}
