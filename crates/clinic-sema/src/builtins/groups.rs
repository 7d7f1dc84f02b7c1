//! Work-items, work-groups, sub-groups, and launching kernels from the device.

use clinic_syntax::Version::Cl20;

use super::family::Shape::{Exactly, Pointer, Size, T};
use super::family::*;
use super::memory::SCOPE;
use crate::dialect::{BLOCKS, PIPES};
use crate::types::Scalar::{self, Char, Short, UChar, UShort};
use crate::types::{Opaque, Qualifiers, Space, Type};

const WORK_GROUP_FOLDS: &str = "work_group_reduce_add work_group_reduce_max work_group_reduce_min \
    work_group_scan_exclusive_add work_group_scan_exclusive_max \
    work_group_scan_exclusive_min work_group_scan_inclusive_add \
    work_group_scan_inclusive_max work_group_scan_inclusive_min";
const SUB_GROUP_FOLDS: &str = "sub_group_reduce_add sub_group_reduce_max sub_group_reduce_min \
    sub_group_scan_exclusive_add sub_group_scan_exclusive_max sub_group_scan_exclusive_min \
    sub_group_scan_inclusive_add sub_group_scan_inclusive_max sub_group_scan_inclusive_min";
const NON_UNIFORM_ARITHMETIC: &str = "sub_group_non_uniform_reduce_add sub_group_non_uniform_reduce_max \
    sub_group_non_uniform_reduce_min sub_group_non_uniform_reduce_mul \
    sub_group_non_uniform_scan_exclusive_add sub_group_non_uniform_scan_exclusive_max \
    sub_group_non_uniform_scan_exclusive_min sub_group_non_uniform_scan_exclusive_mul \
    sub_group_non_uniform_scan_inclusive_add sub_group_non_uniform_scan_inclusive_max \
    sub_group_non_uniform_scan_inclusive_min sub_group_non_uniform_scan_inclusive_mul";
const CLUSTERED_ARITHMETIC: &str = "sub_group_clustered_reduce_add sub_group_clustered_reduce_max \
    sub_group_clustered_reduce_min sub_group_clustered_reduce_mul";
const NON_UNIFORM_BITWISE: &str = "sub_group_non_uniform_reduce_and sub_group_non_uniform_reduce_or \
    sub_group_non_uniform_reduce_xor sub_group_non_uniform_scan_exclusive_and \
    sub_group_non_uniform_scan_exclusive_or sub_group_non_uniform_scan_exclusive_xor \
    sub_group_non_uniform_scan_inclusive_and sub_group_non_uniform_scan_inclusive_or \
    sub_group_non_uniform_scan_inclusive_xor";
const CLUSTERED_BITWISE: &str = "sub_group_clustered_reduce_and sub_group_clustered_reduce_or \
    sub_group_clustered_reduce_xor";
const NON_UNIFORM_LOGICAL: &str = "sub_group_non_uniform_reduce_logical_and sub_group_non_uniform_reduce_logical_or \
    sub_group_non_uniform_reduce_logical_xor \
    sub_group_non_uniform_scan_exclusive_logical_and \
    sub_group_non_uniform_scan_exclusive_logical_or \
    sub_group_non_uniform_scan_exclusive_logical_xor \
    sub_group_non_uniform_scan_inclusive_logical_and \
    sub_group_non_uniform_scan_inclusive_logical_or \
    sub_group_non_uniform_scan_inclusive_logical_xor";
const CLUSTERED_LOGICAL: &str = "sub_group_clustered_reduce_logical_and sub_group_clustered_reduce_logical_or \
    sub_group_clustered_reduce_logical_xor";

