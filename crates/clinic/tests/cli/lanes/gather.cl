// PoCL 7.1 may read `out[t]` again where `from` is used.
kernel void k(global uint *out)
{
    uint t = get_global_id(0), from = amd_bfe(t + 5 + out[t], 0u, 6u);
    out[t] = t + 100;
    out[t] = out[from];
}
