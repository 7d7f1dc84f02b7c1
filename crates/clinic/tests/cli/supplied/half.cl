#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__attribute__((intel_reqd_sub_group_size(16)))
kernel void k(global uint *out) {
    BEGIN;
    // Every sum of these is exact, in whichever order it is made.
    half h = (half)(x >> 27) - 11.5h;
    PUT(as_ushort(sub_group_reduce_add(h)));
    PUT(as_ushort(sub_group_scan_exclusive_min(h)));
    PUT(as_ushort(sub_group_shuffle_xor(h, 5)) & FROM(i % 16 ^ 5));
    PUT(as_uint(sub_group_broadcast((half2)(h, h / 4), 3)));
    PUT(as_uint(as_half2(x & 0x3fff3fff) * (half)2));
    PUT(as_uint(as_half4((uint2)(x, ~x)).wx));
    PUT(as_ushort(as_half((short)(x & 0x3fff)) + h));
}
