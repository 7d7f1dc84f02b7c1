// Removing the header must not flip the #ifdef.
#include <stdint.h>
#ifdef UINT64_MAX
typedef uint64_t wide;
#else
typedef uint32_t wide;
#endif
__kernel void k(__global uint32_t *out) {
    uint32_t i = get_global_id(0);
    wide w = (wide)i * (wide)0x100000001UL * 16;
    out[i] = (ulong)w >> 32;
}
