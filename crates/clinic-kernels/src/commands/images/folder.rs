//! Filters the pictures of a folder, and of the folders in it, into another of the same shape.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use clinic_kernels::images::Container;
use clinic_os::files::{Identity, is_same_file};
use walkdir::WalkDir;

use super::job::Job;
use super::setup::warn;

/// How many of the files that are passed over are named.
const MOST_NAMED: usize = 5;

/// A picture that fails does not stop the others.
pub(super) fn run(job: Job) -> anyhow::Result<()> {
    let (files, Job { input, output, guide, .. }) = (job.setup.files, job);
    let is_file =
        output == "-" || output.is_file() || !output.exists() && container(output).is_some();
    ensure!(!is_file, "{} is a folder, so the output must be one too", input.display());
    ensure!(
        guide.is_none_or(Path::is_dir),
        "the input is a folder, so the reference must be one too"
    );
    ensure!(
        files.codec.is_none() && files.fields.is_none(),
        "`--codec` and `--fields` are for video"
    );
    let extension = files.to.as_deref().map(|it| it.trim_start_matches('.'));
    if let Some(unknown) = extension.filter(|it| Container::from_extension(it).is_none()) {
        bail!("`--to {unknown}` names no format of pictures; try png, jpg, tiff or webp");
    }

    let (mut names, others) = list(input, output)?;
    ensure!(!names.is_empty(), "{} holds no picture in a format that can be read", input.display());
    if extension.is_none() && is_same_file(input, output) {
        skip_converted(&mut names);
    }
    let results =
        Vec::from_iter(names.iter().map(|name| output.join(result_name(name, extension))));
    check_collisions(&Vec::from_iter(names.iter().map(|name| input.join(name))), &results)?;
    let has_jpeg = results.iter().any(|result| container(result) == Some(Container::Jpeg));
    ensure!(files.quality.is_none() || has_jpeg, "`--quality` is for JPEG, and no output is one");
    job.setup.context()?;

    let mut failures = 0;
    for (nth, (name, output)) in (1..).zip(names.iter().zip(&results)) {
        job.setup.note(format_args!("{nth} of {}: {}", names.len(), name.display()));
        let (input, guide) = (&input.join(name), guide.map(|folder| folder.join(name)));
        let folder = output.parent().unwrap_or(output);
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        if let Err(trouble) = (Job { input, output, guide: guide.as_deref(), ..job }).run() {
            _ = writeln!(io::stderr(), "error: {trouble:#}");
            failures += 1;
        }
    }
    if !others.is_empty() {
        let mut named =
            Vec::from_iter(others.iter().take(MOST_NAMED).map(|it| it.display().to_string()));
        named.extend(
            (others.len() > MOST_NAMED).then(|| format!("and {} more", others.len() - MOST_NAMED)),
        );
        warn(format_args!("passed over what is no picture that can be read: {}", named.join(", ")));
    }
    ensure!(failures == 0, "{failures} of {} pictures were not filtered", names.len());
    Ok(())
}

fn container(path: &Path) -> Option<Container> {
    Container::from_extension(path.extension()?.to_str()?)
}

fn is_bitmap(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pbm"))
}

/// The pictures and the other files, by their paths from `folder`. Hidden ones and the results of
/// earlier runs do not count, and links to folders are not followed.
fn list(folder: &Path, output: &Path) -> anyhow::Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let entries =
        WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().filter_entry(|entry| {
            let is_output = entry.file_type().is_dir() && is_same_file(entry.path(), output);
            !is_output && !entry.file_name().as_encoded_bytes().starts_with(b".")
        });
    let (mut pictures, mut others) = (Vec::new(), Vec::new());
    for entry in entries {
        let entry = entry.with_context(|| format!("cannot read {}", folder.display()))?;
        let name = entry.path().strip_prefix(folder)?.to_owned();
        if entry.path().is_file() && (container(&name).is_some() || is_bitmap(&name)) {
            pictures.push(name);
        } else if !entry.file_type().is_dir() {
            others.push(name);
        }
    }
    Ok((pictures, others))
}

/// A palette or a bitmap cannot hold a result, so its name gets another ending.
fn result_name(name: &Path, extension: Option<&str>) -> PathBuf {
    match extension {
        Some(extension) => name.with_extension(extension),
        None if container(name) == Some(Container::Gif) || is_bitmap(name) => {
            name.with_added_extension("png")
        }
        None => name.to_owned(),
    }
}

/// In place, the result of a GIF from an earlier run is itself an input, and is filtered instead of the GIF.
fn skip_converted(names: &mut Vec<PathBuf>) {
    let all = HashSet::<_>::from_iter(names.clone());
    names.retain(|name| {
        let result = result_name(name, None);
        let is_converted = result != *name && all.contains(&result);
        if is_converted {
            warn(format_args!("passed over {}, since {} exists", name.display(), result.display()));
        }
        !is_converted
    });
}

/// No result may take the place of another, or of another's input.
fn check_collisions(inputs: &[PathBuf], results: &[PathBuf]) -> anyhow::Result<()> {
    let (read, mut written) =
        (HashSet::<_>::from_iter(inputs.iter().map(|it| Identity::of(it))), HashMap::new());
    for (input, result) in inputs.iter().zip(results) {
        let (identity, [from, to]) = (Identity::of(result), [input, result].map(|it| it.display()));
        let is_other_input = read.contains(&identity) && identity != Identity::of(input);
        ensure!(!is_other_input, "the result of {from} would replace the input {to}");
        if let Some(other) = written.insert(identity, input) {
            bail!("{} and {from} would both be written to {to}", other.display());
        }
    }
    Ok(())
}
