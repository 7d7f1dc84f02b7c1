//! Programs that count on lock-step or on the size of a sub-group: right, or refused with the cause.
//! `clinic-lab lanes` has many more.

use opencl3::kernel::{CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, Kernel};

use crate::groups::ask;
use crate::harness::{application, assert_has, clinic, folder};
use crate::host::Host;

const ITEMS: usize = 64;

/// What one group writes, if the program builds.
fn results(host: &Host, source: &str, items: usize) -> Option<(Kernel, Vec<u32>)> {
    let kernel = Kernel::create(&host.try_build(source, "").ok()?, "k").unwrap();
    let mut out = vec![0; items];
    host.launch_as(&kernel, &[items], Some(&[items]), &mut [&mut out]);
    Some((kernel, out))
}

#[track_caller]
fn assert_computes(source: &str, expected: impl Fn(u32) -> u32) {
    let (_, out) = results(&Host::new(), source, ITEMS).expect("it builds");
    assert_eq!(out, Vec::from_iter((0..ITEMS as u32).map(expected)));
}

fn fixed(source: &str) -> String {
    let files = folder(&[("k.cl", source)]);
    clinic(&["fix", "k.cl"]).in_folder(&files).outcome();
    std::fs::read_to_string(files.path().join("k.cl")).unwrap()
}

/// Under `run`, and after `fix` without Clinic. Returns what `run` says.
#[track_caller]
fn assert_repaired(source: &str, expected: impl Fn(u32) -> u32) -> String {
    let told = application(|| assert_computes(source, &expected));
    assert_computes(&fixed(source), expected);
    told
}

#[track_caller]
fn assert_refused(source: &str) -> String {
    let told = application(|| assert!(Host::new().try_build(source, "").is_err()));
    assert!(Host::new().try_build(&fixed(source), "").is_err());
    told
}

#[test]
fn an_own_overload_leaves_amds_forms_their_calls() {
    assert_repaired(include_str!("lanes/own_overload.cl"), |i| {
        (0x1234_5678 + i).rotate_right(8) + 1
    });
}

#[test]
fn an_own_overload_is_noticed_in_a_program_that_builds() {
    let source = include_str!("lanes/own_overload.cl").replace(" + amd_bfe(3u, 0u, 1u)", "");
    assert_repaired(&source, |i| (0x1234_5678 + i).rotate_right(8));
}

#[test]
fn own_overloads_and_macros_do_not_change_supplied_functions() {
    assert_repaired(include_str!("lanes/overloads.cl"), |i| 100 - i % 2 + 63 + 20 + 8 + 6 + 3);
}

#[test]
fn a_program_for_amd_gets_wavefronts() {
    let told = assert_repaired(include_str!("lanes/wavefront.cl"), |_| 2016);
    assert_has(&told, "a sub-group is 64 work-items");
}

#[test]
fn a_group_is_divided_evenly_for_a_loop_over_the_size() {
    application(|| {
        let host = Host::new();
        for (items, size) in [(64, 64), (80, 16)] {
            let (kernel, out) = results(&host, include_str!("lanes/butterfly.cl"), items).unwrap();
            assert_eq!(
                ask(&host, &kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &[items]),
                size
            );
            let sum = |item: usize| (item / size * size..).take(size).sum::<usize>() as u32;
            assert_eq!(out, Vec::from_iter((0..items).map(sum)));
        }
    });
}

#[test]
fn a_fence_that_orders_an_exchange_becomes_a_barrier() {
    let told = assert_repaired(include_str!("lanes/fences.cl"), |i| (255 - i).pow(2));
    assert_has(&told, "called `barrier` in place of `mem_fence`");
}

#[test]
fn a_reduction_in_lock_step_is_ordered() {
    let source = include_str!("lanes/reduction.cl");
    let told = application(|| assert_computes(source, |i| if i == 0 { 2016 } else { 0 }));
    assert_has(&told, "note[lock-step]: Clinic made work-items wait for each other");
    assert!(!fixed(source).contains("clinic"));
}

