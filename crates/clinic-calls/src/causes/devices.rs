//! Devices, what they lack, and the contexts and queues that are made for them.

use opencl_sys::*;

use super::case::{Case, enumerate};
use super::{Cause, handles};
use crate::constants::{DEVICE_TYPES, PARTITIONS, QUEUE_FLAGS};
use crate::{Class, Function, Live, call};

/// The functions that need a feature, the query that is 0 or empty without it, its name, and the status.
#[rustfmt::skip]
const FEATURES: &[(&str, u32, &str, i32)] = &[
    ("clCreateImage* clCreateSampler* clEnqueueReadImage clEnqueueWriteImage clEnqueueCopyImage* clEnqueueFillImage clEnqueueCopyBufferToImage clEnqueueMapImage",
        CL_DEVICE_IMAGE_SUPPORT, "images", CL_INVALID_OPERATION),
    ("clSVMAlloc clEnqueueSVM* clSetKernelArgSVMPointer clSetKernelExecInfo", CL_DEVICE_SVM_CAPABILITIES, "shared virtual memory", CL_INVALID_OPERATION),
    ("clCreatePipe", CL_DEVICE_PIPE_SUPPORT, "pipes", CL_INVALID_OPERATION),
    ("clCreateProgramWithIL clSetProgramSpecializationConstant", CL_DEVICE_IL_VERSION, "intermediate language", CL_INVALID_OPERATION),
    ("clGetKernelSubGroupInfo*", CL_DEVICE_MAX_NUM_SUB_GROUPS, "sub-groups", CL_INVALID_OPERATION),
    ("clSetDefaultDeviceCommandQueue", CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES, "queues of its own", CL_INVALID_OPERATION),
    ("clCreateSubDevices", CL_DEVICE_PARTITION_MAX_SUB_DEVICES, "sub-devices", CL_INVALID_VALUE),
    ("clBuildProgram clCompileProgram clSetProgramSpecializationConstant", CL_DEVICE_COMPILER_AVAILABLE, "compiler", CL_COMPILER_NOT_AVAILABLE),
    ("clLinkProgram", CL_DEVICE_LINKER_AVAILABLE, "linker", CL_LINKER_NOT_AVAILABLE),
];

pub(super) fn features(case: &Case) -> Option<()> {
    for &(_, query, feature, status) in FEATURES.iter().filter(|(functions, ..)| case.is(functions))
    {
        let lacks = |&device: &Live| {
            let answer = case.implementation.ask(device, 0, query);
            answer.is_none_or(|bytes| bytes.iter().all(|&byte| byte == 0))
        };
        let (devices, (_, name)) = (case.devices(), Function::answering(query)?);
        // A device that has no compiler can still build from a binary.
        let is_needed = !case.is("clBuildProgram") || case.status == status;
        certain!(case, is_needed && devices.iter().all(lacks), status,
            "{} has no {feature} ({name})", case.device_name(*devices.first()?);
            "ask for {name} first and do without, or use another device; `clinic devices` lists them");
    }
    if case.is("clGetHostTimer clGetDeviceAndHostTimer") {
        presumed!(case, true, CL_INVALID_OPERATION,
            "the platform does not synchronize its timers with the host's (CL_PLATFORM_HOST_TIMER_RESOLUTION)";
            "use the times of events");
    }
    presumed!(case, case.is("clSetProgramReleaseCallback"), CL_INVALID_OPERATION,
        "the device has no destructors of variables at program scope, which this callback waits for";
        "leave the call out; OpenCL 3.0 has deprecated it");
    Some(())
}

fn type_name(bits: u64) -> String {
    let bits = if bits == CL_DEVICE_TYPE_DEFAULT { bits } else { bits & !CL_DEVICE_TYPE_DEFAULT };
    DEVICE_TYPES.show_bits(bits).replace("CL_DEVICE_TYPE_", "").replace('|', "or")
}

fn platform_property(case: &Case) -> Option<u64> {
    case.property(CL_CONTEXT_PLATFORM as u32)
}

