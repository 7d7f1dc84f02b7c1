//! Real applications must give the same results with and without `clinic run`.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};

use crate::corpus::Corpus;
use crate::tools;

const FILTERS: [&str; 6] = [
    "sobel_opencl",
    "nlmeans_opencl",
    "avgblur_opencl",
    "unsharp_opencl",
    "erosion_opencl",
    "transpose_opencl",
];

/// The applications' own caches are off, so that both runs build from source.
const ENVIRONMENT: [(&str, &str); 4] = [
    ("PYOPENCL_CTX", "0"),
    ("PYOPENCL_NO_CACHE", "1"),
    ("OPENCV_OPENCL_DEVICE", ":CPU:0"),
    ("OPENCV_OPENCL_CACHE_ENABLE", "0"),
];

type Line = Vec<OsString>;

pub(crate) fn compare() -> anyhow::Result<()> {
    let python = tools::cache()?.join("python/bin/python");
    let script = |name| {
        vec![vec![
            python.clone().into(),
            Path::new(env!("CARGO_MANIFEST_DIR")).join("applications").join(name).into(),
        ]]
    };
    let mut differences = 0;
    for (name, lines) in [
        ("ffmpeg", FILTERS.map(ffmpeg).into()),
        ("pyopencl", script("arrays.py")),
        ("OpenCV", script("opencv.py")),
        ("piglit", piglit()?),
    ] {
        let (mut successes, mut different) = (0, 0);
        for (line, outcomes) in
            lines.iter().zip(tools::in_parallel(&lines, || (), |(), line| both_ways(line)))
        {
            let (has_succeeded, difference) = outcomes?;
            successes += usize::from(has_succeeded);
            different += difference
                .inspect(|difference| println!("  {line:?}: {difference}"))
                .map_or(0, |_| 1);
        }
        println!(
            "{name}: {} runs, of which {successes} succeed without Clinic; {different} differ with it",
            lines.len()
        );
        ensure!(successes > 0, "{name} does not work here");
        differences += different;
    }
    ensure!(differences == 0, "some results differ");
    Ok(())
}

fn ffmpeg(filter: &str) -> Line {
    let line = format!(
        "ffmpeg -nostdin -v error -init_hw_device opencl=o:0.0 -filter_hw_device o -f lavfi -i testsrc2=s=320x240 -frames:v 5 \
         -vf format=yuv420p,hwupload,{filter},hwdownload,format=yuv420p -f md5 -"
    );
    line.split(' ').map(OsString::from).collect()
}

/// The execution tests that are not generated.
fn piglit() -> anyhow::Result<Vec<Line>> {
    let cases = Corpus::Piglit.cases()?.into_iter().map(|case| case.path);
    let tests = cases.filter(|path| path.to_string_lossy().contains("/tests/cl/program/execute/"));
    tests
        .map(|test| {
            let root = test
                .ancestors()
                .find(|folder| folder.join("bin").is_dir())
                .context("piglit has no programs")?;
            let libraries = format!("LD_LIBRARY_PATH={}", root.join("lib").display());
            Ok(vec![
                "env".into(),
                libraries.into(),
                root.join("bin/cl-program-tester").into(),
                test.into(),
            ])
        })
        .collect()
}

/// Whether the command succeeds by itself, and what differs under Clinic.
fn both_ways(line: &Line) -> anyhow::Result<(bool, Option<String>)> {
    let bare = Command::new(&line[0]).args(&line[1..]).envs(ENVIRONMENT).output()?;
    let under = tools::clinic()?
        .args(["run", "--format", "json", "--"])
        .args(line)
        .envs(ENVIRONMENT)
        .output()?;
    let told = String::from_utf8_lossy(&under.stderr);
    // A failed build is rightly explained; anything else means that Clinic stepped in, or stayed out.
    let remark = told
        .lines()
        .find(|line| line.starts_with("{\"code\"") && !line.contains("\"severity\":\"error\""));
    let difference = if (bare.status, &bare.stdout) != (under.status, &under.stdout) {
        Some("the output or the status")
    } else {
        remark
    };
    Ok((bare.status.success(), difference.map(str::to_owned)))
}
