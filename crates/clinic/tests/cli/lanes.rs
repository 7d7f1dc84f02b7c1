//! Programs that count on lock-step or on the size of a sub-group: right, or refused with the cause.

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
fn a_reduction_in_lock_step_is_refused() {
    let told = assert_refused(include_str!("lanes/reduction.cl"));
    for part in ["error[lock-step]", "first work-item 32 writes it", "then work-item 0 reads it"] {
        assert_has(&told, part);
    }
}

#[test]
fn a_wavefront_that_may_be_incomplete_is_refused() {
    let source = include_str!("lanes/tail_guard.cl").replace("v = i;", "v = amd_bfe(i, 0u, 8u);");
    assert_has(&assert_refused(&source), "some work-items may not reach this call");
}

#[test]
fn a_branch_for_amd_that_counts_on_lock_step_is_not_taken() {
    let told = clinic(&["run", "--emulate", "amd"])
        .application(|| assert_computes(include_str!("lanes/amd_branch.cl"), |_| 2016));
    assert_has(&told, "so Clinic tries it without them");
    assert_has(&told, "error[lock-step]");
}

#[test]
fn a_shuffle_after_a_tail_guard_needs_real_lanes() {
    let (source, sum) = (include_str!("lanes/tail_guard.cl"), |i| i / 8 * 64 + 28);
    let has_lanes = || {
        let extensions = Host::new().device.extensions().unwrap();
        extensions.contains("cl_khr_subgroup_ballot") || extensions.contains("cl_nv_")
    };
    let told = application(|| match has_lanes() {
        true => assert_computes(source, sum),
        false => assert!(Host::new().try_build(source, "").is_err()),
    });
    assert_eq!(told.contains("some work-items may not reach this call"), !has_lanes(), "{told}");
    assert!(!fixed(source).contains("clinic"));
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
