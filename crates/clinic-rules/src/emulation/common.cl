// What every supplied function builds on.

// OpenCL C 1.1 has no `static`; there, an inline definition makes no symbol either.
#if __OPENCL_C_VERSION__ >= 120
#define CLINIC_FUNCTION static __inline__ __attribute__((overloadable, always_inline))
#else
#define CLINIC_FUNCTION __inline__ __attribute__((overloadable, always_inline))
#endif
// On a CPU, Clang warns at each call that passes a wide vector, though these calls are inlined.
#ifdef __has_warning
#if __has_warning("-Wpsabi")
#pragma clang diagnostic ignored "-Wpsabi"
#endif
#endif

#if defined(__NV_CL_C_VERSION) && !defined(CLINIC_NO_PTX)
#define CLINIC_PTX
#endif

#define CLINIC_RETURN_PTX(instruction, a, b, c)                                       \
    uint result;                                                                      \
    __asm__(instruction " %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c)); \
    return result
