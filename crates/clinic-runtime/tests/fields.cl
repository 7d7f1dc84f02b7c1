// Reverses each group's values, and keeps `width` bits from bit 4 of each.
kernel void fields(global uint *values, uint width, local uint *shared) {
    size_t place = get_local_id(0);
    shared[place] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    values[get_global_id(0)] = amd_bfe(shared[get_local_size(0) - 1 - place], 4u, width);
}
