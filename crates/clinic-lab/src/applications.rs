//! Real applications must give the same results with and without `clinic run`.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Output};
use std::time::Instant;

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
pub(crate) const ENVIRONMENT: [(&str, &str); 7] = [
    ("PYOPENCL_CTX", "0"),
    ("PYOPENCL_NO_CACHE", "1"),
    ("PYOPENCL_TEST", "0"),
    ("DEV", "CL"),
    ("CACHELEVEL", "0"),
    ("OPENCV_OPENCL_DEVICE", ":CPU:0"),
    ("OPENCV_OPENCL_CACHE_ENABLE", "0"),
];

/// It gives PoCL too small a buffer for its version, so there it works only with a repair.
const DENOISER: &str = "denoise.py";

pub(crate) type Line = Vec<OsString>;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Run them under the sanitizer, which looks for these kinds of fault
    #[arg(long, value_name = "KINDS", num_args = 0..=1, default_missing_value = "memory")]
    sanitize: Option<String>,
    /// Also give the ratio of their times with and without Clinic, from the best of this many runs each way
    #[arg(long, value_name = "RUNS")]
    time: Option<usize>,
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
        let cache = tools::cache()?;
        let python = cache.join("python/bin/python");
        let scripts = Path::new(env!("CARGO_MANIFEST_DIR")).join("applications");
        let run = |python: &Path, name| -> Line { vec![python.into(), scripts.join(name).into()] };
        let script = |name| vec![run(&python, name)];
        let suite = [run(&python, "suite.py"), vec![cache.join("pyopencl-tests").into()]].concat();
        let mut all = vec![
            ("ffmpeg", FILTERS.map(ffmpeg).into()),
            ("pyopencl", script("arrays.py")),
            ("OpenCV", script("opencv.py")),
            ("pyopencl-tests", vec![suite]),
            ("tinygrad", script("tensors.py")),
            ("KNLMeansCL", vec![run(&cache.join("vapoursynth/bin/python"), DENOISER)]),
            ("OpenMM", script("molecules.py")),
            ("CLBlast", script("blas.py")),
        ];
        let is_chosen =
            |name| self.only.as_ref().is_none_or(|only| only.eq_ignore_ascii_case(name));
        all.retain(|(name, _)| is_chosen(name));
        if is_chosen("piglit") {
            all.push(("piglit", piglit()?));
        }
        Ok(all)
    }
}

/// One command, without Clinic and with it.
struct Comparison {
    has_succeeded: bool,
    /// It has failed without Clinic, so a plain `clinic run` gave the reference.
    is_repaired: bool,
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
            let Comparison { has_succeeded, is_repaired, mut is_different, reports } = comparison?;
            successes += usize::from(has_succeeded);
            if is_repaired {
                println!(
                    "  {:?}: fails without Clinic, so a plain `clinic run` is the reference",
                    line.last()
                );
            }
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
                } else if report["severity"] != "error" || is_fault(&report) {
                    // A failed build is rightly explained. Without the sanitizer, anything else
                    // means that Clinic stepped in, or stayed out.
                    println!("  {:?}: {report}", line.last());
                    is_different |= flag.is_none() && !is_repaired;
                }
            }
            different += usize::from(is_different);
        }
        println!(
            "{name}: {} runs, of which {successes} succeed; {different} differ with Clinic",
            lines.len()
        );
        if let (Some(_), [checked, unchecked, faults]) = (&flag, totals) {
            println!(
                "  {checked} kernels checked, {unchecked} unchecked; {faults} faults, which change {explained} further results"
            );
            ensure!(checked > 0, "the sanitizer does not reach {name}");
        }
        ensure!(successes > 0, "{name} does not work here");
        if let Some(runs) = arguments.time {
            let [bare, under] = best_times(&lines, flag.as_deref(), runs)?;
            println!(
                "  {bare:.3} s without Clinic and {under:.3} s with it: {:.3} times",
                under / bare
            );
        }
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

/// What the sanitizer has found in a kernel or in the host's calls.
fn is_fault(report: &Value) -> bool {
    let of_host = ["hazard", "access-flags", "use-after-release", "argument-type", "leak"];
    report.get("kernel").is_some() || of_host.iter().any(|code| report["code"] == *code)
}

fn bare(line: &Line) -> anyhow::Result<Output> {
    Ok(Command::new(&line[0]).args(&line[1..]).envs(ENVIRONMENT).output()?)
}

fn under_clinic(line: &Line, flag: Option<&str>) -> anyhow::Result<Output> {
    let mut clinic = tools::clinic()?;
    clinic.args(["run", "--format", "json"]).args(flag).arg("--");
    Ok(clinic.args(line).envs(ENVIRONMENT).output()?)
}

/// The result that Clinic's tools must leave alone, and whether it took a repair.
pub(crate) fn reference(line: &Line) -> anyhow::Result<(Output, bool)> {
    let bare = bare(line)?;
    let needs_repair =
        !bare.status.success() && line.iter().any(|it| Path::new(it).ends_with(DENOISER));
    Ok((if needs_repair { under_clinic(line, None)? } else { bare }, needs_repair))
}

fn both_ways(line: &Line, flag: Option<&str>) -> anyhow::Result<Comparison> {
    let ((reference, is_repaired), under) = (reference(line)?, under_clinic(line, flag)?);
    let reports = tools::reports(&String::from_utf8_lossy(&under.stderr));
    let has_faults =
        reports.iter().any(|it| it["code"] == "summary" && it["faults"].as_u64() > Some(0));
    let is_unsure = |code: &_| code == "lost-log" || code == "nothing-checked";
    let is_unsure = reports.iter().filter_map(|report| report["code"].as_str()).any(is_unsure);
    let verdict = if has_faults { 1 } else { 2 * i32::from(is_unsure) };
    let status = reference.status.code().map(|code| if code == 0 { verdict } else { code });
    let is_different = (status, &reference.stdout) != (under.status.code(), &under.stdout);
    Ok(Comparison { has_succeeded: reference.status.success(), is_repaired, is_different, reports })
}

/// The seconds of all commands without Clinic and with it. The two take turns, so drift touches both.
fn best_times(lines: &[Line], flag: Option<&str>, runs: usize) -> anyhow::Result<[f64; 2]> {
    let mut totals = [0.0; 2];
    for line in lines {
        let mut best = [f64::INFINITY; 2];
        for turn in 0..2 * runs.max(1) {
            let (way, start) = (turn % 2, Instant::now());
            if way == 0 { bare(line) } else { under_clinic(line, flag) }?;
            best[way] = best[way].min(start.elapsed().as_secs_f64());
        }
        totals = [totals[0] + best[0], totals[1] + best[1]];
    }
    Ok(totals)
}
