//! The commands on files as people have them. ExifTool and ffprobe say what the files hold.

mod auto;
#[path = "../device/mod.rs"]
mod device;
mod folders;
mod metadata;
mod video;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use clinic_kernels::images::{Color, Container, Depth, Format, Picture, Still};
use tempfile::TempDir;

use self::device::{clinic_kernels, context, device_name};

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn save(&self, name: &str, picture: &Picture) {
        let container = Container::from_extension(name.rsplit('.').next().unwrap()).unwrap();
        self.write(name, Still::from(picture.clone()).encode(container).unwrap());
    }

    /// Runs another program, and returns its output.
    #[track_caller]
    fn tool(&self, line: &str) -> Vec<u8> {
        let mut words = line.split_whitespace();
        let output = Command::new(words.next().unwrap()).args(words).current_dir(&self.0).output();
        let output = output.expect("`scripts/setup test` installs it");
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = clinic_kernels(device_name().as_deref());
        command.args(arguments.split(' ')).current_dir(&self.0).env("CLINIC_TUNED", "");
        command
    }

    /// Returns what it says.
    #[track_caller]
    fn succeed(&self, arguments: &str) -> String {
        outcome(&mut self.command(arguments), 0)
    }

    #[track_caller]
    fn refuse(&self, arguments: &str, cause: &str) {
        let message = outcome(&mut self.command(arguments), 2);
        assert!(message.contains(cause), "{arguments}: {message}");
    }
}

#[track_caller]
fn outcome(command: &mut Command, status: i32) -> String {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(status), "{message}");
    message
}

/// Gaussian, with a deviation of 1.
fn normal(random: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

/// A slope with noise.
fn small(color: Color, seed: u64) -> Picture {
    let (format, mut random) =
        (Format { color, ..Format::gray(24, 16, Depth::EIGHT) }, fastrand::Rng::with_seed(seed));
    Picture::from_fn(format, |plane, x, _| {
        (60 + 20 * plane + 3 * x) as f64 + 10.0 * normal(&mut random)
    })
}
