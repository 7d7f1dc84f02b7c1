// Only some lanes reach the folds, in a program that works with sub-groups of any size.
kernel void k(global uint *out) {
    uint t = get_local_id(0);
    if (t >= 53 || t % 5 == 2) return;
    uint size = get_max_sub_group_size();
    out[t] = sub_group_reduce_add(t) + (sub_group_scan_exclusive_add(1u) << 12) + (sub_group_scan_inclusive_max(t) << 18) + rotate(size, 24u);
}
