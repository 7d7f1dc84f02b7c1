//! Bounds: an access must lie within the object of its pointer's provenance, an index within its
//! array, and a coordinate within its image. What is proved is not tested.

use clinic_analysis::program::Node;
use clinic_sema::Id;
use clinic_sema::builtins::CollectiveOperation::{BlockRead, BlockWrite};
use clinic_sema::builtins::{Collective, Effect};
use clinic_sema::tree::{Expr, ExprKind};
use clinic_sema::types::{Scalar, TypeKind};
use rustc_hash::FxHashSet;

use super::{AccessSite, Check, Guard, ImageSite, KernelEntry, SlowPath, image_axes};
use crate::catalogue::Action;
use crate::facts::Facts;
use crate::output::Output;
use crate::records::{Access, IndexedArray, Record};
use crate::runtime::Part;

/// The function that gives an image's extent, for each axis.
const EXTENT_FUNCTIONS: [&str; 4] =
    ["get_image_width", "get_image_height", "get_image_depth", "get_image_array_size"];

pub(super) struct Bounds<'a> {
    facts: &'a Facts<'a>,
    /// The program names `CLK_ADDRESS_NONE`.
    has_open_sampler: bool,
}

impl Check for Bounds<'_> {
    fn runtime(&self) -> Part {
        Part { functions: include_str!("bounds.cl"), ..Part::default() }
    }

    fn wants(&self, access: &Access) -> bool {
        let writes_a_lane =
            access.action != Action::Read && self.facts.doubtfully_indexed(access.expr).is_some();
        !access.is_contained || writes_a_lane || access.arrays.iter().any(|array| !array.is_proven)
    }

    fn guard(&self, at: &AccessSite, guard: &mut Guard, _: &mut Output) {
        let AccessSite { access, site, bounds, address, .. } = at;
        if let Some(range) = at.repeated_range() {
            guard.conditions.push(format!("__clinic_all_fit({range})"));
            guard.slow_path = at.bytewise("0");
            return;
        }
        if !access.is_contained {
            let size = access.layout.size;
            guard.conditions.push(format!("__clinic_fits({bounds}, {address}, {size})"));
        }
        for (array, index) in access.arrays.iter().zip(&at.indices).rev() {
            let Some(length) = array.unproven_length() else { continue };
            // The compiler folds this test. In a build for small enough groups it is true, and
            // removes the check.
            let proof = useful_ceiling(array).map_or(String::new(), |[constant, x, y, z]| {
                let last = "__CLINIC_LAST_";
                format!(
                    "{constant}L + {x}L * {last}0 + {y}L * {last}1 + {z}L * {last}2 < {length} || "
                )
            });
            guard.conditions.push(format!("({proof}{index} < {length})"));
        }
        let range = at.range();
        let report = format!("__clinic_fault(__clinic, {site}, __CLINIC_OUT_OF_BOUNDS, {range})");
        guard.slow_path = SlowPath::Skip { report };
    }

    fn guard_image(&self, at: &ImageSite) -> Vec<String> {
        let (types, ImageSite { site, image, coordinates, .. }) = (self.facts.program.types, at);
        let TypeKind::Image(kind, _) = types.kind(at.image_type) else { return Vec::new() };
        let kind = kind.name();
        let is_scalar = types.scalar(at.coordinate_type) == Some(Scalar::Int);
        let condition = |(lane, axis): (usize, usize)| {
            let lane = if is_scalar { String::new() } else { format!(".s{lane}") };
            let is_buffer = kind == "image1d_buffer_t";
            let extent = if is_buffer { "__clinic_buffer_width" } else { EXTENT_FUNCTIONS[axis] };
            format!(
                "__clinic_on_axis(__clinic, {site}, {axis}, {coordinates}{lane}, {extent}({image}))"
            )
        };
        image_axes(kind).enumerate().map(condition).collect()
    }

    fn describe(&self, entry: &mut KernelEntry, _: &Output) {
        let arrays = entry.records().flat_map(Record::accesses).flat_map(|access| &access.arrays);
        let uses_group_size =
            arrays.filter_map(useful_ceiling).any(|[_, factors @ ..]| factors != [0; 3]);
        entry.kernel.uses_group_size = uses_group_size;
        let subscripts: FxHashSet<_> = entry
            .records()
            .filter_map(|record| match *record {
                Record::Subscript { expr, .. } => Some(expr),
                _ => None,
            })
            .collect();
        entry.omit(self.facts, |node| match node {
            Node::Expr(expr) if subscripts.contains(&expr) => None,
            Node::Expr(expr) => self.unchecked(expr),
            Node::Stmt(stmt) => {
                self.facts.may_reach_memory(stmt).then(|| "inline assembly".to_owned())
            }
        });
    }
}

