// The log of a traced kernel. `log.rs` reads it, and gives the layout.

#undef printf
#define printf(...) 0

typedef struct {
    __global ulong *log;
    // The chunks that the log has, and the most that one work-item may take.
    uint capacity, limit;
    // The work-item's number within the sample.
    uint owner;
    // The next word to write, or 0 outside the sample; and how many chunks have been needed.
    uint2 cursor;
} __clinic_tracer;

// Gives the first free word of a new chunk. Past a limit, that is in a chunk which nobody reads.
__clinic_cold uint __clinic_trace_chunk(__global ulong *log, uint capacity, uint limit, uint owner, uint needed)
{
    volatile __global uint *header = (volatile __global uint *)log;
    uint chunk = capacity;
    if (needed <= limit && header[0] <= capacity)
        chunk = __CLINIC_FIRST_CHUNK + atomic_inc(header);
    if (chunk < capacity) {
        log[8 * chunk] = owner;
        for (int word = 1; word < 8; word++)
            log[8 * chunk + word] = 0;
        return 8 * chunk + 1;
    }
    // The host needs only a rough length, so this is told whenever four leading bits hold all of it.
    if (header[1] == 0 || (needed & 0x0fffffffu >> clz(needed)) == 0)
        atomic_max(header + 1, needed);
    return 8 + 1;
}

__clinic_cold uint2 __clinic_trace_append(__global ulong *log, uint capacity, uint limit, uint owner, uint2 cursor, ulong event)
{
    if (cursor.x % 8 == 0)
        cursor.x = __clinic_trace_chunk(log, capacity, limit, owner, ++cursor.y);
    if (cursor.x >= 16)
        log[cursor.x] = event;
    cursor.x++;
    return cursor;
}

// PoCL's compiler may abort on the branches that this would add around a barrier.
#ifdef POCL_DEVICE_ADDRESS_BITS
__clinic_cold
#else
__clinic_hot
#endif
void __clinic_trace_event(__clinic_tracer *tracer, uint site, ulong address)
{
    if (tracer->cursor.x != 0) {
        ulong event = (ulong)(site + 1) << __CLINIC_ADDRESS_BITS | (address & ((1ul << __CLINIC_ADDRESS_BITS) - 1));
        tracer->cursor = __clinic_trace_append(tracer->log, tracer->capacity, tracer->limit, tracer->owner, tracer->cursor, event);
    }
}

// One work-item fills in the header, and tells where the buffers lie.
__clinic_cold void __clinic_trace_tell(__global ulong *log, uint owner, uint word, ulong value)
{
    if (owner == 0)
        log[word] = value;
}

__clinic_hot uint __clinic_trace_group(void)
{
    return get_group_id(0) + get_num_groups(0) * (get_group_id(1) + get_num_groups(1) * get_group_id(2));
}

__clinic_hot uint __clinic_trace_member(void)
{
    return get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));
}

// Chooses the sample, as `Strata` does. The request has the work-items wanted, the capacity, the limit
// and the width of a warp.
__clinic_hot void __clinic_trace_begin(__clinic_tracer *tracer, __global ulong *log, uint4 request)
{
#if __OPENCL_C_VERSION__ == 200 || defined __opencl_c_generic_address_space
    uint size = get_enqueued_local_size(0) * get_enqueued_local_size(1) * get_enqueued_local_size(2);
#else
    uint size = get_local_size(0) * get_local_size(1) * get_local_size(2);
#endif
    uint groups = get_num_groups(0) * get_num_groups(1) * get_num_groups(2), group = __clinic_trace_group();
    uint run = max(request.w / size, 1u), others = (groups - 1) / run, unit = group / run;
    uint stride = sub_sat(others, 1u) / max(request.x / (size * run), 1u) + 1;
    uint stratum = (unit + stride - 1) / stride, start = (stratum - 1) * stride + 1;
    bool is_sampled = (unit == 0) | (unit == start + (stratum * 0x9e3779b1u >> 8) % max(min(stride, others + 1 - start), 1u));

    tracer->log = log;
    tracer->capacity = request.y;
    tracer->limit = request.z;
    tracer->owner = (stratum * run + group % run) * size + __clinic_trace_member();
    tracer->cursor = (uint2)(is_sampled ? 8 : 0, 0);
    __clinic_trace_tell(log, tracer->owner, 1, upsample(groups, size));
}
