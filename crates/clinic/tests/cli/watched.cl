// What the applications of the tests of capture and profile launch.

kernel void mix_up(global uint *data, ulong rounds) {
    size_t i = get_global_id(0);
    uint x = data[i];
    for (ulong round = 0; round < rounds; round++) x = x * 1664525 + (x >> 9) + (uint)i;
    data[i] = x;
}

kernel void add(global const uint *a, global const uint *b, global uint *sum) {
    sum[get_global_id(0)] = a[get_global_id(0)] + b[get_global_id(0)];
}

typedef struct { char tag; float2 pair; ulong big; } Mixed;

kernel void paint$2(Mixed mixed, float odd, local uint *scratch, global uint *absent,
                    read_only image2d_t in, sampler_t sampler, write_only image2d_t out) {
    int x = get_global_id(0);
    scratch[0] = as_uint(odd) + !absent;
    uint4 others = (uint4)(mixed.tag, as_uint(mixed.pair.y), mixed.big >> 32, scratch[0]);
    write_imageui(out, (int2)(x, 0), read_imageui(in, sampler, (int2)(x + 1, 0)) + others);
}
