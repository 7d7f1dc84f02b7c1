//! The table of effects. A function that it does not list is pure, and a test checks that against
//! the table of signatures.

use super::decode;
use super::effect::{
    Atomic, AtomicOperation, Collective, CollectiveOperation, Effect, Formula, Query, Scope,
    Shuffle,
};

/// What the built-in function `name` does. A tree has the answer for each one that it calls.
pub fn effect(name: &str) -> Effect {
    (listed(name).or_else(|| decode::effect(name)))
        .or_else(|| query(name).map(Effect::Query))
        .or_else(|| atomic(name).map(Effect::Atomic))
        .or_else(|| collective(name).or_else(|| across_wavefront(name)).map(Effect::Collective))
        .unwrap_or_else(|| Effect::Pure(formula(name)))
}

#[rustfmt::skip]
fn listed(name: &str) -> Option<Effect> {
    Some(match name {
        "barrier" | "work_group_barrier" => Effect::Barrier(Scope::WorkGroup),
        "sub_group_barrier" | "__builtin_amdgcn_wave_barrier" => Effect::Barrier(Scope::SubGroup),
        "mem_fence" | "read_mem_fence" | "write_mem_fence" | "atomic_work_item_fence" => Effect::Fence,
        "fract" | "frexp" | "lgamma_r" | "modf" | "remquo" | "sincos" => Effect::Output,
        "async_work_group_copy" | "async_work_group_strided_copy" => Effect::AsyncCopy,
        "wait_group_events" => Effect::AsyncWait,
        "prefetch" => Effect::Prefetch,
        "read_imagef" | "read_imageh" | "read_imagei" | "read_imageui" => Effect::ReadImage,
        "write_imagef" | "write_imageh" | "write_imagei" | "write_imageui" => Effect::WriteImage,
        "get_image_array_size" | "get_image_channel_data_type" | "get_image_channel_order"
        | "get_image_depth" | "get_image_dim" | "get_image_height" | "get_image_num_mip_levels"
        | "get_image_num_samples" | "get_image_width" => Effect::ImageQuery,
        "to_global" | "to_local" | "to_private" => Effect::ToSpace,
        "printf" => Effect::Print,
        "read_pipe" | "write_pipe" | "reserve_read_pipe" | "reserve_write_pipe" | "commit_read_pipe"
        | "commit_write_pipe" | "get_pipe_max_packets" | "get_pipe_num_packets"
        | "is_valid_reserve_id" => Effect::Pipe,
        "enqueue_kernel" | "enqueue_marker" | "get_default_queue" | "ndrange_1D" | "ndrange_2D"
        | "ndrange_3D" | "create_user_event" | "retain_event" | "release_event" | "is_valid_event"
        | "set_user_event_status" | "capture_event_profiling_info" | "get_kernel_work_group_size"
        | "get_kernel_preferred_work_group_size_multiple" | "get_kernel_sub_group_count_for_ndrange"
        | "get_kernel_max_sub_group_size_for_ndrange" => Effect::Enqueue,
        "__builtin_trap" | "__builtin_unreachable" => Effect::Trap,
        _ => return None,
    })
}

#[rustfmt::skip]
fn query(name: &str) -> Option<Query> {
    Some(match name {
        "get_local_id" => Query::LocalId,
        "get_global_id" => Query::GlobalId,
        "get_group_id" => Query::GroupId,
        "get_local_size" => Query::LocalSize,
        "get_enqueued_local_size" => Query::EnqueuedLocalSize,
        "get_global_size" => Query::GlobalSize,
        "get_num_groups" => Query::GroupCount,
        "get_global_offset" => Query::GlobalOffset,
        "get_work_dim" => Query::Dimensions,
        "get_local_linear_id" => Query::LocalLinearId,
        "get_global_linear_id" => Query::GlobalLinearId,
        "get_sub_group_local_id" => Query::Lane,
        "get_sub_group_eq_mask" | "get_sub_group_ge_mask" | "get_sub_group_gt_mask"
        | "get_sub_group_le_mask" | "get_sub_group_lt_mask" | "sub_group_inverse_ballot"
        | "sub_group_ballot_bit_count" | "sub_group_ballot_bit_extract"
        | "sub_group_ballot_exclusive_scan" | "sub_group_ballot_inclusive_scan"
        | "sub_group_ballot_find_lsb" | "sub_group_ballot_find_msb"
        | "__builtin_amdgcn_mbcnt_hi" | "__builtin_amdgcn_mbcnt_lo" => Query::LaneMask,
        "get_sub_group_id" => Query::SubGroupId,
        "get_sub_group_size" => Query::SubGroupSize,
        "get_max_sub_group_size" | "__builtin_amdgcn_wavefrontsize" => Query::MaxSubGroupSize,
        "get_num_sub_groups" | "get_enqueued_num_sub_groups" => Query::SubGroupCount,
        _ => return None,
    })
}

