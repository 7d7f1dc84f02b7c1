// An AMD-only kernel counts on 64 lanes in lock-step. The loop delays the second warp, so NVIDIA gives 496.
#pragma OPENCL EXTENSION cl_amd_media_ops2 : enable
kernel void k(global uint *out) {
    local volatile uint s[64];
    uint t = get_local_id(0), v = amd_bfe(t, 0u, 8u);
    if (t >= 32)
        for (int j = 0; j < 20000; j++) v = (v + out[t]) ^ out[t - 1];
    s[t] = v;
    if (t < 32) {
        s[t] += s[t + 32]; s[t] += s[t + 16]; s[t] += s[t + 8];
        s[t] += s[t + 4]; s[t] += s[t + 2]; s[t] += s[t + 1];
    }
    if (t == 0) out[0] = s[0];
}
