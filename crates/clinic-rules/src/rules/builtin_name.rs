use clinic_sema::target::Quirk;
use clinic_sema::tree::{Function, Name, Role, Storage, Tokens};
use clinic_sema::types::TypeKind;
use clinic_sema::{Id, Target, builtins};
use clinic_syntax::{Diagnostic, TokenKind};

use crate::context::{Context, Purpose};
use crate::finding::{Findings, Remark};
use crate::repair::{Edit, Need, Repair, Stage};

clinic_syntax::codes! {
    /// A function, variable or type at program scope has the name of a built-in function. Drivers
    /// refuse a function that also has the parameters of one, and any variable or type. PoCL builds a
    /// kernel named `rotate` as `_cl_rotate`, which the host then cannot find.
    ///
    /// The repair renames it. A kernel keeps the name that the host knows: the driver's macro is
    /// removed, or if the program calls the built-in function too, the kernel gets an `asm` label.
    BUILTIN_NAME = "builtin-name";
}

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let is_taken = |name: Name| builtins::is_core(context.name(name.symbol));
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
        Some(
            Repair::renaming(old, &new, tokens.into_iter().map(|token| Edit::replace(token, &new)))
                .unsafe_if(context.has_unseen_uses(name.symbol)),
        )
    };
    let defined = context
        .tree
        .functions
        .entries()
        .filter(|(_, function)| function.body.is_some() && !function.is_overloadable);
    for (id, function) in defined.filter(|(_, function)| is_taken(function.name)) {
        let TypeKind::Function(signature) = context.types.kind(function.ty) else { continue };
        if function.is_kernel {
            findings.extend(kernel(context, id, clash(function.name, true)));
            continue;
        }
        let is_refused = builtins::has_form(
            context.name(function.name.symbol),
            &context.types.signatures[signature].parameters,
        );
        let remark = Remark::new(
            clash(function.name, is_refused),
            rename(function.name, own_tokens(context, id)),
        );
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
            rename(name, [vec![name.token], uses].concat()),
        )]);
    }
}

/// The names in the declarations of `function`, and in the calls that fit it. Others mean the built-in.
fn own_tokens(context: &Context, function: Id<Function>) -> Vec<u32> {
    let fits = |&(call, _): &(_, u32)| {
        context.tree.operands(call).into_iter().all(|argument| {
            let (given, taken) =
                (context.expr(context.tree.written(argument)).ty, context.expr(argument).ty);
            let is_pointer = |ty| context.types.pointee(ty).or(context.types.element(ty)).is_some();
            (!context.types.is_vector(given) || given.unqualified() == taken.unqualified())
                && (is_pointer(given)
                    || !is_pointer(taken)
                    || context.constant(context.tree.written(argument)).is_some())
        })
    };
    let declared =
        context.declarations(function).into_iter().map(|declarator| declarator.name.token);
    declared
        .chain(context.calls(function).into_iter().filter(fits).map(|(_, token)| token))
        .collect()
}

fn kernel(context: &Context, id: Id<Function>, clash: Diagnostic) -> Option<Remark> {
    let (symbol, own) = (context.tree.functions[id].name.symbol, own_tokens(context, id));
    let name = context.name(symbol);
    let calls_builtin = context.all_tokens().any(|(index, token)| {
        token.symbol == symbol
            && !own.contains(&index)
            && context.token(index + 1).kind == TokenKind::OpenParen
    });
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

/// Declares, before all else of a kernel that is being renamed to `new`, what its symbol is called.
pub(super) fn keep_kernel_name(context: &Context, kernel: Id<Function>, new: &str) -> Option<Edit> {
    let first = *context.declarations(kernel).first()?;
    let end = context.closer(first.name.token + 1) + 1;
    let prototype = context.copy_with(
        Tokens { start: first.specifiers.start, end },
        &[(first.name.token, new.to_owned())],
    );
    Some(Edit::before(
        first.specifiers.start,
        format!("{prototype} __asm__(\"{}\");\n", context.name(first.name.symbol)),
    ))
}
