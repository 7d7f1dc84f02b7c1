//! The commands that use a device themselves.

use crate::scene::{Scene, assert_has, program};

#[test]
fn the_doctor_reads_the_registry() {
    let scene = Scene::new(&[]);
    let _entries = [
        scene.register(r"HKLM\SOFTWARE\Khronos\OpenCL\Vendors", r"C:\gone\driver.dll", "0"),
        scene.register(r"HKLM\SOFTWARE\Khronos\OpenCL\Vendors", r"C:\off.dll", "1"),
        scene.register(r"HKCU\SOFTWARE\Khronos\OpenCL\Layers", r"C:\gone\layer.dll", "5"),
        scene.register(r"HKLM\SYSTEM\CurrentControlSet\Control\GraphicsDrivers", "TdrDelay", "9"),
    ];
    let told = scene.clinic(&["doctor"]).stdout;
    for part in [
        r"OpenCL.dll, version 3.",
        "intelocl64.dll is registered in HKLM",
        r"driver C:\off.dll is disabled",
        r"names the driver C:\gone\driver.dll, which cannot be loaded",
        r"names the layer C:\gone\layer.dll, which cannot be loaded",
        "after 9 s",
        "the decimal separator is `.`",
    ] {
        assert_has(&told, part);
    }
}

#[test]
fn the_doctor_warns_of_a_decimal_comma() {
    let scene = Scene::new(&[]);
    let set = |separator| {
        scene.run(
            "reg",
            &["add", r"HKCU\Control Panel\International", "/v", "sDecimal", "/d", separator, "/f"],
        )
    };
    set(",");
    let told = scene.clinic(&["doctor"]).stdout;
    set(".");
    assert_has(&told, "warning[comma-locale]");
}

#[test]
fn a_file_is_built_with_the_header_beside_it() {
    let kernel = "#include \"h.h\"\nkernel void k(global int *p) { *p = N + missing; }\n";
    let scene = Scene::new(&[("a b/k.cl", kernel), ("a b/h.h", "#define N 1\n")]);
    let outcome = scene.clinic(&["build", r"a b\k.cl"]);
    assert_has(&outcome.stdout, r"a b\k.cl:2:");
    assert_eq!(scene.clinic(&["build", r"a b\k.cl", "-D", "missing=2"]).status, Some(0));
}

#[test]
fn workers_tune_and_compare_and_survive_a_crash() {
    let launch = |source| {
        format!(
            "version = 1\nsource = '{source}'\nkernel = 'k'\nglobal = [256]\n[arguments]\nout = {{ count = 256 }}\n"
        )
    };
    let kernel = |index| format!("kernel void k(global int *out) {{ out[{index}] = 1; }}");
    let scene = Scene::new(&[
        ("good.toml", &launch("good.cl")),
        ("good.cl", &kernel("get_global_id(0)")),
        ("wild.toml", &launch("wild.cl")),
        ("wild.cl", &kernel("get_global_id(0) << 36")),
    ]);
    let launched = scene.clinic(&["launch", "wild.toml", "g*.toml"]);
    assert_has(&format!("{launched:?}"), "access violation");
    assert_has(&launched.stdout, "good.toml");
    for command in
        [&["compare", "good.toml", "good.cl"][..], &["tune", "good.toml", "--report", "r.html"]]
    {
        let outcome = scene.clinic(command);
        assert_eq!(outcome.status, Some(0), "{outcome:?}");
    }
    assert_has(&scene.read("r.html"), "<html");
}

#[test]
fn edges_are_those_that_linux_finds() {
    let samples = String::from_iter((0..64 * 48).map(|it| format!("{} ", it * 37 % 251)));
    let scene = Scene::new(&[("in é.pgm", &format!("P2 64 48 255\n{samples}"))]);
    let outcome = scene.run(program("clinic-kernels"), &["edges", "in é.pgm", "windows.pgm"]);
    assert_eq!(outcome.status, Some(0), "{outcome:?}");
    let linux = std::path::Path::new(env!("CARGO_BIN_EXE_clinic")).with_file_name("clinic-kernels");
    let mut linux = std::process::Command::new(linux);
    linux.args(["edges", "in é.pgm", "linux.pgm"]).current_dir(&scene.folder).status().unwrap();
    let [windows, linux] =
        ["windows.pgm", "linux.pgm"].map(|it| std::fs::read(scene.folder.join(it)).unwrap());
    assert!(windows == linux);
}
