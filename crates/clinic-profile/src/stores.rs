//! Which lines write where in a buffer, and which of their stores go into room that an atomic has claimed.
//!
//! A *claim* is the room that a work-item reserves with one atomic operation on a counter.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::sites::{Action, Memory, SiteKind};
use crate::{Line, Trace, TracedKernel};

/// How many examples are kept, for each line and of claims.
const MOST_EXAMPLES: usize = 1024;

/// Examples of the stores to one argument's buffer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stores {
    pub by_line: Vec<Store>,
    /// `None` unless the address of some store depends on the result of an atomic operation.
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
    /// The sites of the atomic operations that the stores' addresses depend on.
    pub atomics: BTreeSet<usize>,
    /// From the first to the last byte that a work-item writes for one atomic operation.
    pub extents: Vec<Range<u64>>,
    /// The same for all the claims from one counter. Empty unless one counter in global memory
    /// decides each claim.
    pub hulls: Vec<Range<u64>>,
    /// The buffer has parts: several counters share it, or some stores go to fixed places.
    pub is_partitioned: bool,
}

/// A work-item's latest execution of an atomic operation.
#[derive(Clone, Copy)]
struct Claim {
    /// Its position in the work-item's path.
    time: usize,
    /// The counter's address, if that is in global memory.
    counter: Option<u64>,
}

#[derive(Clone, Default)]
struct Gathered {
    by_line: BTreeMap<usize, Vec<Range<u64>>>,
    extents: Vec<Range<u64>>,
    hulls: BTreeMap<Option<u64>, Range<u64>>,
    atomics: BTreeSet<usize>,
    has_fixed_stores: bool,
}

impl Trace<'_> {
    /// For each argument. `sizes` has the bytes of each one's buffer, or 0.
    pub fn stores(&self, sizes: &[u64]) -> Vec<Stores> {
        let mut all = vec![Gathered::default(); sizes.len()];
        // By site, the first counter that was used there, and the sites that have used others too.
        let (mut counters, mut with_several) = (FxHashMap::default(), BTreeSet::new());
        for owner in 0..self.owners() {
            let (mut latest, mut extents) = (FxHashMap::default(), BTreeMap::new());
            for (time, event) in self.path(owner).enumerate() {
                let (index, address) = (event.site(), event.address());
                let site = self.kernel.sites[index];
                let SiteKind::Access(access) = site.kind else { continue };
                let is_global = access.memory == Memory::Global;
                if access.action == Action::Atomic {
                    latest.insert(index, Claim { time, counter: is_global.then_some(address) });
                    // Local memory may lie elsewhere in each group.
                    let is_comparable = is_global || owner < self.strata.group_size as usize;
                    if is_comparable && *counters.entry(index).or_insert(address) != address {
                        with_several.insert(index);
                    }
                } else if is_global
                    && access.action != Action::Read
                    && let Some((argument, at)) = self.locate(address, sizes)
                {
                    let atomics = self.kernel.claimed_by.get(&index).map_or(&[][..], Vec::as_slice);
                    let (bytes, claims) =
                        (at..at + access.size, atomics.iter().filter_map(|it| latest.get(it)));
                    let claim = claims.max_by_key(|claim| claim.time);
                    let counter = claim.filter(|_| atomics.len() == 1).and_then(|it| it.counter);
                    all[argument].add(site.line, &bytes, atomics, counter);
                    if let Some(Claim { time, .. }) = claim {
                        widen(extents.entry((argument, *time)).or_insert(bytes.clone()), &bytes);
                    }
                }
            }
            for ((argument, _), extent) in extents {
                keep_example(&mut all[argument].extents, extent);
            }
        }
        all.into_iter().map(|gathered| gathered.finish(self.kernel, &with_several)).collect()
    }
}

fn widen(range: &mut Range<u64>, other: &Range<u64>) {
    *range = range.start.min(other.start)..range.end.max(other.end);
}

fn keep_example(examples: &mut Vec<Range<u64>>, bytes: Range<u64>) {
    examples.extend((examples.len() < MOST_EXAMPLES).then_some(bytes));
}

impl Gathered {
    fn add(&mut self, line: usize, bytes: &Range<u64>, atomics: &[usize], counter: Option<u64>) {
        keep_example(self.by_line.entry(line).or_default(), bytes.clone());
        self.has_fixed_stores |= atomics.is_empty();
        self.atomics.extend(atomics);
        let has_room = self.hulls.len() < MOST_EXAMPLES || self.hulls.contains_key(&counter);
        if !atomics.is_empty() && has_room {
            widen(self.hulls.entry(counter).or_insert(bytes.clone()), bytes);
        }
    }

    fn finish(self, kernel: &TracedKernel, with_several: &BTreeSet<usize>) -> Stores {
        let Self { by_line, extents, hulls, atomics, has_fixed_stores } = self;
        let is_partitioned =
            has_fixed_stores || hulls.len() > 1 || !atomics.is_disjoint(with_several);
        let are_hulls_known = !has_fixed_stores && !hulls.contains_key(&None);
        let hulls = if are_hulls_known { hulls.into_values().collect() } else { Vec::new() };
        let store = |(line, bytes): (usize, _)| {
            let line = kernel.lines[line].clone();
            Store { text: kernel.listing.text(&line).to_owned(), line, bytes }
        };
        Stores {
            by_line: by_line.into_iter().map(store).collect(),
            claims: (!atomics.is_empty()).then_some(Claims {
                atomics,
                extents,
                hulls,
                is_partitioned,
            }),
        }
    }
}
