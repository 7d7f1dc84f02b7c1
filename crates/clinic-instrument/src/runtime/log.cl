// The log, in which a launch records its faults. `log.rs` reads it.
//
// A log may have a mirror in the host's memory, with the same layout. That gets the count of runs,
// the geometry, `is_used`, and each record without its count. The host does not read a log whose
// mirror is clean, so whatever sets a flag in a log must then call `__clinic_mark`.

// Repeats `attempt` until it is true. NVIDIA's assembler treats a loop that ends on an atomic as a
// spin lock, and lets the other lanes run ahead. The warp then never reconverges, which breaks a
// program that counts on lock-step. So the first six attempts, which are enough in practice, are
// unrolled.
#ifdef __CLINIC_WARPS_CAN_PART
#define __clinic_retry(attempt)                                                                   \
    if (!((attempt) || (attempt) || (attempt) || (attempt) || (attempt) || (attempt)))            \
        while (!(attempt))
#else
#define __clinic_retry(attempt) while (!(attempt))
#endif

// The first fault of one kind at one site, and how many there were.
typedef struct {
    uint key, count, object, other_site;
    ulong offset, extent, size, item[3];
} __clinic_record;

typedef struct {
    // How many launches have begun to run.
    uint runs;
    uint is_used, is_full, barrier_limit;
    // One more than a site at which a pointer's object was not known.
    uint unbounded;
    // An exchange in lock-step has been recorded.
    uint has_exchange;
    ulong group_size[3], groups[3], origin[3];
    // The mirror's address, or 0.
    ulong mirror;
    __clinic_record records[__CLINIC_RECORDS];
} __clinic_log;

// A plain read, which may save an atomic. llvmpipe compiles each memory access to a loop, and with
// barriers its compile time grows with the square of their number, so there optional accesses are
// left out.
#ifdef __CLINIC_IS_LLVMPIPE
#define __clinic_peek(word) 0
#define __clinic_has_mirror(log) 0
#else
#define __clinic_peek(word) (*(volatile __global uint *)&(word))
#define __clinic_has_mirror(log) (log)->mirror
#endif

#define __clinic_mirror_of(log) ((volatile __global __clinic_log *)(size_t)(log)->mirror)

// llvmpipe takes a fence for a barrier, even where no work-item is active. It keeps the order anyway.
#ifdef __CLINIC_IS_LLVMPIPE
#define __clinic_fence()
#else
#define __clinic_fence() mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif

// The host sees the stores before this, even if the launch then dies.
#ifdef __CLINIC_WARPS_CAN_PART
#define __clinic_fence_for_host() __asm__ volatile("membar.sys;" : : : "memory")
#else
#define __clinic_fence_for_host __clinic_fence
#endif

// Counts the launch in the log, as proof that it ran. True for a dry run, which must do no more
// than that.
__clinic_hot bool __clinic_begin(__global __clinic_log *log, __global __clinic_log *mirror,
                                 ulong role)
{
    // Any work-item may be the first to need the address. Later launches are spared the load.
    if (role >= __CLINIC_LINKING && log->mirror != (size_t)mirror)
        log->mirror = (size_t)mirror;
    if (get_global_id(0) == get_global_offset(0) && get_global_id(1) == get_global_offset(1) &&
        get_global_id(2) == get_global_offset(2) && role != __CLINIC_CALLED) {
        uint earlier = atomic_inc(&log->runs);
        if (mirror)
            mirror->runs = earlier + 1;
    }
    return role == __CLINIC_REHEARSAL;
}

// Tells the host that the log is worth reading.
__clinic_hot void __clinic_mark(__global __clinic_log *log)
{
    log->is_used = 1;
    if (__clinic_has_mirror(log))
        __clinic_mirror_of(log)->is_used = 1;
}

// Sets one of the log's flags, unless it is set.
#define __clinic_flag(log, flag, value)                                                           \
    ((log)->flag == 0 ? ((log)->flag = (value), __clinic_mark(log)) : (void)0)

