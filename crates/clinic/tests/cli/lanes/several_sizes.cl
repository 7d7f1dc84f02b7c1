// Two kernels with sizes of their own share a helper.
uint total(uint v) { return sub_group_reduce_add(v) + 10000 * get_max_sub_group_size(); }
__attribute__((intel_reqd_sub_group_size(8))) kernel void k8(global uint *out) { out[get_local_id(0)] = total(get_local_id(0)); }
__attribute__((intel_reqd_sub_group_size(64))) kernel void k64(global uint *out) { out[get_local_id(0)] = total(get_local_id(0)); }
