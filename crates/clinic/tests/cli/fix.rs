//! How `clinic fix` treats files.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::harness::{Clinic, Outcome, assert_has, binary, clinic, folder};

const BROKEN: &str = "// caf\u{e9}\nkernel void k(global float *out)\n{\n\tif (out) {\n\t\tlocal float a[4];\n\t\ta[0] = sqrtf( out[0] ); /* root */\n\t}\n}";
const FIXED: &str = "// caf\u{e9}\nkernel void k(global float *out)\n{\n\tlocal float a[4];\n\tif (out) {\n\t\ta[0] = sqrt( out[0] ); /* root */\n\t}\n}";
const WIDE: &str = "kernel void k(global long *out) { long long x = *out; *out = x; }\n";

fn fix(files: &TempDir, arguments: &[&str]) -> Outcome {
    clinic(&[&["fix"], arguments].concat()).in_folder(files).outcome()
}

fn text(files: &TempDir, name: &str) -> String {
    fs::read_to_string(files.path().join(name)).unwrap()
}

#[test]
fn encoding_and_line_ends_are_kept() {
    let ways: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| text.chars().map(|letter| letter as u8).collect(),
        |text| {
            format!("\u{feff}{text}")
                .replace('\n', "\r\n")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
    ];
    for saved in ways {
        let files = folder(&[("k.cl", saved(BROKEN))]);
        assert_eq!(fix(&files, &["k.cl"]).status, Some(0));
        assert_eq!(fs::read(files.path().join("k.cl")).unwrap(), saved(FIXED));
    }
}

#[test]
fn a_diff_writes_nothing_and_applies() {
    let files = folder(&[("k.cl", BROKEN)]);
    let outcome = fix(&files, &["--diff", "k.cl"]);
    assert_eq!((outcome.status, text(&files, "k.cl").as_str()), (Some(1), BROKEN));
    assert_has(&outcome.stderr, "would make 2 repairs in 1 file");
    fs::write(files.path().join("patch"), outcome.stdout).unwrap();
    assert!(
        Command::new("git")
            .args(["apply", "-p0", "patch"])
            .current_dir(&files)
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(text(&files, "k.cl"), FIXED);
    assert_eq!(fix(&files, &["--diff", "k.cl"]).status, Some(0));
}

#[test]
fn a_link_and_the_permissions_stay_and_nothing_is_left_behind() {
    let files = folder(&[("real/k.cl", BROKEN)]);
    let real = files.path().join("real/k.cl");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, files.path().join("link.cl")).unwrap();
    assert_eq!(fix(&files, &["link.cl", "real"]).status, Some(0));
    assert!(files.path().join("link.cl").is_symlink());
    assert_eq!(
        (text(&files, "real/k.cl").as_str(), real.metadata().unwrap().permissions().mode() & 0o777),
        (FIXED, 0o640)
    );
    assert_eq!(fs::read_dir(files.path().join("real")).unwrap().count(), 1);
}

#[test]
fn no_file_is_changed_unless_all_can_be() {
    let mixed = BROKEN.replacen('\n', "\r", 1);
    let files = folder(&[("a.cl", BROKEN), ("b.cl", &mixed)]);
    let outcome = fix(&files, &["."]);
    assert_eq!((outcome.status, text(&files, "a.cl").as_str()), (Some(2), BROKEN));
    assert_has(&outcome.stderr, "no file was changed: cannot write b.cl");
}

#[test]
fn a_change_of_meaning_waits_for_unsafe() {
    let files = folder(&[("k.cl", WIDE)]);
    assert_has(&fix(&files, &["k.cl"]).stderr, "`--unsafe` would repair 1 more finding");
    assert_eq!(text(&files, "k.cl"), WIDE);
    fix(&files, &["--unsafe", "k.cl"]);
    assert_eq!(text(&files, "k.cl"), WIDE.replace("long long", "long"));
}

