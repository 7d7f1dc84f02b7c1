//! Which bytes of its arguments one launch of a kernel reads and writes.
//!
//! A program is lowered to a [`Slice`], which keeps only its control flow, its integers and its
//! addresses, and of floating point the comparisons. That is interpreted over intervals, for a box of
//! work-items at a time, with the launch's real sizes and arguments. What memory holds is unknown.
//! [`Launch::search`] is branch and bound: it drops a box whose accesses all miss what is looked for,
//! and halves any other.
//!
//! So both of its answers are proofs, provided that the kernel ends and stays within its buffers:
//! [`Evidence::Shown`] has a work-item that makes the access with the [`Certainty`] asked for, and
//! [`Evidence::Absent`] holds for all work-items. The rest is [`Evidence::Open`].
//!
//! [`Obligations`] use the same interpreter to prove that a launch does stay within them.

mod lower;
mod proof;
mod run;
mod term;
mod value;

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use clinic_sema::tree::Tokens;
use clinic_sema::types::Scalar;

pub use self::proof::{Obligations, Parameter};
use self::run::{Items, Run};
use self::term::{Routine, Term};
use crate::ranges::Interval;

/// What is needed of a program to follow its addresses. Unlike a tree, threads can share it.
pub struct Slice {
    terms: Vec<Term>,
    routines: Vec<Routine>,
    kernels: Vec<Kernel>,
    /// The source of each access.
    pub sites: Vec<Tokens>,
}

struct Kernel {
    name: String,
    routine: usize,
    group_size: Option<[u32; 3]>,
}

pub struct Launch {
    slice: Arc<Slice>,
    kernel: usize,
    grid: Grid,
    arguments: Vec<Input>,
    /// One touch for each parameter and mode, which covers those of all work-items. Many searches
    /// need no more.
    summary: OnceLock<Vec<Touch>>,
}

/// The work-items of a launch. Axes that it does not use have a size of 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// `None` if the driver chooses.
    pub local: Option<[u64; 3]>,
}

/// The value of an argument.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Unknown,
    Null,
    /// A scalar or a vector, with the type and the number of its lanes, or else a structure.
    Bytes(Vec<u8>, Option<(Scalar, u8)>),
    Buffer,
    /// For [`Obligations`]: it points so far into so many bytes, and its address has this alignment.
    Memory {
        size: u64,
        offset: u64,
        alignment: u32,
    },
    /// With its pixels on each axis. An array's layers follow its last dimension.
    Image([u64; 3]),
}

/// One access by each of some work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    /// Its index among [`Slice::sites`].
    pub site: usize,
    /// `None` if it may go through any.
    pub parameter: Option<usize>,
    pub mode: Mode,
    pub reach: Reach,
    /// All of the work-items make it, whatever the data.
    pub is_sure: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mode {
    pub reads: bool,
    pub writes: bool,
    pub is_atomic: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// So many bytes, from one of these offsets after the argument.
    Bytes {
        offsets: Interval,
        width: u64,
    },
    /// One pixel in this box.
    Pixel([Interval; 3]),
    Anywhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence<T> {
    Shown(T),
    Absent,
    Open,
}

/// What a search asks of the access that it shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certainty {
    /// The work-item makes it whatever the data.
    Sure,
    /// It may also stand under conditions whose values are not known.
    Conditional,
}

/// An access that a search has found.
#[derive(Clone, Copy, Debug)]
pub struct Witness {
    pub touch: Touch,
    /// The global id.
    pub item: [u64; 3],
}

/// The steps of interpretation that searches may still take.
pub struct Budget(pub u64);

impl Mode {
    pub const READ: Self = Self { reads: true, writes: false, is_atomic: false };
    pub const WRITE: Self = Self { reads: false, writes: true, is_atomic: false };
    pub const UPDATE: Self = Self { reads: true, writes: true, is_atomic: false };

    /// Whether two such accesses to one byte need an order.
    pub fn conflicts_with(self, other: Self) -> bool {
        (self.writes || other.writes) && !(self.is_atomic && other.is_atomic)
    }
}

impl<T> Evidence<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Evidence<U> {
        match self {
            Self::Shown(proof) => Evidence::Shown(change(proof)),
            Self::Absent => Evidence::Absent,
            Self::Open => Evidence::Open,
        }
    }

    /// Whether any of `cases` holds.
    pub fn any(cases: impl IntoIterator<Item = Self>) -> Self {
        let mut rest = Self::Absent;
        for case in cases {
            match case {
                Self::Shown(_) => return case,
                Self::Open => rest = case,
                Self::Absent => {}
            }
        }
        rest
    }

    /// For evidence about something that need not happen, unless it `is_sure`.
    pub fn provided(self, is_sure: bool) -> Self {
        if matches!(self, Self::Shown(_)) && !is_sure { Self::Open } else { self }
    }
}

