//! The real applications, and the commands that run them.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, ensure};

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
pub(super) const DENOISER: &str = "denoise.py";
const PIGLIT: &str = "piglit";

pub(crate) type Line = Vec<OsString>;

#[derive(clap::Args)]
pub(crate) struct Choice {
    /// Only the applications of these names
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    only: Vec<String>,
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
            ("CLBlast-trsm", script("solve.py")),
        ];
        let names = Vec::from_iter(all.iter().map(|it| it.0).chain([PIGLIT]));
        for only in &self.only {
            let is_known = names.iter().any(|name| name.eq_ignore_ascii_case(only));
            ensure!(is_known, "there is no application `{only}`; there are {}", names.join(", "));
        }
        all.retain(|(name, _)| self.has(name));
        Ok(all)
    }

    /// The same, and piglit's tests.
    pub(crate) fn applications_and_tests(&self) -> anyhow::Result<Vec<(&'static str, Vec<Line>)>> {
        let tests = self.has(PIGLIT).then(piglit).transpose()?;
        Ok(self.applications()?.into_iter().chain(tests.map(|lines| (PIGLIT, lines))).collect())
    }

    fn has(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|only| only.eq_ignore_ascii_case(name))
    }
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
