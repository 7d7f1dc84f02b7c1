#define LARGER(a, b) max(a, b)
__constant uint length = 100;
uint max(uint a, uint b);
typedef uint mix;
uint max(uint a, uint b) { return a > b ? a + length : b; }
__kernel void k(__global uint *out)
{
    mix i = get_global_id(0);
    out[i] = LARGER(i, 9u) + max((uint2)(i), (uint2)(1)).x;
}
