//! An ordinary OpenCL application, which builds and launches what it is sent. It is a process of
//! its own so that it can stand under `clinic run`, and so that a crash costs one launch.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::ptr::{null, null_mut};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::Context as _;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;
use serde::{Deserialize, Serialize};

use super::case::{ITEMS, Launch};
use crate::tools;

pub(crate) const COMMAND: &str = "repairs-host";
/// A wrong repair may deadlock at a barrier.
const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    /// The memory after the launch.
    Ran(Vec<u8>),
    /// The build's log.
    Refused(String),
    Failed(String),
}

/// Answers each line of standard input.
pub(crate) fn serve(device: &str) -> anyhow::Result<()> {
    let context = Context::from_device(&tools::device(device)?.handle)?;
    let queue = CommandQueue::create_default(&context, 0)?;
    for line in std::io::stdin().lines() {
        let (_busy, watchdog) = mpsc::channel::<()>();
        std::thread::spawn(move || {
            if watchdog.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                std::process::abort();
            }
        });
        let reply = perform(&context, &queue, serde_json::from_str(&line?)?);
        // A GPU's context does not outlive a faulty launch, so the next one gets a new process.
        let (has_failed, reply) =
            (reply.is_err(), reply.unwrap_or_else(|error| Reply::Failed(error.to_string())));
        println!("{}", serde_json::to_string(&reply)?);
        if has_failed {
            break;
        }
    }
    Ok(())
}

fn perform(context: &Context, queue: &CommandQueue, launch: Launch) -> opencl3::Result<Reply> {
    let Launch { source, options, mut memory, arguments } = launch;
    let mut program = Program::create_from_source(context, &source)?;
    if program.build(context.devices(), &options).is_err() {
        return Ok(Reply::Refused(program.get_build_log(context.default_device())?));
    }
    let (kernel, mut buffers) = (Kernel::create(&program, "k")?, Vec::new());
    // SAFETY: each buffer is as long as its part of the memory, and every transfer blocks.
    unsafe {
        for (index, part) in (0..).zip(&arguments) {
            let mut buffer = Buffer::create(context, CL_MEM_READ_WRITE, part.len(), null_mut())?;
            queue.enqueue_write_buffer(&mut buffer, CL_BLOCKING, 0, &memory[part.clone()], &[])?;
            kernel.set_arg(index, &buffer.get())?;
            buffers.push(buffer);
        }
        let event = queue.enqueue_nd_range_kernel(kernel.get(), 1, null(), &ITEMS, &ITEMS, &[])?;
        queue.flush()?;
        event.wait()?;
        for (buffer, part) in buffers.iter().zip(arguments) {
            queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, &mut memory[part], &[])?;
        }
    }
    Ok(Reply::Ran(memory))
}

/// The application, seen from outside. It is started when it is first needed, and again after a crash.
pub(super) struct Host {
    command: Command,
    process: Option<(Child, BufReader<ChildStdout>)>,
}

impl Host {
    /// `command` starts `clinic-lab`.
    pub(super) fn new(mut command: Command, device: usize) -> Self {
        command.args([COMMAND, &device.to_string()]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        // No program comes twice, so a driver's cache would only fill the disk.
        command.env("POCL_KERNEL_CACHE", "0").env("CUDA_CACHE_DISABLE", "1");
        command.env("MESA_SHADER_CACHE_DISABLE", "true");
        Self { command, process: None }
    }

    pub(super) fn perform(&mut self, launch: &Launch) -> anyhow::Result<Reply> {
        let (mut child, mut replies) = self.process.take().map_or_else(|| self.start(), Ok)?;
        let request = serde_json::to_string(launch)? + "\n";
        let mut line = String::new();
        if child.stdin.as_ref().context("no pipe")?.write_all(request.as_bytes()).is_ok() {
            replies.read_line(&mut line)?;
        }
        match serde_json::from_str(&line) {
            Ok(reply @ (Reply::Ran(_) | Reply::Refused(_))) => {
                self.process = Some((child, replies));
                Ok(reply)
            }
            failure => {
                drop(replies);
                let ended = format!("the application ended with {}", child.wait()?);
                Ok(failure.unwrap_or(Reply::Failed(ended)))
            }
        }
    }

    fn start(&mut self) -> anyhow::Result<(Child, BufReader<ChildStdout>)> {
        let program = self.command.get_program().display().to_string();
        let mut child = self.command.spawn().with_context(|| format!("cannot run {program}"))?;
        let replies = BufReader::new(child.stdout.take().context("no pipe")?);
        Ok((child, replies))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        _ = self.process.take().map(|(mut child, _)| child.wait());
    }
}
