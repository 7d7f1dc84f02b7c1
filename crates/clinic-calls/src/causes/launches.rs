//! Launches: their ranges, their groups, and what their arguments need.

use opencl_sys::*;

use super::case::{Case, Limit, enumerate, if_negative, product};
use super::kernels::Signature;
use super::transfers;
use crate::flights::shape;
use crate::objects::Standing;
use crate::{Argument, Class, Live, Takes, call};

/// A GPU runs some hundred thousand work-items at once, so this much for each takes gigabytes.
const LARGE_STACK: u64 = 16 << 10;

pub(super) fn range(case: &Case) -> Option<()> {
    let (dimensions, kernel) =
        (case.argument("work_dim")?, case.kernel_name(case.object("kernel")?));
    let most = case.limit(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS)?;
    certain!(
        case,
        !(1..=most.value).contains(&dimensions),
        CL_INVALID_WORK_DIMENSION,
        "`{kernel}` is launched with a `work_dim` of {dimensions}, which must be from 1 to {most}"
    );
    let status = CL_INVALID_GLOBAL_WORK_SIZE;
    presumed!(
        case,
        case.argument("global_work_size")? == 0,
        status,
        "`{kernel}` is launched with a null `global_work_size`"
    );
    let (global, offsets) = (case.sizes("global_work_size")?, case.sizes("global_work_offset"));
    let bits = case.limit(CL_DEVICE_ADDRESS_BITS)?;
    let largest = u64::MAX >> 64u64.saturating_sub(bits.value).min(63);
    for (axis, &size) in global.iter().enumerate() {
        presumed!(case, size == 0, status, "`{kernel}` is launched with a global size of 0 in dimension {axis}";
            "leave out a launch with no work; only since OpenCL 2.1 must a driver accept it");
        certain!(
            case,
            size > largest,
            status,
            "the global size of `{kernel}` is {size} in dimension {axis}, and the device's `size_t` has {bits} bits"
        );
        let offset = offsets.as_ref().map_or(0, |offsets| offsets[axis]);
        certain!(
            case,
            offset.checked_add(size).is_none_or(|end| end > largest),
            CL_INVALID_GLOBAL_OFFSET,
            "the offset of `{kernel}` is {offset}{} in dimension {axis}; with the size, {size}, that exceeds {bits} bits",
            if_negative(offset)
        );
    }
    presumed!(case, product(&global) > u32::MAX.into(), status,
        "`{kernel}` is launched over {} work-items, which is more than the driver can count", shape(&global);
        "see that the sizes are `size_t` and not `int`, or launch the range in parts");
    Some(())
}

