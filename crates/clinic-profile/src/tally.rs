//! Counts the steps of a trace's warps, by site and then by line.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::log::Event;
use crate::requests::{self, SECTOR};
use crate::sites::{Access, Action, Memory, SiteKind};
use crate::warps::{self, Step};
use crate::{Counts, LineCounts, LineProfile, Trace};

struct Tally<'a> {
    trace: &'a Trace<'a>,
    sizes: &'a [u64],
    sites: Vec<SiteTally>,
    /// For each argument, the least bytes that are read and that are written.
    bytes: Vec<[f64; 2]>,
    /// By sector, the atomic operations on it.
    contended: FxHashMap<u64, Contention>,
    /// The unit that is being counted, and how many it stands for.
    unit: usize,
    weight: f64,
    /// The lanes that the warp has.
    width: usize,
    /// For each of them, the site and the sector of its last read and of its last write.
    latest: Vec<[(usize, u64); 2]>,
    sorted: Vec<u64>,
}

#[derive(Clone, Copy, Default)]
struct SiteTally {
    counts: Counts,
    /// Warps' executions, by the share of their lanes that is idle.
    idle: f64,
    stride: Option<u64>,
}

struct Contention {
    site: usize,
    unit: usize,
    /// Several units use the sector. Only then are the units outside the sample assumed to use it
    /// too.
    is_shared: bool,
    sampled: f64,
    scaled: f64,
}

impl Trace<'_> {
    /// `sizes` has the bytes of each argument's buffer, or 0.
    pub fn profile(&self, sizes: &[u64]) -> LineProfile {
        let (strata, width) = (self.strata, self.lanes.width as usize);
        let (group, unit) = (strata.group_size as usize, strata.unit_size() as usize);
        let tally = Tally::of(self, sizes, group, width);
        let regrouped = (unit > group).then(|| Tally::of(self, sizes, unit, width));
        let fullest = regrouped.as_ref().unwrap_or(&tally);
        let bytes = fullest.bytes.iter().zip(sizes);
        LineProfile {
            lanes: self.lanes,
            launches: 1,
            traced_launches: 1,
            groups: strata.groups.into(),
            items: f64::from(strata.groups) * f64::from(strata.group_size),
            is_exact: strata.weights().all(|weight| weight == 1) && self.coverage == 1.0,
            coverage: self.coverage,
            bytes: bytes.flat_map(|(both, &size)| both.map(|it| it.min(size as f64))).sum(),
            regrouped: regrouped.as_ref().map(Tally::lines),
            lines: tally.lines(),
        }
    }
}

impl<'a> Tally<'a> {
    /// Each `group` work-items are cut into warps of `width`.
    fn of(trace: &'a Trace, sizes: &'a [u64], group: usize, width: usize) -> Self {
        let mut tally = Self {
            trace,
            sizes,
            sites: vec![SiteTally::default(); trace.kernel.sites.len()],
            bytes: vec![[0.0; 2]; sizes.len()],
            contended: FxHashMap::default(),
            unit: 0,
            weight: 0.0,
            width: 0,
            latest: Vec::new(),
            sorted: Vec::new(),
        };
        let (unit_size, mut paths) = (trace.strata.unit_size() as usize, Vec::<Vec<Event>>::new());
        for (unit, weight) in trace.strata.weights().enumerate() {
            (tally.unit, tally.weight) = (unit, f64::from(weight) / trace.coverage);
            for start in (unit * unit_size..(unit + 1) * unit_size).step_by(group) {
                for first in (start..start + group).step_by(width) {
                    tally.width = width.min(start + group - first);
                    paths.resize_with(tally.width, Vec::new);
                    for (owner, path) in (first..).zip(&mut paths) {
                        path.clear();
                        path.extend(trace.path(owner));
                    }
                    tally.latest.clear();
                    tally.latest.resize(tally.width, [(0, u64::MAX); 2]);
                    warps::replay(&paths, |step| tally.step(&step));
                }
            }
        }
        tally.charge_hottest_sector();
        tally
    }

    fn step(&mut self, step: &Step) {
        let (weight, lanes) = (self.weight, step.active.len() as f64);
        let SiteTally { counts, idle, .. } = &mut self.sites[step.site];
        counts.executions += weight;
        counts.lanes += weight * lanes;
        *idle += weight * (1.0 - lanes / self.width as f64);
        match self.trace.kernel.sites[step.site].kind {
            SiteKind::Mark | SiteKind::Barrier => {}
            SiteKind::Branch => {
                counts.branches += weight;
                counts.divergent_branches += if step.parts { weight } else { 0.0 };
            }
            SiteKind::Access(access) => self.access(step, access),
        }
    }

