//! `clinic check`, for a program or a build script.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clinic_project::{Checked, Checker, Neighbours, Overrides, Reports};
use clinic_syntax::{Disk, Workspace};

use crate::{Error, Finding};

/// Checks kernels as `clinic check` does, with the nearest `clinic.toml`. It needs no driver.
#[derive(Clone, Debug, Default)]
pub struct Check(Overrides);

impl Check {
    /// For OpenCL C 1.2 without vendors' extensions, unless `clinic.toml` says otherwise.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the string that the program gives `clBuildProgram`.
    #[must_use]
    pub fn options(mut self, options: &str) -> Self {
        options.clone_into(&mut self.0.options);
        self
    }

    /// Adds a target: a name such as `nvidia` or `all`, or the path of a saved profile.
    #[must_use]
    pub fn target(mut self, target: &str) -> Self {
        self.0.targets.push(target.to_owned());
        self
    }

    /// The findings in a file, or in all that hold OpenCL C under a folder.
    ///
    /// # Errors
    /// If a file cannot be read, a target is unknown, or `clinic.toml` is wrong.
    pub fn run(&self, path: impl AsRef<Path>) -> Result<Vec<Finding>, Error> {
        self.examine(path.as_ref(), &mut BTreeSet::new())
    }

    /// For `build.rs`. Cargo shows the findings, fails the build on an error, and checks again when
    /// a kernel, a header or `clinic.toml` changes.
    pub fn for_cargo(&self, path: impl AsRef<Path>) {
        print!("{}", self.instructions(path.as_ref()));
    }

    fn instructions(&self, path: &Path) -> String {
        let mut read = BTreeSet::from([path.to_owned()]);
        let messages = match self.examine(path, &mut read) {
            Ok(findings) => {
                findings.iter().map(|finding| (finding.is_error(), finding.to_string())).collect()
            }
            Err(error) => vec![(true, error.to_string())],
        };
        // Cargo reads an instruction from each line, so the user's text may start none.
        let watched = read.iter().map(|path| {
            format!("cargo::rerun-if-changed={}\n", path.display().to_string().replace('\n', " "))
        });
        let told = messages.iter().flat_map(|(is_error, text)| {
            text.lines().map(move |line| {
                format!("cargo::{}={line}\n", if *is_error { "error" } else { "warning" })
            })
        });
        watched.chain(told).collect()
    }

    /// Adds the files that it reads to `read`.
    fn examine(&self, path: &Path, read: &mut BTreeSet<PathBuf>) -> Result<Vec<Finding>, Error> {
        let (inputs, troubles) =
            clinic_project::gather(&[path.to_owned()], &self.0).map_err(Error::new)?;
        if let Some(trouble) = troubles.first() {
            return Err(Error::new(trouble));
        }
        let (mut workspace, mut reports) = (Workspace::new(Disk), Reports::default());
        let mut neighbours = Neighbours::new(self.0.clone());
        for input in inputs {
            let source = input.read(&workspace).map_err(Error::new)?;
            let programs = Checker::new(&mut workspace, &mut neighbours)
                .check(&input, &source)
                .map_err(Error::new)?;
            read.extend(
                programs.iter().flat_map(Checked::files).map(|file| file.path().to_owned()),
            );
            read.extend(input.settings.config);
            reports.extend(programs.into_iter().flat_map(|program| program.reports));
        }
        read.extend(workspace.header_paths().map(Path::to_owned));
        Ok(reports.into_list().into_iter().map(Finding).collect())
    }
}

#[test]
fn cargo_is_told_of_findings_and_of_every_file_read() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    std::fs::write(path("clinic.toml"), "options = '-D N=2'").unwrap();
    std::fs::write(path("scale.h"), "#define SCALE(x) sqrtf(N * x)\n").unwrap();
    std::fs::write(
        path("k.cl"),
        "#include \"scale.h\"\nkernel void k(global float *a) { *a = SCALE(*a); }",
    )
    .unwrap();
    let told = Check::new().instructions(&path("k.cl"));
    let (watched, errors): (Vec<_>, Vec<_>) =
        told.lines().partition(|line| line.starts_with("cargo::rerun-if-changed="));
    assert_eq!(
        watched
            .iter()
            .map(|line| line.rsplit(std::path::is_separator).next().unwrap())
            .collect::<Vec<_>>(),
        ["clinic.toml", "k.cl", "scale.h"]
    );
    assert!(errors[0].starts_with("cargo::error=error[c-math-name]"), "{told}");
    assert!(errors.iter().all(|line| line.starts_with("cargo::error=")), "{told}");
    assert!(Check::new().instructions(&path("absent.cl")).contains("cargo::error=cannot read"));
}