fn atomic(name: &str) -> Option<Atomic> {
    use AtomicOperation::*;
    let stem = name.strip_prefix("atomic_").or(name.strip_prefix("atom_"))?;
    let stem = stem.trim_end_matches("_explicit");
    let fetches = stem.starts_with("fetch_");
    let (operation, is_c11) = match stem.trim_start_matches("fetch_") {
        "add" => (Add, fetches),
        "sub" => (Subtract, fetches),
        "and" => (And, fetches),
        "or" => (Or, fetches),
        "xor" => (Xor, fetches),
        "min" => (Min, fetches),
        "max" => (Max, fetches),
        "inc" => (Increment, false),
        "dec" => (Decrement, false),
        "xchg" => (Exchange, false),
        "cmpxchg" => (CompareExchange, false),
        "exchange" => (Exchange, true),
        "compare_exchange_strong" | "compare_exchange_weak" => (CompareExchange, true),
        "load" => (Load, true),
        "store" => (Store, true),
        "init" => (Initialize, true),
        "flag_test_and_set" => (TestAndSet, true),
        "flag_clear" => (Clear, true),
        _ => return None,
    };
    Some(Atomic { operation, is_c11 })
}

/// How a collective function's name begins, its scope, and whether it is partial. The first fit counts.
const COLLECTIVE_PREFIXES: [(&str, Scope, bool); 5] = [
    ("work_group_", Scope::WorkGroup, false),
    ("sub_group_non_uniform_", Scope::SubGroup, true),
    ("sub_group_clustered_", Scope::SubGroup, true),
    ("sub_group_", Scope::SubGroup, false),
    ("intel_sub_group_", Scope::SubGroup, false),
];

/// How the rest of the name begins. The first fit counts.
const COLLECTIVE_OPERATIONS: [(&str, CollectiveOperation); 14] = [
    ("all", CollectiveOperation::Vote),
    ("any", CollectiveOperation::Vote),
    ("broadcast_first", CollectiveOperation::Other),
    ("broadcast", CollectiveOperation::Broadcast),
    ("reduce_", CollectiveOperation::Reduce),
    ("scan_", CollectiveOperation::Scan),
    ("shuffle_xor", CollectiveOperation::Shuffle(Shuffle::Xor)),
    ("shuffle_down", CollectiveOperation::Shuffle(Shuffle::Down)),
    ("shuffle_up", CollectiveOperation::Shuffle(Shuffle::Up)),
    ("shuffle", CollectiveOperation::Shuffle(Shuffle::Index)),
    ("block_read", CollectiveOperation::BlockRead),
    ("block_write", CollectiveOperation::BlockWrite),
    ("reserve_", CollectiveOperation::Pipe),
    ("commit_", CollectiveOperation::Pipe),
];

fn collective(name: &str) -> Option<Collective> {
    let (rest, scope, is_partial) = (COLLECTIVE_PREFIXES.iter())
        .find_map(|&(prefix, scope, partial)| Some((name.strip_prefix(prefix)?, scope, partial)))?;
    let listed = COLLECTIVE_OPERATIONS.iter().find(|(start, _)| rest.starts_with(start));
    let operation = listed.map_or(CollectiveOperation::Other, |&(_, operation)| operation);
    let is_partial = is_partial || operation == CollectiveOperation::Other;
    Some(Collective { scope, operation, is_partial })
}

