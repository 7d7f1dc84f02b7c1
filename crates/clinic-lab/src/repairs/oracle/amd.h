// AMD's media functions, a bit or a byte at a time.

static uint byte_of(uint word, int place) { return word >> 8 * place & 255; }
static uint distance_of(uint a, uint b) { return a > b ? a - b : b - a; }

static uint amd_bitalign(uint high, uint low, uint shift) { return ((ulong)high << 32 | low) >> shift % 32; }
static uint amd_bytealign(uint high, uint low, uint shift) { return amd_bitalign(high, low, shift % 4 * 8); }
static uint amd_bfm(uint width, uint offset) { return ((1ul << width % 32) - 1) << offset % 32; }

static uint unsigned_bfe(uint word, uint offset, uint width) { return (word & amd_bfm(width, offset)) >> offset % 32; }
static int signed_bfe(int word, uint offset, uint width) {
    long span = 1l << width % 32, field = (long)word >> offset % 32 & (span - 1);
    return span > 1 && field >= span / 2 ? field - span : field;
}
#define amd_bfe(word, ...) _Generic((word), int: signed_bfe, uint: unsigned_bfe)(word, __VA_ARGS__)

static uint amd_lerp(uint a, uint b, uint c) {
    uint means = 0;
    for (int n = 0; n < 4; n++) means |= (byte_of(a, n) + byte_of(b, n) + byte_of(c, n) % 2) / 2 << 8 * n;
    return means;
}

static uint amd_sad(uint a, uint b, uint sum) {
    for (int n = 0; n < 4; n++) sum += distance_of(byte_of(a, n), byte_of(b, n));
    return sum;
}

static uint amd_msad(uint a, uint b, uint sum) {
    for (int n = 0; n < 4; n++) sum += byte_of(b, n) ? distance_of(byte_of(a, n), byte_of(b, n)) : 0;
    return sum;
}

static uint amd_sadhi(uint a, uint b, uint sum) { return sum + (amd_sad(a, b, 0) << 16); }
static uint amd_sadd(uint a, uint b, uint sum) { return sum + distance_of(a, b); }
static uint amd_sadw(uint a, uint b, uint sum) {
    return sum + distance_of(a % 65536, b % 65536) + distance_of(a / 65536, b / 65536);
}

#define amd_unpack0(word) ((float)byte_of(word, 0))
#define amd_unpack1(word) ((float)byte_of(word, 1))
#define amd_unpack2(word) ((float)byte_of(word, 2))
#define amd_unpack3(word) ((float)byte_of(word, 3))

#define amd_min3(a, b, c) min(min(a, b), c)
#define amd_max3(a, b, c) max(max(a, b), c)
#define amd_median3(a, b, c) max(min(a, b), min(max(a, b), c))

static uint packed_byte(float value) { return rintf(fminf(fmaxf(value, 0), 255)); }
static uint amd_pack(float x, float y, float z, float w) {
    return packed_byte(x) | packed_byte(y) << 8 | packed_byte(z) << 16 | packed_byte(w) << 24;
}
