//! What `attach` and `detach` do to a folder.

use std::fs;

use crate::scene::{Log, RIGHT, Scene, assert_has, program, system_loader, wait_until};

#[test]
fn the_folder_is_left_as_it_was_with_or_without_a_loader_of_its_own() {
    let scene = Scene::with_application();
    for has_own in [false, true] {
        if has_own {
            fs::copy(system_loader(), scene.folder.join("opencl.DLL")).unwrap();
        }
        let before = scene.listing();
        assert_has(&scene.attached(&[], "amd").stdout, RIGHT);
        // Attaching again changes the options.
        assert_has(&scene.attached(&["--calls"], "amd").stderr, "clCreateKernel(");
        assert_eq!(scene.clinic(&["detach", &scene.windows_path()]).status, Some(0));
        assert_eq!(scene.listing(), before);
    }
    assert_has(&scene.clinic(&["detach", "."]).stderr, "is not attached");
}

#[test]
fn a_loader_that_an_update_has_put_in_its_place_stays() {
    let scene = Scene::with_application();
    fs::copy(system_loader(), scene.folder.join("OpenCL.dll")).unwrap();
    scene.clinic(&["attach", "."]);
    fs::write(scene.folder.join("OpenCL.dll"), "newer").unwrap();
    assert_has(&scene.clinic(&["detach", "."]).stderr, "something has replaced");
    assert_eq!(scene.read("OpenCL.dll"), "newer");
    let kept = fs::read(scene.folder.join("OpenCL.before-clinic.dll")).unwrap();
    assert!(kept == fs::read(system_loader()).unwrap());
}

#[test]
fn clinics_library_is_known_without_the_record() {
    let scene = Scene::with_application();
    fs::copy(system_loader(), scene.folder.join("OpenCL.dll")).unwrap();
    let before = scene.listing();
    let lose_files = || {
        scene.clinic(&["attach", "."]);
        ["exe", "json"].map(|it| {
            fs::remove_file(scene.folder.join("clinic-attached").with_extension(it)).unwrap()
        })
    };
    lose_files();
    assert_has(&scene.attached(&[], "amd").stdout, RIGHT);
    lose_files();
    scene.clinic(&["detach", "."]);
    assert_eq!(scene.listing(), before);
}

#[test]
fn a_plug_in_may_use_opencl_while_it_is_loaded() {
    let scene = Scene::with_application();
    scene.compile(
        "plug-in.c",
        include_str!("application.c"),
        &["-shared", "-DPLUG_IN", "-o", "plug-in.dll"],
    );
    let outcome = scene.attached(&[], "plug-in");
    assert_has(&outcome.stdout, "the plug-in has built its program");
    assert_has(&outcome.stderr, "amd_bfe");
}

#[test]
fn a_refusal_changes_nothing() {
    let scene = Scene::with_application();
    let refuses = |arguments: &[&str], cause| {
        let (before, outcome) = (scene.listing(), scene.clinic(&[&["attach"], arguments].concat()));
        assert_has(&outcome.stderr, cause);
        assert_eq!((outcome.status, scene.listing()), (Some(2), before));
    };
    refuses(&["my headers"], "holds no .exe");
    refuses(&["application.exe"], "is not a folder");
    refuses(&[".", "--device", "no such"], "no device matches");
    fs::write(scene.folder.join("my headers/old.exe"), "MZ").unwrap();
    refuses(&["my headers"], "no program for x86-64");
    fs::write(scene.folder.join("clinic-attached.exe"), "the user's").unwrap();
    refuses(&["."], "is in the way");
    for name in ["OpenCL.dll", "OpenCL.before-clinic.dll"] {
        fs::copy(system_loader(), scene.folder.join(name)).unwrap();
    }
    refuses(&["."], "before an update");
}

