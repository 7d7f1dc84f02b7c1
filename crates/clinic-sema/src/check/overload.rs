//! Chooses among the forms of an overloaded function, by the rules that Clang takes from C++.

use clinic_syntax::Diagnostic;
use clinic_syntax::counted;
use smallvec::SmallVec;

use super::convert::Fit;
use super::{Checker, Operand};
use crate::Id;
use crate::builtins::Builtin;
use crate::codes::{AMBIGUOUS_CALL, ARGUMENT_COUNT, NO_OVERLOAD};
use crate::tree::Name;
use crate::types::{Scalar, Signature, Space, Type, TypeKind};

/// The key under which a resolved call of a built-in function is cached.
pub(super) type Key = (Id<Builtin>, SmallVec<[Type; 4]>);

/// The rank of the conversion from an argument to a parameter, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Distance {
    Exact,
    /// To a pointer with more qualifiers, or into the generic space: this many such changes.
    Qualification(u8),
    Promotion,
    Conversion,
    PointerToBool,
    /// A scalar fills a vector.
    Widening,
    /// Allowed in C and not in C++.
    OnlyInC,
    /// Allowed in C with a warning. Any form without such an argument is nearer.
    Doubtful,
    Ellipsis,
}

type Distances = SmallVec<[Distance; 6]>;