    fn access(&mut self, step: &Step, access @ Access { memory, action, size }: Access) {
        self.sorted.clear();
        self.sorted.extend(step.active.iter().map(|&(_, address)| address));
        self.sorted.sort_unstable();
        self.sorted.dedup();
        let (weight, counts) = (self.weight, &mut self.sites[step.site].counts);
        let (lanes, addresses) = (step.active.len() as f64, self.sorted.len() as f64);
        if action == Action::Atomic {
            counts.atomics += weight * lanes;
            counts.atomic_conflicts += weight * (lanes - addresses);
            if memory == Memory::Local {
                counts.local_atomic_conflicts += weight * (lanes - addresses);
            }
        }
        let requests = weight * if action == Action::Update { 2.0 } else { 1.0 };
        match memory {
            Memory::Constant => counts.constant_replays += weight * (addresses - 1.0),
            Memory::Local => {
                let conflicts = requests::bank_conflicts(step.active, size, self.trace.lanes.banks);
                counts.local_requests += requests;
                counts.bank_conflicts += requests * conflicts as f64;
            }
            Memory::Global => self.global_access(step, access, requests),
        }
    }

    fn global_access(&mut self, step: &Step, Access { action, size, .. }: Access, requests: f64) {
        let [bytes, sectors] = [1, SECTOR].map(|block| requests::blocks(&self.sorted, size, block));
        let (least, is_write) = (bytes.div_ceil(SECTOR), action != Action::Read);
        let mut repeated = 0;
        for &(lane, address) in step.active {
            let now = (step.site, address / SECTOR);
            let (site, sector) =
                std::mem::replace(&mut self.latest[lane][usize::from(is_write)], now);
            repeated += u64::from(sector == now.1 && site != now.0);
        }

        let SiteTally { counts, stride, .. } = &mut self.sites[step.site];
        counts.requests += requests;
        counts.sectors += requests * sectors as f64;
        counts.least_sectors += requests * least as f64;
        // A request that only straddles a few sectors shares them with its neighbours in a cache.
        if sectors >= 2 * least && sectors > least + 3 && action != Action::Atomic {
            let excess = sectors - least;
            if let Some(step) = requests::stride(step.active).filter(|&step| step > size) {
                counts.strided_sectors += requests * excess as f64;
                *stride = Some(step);
            } else {
                counts.scattered_sectors += requests * excess as f64;
                counts.repeated_sectors += requests * repeated.min(excess) as f64;
            }
        }

        if let Some((argument, _)) = self.trace.locate(self.sorted[0], self.sizes) {
            let [read, written] = &mut self.bytes[argument];
            *read += if action == Action::Write { 0.0 } else { self.weight * bytes as f64 };
            *written += if is_write { self.weight * bytes as f64 } else { 0.0 };
        }
        if action == Action::Atomic {
            self.contend(step.site);
        }
    }

    /// Compilers combine a warp's atomic operations on one address into one.
    fn contend(&mut self, site: usize) {
        let unit = self.unit;
        for address in &self.sorted {
            let new = Contention { site, unit, is_shared: false, sampled: 0.0, scaled: 0.0 };
            let contention = self.contended.entry(address / SECTOR).or_insert(new);
            contention.is_shared |= contention.unit != unit;
            contention.sampled += 1.0;
            contention.scaled += self.weight;
        }
    }

    fn charge_hottest_sector(&mut self) {
        let total = |it: &Contention| if it.is_shared { it.scaled } else { it.sampled };
        if let Some(hottest) = self.contended.values().max_by(|a, b| total(a).total_cmp(&total(b)))
        {
            self.sites[hottest.site].counts.serial_atomics = total(hottest);
        }
    }

    /// A line's executions are those of the block on it that runs most often.
    fn lines(&self) -> Vec<LineCounts> {
        let kernel = self.trace.kernel;
        let mut lines = BTreeMap::new();
        let mut add = |line: usize, counts: Counts, stride: Option<u64>| {
            let (all, any): &mut (Counts, _) = lines.entry(&kernel.lines[line]).or_default();
            let Counts { executions, lanes, .. } =
                if counts.executions > all.executions { counts } else { *all };
            all.add(&counts, 1.0);
            (all.executions, all.lanes, *any) = (executions, lanes, stride.or(*any));
        };
        for (site, &SiteTally { counts, idle, stride }) in kernel.sites.iter().zip(&self.sites) {
            let Counts { executions, lanes, .. } = counts;
            if executions == 0.0 {
                continue;
            }
            add(site.line, counts, stride);
            for (line, work) in site.block.iter().flat_map(|&block| &kernel.blocks[block]) {
                let idle_slots = idle * (work.slots + work.double_slots);
                let work = work.executed(executions, lanes);
                add(
                    *line,
                    Counts { executions, lanes, idle_slots, work, ..Counts::default() },
                    None,
                );
            }
        }
        let lines = lines.into_iter();
        lines
            .map(|(line, (counts, stride))| LineCounts { line: line.clone(), counts, stride })
            .collect()
    }
}
