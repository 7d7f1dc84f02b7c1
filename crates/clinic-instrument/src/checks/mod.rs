//! The checks. Each is one file that implements [`Check`], its `.cl` file, and a line in [`chosen`].
//!
//! A check says which accesses it wants, and gives text for them. It does not know where that text
//! goes, nor what the other checks say: `emit` arranges that.

mod alignment;
mod alike;
mod barriers;
mod bounds;
mod copies;
mod fences;
mod loop_limit;
mod numeric;
mod races;
mod unwritten;

use clinic_analysis::Body;
use clinic_analysis::program::Node;
use clinic_lanes::Masking;
use clinic_rewrite::Located;
use clinic_sema::Id;
use clinic_sema::tree::{Expr, Function, Tokens, Variable};
use clinic_sema::types::Type;

use self::alike::UsedAlike;
pub(crate) use self::copies::PENDING;
use crate::catalogue::Action;
use crate::facts::Facts;
use crate::output::Output;
use crate::records::{Access, FunctionRecords, Record, UnitRecords};
use crate::runtime::Part;
use crate::{Checks, Kernel};

/// In a masked function, a condition that holds if the work-item is active.
const IS_ACTIVE: &str = "__clinic_is_active(&__clinic->mask)";

/// Numbers the layer of an image array, after the axes x, y and z.
const LAYER_AXIS: usize = 3;

/// The axis of each coordinate of an image, from the name of its type.
fn image_axes(type_name: &str) -> impl Iterator<Item = usize> {
    let dimensions =
        1 + usize::from(type_name.contains("2d")) + 2 * usize::from(type_name.contains("3d"));
    (0..dimensions).chain(type_name.contains("array").then_some(LAYER_AXIS))
}

/// Bounds and alignment are always checked, since no other check would be safe without them.
pub(crate) fn chosen<'a>(
    facts: &'a Facts<'a>,
    records: &'a UnitRecords<'a>,
    masking: &'a Masking,
) -> Vec<Box<dyn Check + 'a>> {
    let mut checks: Vec<Box<dyn Check>> =
        vec![Box::new(bounds::Bounds::new(facts)), Box::new(alignment::Alignments::new(facts))];
    // A use before the wait must be in the log before the race that it explains.
    if facts.linkage.checks.copies {
        checks.push(Box::new(copies::Copies::new(facts, records, masking)));
    }
    let Checks { races, unwritten, .. } = facts.linkage.checks;
    let alike =
        if races || unwritten { UsedAlike::new(facts, records) } else { UsedAlike::default() };
    if races {
        checks.push(Box::new(races::Races::new(facts, records, alike.clone())));
    }
    if unwritten {
        checks.push(Box::new(unwritten::Unwritten::new(facts, records, alike)));
    }
    if facts.linkage.checks.barriers {
        checks.push(Box::new(barriers::Barriers::new(facts, masking)));
        checks.push(Box::new(fences::Fences::new(facts, records)));
    }
    if facts.linkage.checks.numeric {
        checks.push(Box::new(numeric::Numeric::new(facts, records, masking)));
    }
    if facts.linkage.device.is_llvmpipe {
        checks.push(Box::new(loop_limit::LoopLimit));
    }
    checks
}

/// The text that a method returns is OpenCL C, in which `__clinic` points to the work-item's state.
pub(crate) trait Check {
    /// The check's part of the runtime, which goes before the program.
    fn runtime(&self) -> Part;

    /// The hidden parameters that `kernel` takes for this check, after the extents.
    fn parameters(&self, _kernel: &Function) -> Vec<HiddenParameter> {
        Vec::new()
    }

    /// Statements for the start of a function. This is called once its accesses have been edited, so
    /// a check can also put text around any other node here.
    fn enter(&self, _body: &Body, _output: &mut Output) -> Option<String> {
        None
    }

    /// Statements for each end of a kernel.
    fn leave(&self, _kernel: &Body) -> Option<String> {
        None
    }

    /// Statements for the start of a kernel, about one of its pointers.
    fn argument(&self, _argument: &ArgumentSite, _output: &mut Output) -> Option<String> {
        None
    }

