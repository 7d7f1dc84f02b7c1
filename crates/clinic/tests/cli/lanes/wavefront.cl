// An AMD-only kernel takes its group of 64 for one sub-group.
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#pragma OPENCL EXTENSION cl_amd_media_ops2 : enable
__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global uint *out) {
    uint t = get_local_id(0);
    out[t] = sub_group_reduce_add(amd_bfe(t, 0u, 8u));
}
