// Each work-item reads its own places in a table.
#if MENDED
#define TABLE global const
#else
#define TABLE constant
#endif

kernel void substitute(global const uint *in, global uint *out, TABLE uint *table) {
    uint value = in[get_global_id(0)];
    for (int turn = 0; turn < 16; turn++) value = value >> 1 ^ table[value % 32];
    out[get_global_id(0)] = value;
}
