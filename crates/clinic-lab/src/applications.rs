//! Real applications must give the same results with and without `clinic run`.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::corpus::Corpus;
use crate::tools;

const FILTERS: [&str; 13] = [
    "boxblur_opencl",
    "convolution_opencl=1 2 1 2 4 2 1 2 1",
    "dilation_opencl",
    "pad_opencl=400:300:20:20",
    "prewitt_opencl",
    "roberts_opencl",
    "split[a][b];[a][b]overlay_opencl=40:30",
    "sobel_opencl",
    "nlmeans_opencl",
    "avgblur_opencl",
    "unsharp_opencl",
    "erosion_opencl",
    "transpose_opencl",
];

/// The applications' own caches are off, so that both runs build from source.
pub(crate) const ENVIRONMENT: [(&str, &str); 4] = [
    ("PYOPENCL_CTX", "0"),
    ("PYOPENCL_NO_CACHE", "1"),
    ("OPENCV_OPENCL_DEVICE", ":CPU:0"),
    ("OPENCV_OPENCL_CACHE_ENABLE", "0"),
];

pub(crate) type Line = Vec<OsString>;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Run them under the sanitizer, which looks for these kinds of fault
    #[arg(long, value_name = "KINDS", num_args = 0..=1, default_missing_value = "memory")]
    sanitize: Option<String>,
    #[command(flatten)]
    choice: Choice,
}

#[derive(clap::Args)]
pub(crate) struct Choice {
    /// Only the application of this name
    #[arg(long, value_name = "NAME")]
    only: Option<String>,
}

impl Choice {
    /// Each one's name, and its commands.
    pub(crate) fn applications(&self) -> anyhow::Result<Vec<(&'static str, Vec<Line>)>> {
        let python = tools::cache()?.join("python/bin/python");
        let scripts = Path::new(env!("CARGO_MANIFEST_DIR")).join("applications");
        let script = |name| vec![vec![python.clone().into(), scripts.join(name).into()]];
        let mut all = vec![
            ("ffmpeg", FILTERS.map(ffmpeg).into()),
            ("pyopencl", script("arrays.py")),
            ("OpenCV", script("opencv.py")),
            ("piglit", piglit()?),
        ];
        all.retain(|(name, _)| {
            self.only.as_ref().is_none_or(|only| only.eq_ignore_ascii_case(name))
        });
        Ok(all)
    }
}

/// One command, without Clinic and with it.
struct Comparison {
    has_succeeded: bool,
    is_different: bool,
    reports: Vec<Value>,
}

pub(crate) fn compare(arguments: &Arguments) -> anyhow::Result<()> {
    let flag = arguments.sanitize.as_ref().map(|kinds| format!("--sanitize={kinds}"));
    let mut differences = 0;
    for (name, lines) in arguments.choice.applications()? {
        let (mut successes, mut different, mut explained, mut totals) = (0, 0, 0, [0; 3]);
        let comparisons = clinic_project::in_parallel(
            &lines,
            None,
            || (),
            |(), line| both_ways(line, flag.as_deref()),
        );
        for (line, comparison) in lines.iter().zip(comparisons) {
            let Comparison { has_succeeded, mut is_different, reports } = comparison?;
            successes += usize::from(has_succeeded);
            if is_different {
                println!("  {:?}: the output or the status differs", line.last());
            }
            // A result that depends on a bad access must change when that is dropped.
            if is_different && reports.iter().any(|report| report["code"] == "out-of-bounds") {
                (is_different, explained) = (false, explained + 1);
            }
            for report in reports {
                if report["code"] == "summary" {
                    let counts = ["checked", "unchecked", "faults"]
                        .map(|name| report[name].as_u64().unwrap_or(0));
                    totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
                } else if report["severity"] != "error" || report.get("kernel").is_some() {
                    // A failed build is rightly explained. Without the sanitizer, anything else
                    // means that Clinic stepped in, or stayed out.
                    println!("  {:?}: {report}", line.last());
                    is_different |= flag.is_none();
                }
            }
            different += usize::from(is_different);
        }
        println!(
            "{name}: {} runs, of which {successes} succeed without Clinic; {different} differ with it",
            lines.len()
        );
        if let (Some(_), [checked, unchecked, faults]) = (&flag, totals) {
            println!(
                "  {checked} kernels checked, {unchecked} unchecked; {faults} faults, which change {explained} further results"
            );
        }
        ensure!(successes > 0, "{name} does not work here");
        differences += different;
    }
    ensure!(differences == 0, "some results differ");
    Ok(())
}

fn ffmpeg(filter: &str) -> Line {
    let line = "ffmpeg -nostdin -v error -init_hw_device opencl=o:0.0 -filter_hw_device o -f lavfi -i testsrc2=s=320x240 -frames:v 5 \
         -vf format=yuv420p,hwupload,FILTER,hwdownload,format=yuv420p -f md5 -";
    line.split(' ').map(|word| word.replace("FILTER", filter).into()).collect()
}

/// The execution tests that are not generated.
fn piglit() -> anyhow::Result<Vec<Line>> {
    Corpus::Piglit.cases()?.iter().filter_map(|case| piglit_line(&case.path).transpose()).collect()
}

/// The command that runs a file, if that is an execution test.
pub(crate) fn piglit_line(test: &Path) -> anyhow::Result<Option<Line>> {
    if !test.to_string_lossy().contains("/tests/cl/program/execute/") {
        return Ok(None);
    }
    let root = test
        .ancestors()
        .find(|folder| folder.join("bin").is_dir())
        .context("piglit has no programs")?;
    let libraries = format!("LD_LIBRARY_PATH={}", root.join("lib").display());
    Ok(Some(vec![
        "env".into(),
        libraries.into(),
        root.join("bin/cl-program-tester").into(),
        test.into(),
    ]))
}

fn both_ways(line: &Line, flag: Option<&str>) -> anyhow::Result<Comparison> {
    let bare = Command::new(&line[0]).args(&line[1..]).envs(ENVIRONMENT).output()?;
    let mut clinic = tools::clinic()?;
    clinic.args(["run", "--format", "json"]).args(flag).arg("--");
    let under = clinic.args(line).envs(ENVIRONMENT).output()?;
    let reports = tools::reports(&String::from_utf8_lossy(&under.stderr));
    let has_faults = reports.iter().any(|report| report.get("kernel").is_some());
    let is_unsure = |code: &_| code == "lost-log" || code == "nothing-checked";
    let is_unsure = reports.iter().filter_map(|report| report["code"].as_str()).any(is_unsure);
    let verdict = if has_faults { 1 } else { 2 * i32::from(is_unsure) };
    let status = bare.status.code().map(|code| if code == 0 { verdict } else { code });
    let is_different = (status, &bare.stdout) != (under.status.code(), &under.stdout);
    Ok(Comparison { has_succeeded: bare.status.success(), is_different, reports })
}
