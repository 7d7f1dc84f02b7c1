// Each looks at its group, so that no launch of it is repaired.
kernel void number(global uint *out, float gain) {
    out[get_global_id(0)] = gain * (get_group_id(0) * get_local_size(0) + get_local_id(0));
}

kernel __attribute__((reqd_work_group_size(32, 1, 1))) void blur(global uint *out) {
    out[get_global_id(0)] = get_local_id(0);
}

kernel void stray(global uint *out) { out[(1ul << 44) + get_local_id(0)] = 1; }
