// options: -cl-std=CL1.1
#define PRIVATE static
PRIVATE __constant uint base = 9;
static inline uint squared(register uint n) { return n * n; }
static __kernel void k(__global uint *out) { out[get_global_id(0)] = squared(get_global_id(0)) + base; }
