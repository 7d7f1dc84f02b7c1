//! What the front end reads in a program's [recipe](Recipe).
//!
//! Nothing is analysed before a tool asks, and the signatures only once for each recipe.

mod behaviour;
mod signature;

use std::sync::{Arc, OnceLock};

use clinic_analysis::ProgramView;
use opencl_sys::CL_KERNEL_NUM_ARGS;
use rustc_hash::FxHashMap;

pub use self::behaviour::Usage;
pub use self::signature::{DataType, Parameter, ParameterKind, Signature};
use crate::build::{Compilation, Recipe};
use crate::model::ProgramRecord;
use crate::{CallContext, ContextId, DeviceId, KernelId, Subject, guarded};

/// Who decides the `#if` branches that depend on a compiler's own macros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Branches {
    /// The front end, from what it knows of the device. That costs no build, and proves nothing.
    Guessed,
    /// The device's compiler, which may take a build of a small program.
    Probed,
}

type Signatures = FxHashMap<String, Arc<Signature>>;

/// Attached to a recipe.
#[derive(Default)]
struct KnownSignatures {
    guessed: OnceLock<Signatures>,
    probed: OnceLock<Signatures>,
}

impl CallContext<'_> {
    /// `None` if the kernel has no source that Clinic can read. Without a device, for any of the program's.
    pub fn signature(
        &self,
        kernel: KernelId,
        device: Option<DeviceId>,
        branches: Branches,
    ) -> Option<Arc<Signature>> {
        let record = self.model.get(kernel)?;
        let signature = self.signatures(record.program.as_ref()?, device, branches, |all| {
            all.get(&record.name).cloned()
        })??;
        let count = self.driver.number(Subject::Kernel(kernel), CL_KERNEL_NUM_ARGS);
        count.is_none_or(|count| count == signature.parameters.len() as u64).then_some(signature)
    }

    /// The signatures of all the program's kernels, in no order.
    pub fn all_signatures(
        &self,
        program: &ProgramRecord,
        device: Option<DeviceId>,
        branches: Branches,
    ) -> Option<Vec<Arc<Signature>>> {
        self.signatures(program, device, branches, |all| all.values().cloned().collect())
    }

    /// Gives `reader` the typed tree of each of the program's units, which may have errors. Each call
    /// reads the text anew. `None` without a source.
    pub fn read_program<T>(
        &self,
        program: &ProgramRecord,
        device: Option<DeviceId>,
        branches: Branches,
        reader: impl FnOnce(&[ProgramView]) -> T,
    ) -> Option<T> {
        self.read(&*self.recipe(program, device)?, program.context, branches, reader)
    }

    fn signatures<T>(
        &self,
        program: &ProgramRecord,
        device: Option<DeviceId>,
        branches: Branches,
        reader: impl FnOnce(&Signatures) -> T,
    ) -> Option<T> {
        let recipe = self.recipe(program, device)?;
        let KnownSignatures { guessed, probed } = &*recipe.attachments.get();
        let wanted = if branches == Branches::Probed { probed } else { guessed };
        if let Some(known) = probed.get().or(wanted.get()) {
            return Some(reader(known));
        }
        // A probe may run a callback that comes back here, so the cell is not held meanwhile.
        // A text on which the front end has panicked is not read again.
        let read = || guarded(|| self.read(&recipe, program.context, branches, Signature::all))?;
        let read = match branches {
            Branches::Guessed => recipe.remembered(self.driver, "signatures", read),
            Branches::Probed => read(),
        };
        let by_name = read.into_iter().flatten().map(|it| (it.kernel.clone(), Arc::new(it)));
        Some(reader(wanted.get_or_init(|| by_name.collect())))
    }

    fn recipe(&self, program: &ProgramRecord, device: Option<DeviceId>) -> Option<Arc<Recipe>> {
        let device = device.or_else(|| Some(program.recipes().first()?.device))?;
        program.recipe(self.driver, device).ok()
    }

    fn read<T>(
        &self,
        recipe: &Recipe,
        context: ContextId,
        branches: Branches,
        reader: impl FnOnce(&[ProgramView]) -> T,
    ) -> Option<T> {
        let read = |unit: &Compilation| match branches {
            Branches::Guessed => unit.guess(unit.given(), self.driver, recipe.device).ok(),
            Branches::Probed => unit.read(unit.given(), self.driver, context, recipe.device).ok(),
        };
        let readings: Vec<_> = recipe.units.iter().map(read).collect::<Option<_>>()?;
        let views = readings.iter().map(|it| ProgramView::new(&it.unit, &it.workspace.symbols));
        Some(reader(&views.collect::<Vec<_>>()))
    }
}
