#include "expect.h"

kernel void k(global uint *out)
{
    BEGIN;
    uint x = 1000, y;
    ulong mask;

    __asm__("v_add_u32_dpp %0, %1, %1 row_shr:2 row_mask:0xd bank_mask:0xf" : "+v"(x) : "v"(i));
    EXPECT(x == (i % 16 < 2 || i / 16 == 1 ? 1000 : 2 * i - 2));

    __asm__("v_mov_b32_dpp %0, %2 quad_perm:[1,0,3,3] bound_ctrl:0\n"
            "ds_swizzle_b32 %1, %2 offset:swizzle(BITMASK_PERM, \"i1pp0\")\n"
            "s_waitcnt lgkmcnt(0)" : "=&v"(x), "=v"(y) : "v"(i));
    EXPECT(x == (i % 4 < 2 ? i ^ 1 : i | 3) && y == (((i ^ 16) | 8) & ~1));

    __asm__("v_cmp_gt_u32 vcc, 40, %2\n s_not_b64 %0, vcc\n s_bcnt1_i32_b64 %1, vcc" : "=&s"(mask), "=s"(x) : "v"(i) : "vcc", "scc");
    EXPECT(mask == ~0ul << 40 && x == 40);
    END;
}
