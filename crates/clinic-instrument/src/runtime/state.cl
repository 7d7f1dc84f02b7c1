// What every checked program starts with. `mod.rs` defines the macros in capitals before it.

// Intel's CPU runtime runs work-items as the lanes of a vector. With the checks in its loop, a lane
// that has taken a lock may wait there for the lanes that have not. And the search for races takes
// long to compile that way.
#ifdef cl_intel_vec_len_hint
#define __clinic_scalar __attribute__((intel_vec_len_hint(1)))
#else
#define __clinic_scalar
#endif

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

// The object that a pointer came from.
typedef struct {
    ulong base, size;
    uint object;
#ifdef __CLINIC_RACES
    // Unless `granule` is 0, the shadow of an address is the cell `cells + (address >> shift)`.
    uint granule;
    ulong cells;
#endif
} __clinic_bounds;

// The first fault of one kind at one site, and how many there were. `log.rs` reads this.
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

// One for each work-item. Every function takes a pointer to it as its last parameter.
typedef struct {
    __global __clinic_log *log;
    // The bounds of a call's pointer arguments, and then in the first place those of its result.
    __clinic_bounds passed[__CLINIC_PASSED];
    struct __clinic_exposed *exposed;
    __CLINIC_STATE_OF_CHECKS
    // The end of its lifetime keeps the kernel's last branch apart from a rehearsal's `return`.
    // Where they share a block after a barrier, PoCL 3.1 has all follow the first work-item.
    uint __clinic_opaque until_exit;
} __clinic_state;

__clinic_hot __clinic_bounds __clinic_object(ulong base, ulong size, uint object)
{
    __clinic_bounds bounds = {base, size, object};
    return bounds;
}

#define __clinic_null __clinic_object(0, 0, __CLINIC_NULL)
#define __clinic_unknown __clinic_object(0, ~0UL, __CLINIC_UNKNOWN)

__clinic_hot bool __clinic_is_leader(void)
{
    return (get_local_id(0) | get_local_id(1) | get_local_id(2)) == 0;
}

// Leaves the proof that a launch ran. True if it is a rehearsal, which must do no more than that.
__clinic_hot bool __clinic_begin(__global __clinic_log *log, ulong role)
{
    if (get_global_id(0) == get_global_offset(0) && get_global_id(1) == get_global_offset(1) &&
        get_global_id(2) == get_global_offset(2) && role != __CLINIC_CALLED)
        atomic_inc(&log->runs);
    return role == __CLINIC_REHEARSAL;
}

// Bounds that let every access pass. The log notes that they were used.
__clinic_hot __clinic_bounds __clinic_unbounded(__clinic_state *state, uint site)
{
    if (state->log->unbounded == 0)
        state->log->unbounded = site + 1;
    return __clinic_unknown;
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
    uint key = site << 3 | kind, probes = 0, owner;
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

// The work-item is named here because PoCL inlines every function that asks for it.
__clinic_hot void __clinic_report(__clinic_state *state, uint site, uint kind, uint object,
                                  ulong offset, ulong extent, ulong size)
{
    __clinic_write(state->log, site, kind, object, offset, extent, size, get_global_id(0),
                   get_global_id(1), get_global_id(2));
}
