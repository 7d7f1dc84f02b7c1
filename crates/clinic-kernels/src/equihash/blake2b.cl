// The BLAKE2b digests that Equihash starts from: of a 140-byte header and a 32-bit number.

#include "tables.cl"

// A header, in little-endian words. `absorb_headers` replaces the first eight by the state after
// the first block, which is the same for every number.
#define HEADER_WORDS 18

__constant ulong BLAKE2B_IV[8] = {
    0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
    0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179,
};

// Spelt out, since Mesa unrolls no loop of this size, and would then keep `v` in memory.
#define HALF_G(a, b, c, d, word, left_d, left_b)                    \
    v[a] += v[b] + block[word], v[d] = rotate(v[d] ^ v[a], left_d), \
    v[c] += v[d], v[b] = rotate(v[b] ^ v[c], left_b)
#define G(a, b, c, d, words) \
    HALF_G(a, b, c, d, (words) >> 4 & 15, 32ul, 40ul), HALF_G(a, b, c, d, (words) & 15, 48ul, 1ul)
// G on four columns, then on four diagonals. `order` has a hex digit for each of the block's words.
#define BLAKE2B_ROUND(order)                                    \
    G(0, 4, 8, 12, order >> 56), G(1, 5, 9, 13, order >> 48),   \
    G(2, 6, 10, 14, order >> 40), G(3, 7, 11, 15, order >> 32), \
    G(0, 5, 10, 15, order >> 24), G(1, 6, 11, 12, order >> 16), \
    G(2, 7, 8, 13, order >> 8), G(3, 4, 9, 14, order)

INLINE void blake2b_compress(ulong *state, const ulong *block, ulong bytes_so_far, bool is_last)
{
    ulong v[16];
    #pragma unroll
    for (int i = 0; i < 8; i++) {
        v[i] = state[i];
        v[8 + i] = BLAKE2B_IV[i];
    }
    v[12] ^= bytes_so_far;
    v[14] ^= is_last ? ULONG_MAX : 0;
    BLAKE2B_ROUND(0x0123456789abcdeful);
    BLAKE2B_ROUND(0xea489fd61c02b753ul);
    BLAKE2B_ROUND(0xb8c052fdae367194ul);
    BLAKE2B_ROUND(0x7931dcbe265a40f8ul);
    BLAKE2B_ROUND(0x905724afe1bc683dul);
    BLAKE2B_ROUND(0x2c6a0b834d75fe19ul);
    BLAKE2B_ROUND(0xc51fed4a0763928bul);
    BLAKE2B_ROUND(0xdb7ec13950f4862aul);
    BLAKE2B_ROUND(0x6fe9b308c2d714a5ul);
    BLAKE2B_ROUND(0xa2847615fb9e3cd0ul);
    BLAKE2B_ROUND(0x0123456789abcdeful);
    BLAKE2B_ROUND(0xea489fd61c02b753ul);
    #pragma unroll
    for (int i = 0; i < 8; i++)
        state[i] ^= v[i] ^ v[8 + i];
}

__kernel void absorb_headers(__global ulong *headers)
{
    __global ulong *header = headers + get_global_id(0) * HEADER_WORDS;
    // A digest of 50 bytes, personalised with "ZcashPoW", 200 and 9.
    ulong state[8] = {0x01010032, [6] = 0x576f50687361635a, 200 | 9ul << 32}, block[16];
    for (int i = 0; i < 8; i++)
        state[i] ^= BLAKE2B_IV[i];
    for (int i = 0; i < 16; i++)
        block[i] = header[i];
    blake2b_compress(state, block, 128, false);
    for (int i = 0; i < 8; i++)
        header[i] = state[i];
}

INLINE void blake2b_digest(ulong *digest, __global const ulong *header, uint number)
{
    ulong block[16] = {header[16], header[17] | (ulong)number << 32};
    #pragma unroll
    for (int i = 0; i < 8; i++)
        digest[i] = header[i];
    blake2b_compress(digest, block, 144, true);
}

// The big-endian number in the four bytes before `end`. Those before the first byte hold anything.
INLINE uint digest_word(const ulong *digest, int end)
{
    uint number = 0;
    #pragma unroll
    for (int i = 0; i < 4; i++) {
        int byte = end + i < 4 ? 0 : end + i - 4;
        number = number << 8 | (uchar)(digest[byte / 8] >> byte % 8 * 8);
    }
    return number;
}
