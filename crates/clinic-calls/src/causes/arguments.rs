//! The rules that follow from the kinds of a function's parameters.

use opencl_sys::*;

use super::case::{Case, enumerate};
use crate::{Kind, Role};

pub(super) fn pointers_and_counts(case: &Case) -> Option<()> {
    for (index, name, kind, value) in case.parameters() {
        let is_required = match kind {
            Kind::NewEvent => case.is("clEnqueueMarker"),
            _ => kind.is_required_pointer(),
        };
        certain!(case, is_required && value == 0, CL_INVALID_VALUE, "`{name}` is null";
            "this call needs a pointer there; if it comes from an allocation, see that that succeeded");

        let status = match kind {
            Kind::WaitList => CL_INVALID_EVENT_WAIT_LIST,
            Kind::Handles(_) | Kind::SomeHandles(_) => CL_INVALID_VALUE,
            _ if name == "svm_pointers" => CL_INVALID_VALUE,
            _ => continue,
        };
        let (counter, count) = (case.function.parameters[index - 1].0, case.arguments[index - 1]);
        let needs_some = matches!(kind, Kind::SomeHandles(_) | Kind::Required);
        certain!(case, count > 0 && value == 0, status, "`{counter}` is {count}, but `{name}` is null";
            "pass the list, or a count of 0");
        certain!(case, count == 0 && needs_some, status, "`{counter}` is 0, and the call needs at least one";
            "leave the call out when the list is empty");
        certain!(case, count == 0 && value != 0, status, "`{counter}` is 0, but `{name}` is not null";
            "pass null for an empty list; the data of an empty vector need not be null");
    }
    Some(())
}

pub(super) fn callback_data(case: &Case) -> Option<()> {
    let is_orphaned = case.argument("pfn_notify")? == 0 && case.argument("user_data")? != 0;
    certain!(case, is_orphaned, CL_INVALID_VALUE, "`user_data` is given, but `pfn_notify` is null";
        "pass null for both");
    Some(())
}

/// Checks the buffer that a query or a listing fills. The parameter before it is its size, and the one after it
/// receives the size needed.
pub(super) fn room(case: &Case) -> Option<()> {
    let (index, name, kind, buffer) = case.parameters().find(|&(_, name, kind, _)| {
        matches!(kind, Kind::Answer | Kind::NewHandles(_)) || name == "image_formats"
    })?;
    let [(counter, room), (total, place)] =
        [index - 1, index + 1].map(|at| (case.function.parameters[at].0, case.arguments[at]));
    if case.is("clGetPlatformIDs clGetDeviceIDs clGetSupportedImageFormats") {
        certain!(case, room == 0 && buffer != 0, CL_INVALID_VALUE, "`{counter}` is 0, but `{name}` is not null";
            "pass the length of the array, or null to ask only for the number");
        presumed!(case, buffer == 0 && place == 0, CL_INVALID_VALUE, "`{name}` and `{total}` are both null";
            "pass a place for at least one of them");
        return Some(());
    }
    case.only_for(&[CL_INVALID_VALUE, CL_DEVICE_PARTITION_FAILED])?;
    let needed = are_all_alive(case).then(|| case.implementation.room_needed())??;
    let (what, unit) = match kind {
        Kind::NewHandles(class) => (format!("there are {needed} {}s", class.noun()), "entries"),
        _ => (format!("{} takes {needed} bytes", query(case)?.0), "bytes"),
    };
    certain!(case, buffer != 0 && room < needed, CL_INVALID_VALUE, "{what}, and `{counter}` is {room}";
        "pass room for {needed} {unit}; with a null `{name}`, the call gives that number in `{total}`");
    Some(())
}

/// The failed call may be repeated only if all its handles are alive.
fn are_all_alive(case: &Case) -> bool {
    case.handles().iter().all(|named| match named.kind {
        Kind::OptionalHandle(_) if named.handle == 0 => true,
        _ => case.alive(named.class, named.handle).is_some(),
    })
}

/// The name of the query, and whether core OpenCL defines it for this function.
fn query(case: &Case) -> Option<(String, bool)> {
    case.parameters().find_map(|(_, _, kind, value)| match kind {
        Kind::Query(names) => Some((names.show(value), names.name(value).is_some())),
        _ => None,
    })
}

/// This comes last, since it is what remains when nothing else is wrong with a query.
pub(super) fn query_name(case: &Case) -> Option<()> {
    let ((name, is_core), value) = (query(case)?, case.argument("param_name")?);
    if let Some((other, name)) = crate::Function::answering(value as u32).filter(|_| !is_core) {
        presumed!(case, true, CL_INVALID_VALUE, "{name} is a query of `{}`", other.name; "ask that function");
    }
    presumed!(case, !is_core, CL_INVALID_VALUE, "the driver does not know the query {name}";
        "if it belongs to an extension, look for that in CL_DEVICE_EXTENSIONS first");
    case.only_for(&[CL_INVALID_VALUE]).and(case.only_if_sound())?;
    let is_refused = are_all_alive(case) && case.implementation.room_needed().is_none();
    presumed!(case, is_refused, CL_INVALID_VALUE, "the driver has no answer to {name} for this object";
        "the query may be of a later version of OpenCL, or of a feature that the device lacks");
    Some(())
}

pub(super) fn constants(case: &Case) -> Option<()> {
    for (_, name, kind, value) in case.parameters() {
        match kind {
            Kind::Constant(names) => {
                presumed!(case, names.name(value).is_none(), CL_INVALID_VALUE,
                    "`{name}` is {value:#x}, which is none of its constants";
                    "it takes {}", enumerate(names.all().map(str::to_owned)));
            }
            Kind::Flags(names) => {
                let status =
                    if name == "device_type" { CL_INVALID_DEVICE_TYPE } else { CL_INVALID_VALUE };
                let unknown = names.unknown_bits(value);
                presumed!(case, unknown != 0, status, "`{name}` has the unknown bits {unknown:#x}";
                    "it takes {}", enumerate(names.all().map(str::to_owned)));
                certain!(case, value == 0 && name == "device_type", status, "`{name}` is 0");
            }
            Kind::Boolean if case.function.role != Role::Other => {
                presumed!(case, value > 1, CL_INVALID_VALUE, "`{name}` is {value}"; "pass CL_TRUE or CL_FALSE");
            }
            _ => {}
        }
    }
    Some(())
}

pub(super) fn properties(case: &Case) -> Option<()> {
    let names = case.parameters().find_map(|(_, _, kind, _)| match kind {
        Kind::Properties(names) | Kind::AddressProperties(names) => Some(names),
        _ => None,
    })?;
    // Functions differ in which of the two they answer with, and so do drivers.
    let status =
        if case.status == CL_INVALID_VALUE { CL_INVALID_VALUE } else { CL_INVALID_PROPERTY };
    let (pairs, help) =
        (case.properties()?, "give each name once with its value, and end the list with 0");
    for (index, &(name, _)) in pairs.iter().enumerate() {
        let shown = names.show(name);
        certain!(case, pairs[..index].iter().any(|&(earlier, _)| earlier == name), status,
            "the list of properties has {shown} twice"; "{help}");
        presumed!(case, names.name(name).is_none(), status,
            "the list of properties has the name {shown}, which the driver does not know"; "{help}");
    }
    Some(())
}
