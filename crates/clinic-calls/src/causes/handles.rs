//! Handles that name no object, or one that does not belong with the others.

use opencl_sys::*;

use super::Cause;
use super::case::{Case, Named};
use crate::objects::Standing;
use crate::{Class, Kind, call};

pub(super) fn validity(case: &Case) -> Option<()> {
    let mut unknown = Vec::new();
    for Named { name, class, kind, handle } in case.handles() {
        let status = if matches!(kind, Kind::WaitList) {
            CL_INVALID_EVENT_WAIT_LIST
        } else {
            class.status()
        };
        let is_optional = matches!(kind, Kind::OptionalHandle(_));
        match invalid(case, &format!("`{name}`"), class, handle, status) {
            Some(cause) if case.standing(handle) == Standing::Unknown => unknown.push(cause),
            Some(cause) if handle == 0 && is_optional => {
                unknown.push(Cause { is_certain: false, ..cause })
            }
            Some(cause) => case.add(cause),
            None => {}
        }
    }
    // An extension may have made a queue, which NVIDIA's driver calls invalid once a kernel has faulted.
    let is_late = case.status == CL_INVALID_COMMAND_QUEUE
        && case.watcher.lock().flights.has_used(case.arguments[0]);
    unknown.into_iter().filter(|_| !is_late).for_each(|cause| case.add(cause));
    Some(())
}

/// Why `handle`, which `subject` names, may be no object of this class.
pub(super) fn invalid(
    case: &Case,
    subject: &str,
    class: Class,
    handle: u64,
    status: i32,
) -> Option<Cause> {
    let (wanted, noun) = (class.one(), class.noun());
    Some(match case.standing(handle) {
        Standing::Alive(actual, _) if actual.fits(class) => return None,
        Standing::Alive(actual, _) => {
            Cause::certain(status, format!("{subject} is {}, and not {wanted}", actual.one()))
                .help(format!("pass {wanted} there"))
        }
        Standing::Null => {
            let is_consequence = case.watcher.lock().history.has_failed_to_create(class);
            let cause = Cause::certain(status, format!("{subject} is null"))
                .help(format!("check the status of the call that should have created the {noun}"));
            match is_consequence {
                true => Cause { is_consequence, ..cause }
                    .note(format!("an earlier call failed to create {wanted}")),
                false => cause,
            }
        }
        Standing::Released(actual) if actual.fits(class) => Cause::presumed(
            status,
            format!("{subject} is {} that the program has already released", actual.one()),
        )
        .help("release an object once for each reference, after its last use"),
        _ if call::words(handle, 1).is_some_and(|at| case.alive(class, at[0]).is_some()) => {
            Cause::presumed(
                status,
                format!("{subject} is the address of a variable that holds {wanted}"),
            )
            .help("pass the handle itself, without `&`")
        }
        _ => Cause::presumed(
            status,
            format!(
                "{subject} is {handle:#x}, which is no {noun} that OpenCL has given the program"
            ),
        )
        .help("see that the variable has been set, and not overwritten"),
    })
}

pub(super) fn one_context(case: &Case) -> Option<()> {
    let mut contexts =
        case.handles().into_iter().filter_map(|Named { name, class, handle, .. }| {
            Some((name, case.context_of(class, case.alive(class, handle)?)?.handle))
        });
    let (first, context) = contexts.next()?;
    let (other, _) = contexts.find(|&(_, other)| other != context)?;
    certain!(case, true, CL_INVALID_CONTEXT, "`{other}` belongs to another context than `{first}`";
        "create the objects that are used together in one context, which may have several devices");
    Some(())
}

pub(super) fn devices_belong(case: &Case) -> Option<()> {
    let (owner, known) =
        match (case.object("program"), case.object("context"), case.object("kernel")) {
            (Some(program), ..) => ("program", case.all_related(program, CL_PROGRAM_DEVICES)),
            (_, Some(context), _) => ("context", case.all_related(context, CL_CONTEXT_DEVICES)),
            (.., Some(_)) => ("kernel", case.all_related(case.context()?, CL_CONTEXT_DEVICES)),
            _ => return None,
        };
    // Intel's runtime blames the kernel.
    let status = if case.status == CL_INVALID_KERNEL { case.status } else { CL_INVALID_DEVICE };
    for (name, device) in case.objects(Class::Device) {
        presumed!(
            case,
            known.iter().all(|it| it.handle != device.handle),
            status,
            "`{name}` is {}, which is not one of the {owner}'s devices",
            case.device_name(device)
        );
    }
    let is_ambiguous = owner == "kernel" && case.argument("device") == Some(0) && known.len() > 1;
    certain!(case, is_ambiguous, CL_INVALID_DEVICE, "`device` is null, and the kernel has {} devices", known.len();
        "name one of them");
    Some(())
}