pub(super) fn groups(case: &Case) -> Option<()> {
    let (kernel, device) = (case.object("kernel")?, case.device()?);
    let (name, status) = (case.kernel_name(kernel), CL_INVALID_WORK_GROUP_SIZE);
    let (global, local) = match case.is("clEnqueueTask") {
        true => (vec![1], Some(vec![1])),
        false => (case.sizes("global_work_size")?, case.sizes("local_work_size")),
    };
    // A kernel has no answers for a device of another context.
    (case.context() == case.context_of(Class::Kernel, kernel)).then_some(())?;
    let required = call::as_words(
        &case.on_device(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE).unwrap_or_default(),
    );
    if let Some(last) =
        required.iter().rposition(|&size| size > 1).or(required.contains(&1).then_some(0))
    {
        let required = &required[..(last + 1).max(global.len()).min(required.len())];
        let requirement =
            format!("`{name}` requires groups of {} (reqd_work_group_size)", shape(required));
        let help = "pass those sizes as `local_work_size`, or change the attribute";
        match &local {
            Some(local) => {
                certain!(case, local != required, status, "{requirement}; the launch asks for {}", shape(local); "{help}")
            }
            None => {
                presumed!(case, true, status, "{requirement}; the launch has a null `local_work_size`"; "{help}")
            }
        }
    }
    let local = local?;
    let (asked, items) = (shape(&local), product(&local));
    let total = if local.len() > 1 { format!(", or {items} work-items") } else { String::new() };
    certain!(case, local.contains(&0), status, "`{name}` is launched in groups of {asked}";
        "pass 1 for a dimension that is not used, or a null `local_work_size`");
    let most = case.limit(CL_DEVICE_MAX_WORK_GROUP_SIZE)?;
    certain!(case, items > most.value, status, "`{name}` is launched in groups of {asked}{total}, and the device allows {most}";
    "{}", match local.iter().any(|&size| size > u32::MAX.into()) {
        true => "see that `local_work_size` is an array of `size_t`, and not of `int`, with a size for each dimension",
        false => "make the groups smaller, or pass a null `local_work_size` to let the driver choose",
    });
    let limits = case.numbers(device, CL_DEVICE_MAX_WORK_ITEM_SIZES)?;
    for (axis, (&size, limit)) in local.iter().zip(limits).enumerate() {
        certain!(
            case,
            size > limit,
            CL_INVALID_WORK_ITEM_SIZE,
            "`{name}` is launched in groups of {asked}, and dimension {axis} allows {limit} (CL_DEVICE_MAX_WORK_ITEM_SIZES)"
        );
    }
    let ragged =
        global.iter().zip(&local).position(|(&all, &each)| each != 0 && !all.is_multiple_of(each));
    if let Some(axis) = ragged.filter(|_| must_be_uniform(case, kernel, device)) {
        let place = if global.len() > 1 { format!(" in dimension {axis}") } else { String::new() };
        let (all, each) = (global[axis], local[axis]);
        certain!(case, true, status, "the global size of `{name}`{place} is {all}, which is no multiple of its group size, {each}";
            "round the global size up to {} and let the work-items past the end return, or choose a group size that divides it",
            all.div_ceil(each).saturating_mul(each));
    }
    // NVIDIA's driver answers 256 for kernels that do run in larger groups.
    let own = call::number(&case.on_device(kernel, device, CL_KERNEL_WORK_GROUP_SIZE)?)?;
    let own = Limit { value: own, name: "CL_KERNEL_WORK_GROUP_SIZE" };
    let has_run = case.watcher.has_launched(kernel, items);
    for status in [status, CL_OUT_OF_RESOURCES] {
        presumed!(case, items > own.value && !has_run, status, "`{name}` is launched in groups of {asked}{total}, and its registers allow {own}";
            "make the groups no larger than that");
    }
    presumed!(
        case,
        ragged.is_some(),
        status,
        "groups of {asked} do not divide the global size of `{name}`, {}",
        shape(&global)
    );
    let attributes =
        case.text(kernel, CL_KERNEL_ATTRIBUTES).filter(|it| it.contains("sub_group"))?;
    presumed!(
        case,
        true,
        status,
        "groups of {asked} do not suit the sub-groups that `{name}` requires: {}",
        attributes.trim()
    );
    Some(())
}

/// Whether the group size must divide the global size.
fn must_be_uniform(case: &Case, kernel: Live, device: Live) -> bool {
    let options = case
        .related(kernel, CL_KERNEL_PROGRAM)
        .and_then(|it| case.on_device(it, device, CL_PROGRAM_BUILD_OPTIONS));
    let options = call::as_text(&options.unwrap_or_default());
    let allows_ragged = options.contains("-cl-std=CL2") || options.contains("-cl-std=CL3");
    !allows_ragged
        || options.contains("-cl-uniform-work-group-size")
        || case.number(device, CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) == Some(0)
}

pub(super) fn arguments(case: &Case) -> Option<()> {
    const OF_GROUPS: [i32; 2] = [CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE];
    let kernel = case.object("kernel").filter(|_| !OF_GROUPS.contains(&case.status))?;
    let signature = Signature::of(case, kernel)?;
    let (name, arguments) =
        (&signature.kernel, case.implementation.arguments(kernel, signature.count));
    let arguments = arguments.unwrap_or_default();
    let unset =
        Vec::from_iter((0..arguments.len()).filter(|&index| arguments[index] == Argument::Unset));
    let is_fresh =
        unset.len() == signature.count && case.watcher.lock().objects.has_namesake(kernel.handle);
    presumed!(case, !unset.is_empty(), CL_INVALID_KERNEL_ARGS, "`{name}` is launched, but {} {} not been set",
    enumerate(unset.iter().map(|&index| signature.name(index))), if unset.len() == 1 { "has" } else { "have" };
    "{}", match is_fresh {
        true => "the program has another kernel object of this name, and each has arguments of its own; launch the one on which they were set",
        false => "set every argument with `clSetKernelArg` before the launch, and check each status",
    });

    let mut local_memory = 0u64;
    for (index, &argument) in arguments.iter().enumerate() {
        let subject = format!("{} of `{name}`", signature.name(index));
        match (argument, signature.takes(index)) {
            (Argument::Size(size), Some(Takes::LocalMemory)) => {
                local_memory = local_memory.saturating_add(size)
            }
            (Argument::Word(handle), Some(Takes::Buffer | Takes::Image { .. })) => {
                _ = memory_argument(case, &subject, handle)
            }
            (Argument::Address(1..), _) => presumed!(case, true, CL_INVALID_OPERATION,
                "{subject} is a pointer to memory that the device cannot share (CL_DEVICE_SVM_CAPABILITIES)";
                "allocate it with `clSVMAlloc`, or pass a buffer"),
            _ => {}
        }
    }
    resources(case, kernel, &signature, local_memory);
    case.only_if_sound()?;
    presumed!(
        case,
        true,
        CL_INVALID_KERNEL_ARGS,
        "one of the {} arguments of `{name}` is not set, or not valid",
        signature.count
    );
    Some(())
}

