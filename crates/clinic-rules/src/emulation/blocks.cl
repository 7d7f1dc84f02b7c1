// Intel's block reads and writes. In a buffer, component n of a lane's value lies n whole sub-groups
// into the block; in an image, n rows down.
//
// A block of an image is raw bytes, but standard functions give only converted channels. So the bytes
// are made anew from those, by the format that the image reports.

#ifdef __IMAGE_SUPPORT__
typedef struct {
    int type, order;
    // The bits of a channel, and the bytes of a texel.
    int bits, bytes;
    bool is_signed, is_integer;
} clinic_format;
CLINIC_FUNCTION clinic_format clinic_format_of(int type, int order)
{
    bool has_8 = type == CLK_UNORM_INT8 || type == CLK_SNORM_INT8 || type == CLK_UNSIGNED_INT8 || type == CLK_SIGNED_INT8;
    bool has_32 = type == CLK_FLOAT || type == CLK_UNSIGNED_INT32 || type == CLK_SIGNED_INT32;
    bool is_int = type == CLK_SIGNED_INT8 || type == CLK_SIGNED_INT16 || type == CLK_SIGNED_INT32;
    bool is_uint = type == CLK_UNSIGNED_INT8 || type == CLK_UNSIGNED_INT16 || type == CLK_UNSIGNED_INT32;
    bool is_single = order == CLK_R || order == CLK_A || order == CLK_INTENSITY || order == CLK_LUMINANCE;
    int bits = has_8 ? 8 : has_32 ? 32 : 16, channels = is_single ? 1 : order == CLK_RG || order == CLK_RA ? 2 : 4;
    clinic_format format = {type, order, bits, channels * bits / 8, is_int || type == CLK_SNORM_INT8 || type == CLK_SNORM_INT16, is_int || is_uint};
    return format;
}
// The bit of a texel at which each of red, green, blue and alpha begins, which may lie past its end.
CLINIC_FUNCTION int4 clinic_channel_places(clinic_format format)
{
    int order = format.order;
    int4 places = order == CLK_A ? (int4)(1, 2, 3, 0) : order == CLK_RA ? (int4)(0, 2, 3, 1) : (int4)(0, 1, 2, 3);
    return format.bits * (order == CLK_BGRA ? places.zyxw : order == CLK_ARGB ? places.yzwx : places);
}
// What a normalized channel holds for 1.
CLINIC_FUNCTION float clinic_full_scale(clinic_format format) { return (1u << (format.bits - format.is_signed)) - 1; }
CLINIC_FUNCTION uint4 clinic_stored(float4 colour, clinic_format format)
{
    if (format.type == CLK_FLOAT)
        return as_uint4(colour);
    if (format.type != CLK_HALF_FLOAT)
        return as_uint4(convert_int4_rte(colour * clinic_full_scale(format)));
    ushort4 halves;
    vstore_half4(colour, 0, (half *)&halves);
    return convert_uint4(halves);
}
CLINIC_FUNCTION float4 clinic_colour(int4 stored, clinic_format format)
{
    if (format.type == CLK_FLOAT)
        return as_float4(stored);
    if (format.type != CLK_HALF_FLOAT)
        return convert_float4(stored) / clinic_full_scale(format);
    ushort4 halves = convert_ushort4(stored);
    return vload_half4(0, (const half *)&halves);
}
#define CLINIC_FORMAT(image) clinic_format_of(get_image_channel_data_type(image), get_image_channel_order(image))
// Four aligned bytes of a row. Beyond an edge, the four at that edge repeat.
#define CLINIC_IMAGE_WORD_READS(access)                                                                        \
    CLINIC_FUNCTION uint clinic_image_word(access image2d_t image, int index, int row)                         \
    {                                                                                                          \
        clinic_format format = CLINIC_FORMAT(image);                                                           \
        int2 last = get_image_dim(image) - 1;                                                                  \
        int first = 4 * clamp(index, 0, ((last.x + 1) * format.bytes - 1) / 4);                                \
        uint4 parts = 0;                                                                                       \
        for (int texel = first / format.bytes; texel * format.bytes < first + 4; texel++) {                    \
            int2 at = clamp((int2)(texel, row), (int2)0, last);                                                \
            uint4 stored = !format.is_integer ? clinic_stored(read_imagef(image, at), format)                  \
                           : format.is_signed ? as_uint4(read_imagei(image, at)) : read_imageui(image, at);    \
            int4 places = clinic_channel_places(format), shifts = places + 8 * (texel * format.bytes - first); \
            stored = (stored & ~0u >> (32 - format.bits)) << as_uint4(shifts);                                 \
            parts |= stored & as_uint4(places < 8 * format.bytes && shifts >= 0 && shifts < 32);               \
        }                                                                                                      \
        return parts.x | parts.y | parts.z | parts.w;                                                          \
    }                                                                                                          \
    CLINIC_FUNCTION uint clinic_image_bytes(access image2d_t image, int first, int row, int count)             \
    {                                                                                                          \
        uint low = clinic_image_word(image, first >> 2, row);                                                  \
        uint high = (first & 3) + count > 4 ? clinic_image_word(image, (first >> 2) + 1, row) : 0;             \
        return upsample(high, low) >> 8 * (first & 3);                                                         \
    }
