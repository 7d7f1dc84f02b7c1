// The bounds of objects.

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
    bounds.granule = (uint)extent.w & 0xFF;
    bounds.cells = extent.z - (base >> (bounds.granule & __CLINIC_GRANULE_SHIFT));
    bounds.cells += bounds.granule & __CLINIC_GRANULE_LOCAL ? state->slab : 0;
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
    ulong4 extent = (ulong4)(address - bounds.base, bounds.size, 0UL, (ulong)bounds.object << 8);
#ifdef __CLINIC_RACES
    extent.z = bounds.cells + (bounds.base >> (bounds.granule & __CLINIC_GRANULE_SHIFT));
    extent.w |= bounds.granule;
#endif
    return extent;
}

#ifdef __CLINIC_RACES
#define __clinic_shadow_to_pass __clinic->shadow
#else
#define __clinic_shadow_to_pass 0
#endif
