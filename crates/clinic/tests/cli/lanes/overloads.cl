// The program's own overloads and macros stand beside the supplied functions.
#define ANY __attribute__((overloadable))
#define sqrt(x) 1000
ANY uint amd_bfe(uint a, uint offset, uint width) { return 100; }
ANY uint2 work_group_reduce_max(uint2 pair) { return (uint2)(work_group_reduce_max(pair.x), 20); }
ANY ulong arm_dot(ulong a, ulong b) { return a * b; }
kernel void k(global uint *out) {
    uint t = get_local_id(0);
    uint2 most = work_group_reduce_max((uint2)(t));
    out[t] = amd_bfe(t, 0u, 1u) + amd_bfe((int)t, 0u, 1u) + most.x + most.y + arm_dot((uchar4)(1), (uchar4)(2))
           + arm_dot(2ul, 3ul) + (uint)round(__builtin_amdgcn_sqrtf(9));
}
