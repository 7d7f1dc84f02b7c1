// Each work-item reads its own places in a table.
#define FOUR(n) 0x9e3779b1u * (n), 0x85ebca6bu * (n), 0xc2b2ae35u * (n), 0x27d4eb2fu * (n)
constant uint TABLE[32] = {FOUR(1), FOUR(3), FOUR(5), FOUR(7), FOUR(9), FOUR(11), FOUR(13), FOUR(15)};

kernel void substitute(global const uint *in, global uint *out) {
#if MENDED
    local uint table[32];
    if (get_local_id(0) < 32) table[get_local_id(0)] = TABLE[get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
#else
#define table TABLE
#endif
    uint value = in[get_global_id(0)];
    for (int turn = 0; turn < 32; turn++) value = value >> 1 ^ table[value % 32];
    out[get_global_id(0)] = value;
}