impl Checker<'_> {
    /// The index of the one form that is at least as near as any other for every argument.
    pub(super) fn choose(
        &self,
        name: Name,
        forms: &[&Signature],
        arguments: &[Operand],
    ) -> Result<usize, Box<Diagnostic>> {
        let takes_count = |form: &Signature| match form.is_variadic {
            true => form.parameters.len() <= arguments.len(),
            false => form.parameters.len() == arguments.len(),
        };
        let distances = |form: &Signature| -> Option<Distances> {
            let distance = |(index, &argument)| {
                form.parameters
                    .get(index)
                    .map_or(Some(Distance::Ellipsis), |&to| self.distance(argument, to))
            };
            arguments.iter().enumerate().map(distance).collect()
        };
        let counted = forms.iter().enumerate().filter(|(_, form)| takes_count(form));
        let viable: Vec<_> =
            counted.clone().filter_map(|(index, form)| Some((index, distances(form)?))).collect();
        let beats = |these: &Distances, those: &Distances| match (
            these.contains(&Distance::Doubtful),
            those.contains(&Distance::Doubtful),
        ) {
            (false, true) => true,
            (true, false) => false,
            _ => these != those && these.iter().zip(those).all(|(this, that)| this <= that),
        };
        let Some(best) =
            viable.iter().reduce(|best, other| if beats(&other.1, &best.1) { other } else { best })
        else {
            let candidates: Vec<_> = counted.map(|(_, &form)| form).collect();
            return Err(Box::new(match candidates.is_empty() {
                true => self.wrong_count(
                    name,
                    forms.iter().map(|form| (form.parameters.len(), form.is_variadic)),
                    arguments.len(),
                ),
                false => self.no_form(name, &candidates, arguments),
            }));
        };
        match viable.iter().all(|other| other.0 == best.0 || beats(&best.1, &other.1)) {
            true => Ok(best.0),
            false => Err(Box::new(self.ambiguous(name, forms[best.0], arguments))),
        }
    }

    /// The form that would be chosen if its pointers without an address space had their arguments'.
    pub(super) fn choose_but_for_spaces(
        &mut self,
        name: Name,
        forms: &[Id<Signature>],
        arguments: &[Operand],
    ) -> Option<usize> {
        let mut forms: Vec<_> =
            forms.iter().map(|&form| self.types.signatures[form].clone()).collect();
        let mut lacks_space = vec![false; forms.len()];
        for (form, lacks_space) in forms.iter_mut().zip(&mut lacks_space) {
            for (parameter, &argument) in form.parameters.iter_mut().zip(arguments) {
                let given = self.types.pointee(argument.ty).and_then(Type::space);
                if let Some((taken, given)) = self.types.pointee(*parameter).zip(given)
                    && taken.space().is_some_and(Space::is_implied)
                    && matches!(self.fit(argument, *parameter), Fit::OtherSpace)
                {
                    (*parameter, *lacks_space) = (self.types.pointer(taken.with(given)), true);
                }
            }
        }
        let chosen = self.choose(name, &Vec::from_iter(&forms), arguments).ok()?;
        lacks_space[chosen].then_some(chosen)
    }

    fn distance(&self, argument: Operand, to: Type) -> Option<Distance> {
        if argument.ty == to {
            return Some(Distance::Exact);
        }
        Some(match (self.types.kind(argument.ty), self.types.kind(to), self.fit(argument, to)) {
            (.., Fit::No | Fit::OtherSpace) => return None,
            (.., Fit::OtherSign | Fit::OtherPointee | Fit::LosesQualifiers) => Distance::Doubtful,
            (TypeKind::Scalar(from), TypeKind::Scalar(Scalar::Int), _) if from < Scalar::Int => {
                Distance::Promotion
            }
            (TypeKind::Scalar(Scalar::Float), TypeKind::Scalar(Scalar::Double), _) => {
                Distance::Promotion
            }
            (TypeKind::Enum(tag), TypeKind::Scalar(to), _)
                if self.types.tags[tag].integer == to =>
            {
                Distance::Promotion
            }
            (TypeKind::Scalar(_) | TypeKind::Enum(_), TypeKind::Vector(..), _) => {
                Distance::Widening
            }
            (TypeKind::Pointer(from), TypeKind::Pointer(to), _)
                if from.unqualified() == to.unqualified() =>
            {
                let added = from.qualifiers().without_space() != to.qualifiers().without_space();
                Distance::Qualification(u8::from(added) + u8::from(from.space() != to.space()))
            }
            (TypeKind::Pointer(from), TypeKind::Pointer(_), _) if from.is_void() => {
                Distance::OnlyInC
            }
            (TypeKind::Pointer(_), TypeKind::Scalar(_), _) => Distance::PointerToBool,
            _ => Distance::Conversion,
        })
    }

    /// `counts` are the forms' numbers of parameters, and whether more may follow.
    pub(super) fn wrong_count(
        &self,
        name: Name,
        counts: impl Iterator<Item = (usize, bool)>,
        given: usize,
    ) -> Diagnostic {
        let mut counts: Vec<_> = counts.collect();
        counts.sort_unstable();
        counts.dedup();
        let (most, is_open) = counts.pop().unwrap_or_default();
        let others: String = counts.iter().map(|(count, _)| format!("{count} or ")).collect();
        let at_least = if is_open { "at least " } else { "" };
        let message = format!(
            "`{}` takes {others}{at_least}{}, not {given}",
            self.text(name.symbol),
            counted(most, "argument")
        );
        self.error(ARGUMENT_COUNT, name, message)
    }

    fn argument_types(&self, arguments: &[Operand]) -> String {
        let types: Vec<_> = arguments
            .iter()
            .map(|argument| self.types.declaration(argument.ty, "", self.symbols))
            .collect();
        format!("`({})`", types.join(", "))
    }

    /// The error for a call without a viable overload. It points at an argument that the nearest
    /// one rejects.
    fn no_form(&self, name: Name, candidates: &[&Signature], arguments: &[Operand]) -> Diagnostic {
        let message = format!(
            "no form of `{}` takes {}",
            self.text(name.symbol),
            self.argument_types(arguments)
        );
        let distances = |form: &Signature| -> Vec<_> {
            arguments
                .iter()
                .zip(&form.parameters)
                .map(|(&argument, &to)| self.distance(argument, to))
                .collect()
        };
        let nearness = |form: &&&Signature| {
            let distances = distances(form);
            let other_lanes = |(argument, &to): (&Operand, &Type)| {
                self.types.lanes(argument.ty).map(|(_, lanes)| lanes)
                    != self.types.lanes(to).map(|(_, lanes)| lanes)
            };
            let other_pointee = |(argument, &to): (&Operand, &Type)| {
                self.types.pointee(argument.ty).map(Type::unqualified)
                    != self.types.pointee(to).map(Type::unqualified)
            };
            let pairs = || arguments.iter().zip(&form.parameters);
            let misshapen =
                pairs().filter(|&pair| other_lanes(pair) || other_pointee(pair)).count();
            let worst_last: Vec<_> =
                distances.iter().map(|distance| distance.unwrap_or(Distance::Ellipsis)).collect();
            (distances.iter().filter(|distance| distance.is_none()).count(), misshapen, worst_last)
        };
        let nearest = candidates.iter().min_by_key(nearness);
        let blamed = nearest.and_then(|form| {
            distances(form)
                .iter()
                .position(Option::is_none)
                .map(|index| (index, form.parameters[index]))
        });
        let Some((index, expected)) = blamed else { return self.error(NO_OVERLOAD, name, message) };
        let found = arguments[index];
        let label = format!("the nearest form takes {} here", self.show(expected));
        self.with_conversion_help(
            self.error(NO_OVERLOAD, found, message).label(label),
            found.ty,
            expected,
        )
    }

    fn ambiguous(&self, name: Name, nearest: &Signature, arguments: &[Operand]) -> Diagnostic {
        let message = format!(
            "several forms of `{}` fit {} equally well",
            self.text(name.symbol),
            self.argument_types(arguments)
        );
        let exact: Vec<_> = arguments
            .iter()
            .zip(&nearest.parameters)
            .map(|(&argument, &ty)| Operand { ty, ..argument })
            .collect();
        let help = format!(
            "cast the arguments to the types of the form that is meant, such as {}",
            self.argument_types(&exact)
        );
        self.error(AMBIGUOUS_CALL, name, message).help(help)
    }
}
