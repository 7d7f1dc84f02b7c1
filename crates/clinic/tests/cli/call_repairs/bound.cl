// A kernel that observes its group through a helper, beside one that does not.
uint place(void) { return get_group_id(0) * get_local_size(0) + get_local_id(0); }

kernel void observe(global uint *out) { out[place()] = 1; }

kernel void number(global uint *out) { out[get_global_id(0)] = get_global_id(0); }

kernel __attribute__((reqd_work_group_size(4, 1, 1))) void require(global uint *out) { out[0] = 1; }
