#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#define ACROSS(x) sub_group_shuffle_xor(x, 1)
uint swapped(uint x) { return ACROSS(x); }
__kernel void k(__global uint *out)
{
    uint i = get_global_id(0);
    out[i] = swapped(i) + sub_group_reduce_add(3u) / get_sub_group_size();
}
