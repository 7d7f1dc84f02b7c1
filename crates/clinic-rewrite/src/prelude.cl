// What all code that Clinic adds to a program may use.

#pragma clang diagnostic ignored "-Weverything"

#if __OPENCL_C_VERSION__ < 120
#define __clinic_static __attribute__((internal_linkage))
#else
#define __clinic_static static
#endif
#define __clinic_hot __clinic_static __attribute__((always_inline))
#define __clinic_cold __clinic_static __attribute__((noinline))
#define __clinic_likely(condition) __builtin_expect((condition), 1)

// Hides a variable's value from PoCL's optimiser. PoCL relocates a kernel's local variables only
// where the kernel itself names them, so their addresses must not be propagated into a function
// that is not inlined. Nor may it restructure the control flow around a barrier from what it knows
// of the active mask.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define __clinic_opaque volatile
#else
#define __clinic_opaque
#endif
