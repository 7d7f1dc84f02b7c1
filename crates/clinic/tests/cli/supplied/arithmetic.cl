__attribute__((intel_reqd_sub_group_size(16)))
kernel void k(global uint *out) {
    BEGIN;
    PUT(sub_group_reduce_add((uchar)x));
    PUT(sub_group_scan_exclusive_min((char)x));
    PUT(intel_sub_group_scan_exclusive_max((short)x));
    if (i % 5 == 0)
        return;
    PUT(sub_group_non_uniform_reduce_mul((ushort)(x | 1)));
    PUT(sub_group_non_uniform_scan_inclusive_add((long)x << 9) >> 20);
    PUT(as_uint(sub_group_non_uniform_scan_exclusive_max((float)(int)x)));
    PUT(sub_group_non_uniform_scan_exclusive_and(x | x >> 3 | x >> 9));
    PUT(sub_group_non_uniform_scan_exclusive_logical_and(x % 16 != 0) != 0);
    PUT(sub_group_non_uniform_reduce_logical_xor(x >> 9 & 1) != 0);
    PUT(sub_group_clustered_reduce_add(x, 4));
    PUT(sub_group_clustered_reduce_or((uchar)(x & x >> 8), 8));
}
