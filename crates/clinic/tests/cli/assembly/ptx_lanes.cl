// On NVIDIA this runs as it stands, which checks the expectations.
#include "expect.h"

kernel void k(global uint *out)
{
    BEGIN;
    uint lane = i % 32, x = i, y = 0;

    __asm__ volatile("{ .reg .u32 below; .reg .pred p; shfl.sync.up.b32 below|p, %0, 3, 0x1800, -1; @p add.u32 %0, %0, below; }" : "+r"(x));
    EXPECT(x == (i % 8 < 3 ? i : 2 * i - 3));

    if (lane < 12)
        __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xfff; }" : "=r"(y) : "r"(i & 1));
    EXPECT(y == (lane < 12 ? 0xaaa : 0));
    END;
}
