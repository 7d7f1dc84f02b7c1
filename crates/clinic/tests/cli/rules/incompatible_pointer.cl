// options: -Werror
#define SECOND_BYTE(word) second(&word)
uint second(const uchar *octets) { return octets[1]; }
__kernel void k(__global uint *out)
{
    uint i = get_global_id(0), word = (i + 40) << 8;
    const uint fixed = 1;
    uint *loose = &fixed;
    __global int *own = out + i;
    *own = SECOND_BYTE(word) + *loose + (own == out + i);
}