#[test]
fn silencing_the_compilers_warnings_hides_no_exchange() {
    let told = application(|| {
        let host = Host::new();
        let program = host.try_build(include_str!("lanes/no_barriers.cl"), "-w").unwrap();
        let mut out = [0; ITEMS];
        let kernel = Kernel::create(&program, "k").unwrap();
        host.launch_as(&kernel, &[ITEMS], Some(&[ITEMS]), &mut [&mut out]);
        assert_eq!(out[ITEMS - 1], 2016);
    });
    assert_has(&told, "note[lock-step]");
}

#[test]
fn lock_step_in_a_loop_made_of_jumps_is_refused() {
    let source = include_str!("lanes/reduction.cl")
        .replace("s[t] = v;", "again: s[t] = v;")
        .replace("if (t == 0)", "if (out[t]--) goto again;\nif (t == 0)");
    let told = assert_refused(&source);
    for part in ["error[lock-step]", "first work-item 32 writes it", "then work-item 0 reads it"] {
        assert_has(&told, part);
    }
    assert_has(&told, "Clinic cannot keep work-items in step through this");
}

#[test]
fn a_program_that_builds_gets_its_missing_barriers() {
    assert_repaired(include_str!("lanes/no_barriers.cl"), |i| (0..=i).map(|j| 63 - j).sum());
}

#[test]
fn exchanges_around_a_lock_are_ordered() {
    assert_repaired(include_str!("lanes/lock.cl"), |i| (i ^ 3) + 3);
}

#[test]
fn a_program_that_builds_is_refused_if_its_exchange_cannot_be_ordered() {
    let source = include_str!("lanes/jumps.cl");
    let told = application(|| {
        let host = Host::new();
        assert!(host.try_build(source, "").is_err());
        let waived = source.replace("s[t ^ 32];", "s[t ^ 32]; // clinic: allow(lock-step)");
        assert!(host.try_build(&waived, "").is_ok());
    });
    assert_has(&told, "error[lock-step]");
}

fn interleaved(turns: &str) -> String {
    let turns = turns
        .replace("FOR", "for (uint d = 1; d < get_local_size(0); d *= 2)")
        .replace("ADD", "if (t % (2 * d) == 0) s[t] += s[t + d];")
        .replace("ORDER", "mem_fence(CLK_LOCAL_MEM_FENCE);");
    include_str!("lanes/interleaved.cl").replace("LOOP", &turns)
}

#[test]
fn a_loop_that_gets_barriers_keeps_its_latch() {
    let sources = [
        "ORDER FOR { ADD ORDER }",
        "FOR { ORDER ADD }",
        "FOR ADD",
        "uint d = 1; while (d < get_local_size(0)) { ADD d *= 2; }",
        "FOR { __asm__ volatile(\"bar.sync 0;\"); ADD }",
        "FOR { work_group_barrier(CLK_LOCAL_MEM_FENCE); ADD }",
    ];
    let host = Host::new();
    let assert_sums = |source: &str| assert_computes(source, |_| 2016);
    // A device's own `work_group_barrier` is no repair.
    let is_repaired = |source: &String| {
        !source.contains("work_group_barrier") || host.try_build(source, "").is_err()
    };
    let sources = sources.map(interleaved);
    application(|| sources[..5].iter().for_each(|source| assert_sums(source)));
    sources.iter().filter(|it| is_repaired(it)).for_each(|source| assert_sums(&fixed(source)));
}

#[test]
fn a_barrier_that_is_left_out_for_warps_is_made_up_for() {
    application(|| assert_computes(include_str!("lanes/skipped_barrier.cl"), |i| i ^ 16));
}

/// PoCL 7.1 refuses the option.
#[test]
fn a_program_for_opencl_2_gets_its_wavefronts_on_a_device_of_3() {
    application(|| {
        let host = Host::new();
        let program = host.try_build(include_str!("lanes/wavefront.cl"), "-cl-std=CL2.0").unwrap();
        let (kernel, mut out) = (Kernel::create(&program, "k").unwrap(), [0; ITEMS]);
        host.launch_as(&kernel, &[ITEMS], Some(&[ITEMS]), &mut [&mut out]);
        assert_eq!(out, [2016; ITEMS]);
    });
}

#[test]
fn a_wavefront_may_be_incomplete() {
    let source = include_str!("lanes/tail_guard.cl").replace("v = i;", "v = amd_bfe(i, 0u, 8u);");
    let sum = |i| if i < 40 { i / 8 * 64 + 28 } else { 0 };
    application(|| assert_computes(&source.replace("i >= 64", "i >= 40"), sum));
}