#[test]
fn each_process_writes_its_own_trace_where_attach_was_run() {
    let scene = Scene::with_application();
    let elsewhere = scene.folder.join("elsewhere");
    fs::create_dir(&elsewhere).unwrap();
    let words = ["attach", "..", "--trace", "t.json", "--record", r".\recorded"];
    let told = scene.command(program("clinic"), &words).current_dir(&elsewhere).output().unwrap();
    let told = String::from_utf8(told.stderr).unwrap();
    assert_has(&told, r"elsewhere\t-PROGRAM-PROCESS.json");
    let log = Log::named_in(&told);
    let traces = ["plain", "amd"].map(|mode| {
        scene.run("application.exe", &[mode]);
        let logged = log.take_at_end();
        let name = logged.split_once(r"elsewhere\t-application-").expect(&logged).1;
        format!("elsewhere/t-application-{}", name.split_once(',').unwrap().0)
    });
    assert_ne!(traces[0], traces[1]);
    traces.iter().for_each(|trace| assert_has(&scene.read(trace), "\"compute\""));
    assert!(elsewhere.join("recorded").read_dir().unwrap().count() >= 4);
}

#[test]
fn clinic_may_lie_in_the_folder_that_it_attaches_again() {
    let scene = Scene::with_application();
    fs::copy(program("clinic"), scene.folder.join("clinic.exe")).unwrap();
    // A development build has its layer beside it.
    let layer = program("clinic").with_file_name("deps").join("clinic_layer.dll");
    if layer.exists() {
        fs::copy(layer, scene.folder.join("clinic_layer.dll")).unwrap();
    }
    let before = scene.listing();
    let attach = &["attach", ".", "--device", "0"][..];
    for words in [attach, attach, &["detach", "."]] {
        let outcome = scene.run("clinic.exe", words);
        assert_eq!(outcome.status, Some(0), "{outcome:?}");
    }
    assert_eq!(scene.listing(), before);
}

#[test]
fn ctrl_c_waits_until_the_folder_is_attached() {
    use std::io::{Read, Write};

    use rustix::process::{Pid, Signal, kill_process};

    let scene = Scene::with_application();
    fs::copy(system_loader(), scene.folder.join("OpenCL.dll")).unwrap();
    let before = scene.listing();
    // A full pipe keeps `attach` from ending before the signal, which Wine makes Ctrl-C.
    let (mut errors, mut full) = std::io::pipe().unwrap();
    full.write_all(&vec![b'\n'; rustix::pipe::fcntl_getpipe_size(&full).unwrap()]).unwrap();
    let mut clinic =
        scene.command(program("clinic"), &["attach", "."]).stderr(full).spawn().unwrap();
    wait_until(|| scene.folder.join("clinic-attached.json").exists()).unwrap();
    kill_process(Pid::from_child(&clinic), Signal::INT).unwrap();
    std::thread::sleep(std::time::Duration::from_secs(1));
    let mut told = String::new();
    errors.read_to_string(&mut told).unwrap();
    assert_eq!(clinic.wait().unwrap().code(), Some(0x3A), "{}", told.trim());

    let log = Log::named_in(told.trim());
    assert_has(&scene.run("application.exe", &["amd"]).stdout, RIGHT);
    log.take_at_end();
    scene.clinic(&["detach", "."]);
    assert_eq!(scene.listing(), before);
}

#[test]
fn without_its_watcher_the_library_still_repairs() {
    let scene = Scene::with_application();
    scene.clinic(&["attach", "."]);
    fs::remove_file(scene.folder.join("clinic-attached.exe")).unwrap();
    assert_has(&scene.run("application.exe", &["amd"]).stdout, RIGHT);
}

#[test]
fn the_library_exports_all_that_khronoss_loader_does() {
    use object::Object;

    let exports = |path| {
        let bytes = fs::read(path).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        Vec::from_iter(
            file.exports()
                .unwrap()
                .iter()
                .map(|it| String::from_utf8_lossy(it.name()).into_owned()),
        )
    };
    let scene = Scene::with_application();
    scene.clinic(&["attach", "."]);
    let (own, mut khronos) = (exports(scene.folder.join("OpenCL.dll")), exports(system_loader()));
    assert!(khronos.len() > 100);
    khronos.retain(|name| !own.contains(name));
    assert_eq!(khronos, [""; 0]);
}
