//! What the status of an OpenCL call means, for a log that holds nothing else.

use clinic_report::Report;
use clinic_syntax::Source;

use super::at;
use super::complaints::Line;
use crate::codes::ERROR_STATUS;

const SHOW_LOG: &str =
    "`clinic run -- PROGRAM` shows the compiler's reasons, and repairs what it can";
const SANITIZE: &str = "`clinic run --sanitize -- PROGRAM` finds a bad access, with its line";
const DOCTOR: &str = "`clinic doctor`, without a log, says why";
const COMPARE: &str =
    "compare the call with the kernel's signature, and with the limits that `clinfo` prints";

/// The number, the name, the meaning, and what to do.
#[rustfmt::skip]
const STATUSES: [(&str, &str, &str, &str); 13] = [
    ("-1", "CL_DEVICE_NOT_FOUND", "the platform has no device of the kind that the program asks for", DOCTOR),
    ("-4", "CL_MEM_OBJECT_ALLOCATION_FAILURE", "the device is out of memory", "use smaller buffers, or close other programs that use the device"),
    ("-5", "CL_OUT_OF_RESOURCES", "a kernel made a bad access, or needs more registers or local memory than there are", SANITIZE),
    ("-11", "CL_BUILD_PROGRAM_FAILURE", "the kernel's source does not compile, and the program does not print why", SHOW_LOG),
    ("-15", "CL_COMPILE_PROGRAM_FAILURE", "the kernel's source does not compile, and the program does not print why", SHOW_LOG),
    ("-36", "CL_INVALID_COMMAND_QUEUE", "the queue is unusable; on NVIDIA, an earlier kernel made a bad access", SANITIZE),
    ("-43", "CL_INVALID_BUILD_OPTIONS", "the driver refuses a build option", SHOW_LOG),
    ("-45", "CL_INVALID_PROGRAM_EXECUTABLE", "the program went on after a build that failed", SHOW_LOG),
    ("-51", "CL_INVALID_ARG_SIZE", "an argument has another size than the kernel's parameter", COMPARE),
    ("-52", "CL_INVALID_KERNEL_ARGS", "a kernel was launched before all its arguments were set", COMPARE),
    ("-54", "CL_INVALID_WORK_GROUP_SIZE", "the work-group is too large, or does not divide the global size", COMPARE),
    ("-1001", "CL_PLATFORM_NOT_FOUND_KHR", "the loader finds no driver", DOCTOR),
    ("-9999", "-9999", "NVIDIA's driver ended a kernel that made a misaligned or stray access", SANITIZE),
];

/// Where `line` has a status, and which.
fn find(line: &str) -> Option<(usize, &'static str, usize)> {
    let lower = line.to_lowercase();
    let tells_of_failure =
        ["err", "fail", "status", "code", "return"].iter().any(|word| lower.contains(word));
    STATUSES.iter().enumerate().find_map(|(index, &(number, name, ..))| {
        let stands_alone = |&(start, _): &(usize, &str)| {
            let is_joined = |character: char| character.is_alphanumeric() || character == '-';
            tells_of_failure
                && !line[..start].ends_with(is_joined)
                && !line[start + number.len()..].starts_with(is_joined)
        };
        // Some bindings leave the prefix out.
        let bare = name.trim_start_matches("CL_");
        let named = line.find(bare).map(|start| (start, bare, index));
        named.or_else(|| {
            line.match_indices(number).find(stands_alone).map(|(start, _)| (start, number, index))
        })
    })
}

/// True for an application's own `error: -11`, which is no message of a compiler's.
pub(super) fn is_only_a_status(line: &str) -> bool {
    find(line).is_some() && !line.contains(".cl:") && !line.contains(">:")
}

pub(super) fn explain(log: &Source, line: Line) -> Option<Report> {
    let (start, written, index) = find(line.text)?;
    let (number, _, meaning, help) = STATUSES[index];
    let start = line.start + start;
    Some(
        at(log, start..start + written.len(), ERROR_STATUS, format!("status {number}: {meaning}"))
            .help(help),
    )
}
