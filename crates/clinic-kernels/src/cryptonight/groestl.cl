// Groestl-256 of each 200-byte state whose two lowest bits are 1. A column of its matrix is a
// `ulong`, with row 0 in the lowest byte.

// Doubles each byte, in the field of AES.
static ulong double_bytes(ulong column)
{
    return (column & 0x7f7f7f7f7f7f7f7f) << 1 ^ (column >> 7 & 0x0101010101010101) * 0x1b;
}

// Multiplies by the circulant matrix of 2, 2, 3, 4, 5, 3, 5, 7.
static ulong mix_bytes(ulong column)
{
    ulong twice = double_bytes(column), fourfold = double_bytes(twice), mixed = 0;
    for (int i = 0; i < 8; i++) {
        uint factor = 0x22345357 >> 4 * (7 - i);
        ulong term = (factor & 1 ? column : 0) ^ (factor & 2 ? twice : 0) ^ (factor & 4 ? fourfold : 0);
        mixed ^= rotate(term, (ulong)(64 - 8 * i));
    }
    return mixed;
}

// Adds P(input), or Q(input), to `sum`.
static void add_permuted(ulong *sum, const ulong *input, bool is_q, __constant uchar *sbox)
{
    uint shifts = is_q ? 0x13570246 : 0x01234567;
    ulong columns[8], keyed[8];
    for (int i = 0; i < 8; i++)
        columns[i] = input[i];
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < 8; i++) {
            ulong key = i << 4 | round;
            keyed[i] = columns[i] ^ (is_q ? ~(key << 56) : key);
        }
        for (int i = 0; i < 8; i++) {
            ulong column = 0;
            for (int row = 0; row < 8; row++) {
                uint from = (i + (shifts >> 4 * (7 - row))) % 8;
                column |= (ulong)sbox[keyed[from] >> 8 * row & 255] << 8 * row;
            }
            columns[i] = mix_bytes(column);
        }
    }
    for (int i = 0; i < 8; i++)
        sum[i] ^= columns[i];
}

__kernel void groestl(__global const ulong *states, uint first, uint end, __global ulong *digests,
                      __constant uchar *sbox)
{
    uint hash = first + get_global_id(0);
    __global const ulong *state = states + hash * 25;
    if (hash >= end || state[0] % 4 != 1)
        return;

    // The number of blocks ends the message, and the digest's size the first chain: both big-endian.
    ulong padded[32] = {[25] = 0x80, [31] = 4ul << 56}, chain[8] = {[7] = 1ul << 48};
    for (int i = 0; i < 25; i++)
        padded[i] = state[i];

    for (int block = 0; block < 4; block++) {
        ulong both[8];
        for (int i = 0; i < 8; i++)
            both[i] = chain[i] ^ padded[8 * block + i];
        add_permuted(chain, both, false, sbox);
        add_permuted(chain, padded + 8 * block, true, sbox);
    }
    add_permuted(chain, chain, false, sbox);
    for (int i = 0; i < 4; i++)
        digests[hash * 4 + i] = chain[4 + i];
}
