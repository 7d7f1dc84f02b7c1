//! The supplied work-group and sub-group functions against their definitions, and the host's queries.

use opencl3::kernel::{
    CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, Kernel,
    get_kernel_sub_group_info,
};

use crate::harness::{application, assert_has, clinic, headlines};
use crate::host::Host;

const SOURCE: &str = include_str!("groups.cl");
const ROW: usize = 16;

fn value_of(item: usize) -> i64 {
    (item * 37 % 101) as i64 - 50
}

fn build(host: &Host, prefix: &str, options: &str) -> Kernel {
    Kernel::create(&host.try_build(&format!("{prefix}\n{SOURCE}"), options).unwrap(), "k").unwrap()
}

/// What each work-item of one group writes.
fn rows(host: &Host, kernel: &Kernel, shape: &[usize]) -> Vec<Vec<i64>> {
    let items: usize = shape.iter().product();
    let mut out = vec![0; 2 * ROW * items.max(64)];
    host.launch_as(kernel, shape, Some(shape), &mut [&mut out]);
    out.chunks(ROW).take(items).map(<[i64]>::to_vec).collect()
}

pub(crate) fn ask(host: &Host, kernel: &Kernel, name: u32, shape: &[usize]) -> usize {
    let answer = get_kernel_sub_group_info(
        kernel.get(),
        host.device.id(),
        name,
        size_of_val(shape),
        shape.as_ptr().cast(),
    );
    answer.unwrap().into()
}

/// Before any have been supplied.
fn has_own_sub_groups(host: &Host) -> bool {
    host.device.max_num_sub_groups().is_ok_and(|count| count > 0)
}

/// The folds that `item` sees among `peers`.
fn folds(item: usize, peers: std::ops::Range<usize>) -> Vec<i64> {
    let (all, before) = (|| peers.clone().map(value_of), || (peers.start..item).map(value_of));
    vec![
        all().sum(),
        all().min().unwrap(),
        before().sum::<i64>() + value_of(item),
        before().max().unwrap_or(i32::MIN.into()),
        all().any(|value| value == 24).into(),
        all().all(|value| value != -50).into(),
        value_of(peers.start),
    ]
}

#[test]
fn work_group_functions_serve_groups_of_any_shape() {
    application(|| {
        let host = Host::new();
        // The `#error` keeps a later standard from serving in their place.
        let prefix = "#define FOLDS(name) work_group_##name\n#define FIRST 0, 0, 0\n#if __OPENCL_C_VERSION__ > 120\n#error\n#endif";
        let kernel = build(&host, prefix, "-cl-std=CL1.2 -Werror");
        let most = kernel.get_work_group_size(host.device.id()).unwrap();
        for shape in [&[1][..], &[7, 3, 2], &[most.min(300)]] {
            let rows = rows(&host, &kernel, shape);
            for (item, row) in rows.iter().enumerate() {
                assert_eq!(row[..7], folds(item, 0..rows.len()), "{shape:?} {item}");
            }
        }
    });
}

pub(crate) fn sub_group_folds(prefix: &str, options: &str, required: Option<usize>) {
    let host = Host::new();
    // A device's own sub-groups need not span the rows of a group.
    let odd_shape = if has_own_sub_groups(&host) { &[40][..] } else { &[9, 5] };
    let kernel = build(
        &host,
        &format!(
            "#define FOLDS(name) sub_group_##name\n#define FIRST 0\n#define SUB_GROUPS\n{prefix}"
        ),
        options,
    );
    for shape in [&[64], odd_shape] {
        let (rows, size) = (
            rows(&host, &kernel, shape),
            ask(&host, &kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, shape),
        );
        let count = ask(&host, &kernel, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, shape);
        assert_eq!((size, count), (required.unwrap_or(size), rows.len().div_ceil(size)));
        for (item, row) in rows.iter().enumerate() {
            let peers = item / size * size..rows.len().min((item / size + 1) * size);
            let places = [item / size, item % size, peers.len(), count].map(|number| number as i64);
            assert_eq!(row[..11], [&folds(item, peers)[..], &places].concat(), "{shape:?} {item}");
        }
    }
    assert!(host.device.max_num_sub_groups().unwrap() > 0);
    assert_has(&host.device.extensions().unwrap(), "cl_khr_subgroup");
}

#[test]
fn sub_groups_are_what_the_host_is_told() {
    application(|| sub_group_folds("", "-Werror", None));
}

#[test]
fn a_required_size_is_kept() {
    // PoCL 7 tells the host another size than its own sub-groups have. It lacks this shuffle.
    let attribute = "#define __kernel __attribute__((intel_reqd_sub_group_size(8))) kernel
        uint unused(uint x) { return sub_group_shuffle_up(x, 1); }";
    application(|| sub_group_folds(attribute, "", Some(8)));
}

fn shuffles(attribute: &str, supplied_size: usize) {
    let host = Host::new();
    let may_choose = attribute.is_empty() && has_own_sub_groups(&host);
    let kernel = build(&host, &format!("#define SHUFFLES {attribute}"), "");
    let size = ask(&host, &kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &[64]);
    assert!(size == supplied_size || may_choose, "{size}");
    for (item, row) in rows(&host, &kernel, &[64]).iter().enumerate() {
        let (first, lane) = (item / size * size, item % size);
        let of = |lane: usize| value_of(first + lane);
        let expected = [
            size as i64,
            of(5),
            of(lane ^ 3),
            of(lane.saturating_sub(1)),
            of(if lane < 2 { lane + 2 } else { lane }),
            of(size - 1),
            if lane + 3 < size { of(lane + 3) } else { of(lane + 3 - size) + 1000 },
            if lane >= 3 { of(lane - 3) } else { of(lane + size - 3) + 1000 },
            first as i64 + 1001,
            item as i64 + 1000,
        ];
        assert_eq!(row[..10], expected, "{item}");
    }
}

#[test]
fn shuffles_reach_32_lanes() {
    application(|| shuffles("", 32));
}

#[test]
fn shuffles_stay_within_a_smaller_sub_group() {
    application(|| shuffles("__attribute__((intel_reqd_sub_group_size(16)))", 16));
}

#[test]
fn a_program_that_asks_first_is_told_of_sub_groups() {
    let told = clinic(&["run", "--emulate", "sub-groups"]).application(|| {
        let host = Host::new();
        assert_has(&host.device.extensions().unwrap(), "cl_intel_subgroups");
        let source = "kernel void k(global uint *out) {\n#ifdef cl_intel_subgroups\nuint i = get_global_id(0); out[i] = intel_sub_group_shuffle(i, get_sub_group_local_id());\n#endif\n}";
        assert_eq!(host.results(source, ""), [0, 1, 2, 3, 4, 5, 6, 7]);
    });
    let defined = "note[emulation]: Clinic defined the macro `cl_intel_subgroups`";
    let has_own = Host::new().device.extensions().unwrap().contains("cl_intel_subgroups");
    assert_eq!(headlines(&told).first(), Some(&defined).filter(|_| !has_own));
}
