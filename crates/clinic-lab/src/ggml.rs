//! llama.cpp's OpenCL kernels, which are written for Intel's and Qualcomm's devices, must build and
//! work under `--emulate intel`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use clinic_project::in_parallel;

use crate::tools;

const APPLICATION: &str = include_str!("../applications/ggml.py");
const LEAST_PERCENT: usize = 95;

const OPTIONS: &str = "-cl-std=CL3.0 -cl-mad-enable -cl-unsafe-math-optimizations -cl-finite-math-only -cl-fast-relaxed-math";
/// How a file's name begins, and the macros that llama.cpp defines for one of its builds.
const MACROS: [(&str, &str); 6] = [
    ("conv2d.", "-DUSE_FP16=1"),
    ("flash_attn", "-DDK=64 -DDV=64 -DBLOCK_M=64 -DBLOCK_N=32 -DFA_SG=32 -DFA_K_LDS_T"),
    (
        "gated_delta_net",
        "-DS_V=128 -DKDA=0 -DSUBGROUP_SIZE=32 -DLANES_PER_COLUMN=8 -DCOLS_PER_LANE_GROUP=1 -DUSE_QCOM_SUBGROUP_SHUFFLE=0 -DSUBGROUPS_PER_WG=1",
    ),
    ("gemm_moe_q8_1_dp4a", "-DMOE_QT=80"),
    ("gemv_noshuffle", "-DSIMDGROUP_WIDTH=64"),
    ("gemv_noshuffle_q4_0_f32_spec", "-DLINE_STRIDE_A=2048 -DBLOCK_STRIDE_A=16384"),
];

/// Each file with its check in the application.
const CHECKS: [(&str, &str); 11] = [
    ("add.cl", "half_addition"),
    ("argsort.cl", "sort"),
    ("cumsum.cl", "scan"),
    ("gemm_noshuffle_q8_0_q8_1_dp4a.cl", "integer_matrix_product"),
    ("mul_mm_f16_f32_l4_lm.cl", "tiled_matrix_product"),
    ("mul_mv_f16_f32.cl", "half_matrix_by_vectors"),
    ("mul_mv_q4_0_f32.cl", "four_bit_matrix_by_vector"),
    ("mul_mv_q8_0_f32.cl", "eight_bit_matrix_by_vector"),
    ("rms_norm.cl", "normalisation"),
    ("softmax_f32.cl", "softmax"),
    ("transpose.cl", "image_transposition"),
];

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// llama.cpp's ggml/src/ggml-opencl/kernels
    folder: PathBuf,
    /// Take only the files that this `ocloc`, Intel's offline compiler, translates to SPIR-V
    #[arg(long, value_name = "PROGRAM")]
    ocloc: Option<PathBuf>,
    /// A number from `clinic devices`, or part of a name
    #[arg(long, default_value = "0")]
    device: String,
    /// A Python with NumPy and pyopencl [default: that of scripts/setup]
    #[arg(long, value_name = "PROGRAM")]
    python: Option<PathBuf>,
}

pub(crate) fn compare(arguments: &Arguments) -> anyhow::Result<()> {
    let entries = (arguments.folder.read_dir())
        .with_context(|| format!("cannot read {}", arguments.folder.display()))?;
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "cl"));
    files.sort();
    if let Some(ocloc) = &arguments.ocloc {
        let verdicts = in_parallel(&files, None, || (), |(), file| intel_builds(ocloc, file));
        let mut verdicts = verdicts.into_iter().collect::<anyhow::Result<Vec<_>>>()?.into_iter();
        let all = files.len();
        files.retain(|_| verdicts.next() == Some(true));
        println!("ocloc builds {} of {all} files", files.len());
    }
    ensure!(!files.is_empty(), "there is no file to build");

    let mut checks = CHECKS.map(|(name, check)| (arguments.folder.join(name), check)).to_vec();
    checks.retain(|(file, _)| files.contains(file));
    let builds: Vec<_> = files.into_iter().map(|file| (file, "")).collect();
    let (built, matched) = (arguments.successes(&builds)?, arguments.successes(&checks)?);
    println!(
        "{built} of {} files build; {matched} of {} kernels match NumPy",
        builds.len(),
        checks.len()
    );
    ensure!(100 * built >= LEAST_PERCENT * builds.len(), "fewer than {LEAST_PERCENT}% build");
    ensure!(matched == checks.len(), "some results differ");
    Ok(())
}

impl Arguments {
    /// Runs each file with its check, if it has one, and names those that fail.
    fn successes(&self, jobs: &[(PathBuf, &str)]) -> anyhow::Result<usize> {
        let failures =
            in_parallel(jobs, None, || (), |(), (file, check)| self.failure(file, check));
        let mut successes = 0;
        for ((file, check), failure) in jobs.iter().zip(failures) {
            match failure? {
                Some(cause) => println!("  {} {check}: {cause}", name_of(file)),
                None => successes += 1,
            }
        }
        Ok(successes)
    }

    fn failure(&self, file: &Path, check: &str) -> anyhow::Result<Option<String>> {
        let python = match &self.python {
            Some(python) => python.clone(),
            None => tools::cache()?.join("python/bin/python"),
        };
        let output = (tools::clinic()?.args([
            "run",
            "--emulate",
            "intel",
            "--format",
            "json",
            "--device",
            &self.device,
            "--",
        ]))
        .arg(python)
        .args(["-c", APPLICATION])
        .arg(file)
        .args([&options(file), check])
        .env("PYOPENCL_NO_CACHE", "1")
        .output()?;
        let told = String::from_utf8_lossy(&output.stderr);
        let reports = tools::reports(&told);
        // Without Intel's macros a file may build, but not as Intel's compiler reads it.
        let is_withdrawn =
            reports.iter().any(|it| it["code"] == "emulation" && it["severity"] == "warning");
        if output.status.success() && !is_withdrawn {
            return Ok(None);
        }
        let cause =
            reports.iter().find(|it| it["severity"] == "error" && it["code"] != "build-failed");
        let others =
            || told.lines().filter(|line| !line.starts_with("{\"code\":\"unknown-extension"));
        let last_lines =
            || Vec::from_iter(others().skip(others().count().saturating_sub(8))).join("\n    ");
        Ok(Some(cause.map_or_else(last_lines, ToString::to_string)))
    }
}

fn name_of(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub(crate) fn options(file: &Path) -> String {
    let macros = MACROS.iter().filter(|(start, _)| name_of(file).starts_with(start));
    macros.fold(OPTIONS.to_owned(), |options, (_, macros)| format!("{options} {macros}"))
}

fn intel_builds(ocloc: &Path, file: &Path) -> anyhow::Result<bool> {
    let folder = tempfile::tempdir()?;
    let status = Command::new(ocloc)
        .args(["compile", "-device", "tgllp", "-spv_only", "-options", &options(file), "-file"])
        .arg(file)
        .arg("-out_dir")
        .arg(folder.path())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()
        .with_context(|| format!("cannot run {}", ocloc.display()))?;
    Ok(status.success())
}
