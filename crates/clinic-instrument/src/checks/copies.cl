// Asynchronous copies. Each work-item keeps its own table of those that are pending.

// An event is a number, which chained copies share. It has the size of a real event.
typedef size_t __clinic_event;
#define event_t __clinic_event

// On each side, first the destination and then the source, `rows` runs of bytes lie `pitch` apart.
struct __clinic_copy {
    ulong start[2];
    __clinic_event event;
    uint pitch[2], run, rows, site, is_to_local;
};

// A tile is often fetched row by row in one chain. Those copies take one entry.
__clinic_hot bool __clinic_add_row(struct __clinic_copy *copy, const struct __clinic_copy *row)
{
    ulong to = row->start[0] - copy->start[0], from = row->start[1] - copy->start[1];
    bool is_alike = copy->site == row->site && copy->event == row->event &&
                    copy->run == row->run && row->rows == 1 && (to | from) >> 32 == 0;
    bool is_next = copy->rows == 1 || (to == (ulong)copy->rows * copy->pitch[0] &&
                                       from == (ulong)copy->rows * copy->pitch[1]);
    if (!is_alike || !is_next)
        return false;
    copy->pitch[0] = (uint)to / copy->rows;
    copy->pitch[1] = (uint)from / copy->rows;
    copy->rows++;
    return true;
}

// The strides count elements of `size` bytes. The result is the copy's event.
__clinic_hot __clinic_event __clinic_start_copy(__clinic_state *state, uint site, bool is_to_local,
                                                ulong to, ulong to_stride, ulong from,
                                                ulong from_stride, ulong size, ulong count,
                                                __clinic_event chain)
{
    // Many programs pass an event that they have never set. It must keep one value.
    volatile __clinic_event given = chain;
    struct __clinic_copy copy = {{to, from}, given, {0, 0}, count * size, 1, site, is_to_local};
    if (copy.event == 0)
        copy.event = ++state->latest_event;
    if (count > 1 && (to_stride != 1 || from_stride != 1)) {
        copy.pitch[0] = to_stride * size;
        copy.pitch[1] = from_stride * size;
        copy.run = size;
        copy.rows = (to_stride | from_stride) * size >> 32 ? 1 : count;
    }
    uint index = 0;
    while (index < state->pending && !__clinic_add_row(state->copies + index, &copy))
        index++;
    if (index == __CLINIC_PENDING)
        __clinic_report(state, site, __CLINIC_TOO_MANY_COPIES, 0, 0, 0, 0);
    else if (index == state->pending)
        state->copies[state->pending++] = copy;
    return copy.event;
}

// Finds a pending copy that conflicts with an access. Returns `(site << 1 | side) + 1`, or 0 if
// there is none. In `spaces`, bit 0 stands for global memory and bit 1 for local.
__clinic_cold uint __clinic_find_copy(const struct __clinic_copy *copies, uint pending, uint spaces,
                                      uint is_write, ulong address, ulong size)
{
    __clinic_rolled
    for (uint index = 0; index < 2 * pending; index++) {
        const struct __clinic_copy *copy = copies + index / 2;
        uint side = index % 2, pitch = copy->pitch[side];
        ulong start = copy->start[side], end = address + size;
        if (side > is_write || !(spaces >> (copy->is_to_local ^ side) & 1) || end <= start)
            continue;
        ulong row = pitch ? (end - 1 - start) / pitch : 0;
        row = row < copy->rows ? row : copy->rows - 1;
        if (copy->run && address < start + row * pitch + copy->run)
            return (copy->site << 1 | side) + 1;
    }
    return 0;
}

__clinic_hot void __clinic_test_use(__clinic_state *state, uint site, uint spaces, uint is_write,
                                    __clinic_bounds bounds, ulong address, ulong size)
{
    if (state->pending == 0)
        return;
    uint found = __clinic_find_copy(state->copies, state->pending, spaces, is_write, address, size);
    if (found)
        __clinic_report(state, site, __CLINIC_BEFORE_WAIT, bounds.object, address - bounds.base,
                        found - 1, size);
}

// The same for a work-item's share of another copy.
__clinic_hot void __clinic_test_uses(__clinic_state *state, uint site, uint spaces, uint is_write,
                                     __clinic_bounds bounds, ulong address, ulong size, ulong count,
                                     ulong stride)
{
    for (ulong index = __clinic_member(); index < count; index += __clinic_group_size())
        __clinic_test_use(state, site, spaces, is_write, bounds, address + index * stride * size,
                          size);
}

__clinic_hot void __clinic_complete(__clinic_state *state, int count, const __clinic_event *events)
{
    uint kept = 0;
    for (uint index = 0; index < state->pending; index++) {
        bool is_awaited = false;
        for (int event = 0; event < count; event++)
            is_awaited |= events[event] == state->copies[index].event;
        state->copies[kept] = state->copies[index];
        kept += !is_awaited;
    }
    state->pending = kept;
}

// Masking brings every work-item to a wait, and `active` is how many the original program would
// have brought. The others forget their copies, so that the fault is reported once.
__clinic_hot void __clinic_test_wait(__clinic_state *state, uint site, uint active, bool is_active)
{
    bool is_partial = active != 0 && active != __clinic_group_size();
    state->pending = is_partial && !is_active ? 0 : state->pending;
    if (is_partial && is_active)
        __clinic_report(state, site, __CLINIC_PARTIAL_WAIT, 0, active, __clinic_group_size(), 0);
}

__clinic_hot void __clinic_test_end(__clinic_state *state)
{
    for (uint index = 0; index < state->pending; index++)
        __clinic_report(state, state->copies[index].site, __CLINIC_MISSING_WAIT, 0, 0, 0, 0);
}

// A call whose arguments may differ within the group has a digest: the number of calls since the
// latest wait in the low byte, and above it the sum of their arguments' hashes.
__clinic_hot void __clinic_digest(__clinic_state *state, uint number, ulong to, ulong from,
                                  ulong count, ulong stride)
{
    const ulong odd = 0x9E3779B97F4A7C15UL;
    ulong hash = (((to * odd + from) * odd + count) * odd + stride) * odd;
    state->digests[number] += (uint)((hash ^ hash >> 32) * odd >> 40) << 8 | 1;
}

// The first work-item posts its digests before a wait, and the others compare theirs after it. The
// two halves of the board alternate, so the wait's own barrier is enough.
__clinic_hot void __clinic_post_digests(__clinic_state *state, uint count)
{
    if (state->digests && __clinic_is_leader())
        for (uint number = 0; number < count; number++)
            state->board[state->board_turn * count + number] = state->digests[number];
}

__clinic_hot void __clinic_compare_digests(__clinic_state *state, uint count, uint first_site)
{
    for (uint number = 0; state->digests && number < count; number++) {
        uint own = state->digests[number], posted = state->board[state->board_turn * count + number];
        state->digests[number] = 0;
        if (own != posted)
            __clinic_report(state, first_site + number, __CLINIC_UNEQUAL_COPY, 0, own & 0xFF,
                            posted & 0xFF, 0);
    }
    state->board_turn ^= 1;
}
