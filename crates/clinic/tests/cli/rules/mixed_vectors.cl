#define ADD(a, b) ((a) + (b))
__kernel void k(__global uint *out)
{
    uint i = get_global_id(0);
    int4 whole = i;
    float4 real = 0.5f;
    uchar4 small = 200;
    double tiny = 1.0 / (1L << 30);
    float4 sum = ADD(real, whole) + ADD(real, real);
    uint4 back = sum;
    float4 exact = ((float4)whole + 1.0f) * (1 + tiny) - (float4)(whole + 1);
    small = small + 100;
    whole *= 1.5f;
    back += whole;
    out[i] = back.x + small.y + (exact.z > 0);
}
