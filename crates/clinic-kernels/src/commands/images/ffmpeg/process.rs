//! Runs ffmpeg and ffprobe, with no shell.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread::{self, JoinHandle};

use super::log::{Errors, FrameInfo};

/// With this prefix a name is neither an option nor a URL.
pub(super) fn url(path: &Path) -> OsString {
    OsString::from_iter(["file:".as_ref(), path.as_os_str()])
}

pub(super) fn command(program: &str, level: &str) -> Command {
    let mut command = Command::new(program);
    command.args(["-hide_banner", "-loglevel", &format!("repeat+level+{level}")]);
    command.env("AV_LOG_FORCE_NOCOLOR", "1").env_remove("FFREPORT");
    command.stdin(Stdio::null()).stdout(Stdio::piped());
    command
}

/// It is killed if it is dropped.
pub(super) struct Process {
    pub(super) child: Child,
    pub(super) frames: Receiver<FrameInfo>,
    errors: Option<JoinHandle<Errors>>,
}

impl Process {
    pub(super) fn start(command: &mut Command) -> Result<Self, String> {
        let mut child = command.stderr(Stdio::piped()).spawn().map_err(|error| {
            let program = command.get_program().display();
            match error.kind() {
                io::ErrorKind::NotFound => format!(
                    "video files need `{program}`, which is not on the PATH; install ffmpeg, as with \
                     `apt install ffmpeg` or `winget install ffmpeg`"
                ),
                _ => format!("`{program}` does not start: {error}"),
            }
        })?;
        let (log, (tell, frames)) = (child.stderr.take().expect("it is piped"), channel());
        let errors = thread::spawn(move || {
            let mut errors = Errors::default();
            for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(&line);
                FrameInfo::parse(&line).map(|frame| tell.send(frame));
                errors.note(&line);
            }
            errors
        });
        Ok(Self { child, frames, errors: Some(errors) })
    }

    /// Waits for its end. Even success may come with errors that it got past.
    pub(super) fn finish(&mut self) -> Result<Errors, String> {
        let status = self.child.wait().map_err(|error| error.to_string())?;
        let errors = self.errors.take().and_then(|it| it.join().ok()).unwrap_or_default();
        if status.success() {
            return Ok(errors);
        }
        Err(errors.quote(|_| true).unwrap_or(format!("ffmpeg failed, with {status}")))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Runs it to its end, and returns its standard output if that is a pipe.
pub(super) fn run(command: &mut Command) -> Result<Vec<u8>, String> {
    let (mut process, mut output) = (Process::start(command)?, Vec::new());
    if let Some(mut pipe) = process.child.stdout.take() {
        pipe.read_to_end(&mut output).map_err(|error| error.to_string())?;
    }
    process.finish().map(|_| output)
}
