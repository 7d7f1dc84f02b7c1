// An exchange in a loop that masks cannot pass, in a program that any driver builds.
kernel void k(global uint *out) {
    local uint s[64];
    uint t = get_local_id(0), v = t;
again:
    s[t] = v;
    v = s[t ^ 32];
    if (out[t]--) goto again;
    out[t] = v;
}
