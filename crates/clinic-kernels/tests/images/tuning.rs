//! The launch files that the filters write for `clinic tune`, and the results that it stores.

use std::path::Path;

use clinic_kernels::images::{Container, Depth, Format, Still};
use clinic_kernels::runtime::{Kind, Replay, Store, Subject, Tuned};
use clinic_launch::{LaunchFile, Variant};

use crate::{clinic_kernels, context, device_name, scene};

/// What it said, and the picture that it wrote, if any.
fn run(folder: &Path, arguments: &[&str]) -> (String, Vec<u8>) {
    let output = clinic_kernels(device_name().as_deref())
        .args(arguments)
        .env("CLINIC_TUNED", "store")
        .current_dir(folder)
        .output()
        .unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{said}");
    (said, std::fs::read(folder.join("out.pgm")).unwrap_or_default())
}

/// Does what `clinic tune` would on finding that `COLUMNS` should be `columns`.
fn check(filter: &str, columns: &str, misfits: &[[&str; 2]]) {
    let (folder, context) = (tempfile::tempdir().unwrap(), context());
    let picture = scene(Format::gray(200, 50, Depth::EIGHT), 1);
    std::fs::write(
        folder.path().join("in.pgm"),
        Still::from(picture).encode(Container::Pnm).unwrap(),
    )
    .unwrap();
    let apply = || run(folder.path(), &[filter, "in.pgm", "out.pgm"]);
    let (_, usual) = apply();

    run(folder.path(), &[filter, "in.pgm", "--write-launch", "launches"]);
    let file = LaunchFile::read(&folder.path().join(format!("launches/{filter}.toml"))).unwrap();
    let plan = file.plan(&Variant::default(), &context.device().target()).unwrap();
    let subject = Subject::of(&plan, context.device());
    let output = plan.memories.iter().position(|memory| memory.is_output).unwrap();
    let replay = Replay::new(&context, plan).unwrap();
    replay.run().unwrap();
    assert!(
        replay.read(output).unwrap().bytes.rchunks(200).all(|row| row.iter().any(|&it| it != 0))
    );

    let store = |name: &str, value: &str| {
        let (subject, values) = (subject.clone(), [(name.to_owned(), value.to_owned())].into());
        let tuned =
            Tuned { subject, launch: String::new(), seconds: 1.0, untuned_seconds: 2.0, values };
        Store::at(folder.path().join("store")).save(&tuned).unwrap()
    };
    let path = store("COLUMNS", columns);
    let (said, tuned) = apply();
    assert!(said.contains("note: tuned") && said.contains(&format!("COLUMNS={columns}")), "{said}");
    assert!(
        tuned.len() == usual.len() && tuned.iter().zip(&usual).all(|(a, b)| a.abs_diff(*b) <= 1)
    );

    let is_ignored = || {
        let (said, picture) = apply();
        said.contains("warning: ignoring") && picture == usual
    };
    for [name, value] in misfits {
        store(name, value);
        assert!(is_ignored(), "{name}={value}");
    }
    std::fs::write(path, b"\xff").unwrap();
    assert!(is_ignored());
}

#[test]
fn edges_use_a_stored_result_only_if_it_fits() {
    // 16 does not divide the width.
    check(
        "edges",
        "8",
        &[["COLUMNS", "16"], ["ROWS", "0"], ["ROWS", "2 -D PEAK=1"], ["PEAK", "1"]],
    );
}

#[test]
fn the_denoiser_uses_a_stored_result() {
    // A GPU's local memory is too small for the wider tile.
    let device = context().device().clone();
    let is_tiled_as_cpu = device.kind == Kind::Cpu && device.loop_limit().is_none();
    let columns = if is_tiled_as_cpu { "64" } else { "48" };
    check("denoise", columns, &[]);
}
