//! `check`, `fix` and `lsp`.

use std::io::BufReader;
use std::process::Stdio;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::scene::{Scene, assert_has, program};

const KERNEL: &str = "#include \"lib\\Body.h\"\r\nkernel void k(global body *all) { all->mass = sqrtf(GAIN * all->mass); }\r\n";
const BROKEN: &str = "kernel void k(global float *p) { *p = sqrtf(*p); }\n";

fn project() -> Scene {
    Scene::new(&[
        ("clinic.toml", "options = '-D GAIN=2'\r\nexclude = ['src/old']\r\n"),
        ("src/lib/body.h", "typedef struct { float mass; } body;\r\n"),
        ("src/old/broken.cl", "kernel void ("),
        ("src/né.cl", KERNEL),
    ])
}

#[test]
fn every_spelling_of_a_path_is_checked_with_its_settings() {
    let scene = project();
    let whole = scene.windows_path();
    for path in [".", r"src\né.cl", r"SRC\*.cl", &whole, &format!(r"\\?\{whole}\src")] {
        let outcome = scene.clinic(&["check", path]);
        assert_has(&outcome.stdout, "né.cl:2:");
        assert_eq!(outcome.stdout.matches("error[").count(), 1, "{outcome:?}");
        assert_eq!(outcome.status, Some(1));
    }
    let log = |path| scene.clinic(&["check", "--format", "sarif", path]).stdout;
    assert_has(&log(r".\src\né.cl"), "\"src/n%C3%A9.cl\"");
    assert_has(&log(&whole), "\"file:///Z:/");
}

#[test]
fn a_fix_keeps_the_line_ends_and_its_patch_has_slashes() {
    let scene = project();
    assert_has(&scene.clinic(&["fix", "--diff", "src"]).stdout, "+++ src/né.cl");
    assert_eq!(scene.clinic(&["fix", "src"]).status, Some(0));
    let fixed = KERNEL.replace("sqrtf(GAIN * all->mass)", "sqrt((float)(GAIN * all->mass))");
    assert_eq!(scene.read("src/né.cl"), fixed);
}

#[test]
fn a_fix_keeps_the_owner_and_the_attributes() {
    use std::os::unix::fs::{MetadataExt, chown};

    let scene = Scene::new(&[("k.cl", BROKEN), ("theirs.cl", BROKEN)]);
    let theirs = scene.folder.join("theirs.cl");
    // For anyone but root, the owner that must stay is the user.
    _ = chown(&theirs, Some(4243), None);
    for flag in ["+H", "+S"] {
        scene.run("attrib", &[flag, "k.cl"]);
    }
    let state = || (scene.run("attrib", &["k.cl"]).stdout, theirs.metadata().unwrap().uid());
    let before = state();
    assert!(before.0[..8].contains('S') && before.0[..8].contains('H'), "{before:?}");
    assert_eq!(scene.clinic(&["fix", "k.cl", "theirs.cl"]).status, Some(0));
    assert_eq!((state(), scene.listing().len()), (before, 3));
    ["k.cl", "theirs.cl"].into_iter().for_each(|name| assert_has(&scene.read(name), "sqrt("));
}

#[test]
fn a_wildcard_takes_brackets_as_they_are_and_must_match() {
    let scene = Scene::new(&[("v[1]/a.cl", BROKEN), ("v1/b.cl", BROKEN), ("x [y/c.cl", BROKEN)]);
    let whole = format!(r"\\?\{}\v1\?.cl", scene.windows_path());
    for (pattern, name) in [(r"v[1]\*.cl", "a.cl"), (&whole, "b.cl"), ("x [y/*", "c.cl")] {
        let found = scene.clinic(&["check", pattern]);
        assert_has(&found.stdout, &format!("{name}:1:"));
        assert_eq!(found.stdout.matches("error[").count(), 1, "{found:?}");
    }
    for command in ["check", "fix", "launch"] {
        let outcome = scene.clinic(&[command, r"v1\*.h"]);
        assert_has(&outcome.stderr, r"cannot read v1\*.h: no file matches it");
        assert_eq!(outcome.status, Some(2));
    }
}

#[test]
fn the_deepest_nesting_is_no_crash() {
    let nested = format!(
        "kernel void k(global int *p) {{ *p = {}1{}; }}",
        "(-".repeat(50_000),
        ")".repeat(50_000)
    );
    let outcome = Scene::new(&[("k.cl", &nested)]).clinic(&["check", "k.cl"]);
    assert!(outcome.status == Some(1) && outcome.stdout.contains("error["), "{:?}", outcome.status);
}

#[test]
fn the_language_server_takes_and_gives_uris_with_drives() {
    let scene = project();
    let mut server = scene.command(program("clinic"), &["lsp"]);
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
    let mut exchange = |messages: Vec<Message>| -> Value {
        messages.into_iter().for_each(|it| it.write(&mut input).unwrap());
        match Message::read(&mut output).unwrap().unwrap() {
            Message::Response(response) => response.result.unwrap(),
            Message::Notification(told) => told.params,
            other => panic!("{other:?}"),
        }
    };
    let ask = |method: &str, params| Message::from(Request::new(1.into(), method.into(), params));
    let tell = |method: &str, params| Message::from(Notification::new(method.into(), params));

    // As Visual Studio Code writes it.
    let folder = url::Url::from_file_path(&scene.folder).unwrap().path().to_owned();
    let uri = format!("file:///z%3A{folder}/src/n%C3%A9.cl");
    exchange(vec![ask("initialize", json!({ "capabilities": {} }))]);
    let document = json!({ "uri": uri, "version": 1, "languageId": "opencl", "text": KERNEL });
    let found = exchange(vec![
        tell("initialized", json!({})),
        tell("textDocument/didOpen", json!({ "textDocument": document })),
    ]);
    assert_eq!((&found["uri"], found["diagnostics"].as_array().unwrap().len()), (&json!(uri), 1));
    let place =
        json!({ "textDocument": { "uri": uri }, "position": { "line": 1, "character": 22 } });
    let definition = exchange(vec![ask("textDocument/definition", place)]);
    assert_has(&definition.to_string(), &format!("file:///Z:{folder}/src/lib/body.h"));
    server.kill().and_then(|()| server.wait()).unwrap();
}
