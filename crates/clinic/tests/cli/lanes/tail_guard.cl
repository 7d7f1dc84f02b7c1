// The constant lanes need sub-groups of at least 8.
__kernel void k(__global uint *out) {
    uint i = get_global_id(0), v = i;
    if (i >= 64) return;              // the usual tail guard
    v += sub_group_shuffle_xor(v, 4);
    v += sub_group_shuffle_xor(v, 2);
    v += sub_group_shuffle_xor(v, 1);
    out[i] = v;
}
