//! Conversions, loads and stores, whose thousands of forms are read from their names.

use super::effect::{Effect, Formula, Transfer};
use super::family::Shape::{Element, Exactly, Pointer, Size, T};
use super::family::{Instance, NUMBERS, READABLE, Shape, VOID, WRITABLE};
use crate::dialect::Dialect;
use crate::types::{Image, LANES, Qualifiers, Scalar, Signature, Type, Types, lanes};

const ROUNDINGS: [&str; 5] = ["_rte", "_rtn", "_rtp", "_rtz", ""];
const HALF: Shape = Exactly(Type::HALF);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    ToNearest,
    Down,
    Up,
    TowardZero,
}

/// The mode that the name of a `convert_*` or `vstore*` asks for, if it is not the default.
pub fn rounding(name: &str) -> Option<Rounding> {
    let modes = [Rounding::ToNearest, Rounding::Down, Rounding::Up, Rounding::TowardZero];
    ROUNDINGS
        .into_iter()
        .zip(modes)
        .find_map(|(suffix, mode)| name.ends_with(suffix).then_some(mode))
}

fn without_rounding(name: &str) -> &str {
    ROUNDINGS.into_iter().find_map(|rounding| name.strip_suffix(rounding)).unwrap_or(name)
}

/// A quick test that passes every name that is read here.
pub(super) fn may_read(name: &str) -> bool {
    ["as_", "convert_", "vload", "vstore"].iter().any(|start| name.starts_with(start))
}

/// The forms of `name`, if it is a `convert_*`, `vload*` or `vstore*`.
pub(super) fn signatures(
    name: &str,
    dialect: &Dialect,
    types: &mut Types,
) -> Option<Vec<Signature>> {
    let half_lanes = |verb: &str, name: &str| match name.strip_prefix(verb)? {
        aligned if let Some(suffix) = aligned.strip_prefix("a_half") => {
            lanes(suffix).filter(|&lanes| lanes > 1)
        }
        packed => lanes(packed.strip_prefix("_half")?),
    };
    let vector_lanes = |verb: &str| lanes(name.strip_prefix(verb)?).filter(|&lanes| lanes > 1);
    let (elements, lanes, result, parameters): (&[Scalar], _, _, &[Shape]) =
        if let Some(to) = name.strip_prefix("convert_") {
            let to = without_rounding(to);
            let (element, lanes) = match to.strip_suffix("_sat") {
                Some(to) => Scalar::with_lanes(to).filter(|(element, _)| !element.is_float()),
                None => {
                    Scalar::with_lanes(to).filter(|&(element, _)| dialect.has_functions_of(element))
                }
            }?;
            (NUMBERS, lanes, Exactly(Type::vector(element, lanes)), &[T])
        } else if let Some(lanes) = vector_lanes("vload") {
            (NUMBERS, lanes, T, &[Size, Pointer(Qualifiers::CONST, READABLE, &Element)])
        } else if let Some(lanes) = vector_lanes("vstore") {
            (NUMBERS, lanes, VOID, &[T, Size, Pointer(Qualifiers::NONE, WRITABLE, &Element)])
        } else if let Some(lanes) = half_lanes("vload", name) {
            (&[Scalar::Float], lanes, T, &[Size, Pointer(Qualifiers::CONST, READABLE, &HALF)])
        } else {
            let lanes = half_lanes("vstore", without_rounding(name))?;
            (
                &[Scalar::Float, Scalar::Double],
                lanes,
                VOID,
                &[T, Size, Pointer(Qualifiers::NONE, WRITABLE, &HALF)],
            )
        };
    let mut signatures = Vec::new();
    for &element in elements.iter().filter(|&&element| dialect.has_functions_of(element)) {
        Instance { element, lanes, image: Image::D2, dialect }.expand(
            result,
            parameters,
            types,
            &mut signatures,
        );
    }
    Some(signatures)
}

/// What `name` does, if it is a `convert_*`, `vload*` or `vstore*`.
pub(super) fn effect(name: &str) -> Option<Effect> {
    let name = without_rounding(name);
    let transfer = |verb: &str| {
        let rest = name.strip_prefix(verb)?;
        let lanes = lanes(rest.trim_start_matches(|letter: char| !letter.is_ascii_digit()))?;
        let whole = lanes.next_power_of_two();
        Some(match rest.starts_with("a_half") {
            true => Transfer { lanes, stride: whole, alignment: whole },
            false => Transfer { lanes, stride: lanes, alignment: 1 },
        })
    };
    if name.starts_with("convert_") {
        return Some(Effect::Pure(Formula::Convert { saturates: name.ends_with("_sat") }));
    }
    transfer("vload").map(Effect::Load).or_else(|| transfer("vstore").map(Effect::Store))
}

/// The type that `name` reinterprets its argument as, if it is an `as_*`.
pub(super) fn reinterpretation(name: &str, dialect: &Dialect) -> Option<Type> {
    match name.strip_prefix("as_")? {
        "size_t" | "uintptr_t" => Some(Type::scalar(dialect.size())),
        "ptrdiff_t" | "intptr_t" => Some(Type::scalar(dialect.size().signed())),
        to => Scalar::with_lanes(to)
            .filter(|&(element, _)| dialect.has_functions_of(element))
            .map(|(element, lanes)| Type::vector(element, lanes)),
    }
}

/// Every name that is read here, and some that [`signatures`] turns down.
pub(super) fn names() -> Vec<String> {
    let mut names = Vec::new();
    for lanes in LANES.map(|lanes| if lanes == 1 { String::new() } else { lanes.to_string() }) {
        names.extend(
            ["vload", "vstore", "vload_half", "vloada_half"].map(|verb| format!("{verb}{lanes}")),
        );
        names.extend(Scalar::ELEMENTS.map(|element| format!("as_{}{lanes}", element.name())));
        for rounding in ROUNDINGS {
            names.extend(
                ["vstore_half", "vstorea_half"].map(|verb| format!("{verb}{lanes}{rounding}")),
            );
            for element in Scalar::ELEMENTS {
                names.extend(["", "_sat"].map(|saturation| {
                    format!("convert_{}{lanes}{saturation}{rounding}", element.name())
                }));
            }
        }
    }
    names
}
