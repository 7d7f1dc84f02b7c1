//! `--emulate amd`

use opencl3::device::{CL_DEVICE_GLOBAL_FREE_MEMORY_AMD, get_device_data};
use opencl3::platform::Platform;

use crate::harness::{application, assert_has, clinic, headlines};
use crate::host::{FROM_AMD, Host};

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
        assert!(device.wavefront_width_amd().unwrap().is_power_of_two());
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
