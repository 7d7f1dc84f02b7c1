// Exposed provenance, for pointers that pass through memory or through integers. Their bounds
// cannot travel beside them without changing the program's types, so the work-item notes, for each
// object, the range of addresses that it has stored. That also holds for copies of a structure.

#define __CLINIC_EXPOSED 24

struct __clinic_exposed {
    uint count;
    struct {
        __clinic_bounds bounds;
        ulong lowest, highest;
        uint space;
    } objects[__CLINIC_EXPOSED];
};

__clinic_cold void __clinic_expose(struct __clinic_exposed *exposed, uint space, ulong address,
                                   __clinic_bounds bounds)
{
    if (bounds.object == __CLINIC_NULL || bounds.object == __CLINIC_UNKNOWN)
        return;
    for (uint index = 0; index < min(exposed->count, (uint)__CLINIC_EXPOSED); index++) {
        if (exposed->objects[index].space == space &&
            exposed->objects[index].bounds.base == bounds.base &&
            exposed->objects[index].bounds.size == bounds.size) {
            exposed->objects[index].lowest = min(exposed->objects[index].lowest, address);
            exposed->objects[index].highest = max(exposed->objects[index].highest, address);
            return;
        }
    }
    if (exposed->count < __CLINIC_EXPOSED) {
        exposed->objects[exposed->count].bounds = bounds;
        exposed->objects[exposed->count].lowest = exposed->objects[exposed->count].highest = address;
        exposed->objects[exposed->count].space = space;
    }
    exposed->count = min(exposed->count, (uint)__CLINIC_EXPOSED) + 1;
}

// For a pointer that may belong to either object.
__clinic_hot __clinic_bounds __clinic_either(__clinic_bounds one, __clinic_bounds other)
{
    if (one.object == __CLINIC_UNKNOWN)
        return other;
    if (other.object == __CLINIC_UNKNOWN)
        return one;
    ulong base = min(one.base, other.base);
    ulong end = max(one.base + one.size, other.base + other.size);
    return __clinic_object(base, end - base, other.size > one.size ? other.object : one.object);
}

// The object of a pointer that a variable is initialised with. `emit/statics.rs` defines this.
__clinic_cold __clinic_bounds __clinic_initial(uint space, ulong address);

__clinic_hot __clinic_bounds __clinic_or_unbounded(__clinic_state *state, uint site,
                                                   __clinic_bounds bounds)
{
    return bounds.object == __CLINIC_UNKNOWN ? __clinic_unbounded(state, site) : bounds;
}

// The object that `address` was stored for, else the one that it points into. Where there is
// doubt the bounds are the wider ones, so that a sound access is never reported.
__clinic_cold __clinic_bounds __clinic_recover(const struct __clinic_exposed *exposed, uint space,
                                               ulong address)
{
    if (exposed->count > __CLINIC_EXPOSED)
        return __clinic_unknown;
    __clinic_bounds found = __clinic_initial(space, address);
    for (uint pass = 0; pass < 2 && (pass == 0 || found.object == __CLINIC_UNKNOWN); pass++) {
        for (uint index = 0; index < exposed->count; index++) {
            __clinic_bounds bounds = exposed->objects[index].bounds;
            ulong lowest = pass ? bounds.base : exposed->objects[index].lowest;
            ulong highest = pass ? bounds.base + bounds.size : exposed->objects[index].highest;
            if (exposed->objects[index].space == space && lowest <= address && address <= highest)
                found = __clinic_either(found, bounds);
        }
    }
    bool is_null = found.object == __CLINIC_UNKNOWN && address == 0 && space == __CLINIC_WIDE_SPACE;
    return is_null ? __clinic_null : found;
}
