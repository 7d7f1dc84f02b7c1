// Unwritten memory. Each byte has a mark: 0 once it holds a value, `NEVER` before that, and else the
// token of the garbage that was stored there. Tokens count a work-item's reads of unwritten memory,
// and its state describes the latest, the origin.
//
// A private variable's marks are private too. Those of buffers and of local memory lie in global
// memory, inverted, so that a cleared buffer says `NEVER`.

#define __CLINIC_NEVER 255

// Where an access's marks may be. `ALIKE` says that it is of local memory in which all groups leave
// the same bytes unwritten.
#define __CLINIC_OWN 1
#define __CLINIC_SHARED 2
#define __CLINIC_ALIKE 4

// For a buffer that the kernel does not write.
#ifdef __CLINIC_INPUTS_ARE_WRITTEN
#define __clinic_marks_of_input(marks) 0
#else
#define __clinic_marks_of_input(marks) marks
#endif

// The program's barriers may order only local memory, and its marks are not there.
#if defined(__NV_CL_C_VERSION) || defined(POCL_DEVICE_ADDRESS_BITS)
#define __clinic_order_marks()
#else
#define __clinic_order_marks __clinic_fence
#endif

// The components of `slabs` are where the marks of local memory begin, the bytes for each group,
// the number of groups that have room, and whether the check is on. If room is short, the groups in
// the middle go without marks, since faults are most common at the edges.
//
// A group's first mark is a flag that garbage has been stored in its local memory. Until it is set,
// only a sample of the groups read the marks of the objects that all groups use alike.
__clinic_hot void __clinic_begin_marks(__clinic_state *state, __global ulong *shadow, ulong4 slabs)
{
    ulong group = __clinic_group();
    ulong from_end = get_num_groups(0) * get_num_groups(1) * get_num_groups(2) - 1 - group;
    ulong slab = group <= from_end ? 2 * group : 2 * from_end + 1;
    state->local_marks = slab < slabs.z ? (__global uchar *)shadow + slabs.x + slab * slabs.y : 0;
    state->reads_all_marks = slab < 256 || (uint)group % 17 == 0;
    state->follows = slabs.w;
    state->origin.token = state->origin.site = state->origin.object = 0;
    state->origin.offset = state->origin.is_computed = state->result = 0;
    for (uint index = 0; index < sizeof(state->arguments); index++)
        state->arguments[index] = 0;
}

// It has no branch: PoCL aborts on some that lie between a barrier and the end of its loop.
__clinic_hot void __clinic_look_for_garbage(__clinic_state *state)
{
    __global uchar *any_byte = (__global uchar *)&state->log->is_full;
    state->reads_all_marks |= *(state->local_marks ? state->local_marks : any_byte);
}

__clinic_hot __clinic_bounds __clinic_with_own_marks(__clinic_bounds bounds, __private uchar *marks)
{
    bounds.own_marks = marks;
    bounds.marked = bounds.base;
    return bounds;
}

__clinic_hot __clinic_bounds __clinic_with_shared_marks(__clinic_bounds bounds,
                                                        __global uchar *marks, ulong start)
{
    bounds.shared_marks = marks;
    bounds.marked = bounds.base - start;
    return bounds;
}

__clinic_hot void __clinic_join(__private uchar *gathered, uchar token)
{
    *gathered = max(*gathered, token);
}

__clinic_hot uchar __clinic_take(uchar *gathered)
{
    uchar token = *gathered;
    *gathered = 0;
    return token;
}

// The origin is that of this token only if the work-item has read no other garbage since.
__clinic_hot void __clinic_use(__clinic_state *state, uint site, uchar token)
{
    bool is_known = token == state->origin.token;
    if (!__clinic_likely(token == 0))
        __clinic_report(state, is_known ? state->origin.site : site,
                        is_known ? __CLINIC_UNWRITTEN : __CLINIC_GARBAGE, state->origin.object,
                        state->origin.offset, site, state->origin.is_computed);
}

__clinic_hot uchar __clinic_new_token(__clinic_state *state, uint site, uint object, ulong offset,
                                      uchar mark)
{
    state->origin.token = min(state->origin.token + 1, __CLINIC_NEVER - 1u);
    state->origin.site = site;
    state->origin.object = object;
    state->origin.offset = offset;
    state->origin.is_computed = mark != __CLINIC_NEVER;
    return state->origin.token;
}

// For a read of a private variable.
__clinic_hot uchar __clinic_token_for(__clinic_state *state, uint site, uint object, uint offset,
                                      uchar mark)
{
    if (__clinic_likely(mark != __CLINIC_NEVER))
        return mark;
    return state->follows ? __clinic_new_token(state, site, object, offset, mark) : 0;
}

// Returns those of the `named` units that are unwritten. The marks are read again as `volatile`:
// another group may have written one since it was cached, or a lane of the same warp since the
// compiler loaded it.
__clinic_cold ulong __clinic_shared_holes(const volatile __global uchar *marks, uint unit,
                                          ulong named)
{
    ulong holes = 0;
    __clinic_rolled
    for (uint index = 0; index < 64 - clz(named); index++)
        holes |= (ulong)(marks[index * unit] != 0xFF) << index;
    return holes & named;
}

