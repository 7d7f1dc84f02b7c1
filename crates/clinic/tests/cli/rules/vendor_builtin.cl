#define BITS(x) popcnt(x)
__kernel void k(__global uint *out)
{
    uint i = get_global_id(0);
    out[i] = BITS(i) + arm_dot((uchar4)(i), (uchar4)(1, 2, 3, 4)) + __builtin_amdgcn_ubfe(i, 1, 2);
}
