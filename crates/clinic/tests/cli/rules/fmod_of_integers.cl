// C computes this in double; a float cannot hold 16777217.
__kernel void k(__global uint *out) {
    int i = get_global_id(0), n = 16777217 + i;
    out[i] = fmod(n, 7);
}
