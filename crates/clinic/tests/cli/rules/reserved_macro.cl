// options: -Dhalf=16 -D step=4
#define NEXT(i) ((i) + step)

__kernel void k(__global uint *out)
{
    uint i = get_global_id(0);
    out[i] = NEXT(i) + half;
}