pub(super) fn of_type(case: &Case) -> Option<()> {
    case.only_for(&[CL_DEVICE_NOT_FOUND, CL_DEVICE_NOT_AVAILABLE])?;
    let (wanted, asked) = (
        case.argument("device_type")?,
        case.argument("platform").or_else(|| platform_property(case)),
    );
    let platforms = case.watcher.lock().objects.all(Class::Platform);
    let own = platforms.iter().find(|it| Some(it.handle) == asked);
    let name = |&platform: &Live| case.text(platform, CL_PLATFORM_NAME).unwrap_or_default();
    let subject = own
        .map_or("the default platform".to_owned(), |it| format!("the platform \"{}\"", name(it)));
    let lack = match wanted {
        CL_DEVICE_TYPE_ALL => "no device at all".to_owned(),
        _ => format!("no device of the type {}", type_name(wanted)),
    };
    let state = if case.status == CL_DEVICE_NOT_AVAILABLE { " that is available now" } else { "" };
    let mut cause = Cause::presumed(case.status, format!("{subject} has {lack}{state}"));
    for platform in &platforms {
        let devices = case.implementation.devices(*platform).into_iter().map(|handle| {
            let device = Live { handle, ..*platform };
            let kind = type_name(case.number(device, CL_DEVICE_TYPE).unwrap_or(0));
            format!("{} ({kind})", case.device_name(device))
        });
        cause =
            cause.note(format!("the devices of \"{}\": {}", name(platform), enumerate(devices)));
    }
    case.add(cause);
    Some(())
}

pub(super) fn context(case: &Case) -> Option<()> {
    match platform_property(case) {
        Some(platform) => {
            let subject = "the property CL_CONTEXT_PLATFORM";
            case.add(handles::invalid(
                case,
                subject,
                Class::Platform,
                platform,
                CL_INVALID_PLATFORM,
            ));
        }
        None => {
            presumed!(case, true, CL_INVALID_PLATFORM, "the properties name no platform, and the loader chooses none";
            "pass CL_CONTEXT_PLATFORM, a platform from `clGetPlatformIDs`, and 0")
        }
    }
    let devices = case.objects(Class::Device);
    for (name, device) in &devices {
        certain!(
            case,
            case.number(*device, CL_DEVICE_AVAILABLE) == Some(0),
            CL_DEVICE_NOT_AVAILABLE,
            "`{name}` is {}, which is not available (CL_DEVICE_AVAILABLE)",
            case.device_name(*device)
        );
        let platform = |device| case.number(device, CL_DEVICE_PLATFORM);
        let expected = platform_property(case).or(platform(devices[0].1));
        presumed!(case, platform(*device) != expected, CL_INVALID_DEVICE,
            "`{name}` is {}, which belongs to another platform than the context", case.device_name(*device);
            "create a context for each platform");
    }
    Some(())
}

pub(super) fn partition(case: &Case) -> Option<()> {
    let (device, list) = (case.device()?, case.argument("properties")?);
    let item =
        |index: u64| Some(call::words(list.checked_add(index * size_of::<usize>() as u64)?, 1)?[0]);
    let (scheme, offered) = (item(0)?, case.numbers(device, CL_DEVICE_PARTITION_PROPERTIES)?);
    let offer = enumerate(offered.iter().filter(|&&it| it != 0).map(|&it| PARTITIONS.show(it)));
    certain!(case, scheme == 0 || !offered.contains(&scheme), CL_INVALID_VALUE,
        "the device cannot be divided by {}", PARTITIONS.show(scheme);
        "it offers {offer} (CL_DEVICE_PARTITION_PROPERTIES)");
    let (units, most) = (
        case.limit(CL_DEVICE_MAX_COMPUTE_UNITS)?,
        case.limit(CL_DEVICE_PARTITION_MAX_SUB_DEVICES)?,
    );
    match scheme as cl_device_partition_property {
        CL_DEVICE_PARTITION_EQUALLY => {
            let each = item(1)? as i64;
            certain!(
                case,
                each <= 0 || each as u64 > units.value,
                CL_DEVICE_PARTITION_FAILED,
                "each sub-device is to have {each} compute units, and the device has {units}"
            );
        }
        CL_DEVICE_PARTITION_BY_COUNTS => {
            let counts = Vec::from_iter(
                (1..=4096).map_while(item).take_while(|&it| it != 0).map(|it| it as i64),
            );
            let (status, total) = (
                CL_INVALID_DEVICE_PARTITION_COUNT,
                counts.iter().map(|&it| i128::from(it)).sum::<i128>(),
            );
            certain!(
                case,
                counts.iter().any(|&it| it < 0),
                status,
                "a sub-device is to have a negative number of compute units"
            );
            certain!(
                case,
                counts.len() as u64 > most.value,
                status,
                "the call asks for {} sub-devices, and the limit is {most}",
                counts.len()
            );
            certain!(
                case,
                total > units.value.into(),
                status,
                "the sub-devices are to have {total} compute units, and the device has {units}"
            );
        }
        CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN => {
            let (domain, domains) =
                (item(1)?, case.number(device, CL_DEVICE_PARTITION_AFFINITY_DOMAIN)?);
            certain!(case, domain & domains == 0, CL_INVALID_VALUE,
                "the device lacks the domain {domain:#x}; CL_DEVICE_PARTITION_AFFINITY_DOMAIN is {domains:#x}";
                "divide it in one of its own domains");
        }
        _ => {}
    }
    Some(())
}

