// Races. Memory that a kernel writes has a shadow cell for each element.

// PoCL 7.1 runs no kernel that asks about an axis which is not a constant.
#define __clinic_note_axis(log, axis)                                                             \
    ((log)->group_size[axis] = get_local_size(axis), (log)->groups[axis] = get_num_groups(axis),  \
     (log)->origin[axis] = get_global_offset(axis))

// The components of `slabs` are the first cell for local memory, the cells in a slab, and the
// number of slabs. Groups that share a slab tell their cells apart by their group numbers. The
// components of `cells` are the layouts for global and for local memory, the number of slabs again
// or 0 if races are not checked, and the caller's epochs if one kernel calls another.
__clinic_hot void __clinic_begin_races(__clinic_state *state, __global ulong *shadow, ulong4 slabs,
                                       ulong4 cells)
{
    uint size = __clinic_group_size(), member = __clinic_member();
#if __OPENCL_C_VERSION__ == 200
    size = get_enqueued_local_size(0) * get_enqueued_local_size(1) * get_enqueued_local_size(2);
#endif
    // One number in each group is left over, for its asynchronous copies.
    uint shift = 32 - clz(size);
    ulong group = __clinic_group(), items = 1UL << (64 - __clinic_item_at(cells.x));
    state->global_layout = cells.x | shift << 24;
    state->local_layout = cells.y | shift << 24;
    state->slabs = cells.z;
    state->global_epoch = cells.w;
    state->local_epoch = cells.w >> 32;
    state->item = group << shift | member;
    shadow = cells.z ? shadow : 0;
    state->shadow = group << shift < items ? shadow : 0;
    state->slab = slabs.x + slabs.y * (group & (slabs.z - 1));
    state->is_sample = group == 0 || size != __clinic_group_size();
    if (shadow && member == 0 && group == 0) {
        __clinic_note_axis(state->log, 0);
        __clinic_note_axis(state->log, 1);
        __clinic_note_axis(state->log, 2);
        __clinic_publish_geometry(state->log);
    }
    if (shadow && member == 0 && group << shift == items)
        __clinic_report(state, 0, __CLINIC_TOO_MANY_ITEMS, 0, 0, group * size, 0);
}

// The `cells` for a kernel that this one calls.
#define __clinic_cells_to_pass(state)                                                             \
    (ulong4)((ulong)(state)->global_layout, (ulong)(state)->local_layout, (ulong)(state)->slabs,  \
             upsample((state)->local_epoch, (state)->global_epoch))

// It has no branch: PoCL aborts on some that lie between a barrier and the end of its loop.
__clinic_hot void __clinic_next_epoch(__clinic_state *state, uint fences)
{
    state->local_epoch += (fences & CLK_LOCAL_MEM_FENCE) != 0;
    state->global_epoch += (fences & CLK_GLOBAL_MEM_FENCE) != 0;
}

// Tells the compiler what the host has passed, so that the tests of it fold away.
__clinic_hot __clinic_bounds __clinic_with_granule(__clinic_bounds bounds, uint granule)
{
    bounds.granule = granule;
    return bounds;
}

#ifdef __CLINIC_APART
#define __clinic_with_granule_if_apart __clinic_with_granule
#else
#define __clinic_with_granule_if_apart(bounds, granule) bounds
#endif

// For a variable at program scope, whose cells come first in the shadow.
__clinic_hot __clinic_bounds __clinic_with_cells(__clinic_bounds bounds, ulong first, uint granule)
{
    bounds.granule = granule;
    bounds.cells = first - (bounds.base >> (granule & __CLINIC_GRANULE_SHIFT));
    return bounds;
}

