// What an access does when its guard fails.

#ifdef __CLINIC_PROVED
#define __clinic_is_safe(guard) 1
#else
#define __clinic_is_safe __clinic_likely
#endif

__clinic_hot void __clinic_fault(__clinic_state *state, uint site, uint kind,
                                 __clinic_bounds bounds, ulong address, ulong size)
{
    __clinic_report(state, site, kind, bounds.object, address - bounds.base, bounds.size, size);
}

// Reports an access that failed its guard. True if it is to be carried out all the same.
__clinic_hot bool __clinic_diagnose(__clinic_state *state, uint site, __clinic_bounds bounds,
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
