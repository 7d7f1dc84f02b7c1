//! `--sanitize`: launches a checked twin in place of each kernel.
//!
//! The application's program and kernels stay the plain ones, so every query, log and binary is unchanged. The
//! plain kernel is launched if its twin cannot be built, or if the launch is proved safe.

mod announce;
mod background;
mod checked;
mod dry_run;
mod launch;
mod launch_sites;
mod log_buffer;
mod logs;
mod mirror;
mod monitor;
mod parts;
mod proofs;
mod resources;
mod twin;
mod unread;
mod unwritten;

use std::sync::Arc;

use clinic_host::{
    Action, Call, CallContext, Caller, Checkpoint, Command, Enqueued, Launcher, Model, Next, Reply,
    Result, Tool, Topics,
};
use clinic_instrument::Checks;
use clinic_sema::target::Vendor;

use self::announce::Announcer;
use self::dry_run::DryRuns;
use self::launch_sites::LaunchSites;
use self::logs::Logs;
use self::resources::ResourcePool;
use self::unwritten::Buffers;

struct Sanitizer {
    checks: Checks,
    emulated: Option<Vendor>,
    launch_sites: LaunchSites,
    announcer: Arc<Announcer>,
    logs: Arc<Logs>,
    resources: ResourcePool,
    dry_runs: DryRuns,
    /// `None` unless unwritten memory is looked for.
    buffers: Option<Buffers>,
}

pub(crate) fn start(launcher: &Launcher) -> Option<Box<dyn Tool>> {
    let (checks, announcer) = (launcher.settings().checks?, Arc::new(Announcer::new(launcher)));
    Some(Box::new(Sanitizer {
        checks,
        emulated: launcher.settings().emulation.vendor,
        launch_sites: LaunchSites::new(launcher.settings().stops),
        logs: Arc::new(Logs::new(announcer.clone(), launcher.settings())),
        announcer,
        resources: ResourcePool::new(launcher.settings().mirrors.clone()),
        dry_runs: DryRuns::new(),
        buffers: checks.unwritten.then(|| Buffers::new(launcher)),
    }))
}

impl Tool for Sanitizer {
    fn topics(&self) -> Topics {
        let of_buffers = Topics::TRANSFERS | Topics::EXTENSIONS | Topics::EVENTS;
        self.buffers.as_ref().map_or(Topics::empty(), |_| of_buffers)
            | Topics::QUEUES
            | Topics::MEMORY
            | Topics::PROGRAMS
            | Topics::ARGUMENTS
            | Topics::LAUNCHES
            | Topics::WAITS
    }

    fn admit(&self, _: &CallContext, call: &Call) -> Result<()> {
        if let Call::Enqueue(Command { action: Action::Launch(_), .. }) = call {
            self.launch_sites.note();
        }
        Ok(())
    }

    fn observe(&self, cx: &CallContext, call: &Call, result: Result<Reply>) {
        self.buffers.iter().for_each(|buffers| buffers.observe(cx, call, result));
        if let (&Call::RecordLaunch(kernel), Ok(_)) = (call, result) {
            let key = cx.kernel(kernel).key();
            self.announcer.unchecked(&key, "it is recorded in a command buffer".into());
        }
    }

    fn enqueue(
        &self,
        cx: &CallContext,
        command: &Command,
        next: Next<Command, Enqueued>,
    ) -> Result<Enqueued> {
        match &command.action {
            Action::Launch(launch) if !launch.range.is_empty() => {
                self.launch(cx, command, launch, next)
            }
            _ if let Some(buffers) = &self.buffers => buffers.transfer(cx, command, next),
            _ => next(command),
        }
    }

    fn checkpoint(&self, _: &Model, checkpoint: Checkpoint, caller: Caller) {
        self.logs.collect(checkpoint, caller);
    }
}
