// A histogram of sixteen bins.
kernel void histogram(global const uint *in, global uint *out) {
    const uint bin = in[get_global_id(0)] >> 28;
#if MENDED
    local uint bins[16];
    const uint own = get_local_id(0);
    if (own < 16) bins[own] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(bins + bin);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own < 16) atomic_add(out + own, bins[own]);
#else
    atomic_inc(out + bin);
#endif
}
