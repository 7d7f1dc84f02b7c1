//! Which lines write where in a buffer, and which of their stores go into room that an atomic has claimed.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::sites::{Action, Memory, SiteKind};
use crate::{Line, Trace, TracedKernel};

/// How many examples are kept, for each line and of claims.
const MOST_EXAMPLES: usize = 1024;

/// Examples of the stores to one argument's buffer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stores {
    pub by_line: Vec<Store>,
    /// `None` unless each store follows an atomic operation of its own work-item, with no barrier between.
    pub claims: Option<Claims>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Store {
    pub line: Line,
    pub text: String,
    pub bytes: Vec<Range<u64>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Claims {
    /// From the first to the last byte that is written after one atomic operation.
    pub extents: Vec<Range<u64>>,
    /// The same for all the claims from one counter. Empty unless the counters are in global memory.
    pub hulls: Vec<Range<u64>>,
}

#[derive(Clone, Default)]
struct Gathered {
    by_line: BTreeMap<usize, Vec<Range<u64>>>,
    extents: Vec<Range<u64>>,
    /// By the counter's address, which is `None` in local memory.
    hulls: BTreeMap<Option<u64>, Range<u64>>,
    has_unclaimed: bool,
}

impl Trace<'_> {
    /// For each argument. `sizes` has the bytes of each one's buffer, or 0.
    pub fn stores(&self, sizes: &[u64]) -> Vec<Stores> {
        let mut all = vec![Gathered::default(); sizes.len()];
        for owner in 0..self.owners() {
            // The counter of the open claim, and the arguments that have been written since.
            let (mut claim, mut begun) = (None, Vec::new());
            for event in self.path(owner) {
                let site = self.kernel.sites[event.site()];
                match site.kind {
                    SiteKind::Barrier => claim = None,
                    SiteKind::Access(access) if access.action == Action::Atomic => {
                        claim = Some((access.memory == Memory::Global).then_some(event.address()));
                        begun.clear();
                    }
                    SiteKind::Access(access)
                        if access.memory == Memory::Global
                            && access.action != Action::Read
                            && let Some((argument, at)) = self.locate(event.address(), sizes) =>
                    {
                        let is_first = !begun.contains(&argument);
                        begun.extend(is_first.then_some(argument));
                        all[argument].add(site.line, at..at + access.size, claim, is_first);
                    }
                    _ => {}
                }
            }
        }
        all.into_iter().map(|gathered| gathered.finish(self.kernel)).collect()
    }
}

fn widen(range: &mut Range<u64>, other: &Range<u64>) {
    *range = range.start.min(other.start)..range.end.max(other.end);
}

impl Gathered {
    fn add(&mut self, line: usize, bytes: Range<u64>, claim: Option<Option<u64>>, is_first: bool) {
        let examples = self.by_line.entry(line).or_default();
        examples.extend((examples.len() < MOST_EXAMPLES).then(|| bytes.clone()));
        self.has_unclaimed |= claim.is_none();
        if let Some(counter) =
            claim.filter(|it| self.hulls.len() < MOST_EXAMPLES || self.hulls.contains_key(it))
        {
            widen(self.hulls.entry(counter).or_insert(bytes.clone()), &bytes);
        }
        match self.extents.last_mut() {
            Some(last) if !is_first => widen(last, &bytes),
            _ => {
                self.extents.truncate(MOST_EXAMPLES);
                self.extents.push(bytes);
            }
        }
    }

    fn finish(self, kernel: &TracedKernel) -> Stores {
        let Self { by_line, extents, hulls, has_unclaimed } = self;
        let hulls =
            if hulls.contains_key(&None) { Vec::new() } else { hulls.into_values().collect() };
        let is_claimed = !has_unclaimed && !extents.is_empty();
        let store = |(line, bytes): (usize, _)| {
            let line = kernel.lines[line].clone();
            Store { text: kernel.listing.text(&line).to_owned(), line, bytes }
        };
        Stores {
            by_line: by_line.into_iter().map(store).collect(),
            claims: is_claimed.then_some(Claims { extents, hulls }),
        }
    }
}
