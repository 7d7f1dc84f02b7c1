// The groups reverse their elements through an array that is far larger than they need.
kernel void reverse(global const float *in, global float *out, int step) {
    local float staged[MENDED ? 64 : 7800];
    const int own = get_local_id(0);
    for (int i = get_global_id(0); i < N; i += get_global_size(0)) {
        staged[own * step] = in[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = staged[(63 - own) * step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
