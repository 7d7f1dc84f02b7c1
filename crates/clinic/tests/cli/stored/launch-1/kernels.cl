#include "settings.h"

kernel void values(global long *whole, global float *real, char c, ushort us, int i, ulong ul,
                   float f, int3 v, float4 splat, Settings s, global const int *absent) {
    long wholes[] = {c, us, i, ul >> 32, v.x, v.z, s.shift, s.taps[2], s.wide, !absent, FACTOR};
    float reals[] = {f, splat.w, s.gain.y};
    for (int k = 0; k < 11; k++) whole[k] = wholes[k];
    for (int k = 0; k < 3; k++) real[k] = reals[k];
}

kernel void add(global const int *a, global const int *b, global int *sum) {
    size_t i = get_global_id(0);
    sum[i] = a[i] + b[i];
}

__attribute__((reqd_work_group_size(WIDTH, 1, 1)))
kernel void reverse(global int *data, local int *scratch) {
    scratch[get_local_id(0)] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = scratch[WIDTH - 1 - get_local_id(0)];
}

kernel void paint(read_only image1d_t line, read_only image1d_buffer_t texels,
                  read_only image1d_array_t lines, read_only image2d_t plane,
                  read_only image2d_array_t planes, read_only image3d_t volume, sampler_t sampler,
                  write_only image2d_t out) {
    write_imagef(out, (int2)(0, 0), (float4)(
        read_imagef(line, sampler, 1.0f).x, read_imageui(texels, 1).y,
        read_imagei(lines, (int2)(1, 2)).x, read_imagef(plane, (int2)(2, 1)).x));
    write_imagef(out, (int2)(0, 1), (float4)(
        read_imagef(planes, (int4)(1, 0, 2, 0)).w, read_imageui(volume, (int4)(1, 1, 1, 0)).z, 0, 0));
}
