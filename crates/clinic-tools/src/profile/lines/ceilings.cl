// The most bytes and flops that a device manages. `ceilings.rs` counts them.

kernel void copy(global uint4 *to, global const uint4 *from)
{
    to[get_global_id(0)] = from[get_global_id(0)];
}

// Four independent chains, each of TURNS multiplications and additions on a vector of 64 bytes.
#define CHAINS(name, scalar, vector)                                    \
    kernel void name(global vector *never)                              \
    {                                                                   \
        const scalar start = get_global_id(0), factor = 1 / (start + 2); \
        vector a = never[0] + start, b = a + 1, c = a + 2, d = a + 3;   \
        for (int turn = 0; turn < TURNS / 2; turn++) {                  \
            a = a * factor + start, b = b * factor + start;             \
            c = c * factor + start, d = d * factor + start;             \
            a = a * factor + start, b = b * factor + start;             \
            c = c * factor + start, d = d * factor + start;             \
        }                                                               \
        if (any(a + b + c + d < 0))                                     \
            never[1] = a;                                               \
    }

CHAINS(floats, float, float16)

#ifdef HAS_DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
CHAINS(doubles, double, double8)
#endif
