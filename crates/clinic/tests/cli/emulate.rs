//! `--emulate` with each vendor.

use opencl3::device::{CL_DEVICE_GLOBAL_FREE_MEMORY_AMD, get_device_data};
use opencl3::kernel::{
    CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, Kernel, get_kernel_work_group_data,
};
use opencl3::platform::Platform;

use crate::groups::ask;
use crate::harness::{application, assert_has, clinic, headlines};
use crate::host::{FROM_AMD, Host, NEEDS_AMD};

const AMD: &str = "Advanced Micro Devices, Inc.";

#[test]
fn platform_and_device_answer_as_amds() {
    clinic(&["run", "--emulate", "amd"]).application(|| {
        let device = Host::new().device;
        let platform = Platform::new(device.platform().unwrap());
        assert_eq!([platform.vendor().unwrap(), device.vendor().unwrap()], [AMD; 2]);
        assert_eq!(device.vendor_id().unwrap(), 0x1002);
        for extension in [
            "cl_amd_media_ops",
            "cl_amd_media_ops2",
            "cl_amd_device_attribute_query",
            "cl_khr_byte_addressable_store",
        ] {
            assert!(
                device.extensions().unwrap().split(' ').any(|name| name == extension),
                "{extension}"
            );
        }
        assert_has(&platform.extensions().unwrap(), "cl_amd_media_ops2");
        assert_eq!(device.board_name_amd().unwrap(), device.name().unwrap());
        assert_eq!(device.wavefront_width_amd().unwrap(), 64);
        assert_eq!(device.topology_amd().unwrap().function, 0);
        let free = get_device_data(device.id(), CL_DEVICE_GLOBAL_FREE_MEMORY_AMD).unwrap();
        assert_eq!(free[..8], (device.global_mem_size().unwrap() >> 10).to_ne_bytes());
        for query in
            (0x4030..=0x4031).chain(0x4033..=0x4034).chain(0x4036..=0x4039).chain(0x4040..=0x404c)
        {
            assert!(get_device_data(device.id(), query).is_ok(), "{query:x}");
        }
    });
}

const INSISTS: &str = "#if !defined(cl_amd_media_ops) || !cl_amd_media_ops2
    #error this program needs an AMD device
    #endif
    kernel void k(global uint *out) { uint i = get_global_id(0); out[i] = amd_bfe(i, 1u, 2u); }";

#[test]
fn a_program_that_insists_on_the_macros_goes_on() {
    let told = clinic(&["run", "--emulate", "amd"])
        .application(|| assert_eq!(Host::new().results(INSISTS, "-Werror"), FROM_AMD));
    assert_eq!(
        headlines(&told).iter().filter(|line| line.contains("Clinic defined the macro")).count(),
        2,
        "{told}"
    );
}

#[test]
fn a_program_that_asks_takes_its_amd_branch() {
    clinic(&["run", "--emulate", "amd"]).application(|| {
        let source = "kernel void k(global uint *out) {\n#ifdef cl_amd_media_ops\nout[get_global_id(0)] = 1;\n#endif\n}";
        assert_eq!(Host::new().results(source, ""), [1; 8]);
    });
}

#[test]
fn an_amd_branch_that_cannot_build_is_given_up_and_other_repairs_stay() {
    let told = clinic(&["run", "--emulate", "amd"]).application(|| {
        let source = "kernel void k(global uint *out) {\n#ifdef cl_amd_media_ops\n__builtin_amdgcn_s_barrier();\n#endif\nout[get_global_id(0)] = 10 * (H); }";
        assert_eq!(Host::new().results(source, "-D H=2,5"), [25; 8]);
    });
    assert_has(&told, "so Clinic tries it without them");
    assert_has(&told, "`__builtin_amdgcn_s_barrier` exists only in AMD's compiler");
}

#[test]
fn nothing_is_pretended_without_the_flag() {
    let told = application(|| {
        let host = Host::new();
        assert_ne!(host.device.vendor().unwrap(), AMD);
        assert!(host.try_build(INSISTS, "").is_err());
    });
    assert_has(&told, "#error this program needs an AMD device");
}

