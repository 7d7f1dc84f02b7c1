// The constants lack their `f`.
#if MENDED
#define REAL(constant) constant##f
#else
#define REAL(constant) constant
#endif

kernel void relax(global const float *in, global float *out) {
    float value = in[get_global_id(0)];
    for (int turn = 0; turn < 32; turn++) value = exp(value * REAL(-0.3)) + REAL(0.1);
    out[get_global_id(0)] = value;
}
