//! Refuses a launch in which the supplied block functions might change an image's bytes.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clinic_host::model::MemoryRecord;
use clinic_host::{
    Action, Call, CallContext, Command, Launcher, MemoryId, Object, Reply, Result, Routine, Stage,
    Tool, Topics,
};
use clinic_protocol::repairs::IMAGE_FORMAT;
use clinic_report::{Report, Severity};
use clinic_rules::image_blocks::{LOSSY_IMAGE, has_image_blocks, loses_bytes};
use opencl_sys::{CL_IMAGE_FORMAT_NOT_SUPPORTED, CL_MEM_OBJECT_IMAGE2D};

use super::Notes;

struct LossyImages {
    notes: Notes,
    /// The application has made such an image.
    are_any: AtomicBool,
}

/// Attached to a recipe.
#[derive(Default)]
struct HasBlocks(OnceLock<bool>);

pub(crate) fn start(launcher: &Launcher) -> Option<Box<dyn Tool>> {
    Some(Box::new(LossyImages { notes: Notes::new(launcher), are_any: false.into() }))
}

impl Tool for LossyImages {
    fn topics(&self) -> Topics {
        Topics::MEMORY | Topics::ARGUMENTS | Topics::LAUNCHES
    }

    fn topics_at(&self, stage: Stage) -> Topics {
        match stage {
            Stage::Admit => Topics::LAUNCHES,
            Stage::Intercept => Topics::empty(),
            Stage::Observe => Topics::MEMORY,
        }
    }

    fn can_miss(&self, _: &CallContext, _: Routine) -> bool {
        !self.are_any.load(Relaxed)
    }

    fn admit(&self, cx: &CallContext, call: &Call) -> Result<()> {
        let Call::Enqueue(Command { action: Action::Launch(launch), .. }) = call else {
            return Ok(());
        };
        let Some(kernel) = self.are_any.load(Relaxed).then(|| cx.kernel(launch.kernel)) else {
            return Ok(());
        };
        let has_blocks = kernel.program.iter().flat_map(|it| it.recipes()).any(|recipe| {
            let find = || recipe.units.iter().any(|unit| has_image_blocks(&unit.given().source));
            *recipe.attachments.get::<HasBlocks>().0.get_or_init(find)
        });
        if !has_blocks {
            return Ok(());
        }
        let arguments = cx.arguments(&kernel);
        let mut memories = arguments
            .iter()
            .filter_map(|(at, it)| Some((at, cx.model.get(it.handle::<MemoryId>()?)?)));
        let Some((index, _)) = memories.find(|(_, memory)| is_lossy(memory)) else { return Ok(()) };
        let message =
            format!("Clinic refused to launch `{}` with its argument {index}", kernel.name);
        self.notes.once(message.clone(), || {
            let help = "give the image an integer format with texels of the same size";
            Report::new(Severity::Error, IMAGE_FORMAT, message).note(LOSSY_IMAGE).help(help)
        });
        Err(CL_IMAGE_FORMAT_NOT_SUPPORTED)
    }

    fn observe(&self, cx: &CallContext, _: &Call, result: Result<Reply>) {
        if let Ok(Reply::Created(&[Object::Memory(id)])) = result
            && cx.model.get(id).is_some_and(|memory| is_lossy(&memory))
        {
            self.are_any.store(true, Relaxed);
        }
    }
}

fn is_lossy(memory: &MemoryRecord) -> bool {
    let flat = memory.image.filter(|image| image.kind == CL_MEM_OBJECT_IMAGE2D);
    flat.is_some_and(|image| loses_bytes(image.channel_order, image.channel_type))
}
