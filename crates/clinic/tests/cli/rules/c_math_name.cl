#define NORM(x, y) sqrtf((x) * (x) + (y) * (y))
__kernel void k(__global uint *out)
{
    int i = get_global_id(0);
    float sine, cosine;
    sincosf(M_PI_2, &sine, &cosine);
    out[i] = lroundf(7 * sine + cosine) + lroundf(NORM(3 * i, 4 * i)) + lroundf(fabsf(floorf(-0.5 - i))) + (uint)(powf(2, 3) + 0.5f) + labs(-i);
}
