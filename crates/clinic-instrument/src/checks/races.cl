// Races. Memory that a kernel writes has a shadow cell for each element, which sums up the
// accesses so far. An epoch is the time between two barriers.
//
//     bits   63..38  37..25  24..14  13..6  5..4    3..2   1..0
//            item    epoch   site    value  spread  ever   now
//
// `spread` tells whether the accesses were one item's, one warp's, one group's or several groups'.
// A conflict inside a warp is an exchange in lock-step, and no race, unless one instruction makes it.
// `now` holds the kinds of access in the group's latest epoch, and `ever` those of the launch.
// A read is 1, an atomic 2 and a write 3, so two kinds conflict exactly if together they make 3.
// An atomic load, which a failed exchange is too, is 0: it conflicts only with a plain write.
// `value` tells of those. It is a hash for as long as all accesses are writes of one value, and
// `MIXED` after that. Before the first write it is 0, or `LOADED` if another item has made a load,
// or `LOADED_AFAR` if that item is of another warp.

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

#define __CLINIC_ITEM_AT 38
#define __CLINIC_EPOCH_AT 25
#define __CLINIC_SITE_AT 14
#define __CLINIC_VALUE_AT 6
#define __CLINIC_VALUE (0xFFUL << __CLINIC_VALUE_AT)
#define __CLINIC_MIXED (0xFFUL << __CLINIC_VALUE_AT)
#define __CLINIC_LOADED_AFAR (0xFEUL << __CLINIC_VALUE_AT)
#define __CLINIC_LOADED (0xFDUL << __CLINIC_VALUE_AT)
#define __CLINIC_SPREAD 0x30UL
#define __CLINIC_IN_LAUNCH 0x30UL
#define __CLINIC_IN_GROUP 0x20UL
#define __CLINIC_IN_WARP 0x10UL
#define __CLINIC_EVER 0xCUL
#define __CLINIC_NOW 0x3UL

// PoCL 7.1 runs no kernel that asks about an axis which is not a constant.
#define __clinic_note_axis(log, axis)                                                             \
    ((log)->group_size[axis] = get_local_size(axis), (log)->groups[axis] = get_num_groups(axis),  \
     (log)->origin[axis] = get_global_offset(axis))

// Of `slabs`, the lanes are the first cell for local memory, the cells of a slab, and the number
// of slabs. Groups that take turns at a slab tell their cells apart by the item.
__clinic_hot void __clinic_begin_races(__clinic_state *state, __global ulong *shadow, ulong4 slabs)
{
    uint size = get_local_size(0) * get_local_size(1) * get_local_size(2);
#if __OPENCL_C_VERSION__ == 200
    size = get_enqueued_local_size(0) * get_enqueued_local_size(1) * get_enqueued_local_size(2);
#endif
    uint member = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) +
                  get_local_id(0);
    ulong group = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) +
                  get_group_id(0);
    // One number in each group is left over, for its asynchronous copies.
    state->group_shift = 32 - clz(size);
    state->item = min(group << state->group_shift | member, (ulong)__CLINIC_ITEMS);
    state->shadow = shadow;
    state->slab = slabs.x + slabs.y * (group & (slabs.z - 1));
    state->global_epoch = state->local_epoch = 0;
    if (shadow && member == 0 && group == 0) {
        __clinic_note_axis(state->log, 0);
        __clinic_note_axis(state->log, 1);
        __clinic_note_axis(state->log, 2);
        __clinic_publish_geometry(state->log);
    }
    if (shadow && member == 0 && group << state->group_shift == __CLINIC_ITEMS)
        __clinic_report(state, 0, __CLINIC_TOO_MANY_ITEMS, 0, 0, 0, 0);
}

// It has no branch: PoCL aborts on some that lie between a barrier and the end of its loop.
__clinic_hot void __clinic_next_epoch(__clinic_state *state, uint fences)
{
    state->local_epoch += (fences & CLK_LOCAL_MEM_FENCE) != 0;
    state->global_epoch += (fences & CLK_GLOBAL_MEM_FENCE) != 0;
}

// How far apart the accesses in two cells lie. A group's asynchronous copies belong to no warp.
__clinic_hot ulong __clinic_spread(ulong old, ulong own, uint group_shift)
{
    uint first = old >> __CLINIC_ITEM_AT, second = own >> __CLINIC_ITEM_AT;
    uint distance = first ^ second, members = (1u << group_shift) - 1;
    bool is_in_warp = distance < __CLINIC_WARP && (~first & members) && (~second & members);
    ulong spread = distance >> group_shift ? __CLINIC_IN_LAUNCH
                   : distance == 0         ? 0
                   : is_in_warp            ? __CLINIC_IN_WARP
                                           : __CLINIC_IN_GROUP;
    return max(spread, old & __CLINIC_SPREAD);
}

