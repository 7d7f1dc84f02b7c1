// Each work-item writes a row of results. `value` is what the test calls `value_of(item)`.

#define ROW 16
#ifdef cl_khr_fp64
#define WIDEST double
#else
#define WIDEST long
#endif
#define START                                                                                          \
    uint item = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0); \
    __global long *row = out + ROW * item;                                                             \
    int value = (int)(item * 37 % 101) - 50

#if defined(FOLDS)
__kernel void k(__global long *out)
{
    START;
    *row++ = FOLDS(reduce_add)((char)value);
    *row++ = FOLDS(reduce_min)((float)value);
    *row++ = FOLDS(scan_inclusive_add)((long)value << 32) >> 32;
    *row++ = FOLDS(scan_exclusive_max)(value);
    *row++ = FOLDS(any)(value == 24) != 0;
    *row++ = FOLDS(all)(value + 50) != 0;
    *row++ = FOLDS(broadcast)((WIDEST)value, FIRST);
#ifdef SUB_GROUPS
    *row++ = get_sub_group_id();
    *row++ = get_sub_group_local_id();
    *row++ = get_sub_group_size();
    *row++ = get_num_sub_groups();
#endif
}
#elif defined(SHUFFLES)
SHUFFLES __kernel void k(__global long *out)
{
    START;
    __global uint *block = (__global uint *)(out + 64 * ROW) + get_sub_group_id() * 2 * get_max_sub_group_size();
    uint lanes = get_max_sub_group_size();
    *row++ = lanes;
    *row++ = sub_group_shuffle((long)value << 32, 5) >> 32;
    *row++ = sub_group_shuffle_xor((float)value, 3);
    *row++ = sub_group_shuffle_up((short)value, get_sub_group_local_id() > 0);
    *row++ = sub_group_shuffle_down((char)value, get_sub_group_local_id() < 2 ? 2 : 0);
    *row++ = intel_sub_group_shuffle((int2)(0, value), lanes - 1).y;
    *row++ = intel_sub_group_shuffle_down(value, value + 1000, 3);
    *row++ = intel_sub_group_shuffle_up(value + 1000, value, 3);
    intel_sub_group_block_write2(block, (uint2)(item, item + 1000));
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
    *row++ = block[lanes + 1];
    *row++ = intel_sub_group_block_read2(block).y;
}
#endif
