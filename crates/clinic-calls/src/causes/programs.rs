//! Programs, their builds, and the kernels that they have.

use clinic_syntax::{closest, counted};
use opencl_sys::*;

use super::Cause;
use super::case::{Case, enumerate};
use crate::{Class, Live, call};

/// The statuses with which a compiler turns down a source or its options.
const REJECTIONS: [i32; 7] = [
    CL_BUILD_PROGRAM_FAILURE,
    CL_COMPILE_PROGRAM_FAILURE,
    CL_LINK_PROGRAM_FAILURE,
    CL_INVALID_BINARY,
    CL_INVALID_BUILD_OPTIONS,
    CL_INVALID_COMPILER_OPTIONS,
    CL_INVALID_LINKER_OPTIONS,
];
const REBUILD: &str = "delete the program's cache of kernels, so that it builds from source; a cache's key should hold CL_DEVICE_NAME and CL_DRIVER_VERSION";

fn build_status(case: &Case, program: Live, device: Live) -> Option<i32> {
    Some(call::number(&case.on_device(program, device, CL_PROGRAM_BUILD_STATUS)?)? as i32)
}

fn binary_type(case: &Case, program: Live, device: Live) -> Option<u32> {
    Some(call::number(&case.on_device(program, device, CL_PROGRAM_BINARY_TYPE)?)? as u32)
}

fn has_source(case: &Case, program: Live) -> bool {
    case.text(program, CL_PROGRAM_SOURCE).is_some_and(|source| !source.is_empty())
}

fn foreign_binary(case: &Case, status: i32) -> Option<Cause> {
    let device = case.device()?;
    let (name, version) = (case.device_name(device), case.text(device, CL_DRIVER_VERSION)?);
    let message = match maker(case, device) {
        Some(maker) => format!(
            "the binary is stale: it was built for {maker}, and is loaded on {name} with the driver {version}"
        ),
        None => {
            format!("the binary is damaged, or was not made for {name} with the driver {version}")
        }
    };
    Some(Cause::presumed(status, message).help(REBUILD))
}

/// The device and the driver that built the binary for `device`, which is the call's first device.
fn maker(case: &Case, device: Live) -> Option<String> {
    if let Some(program) = case.object("program") {
        return case.implementation.maker_of_program(program);
    }
    let first = |list| call::words(case.argument(list)?, 1)?.pop();
    let binary = call::bytes(first("binaries")?, first("lengths")? as usize)?;
    case.implementation.maker_of_binary(device, &binary)
}

pub(super) fn creation(case: &Case) -> Option<()> {
    for name in ["count", "length"] {
        certain!(case, case.argument(name) == Some(0), CL_INVALID_VALUE, "`{name}` is 0"; "see that the file was found and read");
    }
    let lists: &[_] =
        if case.is("clCreateProgramWithBinary") { &["lengths", "binaries"] } else { &["strings"] };
    for &name in lists {
        let items = case
            .argument(name)
            .zip(case.argument("count|num_devices"))
            .and_then(|(at, count)| call::words(at, count));
        if let Some(index) = items.and_then(|items| items.iter().position(|&item| item == 0)) {
            certain!(case, true, CL_INVALID_VALUE, "`{name}[{index}]` is {}", if name == "lengths" { "0" } else { "null" };
                "see that the file was found and read");
        }
    }
    if case.is("clCreateProgramWithBinary") {
        case.add(foreign_binary(case, CL_INVALID_BINARY)?);
    }
    if let Some(module) = case.argument("il") {
        const SPIRV: u64 = 0x0723_0203;
        let is_spirv = call::number(&call::bytes(module, size_of::<u32>())?) == Some(SPIRV);
        presumed!(case, true, CL_INVALID_VALUE, "`il` is {}", if is_spirv { "SPIR-V that the driver cannot read" } else { "no SPIR-V module" };
            "the device reads {} (CL_DEVICE_IL_VERSION)", case.text(case.device()?, CL_DEVICE_IL_VERSION)?.trim());
    }
    let (wanted, device) = (call::text(case.argument("kernel_names")?)?, case.device()?);
    let offered = case.text(device, CL_DEVICE_BUILT_IN_KERNELS).unwrap_or_default();
    let offered = Vec::from_iter(offered.split_terminator(';').map(str::trim));
    let missing = wanted.split(';').map(str::trim).find(|name| !offered.contains(name))?;
    certain!(case, true, CL_INVALID_VALUE, "{} has no built-in kernel `{missing}`", case.device_name(device);
        "it has {} (CL_DEVICE_BUILT_IN_KERNELS)", enumerate(offered.iter().map(|name| format!("`{name}`"))));
    Some(())
}

/// A compiler has turned the request down. Its log has been shown already if there was a source.
fn rejection(case: &Case, has_source: bool) -> Option<()> {
    case.only_for(&REJECTIONS)?;
    let options = call::text(case.argument("options")?).unwrap_or_default();
    let message = match case.status {
        CL_INVALID_BUILD_OPTIONS | CL_INVALID_COMPILER_OPTIONS | CL_INVALID_LINKER_OPTIONS => {
            format!("the driver refuses one of the options `{options}`")
        }
        CL_LINK_PROGRAM_FAILURE => "the compiled units do not link".to_owned(),
        _ if has_source => "the source does not compile".to_owned(),
        _ => return foreign_binary(case, case.status).map(|cause| case.add(cause)),
    };
    let cause =
        Cause::presumed(case.status, message).help("the build log has the compiler's reasons");
    case.add(Cause { is_told_elsewhere: has_source, ..cause });
    Some(())
}

