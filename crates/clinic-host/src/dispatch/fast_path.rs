//! The fast path for the calls that come with every launch.
//!
//! The tools that every run has act only on a call that the driver refuses, or on a new buffer. So if all tools
//! [can miss](Tool::can_miss) such a call, it goes to the driver without being converted to a request.

use super::{Dispatcher, Subscriber, as_tool};
use crate::model::Argument;
use crate::{KernelId, QueueId, Result, Routine, Status, Tool, Topics, guarded};

/// What has become of a call on the fast path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FastPath {
    Done,
    /// The call must take the normal path. If the driver has refused it, the first attempt on that path must
    /// return this status without calling the driver again.
    Left(Option<Status>),
}

/// The positions of the tools that would be shown each kind of [`Routine`].
pub(super) struct FastPathTools {
    arguments: Vec<usize>,
    launches: Vec<usize>,
}

impl FastPathTools {
    pub(super) fn among(tools: &[Subscriber]) -> Self {
        let of = |topics| {
            let is_shown = |it: &Subscriber| it.topics_at.iter().any(|it| it.intersects(topics));
            Vec::from_iter((0..tools.len()).filter(|&at| is_shown(&tools[at])))
        };
        // The model must have a launch's event for any tool that asks about events.
        let mut launches = of(Topics::LAUNCHES);
        launches.extend((0..tools.len()).filter(|&at| tools[at].topics.contains(Topics::EVENTS)));
        launches.sort_unstable();
        launches.dedup();
        Self { arguments: of(Topics::ARGUMENTS), launches }
    }
}

impl Dispatcher<'_> {
    /// `pass` makes the application's call, and gives the argument that the driver has taken.
    #[inline]
    pub fn set_argument_fast(
        &self,
        kernel: KernelId,
        index: u32,
        pass: impl FnOnce() -> Result<Argument>,
    ) -> FastPath {
        if !self.can_miss(&self.host.fast_path_tools.arguments, Routine::Argument) {
            return FastPath::Left(None);
        }
        match pass() {
            Ok(taken) => _ = guarded(|| self.cx.model.set_argument(kernel, index, taken)),
            Err(status) => return FastPath::Left(Some(status)),
        }
        FastPath::Done
    }

    #[inline]
    pub fn launch_fast(
        &self,
        queue: QueueId,
        kernel: KernelId,
        wants_event: bool,
        pass: impl FnOnce() -> Result<()>,
    ) -> FastPath {
        let positions = &self.host.fast_path_tools.launches;
        if !self.can_miss(positions, Routine::Launch(kernel)) {
            return FastPath::Left(None);
        }
        if let Err(status) = pass() {
            return FastPath::Left(Some(status));
        }
        if wants_event {
            as_tool(|| self.tools(positions).for_each(|tool| tool.missed_event(&self.cx, queue)));
        }
        FastPath::Done
    }

    #[inline(always)]
    fn can_miss(&self, positions: &[usize], routine: Routine) -> bool {
        guarded(|| self.tools(positions).all(|tool| tool.can_miss(&self.cx, routine))) == Some(true)
    }

    #[inline]
    fn tools(&self, positions: &[usize]) -> impl Iterator<Item = &dyn Tool> {
        positions.iter().map(|&at| &*self.host.tools[at].tool)
    }
}
