// Each work-item has a range of its own.
kernel void scale(global const float *in, global float *out) {
    for (int turn = 0; turn < 16; turn++) {
        const int i = MENDED ? turn * (N / 16) + get_global_id(0) : 16 * get_global_id(0) + turn;
        out[i] = 2 * in[i] + 1;
    }
}
