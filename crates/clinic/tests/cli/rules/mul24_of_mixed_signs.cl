// The product is negative.
__kernel void k(__global uint *out) {
    uint i = get_global_id(0);
    int step = -3;
    float f = mul24(step, i);
    out[i] = 1000.0f + f;
}
