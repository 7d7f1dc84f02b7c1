// The host printed 0.5 into the source under a comma locale.
#define GAIN 0,500000
__kernel void k(__global uint *out) {
    uint i = get_global_id(0);
    out[i] = floorf(i * (GAIN));
}
