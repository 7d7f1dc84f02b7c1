// What every supplied function builds on.

// A function that the driver's header has declared cannot be `static`, and OpenCL C 1.1 lacks the
// word. There, an inline definition makes no symbol either.
#if defined(CLINIC_REDECLARES)
#define CLINIC_FUNCTION __inline__ __attribute__((overloadable, always_inline, weak))
#elif __OPENCL_C_VERSION__ >= 120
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
