//! Queries, whose answers must not show that Clinic has put objects of its own in the application's place.

use opencl_sys::*;

use super::{Dispatcher, as_tool};
use crate::{Call, Checkpoint, DeviceId, EventId, ProgramId, Query, Reply, Result, Subject};

/// What the application is to be told.
#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    Bytes(Vec<u8>),
    /// Whatever the driver says about this subject.
    FromDriver(Subject),
}

impl Dispatcher<'_> {
    /// `deliver` writes an answer to the application's buffer, and gives the bytes that it has written.
    pub fn query<'b>(
        &self,
        query: &Query,
        deliver: impl Fn(Answer) -> Result<&'b [u8]>,
    ) -> Result<()> {
        self.admit(&Call::Query(query))?;
        let mut result = self.answer(query).and_then(&deliver);
        if result == Err(CL_INVALID_VALUE)
            && let Some(shorter) = self.shorten(query)
        {
            result = deliver(Answer::Bytes(shorter));
        }
        self.record(&Call::Query(query), result.map(Reply::Answer));
        if result.is_ok_and(|answer| query.ended_event(answer).is_some()) {
            self.host.checkpoint(Checkpoint::Poll);
        }
        result.map(drop)
    }

    fn answer(&self, query: &Query) -> Result<Answer> {
        let subject = match self.substitute(query) {
            None => query.subject,
            Some(Answer::FromDriver(subject)) => subject,
            Some(answer) => return Ok(answer),
        };
        let query = Query { subject, ..query.clone() };
        let mut tools = self.host.subscribers(query.topics());
        let answer = tools.find_map(|tool| as_tool(|| tool.answer(&self.cx, &query))?);
        answer.map_or(Ok(Answer::FromDriver(subject)), |bytes| bytes.map(Answer::Bytes))
    }

    /// `None` unless the application's buffer is too small, and a tool has an answer that fits.
    fn shorten(&self, query: &Query) -> Option<Vec<u8>> {
        let whole = match query.has_buffer.then(|| self.answer(query))?.ok()? {
            Answer::Bytes(bytes) => bytes,
            Answer::FromDriver(subject) => self.cx.driver.query(subject, query.name).ok()?,
        };
        let mut tools = self.host.subscribers(query.topics()).filter(|_| whole.len() > query.room);
        tools.find_map(|tool| as_tool(|| tool.shorten(&self.cx, query, &whole))?)
    }

    /// `None` unless a stand-in or a replaced event is concerned.
    fn substitute(&self, query: &Query) -> Option<Answer> {
        let replaced =
            |event: EventId| Some(self.cx.model.get(event)?.replaced_event.as_ref()?.id());
        match (query.subject, query.name) {
            (Subject::Program(program), name) => self.of_stand_in(program, name),
            (Subject::Build(program, device), name) => {
                self.of_repaired_build(program, device, name)
            }
            (Subject::Kernel(kernel), CL_KERNEL_PROGRAM) => {
                let program = self.cx.model.get(kernel)?.program.as_ref()?.id;
                Some(Answer::Bytes(program.0.to_ne_bytes().into()))
            }
            (Subject::Event(event), CL_EVENT_COMMAND_TYPE) => {
                Some(Answer::FromDriver(Subject::Event(replaced(event)?)))
            }
            (Subject::EventTimes(event), _) => {
                Some(Answer::FromDriver(Subject::EventTimes(replaced(event)?)))
            }
            _ => None,
        }
    }

    fn of_stand_in(&self, program: ProgramId, name: u32) -> Option<Answer> {
        let stand_in = Subject::Program(self.cx.model.get(program)?.stand_in()?.program.id());
        match name {
            CL_PROGRAM_SOURCE => None,
            // The driver's count has the kernels, and Clinic's one reference in place of the application's.
            CL_PROGRAM_REFERENCE_COUNT => {
                let others = self.cx.driver.number(stand_in, name)?.saturating_sub(1) as u32;
                let count = others + self.cx.model.references(program)?;
                Some(Answer::Bytes(count.to_ne_bytes().into()))
            }
            _ => Some(Answer::FromDriver(stand_in)),
        }
    }

    fn of_repaired_build(&self, program: ProgramId, device: DeviceId, name: u32) -> Option<Answer> {
        let builds = self.cx.model.get(program)?.builds();
        let stand_in = builds.stand_in?.program.id();
        match builds.devices.iter().find(|build| build.device == device) {
            Some(failed) if failed.given.is_none() => None,
            Some(build) if name == CL_PROGRAM_BUILD_OPTIONS => {
                Some(Answer::Bytes(build.asked.as_bytes_with_nul().into()))
            }
            _ => Some(Answer::FromDriver(Subject::Build(stand_in, device))),
        }
    }
}
