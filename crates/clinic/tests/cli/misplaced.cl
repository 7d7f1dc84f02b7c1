// Ways to fill a table, each with a mistake under `WRONG` that leaves the same values in it.

kernel void k(global const uint *in, global uint *out, global uint *other, global uint *count) {
    const uint id = get_global_id(0), value = in[id];
#if defined(SHIFTED)
    out[atomic_inc(count) + WRONG] = value;
#elif defined(TORN)
    const uint slot = atomic_inc(count);
    out[slot] = id;
    other[WRONG ? id : slot] = value;
#elif defined(SWAPPED)
    global uint *record = out + 2 * atomic_inc(count);
    record[WRONG] = id;
    other[atomic_inc(count + 1)] = id;
    record[1 - WRONG] = value;
#elif defined(UNSORTED)
    // Bucket `key` has the 2 * key + 1 slots from key * key on.
    const uint key = sqrt(id * 237 % 1024 + 0.5f), slot = key * key + atomic_inc(count + key);
    out[WRONG ? id : slot] = value;
#elif defined(MISDIRECTED)
    const uint slot = atomic_inc(count);
    out[slot] = value;
    other[id] = WRONG ? id : slot;
#endif
}