#[rustfmt::skip]
fn across_wavefront(name: &str) -> Option<Collective> {
    let operation = match name.strip_prefix("__builtin_amdgcn_")? {
        "readlane" => CollectiveOperation::Broadcast,
        "readfirstlane" | "ds_bpermute" | "ds_permute" | "ds_swizzle" | "mov_dpp" | "mov_dpp8"
        | "update_dpp" | "ballot_w32" | "ballot_w64" | "read_exec" | "read_exec_hi" | "read_exec_lo"
        | "sicmp" | "sicmpl" | "uicmp" | "uicmpl" | "fcmpf" => CollectiveOperation::Other,
        _ => return None,
    };
    Some(Collective { scope: Scope::SubGroup, operation, is_partial: true })
}

fn formula(name: &str) -> Formula {
    match name {
        "min" | "amd_min3" => Formula::Min,
        "max" | "amd_max3" => Formula::Max,
        "clamp" => Formula::Clamp,
        "abs" => Formula::Abs,
        "hadd" | "rhadd" => Formula::Average,
        "select" => Formula::Select,
        "mul24" | "mad24" => Formula::Multiply24,
        "popcount" | "popcnt" => Formula::CountOnes,
        "clz" | "ctz" => Formula::CountZeros,
        "amd_bfe" | "__builtin_amdgcn_ubfe" => Formula::ExtractBits,
        "amd_bfm" => Formula::MaskBits,
        "amd_bitalign" | "__builtin_amdgcn_alignbit" => Formula::FunnelShift { bits: 1 },
        "amd_bytealign" | "__builtin_amdgcn_alignbyte" => Formula::FunnelShift { bits: 8 },
        "__builtin_expect" => Formula::Identity,
        _ => Formula::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::super::effect::{Agreement, Transfer};
    use super::super::{FAMILIES, SPECIALS, groups, memory};
    use super::*;

    /// The signatures are the oracle: arithmetic takes values, and gives one.
    #[test]
    fn only_arithmetic_is_taken_for_pure() {
        let exceptions = ["get_fence", "__builtin_assume", "__builtin_huge_valf", "__builtin_inff"];
        let is_pure = |name: &str| matches!(effect(name), Effect::Pure(_));
        for (name, families) in FAMILIES.iter().filter(|(name, _)| !exceptions.contains(name)) {
            let is_arithmetic = families.iter().all(|family| family.maps_values_to_a_value());
            assert!(is_arithmetic || !is_pure(name), "{name} has no effect in the table");
        }
        let others = groups::FAMILIES.iter().chain(memory::FAMILIES).map(|family| family.names);
        let others = others.chain(SPECIALS.iter().map(|&(names, ..)| names));
        for name in others.flat_map(|names| names.split(' ')) {
            assert!(exceptions.contains(&name) || !is_pure(name), "{name} has no effect");
        }
    }

    #[test]
    fn a_transfer_has_the_shape_that_the_specification_gives() {
        let shape = |lanes, stride, alignment| Transfer { lanes, stride, alignment };
        assert_eq!(effect("vload3"), Effect::Load(shape(3, 3, 1)));
        assert_eq!(effect("vload_half"), Effect::Load(Transfer::ONE));
        assert_eq!(effect("vloada_half3"), Effect::Load(shape(3, 4, 4)));
        assert_eq!(effect("vstore16"), Effect::Store(shape(16, 16, 1)));
        assert_eq!(effect("vstorea_half8_rtz"), Effect::Store(shape(8, 8, 8)));
    }

    #[test]
    fn a_result_is_shared_only_by_those_who_all_take_part() {
        for (name, scope) in [
            ("work_group_reduce_add", Scope::WorkGroup),
            ("work_group_scan_inclusive_add", Scope::WorkItem),
            ("intel_sub_group_broadcast", Scope::SubGroup),
            ("sub_group_any", Scope::SubGroup),
            ("sub_group_clustered_reduce_add", Scope::WorkItem),
            ("sub_group_non_uniform_all_equal", Scope::WorkItem),
            ("sub_group_shuffle", Scope::WorkItem),
            ("atomic_fetch_add_explicit", Scope::WorkItem),
        ] {
            assert_eq!(effect(name).agreement(), Agreement::Always(scope), "{name}");
        }
    }
}
