// The result is widened, so the product must not wrap at 8 bits.
__kernel void k(__global uint *out) {
    uint i = get_global_id(0);
    uchar4 px = (uchar4)(190 + i);
    int4 dim = px * 3 / 4;
    out[i] = dim.x;
}