    /// Adds this check's data to `bounds`, the expression for the bounds of `variable`.
    fn variable_bounds(&self, _variable: Id<Variable>, _bounds: &str) -> Option<String> {
        None
    }

    /// Expressions to evaluate after the arguments of a call, each with a comma after it.
    fn hand_over(&self, _call: Id<Expr>, _callee: &Function) -> Option<String> {
        None
    }

    /// An access that no check wants is left as it is.
    fn wants(&self, _access: &Access) -> bool {
        false
    }

    /// Adds what must hold for an access to be made as it is written.
    fn guard(&self, _at: &AccessSite, _guard: &mut Guard, _output: &mut Output) {}

    /// The conditions under which an image is accessed. Each reports its own failure.
    fn guard_image(&self, _at: &ImageSite) -> Vec<String> {
        Vec::new()
    }

    /// An expression that records an access which has passed its guard.
    fn observe(&self, _at: &AccessSite, _event: Event, _output: &mut Output) -> Option<String> {
        None
    }

    /// The same for an access to an image.
    fn observe_image(&self, _at: &ImageSite, _output: &mut Output) -> Option<String> {
        None
    }

    /// A statement that records one element which a faulty copy has stored.
    fn salvaged_element(&self, _to: &AccessSite) -> Option<String> {
        None
    }

    /// Statements that run after a copy's elements have been moved, and yield its event. If any
    /// check returns some, the driver's copy function is not called.
    fn copy(&self, _at: &CopySite, _output: &mut Output) -> Option<String> {
        None
    }

    /// Statements that go before a barrier. If there are any, the barrier gets both memory fences.
    fn before_barrier(&self, _at: &BarrierSite) -> Option<String> {
        None
    }

    /// Statements that follow a barrier.
    fn barrier(&self, _at: &BarrierSite, _output: &mut Output) -> Option<String> {
        None
    }

    /// Adds to a kernel's entry in the catalogue, above all what the check cannot see in it.
    fn describe(&self, _entry: &mut KernelEntry, _output: &Output) {}
}

/// An access, with expressions for its values at run time. None of them has a side effect.
pub(crate) struct AccessSite<'r> {
    pub(crate) access: &'r Access,
    /// Its number in the catalogue.
    pub(crate) site: u32,
    pub(crate) pointer: String,
    /// The pointer as a number.
    pub(crate) address: String,
    /// The same for the whole vector, if a lane of one is accessed.
    pub(crate) object_address: String,
    /// The bounds of the object that the pointer came from.
    pub(crate) bounds: String,
    /// The bounds of the innermost member array on the way, which cost more to compute.
    pub(crate) narrow_bounds: String,
    /// The flat index into each of [`Access::arrays`].
    pub(crate) indices: Vec<String>,
    /// For a copy, the number of elements and the distance between them.
    pub(crate) repetition: Option<(String, String)>,
}

pub(crate) struct HiddenParameter {
    pub(crate) declaration: String,
    /// Its argument when one kernel calls another.
    pub(crate) from_kernel: &'static str,
}

pub(crate) struct ImageSite<'r> {
    pub(crate) call: Id<Expr>,
    pub(crate) site: u32,
    pub(crate) image: &'r str,
    pub(crate) image_type: Type,
    pub(crate) coordinates: &'r str,
    pub(crate) coordinate_type: Type,
    /// The variable that holds what a write stores.
    pub(crate) written: Option<&'r str>,
}

pub(crate) struct ArgumentSite<'r> {
    pub(crate) parameter: Id<Variable>,
    pub(crate) pointee: Type,
    pub(crate) address: &'r str,
    pub(crate) bounds: &'r str,
}

pub(crate) struct BarrierSite<'r> {
    pub(crate) call: Id<Expr>,
    pub(crate) fences: &'r str,
    /// In a masked function, how many of the group's work-items are active.
    pub(crate) active: Option<&'r str>,
    /// In a wait for copies, the number of events and the pointer to them.
    pub(crate) awaited: Option<(&'r str, &'r str)>,
}

