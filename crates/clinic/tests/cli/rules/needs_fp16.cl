#define PUT(to, value) to = value
typedef struct { half weight; } sample;
__kernel void k(__global uint *out)
{
    uint i = get_global_id(0);
    ushort bits[2];
    half *small = (half *)bits;
    sample one;
    PUT(small[0], i);
    one.weight = 0.5f;
    *(small + 1) = one.weight;
    small[0] += 2.0f;
    one.weight = 2049.0f;
    out[i] = (uint)(small[0] * 3.0f + small[1] * 2.0f + (float)one.weight) + sizeof(half);
}