#[test]
fn what_other_options_would_see_is_not_broken() {
    for source in [
        "uint step(uint x) { return x; }\n#ifdef MORE\nuint f(void) { return step(1); }\n#endif\n",
        "void f(void) {\n#ifndef LESS\nlocal int tile[4];\n#endif\n}\nkernel void k(void) { f(); }\n",
    ] {
        let files = folder(&[("k.cl", source)]);
        assert_has(&fix(&files, &["k.cl"]).stderr, "`--unsafe` would repair 1 more finding");
    }
}

#[test]
fn what_is_allowed_is_not_repaired() {
    let source =
        "// clinic: allow(long-long)\n".to_owned() + WIDE + "float f(float4 v) { return v[0]; }\n";
    let files = folder(&[
        ("k.cl", source.as_str()),
        ("clinic.toml", "[levels]\nvector-subscript = \"allow\""),
    ]);
    fix(&files, &["--unsafe", "k.cl"]);
    assert_eq!(text(&files, "k.cl"), source);
}

#[test]
fn a_repair_that_brings_an_error_is_left_out_and_others_stay() {
    let source = "void set(int *cell) { *cell = 2; }\nkernel void k(global int *out) { set(out); float sqrt = sqrtf(*out); }\n";
    let files = folder(&[("k.cl", source)]);
    let outcome = fix(&files, &["k.cl"]);
    assert_eq!(outcome.status, Some(1));
    assert_has(&outcome.stderr, "so it cannot be called");
    assert_has(&text(&files, "k.cl"), "sqrt = sqrtf(*out)");
    assert_has(&text(&files, "k.cl"), "void set(__global int *cell)");
}

#[test]
fn a_shared_header_keeps_serving_all_its_users() {
    let header = "void set(int *cell) { *cell = 2; }\n";
    let files = folder(&[
        ("set.h", header),
        ("a.cl", "#include \"set.h\"\nkernel void a(global int *out) { set(out); }\n"),
        (
            "b.cl",
            "#include \"set.h\"\nkernel void b(global int *out) { int own; set(&own); *out = own; }\n",
        ),
    ]);
    assert_eq!(fix(&files, &["a.cl"]).status, Some(0));
    let copy = "void set_global(__global int *cell) { *cell = 2; }";
    assert_eq!(
        text(&files, "set.h"),
        format!("{header}#ifdef __OPENCL_C_VERSION__\n\n{copy}\n#endif\n")
    );
}

#[test]
fn a_chain_of_helpers_in_a_shared_header_stays_whole() {
    let header = "void store(int *cell) { *cell = 2; }\nvoid set(int *cell) { store(cell); }\n";
    let kernel = |body| format!("#include \"set.h\"\nkernel void k(global int *out) {{ {body} }}");
    let (a, b) = (kernel("local int one; set(&one); set(out);"), kernel("int own; set(&own);"));
    let files = folder(&[("set.h", header), ("a.cl", &a), ("b.cl", &b)]);
    assert_eq!(fix(&files, &["."]).status, Some(0));
    header.lines().for_each(|helper| assert_has(&text(&files, "set.h"), helper));
    assert_eq!(text(&files, "b.cl"), b);
}

#[test]
fn a_macro_whose_uses_disagree_is_left_alone() {
    let source = "#define AT(p) (*(int *)(p))\nkernel void k(global int *out) { int own = 1; AT(out) = AT(&own); }\n";
    let files = folder(&[("k.cl", source)]);
    assert_has(&fix(&files, &["k.cl"]).stderr, "`--unsafe` writes the macro out");
    assert_eq!(text(&files, "k.cl"), source);
}

#[test]
fn functions_that_are_supplied_later_join_the_earlier_ones() {
    let files = folder(&[("k.cl", "uint f(uint x) { return amd_bfe(x, 1u, 2u); }\n")]);
    fix(&files, &["k.cl"]);
    fs::write(
        files.path().join("k.cl"),
        text(&files, "k.cl") + "uint g(uint x) { return amd_sad(x, x, x); }\n",
    )
    .unwrap();
    assert_eq!(fix(&files, &["k.cl"]).status, Some(0));
    assert_eq!(
        text(&files, "k.cl")
            .matches("// Begin what `clinic fix` supplied: amd_bfe, amd_sad\n")
            .count(),
        1
    );
    assert_has(
        &clinic(&["check", "--target", "all", "k.cl"]).in_folder(&files).outcome().stderr,
        "0 errors, 0 warnings",
    );
}