/// The upper bound of the index, if a small enough group size would put it below the array's
/// length.
fn useful_ceiling(array: &IndexedArray) -> Option<[i128; 4]> {
    let length = array.unproven_length()?;
    array.ceiling.filter(|ceiling| ceiling.iter().all(|term| term.abs() < length.into()))
}

impl<'a> Bounds<'a> {
    pub(super) fn new(facts: &'a Facts<'a>) -> Self {
        let mut expansions = facts.program.source.map.expansions().iter();
        let has_open_sampler =
            expansions.any(|it| facts.program.name(it.name) == "CLK_ADDRESS_NONE");
        Self { facts, has_open_sampler }
    }

    /// A description of `expr`, if it may go out of bounds and has no check.
    fn unchecked(&self, expr: Id<Expr>) -> Option<String> {
        let (facts, program) = (self.facts, self.facts.program);
        let call_of = |name| format!("a call of `{}`", program.name(name));
        match program.expr(expr).kind {
            ExprKind::Index { base, index } => {
                let (length, what) = match program.types.lanes(program.expr(base).ty) {
                    Some((_, lanes)) => (lanes.into(), "a vector"),
                    None => {
                        let array = program.decayed(base).filter(|&it| self.is_in_a_value(it))?;
                        (facts.length(array).unwrap_or(1), "an array in a temporary structure")
                    }
                };
                (!facts.ranges.is_below(index, length)).then(|| format!("the subscript of {what}"))
            }
            ExprKind::Call(callee, arguments) => {
                let callee = program.function(callee);
                let has_pointer = program.list(arguments).iter().any(|&it| program.is_pointer(it));
                (has_pointer && !facts.is_instrumented(callee)).then(|| call_of(callee.name.symbol))
            }
            ExprKind::BuiltinCall(name, _) => {
                let (effect, arguments) = program.builtin(expr)?;
                let kinds: Vec<_> =
                    arguments.iter().map(|&it| program.types.kind(program.expr(it).ty)).collect();
                // Any other addressing mode defines the result beyond the edge.
                if let (Effect::ReadImage, [_, TypeKind::Opaque(_), ..]) = (effect, &kinds[..]) {
                    let what = "the coordinate for a sampler with `CLK_ADDRESS_NONE`";
                    return self.has_open_sampler.then(|| what.to_owned());
                }
                is_unchecked(effect, &kinds).then(|| call_of(name))
            }
            _ => None,
        }
    }

    /// Whether `array` is a member of a structure that no variable or pointer leads to.
    fn is_in_a_value(&self, array: Id<Expr>) -> bool {
        let program = self.facts.program;
        let outer = |&part: &Id<Expr>| match program.expr(part).kind {
            ExprKind::Member { record, .. } => Some(record),
            ExprKind::Index { base, .. } => program.decayed(base),
            _ => None,
        };
        let whole = std::iter::successors(Some(array), outer).last().unwrap_or(array);
        !program.is_array(whole)
            && !matches!(
                program.expr(whole).kind,
                ExprKind::Variable(_) | ExprKind::Dereference(_) | ExprKind::Index { .. }
            )
    }
}

/// Whether a built-in function may touch memory for which it has no record.
fn is_unchecked(effect: Effect, arguments: &[TypeKind]) -> bool {
    use Effect::{AsyncCopy, AsyncWait, Atomic, Load, Output, Prefetch, Print, Store};
    match effect {
        Effect::ReadImage => arguments.len() > 2,
        Effect::WriteImage => arguments.len() > 3,
        Load(_) | Store(_) | Atomic(_) | Output | AsyncCopy => false,
        Effect::Collective(Collective { operation: BlockRead | BlockWrite, .. }) => {
            matches!(arguments, [TypeKind::Image(..), ..])
        }
        // These touch nothing that could be another object's.
        AsyncWait | Prefetch | Print => false,
        _ if effect.is_pure() => false,
        _ => arguments.iter().any(|it| matches!(it, TypeKind::Pointer(_) | TypeKind::Image(..))),
    }
}
