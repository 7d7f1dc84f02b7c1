// Each work-item fills a table, of which it needs two entries.
#define ENTRY(index) (value * (2 * (index) + 1) ^ (index))

kernel void look_up(global const uint *in, global uint *out) {
    const uint value = in[get_global_id(0)];
#if MENDED
    out[get_global_id(0)] = ENTRY(value % 128) + ENTRY(value >> 25);
#else
    uint table[128];
    for (uint index = 0; index < 128; index++) table[index] = ENTRY(index);
    out[get_global_id(0)] = table[value % 128] + table[value >> 25];
#endif
}
