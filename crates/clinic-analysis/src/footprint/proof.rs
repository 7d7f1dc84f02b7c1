//! Proofs that a launch makes no access out of bounds, and none that is misaligned.
//!
//! A program is lowered to a slice with an *obligation* for every access in every address space, every
//! subscript of a vector and every coordinate without a sampler. A pointer there knows its object's size,
//! its offsets and its alignment. A member array is an object of its own. The slice runs on intervals,
//! which conditions narrow, and the launch is proved if every obligation on the way holds.
//!
//! This assumes nothing of the kernel. Up to its first bad access, a work-item's variables are among the
//! slice's values, since all memory is taken to hold anything. So that access would fail its obligation.
//! A signed result that overflows, and a quotient whose divisor may be 0, may be anything too.

use clinic_sema::tree::Function;
use clinic_sema::types::{Scalar, Space, TypeKind};
use rustc_hash::FxHashMap;

use super::run::{Items, Run, Unrolling, Verdict};
use super::{Budget, Grid, Input, Slice};
use crate::ProgramView;
use crate::program::space;

/// A search through halves of the grid stops after so many steps.
const MOST_SEARCH_STEPS: u64 = 100_000;

/// What must hold for the launches of one program's kernels to be safe.
pub struct Obligations {
    slice: Slice,
    parameters: FxHashMap<String, Vec<Parameter>>,
}

/// What a proof can use of an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// A `__global` or `__constant` pointer, with the alignment that its type needs.
    Buffer {
        alignment: u32,
    },
    /// With the alignment that the driver gives it.
    Local {
        alignment: u32,
    },
    Image,
    /// Integers with their type and number, or else a structure.
    Value {
        size: usize,
        lanes: Option<(Scalar, u8)>,
    },
    /// No proof depends on it.
    Other,
}

impl Obligations {
    /// `None` if the program has errors, or types whose layouts the front end does not know. It must
    /// not be linked with other units.
    pub fn new(program: &ProgramView) -> Option<Self> {
        if program.tree.declarators.iter().any(|it| it.is_realigned) {
            return None;
        }
        let kernels = program.tree.functions.iter().filter(|it| it.is_kernel && it.body.is_some());
        let entry =
            |kernel| (program.exported_name(kernel).to_owned(), parameters(program, kernel));
        Some(Self {
            slice: Slice::with_obligations(program)?,
            parameters: kernels.map(entry).collect(),
        })
    }

    pub fn parameters(&self, kernel: &str) -> Option<&[Parameter]> {
        self.parameters.get(kernel).map(Vec::as_slice)
    }

    /// True only if they hold for every work-item of this launch, whatever its memory holds.
    pub fn hold(&self, name: &str, grid: Grid, arguments: &[Input], budget: &mut Budget) -> bool {
        let kernel = self.slice.kernels.iter().find(|kernel| kernel.name == name);
        let (Some(kernel), Some(parameters)) = (kernel, self.parameters(name)) else {
            return false;
        };
        let is_aligned = |(parameter, argument): (&Parameter, &Input)| match (parameter, argument) {
            (Parameter::Buffer { alignment }, Input::Memory { alignment: own, .. }) => {
                own >= alignment
            }
            (Parameter::Buffer { .. }, other) => *other == Input::Null,
            _ => true,
        };
        if grid.global.contains(&0)
            || parameters.len() != arguments.len()
            || !parameters.iter().zip(arguments).all(is_aligned)
        {
            return false;
        }
        let all = Items::all(kernel.complete(grid));
        let run = |items, unrolling, budget: &mut Budget| {
            Run::prove(&self.slice, kernel, items, arguments, unrolling, budget)
        };
        match run(all, Unrolling::Brief, budget) {
            Verdict::Proved => return true,
            // Widening forgets that a counter moves in strides.
            Verdict::FailedAfterWidening
                if run(all, Unrolling::Long, budget) == Verdict::Proved =>
            {
                return true;
            }
            _ => {}
        }
        // A guard that narrows no variable may still be decided for each part of the grid.
        let (mut boxes, floor) = (vec![all], budget.0.saturating_sub(MOST_SEARCH_STEPS));
        while let Some(failed) = boxes.pop() {
            let Some(halves) = failed.halves().filter(|_| budget.0 > floor) else { return false };
            let fails = |&half: &Items| run(half, Unrolling::Brief, budget) != Verdict::Proved;
            boxes.extend(halves.into_iter().filter(fails));
        }
        true
    }
}

fn parameters(program: &ProgramView, kernel: &Function) -> Vec<Parameter> {
    let types = program.parameters(kernel).iter().map(|&it| program.variable(it).ty);
    let parameter = |ty| {
        let (size, lanes) = (program.layout(ty).size as usize, program.types.lanes(ty));
        match (program.types.kind(ty), lanes) {
            _ if let Some(pointee) = program.types.pointee(ty) => {
                let alignment = program.layout(pointee).alignment;
                match space(pointee) {
                    Space::Local => Parameter::Local { alignment },
                    _ => Parameter::Buffer { alignment },
                }
            }
            (TypeKind::Image(..), _) => Parameter::Image,
            (_, Some((scalar, _))) if !scalar.is_float() => Parameter::Value { size, lanes },
            (TypeKind::Record(_), None) => Parameter::Value { size, lanes },
            _ => Parameter::Other,
        }
    };
    types.map(parameter).collect()
}
