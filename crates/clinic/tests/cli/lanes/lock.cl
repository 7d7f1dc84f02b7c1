// An exchange before a lock, and one after it.
kernel void k(global uint *out) {
    local uint s[64], lock, sum;
    uint t = get_local_id(0);
    if (t == 0) lock = sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    s[t] = t;
    uint v = s[t ^ 1];
    // One lane alone, since a driver that runs several at once cannot spin among them.
    if (t == 2) {
        while (atomic_cmpxchg(&lock, 0, 1)) {}
        sum += v;
        atomic_xchg(&lock, 0);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    s[t] = v + sum;
    out[t] = s[t ^ 2];
}
