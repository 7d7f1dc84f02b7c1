//! What a suspect's commas separate, in a program that is equally valid with and without them.

use clinic_sema::tree::{Expr, ExprKind};
use clinic_sema::types::TypeKind;
use clinic_sema::{Id, Unit};
use clinic_syntax::{InclusionId, Token, TokenKind};
use rustc_hash::FxHashSet;

use super::{Reading, Suspect};

/// Whether the token at `index` is one of the suspect's commas.
fn is_comma_of(suspect: &Suspect, Unit { source, .. }: &Unit, index: usize) -> bool {
    let token = source.tokens[index];
    token.kind == TokenKind::Comma && suspect.has(&source.map, token.loc)
}

/// The tokens that are the comma operator.
pub(super) fn comma_operators(Unit { tree, .. }: &Unit) -> FxHashSet<usize> {
    let operator = |expr: &Expr| match expr.kind {
        ExprKind::Binary(TokenKind::Comma, left, _) => {
            Some(tree.expressions[left].tokens.end as usize)
        }
        _ => None,
    };
    tree.expressions.iter().filter_map(operator).collect()
}

/// Whether any of the suspect's commas is parsed as the comma operator. Nobody writes a number in
/// order to discard it.
pub(super) fn is_thrown_away(suspect: &Suspect, unit: &Unit) -> bool {
    comma_operators(unit).into_iter().any(|index| is_comma_of(suspect, unit, index))
}

/// Whether the commas part the lanes of a vector that lacks its cast, as in `float2 v = (1,1)`.
pub(super) fn is_vector_without_cast(suspect: &Suspect, unit: &Unit) -> bool {
    let Unit { tree, types, .. } = unit;
    let numbers = suspect.written.split(',').count();
    // An operand beside a vector may be a scalar that is broadcast, so it need not be meant as a
    // vector.
    let operands = tree.expressions.iter().flat_map(|expr| match expr.kind {
        ExprKind::Binary(_, left, right) | ExprKind::Assign(Some(_), left, right) => {
            vec![left, right]
        }
        _ => Vec::new(),
    });
    let operands: FxHashSet<_> = operands.collect();
    let is_it = |&(id, expr): &(Id<Expr>, &Expr)| {
        let ExprKind::Convert(value) = expr.kind else { return false };
        let ExprKind::Binary(TokenKind::Comma, mut left, _) =
            tree.expressions[tree.written(value)].kind
        else {
            return false;
        };
        while let ExprKind::Binary(TokenKind::Comma, earlier, _) = tree.expressions[left].kind {
            left = earlier;
        }
        is_comma_of(suspect, unit, tree.expressions[left].tokens.end as usize)
            && types.lanes(expr.ty).is_some_and(|(_, lanes)| {
                lanes > 1 && (numbers > 2 || (lanes == 2 && !operands.contains(&id)))
            })
    };
    let commas = comma_operators(unit).into_iter().filter(|&it| is_comma_of(suspect, unit, it));
    let uses = commas.count() / suspect.commas.len();
    !suspect.is_in_options()
        && !suspect.looks_printed
        && uses > 0
        && tree.expressions.entries().filter(is_it).count() >= uses
}

/// The tokens that are commas between the values of a vector or an array of floats.
pub(super) fn commas_between_floats(Unit { tree, types, .. }: &Unit) -> FxHashSet<usize> {
    let lists = tree.expressions.iter().filter_map(|expr| match expr.kind {
        ExprKind::Vector(values) | ExprKind::Initializer(values) => {
            Some(&tree.expression_lists[values])
        }
        _ => None,
    });
    let values = lists.flatten().map(|&value| tree.expressions[value]);
    let floats =
        values.filter(|it| types.lanes(it.ty).is_some_and(|(element, _)| element.is_float()));
    floats.map(|value| value.tokens.end as usize).collect()
}

