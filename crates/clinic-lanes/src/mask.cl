// A work-item's share of its group's active mask.
typedef struct {
    volatile __local uint *counters;
    uint __clinic_opaque turn, earlier_count, latest_count;
    // The reconvergence point that the work-item waits for, or 0 while it is active.
    uint __clinic_opaque waits_for;
} __clinic_mask;

__clinic_hot void __clinic_begin_mask(__clinic_mask *mask, __local uint *counters)
{
    mask->waits_for = 0;
    mask->counters = counters;
    mask->turn = mask->latest_count = mask->earlier_count = 0;
    counters[0] = counters[1] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
}

__clinic_hot bool __clinic_is_active(__clinic_mask *mask)
{
    return !mask->waits_for;
}

// Two counters alternate, so one barrier a call is enough. They are never reset, since PoCL may
// drop a branch that lies between a barrier and a loop's exit.
__clinic_hot uint __clinic_count_active(__clinic_mask *mask)
{
    volatile __local uint *counter = mask->counters + mask->turn;
    mask->turn ^= 1;
    atomic_add(counter, (uint)__clinic_is_active(mask));
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    uint before = mask->earlier_count;
    mask->earlier_count = mask->latest_count;
    mask->latest_count = *counter;
    return mask->latest_count - before;
}

__clinic_hot void __clinic_wait_unless(__clinic_mask *mask, uint point, bool condition)
{
    if (__clinic_is_active(mask) && !condition)
        mask->waits_for = point;
}

__clinic_hot void __clinic_reconverge(__clinic_mask *mask, uint point)
{
    mask->waits_for = mask->waits_for == point ? 0 : mask->waits_for;
}

// At an `else`, the active work-items change places with those that wait for the end of the `if`.
__clinic_hot void __clinic_invert(__clinic_mask *mask, uint point)
{
    mask->waits_for = mask->waits_for == point ? 0 : mask->waits_for ? mask->waits_for : point;
}
