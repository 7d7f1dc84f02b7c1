// JH-256 of each 200-byte state whose two lowest bits are 2. It works on four-bit elements, as its
// specification does, and so needs no table of round constants.

// The first round constant: the fraction of the square root of 2.
__constant ulong JH_CONSTANT[4] = {0x6a09e667f3bcc908, 0xb2fb1366ea957d3e, 0x3adec17512775099, 0xda2f590b0667322a};

// The hex digit at `place`, from the left.
static uint digit_at(ulong digits, uint place)
{
    return digits >> 4 * (15 - place) & 15;
}

static uint double_element(uint element)
{
    return element << 1 ^ (element >> 3) * 0x13;
}

static uint substitute(uint element, bool is_second)
{
    return digit_at(is_second ? 0x3c6d5719f204bae8 : 0x904bdc3f1a26758e, element);
}

// The S-boxes and the linear map, on two elements. The two low bits of `choice` pick their S-boxes.
static void jh_pair(uchar *to, const uchar *from, uint choice)
{
    uint a = substitute(from[0], choice & 2), b = substitute(from[1], choice & 1) ^ double_element(a);
    to[0] = a ^ double_element(b);
    to[1] = b;
}

// One round on `count` elements. A turn takes four, since llvmpipe allows a work-item 65,535 turns.
static void jh_round(uchar *elements, int count, const uchar *constants)
{
    uchar mixed[256];
    for (int i = 0; i < count; i += 4) {
        jh_pair(mixed + i, elements + i, constants[i / 4] >> 2);
        jh_pair(mixed + i + 2, elements + i + 2, constants[i / 4]);
    }
    for (int i = 0; i < count; i += 4) {
        elements[i / 2] = mixed[i];
        elements[i / 2 + 1] = mixed[i + 3];
        elements[count / 2 + i / 2] = mixed[i + 2];
        elements[count / 2 + i / 2 + 1] = mixed[i + 1];
    }
}

// Adds 64 bytes to a half of the 1,024 bits, which the elements hold in E8's grouping.
static void jh_add(uchar *elements, const uchar *block, int is_second_half)
{
    for (int bit = 0; bit < 512; bit++) {
        uint value = block[bit / 8] >> (7 - bit % 8) & 1;
        elements[bit % 128 * 2 + bit / 128 % 2] ^= value << (3 - 2 * is_second_half - bit / 256);
    }
}

__kernel void jh(__global const uchar *states, uint first, uint end, __global uchar *digests)
{
    uint hash = first + get_global_id(0);
    __global const uchar *state = states + hash * 200;
    if (hash >= end || state[0] % 4 != 2)
        return;

    // A block of zeros comes first, and turns the digest's size, in bit 7, into the first chain.
    uchar padded[6 * 64] = {[64 + 200] = 0x80, [6 * 64 - 2] = 1600 / 256, 1600 % 256};
    uchar elements[256] = {[2 * 7] = 8};
    for (int i = 0; i < 200; i++)
        padded[64 + i] = state[i];

    for (int block = 0; block < 6; block++) {
        uchar constants[64], zeros[16] = {0};
        for (int i = 0; i < 64; i++)
            constants[i] = digit_at(JH_CONSTANT[i / 16], i % 16);
        jh_add(elements, padded + 64 * block, 0);
        for (int round = 0; round < 42; round++) {
            jh_round(elements, 256, constants);
            jh_round(constants, 64, zeros);
        }
        jh_add(elements, padded + 64 * block, 1);
    }

    // The last 256 bits are the lowest of each element.
    for (int i = 0; i < 32; i++) {
        uint byte = 0;
        for (int bit = 0; bit < 8; bit++)
            byte = byte << 1 | (elements[2 * (i % 16 * 8 + bit) + i / 16] & 1);
        digests[hash * 32 + i] = byte;
    }
}
