// cl_amd_media_ops and cl_amd_media_ops2, as AMD's hardware computes them.
// docs/amd.md lists where that differs from the text of the extensions.

// Defines the vector forms of a scalar function. `parameters(n)` declares those of the form with
// n components, and `arguments(part)` picks a part of each.
#define CLINIC_VECTORS(R, name, parameters, arguments, A, B)                                      \
    CLINIC_FUNCTION R##2 name parameters(A##2, B##2) { return (R##2)(name arguments(x), name arguments(y)); }     \
    CLINIC_FUNCTION R##3 name parameters(A##3, B##3) { return (R##3)(name arguments(xy), name arguments(z)); }    \
    CLINIC_FUNCTION R##4 name parameters(A##4, B##4) { return (R##4)(name arguments(lo), name arguments(hi)); }   \
    CLINIC_FUNCTION R##8 name parameters(A##8, B##8) { return (R##8)(name arguments(lo), name arguments(hi)); }   \
    CLINIC_FUNCTION R##16 name parameters(A##16, B##16) { return (R##16)(name arguments(lo), name arguments(hi)); }
#define CLINIC_A(A, B) (A a)
#define CLINIC_AB(A, B) (A a, B b)
#define CLINIC_ABA(A, B) (A a, B b, A c)
#define CLINIC_ABB(A, B) (A a, B b, B c)
#define CLINIC_ONE(part) (a.part)
#define CLINIC_TWO(part) (a.part, b.part)
#define CLINIC_THREE(part) (a.part, b.part, c.part)
#define CLINIC_TERNARY_VECTORS(T, name) CLINIC_VECTORS(T, name, CLINIC_ABB, CLINIC_THREE, T, T)

// The distance of two unsigned fields.
CLINIC_FUNCTION uint clinic_distance(uint a, uint b, uint shift, uint mask)
{
    uint x = a >> shift & mask, y = b >> shift & mask;
    return x > y ? x - y : y - x;
}

// c, plus the distances of the four bytes.
CLINIC_FUNCTION uint clinic_sad(uint a, uint b, uint c)
{
#ifdef CLINIC_PTX
    CLINIC_RETURN_PTX("vabsdiff4.u32.u32.u32.add", a, b, c);
#else
    return c + clinic_distance(a, b, 0, 255) + clinic_distance(a, b, 8, 255)
             + clinic_distance(a, b, 16, 255) + clinic_distance(a, b, 24, 255);
#endif
}

// The same, without the bytes where b is 0. Clearing those in a makes their distance 0.
CLINIC_FUNCTION uint clinic_masked_sad(uint a, uint b, uint c)
{
    uint nonzero = (((b & 0x7f7f7f7fu) + 0x7f7f7f7fu) | b) & 0x80808080u;
    return clinic_sad(a & (nonzero >> 7) * 255, b, c);
}

// Lane i of the result sums bytes i to i + 3 of a. No lane carries into the next.
#define CLINIC_QUAD_LANE(sad, i) ((ulong)(sad((uint)(a >> 8 * i), b, (uint)(c >> 16 * i)) & 0xffff) << 16 * i)
#define CLINIC_QUAD(name, sad)                                          \
    CLINIC_FUNCTION ulong name(ulong a, uint b, ulong c)                \
    {                                                                   \
        return CLINIC_QUAD_LANE(sad, 0) | CLINIC_QUAD_LANE(sad, 1)      \
             | CLINIC_QUAD_LANE(sad, 2) | CLINIC_QUAD_LANE(sad, 3);     \
    }                                                                   \
    CLINIC_VECTORS(ulong, name, CLINIC_ABA, CLINIC_THREE, ulong, uint)

#define CLINIC_UNPACK(name, shift)                                         \
    CLINIC_FUNCTION float name(uint a) { return (float)(a >> shift & 255); } \
    CLINIC_VECTORS(float, name, CLINIC_A, CLINIC_ONE, uint, uint)

// A function of three integers or floats, given as an expression for each.
#define CLINIC_OF_THREE(name, integers, floats)                              \
    CLINIC_FUNCTION int name(int a, int b, int c) { return integers; }       \
    CLINIC_FUNCTION uint name(uint a, uint b, uint c) { return integers; }   \
    CLINIC_FUNCTION float name(float a, float b, float c) { return floats; } \
    CLINIC_TERNARY_VECTORS(int, name)                                        \
    CLINIC_TERNARY_VECTORS(uint, name)                                       \
    CLINIC_TERNARY_VECTORS(float, name)

// `fmax` turns a NaN into 0, which not every driver's saturating conversion does.
CLINIC_FUNCTION uint clinic_amd_pack(float4 a)
{
    uint4 bytes = convert_uint4_rte(fmin(fmax(a, 0.0f), 255.0f));
    return bytes.x | bytes.y << 8 | bytes.z << 16 | bytes.w << 24;
}

CLINIC_UNPACK(clinic_amd_unpack0, 0)

CLINIC_UNPACK(clinic_amd_unpack1, 8)

