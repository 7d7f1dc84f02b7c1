#include "weights.h"

kernel void blend(global const int *a, global const int *b, global int *out, Weights w) {
    size_t i = get_global_id(0);
    out[i] = (a[i] * w.weights.x + b[i] * w.weights.y + BIAS) >> w.shift;
}

kernel void mirror(read_only image2d_t in, sampler_t sampler, write_only image2d_t out,
                   local uint4 *row, global uint *count) {
    int x = get_global_id(0);
    row[x] = read_imageui(in, sampler, (int2)(x + 1, 0));
    barrier(CLK_LOCAL_MEM_FENCE);
    write_imageui(out, (int2)(x, 0), row[3 - x]);
    atomic_inc(count);
}
