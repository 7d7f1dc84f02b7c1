// The built-in functions of AMD's compiler whose results depend on their arguments alone.

// Each byte of `picks` names one of the eight bytes, the sign of an odd one, 0 or 255.
CLINIC_FUNCTION uint clinic_permute(uint high, uint low, uint picks)
{
    ulong bytes = (ulong)high << 32 | low;
    uint result = 0;
    for (uint shift = 0; shift < 32; shift += 8) {
        uint pick = picks >> shift & 255;
        uint sign = (uint)(bytes >> (16 * pick + 15 & 63) & 1) * 255;
        result |= (pick < 8 ? (uint)(bytes >> 8 * pick) & 255 : pick < 12 ? sign : pick == 12 ? 0 : 255) << shift;
    }
    return result;
}

CLINIC_FUNCTION uint clinic_insert_byte(float a, uint index, uint bytes)
{
    uint shift = 8 * (index & 3);
    return (bytes & ~(255u << shift)) | clinic_amd_pack((float4)(a, 0, 0, 0)) << shift;
}

CLINIC_FUNCTION float clinic_fraction(float a) { return isfinite(a) ? fmin(a - floor(a), 0x1.fffffep-1f) : NAN; }

CLINIC_FUNCTION int clinic_signed_dot4(int a, int b, int c, bool saturates)
{
    return saturates ? clinic_arm_dot_acc_sat(as_char4(a), as_char4(b), c) : clinic_arm_dot_acc(as_char4(a), as_char4(b), c);
}

CLINIC_FUNCTION uint clinic_unsigned_dot4(uint a, uint b, uint c, bool saturates)
{
    return saturates ? clinic_arm_dot_acc_sat(as_uchar4(a), as_uchar4(b), c) : clinic_arm_dot_acc(as_uchar4(a), as_uchar4(b), c);
}

// Functions rather than macros, so that a program's own `sqrt` or `float` does not change them.

CLINIC_FUNCTION float clinic_cosine(float turns) { return cospi(2 * turns); }

CLINIC_FUNCTION float clinic_sine(float turns) { return sinpi(2 * turns); }

CLINIC_FUNCTION float clinic_power_of_two(float a) { return exp2(a); }

CLINIC_FUNCTION float clinic_logarithm(float a) { return log2(a); }

CLINIC_FUNCTION float clinic_scaled(float a, int exponent) { return ldexp(a, exponent); }

CLINIC_FUNCTION float clinic_reciprocal(float a) { return 1.0f / a; }

CLINIC_FUNCTION float clinic_root(float a) { return sqrt(a); }

CLINIC_FUNCTION float clinic_reciprocal_root(float a) { return rsqrt(a); }

CLINIC_FUNCTION float clinic_median(float a, float b, float c) { return clinic_amd_median3(a, b, c); }

CLINIC_FUNCTION uint clinic_signed_field(uint a, uint offset, uint width) { return clinic_amd_bfe((int)a, offset, width); }

CLINIC_FUNCTION uint clinic_unsigned_field(uint a, uint offset, uint width) { return clinic_amd_bfe(a, offset, width); }

#define __builtin_amdgcn_alignbit clinic_amd_bitalign
#define __builtin_amdgcn_alignbyte clinic_amd_bytealign
#define __builtin_amdgcn_cosf clinic_cosine
#define __builtin_amdgcn_cvt_pk_u8_f32 clinic_insert_byte
#define __builtin_amdgcn_exp2f clinic_power_of_two
#define __builtin_amdgcn_fmed3f clinic_median
#define __builtin_amdgcn_fractf clinic_fraction
#define __builtin_amdgcn_ldexpf clinic_scaled
#define __builtin_amdgcn_lerp clinic_amd_lerp
#define __builtin_amdgcn_logf clinic_logarithm
#define __builtin_amdgcn_mqsad_pk_u16_u8 clinic_amd_mqsad
#define __builtin_amdgcn_msad_u8 clinic_amd_msad
#define __builtin_amdgcn_perm clinic_permute
#define __builtin_amdgcn_qsad_pk_u16_u8 clinic_amd_qsad
#define __builtin_amdgcn_rcpf clinic_reciprocal
#define __builtin_amdgcn_rsqf clinic_reciprocal_root
#define __builtin_amdgcn_sad_hi_u8 clinic_amd_sadhi
#define __builtin_amdgcn_sad_u16 clinic_amd_sadw
#define __builtin_amdgcn_sad_u8 clinic_amd_sad
#define __builtin_amdgcn_sbfe clinic_signed_field
#define __builtin_amdgcn_sdot4 clinic_signed_dot4
#define __builtin_amdgcn_sinf clinic_sine
#define __builtin_amdgcn_sqrtf clinic_root
#define __builtin_amdgcn_ubfe clinic_unsigned_field
#define __builtin_amdgcn_udot4 clinic_unsigned_dot4
