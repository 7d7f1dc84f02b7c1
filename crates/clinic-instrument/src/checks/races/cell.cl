// A shadow cell sums up the accesses to one element so far. An epoch is the time between two barriers.
//
//     from the top   item   epoch   value   site   lock   spread   ever   now
//     bits                                         6      5..4     3..2   1..0
//
// `cells.rs` gives the upper fields their widths for each launch, and a layout has where they begin.
// `spread` tells whether the accesses were one item's, one warp's, one group's or several groups'.
// A conflict inside a warp is an exchange in lock-step, and no race, unless one instruction makes it.
// `now` holds the kinds of access in the group's latest epoch, and `ever` those of the launch.
// A read is 1, an atomic 2 and a write 3, so two kinds conflict exactly if together they make 3.
// An atomic load, which a failed exchange is too, is 0: it conflicts only with a plain write.
// `value` tells of those. It is a hash for as long as all accesses are writes of one value, and
// `mixed` after that. Before the first write it is 0, or `loaded` if another item has made a load,
// or `loaded_afar` if that item is of another warp.

#define __CLINIC_LOCK 0x40UL
#define __CLINIC_SPREAD 0x30UL
#define __CLINIC_IN_LAUNCH 0x30UL
#define __CLINIC_IN_GROUP 0x20UL
#define __CLINIC_IN_WARP 0x10UL
#define __CLINIC_EVER 0xCUL
#define __CLINIC_NOW 0x3UL

#define __clinic_value_at(layout) ((layout) & 63)
#define __clinic_epoch_at(layout) ((layout) >> 8 & 63)
#define __clinic_item_at(layout) ((layout) >> 16 & 63)
// How many of an item's bits number it within its group.
#define __clinic_group_shift(layout) ((layout) >> 24)

#define __clinic_bits(from, to) ((1UL << (to)) - (1UL << (from)))
#define __clinic_value(layout) __clinic_bits(__clinic_value_at(layout), __clinic_epoch_at(layout))
#define __clinic_epoch(layout) __clinic_bits(__clinic_epoch_at(layout), __clinic_item_at(layout))
#define __clinic_mixed __clinic_value
#define __clinic_loaded_afar(layout) (__clinic_value(layout) - (1UL << __clinic_value_at(layout)))
#define __clinic_loaded(layout) (__clinic_value(layout) - (2UL << __clinic_value_at(layout)))
#define __clinic_item_in(cell, layout) ((uint)((cell) >> __clinic_item_at(layout)))
#define __clinic_rank_in(cell, layout)                                                            \
    ((uint)((cell) & ((1UL << __clinic_value_at(layout)) - 1)) >> __CLINIC_SITE_AT)

// The field `value` for a write of `width` bytes, which are the lowest of `bytes`.
__clinic_hot ulong __clinic_hash(ulong2 bytes, uint width, uint layout)
{
    ulong hash = (width < 8 ? bytes.lo & __clinic_bits(0, 8 * width) : bytes.lo) + 1;
    hash *= 0x9E3779B97F4A7C15UL;
    hash = (hash ^ hash >> 32 ^ (width > 8 ? bytes.hi : 0)) * 0xD6E8FEB86659FD93UL;
    ulong unit = 1UL << __clinic_value_at(layout);
    hash = hash >> (64 - __clinic_epoch_at(layout)) & __clinic_value(layout);
    return clamp(hash, unit, __clinic_loaded(layout) - unit);
}

// How far apart the accesses in two cells lie. A group's asynchronous copies belong to no warp.
__clinic_hot ulong __clinic_spread(ulong old, ulong own, uint layout)
{
    uint first = __clinic_item_in(old, layout), second = __clinic_item_in(own, layout);
    uint distance = first ^ second, members = (1u << __clinic_group_shift(layout)) - 1;
    bool is_in_warp = distance < __CLINIC_WARP && (~first & members) && (~second & members);
    ulong spread = distance > members ? __CLINIC_IN_LAUNCH
                   : distance == 0    ? 0
                   : is_in_warp       ? __CLINIC_IN_WARP
                                      : __CLINIC_IN_GROUP;
    return max(spread, old & __CLINIC_SPREAD);
}

