// cl_khr_integer_dot_product. A product of two vectors of bytes is unsigned only if both are.

#define CLINIC_BYTE_DOT(R, A, B) \
    CLINIC_FUNCTION R clinic_byte_dot(A a, B b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
CLINIC_BYTE_DOT(uint, uchar4, uchar4) CLINIC_BYTE_DOT(int, char4, char4)
CLINIC_BYTE_DOT(int, uchar4, char4) CLINIC_BYTE_DOT(int, char4, uchar4)

// A macro leads every call of `dot` here, so the device's own forms must be here too.
#define CLINIC_DOT(R, A, B, with) CLINIC_FUNCTION R clinic_any_dot(A a, B b) { return with(a, b); }
#define CLINIC_OWN_DOTS(T) \
    CLINIC_DOT(T, T, T, dot) CLINIC_DOT(T, T##2, T##2, dot) CLINIC_DOT(T, T##3, T##3, dot) CLINIC_DOT(T, T##4, T##4, dot)
CLINIC_DOT(uint, uchar4, uchar4, clinic_byte_dot) CLINIC_DOT(int, char4, char4, clinic_byte_dot)
CLINIC_DOT(int, uchar4, char4, clinic_byte_dot) CLINIC_DOT(int, char4, uchar4, clinic_byte_dot)
CLINIC_OWN_DOTS(float)
#ifdef cl_khr_fp64
#if __OPENCL_C_VERSION__ < 120
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
CLINIC_OWN_DOTS(double)
#endif
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
CLINIC_OWN_DOTS(half)
#endif

#define CLINIC_SATURATED_DOT(R, A, B) \
    CLINIC_FUNCTION R clinic_dot_acc_sat(A a, B b, R c) { return clinic_saturated_sum(clinic_byte_dot(a, b), c); }
CLINIC_SATURATED_DOT(uint, uchar4, uchar4) CLINIC_SATURATED_DOT(int, char4, char4)
CLINIC_SATURATED_DOT(int, uchar4, char4) CLINIC_SATURATED_DOT(int, char4, uchar4)

CLINIC_FUNCTION uint clinic_dot_4x8packed_uu_uint(uint a, uint b) { return clinic_byte_dot(as_uchar4(a), as_uchar4(b)); }

CLINIC_FUNCTION uint clinic_dot_acc_sat_4x8packed_uu_uint(uint a, uint b, uint c)
{
    return clinic_saturated_sum(clinic_byte_dot(as_uchar4(a), as_uchar4(b)), c);
}

CLINIC_FUNCTION int clinic_dot_4x8packed_ss_int(uint a, uint b) { return clinic_byte_dot(as_char4(a), as_char4(b)); }

CLINIC_FUNCTION int clinic_dot_acc_sat_4x8packed_ss_int(uint a, uint b, int c)
{
    return clinic_saturated_sum(clinic_byte_dot(as_char4(a), as_char4(b)), c);
}

CLINIC_FUNCTION int clinic_dot_4x8packed_us_int(uint a, uint b) { return clinic_byte_dot(as_uchar4(a), as_char4(b)); }

CLINIC_FUNCTION int clinic_dot_acc_sat_4x8packed_us_int(uint a, uint b, int c)
{
    return clinic_saturated_sum(clinic_byte_dot(as_uchar4(a), as_char4(b)), c);
}

CLINIC_FUNCTION int clinic_dot_4x8packed_su_int(uint a, uint b) { return clinic_byte_dot(as_char4(a), as_uchar4(b)); }

CLINIC_FUNCTION int clinic_dot_acc_sat_4x8packed_su_int(uint a, uint b, int c)
{
    return clinic_saturated_sum(clinic_byte_dot(as_char4(a), as_uchar4(b)), c);
}

#define dot clinic_any_dot
