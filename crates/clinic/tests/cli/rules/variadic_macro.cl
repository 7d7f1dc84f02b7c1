// options: -cl-std=CL1.2
#define LARGER(...) max(__VA_ARGS__)
#define CALL(args, ...) \
    args(__VA_ARGS__)
#define IGNORE(format, \
    ... \
    )
#define TWO(a, ...) CALL(a, ## __VA_ARGS__)
kernel void k(global uint *out) {
    uint i = get_global_id(0);
    IGNORE("%u", i);
    out[i] = LARGER(i, 3u) + CALL(clamp, i, 5u, 9u) + TWO(abs, i);
}
