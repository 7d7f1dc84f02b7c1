use std::cell::LazyCell;

use clinic_analysis::Calls;
use clinic_analysis::flow::{GlobalAccess, Stride};
use clinic_sema::builtins::{Effect, Query};
use clinic_sema::tree::Function;
use clinic_syntax::Diagnostic;

use crate::context::Context;
use crate::finding::Findings;

clinic_syntax::codes! {
    /// A kernel takes its row index from dimension 0 of the launch and its column index from
    /// dimension 1.
    ///
    /// A GPU runs work-items that are neighbours in dimension 0 together. Each of them then touches
    /// another row, so their accesses are not coalesced, and memory moves at a fraction of its
    /// speed: a tenth, for a 3x3 filter on an H200.
    ///
    /// Swap the two ids in the kernel, and the two sizes in the host's launch. There is no repair,
    /// since the host must change too.
    ///
    /// Clinic does not report a kernel that also accesses memory the other way round, as a
    /// transpose must. Nor does it report a kernel that is meant for work-groups such as 1x256, in
    /// which neighbours differ in dimension 1.
    STRIDED_ACCESS = "strided-access";
}

/// In elements. A shorter step is taken for the size of a record, not for the width of a row.
const SHORTEST_ROW: u64 = 16;
/// In bytes: the widest pixel that is taken for one element.
const WIDEST_ELEMENT: u64 = 32;
/// In a group this narrow, a warp still has eight work-items in each of its rows.
const NARROW_GROUP: u32 = 4;

pub(super) fn check(context: &Context, findings: &mut Findings) {
    let calls = LazyCell::new(|| Calls::new(context, false));
    for of_kernel in
        context.flow().global_accesses.chunk_by(|this, that| this.kernel == that.kernel)
    {
        let walks_rows = |along: usize| {
            let mut matching =
                of_kernel.iter().filter(|&&GlobalAccess { access, strides, .. }| {
                    let size = context
                        .types
                        .layout(context.expr(access).ty)
                        .map_or(1, |layout| layout.size);
                    let Stride::Exactly(near) = strides[along] else { return false };
                    let is_far = match strides[1 - along] {
                        Stride::Exactly(far) => {
                            far.unsigned_abs() >= SHORTEST_ROW * near.unsigned_abs()
                        }
                        stride => stride == Stride::Row,
                    };
                    is_far && (1..=size.max(WIDEST_ELEMENT)).contains(&near.unsigned_abs())
                });
            matching.next().map(|found| found.access)
        };
        if let (Some(access), None) = (walks_rows(1), walks_rows(0))
            && !has_narrow_groups(context, &calls, context.function(of_kernel[0].kernel))
        {
            let strided = Diagnostic::warning(STRIDED_ACCESS, context.span(context.expr(access).tokens), "neighbouring work-items access memory a whole row apart")
                .label("dimension 0 picks the row here, and dimension 1 the column")
                .help("take the column from `get_global_id(0)` and the row from `get_global_id(1)`, and swap the sizes in the launch");
            findings.extend([strided.into()]);
        }
    }
}

/// Whether the groups of `kernel` lie along dimension 1. Without a required size, it shows that by
/// asking about a group's size, or about its place in one, in that dimension and not in dimension 0.
fn has_narrow_groups(context: &Context, calls: &Calls, kernel: &Function) -> bool {
    if let Some([width, height, _]) = kernel.group_size {
        return width == 1 || (width <= NARROW_GROUP && height > width);
    }
    let bodies = calls.reach(kernel);
    let asks = |query, dimension| {
        bodies.iter().flat_map(|body| &body.calls).any(|&call| {
            matches!(context.builtin(call), Some((effect, &[asked]))
                if effect == Effect::Query(query) && context.integer(asked) == Some(dimension))
        })
    };
    !asks(Query::LocalSize, 0)
        && (asks(Query::LocalSize, 1) || (asks(Query::LocalId, 1) && !asks(Query::LocalId, 0)))
}