// What lies beyond an edge is dropped.
#define CLINIC_IMAGE_WORD_WRITES(access)                                                                                      \
    CLINIC_FUNCTION void clinic_set_image_word(access image2d_t image, int first, int row, uint word)                         \
    {                                                                                                                         \
        clinic_format format = CLINIC_FORMAT(image);                                                                          \
        for (int done = 0; done < 4; done += format.bytes) {                                                                  \
            int2 at = (int2)((first + done) / format.bytes, row);                                                             \
            if (first < 0 || row < 0 || any(at >= get_image_dim(image)))                                                      \
                return;                                                                                                       \
            uint4 topmost = (uint4)word >> as_uint4(clinic_channel_places(format) + 8 * done) << (32 - format.bits);          \
            int4 stored = format.is_signed ? as_int4(topmost) >> (32 - format.bits) : as_int4(topmost >> (32 - format.bits)); \
            if (!format.is_integer)                                                                                           \
                write_imagef(image, at, clinic_colour(stored, format));                                                       \
            else if (format.is_signed)                                                                                        \
                write_imagei(image, at, stored);                                                                              \
            else                                                                                                              \
                write_imageui(image, at, as_uint4(stored));                                                                   \
        }                                                                                                                     \
    }
#if __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_read_write_images)
#define CLINIC_IF_READ_WRITE(definitions) definitions
#else
#define CLINIC_IF_READ_WRITE(definitions)
#endif
#endif

#if defined(__IMAGE_SUPPORT__) && __OPENCL_C_VERSION__ >= 120
CLINIC_IMAGE_WORD_READS(__read_only) CLINIC_IF_READ_WRITE(CLINIC_IMAGE_WORD_READS(__read_write))
#define CLINIC_IMAGE_READ(T, access)                                                     \
    CLINIC_FUNCTION T clinic_read_block_##T(uint width, access image2d_t image, int2 at) \
    {                                                                                    \
        int size = sizeof(T), first = at.x + size * (int)clinic_lane(width);             \
        uint high = size == 8 ? clinic_image_bytes(image, first + 4, at.y, 4) : 0;       \
        return upsample(high, clinic_image_bytes(image, first, at.y, min(size, 4)));     \
    }
