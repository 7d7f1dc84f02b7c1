// PoCL may have all work-items follow the first, where a path with barriers joins one without.
kernel void k(global uint *out)
{
    local uint s[64];
    uint t = get_local_id(0), v = 0;
    s[t] = t;
    if (get_num_groups(0) == 1) {
        v = s[t ^ 32];
        s[t] = 0;
        if (v % 3 == 0) {
            out[t] = 1000;
            return;
        }
    }
    atomic_xchg(&s[t], t);
    out[t] = 2 * v + s[t ^ 1];
}
