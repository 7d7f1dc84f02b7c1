//! A program's folder, and Windows programs that Wine runs in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tempfile::TempDir;

pub(crate) const RIGHT: &str = "256 of 256 results are right";

pub(crate) struct Scene {
    /// Its name has a space, an accent, and a letter that the ANSI code page lacks.
    pub(crate) folder: PathBuf,
    _parent: TempDir,
    /// All tests share Wine's registry.
    _alone: MutexGuard<'static, ()>,
}

#[derive(Debug)]
pub(crate) struct Outcome {
    /// Wine keeps the low byte.
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// That of an attached folder.
pub(crate) struct Log(PathBuf);

/// A value in the registry, until it is dropped.
pub(crate) struct Registered<'a>(&'a Scene, &'static str, String);

fn variable(name: &str) -> PathBuf {
    std::env::var_os(name).expect("scripts/windows runs these tests").into()
}

/// `clinic` or `clinic-kernels`.
pub(crate) fn program(name: &str) -> PathBuf {
    variable("CLINIC_WINDOWS_PROGRAMS").join(name).with_extension("exe")
}

pub(crate) fn system_loader() -> PathBuf {
    variable("WINEPREFIX").join("drive_c/windows/system32/OpenCL.dll")
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected `{part}` in:\n{text}");
}

impl Scene {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _alone = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let _parent = TempDir::new().unwrap();
        let folder = _parent.path().join("my café Ж");
        fs::create_dir(&folder).unwrap();
        for (name, text) in files {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Self { folder, _parent, _alone }
    }

    pub(crate) fn with_application() -> Self {
        let scene = Self::new(&[
            ("kernels.cl", include_str!("kernels.cl")),
            ("my headers/new/step.h", "#define STEP 3\r\n"),
        ]);
        scene.compile("application.c", include_str!("application.c"), &["-o", "application.exe"]);
        scene
    }

    pub(crate) fn compile(&self, name: &str, text: &str, flags: &[&str]) {
        fs::write(self.folder.join(name), text).unwrap();
        let mut compiler = Command::new("x86_64-w64-mingw32-gcc");
        compiler.args(["-g", "-Wall", "-Werror", "-idirafter", "/usr/include", name]);
        compiler.arg(system_loader()).args(flags);
        assert!(compiler.current_dir(&self.folder).status().unwrap().success());
    }

    pub(crate) fn command(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut wine = Command::new("wine");
        wine.arg(program.as_ref()).args(arguments).current_dir(&self.folder).env("NO_COLOR", "1");
        // Or an earlier run's outcome of a build would be taken.
        wine.env("CLINIC_BINARIES", "off");
        wine
    }

    pub(crate) fn run(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Outcome {
        let output = self.command(program, arguments).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        Outcome { status: output.status.code(), stdout, stderr }
    }

    pub(crate) fn clinic(&self, arguments: &[&str]) -> Outcome {
        self.run(program("clinic"), arguments)
    }

    /// The folder as Windows names it.
    pub(crate) fn windows_path(&self) -> String {
        format!("Z:{}", self.folder.display()).replace('/', r"\")
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap()
    }

    /// Each file's name and digest.
    pub(crate) fn listing(&self) -> BTreeMap<PathBuf, String> {
        let entries = walkdir::WalkDir::new(&self.folder).into_iter().map(Result::unwrap);
        let digest = |path: &Path| blake3::hash(&fs::read(path).unwrap_or_default()).to_string();
        entries.map(|it| (it.path().to_owned(), digest(it.path()))).collect()
    }

    pub(crate) fn register(&self, key: &'static str, name: &str, number: &str) -> Registered<'_> {
        let added =
            self.run("reg", &["add", key, "/v", name, "/t", "REG_DWORD", "/d", number, "/f"]);
        assert_eq!(added.status, Some(0), "{added:?}");
        Registered(self, key, name.to_owned())
    }

    pub(crate) fn attach(&self, options: &[&str]) -> Log {
        Log::named_in(&self.clinic(&[&["attach", "."], options].concat()).stderr)
    }

    /// Attaches Clinic with `options`, and runs the application by itself. Its log stands for its errors.
    pub(crate) fn attached(&self, options: &[&str], mode: &str) -> Outcome {
        let log = self.attach(options);
        let outcome = self.run("application.exe", &[mode]);
        Outcome { stderr: log.take_at_end(), ..outcome }
    }
}

impl Log {
    /// `told` is what `attach` has printed.
    pub(crate) fn named_in(told: &str) -> Self {
        let path = told.lines().find_map(|it| it.strip_prefix(r"clinic: the log is C:\"));
        let path =
            variable("WINEPREFIX").join("drive_c").join(path.expect(told).replace('\\', "/"));
        _ = fs::remove_file(&path);
        Self(path)
    }

    /// Leaves it empty.
    pub(crate) fn take(&self) -> String {
        let logged = fs::read_to_string(&self.0).unwrap();
        fs::remove_file(&self.0).unwrap();
        logged
    }

    /// Waits for the watcher's last line.
    pub(crate) fn take_at_end(&self) -> String {
        wait_until(|| fs::read_to_string(&self.0).is_ok_and(|it| it.contains(") has ended with")))
            .unwrap_or_else(|| panic!("the log has no end: {:?}", fs::read_to_string(&self.0)));
        self.take()
    }
}

/// `None` after a minute.
pub(crate) fn wait_until(is_so: impl Fn() -> bool) -> Option<()> {
    (0..6000).find_map(|_| {
        std::thread::sleep(Duration::from_millis(10));
        is_so().then_some(())
    })
}

impl Drop for Registered<'_> {
    fn drop(&mut self) {
        self.0.run("reg", &["delete", self.1, "/v", &self.2, "/f"]);
    }
}