// `item` is the one that `own` names, with its whole group. `rivals` are the lanes of the warp that
// may be writing this cell in the same instruction. Returns whether a race was recorded.
__clinic_hot bool __clinic_record_conflict(__global __clinic_log *log, ulong old, ulong own,
                                           uint layout, bool is_local, uint item, uint site,
                                           uint object, ulong offset, uint rivals)
{
    uint kind = __CLINIC_RACE, other = __clinic_item_in(old, layout);
#if __CLINIC_WARP > 1
    uint rank = __clinic_rank_in(own, layout);
    bool is_one_site = rank != 0 && rank == __clinic_rank_in(old, layout);
    bool is_simultaneous = is_one_site && (rivals >> (other & 31) & 1);
    bool is_in_warp = __clinic_spread(old, own, layout) <= __CLINIC_IN_WARP &&
                      (old & __clinic_value(layout)) != __clinic_loaded_afar(layout);
    if (is_in_warp && !is_simultaneous) {
        // One exchange stands for all of a launch's.
        if (log->has_exchange || __CLINIC_HAS_WARP_BARRIERS)
            return false;
        log->has_exchange = 1;
        kind = __CLINIC_LOCK_STEP;
    }
#endif
    __global __clinic_record *record = __clinic_count(log, site, kind);
    if (record) {
        uint members = (1u << __clinic_group_shift(layout)) - 1;
        record->object = object;
        record->other_site = __clinic_rank_in(old, layout);
        record->offset = offset;
        record->item[0] = item;
        record->item[1] = is_local ? bitselect(item, other, members) : other;
        record->item[2] = __clinic_group_shift(layout);
        __clinic_publish(log, record);
    }
    return kind == __CLINIC_RACE;
}

// `bytes` are those of a write, `width` for each cell. A write of unknown bytes has no width.
__clinic_cold void __clinic_update_shadow(__global __clinic_log *log, __global ulong *cell,
                                          uint cells, ulong own, uint layout, uint granule,
                                          ulong2 bytes, uint width, uint item, uint site,
                                          uint object, ulong offset, uint rivals)
{
    bool is_write = (own & __CLINIC_NOW) == __CLINIC_NOW, is_reported = false;
    bool is_local = granule & __CLINIC_GRANULE_LOCAL;
    // Unrolled, this loop takes registers from every kernel that calls it, and so lowers its occupancy.
    __clinic_rolled
    for (uint index = 0; index < cells; index++, cell++) {
        ulong access = own;
        if (width) {
            uint at = index * width;
            ulong rest = (at < 8 ? bytes.lo : bytes.hi) >> at % 8 * 8;
            access |= __clinic_hash((ulong2)(rest, bytes.hi), width, layout);
        } else if (is_write) {
            access |= __clinic_mixed(layout);
        }
        // Most writes to a buffer are the first access there, so to guess that saves a load.
        ulong old = width && !is_local ? 0 : *cell & ~__CLINIC_LOCK;
        bool is_race;
        __clinic_retry(__clinic_try_merge(cell, &old, access, layout, is_local, &is_race));
        if (is_race && !is_reported)
            is_reported = __clinic_record_conflict(
                log, old, own, layout, is_local, item, site, object,
                offset + (index << (granule & __CLINIC_GRANULE_SHIFT)), rivals);
    }
}

// Tracks an access of `size` bytes, at most 16 for a write. `rank` is the site's short number,
// which fits in a cell. `offset` is what a report shows.
__clinic_hot void __clinic_track_for(__clinic_state *state, uint item, uint site, uint rank,
                                     uint kind, __clinic_bounds bounds, ulong address, ulong size,
                                     ulong2 bytes, uint width, ulong offset, uint rivals)
{
    bool is_local = bounds.granule & __CLINIC_GRANULE_LOCAL;
    uint layout = is_local ? state->local_layout : state->global_layout;
    uint epoch = is_local ? state->local_epoch : state->global_epoch;
    uint epochs = 1u << (__clinic_item_at(layout) - __clinic_epoch_at(layout));
    if (bounds.granule == 0 || !state->shadow)
        return;
    if (!__clinic_likely(epoch < epochs)) {
        __clinic_flag(state->log, barrier_limit, epochs);
        return;
    }
    uint members = (1u << __clinic_group_shift(layout)) - 1;
    uint named = is_local ? bitselect(item >> (31 - clz(state->slabs)), item, members) : item;
    ulong own = (ulong)named << __clinic_item_at(layout) | (ulong)epoch << __clinic_epoch_at(layout) |
                rank << __CLINIC_SITE_AT | kind << 2 | kind;
    uint shift = bounds.granule & __CLINIC_GRANULE_SHIFT;
    // PoCL 3.1 crashes on a constant expression that has a local array's address on both sides.
    uint cells = ((((uint)address & ((1u << shift) - 1)) + size - 1) >> shift) + 1;
    __global ulong *cell = state->shadow + (bounds.cells + (address >> shift));
    if (kind == __CLINIC_NOW || cells > 1 || !__clinic_is_one_of_many(*cell, own, layout, is_local))
        __clinic_update_shadow(state->log, cell, cells, own, layout, bounds.granule, bytes, width,
                               item, site, bounds.object, offset, rivals);
}