pub(crate) struct CopySite<'r> {
    pub(crate) call: Id<Expr>,
    pub(crate) to: &'r AccessSite<'r>,
    pub(crate) from: &'r AccessSite<'r>,
    /// Whether the guards of both hold.
    pub(crate) is_sound: &'r str,
    /// The event that the program passes, which the copy is to share.
    pub(crate) event: &'r str,
}

/// The test before an access. If it holds the access takes the fast path, and else the slow path.
#[derive(Default)]
pub(crate) struct Guard {
    pub(crate) conditions: Vec<String>,
    pub(crate) slow_path: SlowPath,
    /// The condition under which an access on the slow path is legal, provided that it is in
    /// bounds, as in a packed structure. Such an access is observed like any other.
    pub(crate) excuse: Option<String>,
}

#[derive(Default)]
pub(crate) enum SlowPath {
    /// No condition can fail.
    #[default]
    Unreachable,
    /// The expression reports the fault. A read then gives zero, and a write is dropped.
    Skip { report: String },
    /// The expression reports any fault, and tells whether to make the access byte by byte.
    Bytewise { diagnose: String },
}

#[derive(Clone, Copy)]
pub(crate) enum Event<'t> {
    Read,
    /// `staging` are statements that put a copy of the value behind `__clinic_bytes`. There are none
    /// if the value depends on what was there before.
    Write {
        staging: Option<&'t str>,
    },
    Atomic,
    AtomicLoad,
    /// A compare-and-exchange. One that fails writes nothing.
    Exchange {
        has_succeeded: &'t str,
    },
    /// All elements of an asynchronous copy.
    Copy,
}

/// A kernel's entry in the catalogue, while the checks fill it in.
pub(crate) struct KernelEntry<'r> {
    pub(crate) kernel: Kernel,
    /// The variable behind each of [`Kernel::objects`].
    pub(crate) objects: Vec<Id<Variable>>,
    /// The kernel and all that it calls.
    pub(crate) reach: Vec<&'r FunctionRecords<'r>>,
    /// What is not checked, and where. The entry names the first of each kind.
    pub(crate) omissions: Vec<(String, Tokens)>,
    /// The driver should not run its work-items as the lanes of a vector.
    pub(crate) prefers_scalar: bool,
}

impl AccessSite<'_> {
    /// The arguments `bounds, address, size` of the functions that report.
    pub(crate) fn range(&self) -> String {
        format!("{}, {}, {}", self.narrow_bounds, self.address, self.access.layout.size)
    }

    /// For a copy, the arguments `bounds, address, size, count, stride`.
    pub(crate) fn repeated_range(&self) -> Option<String> {
        let (count, stride) = self.repetition.as_ref()?;
        Some(format!("{}, {count}, {stride}", self.range()))
    }

    /// Whether the access is in bounds, without a report.
    pub(crate) fn fits(&self) -> String {
        format!("__clinic_fits({})", self.range())
    }

    /// A slow path that reports an access out of bounds, and else one that `is_misaligned`.
    pub(crate) fn bytewise(&self, is_misaligned: &str) -> SlowPath {
        let (site, range) = (self.site, self.range());
        let diagnose =
            format!("__clinic_diagnose(__clinic, {site}, {range}, {is_misaligned} != 0)");
        SlowPath::Bytewise { diagnose }
    }

    pub(crate) fn is_read(&self) -> bool {
        self.access.action == Action::Read
    }
}

impl<'r> KernelEntry<'r> {
    /// The records of the kernel and of all functions that it calls.
    pub(crate) fn records(&self) -> impl Iterator<Item = &'r Record> {
        self.reach.iter().flat_map(|function| &function.records)
    }

    /// Notes each node of the kernel's functions for which `omission` names something.
    pub(crate) fn omit(&mut self, facts: &Facts, omission: impl Fn(Node) -> Option<String>) {
        for &node in self.reach.iter().flat_map(|function| &function.body.nodes) {
            self.omissions.extend(omission(node).map(|what| (what, node.tokens(facts.program))));
        }
    }
}