/// Asserts that a kernel which requires no size has sub-groups of `width`, and that the host is told so.
fn assert_width(host: &Host, width: u32) {
    let source =
        "kernel void k(global uint *out) { out[get_global_id(0)] = sub_group_reduce_add(1u); }";
    let kernel = Kernel::create(&host.try_build(source, "").unwrap(), "k").unwrap();
    let mut sums = [0; 128];
    host.launch_as(&kernel, &[128], Some(&[128]), &mut [&mut sums]);
    assert_eq!(sums, [width; 128]);
    assert_eq!(
        ask(host, &kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &[128]),
        width as usize
    );
    let most = kernel.get_work_group_size(host.device.id()).unwrap();
    let multiple = kernel.get_work_group_size_multiple(host.device.id()).unwrap();
    assert_eq!(multiple, most.min(width as usize));
}

#[test]
fn amds_wavefronts_are_what_the_host_is_told() {
    clinic(&["run", "--emulate", "amd"]).application(|| assert_width(&Host::new(), 64));
}

#[test]
fn a_device_answers_as_nvidias() {
    clinic(&["run", "--emulate", "nvidia"]).application(|| {
        let host = Host::new();
        let device = host.device;
        assert_eq!(Platform::new(device.platform().unwrap()).name().unwrap(), "NVIDIA CUDA");
        assert_eq!(device.vendor().unwrap(), "NVIDIA Corporation");
        assert_eq!(device.vendor_id().unwrap(), 0x10de);
        assert_has(&device.extensions().unwrap(), "cl_nv_device_attribute_query");
        assert!(device.compute_capability_major_nv().unwrap() >= 7);
        assert!((0x4000..=0x400a).all(|query| get_device_data(device.id(), query).is_ok()));
        let source =
            "#if __NV_CL_C_VERSION < 120 || !defined(cl_nv_pragma_unroll)\n#error\n#endif\n";
        assert_eq!(host.results(&format!("{source}{NEEDS_AMD}"), "-cl-nv-verbose"), FROM_AMD);
        assert_width(&host, device.wrap_size_nv().unwrap());
    });
}

#[test]
fn a_device_answers_as_intels() {
    clinic(&["run", "--emulate", "intel"]).application(|| {
        let host = Host::new();
        let device = host.device;
        assert_eq!(device.vendor().unwrap(), "Intel(R) Corporation");
        assert_eq!(device.vendor_id().unwrap(), 0x8086);
        assert_ne!(device.half_fp_config().unwrap(), 0);
        let sizes = get_device_data(device.id(), 0x4108).unwrap();
        assert!(sizes.chunks(size_of::<usize>()).any(|size| size == 16usize.to_ne_bytes()));
        let mut source = String::new();
        for name in ["cl_intel_required_subgroup_size", "cl_khr_fp16", "cl_khr_subgroup_ballot"] {
            assert_has(&device.extensions().unwrap(), name);
            source += &format!("#ifndef {name}\n#error\n#endif\n");
        }
        source += "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
            __attribute__((intel_reqd_sub_group_size(8))) kernel void k(global uint *out) {
                out[get_global_id(0)] = sub_group_reduce_add((half)0.5f);
            }";
        let kernel = Kernel::create(&host.try_build(&source, "").unwrap(), "k").unwrap();
        let mut sums = [0u32; 16];
        host.launch_as(&kernel, &[16], Some(&[16]), &mut [&mut sums]);
        assert_eq!(sums, [4; 16]);
        let spilled = get_kernel_work_group_data(kernel.get(), device.id(), 0x4109);
        assert_eq!(spilled.unwrap().len(), size_of::<u64>());
        // Intel's own runtime chooses a size for each kernel.
        if !device.extensions().unwrap().contains("cl_intel_exec_by_local_thread") {
            assert_has(&device.name().unwrap(), "Intel");
            assert_width(&host, 32);
        }
    });
}

#[test]
fn only_one_vendor_can_be_emulated() {
    let outcome = clinic(&["run", "--emulate", "amd,intel", "--", "true"]).outcome();
    assert_ne!(outcome.status, Some(0));
    assert_has(&outcome.stderr, "only one vendor");
}
