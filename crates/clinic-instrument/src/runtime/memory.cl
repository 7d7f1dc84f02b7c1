// Bounds and alignment.

// The limit does not depend on the address, so a loop pays one comparison for each access.
__clinic_hot bool __clinic_fits(__clinic_bounds bounds, ulong address, ulong size)
{
    ulong limit = bounds.size >= size ? bounds.size - size + 1 : 0;
    return address - bounds.base < limit;
}

// A part of an object. If it does not lie within the object, the object is what was overrun.
__clinic_hot __clinic_bounds __clinic_narrow(__clinic_bounds bounds, ulong base, ulong size,
                                             uint object)
{
    bool is_within = __clinic_fits(bounds, base, size);
    bounds.base = is_within ? base : bounds.base;
    bounds.size = is_within ? size : bounds.size;
    bounds.object = is_within ? object : bounds.object;
    return bounds;
}

// An object that work-items share. `arguments.rs` describes the extent.
__clinic_hot __clinic_bounds __clinic_shared(__clinic_state *state, ulong base, ulong size,
                                             uint object, ulong4 extent)
{
    __clinic_bounds bounds = __clinic_object(base, size, object);
#ifdef __CLINIC_RACES
    bounds.grain = (uint)extent.w & 0xFF;
    bounds.cells = extent.z - (base >> (bounds.grain & __CLINIC_GRAIN_SHIFT));
    bounds.cells += bounds.grain & __CLINIC_GRAIN_LOCAL ? state->slab : 0;
#endif
    return bounds;
}

__clinic_hot __clinic_bounds __clinic_argument(__clinic_state *state, ulong address, ulong4 extent)
{
    return __clinic_shared(state, address - extent.x, extent.y, extent.w >> 8, extent);
}

// What one kernel passes another that it calls.
__clinic_hot ulong4 __clinic_extent(__clinic_bounds bounds, ulong address)
{
    return (ulong4)(address - bounds.base, bounds.size, 0UL, (ulong)bounds.object << 8);
}

__clinic_hot void __clinic_fault(__clinic_state *state, uint site, uint kind,
                                 __clinic_bounds bounds, ulong address, ulong size)
{
    __clinic_report(state, site, kind, bounds.object, address - bounds.base, bounds.size, size);
}

// A pointer to host memory, or a shared virtual one, may be anywhere.
__clinic_hot void __clinic_test_argument(__clinic_state *state, uint site, __clinic_bounds bounds,
                                         ulong address, uint alignment)
{
    if (!__clinic_likely(address % alignment == 0))
        __clinic_fault(state, site, __CLINIC_MISALIGNED, bounds, address, alignment);
}

// Reports an access that failed the quick test. True if it is to be carried out all the same.
__clinic_hot bool __clinic_judge(__clinic_state *state, uint site, __clinic_bounds bounds,
                                 ulong address, ulong size, bool is_misaligned)
{
    bool fits = __clinic_fits(bounds, address, size);
    if (!fits || is_misaligned)
        __clinic_fault(state, site, fits ? __CLINIC_MISALIGNED : __CLINIC_OUT_OF_BOUNDS, bounds,
                       address, size);
    return fits;
}

// `volatile` keeps the compiler from joining the bytes again.
#define __clinic_bytewise(name, space)                                                            \
    __clinic_cold void __clinic_gather_##name(uchar *to, const volatile space uchar *from,        \
                                              uint size, bool fits)                               \
    {                                                                                             \
        for (uint byte = 0; byte < size; byte++)                                                  \
            to[byte] = fits ? from[byte] : 0;                                                     \
    }
#define __clinic_writable(name, space)                                                            \
    __clinic_bytewise(name, space)                                                                \
    __clinic_cold void __clinic_scatter_##name(volatile space uchar *to, const uchar *from,       \
                                               uint size)                                         \
    {                                                                                             \
        for (uint byte = 0; byte < size; byte++)                                                  \
            to[byte] = from[byte];                                                                \
    }

__clinic_bytewise(constant, __constant)
__clinic_writable(global, __global)
__clinic_writable(local, __local)
__clinic_writable(plain, )

// Whether `count` elements of `size` bytes, `stride` elements apart, lie within the object.
__clinic_hot bool __clinic_all_fit(__clinic_bounds bounds, ulong address, ulong size, ulong count,
                                   ulong stride)
{
    bool is_huge = (count | stride) >> 28 != 0;
    return count == 0 ||
           (!is_huge && __clinic_fits(bounds, address, ((count - 1) * stride + 1) * size));
}

// Whether a coordinate lies within an image.
__clinic_hot bool __clinic_on_axis(__clinic_state *state, uint site, uint axis, int coordinate,
                                   uint extent)
{
    if (__clinic_likely((uint)coordinate < extent))
        return true;
    __clinic_report(state, site, __CLINIC_OUT_OF_BOUNDS, axis, (long)coordinate, extent, 0);
    return false;
}
