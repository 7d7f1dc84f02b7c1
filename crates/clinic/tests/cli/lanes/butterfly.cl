// The loop's length is the size of a sub-group, and the group may be no multiple of that.
kernel void k(global uint *out) {
    uint t = get_local_id(0), sum = amd_bfe(t, 0u, 8u);
    for (uint flip = get_sub_group_size() / 2; flip > 0; flip /= 2) sum += sub_group_shuffle_xor(sum, flip);
    out[t] = sum;
}
