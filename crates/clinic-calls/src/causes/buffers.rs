//! The creation of buffers, pipes and shared memory, and the flags of all memory.

use opencl_sys::*;

use super::Cause;
use super::case::{Case, if_negative};
use crate::constants::MEMORY_FLAGS;
use crate::{Class, Live, call};

pub(super) const KERNEL_ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: u64 = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const GIVES_POINTER: u64 = CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
const OF_SHARED_MEMORY: u64 = CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS;

/// Sets of flags that exclude each other.
const EXCLUSIVE: [u64; 4] =
    [KERNEL_ACCESS, HOST_ACCESS, GIVES_POINTER, CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR];

/// A flag of a memory object, and those that it forbids in another that shares its bytes.
const FORBIDDEN_IN_CHILD: [(u64, u64); 5] = [
    (CL_MEM_WRITE_ONLY, CL_MEM_READ_WRITE | CL_MEM_READ_ONLY),
    (CL_MEM_READ_ONLY, CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY),
    (CL_MEM_HOST_WRITE_ONLY, CL_MEM_HOST_READ_ONLY),
    (CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY),
    (CL_MEM_HOST_NO_ACCESS, CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY),
];

fn show(flags: u64) -> String {
    MEMORY_FLAGS.show_bits(flags)
}

pub(super) fn flags(case: &Case) -> Option<()> {
    let flags = case.argument("flags")?;
    for given in EXCLUSIVE.map(|group| flags & group) {
        certain!(case, given.count_ones() > 1, CL_INVALID_VALUE,
            "the flags {} exclude each other", show(given).replace('|', "and"); "give only one of them");
    }
    let allowed = match case.function.name {
        "clCreatePipe" => CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS,
        "clSVMAlloc" => KERNEL_ACCESS | OF_SHARED_MEMORY,
        _ => !OF_SHARED_MEMORY,
    };
    let foreign = flags & !allowed & !MEMORY_FLAGS.unknown_bits(flags);
    presumed!(case, foreign != 0, CL_INVALID_VALUE, "this function does not take {}", show(foreign); "leave that out");
    Some(())
}

pub(super) fn host_pointer(case: &Case) -> Option<()> {
    let (given, pointer) = (case.argument("flags")? & GIVES_POINTER, case.argument("host_ptr")?);
    certain!(case, given != 0 && pointer == 0, CL_INVALID_HOST_PTR, "the flags have {}, but `host_ptr` is null", show(given);
        "pass the data, or leave the flag out");
    certain!(case, given == 0 && pointer != 0, CL_INVALID_HOST_PTR,
        "`host_ptr` is given, but the flags have neither CL_MEM_COPY_HOST_PTR nor CL_MEM_USE_HOST_PTR";
        "add CL_MEM_COPY_HOST_PTR to begin with that data, or pass null");
    Some(())
}