#define CLINIC_IMAGE_READ_HALVES(T, n, m, access)                                                                                 \
    CLINIC_FUNCTION T##n clinic_read_block_##T##n(uint width, access image2d_t image, int2 at)                                    \
    {                                                                                                                             \
        return (T##n)(clinic_read_block_##T##m(width, image, at), clinic_read_block_##T##m(width, image, at + (int2)(0, n / 2))); \
    }
#define CLINIC_IMAGE_READS_WITH(T, access)                                                                          \
    CLINIC_IMAGE_READ(T, access) CLINIC_IMAGE_READ_HALVES(T, 2, , access) CLINIC_IMAGE_READ_HALVES(T, 4, 2, access) \
    CLINIC_IMAGE_READ_HALVES(T, 8, 4, access) CLINIC_IMAGE_READ_HALVES(T, 16, 8, access)
#define CLINIC_IMAGE_READS(T) CLINIC_IMAGE_READS_WITH(T, __read_only) CLINIC_IF_READ_WRITE(CLINIC_IMAGE_READS_WITH(T, __read_write))
#else
#define CLINIC_IMAGE_READS(T)
#endif
#define CLINIC_BUFFER_READ_HALVES(T, n, m)                                                            \
    CLINIC_FUNCTION T##n clinic_read_block_##T##n(uint width, const __global T *block)                \
    {                                                                                                 \
        const __global T *rest = block + n / 2 * clinic_most_lanes(width);                            \
        return (T##n)(clinic_read_block_##T##m(width, block), clinic_read_block_##T##m(width, rest)); \
    }
#define CLINIC_BLOCK_READS(T)                                                                                          \
    CLINIC_FUNCTION T clinic_read_block_##T(uint width, const __global T *block) { return block[clinic_lane(width)]; } \
    CLINIC_BUFFER_READ_HALVES(T, 2, ) CLINIC_BUFFER_READ_HALVES(T, 4, 2) CLINIC_BUFFER_READ_HALVES(T, 8, 4)            \
    CLINIC_BUFFER_READ_HALVES(T, 16, 8) CLINIC_IMAGE_READS(T)
CLINIC_BLOCK_READS(uchar) CLINIC_BLOCK_READS(ushort) CLINIC_BLOCK_READS(uint) CLINIC_BLOCK_READS(ulong)
#define CLINIC_READ_BLOCK(T, operands...) clinic_read_block_##T(CLINIC_WIDTH, operands)

#ifdef __IMAGE_SUPPORT__
CLINIC_IMAGE_WORD_WRITES(__write_only) CLINIC_IF_READ_WRITE(CLINIC_IMAGE_WORD_WRITES(__read_write))
// Lanes with narrow values share a texel, so the first of them writes for all.
#define CLINIC_IMAGE_WRITE(T, access)                                                                           \
    CLINIC_FUNCTION void clinic_write_image_block(access image2d_t image, int2 at, T value, clinic_peers peers) \
    {                                                                                                           \
        int size = sizeof(T), offset = size * (int)clinic_lane(peers.width);                                    \
        uint word = value;                                                                                      \
        if (size == 1)                                                                                          \
            word |= clinic_from_flipped_lane(word, 1, peers) << 8;                                              \
        if (size <= 2)                                                                                          \
            word |= clinic_from_flipped_lane(word, 2 / size, peers) << 16;                                      \
        if (peers.is_active && offset % 4 == 0)                                                                 \
            clinic_set_image_word(image, at.x + offset, at.y, word);                                            \
        if (peers.is_active && size == 8)                                                                       \
            clinic_set_image_word(image, at.x + offset + 4, at.y, (ulong)value >> 32);                          \
    }
#define CLINIC_IMAGE_WRITE_HALVES(T, n, access)                                                                    \
    CLINIC_FUNCTION void clinic_write_image_block(access image2d_t image, int2 at, T##n value, clinic_peers peers) \
    {                                                                                                              \
        clinic_write_image_block(image, at, value.lo, peers);                                                      \
        clinic_write_image_block(image, at + (int2)(0, n / 2), value.hi, peers);                                   \
    }
#define CLINIC_IMAGE_WRITES_WITH(T, access)                                                                       \
    CLINIC_IMAGE_WRITE(T, access) CLINIC_IMAGE_WRITE_HALVES(T, 2, access) CLINIC_IMAGE_WRITE_HALVES(T, 4, access) \
    CLINIC_IMAGE_WRITE_HALVES(T, 8, access) CLINIC_IMAGE_WRITE_HALVES(T, 16, access)
#define CLINIC_IMAGE_WRITES(T) CLINIC_IMAGE_WRITES_WITH(T, __write_only) CLINIC_IF_READ_WRITE(CLINIC_IMAGE_WRITES_WITH(T, __read_write))
#else
#define CLINIC_IMAGE_WRITES(T)
#endif
#define CLINIC_BUFFER_WRITE_HALVES(T, n)                                               \
    CLINIC_FUNCTION void clinic_write_block(uint width, __global T *block, T##n value) \
    {                                                                                  \
        clinic_write_block(width, block, value.lo);                                    \
        clinic_write_block(width, block + n / 2 * clinic_most_lanes(width), value.hi); \
    }
#define CLINIC_BLOCK_WRITES(T)                                                                                             \
    CLINIC_FUNCTION void clinic_write_block(uint width, __global T *block, T value) { block[clinic_lane(width)] = value; } \
    CLINIC_BUFFER_WRITE_HALVES(T, 2) CLINIC_BUFFER_WRITE_HALVES(T, 4) CLINIC_BUFFER_WRITE_HALVES(T, 8)                     \
    CLINIC_BUFFER_WRITE_HALVES(T, 16) CLINIC_IMAGE_WRITES(T)
CLINIC_BLOCK_WRITES(uchar) CLINIC_BLOCK_WRITES(ushort) CLINIC_BLOCK_WRITES(uint) CLINIC_BLOCK_WRITES(ulong)
// Only a write to an image has peers, so the number of operands chooses a macro.
#define CLINIC_TO_BUFFER(T, block, value) clinic_write_block(CLINIC_WIDTH, block, (T)(value))
#define CLINIC_TO_IMAGE(T, image, at, value) clinic_write_image_block(image, at, (T)(value), CLINIC_PEERS)
#define CLINIC_FOURTH(first, second, third, fourth, rest...) fourth
#define CLINIC_WRITE_BLOCK(T, operands...) CLINIC_FOURTH(operands, CLINIC_TO_IMAGE, CLINIC_TO_BUFFER, 0)(T, operands)

#define intel_sub_group_block_read(operands...) CLINIC_READ_BLOCK(uint, operands)
#define intel_sub_group_block_read2(operands...) CLINIC_READ_BLOCK(uint2, operands)
#define intel_sub_group_block_read4(operands...) CLINIC_READ_BLOCK(uint4, operands)
#define intel_sub_group_block_read8(operands...) CLINIC_READ_BLOCK(uint8, operands)
#define intel_sub_group_block_read_uc(operands...) CLINIC_READ_BLOCK(uchar, operands)
#define intel_sub_group_block_read_uc2(operands...) CLINIC_READ_BLOCK(uchar2, operands)
#define intel_sub_group_block_read_uc4(operands...) CLINIC_READ_BLOCK(uchar4, operands)
#define intel_sub_group_block_read_uc8(operands...) CLINIC_READ_BLOCK(uchar8, operands)
#define intel_sub_group_block_read_uc16(operands...) CLINIC_READ_BLOCK(uchar16, operands)
#define intel_sub_group_block_read_ui(operands...) CLINIC_READ_BLOCK(uint, operands)
#define intel_sub_group_block_read_ui2(operands...) CLINIC_READ_BLOCK(uint2, operands)
#define intel_sub_group_block_read_ui4(operands...) CLINIC_READ_BLOCK(uint4, operands)
#define intel_sub_group_block_read_ui8(operands...) CLINIC_READ_BLOCK(uint8, operands)
#define intel_sub_group_block_read_ul(operands...) CLINIC_READ_BLOCK(ulong, operands)
#define intel_sub_group_block_read_ul2(operands...) CLINIC_READ_BLOCK(ulong2, operands)
#define intel_sub_group_block_read_ul4(operands...) CLINIC_READ_BLOCK(ulong4, operands)
#define intel_sub_group_block_read_ul8(operands...) CLINIC_READ_BLOCK(ulong8, operands)
#define intel_sub_group_block_read_us(operands...) CLINIC_READ_BLOCK(ushort, operands)
#define intel_sub_group_block_read_us2(operands...) CLINIC_READ_BLOCK(ushort2, operands)
#define intel_sub_group_block_read_us4(operands...) CLINIC_READ_BLOCK(ushort4, operands)
#define intel_sub_group_block_read_us8(operands...) CLINIC_READ_BLOCK(ushort8, operands)
#define intel_sub_group_block_write(operands...) CLINIC_WRITE_BLOCK(uint, operands)
#define intel_sub_group_block_write2(operands...) CLINIC_WRITE_BLOCK(uint2, operands)
#define intel_sub_group_block_write4(operands...) CLINIC_WRITE_BLOCK(uint4, operands)
#define intel_sub_group_block_write8(operands...) CLINIC_WRITE_BLOCK(uint8, operands)
#define intel_sub_group_block_write_uc(operands...) CLINIC_WRITE_BLOCK(uchar, operands)
#define intel_sub_group_block_write_uc2(operands...) CLINIC_WRITE_BLOCK(uchar2, operands)
#define intel_sub_group_block_write_uc4(operands...) CLINIC_WRITE_BLOCK(uchar4, operands)
#define intel_sub_group_block_write_uc8(operands...) CLINIC_WRITE_BLOCK(uchar8, operands)
#define intel_sub_group_block_write_uc16(operands...) CLINIC_WRITE_BLOCK(uchar16, operands)
#define intel_sub_group_block_write_ui(operands...) CLINIC_WRITE_BLOCK(uint, operands)
#define intel_sub_group_block_write_ui2(operands...) CLINIC_WRITE_BLOCK(uint2, operands)
#define intel_sub_group_block_write_ui4(operands...) CLINIC_WRITE_BLOCK(uint4, operands)
#define intel_sub_group_block_write_ui8(operands...) CLINIC_WRITE_BLOCK(uint8, operands)
#define intel_sub_group_block_write_ul(operands...) CLINIC_WRITE_BLOCK(ulong, operands)
#define intel_sub_group_block_write_ul2(operands...) CLINIC_WRITE_BLOCK(ulong2, operands)
#define intel_sub_group_block_write_ul4(operands...) CLINIC_WRITE_BLOCK(ulong4, operands)
#define intel_sub_group_block_write_ul8(operands...) CLINIC_WRITE_BLOCK(ulong8, operands)
#define intel_sub_group_block_write_us(operands...) CLINIC_WRITE_BLOCK(ushort, operands)
#define intel_sub_group_block_write_us2(operands...) CLINIC_WRITE_BLOCK(ushort2, operands)
#define intel_sub_group_block_write_us4(operands...) CLINIC_WRITE_BLOCK(ushort4, operands)
#define intel_sub_group_block_write_us8(operands...) CLINIC_WRITE_BLOCK(ushort8, operands)
