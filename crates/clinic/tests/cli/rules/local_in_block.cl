#define SIZE 64
#define REVERSE(x) do { __local uint turned[SIZE]; turned[i] = x; barrier(CLK_LOCAL_MEM_FENCE); x = turned[SIZE - 1 - i]; } while (0)
__kernel void k(__global uint *out)
{
    uint i = get_global_id(0), mirror = i;
    if (get_local_size(0) == SIZE) {
        const int size = SIZE;
        __local uint mirror[size], first;
        mirror[i] = 2 * i;
        if (i == 0)
            first = 1000;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = mirror[i ^ 1] + first;
    }
    REVERSE(mirror);
    out[i] += mirror;
}
