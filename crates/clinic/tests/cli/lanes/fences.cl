// The group fills a table, and only a fence stands before its use.
kernel void k(global uint *out) {
    local uint table[256];
    uint t = get_local_id(0);
    for (uint i = t; i < 256; i += 64) table[i] = i * i;
    mem_fence(CLK_LOCAL_MEM_FENCE);
    out[t] = table[amd_bfe(~t, 0u, 8u)];
}
