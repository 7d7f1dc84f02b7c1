//! Writes kernels as people write them, each with at least one fault.
//!
//! A kernel is one to three idioms. An idiom writes a few statements around its fault, takes its
//! operands from buffers, from earlier results and from other idioms, and stores what it computes.
//! The weights are a model's guess at how common each is, and take no account of what Clinic can do.

mod amd;
mod c_library;
mod c_math;
mod commas;
mod data;
mod half;
mod mixed;
mod operands;
mod pointers;
mod sub_groups;
mod value;
mod vectors;
mod writer;

use fastrand::Rng;

use self::writer::Writer;
use super::case::{Case, Family};

/// It gives up where its operands might have undefined behaviour, and is then tried again.
type Idiom = fn(&mut Writer) -> Option<()>;

const FAMILIES: &[(u32, Family)] = &[
    (30, Family::CHabits),
    (5, Family::Commas),
    (20, Family::MixedScalars),
    (14, Family::MixedVectors),
    (7, Family::Amd),
    (20, Family::Half),
    (4, Family::SubGroups),
];

/// Its first draw is the kernel's family.
fn random_for(seed: u64, number: usize) -> Rng {
    Rng::with_seed(Rng::with_seed(seed).u64(..) ^ Rng::with_seed(number as u64).u64(..))
}

fn weighted<T: Copy>(random: &mut Rng, choices: &[(u32, T)]) -> T {
    let mut lot = random.u32(..choices.iter().map(|(weight, _)| weight).sum::<u32>());
    for &(weight, choice) in choices {
        let Some(rest) = lot.checked_sub(weight) else { return choice };
        lot = rest;
    }
    unreachable!("the lot is less than the sum of the weights")
}

pub(super) fn family(seed: u64, number: usize) -> Family {
    weighted(&mut random_for(seed, number), FAMILIES)
}

pub(super) fn case(seed: u64, number: usize) -> Case {
    let mut random = random_for(seed, number);
    let family = weighted(&mut random, FAMILIES);
    let mut writer = Writer::new(random, number, family);
    match family {
        Family::Half => half::begin(&mut writer),
        Family::SubGroups => sub_groups::begin(&mut writer),
        _ => {}
    }
    write_idiom(&mut writer, family);
    // A driver without sub-groups takes a second to compile each of their emulated functions.
    let more =
        if family == Family::SubGroups { 0 } else { writer.weighted(&[(5, 0), (4, 1), (1, 2)]) };
    for _ in 0..more {
        let others = [Family::CHabits, Family::MixedScalars, Family::MixedVectors, Family::Amd];
        let is_own = family.needs_intel() || writer.chance(40);
        let family = if is_own { family } else { writer.pick(&others) };
        write_idiom(&mut writer, family);
    }
    writer.case
}

fn write_idiom(writer: &mut Writer, family: Family) {
    let idioms = match family {
        Family::CHabits => {
            writer.weighted(&[(4, c_math::IDIOMS), (3, c_library::IDIOMS), (3, pointers::IDIOMS)])
        }
        Family::Commas => commas::IDIOMS,
        Family::MixedScalars => mixed::IDIOMS,
        Family::MixedVectors => vectors::IDIOMS,
        Family::Amd => amd::IDIOMS,
        Family::Half => half::IDIOMS,
        Family::SubGroups => sub_groups::IDIOMS,
    };
    let idiom = writer.weighted(idioms);
    while writer.attempt(idiom).is_none() {}
}
