// On NVIDIA this runs as it stands, which checks the expectations.
#include "expect.h"

#define ADD_CC(d, x, y) __asm__ volatile("add.cc.u32 %0, %1, %2;" : "=r"(d) : "r"(x), "r"(y))
#define ADDC(d, x, y) __asm__ volatile("addc.u32 %0, %1, %2;" : "=r"(d) : "r"(x), "r"(y))
#define PERMUTE "prmt" ".b32"

static inline uint sub_cc(uint x, uint y)
{
    __asm__ volatile("sub.cc.u32 %0, %0, %1;" : "+r"(x) : "r"(y));
    return x;
}

static inline uint subc_cc(uint x, uint y)
{
    __asm__ volatile("subc.cc.u32 %0, %1, %2;" : "=r"(x) : "0"(x), "r"(y));
    return x;
}

static inline void set_carry(uint is_set) { __asm__ volatile("add.cc.u32 %0, %0, -1;" : "+r"(is_set)); }

// Its first turn takes the carry of its caller.
static inline void add_carry(uint *words)
{
#pragma unroll
    for (int word = 0; word < 2; word++)
        __asm__ volatile("addc.cc.u32 %0, %0, 0;" : "+r"(words[word]));
}

static inline uint twice(uint x)
{
    __asm__ volatile("{ .reg .u32 held;");
    __asm__ volatile("add.u32 held, %0, %0;" : : "r"(x));
    __asm__ volatile("mov.u32 %0, held; }" : "=r"(x));
    return x;
}

kernel void k(global uint *out)
{
    BEGIN;
    uint x, y, words[2] = {0, 0};
    uint2 pair;
    ulong wide, first = upsample(a, b), second = upsample(b >> 3, a);

    ADD_CC(pair.x, b, a);
    ADDC(pair.y, a, b >> 3);
    EXPECT(as_ulong(pair) == first + second);

    x = sub_cc(b, a);
    y = subc_cc(a, b >> 3);
    EXPECT(upsample(y, x) == first - second);

    __asm__("{\n\t.reg .b32 low, high, carry<2>; // scratch\n\t"
            "mov.b64 {low, high}, %[from];\n\t"
            "{ .reg .u32 low; mov.u32 low, 5; add.u32 high, high, low; }\n\t"
            "mov.b64 %[to], {high, low};\n}"
            : [to] "=l"(wide) : [from] "l"(first));
    EXPECT(wide == upsample(b, a + 5));

    __asm__("{ .reg .pred p, q; setp.lt.s32 p|q, %1, %2; @p mov.u32 %0, 0b101; @!p mov.u32 %0, 017; @q neg.s32 %0, %0; }"
            : "=r"(x) : "r"(a), "r"(b));
    EXPECT(x == ((int)a < (int)b ? 5 : -15));

    __asm__ volatile(".reg .pred odd;");
    __asm__ volatile("setp.ne.u32 odd, %0, 0;" : : "r"(i & 1));
    __asm__ volatile("selp.b32 %0, 0f3F800000, 0f40000000, odd;" : "=r"(x));
    EXPECT(as_float(x) == (i & 1 ? 1 : 2));

    __asm__(PERMUTE " %0, %1, 0, 0x0123;" : "=r"(x) : "r"(a));
    EXPECT(x == as_uint(as_uchar4(a).wzyx));

    __asm__("lop3.b32 %0, %1, %2, %3, (0xF0 & 0xCC) ^ 0xAA;" : "=r"(x) : "r"(a), "r"(b), "r"(i));
    __asm__("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(y) : "r"(a), "r"(b), "r"(i), "n"(0x96));
    EXPECT(x == ((a & b) ^ i) && y == (a ^ b ^ i));

    __asm__("mul.wide.u32 %0, %1, %2; mad.lo.u64 %0, %0, 2, %3;" : "=l"(wide) : "r"(a), "r"(b), "n"(-3));
    EXPECT(wide == 2ul * a * b - 3);

    float real;
    short narrow;
    __asm__("cvt.rn.f32.s32 %0, %2; cvt.rzi.s16.f32 %1, -2.75;" : "=f"(real), "=h"(narrow) : "r"(-(int)i));
    EXPECT(real == -(float)i && narrow == -2);

    // The object of an output is found once, and before any is written.
    x = 0;
    __asm__("add.u32 %0, %0, 7;" : "+r"(words[x++]));
    __asm__("mov.u32 %0, 0; mov.u32 %1, 9;" : "=r"(x), "=r"(words[x]));
    EXPECT(words[0] == 7 && words[1] == 9 && x == 0);

    __asm__("mov.u32 %[x0], %1;" : [x0] "=r"(words[x]) : "r"(++x));
    EXPECT(words[0] == 1 && words[1] == 9);

    words[0] = ~0u;
    set_carry(i & 1);
    add_carry(words);
    EXPECT(words[0] == (i & 1) - 1 && words[1] == 9 + (i & 1));

    // Braces may span statements, and hide a register.
    __asm__ volatile("{ .reg .u32 held; mov.u32 held, %0;" : : "r"(a));
    y = twice(b);
    __asm__ volatile("add.u32 %0, %0, held; }" : "+r"(y));
    EXPECT(y == a + 2 * b);

    if (i < 8)
        __asm__("mov.u32 %0, %%laneid;" : "=r"(x));
    else
        __asm__("mov.u32 %0, %%lanemask_eq; bfind.u32 %0, %0;" : "=r"(x));
    EXPECT(x == i % 32);
    END;
}
