//! What Clinic does for an application, on each way in.

use std::process::Command;

use crate::scene::{Outcome, RIGHT, Registered, Scene, assert_has};

/// Wine calls every process elevated, so the loader ignores the variable in which `run` names the layer.
fn register_layer(scene: &Scene) -> Registered<'_> {
    let listed = scene.clinic(&["run", "--", "cmd", "/c", "echo", "%OPENCL_LAYERS%"]).stdout;
    assert!(listed.trim().ends_with(".dll"), "{listed}");
    scene.register(r"HKLM\SOFTWARE\Khronos\OpenCL\Layers", listed.trim(), "0")
}

fn run(scene: &Scene, options: &[&str], mode: &str) -> Outcome {
    scene.clinic(&[&["run"], options, &["--", "application", mode]].concat())
}

/// As a layer, in an attached folder, and as both at once.
fn on_each_way(options: &[&str], mode: &str, check: impl Fn(&Scene, Outcome)) {
    let scene = Scene::with_application();
    let layer = register_layer(&scene);
    check(&scene, run(&scene, options, mode));
    drop(layer);
    check(&scene, scene.attached(options, mode));
    let _layer = register_layer(&scene);
    check(&scene, run(&scene, options, mode));
}

#[test]
fn without_clinic_the_programs_fail() {
    let scene = Scene::with_application();
    for (mode, status) in [("amd", "-11"), ("comma", "-11"), ("groups", "-54")] {
        assert_has(&scene.run("application.exe", &[mode]).stdout, &format!("error {status}"));
    }
}

#[test]
fn the_child_of_a_program_for_amd_gives_right_results() {
    on_each_way(&[], "parent", |_, outcome| {
        assert_has(&outcome.stdout, RIGHT);
        assert_has(&outcome.stderr, "amd_bfe");
    });
}

#[test]
fn a_decimal_comma_is_repaired() {
    on_each_way(&[], "comma", |_, outcome| {
        assert_has(&outcome.stdout, RIGHT);
        assert_eq!(outcome.stderr.matches("[decimal-comma]").count(), 1, "{outcome:?}");
    });
}

#[test]
fn a_failed_launch_is_explained_at_its_line() {
    on_each_way(&[], "groups", |scene, outcome| {
        let source = scene.read("application.c");
        let line = source.lines().position(|it| it.contains("clEnqueueNDRangeKernel")).unwrap() + 1;
        assert_eq!(outcome.status, Some(1));
        assert_has(&outcome.stderr, "`compute` requires groups of 32");
        assert_has(&outcome.stderr, &format!("application.c:{line}"));
    });
}

#[test]
fn an_overrun_is_located() {
    on_each_way(&["--sanitize"], "overrun", |_, outcome| {
        assert_eq!(outcome.stderr.matches("error[out-of-bounds]").count(), 1, "{outcome:?}");
        assert_has(&outcome.stderr, "out[i + SHIFT] = i * STEP;");
    });
}

#[test]
fn a_sound_program_is_checked_and_profiled() {
    on_each_way(&["--sanitize=all", "--profile"], "plain", |_, outcome| {
        assert_eq!(outcome.status, Some(0), "{outcome:?}");
        assert_has(&outcome.stdout, RIGHT);
        assert_has(&outcome.stderr, "0 faults");
        assert!(outcome.stderr.lines().any(|it| it.trim().starts_with("compute ")), "{outcome:?}");
    });
}

#[test]
fn a_capture_replays_there_and_on_linux() {
    on_each_way(&["--capture", r"saved launches\é"], "plain", |scene, _| {
        let mut linux = Command::new(env!("CARGO_BIN_EXE_clinic"));
        let linux = linux.args(["launch", "saved launches/é"]).current_dir(&scene.folder);
        let (linux, windows) =
            (linux.output().unwrap(), scene.clinic(&["launch", r"saved launches\é"]));
        assert!(linux.status.success() && windows.status == Some(0), "{linux:?} {windows:?}");
        assert_has(&String::from_utf8_lossy(&linux.stdout), "as expected");
        std::fs::remove_dir_all(scene.folder.join("saved launches")).unwrap();
    });
}

#[test]
fn a_recording_is_checked_on_linux() {
    let scene = Scene::with_application();
    scene.attached(&["--record", "recorded"], "plain");
    // Linux tells the cases of a name apart.
    let header = scene.folder.join("my headers/new/step.h");
    std::fs::rename(&header, header.with_file_name("Step.h")).unwrap();
    let mut linux = Command::new(env!("CARGO_BIN_EXE_clinic"));
    let checked = linux.args(["check", "recorded"]).current_dir(&scene.folder).output().unwrap();
    assert!(checked.status.success(), "{checked:?}");
}

#[test]
fn an_elevated_run_says_why_it_saw_no_call() {
    let outcome = run(&Scene::with_application(), &[], "amd");
    assert_has(&outcome.stdout, "error -11");
    assert_has(&outcome.stderr, "Clinic runs as administrator");
}

#[test]
fn the_programs_status_is_passed_on_whole() {
    let scene = Scene::with_application();
    let _layer = register_layer(&scene);
    let clinic = crate::scene::program("clinic");
    for (mode, status) in [("status", "70000"), ("crash", "-1073741819")] {
        let script = format!("@%CLINIC% run application {mode}\r\n@echo status %ERRORLEVEL%\r\n");
        std::fs::write(scene.folder.join("status.bat"), script.replace("%CLINIC%", "\"%CLINIC%\""))
            .unwrap();
        let mut shell = scene.command("cmd", &["/c", "status.bat"]);
        let output = shell.env("CLINIC", format!("Z:{}", clinic.display())).output().unwrap();
        assert_has(&String::from_utf8_lossy(&output.stdout), &format!("status {status}"));
    }
    assert_has(&run(&scene, &[], "crash").stderr, "0xC0000005 (access violation)");
}

#[test]
fn ctrl_c_ends_the_program_and_the_summary_follows() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    use rustix::process::{Pid, Signal, kill_process};

    let scene = Scene::with_application();
    let _layer = register_layer(&scene);
    let mut clinic = scene.command(
        crate::scene::program("clinic"),
        &["run", "--sanitize=memory,leak", "application", "wait"],
    );
    let mut clinic = clinic.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert_has(
        &BufReader::new(clinic.stdout.take().unwrap()).lines().next().unwrap().unwrap(),
        RIGHT,
    );
    // Wine makes Ctrl-C of this signal. A console would give it to both processes.
    let is_application = |process: &i32| {
        let at = |name| format!("/proc/{process}/{name}");
        std::fs::read_to_string(at("comm")).is_ok_and(|it| it.trim() == "application.exe")
            && std::fs::read_link(at("cwd")).is_ok_and(|it| it == scene.folder)
    };
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let application = processes
        .filter_map(|it| it.file_name().to_str()?.parse().ok())
        .find(is_application)
        .unwrap();
    for process in [Pid::from_child(&clinic), Pid::from_raw(application).unwrap()] {
        kill_process(process, Signal::INT).unwrap();
    }
    let told = String::from_utf8(clinic.wait_with_output().unwrap().stderr).unwrap();
    assert_has(&told, "1 kernel checked");
    assert_has(&told, "leaks were not counted");
}
