__attribute__((intel_reqd_sub_group_size(16)))
kernel void k(global uint *out) {
    BEGIN;
    uint4 mask = (uint4)(x / 16 | 0x10100, x, ~x, x * 3), shared = (uint4)(0xf0ab3a68, 1, 2, 3);
    PUT(get_sub_group_eq_mask().x);
    PUT(get_sub_group_ge_mask().x);
    PUT(get_sub_group_gt_mask().x);
    PUT(get_sub_group_le_mask().x);
    PUT(get_sub_group_lt_mask().x);
    PUT(get_sub_group_ge_mask().y);
    PUT(sub_group_inverse_ballot(shared) != 0);
    PUT(sub_group_ballot_bit_extract(mask, x % 16) != 0);
    PUT(sub_group_ballot_bit_count(mask));
    PUT(sub_group_ballot_inclusive_scan(mask));
    PUT(sub_group_ballot_exclusive_scan(mask));
    PUT(sub_group_ballot_find_lsb(mask));
    PUT(sub_group_ballot_find_msb(mask));
    PUT(sub_group_rotate(x, 5) & FROM((i + 5) % 16));
    PUT(sub_group_clustered_rotate(x, 3, 4) & FROM(i % 16 | 3));
    if (i % 5 == 0)
        return;
    PUT(sub_group_ballot(x & 256).x);
    PUT(sub_group_elect() != 0);
    PUT(sub_group_non_uniform_all(i % 5 && i != 17) != 0);
    PUT(sub_group_non_uniform_any(i == 5 || i == 17) != 0);
    PUT(sub_group_non_uniform_all_equal((float)(i / 20 + !(i % 5))) != 0);
    PUT(sub_group_broadcast_first((char)x));
    PUT(sub_group_non_uniform_broadcast((ushort2)(x, x >> 7), 2).y);
}
