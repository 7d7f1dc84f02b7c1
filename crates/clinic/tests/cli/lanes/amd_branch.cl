// The emulated macro selects code that counts on lock-step.
__kernel void k(__global uint *out) {
    uint i = get_local_id(0);
    volatile __local uint s[128];
    s[i] = s[i + 64] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int d = 32; d; d /= 2) {
#ifdef cl_amd_media_ops   // AMD: a wavefront of 64 runs in lock-step
        s[i] += s[i ^ d];
#else
        uint o = s[i ^ d]; barrier(CLK_LOCAL_MEM_FENCE); s[i] += o; barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
    out[i] = s[i];
}
