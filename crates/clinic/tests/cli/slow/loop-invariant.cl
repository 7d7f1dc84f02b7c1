// The gain is the same in each turn that needs it.
kernel void amplify(global const float *in, global float *out, float power, int turns) {
    const float start = in[get_global_id(0)];
    float value = start;
#if MENDED
    const float gain = tgamma(start + power);
#define GAIN gain
#else
#define GAIN tgamma(start + power)
#endif
    for (int turn = 0; turn < turns; turn++) {
        value *= 0.5f;
        if (value < 100) value += GAIN;
    }
    out[get_global_id(0)] = value;
}
