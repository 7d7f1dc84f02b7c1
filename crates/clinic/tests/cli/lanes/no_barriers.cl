// A reversal and a scan, which count on a wavefront and on nothing else of AMD's.
kernel void k(global uint *out) {
    local uint s[64];
    uint t = get_local_id(0);
    s[t] = t;
    s[t] = s[63 - t];
    for (uint d = 1; d < 64; d *= 2)
        if (t >= d) s[t] += s[t - d];
    out[t] = s[t];
}
