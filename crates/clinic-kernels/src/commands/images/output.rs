//! Where a filter's results and its launch files go.

use std::io::{self, IsTerminal};
use std::path::Path;

use clinic_kernels::images::Launch;
use clinic_os::files::{Content, Output, widen_pipe};

const LAUNCH_FILE: Content = Content::Document {
    name: "a launch file of `clinic-kernels`",
    recognize: |_, start| start.starts_with(Launch::HEADING),
};
const SOURCE: Content = Content::Document { name: "this filter's source", recognize: |_, _| false };

pub(super) fn create(path: &Path) -> io::Result<Output> {
    let output = Output::create(path, Content::Data)?;
    if output.file.is_terminal() {
        return Err(io::Error::other(
            "it is a terminal; pipe the video to a program, or name a file",
        ));
    }
    widen_pipe(&output.file);
    Ok(output)
}

/// Writes all or, if one would replace a file of the user's own, none.
pub(super) fn write_launches(folder: &Path, launches: &[Launch]) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut outputs = Vec::new();
    for Launch { name, file, source } in launches {
        for (ending, text, content) in [("cl", source, SOURCE), ("toml", file, LAUNCH_FILE)] {
            let path = folder.join(name).with_extension(ending);
            if !std::fs::read(&path).is_ok_and(|old| old == text.as_bytes()) {
                let named = |error| io::Error::other(format!("{name}.{ending}: {error}"));
                outputs.push((Output::create(&path, content).map_err(named)?, text));
            }
        }
    }
    outputs.into_iter().try_for_each(|(output, text)| output.finish(text))
}
