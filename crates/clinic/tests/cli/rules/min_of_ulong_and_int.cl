// The common type of the two arguments has 64 bits.
__kernel void k(__global uint *out) {
    ulong golden = 0x9E3779B97F4A7C15UL;
    int cap = 1000;
    out[get_global_id(0)] = min(golden * get_global_id(0), cap);
}
