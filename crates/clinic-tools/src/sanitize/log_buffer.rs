//! The memory of one log, which serves one series of launches after another.

use clinic_host::{Held, MemoryId, Result};
use clinic_instrument::{Header, LOG_SIZE};

use super::mirror::Mirror;
use super::resources::Resources;

pub(super) struct LogBuffer {
    pub(super) memory: Held<MemoryId>,
    pub(super) mirror: Option<Mirror>,
    /// What its count of runs was when it was last read.
    runs: u32,
    /// A launch has put the mirror's address in it.
    pub(super) is_linked: bool,
}

/// What launches have left in a log.
pub(super) struct Entries {
    /// Since it was last read.
    pub(super) runs: u32,
    /// `None` if it is clean.
    pub(super) bytes: Option<Box<[u8; LOG_SIZE]>>,
}

impl LogBuffer {
    /// `memory` and `mirror` must hold zeros.
    pub(super) fn new(memory: Held<MemoryId>, mirror: Option<Mirror>) -> Self {
        Self { memory, mirror, runs: 0, is_linked: false }
    }

    /// Reads the log after `launches` more launches have ended. That takes no command if the mirror shows that
    /// they all ran and found nothing.
    pub(super) fn read(&mut self, resources: &Resources, launches: u32) -> Result<Entries> {
        let expected = self.runs.wrapping_add(launches);
        let shown = self.mirror.as_ref().map(Mirror::header);
        let (header, bytes) = match shown {
            Some(header) if header.is_clean && header.runs == expected => (header, None),
            _ => self.download(resources, shown.is_some())?,
        };
        // The mirror has missed a write. Overlapping launches may store their counts in any order, so only a
        // single launch proves that.
        if launches == 1 && header.runs == expected && shown.is_some_and(|it| it.runs != expected) {
            resources.mirrors.give_up();
        }
        let runs = header.runs.wrapping_sub(std::mem::replace(&mut self.runs, header.runs));
        self.is_linked |= runs > 0;
        Ok(Entries { runs, bytes })
    }

    fn download(
        &self,
        resources: &Resources,
        is_suspect: bool,
    ) -> Result<(Header, Option<Box<[u8; LOG_SIZE]>>)> {
        let mut start = [0; Header::SIZE];
        if !is_suspect {
            resources.read(self, &mut start)?;
            if Header::read(&start).is_clean {
                return Ok((Header::read(&start), None));
            }
        }
        let mut bytes = Box::new([0; LOG_SIZE]);
        resources.read(self, &mut *bytes)?;
        start.copy_from_slice(&bytes[..Header::SIZE]);
        let header = Header::read(&start);
        Ok((header, (!header.is_clean).then_some(bytes)))
    }
}
