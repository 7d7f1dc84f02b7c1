// Skein-512-256 of each 200-byte state whose two lowest bits are 3.

// The second word of a tweak: a block's type, and its place among those of that type.
#define SKEIN_CONFIGURATION (4ul << 56)
#define SKEIN_MESSAGE (48ul << 56)
#define SKEIN_OUTPUT (63ul << 56)
#define SKEIN_FIRST (1ul << 62)
#define SKEIN_LAST (1ul << 63)

__constant uchar THREEFISH_ROTATIONS[8][4] = {
    {46, 36, 19, 37}, {33, 27, 14, 42}, {17, 49, 36, 39}, {44, 9, 54, 56},
    {39, 30, 34, 24}, {13, 50, 10, 17}, {25, 29, 39, 43}, {8, 35, 56, 22},
};

static void add_subkey(ulong *words, const ulong *key, const ulong *tweak, int subkey)
{
    for (int i = 0; i < 8; i++)
        words[i] += key[(subkey + i) % 9];
    words[5] += tweak[subkey % 3];
    words[6] += tweak[(subkey + 1) % 3];
    words[7] += subkey;
}

// Encrypts the block with Threefish-512 under the chain, which becomes the sum of both texts.
static void skein_block(ulong *chain, const ulong *block, ulong bytes_so_far, ulong type)
{
    ulong key[9] = {[8] = 0x1bd11bdaa9fc1a22}, tweak[3] = {bytes_so_far, type, bytes_so_far ^ type};
    ulong words[8], mixed[8];
    for (int i = 0; i < 8; i++) {
        key[8] ^= key[i] = chain[i];
        words[i] = block[i];
    }
    for (int round = 0; round < 72; round++) {
        if (round % 4 == 0)
            add_subkey(words, key, tweak, round / 4);
        for (int i = 0; i < 8; i += 2) {
            mixed[i] = words[i] + words[i + 1];
            mixed[i + 1] = rotate(words[i + 1], (ulong)THREEFISH_ROTATIONS[round % 8][i / 2]) ^ mixed[i];
        }
        for (int i = 0; i < 8; i++)
            words[i] = mixed[0x21476503 >> 4 * (7 - i) & 7];
    }
    add_subkey(words, key, tweak, 18);
    for (int i = 0; i < 8; i++)
        chain[i] = words[i] ^ block[i];
}

__kernel void skein(__global const ulong *states, uint first, uint end, __global ulong *digests)
{
    uint hash = first + get_global_id(0);
    __global const ulong *state = states + hash * 25;
    if (hash >= end || state[0] % 4 != 3)
        return;

    // "SHA3", version 1, and the digest's size.
    ulong configuration[8] = {0x133414853, 256}, chain[8] = {0}, counter[8] = {0}, padded[32] = {0};
    for (int i = 0; i < 25; i++)
        padded[i] = state[i];

    skein_block(chain, configuration, 32, SKEIN_CONFIGURATION | SKEIN_FIRST | SKEIN_LAST);
    for (int block = 0; block < 4; block++) {
        ulong place = block == 0 ? SKEIN_FIRST : block == 3 ? SKEIN_LAST : 0;
        skein_block(chain, padded + 8 * block, min(64 * (block + 1), 200), SKEIN_MESSAGE | place);
    }
    skein_block(chain, counter, 8, SKEIN_OUTPUT | SKEIN_FIRST | SKEIN_LAST);
    for (int i = 0; i < 4; i++)
        digests[hash * 4 + i] = chain[i];
}
