//! The static analyses, against the values that the wavefront interpreter computes for random kernels.

use clinic_sema::Id;
use clinic_sema::tree::Expr;

use super::generate::Generator;
use super::{text, with_marks};
use crate::ranges::{Assumptions, Interval, Ranges};
use crate::uniformity::{Group, Uniformity, Verdict};
use crate::wavefront::{Trace, WAVEFRONT, Wavefront};
use crate::{Calls, ProgramView};

const SEEDS: u64 = 150;
const SUB_GROUP_SIZE: usize = 16;
const GROUP: u32 = 3;

fn run(program: &ProgramView, calls: &Calls) -> Trace {
    let kernel = program.tree.functions.iter().find(|function| function.is_kernel).unwrap();
    let sub_group_size = SUB_GROUP_SIZE as u32;
    Wavefront { program, calls, kernel, sub_group_size, barriers: &[], polls: &[] }.trace(GROUP)
}

/// A claim about a constant is too easy to count.
fn is_constant(program: &ProgramView, expr: Id<Expr>) -> bool {
    program.constant(expr).is_some()
}

/// How many ranges were put to the test, or the first value that is outside its range or ceiling.
fn test_ranges(seed: u64, assumptions: Assumptions) -> Result<u32, String> {
    let source = Generator::program(seed, false);
    with_marks(&source, |program, _| {
        let (ranges, mut claims) = (Ranges::new(program, assumptions), 0);
        for (expr, lanes) in run(program, &Calls::new(program, false)) {
            let (Some(range), Some((ty, _))) = (ranges.of(expr), program.lanes(expr)) else {
                continue;
            };
            let ceiling = ranges.ceiling_of_sum([(expr, 1)]);
            let top = ceiling.map_or(range.high, |it| it[0] + it[1] * i128::from(WAVEFRONT - 1));
            let allowed = range.low..=range.high.min(top);
            let mut values = lanes.into_iter().map(|(_, value)| ty.wrap(value.into()));
            if let Some(value) = values.find(|value| !allowed.contains(value)) {
                let text = text(program, expr);
                return Err(format!("`{text}` is {value}, outside {allowed:?}, in\n{source}"));
            }
            claims +=
                u32::from(Some(range) != Interval::of_type(ty) && !is_constant(program, expr));
        }
        Ok(claims)
    })
}

#[test]
fn every_value_is_in_its_range_and_below_its_ceiling() {
    let claims = (0..SEEDS).map(|seed| {
        test_ranges(seed, Assumptions::NONE).unwrap_or_else(|error| panic!("seed {seed}: {error}"))
    });
    assert!(claims.sum::<u32>() > 10_000);
}

#[test]
fn the_random_kernels_break_the_assumptions() {
    for assumptions in [
        Assumptions { no_signed_overflow: true, ..Assumptions::NONE },
        Assumptions { no_undefined_values: true, ..Assumptions::NONE },
    ] {
        assert!((0..SEEDS).any(|seed| test_ranges(seed, assumptions).is_err()));
    }
}

#[test]
fn what_is_uniform_is_the_same_in_all_lanes() {
    let (mut values, mut calls_made) = (0, 0);
    for seed in 0..SEEDS {
        let source = Generator::program(seed, true);
        with_marks(&source, |program, _| {
            let calls = Calls::new(program, false);
            let trace = run(program, &calls);
            for (group, size) in
                [(Group::WorkGroup, WAVEFRONT as usize), (Group::SubGroup, SUB_GROUP_SIZE)]
            {
                let uniformity = Uniformity::new(program, &calls, group);
                for &(expr, ref lanes) in &trace {
                    let place = || {
                        format!("seed {seed}: `{}` for {group:?} in\n{source}", text(program, expr))
                    };
                    let mut groups = lanes.chunk_by(|this, that| this.0 / size == that.0 / size);
                    if uniformity.is_converged(expr) {
                        calls_made += 1;
                        assert!(groups.clone().all(|lanes| lanes.len() == size), "{}", place());
                    }
                    if uniformity.of_value(expr) == Verdict::Uniform
                        && !program.expr(expr).ty.is_void()
                    {
                        values += u32::from(!is_constant(program, expr));
                        let agree =
                            |lanes: &[(usize, i64)]| lanes.iter().all(|it| it.1 == lanes[0].1);
                        assert!(groups.all(agree), "{}", place());
                    }
                }
            }
        });
    }
    assert!(values > 10_000 && calls_made > 100, "only {values} values and {calls_made} calls");
}
