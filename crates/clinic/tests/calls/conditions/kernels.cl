// Each looks at its group, so that no launch of it is repaired.
kernel void scale(global float *data, float gain) { data[get_local_id(0)] *= gain; }

kernel __attribute__((reqd_work_group_size(32, 1, 1))) void blur(global float *data) {
    data[get_local_id(0)] = 0;
}

kernel void tiled(global float *data, local float *tile) {
    tile[get_local_id(0)] = data[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[1] = tile[0];
}

kernel void sample(read_only image2d_t from, write_only image2d_t to, sampler_t how) {
    int2 at = (int2)(get_local_id(0), 0);
    write_imagef(to, at, read_imagef(from, how, at));
}