// The cell `old` after the access `own`, which is a cell in which nothing else has happened.
__clinic_hot ulong __clinic_merge(ulong old, ulong own, uint group_shift, bool is_local,
                                  bool *is_race)
{
    ulong difference = old ^ own, kinds = own & (__CLINIC_NOW | __CLINIC_EVER);
    bool is_other_group = (uint)(difference >> __CLINIC_ITEM_AT) >> group_shift != 0;
    *is_race = false;
    if (old == 0 || (is_local && is_other_group))
        return own;
    ulong spread = __clinic_spread(old, own, group_shift);
    bool spans_groups = spread == __CLINIC_IN_LAUNCH;
    if (!spans_groups && (difference >> __CLINIC_EPOCH_AT & (__CLINIC_EPOCHS - 1)))
        return own | (old & __CLINIC_EVER);
    bool is_shared = spread != 0;
    ulong unordered = spans_groups ? __CLINIC_EVER : __CLINIC_NOW, value = old & __CLINIC_VALUE;
    bool is_write = (own & __CLINIC_NOW) == __CLINIC_NOW;
    bool was_loaded = value == __CLINIC_LOADED || value == __CLINIC_LOADED_AFAR;
    bool was_written = value != 0 && !was_loaded;
    ulong loaded = max(value, spread > __CLINIC_IN_WARP ? __CLINIC_LOADED_AFAR : __CLINIC_LOADED);
    if (kinds == 0) {
        *is_race = is_shared && was_written;
        return is_shared && !was_written ? (old & ~__CLINIC_VALUE) | loaded : old;
    }
    // A load must not make its item look like one of many readers.
    if ((old & unordered) == 0 && !is_write)
        return own | (old & __CLINIC_EVER) | (is_shared ? loaded : value);
    bool is_equal = is_write && value != __CLINIC_MIXED && (difference & __CLINIC_VALUE) == 0;
    ulong sum = old | kinds | (!is_equal && (is_write || was_written) ? __CLINIC_MIXED : 0);
    if (is_shared) {
        *is_race = !is_equal && (sum & unordered) == unordered;
        return (sum & ~__CLINIC_SPREAD) | spread;
    }
    *is_race = is_write && was_loaded;
    // Of one item's accesses, the cell names the strongest.
    ulong summary = (1UL << __CLINIC_SITE_AT) - 1;
    return (own & __CLINIC_NOW) > (old & __CLINIC_NOW) ? (own & ~summary) | (sum & summary) : sum;
}

// One compare-and-swap. If it fails, `old` becomes what another item has put in the cell.
__clinic_hot bool __clinic_try_merge(__global ulong *cell, ulong *old, ulong access,
                                     uint group_shift, bool is_local, bool *is_race)
{
    ulong next = __clinic_merge(*old, access, group_shift, is_local, is_race);
    // A cell that summed up a race would blame every later access. The last write stands.
    if (*is_race)
        next = (access & __CLINIC_NOW) == __CLINIC_NOW ? access : *old;
    ulong seen = next == *old ? *old : atom_cmpxchg(cell, *old, next);
    bool is_settled = seen == *old;
    *old = seen;
    return is_settled;
}

// `written` holds the bytes of a write, and is null for the other kinds of access. `rivals` are the
// lanes of the warp that may be writing this cell in the same instruction.
__clinic_cold void __clinic_update_shadow(__global __clinic_log *log, __global ulong *cell,
                                          ulong own, uint group_shift, uint granule, uint cells,
                                          const uchar *written, uint site, uint object, ulong offset,
                                          uint rivals)
{
    uint width = 1 << (granule & __CLINIC_GRANULE_SHIFT);
    bool is_reported = false;
    // Unrolled, these loops take registers from every kernel that calls this, and so lower its occupancy.
#pragma unroll 1
    for (uint index = 0; index < cells; index++, cell++) {
        ulong access = own;
        if (written) {
            uint hash = 0;
#pragma unroll 1
            for (uint byte = 0; byte < width; byte++)
                hash = hash * 5 + written[index * width + byte];
            access |= (hash % 251 + 1) << __CLINIC_VALUE_AT;
        } else if ((own & __CLINIC_NOW) == __CLINIC_NOW) {
            access |= __CLINIC_MIXED;
        }
        // A stale cell does no harm: whoever changed it has made the same test.
        ulong old = *cell;
        bool is_race;
        __clinic_retry(__clinic_try_merge(cell, &old, access, group_shift,
                                          granule & __CLINIC_GRANULE_LOCAL, &is_race));
        if (!is_race || is_reported)
            continue;
        uint kind = __CLINIC_RACE;
#if __CLINIC_WARP > 1
        uint rank = own >> __CLINIC_SITE_AT & (__CLINIC_RANKS - 1);
        bool is_one_site = rank != 0 && rank == (old >> __CLINIC_SITE_AT & (__CLINIC_RANKS - 1));
        bool is_simultaneous = is_one_site && (rivals >> (old >> __CLINIC_ITEM_AT & 31) & 1);
        bool is_in_warp = __clinic_spread(old, own, group_shift) <= __CLINIC_IN_WARP &&
                          (old & __CLINIC_VALUE) != __CLINIC_LOADED_AFAR;
        if (is_in_warp && !is_simultaneous) {
            // One exchange stands for all of a launch's.
            if (log->has_exchange || __CLINIC_HAS_WARP_BARRIERS)
                continue;
            log->has_exchange = 1;
            kind = __CLINIC_LOCK_STEP;
        }
#endif
        is_reported = kind == __CLINIC_RACE;
        __global __clinic_record *record = __clinic_count(log, site, kind);
        if (record) {
            record->object = object;
            record->other_site = old >> __CLINIC_SITE_AT & (__CLINIC_RANKS - 1);
            record->offset = offset + index * width;
            record->item[0] = own >> __CLINIC_ITEM_AT;
            record->item[1] = old >> __CLINIC_ITEM_AT;
            record->item[2] = group_shift;
            __clinic_publish(log, record);
        }
    }
}