pub(super) fn build(case: &Case) -> Option<()> {
    let program = case.object("program")?;
    let has_source = has_source(case, program);
    rejection(case, has_source);
    if let Some((count, names)) =
        case.argument("num_input_headers").zip(case.argument("header_include_names"))
    {
        certain!(case, (count == 0) != (names == 0), CL_INVALID_VALUE, "`num_input_headers` is {count}, but `header_include_names` is {}",
            if names == 0 { "null" } else { "not null" }; "pass a name for each header, or null for none");
    }
    case.only_for(&[CL_INVALID_OPERATION])?;
    let devices = case.all_related(program, CL_PROGRAM_DEVICES);
    certain!(case, devices.iter().any(|&it| build_status(case, program, it) == Some(CL_BUILD_IN_PROGRESS)), case.status,
        "an earlier build of the program has not ended"; "wait for its callback");
    let kernels = case.watcher.lock().objects.kernels_of(program.handle);
    certain!(case, !kernels.is_empty(), case.status, "the program cannot be built again while it has {}: {}",
        counted(kernels.len(), "kernel object"), enumerate(kernels.iter().map(|name| format!("`{name}`")));
        "release its kernels first, or create a second program for the other options");
    presumed!(case, !has_source && case.is("clCompileProgram"), case.status, "the program has no source to compile";
        "pass a program from `clCreateProgramWithSource`");
    presumed!(case, true, case.status, "the program was made by linking or from built-in kernels, and so cannot be built";
        "create its kernels without a build");
    Some(())
}

pub(super) fn link(case: &Case) -> Option<()> {
    inputs(case);
    // NVIDIA's driver gives one status for all that is wrong with a link.
    case.only_if_sound()?;
    rejection(case, true)
}

fn inputs(case: &Case) -> Option<()> {
    let device = case.device()?;
    for (name, input) in case.objects(Class::Program) {
        let (status, help) = (
            CL_INVALID_OPERATION,
            "give each input to `clCompileProgram` first, and check its status",
        );
        certain!(case, build_status(case, input, device) == Some(CL_BUILD_IN_PROGRESS), status,
            "the compilation of `{name}` has not ended"; "wait for its callback");
        match binary_type(case, input, device)? {
            CL_PROGRAM_BINARY_TYPE_NONE => {
                certain!(case, true, status, "`{name}` has not been compiled"; "{help}")
            }
            CL_PROGRAM_BINARY_TYPE_EXECUTABLE => {
                certain!(case, true, status, "`{name}` is an executable, and no compiled unit or library"; "{help}")
            }
            _ => {}
        }
    }
    Some(())
}

pub(super) fn specialization(case: &Case) -> Option<()> {
    case.object("program")?;
    let (id, size) = (case.argument("spec_id")?, case.argument("spec_size")?);
    presumed!(case, true, CL_INVALID_PROGRAM, "the program was not created from an intermediate language";
        "for a source, define a macro with `-D`");
    presumed!(case, true, CL_INVALID_SPEC_ID, "the module has no specialization constant {id}");
    presumed!(case, true, CL_INVALID_VALUE, "`spec_size` is {size}, which is not the size of constant {id}";
        "pass the size of its type; a Boolean has 1 byte");
    Some(())
}

pub(super) fn executable(case: &Case) -> Option<()> {
    let status = CL_INVALID_PROGRAM_EXECUTABLE;
    case.only_for(&[status, CL_INVALID_KERNEL_NAME])?;
    let program = case
        .object("program")
        .or_else(|| case.related(case.object("kernel")?, CL_KERNEL_PROGRAM))?;
    let devices = if case.is("clEnqueue*") {
        case.devices()
    } else {
        case.all_related(program, CL_PROGRAM_DEVICES)
    };
    let has =
        |state| devices.iter().any(|&device| build_status(case, program, device) == Some(state));
    if has(CL_BUILD_ERROR) {
        let cause = Cause::certain(
            status,
            "the program's build has failed, and the application went on".into(),
        );
        case.add(cause.help("check the status of `clBuildProgram`"));
    }
    certain!(case, has(CL_BUILD_IN_PROGRESS), status, "the program's build has not ended"; "wait for its callback");
    let device = *devices.first()?;
    let is_unit = matches!(
        binary_type(case, program, device),
        Some(CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT | CL_PROGRAM_BINARY_TYPE_LIBRARY)
    );
    certain!(case, is_unit, case.status, "the program has been compiled, but not linked"; "use the program that `clLinkProgram` returns");
    presumed!(case, true, status, "the program has not been built for {}", case.device_name(device);
        "call `clBuildProgram` for that device first, also for a program that was made from a binary");
    Some(())
}

pub(super) fn kernel_name(case: &Case) -> Option<()> {
    case.only_for(&[CL_INVALID_KERNEL_NAME, CL_INVALID_KERNEL_DEFINITION])?;
    let (program, wanted) = (case.object("program")?, call::text(case.argument("kernel_name")?)?);
    presumed!(
        case,
        true,
        CL_INVALID_KERNEL_DEFINITION,
        "`{wanted}` has different parameters on the program's devices"
    );
    // Asked for the names of no kernels, NVIDIA's driver crashes.
    let has_kernels = case.number(program, CL_PROGRAM_NUM_KERNELS).unwrap_or(0) > 0;
    let names = has_kernels
        .then(|| case.text(program, CL_PROGRAM_KERNEL_NAMES))
        .flatten()
        .unwrap_or_default();
    let names = Vec::from_iter(names.split_terminator(';'));
    let known = enumerate(names.iter().map(|name| format!("`{name}`")));
    let cause = Cause::presumed(
        CL_INVALID_KERNEL_NAME,
        format!("the program has no kernel `{wanted}`; it has {known}"),
    );
    case.add(match closest(&wanted, names) {
        Some(near) => cause.help(format!("did you mean `{near}`?")),
        None => cause,
    });
    Some(())
}
