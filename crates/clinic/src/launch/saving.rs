//! Where a launch's outputs are saved, so that none is written over an input or over another.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use clinic_launch::{Array, LaunchFile, Memory, Plan};
use clinic_os::files::{Content, Identity, is_stream, resolve};

use super::Launch;

/// The files for each of the plan's memories: its `save`, and its place in `folder`.
pub(super) fn destinations(
    plan: &Plan,
    folder: Option<&Path>,
) -> Result<Vec<Vec<PathBuf>>, String> {
    let is_unfit =
        |it: char| std::path::is_separator(it) || cfg!(windows) && r#"<>:"|?*"#.contains(it);
    let mut owners = HashMap::new();
    let of_memory = |memory: &Memory| {
        let name = format!("{}.npy", memory.name.replace(is_unfit, "_"));
        let in_folder = folder.filter(|_| memory.is_output).map(|folder| folder.join(name));
        if let Some(to) = &in_folder {
            let rival = owners.insert(Identity::of(to), memory.name.clone());
            let rival = rival.map(|name| format!("the saved result of `{name}`"));
            if let Some(used) = plan.loss_by_saving(memory, to).or(rival) {
                let to = to.display();
                return Err(format!(
                    "--save would overwrite {to}, which is {used}; name another folder"
                ));
            }
        }
        let paths = Vec::from_iter(memory.save.iter().cloned().chain(in_folder));
        paths.iter().try_for_each(|to| Content::Data.check(to).map_err(|it| unwritten(to, it)))?;
        Ok(paths)
    };
    plan.memories.iter().map(of_memory).collect()
}

fn unwritten(path: &Path, reason: impl std::fmt::Display) -> String {
    format!("cannot write {}: {reason}", path.display())
}

/// The files of expected outputs, each with a launch file of this command that names it. They are collected
/// when a result is first about to replace a file.
#[derive(Default)]
pub(super) struct Expectations(OnceCell<HashMap<Identity, PathBuf>>);

impl Expectations {
    /// Fails if `launch` would save a result over what another launch file expects.
    pub(super) fn protect(
        &self,
        arguments: &Launch,
        launch: &Path,
        destinations: &[Vec<PathBuf>],
    ) -> Result<(), String> {
        let read = || {
            let paths = super::files(arguments).unwrap_or_default();
            let files = paths.iter().filter_map(|path| LaunchFile::read(path).ok());
            let owned = files.flat_map(|file| {
                let expected = file.expected_files().into_iter();
                expected.map(move |it| (Identity::of(&it), file.path().to_owned()))
            });
            owned.collect()
        };
        for to in destinations.iter().flatten().filter(|to| to.is_file()) {
            let owner = self.0.get_or_init(read).get(&Identity::of(to));
            if let Some(owner) = owner.filter(|&owner| owner != launch) {
                return Err(unwritten(
                    to,
                    format!("{} reads its expected output from that file", owner.display()),
                ));
            }
        }
        Ok(())
    }
}

/// What this command's launch files have saved so far.
#[derive(Default)]
pub(super) struct Saved {
    /// For each file, the launch file that wrote it and a hash of its bytes.
    files: HashMap<PathBuf, (PathBuf, u64)>,
    hasher: RandomState,
}

impl Saved {
    /// Another launch file's saved result is replaced only by equal bytes, or by a launch that reads that
    /// file.
    pub(super) fn save(
        &mut self,
        (launch, plan): (&Path, &Plan),
        memory: &Memory,
        found: &Array,
        to: &Path,
    ) -> Result<(), String> {
        let (file, hash) = (resolve(to), self.hasher.hash_one(&found.bytes));
        if let Some((earlier, held)) = self.files.get(&file)
            && *held != hash
            && !is_stream(to)
            && plan.use_of(to).is_none()
        {
            return Err(unwritten(to, format!("it holds a result of {}", earlier.display())));
        }
        found.save(to, &memory.shape()).map_err(|error| unwritten(to, error))?;
        self.files.insert(file, (launch.to_owned(), hash));
        Ok(())
    }
}
