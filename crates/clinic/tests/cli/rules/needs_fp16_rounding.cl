#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define MUL(a, b) ((a) * (b))
typedef half real;
typedef struct { real gain; half3 axis; } settings;
constant settings fixed = { 0.1h, (half3)(1, -2.5f, 3) };
real twice(const real *x) { return *x + x[0]; }
kernel void k(global uint *out)
{
    uint i = get_global_id(0);
    real big = 2048, *pointer = &big, zero = -0.0h;
    big += 1;
    big++;
    half4 quad = convert_half4((int4)(i, 2049, 2051, 70000));
    quad.xy += fixed.axis.xy;
    short4 is_large = quad > 2050.0h;
    int whole = 2049;
    whole += zero;
    uint bits = as_ushort(MUL(fixed.gain, fixed.gain)) + as_ushort(convert_half_rtp(1.0001f));
    out[i] = (uint)twice(pointer) + (uint)quad.x + (uint)quad.y - is_large.z + isinf(quad.w) + 100 * (zero && i)
           + whole + bits + sizeof(settings) + (uint)sqrt(as_half((ushort)0x4400)) + (HALF_MAX == 65504);
}
