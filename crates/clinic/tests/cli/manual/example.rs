//! Running the Markdown of a finding's example, on the system's PoCL.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::harness::{Clinic, Outcome, binary, folder};
use crate::loaders::loader;

const BUILD_APP: &str = "gcc -g -I. \"$HOST\" -o app -l:libOpenCL.so.1";

/// What examples take for granted: a `clinic` on the path, PoCL, and the files that their variables name.
pub(super) struct Machine(TempDir);

impl Machine {
    pub(super) fn new() -> Self {
        let files = folder(&[
            ("vendors/pocl.icd", "libpocl.so.2\n"),
            ("host.c", include_str!("host.c")),
            ("empty.c", include_str!("../empty_driver.c")),
        ]);
        let flags = ["-shared", "-fPIC", "-DNAME=\"empty\"", "empty.c", "-o", "empty.so"];
        assert!(Command::new("gcc").args(flags).current_dir(&files).status().unwrap().success());
        std::os::unix::fs::symlink(binary(), files.path().join("clinic")).unwrap();
        Self(files)
    }

    /// Writes the files of `markdown` in a new folder, and runs its last `sh` block there. Any other
    /// block is the file last named in backticks before it, and replaces an earlier one of that name.
    pub(super) fn run(&self, markdown: &str) -> Outcome {
        let (mut files, mut commands) = (Vec::new(), None);
        for [prose, block] in Vec::from_iter(markdown.split("```")).as_chunks().0 {
            match block.split_once('\n').unwrap() {
                ("sh", text) => commands = Some(text),
                (_, text) => files.push((prose.rsplit('`').nth(1).expect("a file's name"), text)),
            }
        }
        let build = if files.iter().any(|&(name, _)| name == "app.c") { BUILD_APP } else { "" };
        self.shell(&format!("{build}\n{}", commands.expect("a command")), folder(&files).path())
    }

    /// Standard error is joined to standard output.
    pub(super) fn shell(&self, commands: &str, place: &Path) -> Outcome {
        let own = |name| self.0.path().join(name);
        let mut shell = Command::new("timeout");
        shell.args(["300", "sh", "-ec", &format!("exec 2>&1; ulimit -c 0\n{commands}")]);
        let path = format!("{}:{}", self.0.path().display(), std::env::var("PATH").unwrap());
        Clinic::around(shell)
            .in_folder(place)
            .without_drivers()
            .env("OCL_ICD_VENDORS", own("vendors/"))
            // This loader has layers and reads `OCL_ICD_FILENAMES`, which the system's may not.
            .env("LD_LIBRARY_PATH", loader("pyopencl").with_file_name(""))
            // Work-groups then finish in another order on each run, even on one core.
            .env("POCL_MAX_PTHREAD_COUNT", "8")
            .env("CLINIC_BINARIES", "off")
            .env("LC_ALL", "C")
            .env("PATH", path)
            .env("HOST", own("host.c"))
            .env("EMPTY_DRIVER", own("empty.so"))
            .env("CUDA_LOADER", loader("cuda"))
            .outcome()
    }
}
