// Some compilers make such an object zero.
typedef struct { uint limb[4]; } wide;
__constant wide nothing;
kernel void k(global uint *out) {
    uint i = get_global_id(0);
    out[i] = i + nothing.limb[i % 4];
}