CLINIC_UNPACK(clinic_amd_unpack2, 16)

CLINIC_UNPACK(clinic_amd_unpack3, 24)

CLINIC_FUNCTION uint clinic_amd_bitalign(uint high, uint low, uint shift)
{
#ifdef CLINIC_PTX
    CLINIC_RETURN_PTX("shf.r.wrap.b32", low, high, shift);
#else
    return (uint)(((ulong)high << 32 | low) >> (shift & 31));
#endif
}
CLINIC_TERNARY_VECTORS(uint, clinic_amd_bitalign)

CLINIC_FUNCTION uint clinic_amd_bytealign(uint high, uint low, uint shift)
{
#ifdef CLINIC_PTX
    CLINIC_RETURN_PTX("prmt.b32.f4e", low, high, shift);
#else
    return (uint)(((ulong)high << 32 | low) >> 8 * (shift & 3));
#endif
}
CLINIC_TERNARY_VECTORS(uint, clinic_amd_bytealign)

// Halves the bits that differ, so that no byte overflows; c rounds up the odd sums.
CLINIC_FUNCTION uint clinic_amd_lerp(uint a, uint b, uint c)
{
    uint differing = a ^ b;
    return (a & b) + (differing >> 1 & 0x7f7f7f7fu) + (differing & c & 0x01010101u);
}
CLINIC_TERNARY_VECTORS(uint, clinic_amd_lerp)

CLINIC_FUNCTION uint clinic_amd_sad(uint a, uint b, uint c) { return clinic_sad(a, b, c); }
CLINIC_TERNARY_VECTORS(uint, clinic_amd_sad)

CLINIC_FUNCTION uint clinic_amd_sadhi(uint a, uint b, uint c) { return c + (clinic_sad(a, b, 0) << 16); }
CLINIC_TERNARY_VECTORS(uint, clinic_amd_sadhi)

CLINIC_FUNCTION uint clinic_amd_sad4(uint4 a, uint4 b, uint c)
{
    return clinic_sad(a.w, b.w, clinic_sad(a.z, b.z, clinic_sad(a.y, b.y, clinic_sad(a.x, b.x, c))));
}

CLINIC_FUNCTION uint clinic_amd_msad(uint a, uint b, uint c) { return clinic_masked_sad(a, b, c); }
CLINIC_TERNARY_VECTORS(uint, clinic_amd_msad)

CLINIC_QUAD(clinic_amd_qsad, clinic_sad)

CLINIC_QUAD(clinic_amd_mqsad, clinic_masked_sad)

CLINIC_FUNCTION uint clinic_amd_sadw(uint a, uint b, uint c)
{
    return c + clinic_distance(a, b, 0, 0xffff) + clinic_distance(a, b, 16, 0xffff);
}
CLINIC_TERNARY_VECTORS(uint, clinic_amd_sadw)

CLINIC_FUNCTION uint clinic_amd_sadd(uint a, uint b, uint c)
{
#ifdef CLINIC_PTX
    CLINIC_RETURN_PTX("sad.u32", a, b, c);
#else
    return c + clinic_distance(a, b, 0, 0xffffffffu);
#endif
}
CLINIC_TERNARY_VECTORS(uint, clinic_amd_sadd)

CLINIC_FUNCTION uint clinic_amd_bfm(uint width, uint offset)
{
    return ((1u << (width & 31)) - 1) << (offset & 31);
}
CLINIC_VECTORS(uint, clinic_amd_bfm, CLINIC_AB, CLINIC_TWO, uint, uint)

CLINIC_FUNCTION uint clinic_amd_bfe(uint a, uint offset, uint width)
{
#ifdef CLINIC_PTX
    // Faster for a constant byte, the common use, though slower for a field that varies.
    CLINIC_RETURN_PTX("bfe.u32", a, offset & 31, width & 31);
#else
    return a >> (offset & 31) & ((1u << (width & 31)) - 1);
#endif
}
// The arithmetic shift brings in the sign for a field that runs past bit 31.
CLINIC_FUNCTION int clinic_amd_bfe(int a, uint offset, uint width)
{
    uint spare = -width & 31;
    return spare == 0 ? 0 : (int)((uint)(a >> (offset & 31)) << spare) >> spare;
}
CLINIC_TERNARY_VECTORS(uint, clinic_amd_bfe)
CLINIC_VECTORS(int, clinic_amd_bfe, CLINIC_ABB, CLINIC_THREE, int, uint)

CLINIC_OF_THREE(clinic_amd_min3, min(min(a, b), c), fmin(fmin(a, b), c))

CLINIC_OF_THREE(clinic_amd_max3, max(max(a, b), c), fmax(fmax(a, b), c))

// With a NaN among its operands, the hardware gives their minimum.
CLINIC_OF_THREE(clinic_amd_median3,
                max(min(a, b), min(max(a, b), c)),
                isunordered(a, b) || isnan(c) ? fmin(fmin(a, b), c) : fmax(fmin(a, b), fmin(fmax(a, b), c)))
