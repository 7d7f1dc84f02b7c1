//! Pipes, terminals and the standard streams, where a file's name is expected.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;

/// An open descriptor, a named pipe or a device, which are written in place.
pub fn is_stream(path: &Path) -> bool {
    is_standard_output(path)
        || ["/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|it| path.starts_with(it))
        || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

fn is_standard_output(path: &Path) -> bool {
    path == "-" || path == "/dev/stdout"
}

pub(super) fn open_for_writing(path: &Path) -> io::Result<File> {
    if is_standard_output(path) {
        return Ok(io::stdout().as_fd().try_clone_to_owned()?.into());
    }
    File::options().append(true).open(path)
}

/// Without the buffer and the lock of [`io::stdin`].
pub fn standard_input() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// If `file` is a pipe, lets it hold more. The usual 64 KiB would wake both its ends fifty times for
/// one frame of video.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn widen_pipe(file: &File) {
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(file, 1 << 20);
}
