#include "expect.h"

kernel void k(global uint *out)
{
    BEGIN;
    uint x, y, z;
    uint2 pair;
    ulong wide, spare, first = upsample(a, b), second = upsample(b >> 3, a);

    __asm__("# A sum of 65 bits\n\t"
            "v_add_co_u32_e32 %[low], vcc, %[a], %[b] ; the carry\n\t"
            "V_ADDC_CO_U32 %[high], %[spare], %[a], %[c], vcc\n\t"
            "s_orn2_b64 vcc, 0, %[spare]\n\t"
            "v_subbrev_co_u32 %[sign], vcc, v0, v0, vcc"
            : [low] "=&v"(pair.x), [high] "=&v"(pair.y), [sign] "=v"(x), [spare] "=&s"(spare)
            : [a] "v"(a), [b] "v"(b), [c] "v"(b >> 3) : "vcc", "scc");
    EXPECT(as_ulong(pair) == first + second && x == (first + second < first ? 0 : -1));

    __asm__ volatile("v_cmp_lt_u32 vcc, %0, %1" : : "v"(a), "v"(b) : "vcc");
    __asm__ volatile("v_cndmask_b32 %0, %1, %2, vcc" : "=v"(x) : "v"(a), "v"(b));
    EXPECT(x == max(a, b));

    __asm__("v_mad_u64_u32 v[26:27], s[4:5], %2, %3, 1\n v_mov_b32 %0, v26\n v_lshlrev_b64 %1, 4, v[26:27]"
            : "=&v"(x), "=v"(wide) : "v"(a), "v"(b) : "v26", "v27", "s4", "s5");
    EXPECT(x == a * b + 1 && wide == ((ulong)a * b + 1) << 4);

    __asm__("v_cndmask_b32 %0, 1, 2, %1" : "=v"(x) : "s"(0xf0000000000000f0ul));
    EXPECT(x == (i / 4 == 1 || i / 4 == 15 ? 2 : 1));

    __asm__("v_not_b32 v3, v2" : "={v3}"(x) : "{v2}"(a));
    __asm__("v_bfe_u32 %0, %1, %2, 1 << 3" : "=v"(y) : "v"(a), "I"(4));
    EXPECT(x == ~a && y == (a >> 4 & 255));

    float real;
    __asm__("v_fma_f32 %0, -%1, |%2|, 0.5" : "=v"(real) : "v"((float)i), "v"(-2.0f));
    __asm__("v_sub_u32 %0, %1, 9 clamp" : "=v"(x) : "v"(i));
    EXPECT(real == 0.5f - 2 * i && x == (i < 9 ? 0 : i - 9));

    x = b;
    __asm__("v_add_u32_sdwa %0, sext(%1), %2 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_2 src1_sel:WORD_0"
            : "+v"(x) : "v"(a), "v"(i));
    EXPECT(x == upsample((ushort)((char)(a >> 16) + i), (ushort)b));

    __asm__("s_add_u32 %0, %2, 3\n s_addc_u32 %1, 0, 0" : "=&s"(x), "=s"(y) : "s"(-2) : "scc");
    __asm__("v_mbcnt_lo_u32_b32 %0, -1, 0\n v_mbcnt_hi_u32_b32 %0, -1, %0" : "=v"(z));
    __asm__ volatile("s_waitcnt vmcnt(0) & lgkmcnt(0)\n s_setprio 3" : : : "memory");
    __asm__("" : "+v"(z));
    EXPECT(x == 1 && y == 1 && z == i);

    // Clang 15 folds the built-in functions of these instructions to these values.
    __asm__("v_bfe_u32 %0, %2, 36, 12\n v_bfe_i32 %1, %3, 28, 8" : "=&v"(x), "=v"(y) : "v"(0xdeadbeef), "v"(0x80000000));
    EXPECT(x == 0xbee && y == -8);
    __asm__("v_perm_b32 %0, %2, %3, %4\n v_perm_b32 %1, %2, %3, %5"
            : "=&v"(x), "=v"(y) : "v"(0x80112233), "v"(0x4455f677), "v"(0x0c0d0b08), "v"(0x07000409));
    EXPECT(x == 0x00ffffff && y == 0x80773300);
    __asm__("v_cvt_pkrtz_f16_f32 %0, %2, %3\n v_alignbit_b32 %1, %4, %5, 44"
            : "=&v"(x), "=v"(y) : "v"(1e6f), "v"(-1.0009f), "v"(0x11223344), "v"(0x55667788));
    EXPECT(x == 0xbc007bff && y == 0x34455667);
    END;
}