// The token for the `named` units at `address`, which have `unit` bytes each. It is 0 if any holds a
// value. `holes`, unless it is null, gets those that do not.
__clinic_hot uchar __clinic_read_marks(__clinic_state *state, uint site, __clinic_bounds bounds,
                                       uint places, ulong address, uint unit, ulong named,
                                       __private ulong *holes)
{
    uint first = 63 - clz(named & -named), end = 64 - clz(named);
    ulong offset = address - bounds.marked, found = 0;
    uchar mark = 0;
    bool is_own = places & __CLINIC_OWN && bounds.own_marks;
    if (holes)
        *holes = 0;
    if (places & __CLINIC_ALIKE && __clinic_likely(!state->reads_all_marks))
        return 0;
    if (is_own) {
        for (uint index = first; index < end; index++) {
            uchar its = named >> index & 1 ? bounds.own_marks[offset + index * unit] : 0;
            found |= (ulong)(its != 0) << index;
            mark = max(mark, its);
        }
    } else if (places & __CLINIC_SHARED && bounds.shared_marks) {
        __global uchar *marks = bounds.shared_marks + offset;
        uchar common = marks[first * unit];
        mark = ~common;
        for (uint index = first + 1; index < (holes ? end : 0); index++)
            common &= marks[index * unit];
        if (!__clinic_likely(common == 0xFF))
            found = __clinic_shared_holes(marks, unit, named);
    }
    if (holes)
        *holes = found;
    mark = found == named && state->follows ? mark : 0;
    if (__clinic_likely(mark == 0 || (is_own && mark != __CLINIC_NEVER)))
        return mark;
    return __clinic_new_token(state, site, bounds.object, address - bounds.base + first * unit, mark);
}

#define __clinic_mark_of(byte, unit, token, holes)                                                \
    ((token) ? (token) : (holes) >> (byte) / (unit) & 1 ? __CLINIC_NEVER : 0)

__clinic_hot void __clinic_set_own(__private uchar *marks, uint size, uint unit, uchar token,
                                   ulong holes)
{
    for (uint byte = 0; byte < size; byte++)
        marks[byte] = __clinic_mark_of(byte, unit, token, holes);
}

__clinic_cold void __clinic_set_shared(volatile __global uchar *marks, uint size, uint unit,
                                       uchar token, ulong holes)
{
    __clinic_rolled
    for (uint byte = 0; byte < size; byte++)
        marks[byte] = ~__clinic_mark_of(byte, unit, token, holes);
}

// `word` divides the size and the address.
__clinic_hot void __clinic_write_marks(__clinic_state *state, __clinic_bounds bounds, uint places,
                                       ulong address, uint size, uint word, uint unit, uchar token,
                                       ulong holes)
{
    ulong offset = address - bounds.marked;
    if (places & __CLINIC_OWN && bounds.own_marks) {
        __clinic_set_own(bounds.own_marks + offset, size, unit, token, holes);
    } else if (places & __CLINIC_SHARED && bounds.shared_marks) {
        volatile __global uchar *marks = bounds.shared_marks + offset;
        if (__clinic_likely(token == 0 && holes == 0)) {
            for (uint byte = 0; byte < size; byte += word) {
                if (word == 8)
                    *(volatile __global ulong *)(marks + byte) = ~0UL;
                else if (word == 4)
                    *(volatile __global uint *)(marks + byte) = ~0U;
                else if (word == 2)
                    *(volatile __global ushort *)(marks + byte) = 0xFFFF;
                else
                    marks[byte] = 0xFF;
            }
        } else {
            __clinic_set_shared(marks, size, unit, token, holes);
            if (places & __CLINIC_ALIKE)
                *state->local_marks = state->reads_all_marks = true;
            // Another work-item may use it, which cannot know where it came from.
            if (token != 0 && token == state->origin.token)
                __clinic_report(state, state->origin.site, __CLINIC_GARBAGE_SHARED,
                                state->origin.object, state->origin.offset, bounds.object,
                                state->origin.is_computed);
        }
        __clinic_order_marks();
    }
}

// For an atomic function that reads and writes. Most find their object written, and store no mark.
__clinic_hot void __clinic_update_marks(__clinic_state *state, uint site, __clinic_bounds bounds,
                                        uint places, ulong address, uint unit, ulong named,
                                        __private ulong *holes)
{
    uchar token = __clinic_read_marks(state, site, bounds, places, address, unit, named, holes);
    __clinic_use(state, site, token);
    if (!__clinic_likely(token == 0))
        __clinic_write_marks(state, bounds, places, address, 64 - clz(named), 1, unit, 0, 0);
}

__clinic_hot void __clinic_mark_element(__clinic_bounds bounds, ulong address, ulong size)
{
    if (bounds.shared_marks)
        __clinic_set_shared(bounds.shared_marks + (address - bounds.marked), size, 1, 0, 0);
    __clinic_order_marks();
}

// The work-items share out the elements that an asynchronous copy writes.
__clinic_hot void __clinic_mark_copy(__clinic_bounds bounds, ulong address, ulong size, ulong count,
                                     ulong stride)
{
    for (ulong index = __clinic_member(); bounds.shared_marks && index < count;
         index += __clinic_group_size())
        __clinic_set_shared(bounds.shared_marks + (address - bounds.marked) + index * stride * size,
                            size, 1, 0, 0);
    __clinic_order_marks();
}