/// Whether a decimal would be stored in an integer, or compared with one. Then `1,024` more likely
/// groups thousands, and `16,8` is a list in the wrong place.
pub(super) fn is_used_as_integer(suspect: &Suspect, as_decimals: &Unit) -> bool {
    let Unit { source, tree, types, .. } = as_decimals;
    let is_decimal = |value: Id<Expr>| {
        let Expr { kind, ty, tokens } = tree.expressions[value];
        let is_own = |token: &Token| suspect.has(&source.map, token.loc);
        matches!(kind, ExprKind::Constant(_))
            && !types.is_integer(ty)
            && source.tokens[tokens.start as usize..tokens.end as usize].iter().any(is_own)
    };
    let was_integer = |value: Id<Expr>| matches!(tree.expressions[value].kind, ExprKind::Convert(inner) if types.is_integer(tree.expressions[inner].ty));
    tree.expressions.iter().any(|expr| match expr.kind {
        ExprKind::Convert(value) => is_decimal(value) && types.is_integer(expr.ty),
        ExprKind::Cast(value) => {
            is_decimal(value)
                && types
                    .lanes(expr.ty)
                    .is_some_and(|(element, lanes)| lanes > 1 && !element.is_float())
        }
        ExprKind::Binary(_, left, right) if types.is_integer(expr.ty) => {
            (is_decimal(left) && was_integer(right)) || (was_integer(left) && is_decimal(right))
        }
        _ => false,
    })
}

/// The reading that every use agrees on.
pub(super) fn reading(suspect: &Suspect, as_list: &Unit, as_decimals: &Unit) -> Reading {
    let Unit { source, tree, .. } = as_list;
    let is_suspect = |index: usize| is_comma_of(suspect, as_list, index);
    let is_followed = |value: &Id<Expr>| is_suspect(tree.expressions[*value].tokens.end as usize);
    let mut readings = Vec::new();
    for expr in tree.expressions.iter() {
        match expr.kind {
            ExprKind::Binary(TokenKind::Comma, left, _) if is_followed(&left) => {
                readings.push(Reading::Decimal)
            }
            ExprKind::Vector(values) | ExprKind::Initializer(values) => {
                let values = &tree.expression_lists[values];
                let separated = values.iter().filter(|value| is_followed(value));
                readings.extend(
                    separated
                        .map(|&value| in_list(suspect, expr, values, value, as_list, as_decimals)),
                );
            }
            _ => {}
        }
    }
    // Other commas separate the arguments of a macro or of `printf`, where either reading may be meant.
    let is_explained =
        readings.len() == (0..source.tokens.len()).filter(|&index| is_suspect(index)).count();
    match readings.first() {
        Some(&first) if is_explained && readings.iter().all(|&other| other == first) => first,
        _ => Reading::Unclear,
    }
}

/// The reading of a comma after `value`, one of the `values` of a vector or of braces.
fn in_list(
    suspect: &Suspect,
    list: &Expr,
    values: &[Id<Expr>],
    value: Id<Expr>,
    as_list: &Unit,
    as_decimals: &Unit,
) -> Reading {
    let Unit { source, tree, types, .. } = as_list;
    let overflows = |unit: &Unit| {
        unit.problems
            .iter()
            .filter(|problem| problem.diagnostic.code == clinic_sema::codes::INITIALIZER)
            .count()
    };
    if types.is_integer(tree.expressions[value].ty) {
        return Reading::List;
    } else if overflows(as_decimals) < overflows(as_list) {
        return Reading::Decimal;
    }
    let opener = source.tokens[list.tokens.start as usize].loc;
    let is_whole_list_in_option =
        source.map.position(opener.into()).inclusion == InclusionId::OPTIONS;
    // An array whose length is left to its initializer is full whichever way that is read.
    let has_own_length = || {
        let mut twins = as_decimals
            .tree
            .expressions
            .iter()
            .filter(|twin| matches!(twin.kind, ExprKind::Initializer(_)));
        let place = source.map.origin(opener.into());
        twins.any(|twin| {
            as_decimals
                .source
                .map
                .origin(as_decimals.source.tokens[twin.tokens.start as usize].loc.into())
                == place
                && as_decimals.types.layout(twin.ty) == types.layout(list.ty)
        })
    };
    let is_filled_exactly = match types.kind(list.ty) {
        TypeKind::Array(_, length) => length == Some(values.len() as u32) && has_own_length(),
        TypeKind::Record(tag) => types.tags[tag].fields.len() == values.len(),
        // One scalar fills a vector too, unless it stands in braces.
        _ => is_whole_list_in_option,
    };
    // In `{0,25, 3}` the host may have printed two values, and left the last member out.
    let is_spaced = |value: &Id<Expr>| {
        source.tokens[tree.expressions[*value].tokens.start as usize].follows_space()
    };
    let stands_out = !suspect.is_in_options() && values.iter().skip(1).any(is_spaced);
    match (is_filled_exactly, suspect.looks_printed) {
        (true, false) if !stands_out => Reading::List,
        (false, true) => Reading::Decimal,
        _ => Reading::Unclear,
    }
}
