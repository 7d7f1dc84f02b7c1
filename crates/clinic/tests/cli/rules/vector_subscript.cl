#define LANE(vector, n) vector[n]
__kernel void k(__global uint *out)
{
    uint i = get_global_id(0);
    uint4 quad = (uint4)(i, 100, 200, 300);
    __local uint2 pairs[64];
    quad[2] += 7;
    LANE(pairs[i], i & 1) = 5;
    out[i] = LANE(quad, i & 3) + (quad + 1u)[i & 1] + pairs[i][i & 1];
}