// For a site that may be reached again before the next barrier: the other lanes that are known to
// write this address at once, and not with the same value. Only real warps can tell.
__clinic_hot uint __clinic_rivals(uint item, ulong address, ulong2 bytes, bool are_known)
{
    uint rivals = 0, alike = 1u << item % 32;
#ifdef __CLINIC_WARPS_CAN_PART
    __asm__ volatile("{ .reg .b32 here; activemask.b32 here; match.any.sync.b32 %0, %1, here; }"
                     : "=r"(rivals) : "r"((uint)address));
    if (are_known)
        __asm__ volatile("{ .reg .b32 here; activemask.b32 here; match.any.sync.b64 %0, %1, here; }"
                         : "=r"(alike) : "l"(bytes.lo ^ bytes.hi * 0x9E3779B97F4A7C15UL));
#endif
    return rivals & ~alike;
}

// Tracks an access whose value does not matter.
__clinic_hot void __clinic_track(__clinic_state *state, uint site, uint rank, uint kind,
                                 __clinic_bounds bounds, ulong address, ulong size, bool may_recur)
{
    bool asks = may_recur && kind == __CLINIC_NOW;
    uint rivals = asks ? __clinic_rivals(state->item, address, 0, false) : may_recur ? 0 : ~0u;
    __clinic_track_for(state, state->item, site, rank, kind, bounds, address, size, 0, 0,
                       address - bounds.base, rivals);
}

// Up to eight of the `size` bytes at `bytes`, from `at` on.
#define __clinic_byte(bytes, size, at, place) ((at) + place < (size) ? (ulong)(bytes)[(at) + place] << 8 * place : 0)
__clinic_hot ulong __clinic_word(const __private uchar *bytes, uint size, uint at)
{
    return __clinic_byte(bytes, size, at, 0) | __clinic_byte(bytes, size, at, 1) |
           __clinic_byte(bytes, size, at, 2) | __clinic_byte(bytes, size, at, 3) |
           __clinic_byte(bytes, size, at, 4) | __clinic_byte(bytes, size, at, 5) |
           __clinic_byte(bytes, size, at, 6) | __clinic_byte(bytes, size, at, 7);
}

#define __clinic_words_at(bytes, size, at)                                                        \
    (ulong2)(__clinic_word(bytes, size, at), __clinic_word(bytes, size, (at) + 8))

// The value travels in registers, 16 bytes at a time.
__clinic_hot void __clinic_track_store(__clinic_state *state, uint site, uint rank,
                                       __clinic_bounds bounds, ulong address, uint size,
                                       bool may_recur, const __private uchar *written)
{
    uint width = 1 << (bounds.granule & __CLINIC_GRANULE_SHIFT);
    for (uint at = 0; at < size; at += 16) {
        ulong2 bytes = __clinic_words_at(written, size, at);
        uint rivals = may_recur ? __clinic_rivals(state->item, address, bytes, true) : ~0u;
        __clinic_track_for(state, state->item, site, rank, __CLINIC_NOW, bounds, address + at,
                           min(size - at, 16u), bytes, size < width ? 0 : width,
                           address + at - bounds.base, rivals);
    }
}

// An image has a cell for each pixel. `written` is null for a read.
__clinic_hot void __clinic_track_pixel(__clinic_state *state, uint site, uint rank, ulong4 extent,
                                       ulong pixel, uint3 coordinates,
                                       const __private uchar *written, uint size)
{
    __clinic_bounds bounds = __clinic_argument(state, 0, extent);
    ulong shown = (ulong)coordinates.z << 48 | (ulong)coordinates.y << 28 | coordinates.x;
    __clinic_track_for(state, state->item, site, rank, size ? __CLINIC_NOW : 1, bounds, pixel, 1,
                       __clinic_words_at(written, size, 0), size ? 16 : 0, shown, ~0u);
}

// The work-items divide an asynchronous copy's elements among them, and all use the group's spare
// item number.
__clinic_hot void __clinic_track_copy(__clinic_state *state, uint site, uint rank, uint kind,
                                      __clinic_bounds bounds, ulong address, ulong size,
                                      ulong count, ulong stride)
{
    uint members = (1 << __clinic_group_shift(state->global_layout)) - 1;
    for (ulong index = state->item & members; index < count; index += __clinic_group_size()) {
        ulong element = address + index * stride * size;
        __clinic_track_for(state, state->item | members, site, rank, kind, bounds, element, size, 0,
                           0, element - bounds.base, 0);
    }
}