const COLLECTIVE: &str = "__opencl_c_work_group_collective_functions";
const SUB_GROUPS: Gate = Gate::Either(
    &Gate::Has("cl_khr_subgroups"),
    &Gate::Either(&Gate::Has("cl_intel_subgroups"), &Gate::Has("__opencl_c_subgroups")),
);
const SUB_GROUPS_2_0: Gate = Gate::Both(&Gate::Since(Cl20), &SUB_GROUPS);
pub(super) const EXTENDED: &str = "cl_khr_subgroup_extended_types";
const VOTE: &str = "cl_khr_subgroup_non_uniform_vote";
const BALLOT: &str = "cl_khr_subgroup_ballot";
const NON_UNIFORM: &str = "cl_khr_subgroup_non_uniform_arithmetic";
const CLUSTERED: &str = "cl_khr_subgroup_clustered_reduce";

const NARROW: &[Scalar] = &[Char, UChar, Short, UShort];
const WIDE: &[Scalar] = NUMBERS.split_at(4).1;

const EVENT: Shape = Exactly(Type::opaque(Opaque::ClkEvent));
const QUEUE: Shape = Exactly(Type::opaque(Opaque::Queue));
const RANGE: Shape = Exactly(Type::opaque(Opaque::NdRange));
const SIZES: Shape = Pointer(Qualifiers::CONST, &[Space::Private], &Size);
const EVENTS: Shape = Pointer(Qualifiers::CONST, &[Space::Private], &EVENT);