pub(super) fn size(case: &Case) -> Option<()> {
    let size = case.argument("size")?;
    certain!(case, size == 0, CL_INVALID_BUFFER_SIZE, "`size` is 0";
        "allocate nothing for no data; a kernel's pointer may be given a null buffer");
    let most = case.limit(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?;
    certain!(case, size > most.value, CL_INVALID_BUFFER_SIZE,
        "`size` is {size} bytes{}, and one allocation may have {most}", if_negative(size);
        "split the data among several buffers");
    Some(())
}

/// For a sub-buffer or an image that is made from `parent`.
pub(super) fn inherited_flags(case: &Case, parent: Live) -> Option<()> {
    let (flags, inherited) = (case.argument("flags")?, case.number(parent, CL_MEM_FLAGS)?);
    let help = "leave the flag out, and the parent's is inherited";
    for (flag, forbidden) in FORBIDDEN_IN_CHILD {
        certain!(case, inherited & flag != 0 && flags & forbidden != 0, CL_INVALID_VALUE,
            "the flags have {}, but the parent was created with {}", show(flags & forbidden), show(flag); "{help}");
    }
    let own_storage = flags & (GIVES_POINTER | CL_MEM_ALLOC_HOST_PTR);
    certain!(case, own_storage != 0, CL_INVALID_VALUE,
        "the flags have {}, but the bytes are the parent's", show(own_storage); "{help}");
    Some(())
}

/// `subject` begins `origin` bytes into its parent.
pub(super) fn alignment(case: &Case, subject: &str, origin: u64) -> Option<()> {
    let bits = case.limits(CL_DEVICE_MEM_BASE_ADDR_ALIGN).into_iter().min_by_key(|it| it.value)?;
    let bytes = (bits.value / 8).max(1);
    presumed!(
        case,
        !origin.is_multiple_of(bytes),
        CL_MISALIGNED_SUB_BUFFER_OFFSET,
        "{subject} begins at byte {origin}, which is no multiple of {bytes} ({} is {} bits)",
        bits.name,
        bits.value
    );
    Some(())
}

pub(super) fn sub_buffer(case: &Case) -> Option<()> {
    let parent = case.object("buffer")?;
    certain!(case, case.related(parent, CL_MEM_ASSOCIATED_MEMOBJECT).is_some(), CL_INVALID_MEM_OBJECT,
        "`buffer` is itself a sub-buffer"; "make the new one from the whole buffer, and add the two origins");
    inherited_flags(case, parent);
    (case.argument("buffer_create_type")? == u64::from(CL_BUFFER_CREATE_TYPE_REGION))
        .then_some(())?;
    let [origin, size] = call::words(case.argument("buffer_create_info")?, 2)?.try_into().ok()?;
    let whole = case.number(parent, CL_MEM_SIZE)?;
    certain!(case, size == 0, CL_INVALID_BUFFER_SIZE, "the region's size is 0"; "make no sub-buffer for no data");
    certain!(case, origin.saturating_add(size) > whole, CL_INVALID_VALUE,
        "the region has {size} bytes from byte {origin}, and the buffer has {whole}";
        "keep the region within the buffer; both numbers count bytes");
    alignment(case, "the region", origin)
}

pub(super) fn pipe(case: &Case) -> Option<()> {
    certain!(case, case.argument("properties")? != 0, CL_INVALID_VALUE, "`properties` is not null";
        "pass null, since pipes have no properties");
    for name in ["pipe_packet_size", "pipe_max_packets"] {
        certain!(case, case.argument(name)? == 0, CL_INVALID_PIPE_SIZE, "`{name}` is 0"; "pass at least 1");
    }
    let (size, most) =
        (case.argument("pipe_packet_size")?, case.limit(CL_DEVICE_PIPE_MAX_PACKET_SIZE)?);
    certain!(
        case,
        size > most.value,
        CL_INVALID_PIPE_SIZE,
        "a packet has {size} bytes, and the limit is {most}"
    );
    Some(())
}

pub(super) fn shared_memory(case: &Case) -> Option<()> {
    let (flags, alignment) = (case.argument("flags")?, case.argument("alignment")?);
    certain!(case, alignment != 0 && !alignment.is_power_of_two(), CL_INVALID_VALUE,
        "`alignment` is {alignment}, which is no power of two"; "pass 0 for the default");
    certain!(case, flags & OF_SHARED_MEMORY == CL_MEM_SVM_ATOMICS, CL_INVALID_VALUE,
        "CL_MEM_SVM_ATOMICS needs CL_MEM_SVM_FINE_GRAIN_BUFFER too"; "give both, or neither");
    for offered in case.limits(CL_DEVICE_SVM_CAPABILITIES) {
        for (flag, capability) in [
            (CL_MEM_SVM_FINE_GRAIN_BUFFER, CL_DEVICE_SVM_FINE_GRAIN_BUFFER),
            (CL_MEM_SVM_ATOMICS, CL_DEVICE_SVM_ATOMICS),
        ] {
            certain!(case, flags & flag != 0 && offered.value & capability == 0, CL_INVALID_VALUE,
                "the device does not offer {} ({})", show(flag), offered.name;
                "leave it out, and map the memory before the host uses it");
        }
    }
    Some(())
}

pub(super) fn exhaustion(case: &Case) -> Option<()> {
    case.only_for(&[CL_MEM_OBJECT_ALLOCATION_FAILURE])?;
    let (context, total) = (case.context()?, case.limit(CL_DEVICE_GLOBAL_MEM_SIZE)?);
    // Another thread may be releasing any object that this call does not name, so none is asked.
    let state = case.watcher.lock();
    let held = state.objects.buffer_bytes(context.handle);
    let others = state.objects.all(Class::Image).len();
    drop(state);
    let asked = case.argument("size").filter(|_| case.is("clCreateBuffer*"));
    let asked = asked.map(|size| format!(" and asks for {size} more")).unwrap_or_default();
    let message = format!(
        "the device is out of memory: it has {total} bytes, and the program holds {held} in buffers{asked}"
    );
    let cause = Cause::presumed(case.status, message)
        .note("other programs use that memory too, and drivers often allocate a buffer only when it is first used");
    case.add(if others > 0 {
        cause.note(format!("the program also holds {}", clinic_syntax::counted(others, "image")))
    } else {
        cause
    });
    Some(())
}
