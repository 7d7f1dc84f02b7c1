//! `clinic build --target`, with the compilers that `scripts/drivers` installs.

use std::process::Command;

use serde_json::Value;

/// The status, the reports, and standard error.
fn build(source: &str, arguments: &[&str]) -> (Option<i32>, Vec<Value>, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.cl"), source).unwrap();
    std::fs::write(folder.path().join("size.h"), "#define SIZE 64\n").unwrap();
    let mut clinic = Command::new(env!("CARGO_BIN_EXE_clinic"));
    let output = clinic
        .args(["build", "k.cl", "--format", "json"])
        .args(arguments)
        .current_dir(&folder)
        .output()
        .unwrap();
    let reports =
        output.stdout.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice).collect();
    (output.status.code(), reports, String::from_utf8_lossy(&output.stderr).into_owned())
}

const KERNELS: &str = "#include \"size.h\"
kernel void light(global float *a) {
    local float tile[SIZE];
    tile[get_local_id(0)] = a[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    a[get_global_id(0)] = tile[3];
}
kernel void heavy(global float16 *a) {
    float16 kept[COUNT];
    _Pragma(\"unroll\") for (int i = 0; i < COUNT; i++) kept[i] = a[i * get_global_id(0)];
    barrier(CLK_GLOBAL_MEM_FENCE);
    _Pragma(\"unroll\") for (int i = 0; i < COUNT; i++) a[i + get_global_id(0)] = kept[i] * kept[COUNT - 1 - i];
}";

#[test]
fn each_kernel_has_its_registers_spills_and_local_memory() {
    for target in ["amd", "intel"] {
        let (status, reports, told) = build(KERNELS, &["--target", target, "-D", "COUNT=40"]);
        assert_eq!(status, Some(0), "{told}");
        let [light, heavy] =
            ["light", "heavy"].map(|name| reports.iter().find(|it| it["kernel"] == name).unwrap());
        assert_eq!(
            (&light["local_memory"], &light["spills"], &heavy["local_memory"]),
            (&256.into(), &0.into(), &0.into())
        );
        // 40 vectors of 16 floats fit in no GPU's registers.
        assert!(
            light["registers"].as_u64() > Some(0) && heavy["spills"].as_u64() > Some(0),
            "{reports:?}"
        );
    }
}

#[test]
fn a_refusal_stands_at_its_line() {
    let source = "kernel void k(global int *a) {\n    *a = intel_sub_group_shuffle(*a, 1);\n    *a = amd_bfe(*a, 1u, 2u);\n}\n";
    for (target, line) in [("amd", 2), ("intel", 3)] {
        let (status, reports, told) = build(source, &["--target", target]);
        assert_eq!(
            (status, &reports[0]["file"], &reports[0]["line"]),
            (Some(1), &"k.cl".into(), &line.into()),
            "{told}"
        );
    }
}

#[test]
fn an_unknown_gpu_is_no_verdict() {
    for target in ["amd", "intel"] {
        let (status, _, told) =
            build("kernel void k() {}", &["--target", target, "--device", "abacus"]);
        assert!(status == Some(2) && told.contains("`abacus`"), "{told}");
    }
}
