//! The tables that give meaning to the site and object numbers in a checked program.

use clinic_analysis::accesses::AccessKind;
use clinic_report::Report;
use clinic_sema::types::Space;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::fault::numeric::Operation;
use crate::layout::ElementLayout;
use crate::runtime::RANKS;
use crate::{Checks, Shared};

pub(crate) const NULL_OBJECT: u32 = 0;
pub(crate) const UNKNOWN_OBJECT: u32 = 1;

/// The kernels, sites and objects of one program, which may be linked from several units.
///
/// The launcher reads it from a file, to report the faults of a process that has crashed.
#[derive(Debug, Serialize, Deserialize)]
pub struct Catalogue {
    kernels: Vec<Kernel>,
    pub(crate) sites: Vec<Site>,
    pub(crate) objects: Vec<Object>,
    /// For the site of each asynchronous copy, the sites of its destination and its source.
    pub(crate) copies: FxHashMap<u32, [u32; 2]>,
    /// The operation at each site of arithmetic.
    pub(crate) operations: FxHashMap<u32, Operation>,
    /// The site of each rank from 1 on. A rank is a site's short number in a shadow cell; once the
    /// ranks run out, sites share rank 0.
    pub(crate) ranked: Vec<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    /// How many parameters the application sees.
    pub parameters: usize,
    /// The indices of the parameters that are samplers.
    pub samplers: Vec<usize>,
    pub objects: Vec<Shared>,
    /// Why the kernel must be launched from the plain program.
    pub obstacle: Option<String>,
    /// The checks that are made, at least in part.
    pub checks: Checks,
    /// The checks that were asked for and cannot be made, each with its reason.
    pub gaps: Vec<String>,
    /// Lines that may go before the checked source, which then defines only the kernels so selected.
    pub selection: String,
    /// The number of its records, as an estimate of its build time.
    pub weight: usize,
    pub(crate) uses_group_size: bool,
    pub(crate) handovers: Vec<Handover>,
    /// The kernel has the hidden parameters of the check for races, or for unwritten memory, even
    /// if it cannot make that check.
    pub(crate) takes_cells: bool,
    pub(crate) takes_marks: bool,
    /// The number of ranks that its shadow cells must tell apart.
    pub(crate) ranks: usize,
    pub(crate) has_global_epochs: bool,
    pub(crate) has_local_epochs: bool,
    /// The cells of the variables at program scope.
    pub(crate) static_cells: u64,
}

/// An atomic that may synchronise work-items, by taking a lock or reading a flag in this address
/// space.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Handover {
    pub(crate) line: String,
    pub(crate) space: Space,
}

/// A place that is checked.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Site {
    /// Holds the line and the trail of macros.
    pub(crate) report: Report,
    pub(crate) action: Action,
    /// In bytes.
    pub(crate) size: u64,
    pub(crate) alignment: u32,
    pub(crate) space: Space,
    /// The name of the image, if one is accessed.
    pub(crate) image: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Action {
    Read,
    Write,
    /// A read and a write, as by `+=`.
    Update,
    Atomic,
    /// A pointer that the application passes to a kernel.
    Argument,
    Barrier,
    Copy,
    Arithmetic,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Object {
    pub(crate) name: String,
    /// Such as "the `__local` array `tile`".
    pub(crate) description: String,
    /// The element type of a pointer argument, if the host may lay it out differently.
    pub(crate) element: Option<ElementLayout>,
}

impl From<AccessKind> for Action {
    fn from(kind: AccessKind) -> Self {
        match kind {
            AccessKind::Read => Self::Read,
            AccessKind::Write => Self::Write,
            AccessKind::Update => Self::Update,
            AccessKind::Atomic(_) => Self::Atomic,
        }
    }
}

impl Default for Catalogue {
    fn default() -> Self {
        let nameless = |text: &str| Object {
            name: String::new(),
            description: text.to_owned(),
            element: None,
        };
        Self {
            kernels: Vec::new(),
            sites: Vec::new(),
            copies: FxHashMap::default(),
            operations: FxHashMap::default(),
            objects: vec![nameless("a null or unset pointer"), nameless("an unknown object")],
            ranked: Vec::new(),
        }
    }
}

impl Catalogue {
    /// Whether some kernel must be launched from the plain program.
    pub fn has_obstacle(&self) -> bool {
        self.kernels.iter().any(|kernel| kernel.obstacle.is_some())
    }

    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }

    /// How many places are checked.
    pub fn sites(&self) -> usize {
        self.sites.len()
    }

    pub(crate) fn add_kernel(&mut self, kernel: Kernel) {
        self.kernels.push(kernel);
    }

    /// Call this once all units have added their sites.
    pub(crate) fn count_ranks(&mut self) {
        self.kernels.iter_mut().for_each(|kernel| kernel.ranks = self.ranked.len());
    }

    pub(crate) fn add_site(&mut self, site: Site) -> u32 {
        self.sites.push(site);
        self.sites.len() as u32 - 1
    }

    pub(crate) fn add_object(&mut self, name: &str, description: String) -> u32 {
        self.objects.push(Object { name: name.to_owned(), description, element: None });
        self.objects.len() as u32 - 1
    }

    /// The rank of `site`: a number that is small enough for a shadow cell.
    pub(crate) fn rank(&mut self, site: u32) -> u32 {
        let known = self.ranked.iter().rposition(|&ranked| ranked == site);
        if known.is_none() && self.ranked.len() + 1 < RANKS as usize {
            self.ranked.push(site);
            return self.ranked.len() as u32;
        }
        known.map_or(0, |index| index as u32 + 1)
    }
}
