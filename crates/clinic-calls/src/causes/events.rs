//! Events: those that have failed, those of the user, and their times.

use opencl_sys::*;

use super::case::Case;
use crate::objects::Detail;
use crate::{Class, Live};

fn execution_status(case: &Case, event: Live) -> Option<i32> {
    Some(case.number(event, CL_EVENT_COMMAND_EXECUTION_STATUS)? as i32)
}

fn is_of_user(case: &Case, event: Live) -> bool {
    case.number(event, CL_EVENT_COMMAND_TYPE) == Some(CL_COMMAND_USER.into())
}

/// Looks for a failed event among the arguments. If launches are in flight and the program has failed no user
/// event, a kernel is the likelier cause, and `late` reports that.
pub(super) fn failed_dependency(case: &Case) -> Option<()> {
    let state = case.watcher.lock();
    let (has_cancelled, has_suspects) = (state.history.has_cancelled, state.flights.are_pending());
    drop(state);
    for (name, event) in
        case.objects(Class::Event).into_iter().filter(|_| has_cancelled || !has_suspects)
    {
        let Some(status @ ..CL_COMPLETE) = execution_status(case, event) else { continue };
        // NVIDIA's driver passes on the event's own status.
        if ![status, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST].contains(&case.status) {
            continue;
        }
        certain!(case, is_of_user(case, event), case.status, "`{name}` is a user event that the program has failed with {status}";
            "set it to CL_COMPLETE to let the commands that wait for it run");
        certain!(
            case,
            true,
            case.status,
            "the command of `{name}` has failed with status {status}"
        );
    }
    Some(())
}

pub(super) fn user_status(case: &Case) -> Option<()> {
    let (event, wanted) = (case.object("event")?, case.argument("execution_status")? as i32);
    certain!(case, !is_of_user(case, event), CL_INVALID_EVENT, "`event` is a command's, and no user event";
        "only an event from `clCreateUserEvent` can be set");
    certain!(case, wanted > CL_COMPLETE, CL_INVALID_VALUE, "`execution_status` is {wanted}";
        "pass CL_COMPLETE, or a negative number for a failure");
    certain!(case, execution_status(case, event)? <= CL_COMPLETE, CL_INVALID_OPERATION, "the event's status has been set before";
        "create a new user event for each use");
    Some(())
}

pub(super) fn times(case: &Case) -> Option<()> {
    let (event, status) = (case.object("event")?, CL_PROFILING_INFO_NOT_AVAILABLE);
    case.only_for(&[status])?;
    certain!(case, is_of_user(case, event), status, "`event` is a user event, which has no times"; "ask the event of a command");
    // An event does not keep its queue alive.
    let detail = case.watcher.lock().objects.detail(event.handle).cloned();
    let queue = if let Some(Detail::Command { queue, .. }) = detail {
        case.alive(Class::Queue, queue)
    } else {
        None
    };
    let profiles = queue
        .and_then(|it| case.number(it, CL_QUEUE_PROPERTIES))
        .map(|bits| bits & CL_QUEUE_PROFILING_ENABLE != 0);
    certain!(case, profiles == Some(false), status, "the event's queue was created without CL_QUEUE_PROFILING_ENABLE";
        "give the queue that property, or let `clinic run --profile` time the commands");
    let state = execution_status(case, event)?;
    certain!(case, state < CL_COMPLETE, status, "the event's command has failed with status {state}"; "only a command that has succeeded has times");
    // It may have ended since the driver looked.
    presumed!(case, state > CL_COMPLETE || profiles == Some(true), status, "the event's command had not ended yet";
        "call `clWaitForEvents` or `clFinish` first");
    Some(())
}
