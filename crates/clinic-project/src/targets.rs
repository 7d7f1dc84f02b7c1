//! Targets by name, or from a saved profile.

use std::path::Path;

use anyhow::{Context, anyhow};
use clinic_sema::{Target, target};
use clinic_syntax::{Disk, Workspace, closest};

const ALL: &str = "all";

/// Each once.
pub(crate) fn find_all(wanted: &[String], folder: &Path) -> anyhow::Result<Vec<Target>> {
    let mut targets = Vec::new();
    for wanted in wanted {
        for target in find(wanted, folder)? {
            if !targets.contains(&target) {
                targets.push(target);
            }
        }
    }
    Ok(targets)
}

/// `wanted` is a profile's path, taken from `folder`, or names with commas between them.
fn find(wanted: &str, folder: &Path) -> anyhow::Result<Vec<Target>> {
    let (mut targets, path) = (Vec::new(), folder.join(wanted));
    let is_built_in = target_names().any(|name| name == wanted);
    if !is_built_in && path.is_file() {
        return Ok(vec![load(&path)?]);
    }
    for name in wanted.split(',').map(str::trim) {
        let is_it = |known: &&Target| {
            name == ALL || known.name.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(name))
        };
        match target::known().iter().filter(is_it).cloned().collect::<Vec<_>>() {
            found if !found.is_empty() => targets.extend(found),
            _ if name.contains(['/', '.']) => targets.push(load(&folder.join(name))?),
            _ => return Err(unknown(name)),
        }
    }
    Ok(targets)
}

/// What may be given in place of a profile's path.
pub fn target_names() -> impl Iterator<Item = &'static str> {
    names().chain([ALL])
}

fn names() -> impl Iterator<Item = &'static str> {
    target::known().iter().filter_map(|target| target.name.as_deref())
}

fn load(path: &Path) -> anyhow::Result<Target> {
    let read = || {
        Target::from_profile(Workspace::new(Disk).open(path)?.text())
            .map_err(|reason| anyhow!(reason))
    };
    read().with_context(|| format!("cannot use the target profile {}", path.display()))
}

fn unknown(name: &str) -> anyhow::Error {
    let hint = match closest(name, names()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!(
            "the targets are {} and {ALL}, or give the path of a profile",
            names().collect::<Vec<_>>().join(", ")
        ),
    };
    anyhow!("no target is named `{name}`; {hint}")
}
