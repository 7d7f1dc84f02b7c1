#define TOTAL(x) work_group_reduce_add(x)
uint before(uint x) { return work_group_scan_exclusive_add(x); }
uint rank(void) { return before(1); }
__kernel void k(__global uint *out)
{
    uint i = get_local_linear_id();
    out[i] = TOTAL(i) + rank() + work_group_broadcast(i, 5);
}
