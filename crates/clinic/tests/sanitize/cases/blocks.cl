// Intel's block reads and writes. `a` has 128 words, `wide` 2048, and `n` is 128.

#define IN_EIGHTS __attribute__((intel_reqd_sub_group_size(8)))

IN_EIGHTS kernel void sound_blocks(global uint *out, global uint *a, global uint *wide)
{
    int part = get_global_id(0) / 8;
    uint4 four = intel_sub_group_block_read4(a + 32 * (part % 4));
    out[get_global_id(0)] = intel_sub_group_block_read(a + 8 * part) + four.w;
    intel_sub_group_block_write2(wide + 16 * part, four.yz);
    intel_sub_group_block_write(wide + 1024 + 8 * part, four.x);
}

IN_EIGHTS kernel void bad_blocks(global uint *out, global uint *a, global uint *wide, int n)
{
    int part = get_global_id(0) / 8;
    uint2 two = intel_sub_group_block_read2(a + n - 8);     //~ out-of-bounds
    out[get_global_id(0)] = two.y;
    if (part == 0)
        intel_sub_group_block_write4(wide + 2048 - 28, 1);  //~ out-of-bounds
    intel_sub_group_block_write(wide + 4 * part, part);     //~ race
}