// `rank` is a short name for the site, which fits in a cell.
__clinic_hot void __clinic_track_for(__clinic_state *state, uint item, uint site, uint rank,
                                     uint kind, __clinic_bounds bounds, ulong address, ulong size,
                                     const uchar *written, uint rivals)
{
    uint epoch = bounds.granule & __CLINIC_GRANULE_LOCAL ? state->local_epoch : state->global_epoch;
    if (bounds.granule == 0 || item >= __CLINIC_ITEMS)
        return;
    if (!__clinic_likely(epoch < __CLINIC_EPOCHS)) {
        __clinic_flag(state->log, has_too_many_barriers, 1);
        return;
    }
    uint shift = bounds.granule & __CLINIC_GRANULE_SHIFT;
    ulong first = address >> shift, last = (address + size - 1) >> shift;
    ulong own = (ulong)item << __CLINIC_ITEM_AT | (ulong)epoch << __CLINIC_EPOCH_AT |
                rank << __CLINIC_SITE_AT | kind << 2 | kind;
    __global ulong *cell = state->shadow + (bounds.cells + first);
    // Most reads and atomics join many of their kind in the same group and epoch, and change nothing.
    ulong telling = (ulong)(~0U << (__CLINIC_ITEM_AT - 32 + state->group_shift)) << 32 |
                    (__CLINIC_EPOCHS - 1UL) << __CLINIC_EPOCH_AT | __CLINIC_SPREAD | __CLINIC_NOW;
    if (kind != __CLINIC_NOW && first == last &&
        ((*cell ^ (own | __CLINIC_IN_GROUP)) & telling) == 0)
        return;
    __clinic_update_shadow(state->log, cell, own, state->group_shift, bounds.granule,
                           last - first + 1, size >> shift ? written : 0, site, bounds.object,
                           address - bounds.base, rivals);
}

// For a site that may be reached again before the next barrier: the other lanes that are known to
// update this address at once. Only real warps can tell. Those that store to it may have one value,
// and NVIDIA's compiler spoils the program's own values if the bytes are compared here.
__clinic_hot uint __clinic_rivals(uint item, uint kind, ulong address, const uchar *written)
{
    uint rivals = 0;
#ifdef __CLINIC_WARPS_CAN_PART
    if (kind == __CLINIC_NOW && !written)
        __asm__ volatile("{ .reg .b32 here; activemask.b32 here; match.any.sync.b32 %0, %1, here; }"
                         : "=r"(rivals) : "r"((uint)address));
#endif
    return rivals & ~(1u << item % 32);
}

#define __clinic_track(state, site, rank, kind, bounds, address, size, written)                   \
    __clinic_track_for(state, (state)->item, site, rank, kind, bounds, address, size, written, ~0u)
#define __clinic_track_recurring(state, site, rank, kind, bounds, address, size, written)         \
    __clinic_track_for(state, (state)->item, site, rank, kind, bounds, address, size, written,    \
                       __clinic_rivals((state)->item, kind, address, written))

// The work-items share out the elements of an asynchronous copy, and act under one name.
__clinic_hot void __clinic_track_copy(__clinic_state *state, uint site, uint rank, uint kind,
                                      __clinic_bounds bounds, ulong address, ulong size,
                                      ulong count, ulong stride)
{
    uint members = (1 << state->group_shift) - 1;
    uint step = get_local_size(0) * get_local_size(1) * get_local_size(2);
    for (ulong index = state->item & members; index < count; index += step)
        __clinic_track_for(state, state->item | members, site, rank, kind, bounds,
                           address + index * stride * size, size, 0, 0);
}
