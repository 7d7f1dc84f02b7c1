#define REAL half
REAL twice(REAL x) { return x * 2.0h; }
__kernel void k(__global uint *out)
{
    uint i = get_global_id(0);
    half stored[2];
    half one = (half)i;
    stored[1] = twice(one);
    out[i] = (uint)stored[1] + sizeof stored;
}
