// Only the launch is at fault.
kernel void scale(global const float *in, global float *out) {
    for (int i = get_global_id(0); i < N; i += get_global_size(0)) out[i] = 2 * in[i] + 1;
}