#[rustfmt::skip]
pub(super) const FAMILIES: &[Family] = &[
    family("get_work_dim", UINT, &[]),
    family("get_global_id get_global_offset get_global_size get_group_id get_local_id get_local_size get_num_groups", Size, &[UINT]),
    family("get_enqueued_local_size", Size, &[UINT]).since(Cl20),
    family("get_global_linear_id get_local_linear_id", Size, &[]).since(Cl20),
    family("barrier", VOID, &[UINT]),
    family("work_group_barrier", VOID, &[UINT]).since(Cl20),
    family("work_group_barrier", VOID, &[UINT, SCOPE]).since(Cl20),

    family("work_group_all work_group_any", INT, &[INT]).needs(COLLECTIVE),
    family("work_group_broadcast", T, &[T, Size]).over(WIDE, SCALAR).needs(COLLECTIVE),
    family("work_group_broadcast", T, &[T, Size, Size]).over(WIDE, SCALAR).needs(COLLECTIVE),
    family("work_group_broadcast", T, &[T, Size, Size, Size]).over(WIDE, SCALAR).needs(COLLECTIVE),
    family(WORK_GROUP_FOLDS, T, &[T]).over(WIDE, SCALAR).needs(COLLECTIVE),

    family("get_max_sub_group_size get_num_sub_groups get_sub_group_id get_sub_group_local_id get_sub_group_size", UINT, &[]).when(SUB_GROUPS),
    family("get_enqueued_num_sub_groups", UINT, &[]).when(SUB_GROUPS_2_0),
    family("sub_group_barrier", VOID, &[UINT]).when(SUB_GROUPS),
    family("sub_group_barrier", VOID, &[UINT, SCOPE]).when(SUB_GROUPS_2_0),
    family("sub_group_all sub_group_any", INT, &[INT]).when(SUB_GROUPS),
    family("sub_group_broadcast", T, &[T, UINT]).over(WIDE, SCALAR).when(SUB_GROUPS),
    family(SUB_GROUP_FOLDS, T, &[T]).over(WIDE, SCALAR).when(SUB_GROUPS),
    family("sub_group_broadcast", T, &[T, UINT]).over(NARROW, SCALAR).needs(EXTENDED),
    family("sub_group_broadcast", T, &[T, UINT]).over(NUMBERS, VECTOR).needs(EXTENDED),
    family(SUB_GROUP_FOLDS, T, &[T]).over(NARROW, SCALAR).needs(EXTENDED),

    family("sub_group_elect", INT, &[]).needs(VOTE),
    family("sub_group_non_uniform_all sub_group_non_uniform_any", INT, &[INT]).needs(VOTE),
    family("sub_group_non_uniform_all_equal", INT, &[T]).over(NUMBERS, SCALAR).needs(VOTE),
    family("sub_group_non_uniform_broadcast", T, &[T, UINT]).over(NUMBERS, ANY_LANES).needs(BALLOT),
    family("sub_group_broadcast_first", T, &[T]).over(NUMBERS, SCALAR).needs(BALLOT),
    family("sub_group_ballot", UINT4, &[INT]).needs(BALLOT),
    family("sub_group_inverse_ballot", INT, &[UINT4]).needs(BALLOT),
    family("sub_group_ballot_bit_extract", INT, &[UINT4, UINT]).needs(BALLOT),
    family("sub_group_ballot_bit_count sub_group_ballot_exclusive_scan sub_group_ballot_inclusive_scan", UINT, &[UINT4]).needs(BALLOT),
    family("sub_group_ballot_find_lsb sub_group_ballot_find_msb", UINT, &[UINT4]).needs(BALLOT),
    family("get_sub_group_eq_mask get_sub_group_ge_mask get_sub_group_gt_mask get_sub_group_le_mask get_sub_group_lt_mask", UINT4, &[]).needs(BALLOT),
    family(NON_UNIFORM_ARITHMETIC, T, &[T]).over(NUMBERS, SCALAR).needs(NON_UNIFORM),
    family(NON_UNIFORM_BITWISE, T, &[T]).over(INTEGERS, SCALAR).needs(NON_UNIFORM),
    family(NON_UNIFORM_LOGICAL, INT, &[INT]).needs(NON_UNIFORM),
    family(CLUSTERED_ARITHMETIC, T, &[T, UINT]).over(NUMBERS, SCALAR).needs(CLUSTERED),
    family(CLUSTERED_BITWISE, T, &[T, UINT]).over(INTEGERS, SCALAR).needs(CLUSTERED),
    family(CLUSTERED_LOGICAL, INT, &[INT, UINT]).needs(CLUSTERED),
    family("sub_group_shuffle sub_group_shuffle_xor", T, &[T, UINT]).over(NUMBERS, SCALAR).needs("cl_khr_subgroup_shuffle"),
    family("sub_group_shuffle_down sub_group_shuffle_up", T, &[T, UINT]).over(NUMBERS, SCALAR).needs("cl_khr_subgroup_shuffle_relative"),
    family("sub_group_rotate", T, &[T, INT]).over(NUMBERS, SCALAR).needs("cl_khr_subgroup_rotate"),
    family("sub_group_clustered_rotate", T, &[T, INT, UINT]).over(NUMBERS, SCALAR).needs("cl_khr_subgroup_rotate"),

    family("is_valid_reserve_id", BOOL, &[Exactly(Type::opaque(Opaque::ReserveId))]).needs(PIPES),
    family("get_default_queue", QUEUE, &[]).needs(BLOCKS),
    family("enqueue_marker", INT, &[QUEUE, UINT, EVENTS, output(&EVENT)]).needs(BLOCKS),
    family("create_user_event", EVENT, &[]).needs(BLOCKS),
    family("release_event retain_event", VOID, &[EVENT]).needs(BLOCKS),
    family("is_valid_event", BOOL, &[EVENT]).needs(BLOCKS),
    family("set_user_event_status", VOID, &[EVENT, INT]).needs(BLOCKS),
    family("capture_event_profiling_info", VOID, &[EVENT, INT, Pointer(Qualifiers::NONE, &[Space::Global], &VOID)]).needs(BLOCKS),
    family("ndrange_1D", RANGE, &[Size]).needs(BLOCKS),
    family("ndrange_1D", RANGE, &[Size, Size]).needs(BLOCKS),
    family("ndrange_1D", RANGE, &[Size, Size, Size]).needs(BLOCKS),
    family("ndrange_2D ndrange_3D", RANGE, &[SIZES]).needs(BLOCKS),
    family("ndrange_2D ndrange_3D", RANGE, &[SIZES, SIZES]).needs(BLOCKS),
    family("ndrange_2D ndrange_3D", RANGE, &[SIZES, SIZES, SIZES]).needs(BLOCKS),
];