#[test]
fn a_branch_for_amd_that_counts_on_lock_step_is_taken() {
    let told = clinic(&["run", "--emulate", "amd"])
        .application(|| assert_computes(include_str!("lanes/amd_branch.cl"), |_| 2016));
    assert_has(&told, "Clinic defined the macro `cl_amd_media_ops`");
    assert_has(&told, "note[lock-step]");
}

#[test]
fn a_shuffle_after_a_tail_guard_gets_real_lanes_only_under_run() {
    let source = include_str!("lanes/tail_guard.cl");
    application(|| assert_computes(source, |i| i / 8 * 64 + 28));
    assert!(!fixed(source).contains("clinic"));
}

/// PoCL 7.1 builds this as it is, and neither keeps the size nor lets a part of the group call.
#[test]
fn one_whole_sub_group_may_take_a_branch() {
    let source = "__attribute__((intel_reqd_sub_group_size(32))) kernel void k(global uint *out) {
        uint i = get_global_id(0);
        if (i / 32 == 0) out[i] = sub_group_shuffle_xor(i, 1);
    }";
    application(|| assert_computes(source, |i| if i < 32 { i ^ 1 } else { 0 }));
}

#[test]
fn an_assumed_size_is_given_even_where_the_device_has_another() {
    let source = "kernel void k(global uint *out) {
        uint i = get_global_id(0);
        out[i] = sub_group_reduce_add((float)i) / 64.0f * 2;
    }";
    application(|| assert_computes(source, |_| 63));
}

#[test]
fn each_kernel_has_the_size_that_it_requires() {
    let source = include_str!("lanes/several_sizes.cl");
    let assert_sizes = |source: &str, asks_host: bool| {
        let host = Host::new();
        let program = host.try_build(source, "").unwrap();
        for size in [8, 64] {
            let (kernel, mut out) =
                (Kernel::create(&program, &format!("k{size}")).unwrap(), [0; ITEMS]);
            host.launch_as(&kernel, &[ITEMS], Some(&[ITEMS]), &mut [&mut out]);
            let sum =
                |item: usize| (item / size * size..).take(size).sum::<usize>() + 10_000 * size;
            assert_eq!(out, std::array::from_fn(|item| sum(item) as u32));
            let name = CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE;
            assert!(!asks_host || ask(&host, &kernel, name, &[ITEMS]) == size);
        }
    };
    application(|| assert_sizes(source, true));
    assert_sizes(&fixed(source), false);
}

#[test]
fn lanes_may_leave_from_a_branch_that_all_take() {
    let expected = |i| {
        if (i ^ 32) % 3 == 0 {
            1000
        } else {
            2 * (i ^ 32) + (if (i ^ 33) % 3 == 0 { 0 } else { i ^ 1 })
        }
    };
    application(|| assert_computes(include_str!("lanes/join.cl"), expected));
}

#[test]
fn a_value_is_kept_across_a_wait() {
    application(|| assert_computes(include_str!("lanes/gather.cl"), |i| (i + 5) % 64 + 100));
}

#[test]
fn all_lanes_read_before_any_writes() {
    application(|| {
        assert_computes(include_str!("lanes/expressions.cl"), |i| 1005 + (i ^ 33) + 64 * (i % 2))
    });
}

#[test]
fn supplied_folds_are_those_of_the_active_lanes() {
    // For a device's own folds, OpenCL leaves this open.
    let source = fixed(include_str!("lanes/guarded_folds.cl"));
    let (directive, _) = source[source.find("#if ").unwrap()..].split_once('\n').unwrap();
    let host = Host::new();
    let (_, out) = results(&host, &source.replacen(directive, "#if 1", 1), ITEMS).unwrap();
    let size = if host.device.extensions().unwrap().contains("cl_nv_") { 32 } else { 1 };
    let is_active = |item: &u32| *item < 53 && item % 5 != 2;
    for item in (0..ITEMS as u32).filter(is_active) {
        let peers = (item / size * size..).take(size as usize).filter(is_active);
        let below = peers.clone().filter(|&peer| peer < item).count() as u32;
        let expected = peers.sum::<u32>() + (below << 12) + (item << 18) + (size << 24);
        assert_eq!(out[item as usize], expected, "{item}");
    }
}
