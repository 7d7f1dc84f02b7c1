#define AT_MOST(x, limit) min((x), (limit))
__kernel void k(__global uint *out)
{
    uint i = get_global_id(0);
    uchar small = i, ceiling = 40;
    int below = (int)i - 10;
    float4 quad = i;
    int4 floors = 20;
    out[i] = min(small + small, ceiling) + AT_MOST(i, 30) + AT_MOST(i, 5u)
           + (max(below + 10, 3u) == 3) + (min(below, (long)i) < 0) + (uint)(sqrt(i * i) + 0.5f)
           + rotate((uchar)(small | 128), 1) + (uint)fmax(quad, floors).w + (uint)fmax(quad.x, 0.5)
           + clamp(get_global_id(0), 2, below + 20) + bitselect(0u, 0x12345678u + i - i, below | 0xff) % 256;
}
