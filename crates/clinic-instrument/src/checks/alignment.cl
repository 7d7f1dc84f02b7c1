// The alignment of a kernel's arguments.

// A pointer to host memory or to shared virtual memory may have any alignment.
__clinic_hot void __clinic_test_argument(__clinic_state *state, uint site, __clinic_bounds bounds,
                                         ulong address, uint alignment)
{
    if (!__clinic_likely(address % alignment == 0))
        __clinic_fault(state, site, __CLINIC_MISALIGNED, bounds, address, alignment);
}
