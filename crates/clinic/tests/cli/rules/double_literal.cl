#define HALVE(v) v * 0.5
#define QUARTER 0.25
__kernel void k(__global uint *out)
{
    uint i = get_global_id(0);
    float2 pair = (float2)(8 * i, 16);
    pair = HALVE(pair) + -1.0 * (float2)(0);
    pair *= QUARTER;
    out[i] = (uint)(pair.x + pair.y) + (sizeof(QUARTER) == sizeof(0.25));
}
