//! `run`, `launch`, `compare`, `tune` and `clinic_api::build` make the same repairs, with the right values.
//!
//! Each kernel `k` in `cases/` runs as one group over zeroed `uint`s. Its `// expect:` line gives the
//! value of work-item `i` in Python, and its `// options:` line the build options.

#[allow(dead_code)]
#[path = "../cli/harness.rs"]
mod harness;
#[allow(dead_code)]
#[path = "../cli/host.rs"]
mod host;

use std::path::{Path, PathBuf};
use std::process::Command;

use opencl3::kernel::Kernel;
use opencl3::program::Program;

use self::harness::{clinic, folder, headlines};
use self::host::{Host, device_choice};

const ITEMS: usize = 64;

/// They have several meanings.
const MAY_BE_REFUSED: [&str; 1] = ["comma-groups-thousands"];

struct Case {
    path: PathBuf,
    source: String,
}

/// The headline of each repair, or `None` if the program was not built.
type Repairs = Option<Vec<String>>;

impl Case {
    fn read(path: PathBuf) -> Self {
        Self { source: std::fs::read_to_string(&path).unwrap(), path }
    }

    fn line(&self, key: &str) -> &str {
        let rest = self.source.split_once(&format!("// {key}: ")).unwrap_or_default().1;
        rest.lines().next().unwrap_or_default()
    }

    fn options(&self) -> String {
        let folder = self.path.parent().unwrap().display();
        self.line("options").replace("-I ", &format!("-I {folder}/"))
    }

    fn expected(&self) -> Vec<u32> {
        let script = format!("print([{} for i in range({ITEMS})])", self.line("expect"));
        let output = Command::new("python3").args(["-c", &script]).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn assert_right(&self, host: &Host, program: &Program) {
        let mut out = [0; ITEMS];
        let kernel = Kernel::create(program, "k").unwrap();
        host.launch_as(&kernel, &[ITEMS], Some(&[ITEMS]), &mut [&mut out]);
        assert_eq!(out[..], self.expected(), "{}", self.path.display());
    }

    fn through_run(&self) -> Repairs {
        let told = clinic(&["run"]).env("CLINIC_TEST_CASE", &self.path).application(|| {
            let case = Self::read(std::env::var_os("CLINIC_TEST_CASE").unwrap().into());
            let host = Host::new();
            if let Ok(program) = host.try_build(&case.source, &case.options()) {
                case.assert_right(&host, &program);
            }
        });
        (!told.contains("error[build-failed]")).then(|| notes(&told))
    }

    fn through_api(&self) -> Repairs {
        let host = Host::new();
        let built = clinic_api::build(&host.context, &self.source, &self.options()).ok()?;
        self.assert_right(&host, &built.program);
        Some(notes(&built.repairs.iter().map(|it| format!("{it}\n")).collect::<String>()))
    }

    /// Each of these commands holds the launch to its `expect`.
    fn through(&self, command: &[&str]) -> Repairs {
        let launch = format!(
            "version = 1\nsource = 'k.cl'\nkernel = 'k'\noptions = '{}'\nglobal = {ITEMS}\nlocal = {ITEMS}\n\
             [arguments]\nout = {{ fill = 0, expect = {:?} }}\n[tune]\nlocal_x = [{ITEMS}]\n",
            self.options(),
            self.expected(),
        );
        let place = folder(&[("k.toml", &launch), ("k.cl", &self.source)]);
        let device = device_choice();
        let arguments = [command, &["k.toml", "--device", &device]].concat();
        let outcome = clinic(&arguments).in_folder(&place).outcome();
        let told = outcome.stdout + &outcome.stderr;
        if outcome.status == Some(2) && told.contains(" not build") {
            return None;
        }
        assert_eq!(outcome.status, Some(0), "{command:?} {}:\n{told}", self.path.display());
        Some(notes(&outcome.stderr))
    }

    fn assert_alike(&self) {
        let name = self.path.file_stem().unwrap().to_str().unwrap();
        let under_run = self.through_run();
        assert!(under_run.is_some() || MAY_BE_REFUSED.contains(&name), "{name} does not build");
        assert_eq!(self.through_api(), under_run, "the API on {name}");
        for command in [
            &["launch"][..],
            &["compare", "--time=0", "--runs=2"],
            &["tune", "--jobs=1", "--budget=1s", "--no-store", "--journal=journal"],
        ] {
            assert_eq!(self.through(command), under_run, "{} on {name}", command[0]);
        }
    }
}

fn notes(told: &str) -> Vec<String> {
    let notes = headlines(told).into_iter().filter(|line| line.starts_with("note["));
    // A launch file's paths are quoted, which is all that some drivers need.
    let notes = notes.filter(|line| !line.starts_with("note[path-with-space]"));
    let mut notes: Vec<_> = notes.map(str::to_owned).collect();
    notes.sort();
    notes.dedup();
    notes
}

/// The cases are shared between two tests, which run side by side.
fn assert_half_alike(half: usize) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/alike/cases");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths.filter(|path| path.is_file()).collect();
    paths.sort();
    assert!(paths.len() > MAY_BE_REFUSED.len());
    for path in paths.into_iter().skip(half).step_by(2) {
        Case::read(path).assert_alike();
    }
}

#[test]
fn even_cases() {
    assert_half_alike(0);
}

#[test]
fn odd_cases() {
    assert_half_alike(1);
}
