// The BLAKE2b digests that Equihash starts from: of a 140-byte header and a 32-bit number.

#include "tables.cl"

// A header, in little-endian words. `absorb_headers` replaces the first eight by the state after
// the first block, which is the same for every number.
#define HEADER_WORDS 18

__constant ulong BLAKE2B_IV[8] = {
    0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
    0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179,
};

// `order` is the order of the block's words, one hex digit a word.
INLINE void blake2b_round(ulong *v, const ulong *block, ulong order)
{
    // Each half of G on four columns, then on four diagonals.
    #pragma unroll
    for (int i = 0; i < 16; i++) {
        int a = i / 2 % 4, slant = i / 8;
        int b = 4 + (a + slant) % 4, c = 8 + (a + 2 * slant) % 4, d = 12 + (a + 3 * slant) % 4;
        v[a] += v[b] + block[order >> 4 * (15 - i) & 15];
        v[d] = rotate(v[d] ^ v[a], i % 2 ? 48ul : 32ul);
        v[c] += v[d];
        v[b] = rotate(v[b] ^ v[c], i % 2 ? 1ul : 40ul);
    }
}

INLINE void blake2b_compress(ulong *state, const ulong *block, ulong bytes_so_far, bool is_last)
{
    const ulong orders[10] = {
        0x0123456789abcdef, 0xea489fd61c02b753, 0xb8c052fdae367194, 0x7931dcbe265a40f8, 0x905724afe1bc683d,
        0x2c6a0b834d75fe19, 0xc51fed4a0763928b, 0xdb7ec13950f4862a, 0x6fe9b308c2d714a5, 0xa2847615fb9e3cd0,
    };
    ulong v[16];
    #pragma unroll
    for (int i = 0; i < 8; i++) {
        v[i] = state[i];
        v[8 + i] = BLAKE2B_IV[i];
    }
    v[12] ^= bytes_so_far;
    v[14] ^= is_last ? ULONG_MAX : 0;
    #pragma unroll
    for (int round = 0; round < 12; round++)
        blake2b_round(v, block, orders[round % 10]);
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
