// A reduction whose turns end in a branch with a store like the one before the loop. With barriers in
// it, PoCL gets that wrong unless the loop keeps its latch. The test writes the loop in.
kernel void k(global uint *out) {
    local uint s[64];
    uint t = get_local_id(0);
    s[t] = t;
    LOOP
    barrier(CLK_LOCAL_MEM_FENCE);
    out[t] = s[0];
}
