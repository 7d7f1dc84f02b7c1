//! Lets the driver choose the group size of a launch that it has refused, if the kernel cannot tell.
//!
//! The same work-items run with the same global ids, in an order that was never promised.

use clinic_host::source::Branches;
use clinic_host::{
    Action, CallContext, Command, DeviceId, Enqueued, Launch, Launcher, NdRange, Next, Result,
    Routine, Sizes, Stage, Subject, Tool, Topics, driver::decode,
};
use clinic_protocol::repairs::GROUP_SIZE;
use clinic_report::{Report, Severity};
use opencl_sys::*;

use super::Notes;

struct GroupSize(Notes);

/// What is wrong with a group size.
enum Fault {
    Indivisible,
    /// The name of the limit, and its value.
    TooLarge(&'static str, usize),
}

pub(crate) fn start(launcher: &Launcher) -> Option<Box<dyn Tool>> {
    Some(Box::new(GroupSize(Notes::new(launcher))))
}

impl Tool for GroupSize {
    fn topics(&self) -> Topics {
        Topics::QUEUES | Topics::LAUNCHES
    }

    fn topics_at(&self, stage: Stage) -> Topics {
        if stage == Stage::Intercept { Topics::LAUNCHES } else { Topics::empty() }
    }

    fn can_miss(&self, _: &CallContext, _: Routine) -> bool {
        true
    }

    fn enqueue(
        &self,
        cx: &CallContext,
        command: &Command,
        next: Next<Command, Enqueued>,
    ) -> Result<Enqueued> {
        next(command).or_else(|status| {
            // NVIDIA's driver gives the last two for a group that is too large.
            let may_be_the_group = matches!(
                status,
                CL_INVALID_WORK_GROUP_SIZE
                    | CL_INVALID_WORK_ITEM_SIZE
                    | CL_OUT_OF_RESOURCES
                    | CL_INVALID_VALUE
            );
            may_be_the_group.then(|| self.retry(cx, command, next)).flatten().ok_or(status)
        })
    }
}

impl GroupSize {
    fn retry(
        &self,
        cx: &CallContext,
        command: &Command,
        next: Next<Command, Enqueued>,
    ) -> Option<Enqueued> {
        let Action::Launch(launch @ Launch { kernel, range }) = &command.action else {
            return None;
        };
        let (record, device) = (cx.model.get(*kernel)?, cx.model.get(command.queue)?.device);
        let fault = Fault::of(cx, launch, device)?;
        let signature = cx.signature(*kernel, Some(device), Branches::Probed)?;
        if signature.may_observe_group || signature.required_group.is_some() {
            return None;
        }
        // A program may try smaller and smaller groups, and use the first that works for all its kernels.
        let all = cx.all_signatures(record.program.as_ref()?, Some(device), Branches::Probed)?;
        if all.iter().any(|other| other.may_observe_group) {
            return None;
        }
        let free = NdRange { local: Sizes::new(), ..range.clone() };
        let action = Action::Launch(Launch { kernel: *kernel, range: free });
        let enqueued = next(&Command { action, ..command.clone() }).ok()?;
        self.0.once(&record.name, || fault.report(&record.name, range));
        Some(enqueued)
    }
}

impl Fault {
    fn of(cx: &CallContext, Launch { kernel, range }: &Launch, device: DeviceId) -> Option<Self> {
        let NdRange { global, local, .. } = range;
        // A group larger than the range is not repaired: the range may count groups, as in CUDA, or the two may
        // be swapped.
        let exceeds_range = local.iter().zip(global).any(|(local, global)| local > global);
        if local.is_empty() || range.is_empty() || exceeds_range {
            return None;
        }
        let items = range.group_size();
        let over = |subject, query, name| {
            let limit = cx.driver.number(subject, query)? as usize;
            (items > limit).then_some(Self::TooLarge(name, limit))
        };
        let (of_device, of_kernel) = (Subject::Device(device), Subject::WorkGroup(*kernel, device));
        let too_long = || {
            let limits = cx.driver.query(of_device, CL_DEVICE_MAX_WORK_ITEM_SIZES).ok()?;
            let mut dimensions = decode::handles::<usize>(&limits).into_iter().zip(local);
            let (limit, _) = dimensions.find(|&(limit, &size)| size > limit)?;
            Some(Self::TooLarge("CL_DEVICE_MAX_WORK_ITEM_SIZES", limit))
        };
        let divides =
            global.iter().zip(local).all(|(&global, &local)| global.is_multiple_of(local));
        // The kernel's own limit comes last, since Rusticl takes larger groups than that.
        over(of_device, CL_DEVICE_MAX_WORK_GROUP_SIZE, "CL_DEVICE_MAX_WORK_GROUP_SIZE")
            .or_else(too_long)
            .or((!divides).then_some(Self::Indivisible))
            .or_else(|| over(of_kernel, CL_KERNEL_WORK_GROUP_SIZE, "CL_KERNEL_WORK_GROUP_SIZE"))
    }

    fn report(&self, kernel: &str, range: &NdRange) -> Report {
        let [global, local] = [&range.global, &range.local]
            .map(|sizes| Vec::from_iter(sizes.iter().map(usize::to_string)).join(" x "));
        let fault = match self {
            Self::Indivisible => format!("groups of {local} do not divide its range of {global}"),
            Self::TooLarge(name, limit) => {
                format!(
                    "groups of {local} are over the limit of {limit} ({name}) in its range of {global}"
                )
            }
        };
        let message = format!("Clinic let the driver choose the group size of `{kernel}`: {fault}");
        Report::new(Severity::Note, GROUP_SIZE, message)
            .note("nothing in the kernel depends on its group")
            .help("pass NULL as the local size of `clEnqueueNDRangeKernel`")
    }
}
