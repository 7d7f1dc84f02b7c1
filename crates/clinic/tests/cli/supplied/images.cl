#pragma OPENCL EXTENSION cl_khr_fp16 : enable

__attribute__((intel_reqd_sub_group_size(8)))
kernel void blocks(read_only image2d_t from, write_only image2d_t to) {
    int group = get_sub_group_id();
    intel_sub_group_block_write2(to, (int2)(32 * group, 0), intel_sub_group_block_read2(from, (int2)(28 * group + 4, 1)));
    intel_sub_group_block_write_us(to, (int2)(16 * group, 2), intel_sub_group_block_read_us(from, (int2)(16 * group + 8, 0)));
    intel_sub_group_block_write_uc(to, (int2)(8 * group + 40, 3), intel_sub_group_block_read_uc(from, (int2)(8 * group, 3)));
}

kernel void halves(read_only image2d_t from, write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0) % 8, get_global_id(0) / 8);
    write_imageh(to, at, read_imageh(from, at).wzyx / 4);
}