impl Grid {
    /// From lists as OpenCL takes them. That of the offsets may be empty.
    pub fn new(
        dimensions: u32,
        offset: &[usize],
        global: &[usize],
        local: Option<&[usize]>,
    ) -> Self {
        let axes = |sizes: &[usize], unused| {
            [0, 1, 2].map(|axis| sizes.get(axis).map_or(unused, |&size| size as u64))
        };
        let local = local.map(|local| axes(local, 1));
        Self { dimensions, offset: axes(offset, 0), global: axes(global, 1), local }
    }
}

impl Kernel {
    /// With the size of group that the kernel requires, if the launch names none.
    fn complete(&self, grid: Grid) -> Grid {
        let required = self.group_size.map(|size| size.map(u64::from));
        Grid { local: grid.local.or(required).filter(|local| !local.contains(&0)), ..grid }
    }
}

impl Slice {
    pub fn has_kernel(&self, name: &str) -> bool {
        self.kernels.iter().any(|kernel| kernel.name == name)
    }
}

/// Equal launches make the same accesses.
impl PartialEq for Launch {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.slice, &other.slice)
            && (self.kernel, self.grid, &self.arguments)
                == (other.kernel, other.grid, &other.arguments)
    }
}

impl Eq for Launch {}

impl Hash for Launch {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.kernel, self.grid, &self.arguments).hash(state);
    }
}

impl Launch {
    /// `None` if the program has no such kernel, or the grid is empty.
    pub fn new(slice: &Arc<Slice>, name: &str, grid: Grid, arguments: Vec<Input>) -> Option<Self> {
        let kernel = slice.kernels.iter().position(|kernel| kernel.name == name)?;
        (!grid.global.contains(&0)).then(|| Self {
            slice: slice.clone(),
            kernel,
            grid: slice.kernels[kernel].complete(grid),
            arguments,
            summary: OnceLock::new(),
        })
    }

    /// Looks for an access that `judge` accepts. That must answer [`Evidence::Shown`] only if it holds
    /// for every place in the access's reach, and [`Evidence::Absent`] only if it holds for none.
    pub fn search<T>(
        &self,
        certainty: Certainty,
        budget: &mut Budget,
        mut judge: impl FnMut(&Touch, &mut Budget) -> Evidence<T>,
    ) -> Evidence<(Witness, T)> {
        let (kernel, all) = (&self.slice.kernels[self.kernel], Items::all(self.grid));
        let run = |items: Items, budget: &mut Budget| {
            Run::kernel(&self.slice, kernel, items, &self.arguments, budget)
        };
        let summary = self.summary.get_or_init(|| summarise(run(all, budget)));
        if summary.iter().all(|touch| matches!(judge(touch, budget), Evidence::Absent)) {
            return Evidence::Absent;
        }
        let (mut boxes, mut rest) = (vec![all], Evidence::Absent);
        while let Some(items) = boxes.pop() {
            if !budget.spend(1) {
                return Evidence::Open;
            }
            let halves = items.halves();
            // In a box of several, a condition may still turn out to be false for each.
            let takes_any = certainty == Certainty::Conditional && halves.is_none();
            let mut is_open = false;
            for touch in run(items, budget) {
                if !budget.spend(1) {
                    return Evidence::Open;
                }
                let counts = touch.is_sure || (takes_any && touch.parameter.is_some());
                match judge(&touch, budget).provided(counts) {
                    Evidence::Shown(proof) => {
                        return Evidence::Shown((Witness { touch, item: items.first() }, proof));
                    }
                    Evidence::Open => is_open = true,
                    Evidence::Absent => {}
                }
            }
            match halves.filter(|_| is_open) {
                Some([lower, upper]) => boxes.extend([upper, lower]),
                None if is_open => rest = Evidence::Open,
                None => {}
            }
        }
        rest
    }
}

fn summarise(touches: Vec<Touch>) -> Vec<Touch> {
    let mut summary = Vec::<Touch>::new();
    for touch in touches {
        match summary.iter_mut().find(|it| (it.parameter, it.mode) == (touch.parameter, touch.mode))
        {
            Some(known) => known.reach = known.reach.union(touch.reach),
            None => summary.push(Touch { is_sure: false, ..touch }),
        }
    }
    summary
}

impl Reach {
    fn union(self, other: Self) -> Self {
        match (self, other) {
            (Self::Bytes { offsets, width }, Self::Bytes { offsets: others, width: other }) => {
                Self::Bytes { offsets: offsets.union(others), width: width.max(other) }
            }
            (Self::Pixel(own), Self::Pixel(others)) => {
                Self::Pixel([0, 1, 2].map(|axis| own[axis].union(others[axis])))
            }
            _ => Self::Anywhere,
        }
    }
}

impl Budget {
    /// False once it has run out.
    pub fn spend(&mut self, steps: u64) -> bool {
        self.0 = self.0.saturating_sub(steps);
        self.0 > 0
    }
}
