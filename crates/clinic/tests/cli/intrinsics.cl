// Replaces each row of three numbers and room for results with what the vendors' functions make of it.
__kernel void k(__global uint *rows)
{
    __global uint *row = rows + 24 * get_global_id(0);
    uint a = *row++, b = *row++, c = *row++;
    *row++ = popcnt(a);
    *row++ = arm_dot(as_char4(a), as_char4(b));
    *row++ = arm_dot_acc(as_uchar4(a), as_uchar4(b), c);
    *row++ = arm_dot_acc(as_short2(a), as_short2(b), (int)c);
    *row++ = arm_dot_acc(as_ushort2(a), as_ushort2(b), c);
    *row++ = arm_dot_acc_sat(as_char4(a), as_char4(b), (int)c);
    *row++ = __builtin_amdgcn_udot4(a, b, c, true);
    *row++ = __builtin_amdgcn_sdot4(a, b, c, false);
    *row++ = __builtin_amdgcn_perm(a, b, c & 0x0f0f0f0f);
    *row++ = __builtin_amdgcn_alignbit(a, b, c);
    *row++ = __builtin_amdgcn_alignbyte(a, b, c);
    *row++ = __builtin_amdgcn_sbfe(a, 8, 8);
    *row++ = __builtin_amdgcn_sad_u16(a, b, c);
    *row++ = __builtin_amdgcn_cvt_pk_u8_f32(a % 300, b, c);
    *row++ = __builtin_amdgcn_fmed3f(a & 255, b & 255, c & 255);
    *row++ = 4 * __builtin_amdgcn_fractf(-0.25f - (a & 7));
    *row++ = round(10 + __builtin_amdgcn_sinf(0.25f * (a & 3)));
    *row++ = round(__builtin_amdgcn_logf(__builtin_amdgcn_ldexpf(1, a & 15)));
}
