// Fills rows of a table of bytes with records of 24 bytes in slots of 32, and a list of keys with their
// values. Work-items race for room in both.

kernel void fill(global const uint *in, global char *table, global uint *filled, global uint *keys,
                 global uint *values, global uint *count) {
    const uint id = WAY == 5 ? 4095 - get_global_id(0) : get_global_id(0), hash = in[id], row = hash % 512;
    const uint slot = atomic_inc(filled + row), place = atomic_inc(count);
    global uint *record = (global uint *)(table + 32 * (32 * (WAY == 2 ? row ^ 1 : row) + slot));
    record[1] = id;
    *(global uint2 *)(record + 2) = (uint2)(hash, ~hash);
#if WAY == 1
    *(global uint2 *)(record + 4) = (uint2)(hash * 5, hash * 3);
#else
    *(global uint2 *)(record + 4) = (uint2)(hash * 3, hash * 5);
#endif
    record[6] = hash + id;
    if (WAY == 3) record[7] = 0;
    keys[place] = id;
    values[place] = in[WAY == 4 ? id ^ 1 : id];
}