// The cell `old` after the access `own`, which is a cell in which nothing else has happened.
__clinic_hot ulong __clinic_merge(ulong old, ulong own, uint layout, bool is_local, bool *is_race)
{
    ulong difference = old ^ own, kinds = own & (__CLINIC_NOW | __CLINIC_EVER);
    bool is_other_group = __clinic_item_in(difference, layout) >> __clinic_group_shift(layout) != 0;
    *is_race = false;
    if (old == 0 || (is_local && is_other_group))
        return own;
    ulong spread = __clinic_spread(old, own, layout);
    bool spans_groups = spread == __CLINIC_IN_LAUNCH;
    if (!spans_groups && (difference & __clinic_epoch(layout)))
        return own | (old & __CLINIC_EVER);
    bool is_shared = spread != 0, is_write = (own & __CLINIC_NOW) == __CLINIC_NOW;
    ulong unordered = spans_groups ? __CLINIC_EVER : __CLINIC_NOW;
    ulong value = old & __clinic_value(layout), mixed = __clinic_mixed(layout);
    bool was_loaded = value >= __clinic_loaded(layout) && value != mixed;
    bool was_written = value != 0 && !was_loaded;
    ulong loaded = max(value, spread > __CLINIC_IN_WARP ? __clinic_loaded_afar(layout)
                                                        : __clinic_loaded(layout));
    if (kinds == 0) {
        *is_race = is_shared && was_written;
        return is_shared && !was_written ? (old ^ value) | loaded : old;
    }
    // An earlier atomic load does not count as a reader, so this access takes over the cell.
    if ((old & unordered) == 0 && !is_write)
        return own | (old & __CLINIC_EVER) | (is_shared ? loaded : value);
    bool is_equal = is_write && value != mixed && (difference & __clinic_value(layout)) == 0;
    ulong sum = old | kinds | (!is_equal && (is_write || was_written) ? mixed : 0);
    if (is_shared) {
        *is_race = !is_equal && (sum & unordered) == unordered;
        return (sum & ~__CLINIC_SPREAD) | spread;
    }
    *is_race = is_write && was_loaded;
    // Of one item's accesses, the cell names the strongest.
    ulong summary = __clinic_value(layout) | (__CLINIC_LOCK - 1);
    return (own & __CLINIC_NOW) > (old & __CLINIC_NOW) ? (own & ~summary) | (sum & summary) : sum;
}

// Whether a read or an atomic joins many of its kind, as most do, and so changes nothing.
__clinic_hot bool __clinic_is_one_of_many(ulong old, ulong own, uint layout, bool is_local)
{
    ulong group = ~0UL << __clinic_item_at(layout) << __clinic_group_shift(layout);
    ulong in_group = group | __clinic_epoch(layout) | __CLINIC_SPREAD | __CLINIC_NOW;
    bool is_in_launch = ((old ^ (own | __CLINIC_IN_LAUNCH)) & (__CLINIC_SPREAD | __CLINIC_EVER)) == 0;
    return ((old ^ (own | __CLINIC_IN_GROUP)) & in_group) == 0 ||
           (!is_local && is_in_launch && (own & __CLINIC_EVER));
}

// Compare-and-swap. If it fails, `old` becomes what another item has put in the cell.
#ifdef __CLINIC_HAS_WIDE_ATOMICS
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

__clinic_hot bool __clinic_swap(__global ulong *cell, ulong *old, ulong next)
{
    // A stale cell does no harm: whoever changed it has made the same test.
    ulong seen = next == *old ? *old : atom_cmpxchg(cell, *old, next);
    bool is_swapped = seen == *old;
    *old = seen;
    return is_swapped;
}
#else
#ifdef __ENDIAN_LITTLE__
#define __CLINIC_LOW_WORD 0
#else
#define __CLINIC_LOW_WORD 1
#endif

// The lock is released within the attempt that took it, so the lanes of a warp cannot deadlock. A
// cell that was read without the lock may be torn, so it is compared even if it is not to change.
__clinic_hot bool __clinic_swap(__global ulong *cell, ulong *old, ulong next)
{
    volatile __global uint *low = (volatile __global uint *)cell + __CLINIC_LOW_WORD;
    volatile __global uint *high = (volatile __global uint *)cell + !__CLINIC_LOW_WORD;
    uint unlocked = atomic_or(low, (uint)__CLINIC_LOCK);
    bool is_swapped = false;
    if (!(unlocked & __CLINIC_LOCK)) {
        ulong seen = upsample(atomic_or(high, 0), unlocked);
        is_swapped = seen == *old;
        *old = seen;
        atomic_xchg(high, (uint)((is_swapped ? next : seen) >> 32));
        __clinic_fence();
        atomic_xchg(low, (uint)(is_swapped ? next : seen));
    }
    return is_swapped;
}
#endif

__clinic_hot bool __clinic_try_merge(__global ulong *cell, ulong *old, ulong access, uint layout,
                                     bool is_local, bool *is_race)
{
    ulong next = __clinic_merge(*old, access, layout, is_local, is_race);
    // If the cell kept both racing accesses, every later access would be reported too. It keeps
    // only the last write.
    if (*is_race)
        next = (access & __CLINIC_NOW) == __CLINIC_NOW ? access : *old;
    return __clinic_swap(cell, old, next);
}
