// BLAKE-256 of each 200-byte state whose two lowest bits are 0.

// The first digits of pi.
__constant uint BLAKE_CONSTANTS[16] = {
    0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0, 0x082efa98, 0xec4e6c89,
    0x452821e6, 0x38d01377, 0xbe5466cf, 0x34e90c6c, 0xc0ac29b7, 0xc97c50dd, 0x3f84d5b5, 0xb5470917,
};

// Each round's order of the message's words, one hex digit a word.
__constant ulong BLAKE_ORDERS[10] = {
    0x0123456789abcdef, 0xea489fd61c02b753, 0xb8c052fdae367194, 0x7931dcbe265a40f8, 0x905724afe1bc683d,
    0x2c6a0b834d75fe19, 0xc51fed4a0763928b, 0xdb7ec13950f4862a, 0x6fe9b308c2d714a5, 0xa2847615fb9e3cd0,
};

static uint swap_bytes(uint word)
{
    return as_uint(as_uchar4(word).wzyx);
}

// G, on the four columns at once. `order` names two words for each.
static void blake_columns(uint4 *rows, const uint *message, uint order)
{
    uint words[8];
    for (int i = 0; i < 8; i++)
        words[i] = message[order >> 4 * (7 - i) & 15] ^ BLAKE_CONSTANTS[order >> 4 * (7 - (i ^ 1)) & 15];
    for (int second = 0; second < 2; second++) {
        rows[0] += rows[1] + (uint4)(words[second], words[2 + second], words[4 + second], words[6 + second]);
        rows[3] = rotate(rows[3] ^ rows[0], (uint4)(second ? 24 : 16));
        rows[2] += rows[3];
        rows[1] = rotate(rows[1] ^ rows[2], (uint4)(second ? 25 : 20));
    }
}

__kernel void blake256(__global const uint *states, uint first, uint end, __global uint *digests)
{
    uint hash = first + get_global_id(0);
    __global const uint *state = states + hash * 50;
    if (hash >= end || state[0] % 4 != 0)
        return;

    uint padded[64] = {[50] = 0x80000000, [61] = 1, [63] = 1600};
    for (int i = 0; i < 50; i++)
        padded[i] = swap_bytes(state[i]);

    uint4 low = (uint4)(0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a);
    uint4 high = (uint4)(0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19);
    for (uint block = 0; block < 4; block++) {
        uint4 rows[4] = {low, high, vload4(0, BLAKE_CONSTANTS), vload4(1, BLAKE_CONSTANTS)};
        rows[3].xy ^= min(512 * (block + 1), 1600u);
        for (int round = 0; round < 14; round++) {
            ulong order = BLAKE_ORDERS[round % 10];
            blake_columns(rows, padded + 16 * block, (uint)(order >> 32));
            // Turning the rows makes columns of the diagonals.
            rows[1] = rows[1].yzwx, rows[2] = rows[2].zwxy, rows[3] = rows[3].wxyz;
            blake_columns(rows, padded + 16 * block, (uint)order);
            rows[1] = rows[1].wxyz, rows[2] = rows[2].zwxy, rows[3] = rows[3].yzwx;
        }
        low ^= rows[0] ^ rows[2];
        high ^= rows[1] ^ rows[3];
    }

    uint words[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    for (int i = 0; i < 8; i++)
        digests[hash * 8 + i] = swap_bytes(words[i]);
}