fn memory_argument(case: &Case, subject: &str, handle: u64) -> Option<()> {
    if let Standing::Released(class) = case.standing(handle) {
        for status in [CL_INVALID_MEM_OBJECT, CL_INVALID_KERNEL_ARGS] {
            presumed!(case, true, status, "{subject} is {} that the program has already released", class.one();
                "a kernel does not keep its arguments alive; release them after the launch");
        }
    }
    let memory = case.alive(Class::Memory, handle)?;
    certain!(
        case,
        case.context_of(Class::Memory, memory) != case.context(),
        CL_INVALID_CONTEXT,
        "{subject} belongs to another context than `command_queue`"
    );
    transfers::suits_device(case, subject, memory)
}

/// `passed` is the local memory in the kernel's arguments.
fn resources(case: &Case, kernel: Live, signature: &Signature, passed: u64) -> Option<()> {
    (case.context() == case.context_of(Class::Kernel, kernel)).then_some(())?;
    let (name, status) = (&signature.kernel, CL_OUT_OF_RESOURCES);
    let used = call::number(&case.on_device(kernel, case.device()?, CL_KERNEL_LOCAL_MEM_SIZE)?)?
        .max(passed);
    let most = case.limit(CL_DEVICE_LOCAL_MEM_SIZE)?;
    // NVIDIA's driver allows more than it says.
    certain!(case, used > most.value && (passed > 0 || !case.watcher.has_launched(kernel, 0)), status,
        "`{name}` needs {used} bytes of local memory, {passed} of them for its arguments, and the device has {most}";
        "make its tiles or its groups smaller");
    let private = case.on_device(kernel, case.device()?, CL_KERNEL_PRIVATE_MEM_SIZE);
    let private = private.and_then(|it| call::number(&it)).unwrap_or(0);
    for status in [status, CL_MEM_OBJECT_ALLOCATION_FAILURE] {
        presumed!(case, private > LARGE_STACK && !case.watcher.has_launched(kernel, 0), status,
            "each work-item of `{name}` needs a stack of {private} bytes (CL_KERNEL_PRIVATE_MEM_SIZE), which the driver reserves for all that can run at once";
            "make its private arrays smaller, or move them to a buffer");
    }
    for (takes, what, query) in [
        (Takes::Image { is_writable: false }, "images to read", CL_DEVICE_MAX_READ_IMAGE_ARGS),
        (Takes::Image { is_writable: true }, "images to write", CL_DEVICE_MAX_WRITE_IMAGE_ARGS),
        (Takes::Sampler, "samplers", CL_DEVICE_MAX_SAMPLERS),
    ] {
        let count =
            (0..signature.count).filter(|&index| signature.takes(index) == Some(&takes)).count();
        let most = case.limit(query)?;
        presumed!(case, count as u64 > most.value, status, "`{name}` takes {count} {what}, and the device allows {most}";
            "split the kernel");
    }
    Some(())
}

pub(super) fn native(case: &Case) -> Option<()> {
    let [block, size, count, places] = ["args", "cb_args", "num_mem_objects", "args_mem_loc"]
        .map(|it| case.argument(it).unwrap_or(0));
    let help = "pass a pointer for each size or count that is not 0, and null for the others";
    certain!(case, block == 0 && size | count != 0, CL_INVALID_VALUE,
        "`args` is null, but `cb_args` is {size} and `num_mem_objects` is {count}"; "{help}");
    certain!(case, block != 0 && size == 0, CL_INVALID_VALUE, "`cb_args` is 0, but `args` is not null"; "{help}");
    certain!(case, (count == 0) != (places == 0), CL_INVALID_VALUE, "`num_mem_objects` is {count}, but `args_mem_loc` is {}",
        if places == 0 { "null" } else { "not null" }; "{help}");
    certain!(case, case.limit(CL_DEVICE_EXECUTION_CAPABILITIES)?.value & CL_EXEC_NATIVE_KERNEL == 0, CL_INVALID_OPERATION,
        "{} runs no native kernels (CL_DEVICE_EXECUTION_CAPABILITIES)", case.device_name(case.device()?);
        "call the function on the host, from an event's callback");
    Some(())
}
