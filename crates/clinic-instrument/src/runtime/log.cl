// The log, in which a launch records its faults. `log.rs` reads it.

// Repeats `attempt` until it is true. NVIDIA's assembler takes a loop that an atomic ends for a spin
// lock, and lets the lanes that wait for it run on. The warp then falls apart for good, and a
// program that counts on it goes wrong. So the attempts that are enough in practice are no loop.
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
    uint is_used, is_full, has_too_many_barriers;
    // One more than a site at which a pointer's object was not known.
    uint unbounded;
    // An exchange in lock-step has been recorded.
    uint has_exchange;
    ulong group_size[3], groups[3], origin[3];
    __clinic_record records[__CLINIC_RECORDS];
} __clinic_log;

// Leaves the proof that a launch ran. True if it is a rehearsal, which must do no more than that.
__clinic_hot bool __clinic_begin(__global __clinic_log *log, ulong role)
{
    if (get_global_id(0) == get_global_offset(0) && get_global_id(1) == get_global_offset(1) &&
        get_global_id(2) == get_global_offset(2) && role != __CLINIC_CALLED)
        atomic_inc(&log->runs);
    return role == __CLINIC_REHEARSAL;
}

// Tries the next place for `key` in the log's hash table. True if the search is over.
__clinic_hot bool __clinic_probe(__global __clinic_log *log, uint key, uint *probes,
                                 __global __clinic_record **record, uint *owner)
{
    *record = log->records + (key * 37 + (*probes)++) % __CLINIC_RECORDS;
    *owner = *(volatile __global uint *)&(*record)->key;
    if (*owner == 0)
        *owner = atomic_cmpxchg(&(*record)->key, 0, key);
    return *owner == 0 || *owner == key || *probes == __CLINIC_RECORDS;
}

// Counts a fault. Only the first to come gets the record, to fill in.
__clinic_hot __global __clinic_record *__clinic_count(__global __clinic_log *log, uint site,
                                                      uint kind)
{
    uint key = site << __CLINIC_KIND_BITS | kind, probes = 0, owner;
    __global __clinic_record *record;
    __clinic_retry(__clinic_probe(log, key, &probes, &record, &owner));
    if (owner != 0 && owner != key) {
        log->is_full = 1;
        return 0;
    }
    if (*(volatile __global uint *)&record->count < 0xF0000000)
        atomic_inc(&record->count);
    if (owner == key)
        return 0;
    log->is_used = 1;
    return record;
}

__clinic_cold void __clinic_write(__global __clinic_log *log, uint site, uint kind, uint object,
                                  ulong offset, ulong extent, ulong size, ulong x, ulong y, ulong z)
{
    __global __clinic_record *record = __clinic_count(log, site, kind);
    if (record) {
        record->object = object;
        record->offset = offset;
        record->extent = extent;
        record->size = size;
        record->item[0] = x;
        record->item[1] = y;
        record->item[2] = z;
    }
}