#define __clinic_copy_triple(to, from) ((to)[0] = (from)[0], (to)[1] = (from)[1], (to)[2] = (from)[2])

__clinic_hot void __clinic_publish_geometry(__global __clinic_log *log)
{
    volatile __global __clinic_log *mirror = __clinic_mirror_of(log);
    if (__clinic_has_mirror(log)) {
        __clinic_copy_triple(mirror->origin, log->origin);
        __clinic_copy_triple(mirror->groups, log->groups);
        __clinic_copy_triple(mirror->group_size, log->group_size);
    }
}

// Shows the host a record that has been filled in. The key comes last, and says that it is whole.
__clinic_hot void __clinic_publish(__global __clinic_log *log, __global __clinic_record *record)
{
    if (__clinic_has_mirror(log)) {
        volatile __global __clinic_record *copy =
            __clinic_mirror_of(log)->records + (record - log->records);
        copy->object = record->object;
        copy->other_site = record->other_site;
        copy->offset = record->offset;
        copy->extent = record->extent;
        copy->size = record->size;
        __clinic_copy_triple(copy->item, record->item);
        __clinic_fence_for_host();
        copy->key = *(volatile __global uint *)&record->key;
        __clinic_fence_for_host();
    }
}

// Tries the next place for `key` in the log's hash table. True if the search is over.
__clinic_hot bool __clinic_probe(__global __clinic_log *log, uint key, uint *probes,
                                 __global __clinic_record **record, uint *owner)
{
    *record = log->records + (key * 37 + (*probes)++) % __CLINIC_RECORDS;
    *owner = __clinic_peek((*record)->key);
    if (*owner == 0)
        *owner = atomic_cmpxchg(&(*record)->key, 0, key);
    return *owner == 0 || *owner == key || *probes == __CLINIC_RECORDS;
}

// Counts a fault. Only the first to come gets the record, to fill in and publish.
__clinic_hot __global __clinic_record *__clinic_count(__global __clinic_log *log, uint site,
                                                      uint kind)
{
    uint key = site << __CLINIC_KIND_BITS | kind, probes = 0, owner;
    __global __clinic_record *record;
#ifdef __CLINIC_IS_LLVMPIPE
    // A loop would take one of the program's turns at each access, even one without a fault.
    if (!__clinic_probe(log, key, &probes, &record, &owner))
        __clinic_probe(log, key, &probes, &record, &owner);
#else
    __clinic_retry(__clinic_probe(log, key, &probes, &record, &owner));
#endif
    if (owner != 0 && owner != key) {
        __clinic_flag(log, is_full, 1);
        return 0;
    }
    if (__clinic_peek(record->count) < 0xF0000000)
        atomic_inc(&record->count);
    if (owner == key)
        return 0;
    __clinic_mark(log);
    return record;
}

// PoCL inlines every function that asks for the work-item's id, so there the caller asks and passes
// it. On NVIDIA that would occupy six registers throughout the kernel.
#ifdef __NV_CL_C_VERSION
#define __clinic_id_in_caller(axis) 0
#define __clinic_id_in_callee(axis, passed) get_global_id(axis)
#else
#define __clinic_id_in_caller get_global_id
#define __clinic_id_in_callee(axis, passed) passed
#endif

__clinic_cold void __clinic_write(__global __clinic_log *log, uint site, uint kind, uint object,
                                  ulong offset, ulong extent, ulong size, ulong x, ulong y, ulong z)
{
    __global __clinic_record *record = __clinic_count(log, site, kind);
    if (record) {
        record->object = object;
        record->offset = offset;
        record->extent = extent;
        record->size = size;
        record->item[0] = __clinic_id_in_callee(0, x);
        record->item[1] = __clinic_id_in_callee(1, y);
        record->item[2] = __clinic_id_in_callee(2, z);
        __clinic_publish(log, record);
    }
}
