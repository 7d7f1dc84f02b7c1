// Two groups of 64, and `n` is 128.

void meet(cl_mem_fence_flags flags)
{
    barrier(flags);                                                     //~ divergent-barrier
}

// Intel's vectoriser crashes on the plain kernel.
#ifdef cl_intel_vec_len_hint
__attribute__((intel_vec_len_hint(1)))
#endif
kernel void unequal_fences(global uint *out, int n)
{
    int own = get_local_id(0);
    barrier(own < n / 4 ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);  //~ divergent-barrier
    barrier(own < n ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);
    meet(CLK_LOCAL_MEM_FENCE | (own == 63 ? CLK_GLOBAL_MEM_FENCE : 0));
}
