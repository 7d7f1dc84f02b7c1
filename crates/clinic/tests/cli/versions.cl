// One kernel that behaves in many ways, so that the tests of `compare` and `tune` share its build.

#ifdef BROKEN
#error "<script>alert(1)</script>"
#endif

enum { RIGHT, OFF_BY_ULPS, SWAPPED, NOT_A_NUMBER, NEGATIVE_ZERO, CRASHES, HANGS, SPOILS_ITS_INPUT };

kernel void versions(global const uint *in, global uint2 *pairs, global float *reals, int way, uint work) {
    const uint id = get_global_id(0);
    uint spent = id;
    for (ulong turn = 0; turn < (way == HANGS && id == 0 ? 1ul << 35 : work); turn++) {
        spent = rotate(spent, 7u) * 3 + 1;
    }

    // Inputs are small, so `spent` changes nothing, but the compiler cannot know.
    pairs[way == SWAPPED ? id ^ 1 : id] = (uint2)(id + (spent & in[id] >> 31), in[id]);
    reals[id] = id == 1 ? NAN : id == 2 ? INFINITY : id;
    if (way == OFF_BY_ULPS && id > 4) reals[id] = as_float(as_uint((float)id) + id);
    if (way == NOT_A_NUMBER && id == 3) reals[id] = NAN;
    if (way == NEGATIVE_ZERO && id == 0) reals[id] = as_float(0x80000000u);
    if (way == CRASHES) reals[1ul << 44] = 0;
    if (way == SPOILS_ITS_INPUT) pairs[id].y = ++((global uint *)in)[id];
}
