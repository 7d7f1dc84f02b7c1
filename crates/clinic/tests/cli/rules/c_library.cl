#include <math.h>
#include <stdint.h>
#define WORD(bits) uint##bits##_t
__kernel void k(__global uint32_t *out)
{
    WORD(64) i = get_global_id(0);
    cl_uint2 pair = (cl_uint2)(1, sizeof(int16_t));
    out[i] = (uint8_t)(i * 9) + (uint32_t)((UINT64_C(1) << 40) >> 39) + UINT8_MAX + pair.y;
}
