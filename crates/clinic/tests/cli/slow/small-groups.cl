// Only the launch is at fault.
kernel void scale(global const float *in, global float *out) {
    out[get_global_id(0)] = 2 * in[get_global_id(0)] + 1;
}
