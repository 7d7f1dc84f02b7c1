#define LANES 32

kernel void k(global uint *out)
{
    local uint swap[64];
    uint i = get_local_id(0);
    swap[i] = i;
#if LANES < 32
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    out[i] = swap[i ^ 16];
}