pub(super) fn queue_properties(case: &Case) -> Option<()> {
    let bits = match case.properties() {
        Some(_) => case.property(CL_QUEUE_PROPERTIES).unwrap_or(0),
        None => case.argument("properties")?,
    };
    let (unknown, is_on_device) = (QUEUE_FLAGS.unknown_bits(bits), bits & CL_QUEUE_ON_DEVICE != 0);
    presumed!(case, unknown != 0, CL_INVALID_VALUE, "CL_QUEUE_PROPERTIES has the unknown bits {unknown:#x}";
        "leave them out");
    for (flag, needed) in [
        (CL_QUEUE_ON_DEVICE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
        (CL_QUEUE_ON_DEVICE_DEFAULT, CL_QUEUE_ON_DEVICE),
    ] {
        certain!(case, bits & flag != 0 && bits & needed == 0, CL_INVALID_VALUE,
            "{} needs {} too", QUEUE_FLAGS.show(flag), QUEUE_FLAGS.show(needed); "give both, or neither");
    }
    if let Some(size) = case.property(CL_QUEUE_SIZE) {
        certain!(case, !is_on_device, CL_INVALID_VALUE, "CL_QUEUE_SIZE is only for a queue with CL_QUEUE_ON_DEVICE";
            "leave it out");
        let most = case.limit(CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE).filter(|most| size > most.value);
        certain!(case, most.is_some(), CL_INVALID_VALUE, "CL_QUEUE_SIZE is {size}, and the limit is {}", most?;
            "ask for less");
    }
    let query = if is_on_device {
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
    } else {
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES
    };
    let offered = case.limit(query)?;
    let lacking = match is_on_device && offered.value == 0 {
        true => CL_QUEUE_ON_DEVICE,
        false => {
            bits & !(offered.value | unknown | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT)
        }
    };
    certain!(
        case,
        lacking != 0,
        CL_INVALID_QUEUE_PROPERTIES,
        "{} does not offer {} ({})",
        case.device_name(case.device()?),
        QUEUE_FLAGS.show_bits(lacking),
        offered.name
    );
    presumed!(case, case.is("clSetCommandQueueProperty"), case.status,
        "the driver does not change a queue's properties; OpenCL 1.1 took this function out";
        "give the properties when the queue is created");
    Some(())
}

pub(super) fn queue_on_device(case: &Case) -> Option<()> {
    let is_on_host =
        case.number(case.object("command_queue")?, CL_QUEUE_PROPERTIES)? & CL_QUEUE_ON_DEVICE == 0;
    let (status, help) =
        (CL_INVALID_COMMAND_QUEUE, "that needs a queue that was created with CL_QUEUE_ON_DEVICE");
    match case.argument("param_name") {
        Some(query) => certain!(case, is_on_host && query == u64::from(CL_QUEUE_SIZE), status,
            "a queue on the host has no CL_QUEUE_SIZE"; "{help}"),
        None => {
            certain!(case, is_on_host, status, "`command_queue` is a queue on the host"; "{help}");
            presumed!(case, true, CL_INVALID_OPERATION,
                "the device's default queue cannot be replaced (CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES)";
                "create that queue with CL_QUEUE_ON_DEVICE_DEFAULT");
        }
    }
    Some(())
}
