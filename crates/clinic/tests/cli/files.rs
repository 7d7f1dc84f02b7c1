//! No option that names an output costs the user a file.

use std::fs;

use crate::harness::{assert_has, clinic, folder};
use crate::host::device_choice;
use crate::launch::launch;

const KERNEL: &str =
    "kernel void k(global const int *in, global int *a, global int *b) { *a = *in; *b = 2; }";

#[test]
fn a_trace_or_a_profile_replaces_only_its_own_kind() {
    let trace = r#"{"displayTimeUnit":"ns","traceEvents":[]}"#;
    let files = [
        ("k.cl", KERNEL),
        ("k.toml", "version = 1"),
        ("old.json", trace),
        ("package.json", "{}"),
        ("notes", "mine"),
    ];
    let (place, device) = (folder(&files), device_choice());
    std::os::unix::fs::symlink("k.cl", place.path().join("link.json")).unwrap();
    let run = |line: &str| clinic(&Vec::from_iter(line.split(' '))).in_folder(&place).outcome();
    for (line, cause) in [
        ("run --trace old.json -- ./absent", "absent"),
        ("run --trace old.json -- true", "nothing to trace"),
        ("run --trace old.json -- true --in=./old.json", "it is given to the program"),
        ("run --trace k.cl -- true", "is not a trace"),
        ("run --trace link.json -- true", "is not a trace"),
        ("run --trace package.json -- true", "is not a trace"),
        ("run --trace notes -- true", "is not a trace"),
        (&format!("devices --device={device} --save k.cl"), "is not a device's profile"),
        (&format!("devices --device={device} --save k.toml"), "is not a device's profile"),
    ] {
        assert_has(&run(line).stderr, cause);
        assert!(
            files
                .iter()
                .all(|(name, text)| fs::read(place.path().join(name)).unwrap() == text.as_bytes()),
            "{line}"
        );
    }
    assert_eq!(fs::read_dir(&place).unwrap().count(), files.len() + 1);
    for _ in 0..2 {
        assert_eq!(run(&format!("devices --device={device} --save own")).status, Some(0));
    }
}

#[test]
fn a_saved_result_replaces_no_source_input_or_other_result() {
    let file = |input: &str, a: &str, b: &str| {
        format!(
            "version = 1\nsource = 'k.cl'\nglobal = 1\n[arguments]\nin = {input}\n\
             a = {{ count = 1, save = '{a}' }}\nb = {{ count = 1, save = '{b}' }}"
        )
    };
    let place = folder(&[("k.cl", KERNEL), ("other.cl", KERNEL), ("in.raw", "1234")]);
    let at = |name: &str| place.path().join(name);
    std::os::unix::fs::symlink("x", at("link")).unwrap();
    for (b, cause) in [
        ("./x", "the saved result of `b`"),
        ("link", "the saved result of `b`"),
        ("new/../in.raw", "the input of `in`"),
        ("other.cl", "it is a source file"),
        ("to/a.npy", "--save would overwrite to/a.npy"),
    ] {
        fs::write(at("k.toml"), file("'in.raw'", "x", b)).unwrap();
        let outcome = launch(&place, &["k.toml", "--save=to"]);
        assert_eq!(outcome.status, Some(2), "{outcome:?}");
        assert_has(&outcome.stderr, cause);
        assert_eq!(fs::read_dir(&place).unwrap().count(), 5);
    }

    fs::write(at("k.toml"), file("'in.raw'", "x", "y")).unwrap();
    fs::write(at("l.toml"), file("[0]", "link", "y")).unwrap();
    assert_has(&launch(&place, &["k.toml", "l.toml"]).stderr, "it holds a result of k.toml");
    assert_eq!(fs::read(at("x")).unwrap(), b"1234");
}
