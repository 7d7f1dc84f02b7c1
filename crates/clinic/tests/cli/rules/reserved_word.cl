#define SPLIT(x) uint half = (x) / 2
typedef struct { uint global, local; } ids;
typedef struct { uint low, high; } uint2;
__constant uint M_PI = 3;
uint constant(uint kernel) { return kernel + M_PI; }
__kernel void k(__global uint *out)
{
    ids own = { .global = get_global_id(0) };
    __local uint local[64];
    uint2 pair = { 1, 2 };
    SPLIT(own.global);
    own.local = half * 2;
    local[own.global] = constant(half);
    out[own.global] = local[own.global] + own.local + pair.high;
}