#[test]
fn standard_input_is_fixed_onto_standard_output() {
    let files = folder(&[("k.cl", BROKEN)]);
    let mut fix = clinic(&["fix", "-"]);
    fix.0.stdin(fs::File::open(files.path().join("k.cl")).unwrap());
    assert_eq!(fix.outcome().stdout, FIXED);
}

#[test]
fn a_header_keeps_its_own_helper_for_all_its_users() {
    let header =
        "#ifndef BITS\n#define BITS\n#ifndef __OPENCL_VERSION__\n#include <string.h>\n#endif
        static inline float real(unsigned u) { float f; memcpy(&f, &u, 4); return f; }\n#endif\n";
    let kernel = "#include \"bits.h\"\nkernel void k(global float *out) { *out = real(1); }";
    let files = folder(&[("bits.h", header), ("a.cl", kernel), ("b.cl", kernel)]);
    let status = |arguments: &[&str]| clinic(arguments).in_folder(&files).outcome().status;
    assert_eq!((status(&["fix", "a.cl"]), status(&["check", "b.cl"])), (Some(0), Some(0)));
}

#[test]
fn a_type_that_skipped_text_uses_is_renamed_only_on_request() {
    let files = folder(&[("k.cl", "typedef int bool;\n#ifdef WIDE\nbool f(void);\n#endif\n")]);
    let status = |arguments: &[&str]| clinic(arguments).in_folder(&files).outcome().status;
    assert_eq!(
        (status(&["fix", "k.cl"]), status(&["fix", "--unsafe", "k.cl"])),
        (Some(1), Some(0))
    );
}

#[test]
fn a_pragma_that_no_ifdef_can_hide_stays_as_it_is() {
    let source = "#ifdef cl_intel_required_subgroup_size
#pragma OPENCL EXTENSION cl_intel_required_subgroup_size : enable\n#endif
kernel void k(global float *o) { o[get_global_id(0)] = sub_group_reduce_add(1.0f); }\n";
    let files = folder(&[("k.cl", source)]);
    let arguments = ["k.cl", "--target", "pocl", "-D", "cl_intel_required_subgroup_size"];
    assert_eq!(fix(&files, &arguments).status, Some(0));
    assert_eq!(text(&files, "k.cl").matches("#ifdef cl_intel_required").count(), 1);
    assert_has(&fix(&files, &arguments).stderr, "made 0 repairs");
}

fn many_files(count: usize) -> TempDir {
    let names: Vec<_> = (0..count).map(|index| format!("{index}.cl")).collect();
    folder(&Vec::from_iter(names.iter().map(|name| (name.as_str(), BROKEN))))
}

fn texts(files: &TempDir) -> Vec<String> {
    let entries = fs::read_dir(files).unwrap();
    entries.map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap()).collect()
}

#[test]
fn there_may_be_more_files_than_can_be_open() {
    let (files, mut shell) = (many_files(100), Command::new("sh"));
    shell.args(["-c", "ulimit -n 32 && exec \"$0\" fix ."]).arg(binary());
    assert_eq!(Clinic::around(shell).in_folder(&files).outcome().status, Some(0));
    assert_eq!(texts(&files), [FIXED; 100]);
}

#[test]
fn a_signal_leaves_all_files_old_or_all_new_and_no_others() {
    let files = many_files(300);
    let mut fix = clinic(&["fix", "."]).in_folder(&files).0;
    let mut fix = fix.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while fs::read_dir(&files).unwrap().count() <= 300 && fix.try_wait().unwrap().is_none() {}
    if fix.try_wait().unwrap().is_none() {
        kill_process(Pid::from_child(&fix), Signal::TERM).unwrap();
    }
    fix.wait().unwrap();
    let texts = texts(&files);
    assert!(texts == [BROKEN; 300] || texts == [FIXED; 300], "{} files", texts.len());
}
