// Records go to scattered places, a word at a time.
kernel void scatter(global const uint *in, global uint *out) {
    const uint id = get_global_id(0), value = in[id];
    global uint *record = out + 4 * ((id * (2 * id + 1)) % N);
#if MENDED
    *(global uint4 *)record = (uint4)(id, value, ~value, value + id);
#else
    record[0] = id;
    record[1] = value;
    record[2] = ~value;
    record[3] = value + id;
#endif
}
