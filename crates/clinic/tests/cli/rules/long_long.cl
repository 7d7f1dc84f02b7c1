#define WIDE unsigned long long
#define SCRAMBLE(x) ((x) * 0x9E3779B97F4A7C15ULL >> 60)
__kernel void k(__global uint *out)
{
    uint i = get_global_id(0);
    WIDE mixed = (WIDE)(i + 1) * 0x9E3779B97F4A7C15ULL;
    out[i] = (uint)(mixed % 1000) + (uint)SCRAMBLE((ulong)i);
}
