// The three passes of CryptoNight over a scratchpad: fill it, mix it, and fold it into the state.

#pragma OPENCL EXTENSION cl_amd_media_ops2 : enable

// With a copy of the AES table in each bank of local memory, no look-up waits for another's bank.
#ifndef TABLE_COPIES
#define TABLE_COPIES 1
#endif

// Bytes 64 to 191 of a state are its text: eight AES blocks, each with a work-item of its own.
#define TEXT_START 4
#define TEXT_BLOCKS 8
#define STATE_WORDS 50
#define PAD_BLOCKS (1 << 17)
#define KEYS 10

// Entry i is the first column of MixColumns, times sbox[i]. Returns this work-item's copy.
static __local const uint *share_table(__local uint *table, uint copies, __constant uchar *sbox)
{
    for (uint i = get_local_id(0); i < 256 * copies; i += get_local_size(0)) {
        uint once = sbox[i / copies], twice = once << 1 ^ (once >> 7) * 0x11b;
        table[i] = twice | once << 8 | once << 16 | (once ^ twice) << 24;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return table + get_local_id(0) % copies;
}

static uint aes_column(__local const uint *table, uint copies, uint4 columns)
{
    return table[amd_bfe(columns.x, 0u, 8u) * copies]
         ^ rotate(table[amd_bfe(columns.y, 8u, 8u) * copies], 8u)
         ^ rotate(table[amd_bfe(columns.z, 16u, 8u) * copies], 16u)
         ^ rotate(table[amd_bfe(columns.w, 24u, 8u) * copies], 24u);
}

static uint4 aes_round(__local const uint *table, uint copies, uint4 block, uint4 key)
{
    return key ^ (uint4)(aes_column(table, copies, block), aes_column(table, copies, block.yzwx),
                         aes_column(table, copies, block.zwxy), aes_column(table, copies, block.wxyz));
}

// The first ten round keys of AES-256.
static void expand_key(uint4 *keys, __global const uint *key, __constant uchar *sbox)
{
    keys[0] = vload4(0, key);
    keys[1] = vload4(1, key);
    #pragma unroll
    for (int i = 2; i < KEYS; i++) {
        uchar4 last = as_uchar4(keys[i - 1].w);
        uint word = as_uint((uchar4)(sbox[last.x], sbox[last.y], sbox[last.z], sbox[last.w]));
        uint4 next = keys[i - 2];
        next.x ^= i % 2 ? word : rotate(word, 24u) ^ 1u << (i / 2 - 1);
        next.y ^= next.x;
        next.z ^= next.y;
        next.w ^= next.z;
        keys[i] = next;
    }
}

static __attribute__((always_inline)) uint4 encrypt(__local const uint *table, const uint4 *keys, uint4 block)
{
    #pragma unroll
    for (int i = 0; i < KEYS; i++)
        block = aes_round(table, TABLE_COPIES, block, keys[i]);
    return block;
}

// Also gives each hash the two registers that `mix_pad` starts from.
__kernel void fill_pad(__global const uint *states, uint count, __global uint4 *pads,
                       __constant uchar *sbox, __global uint4 *registers)
{
    __local uint copies[256 * TABLE_COPIES];
    __local const uint *table = share_table(copies, TABLE_COPIES, sbox);
    size_t hash = get_global_id(0) / TEXT_BLOCKS, part = get_global_id(0) % TEXT_BLOCKS;
    if (hash >= count)
        return;
    __global const uint *state = states + hash * STATE_WORDS;
    __global uint4 *pad = pads + hash * PAD_BLOCKS + part;
    if (part < 2)
        registers[2 * hash + part] = vload4(part, state) ^ vload4(part + 2, state);

    uint4 keys[KEYS], block = vload4(TEXT_START + part, state);
    expand_key(keys, state, sbox);
    for (uint i = 0; i < PAD_BLOCKS; i += TEXT_BLOCKS)
        pad[i] = block = encrypt(table, keys, block);
}

// Some steps of the main loop. It waits on memory alone, so one copy of the table is enough.
__kernel void mix_pad(__global uint4 *registers, uint count, __global uint4 *pads,
                      __constant uchar *sbox, uint steps)
{
    __local uint copy[256];
    __local const uint *table = share_table(copy, 1, sbox);
    size_t hash = get_global_id(0);
    if (hash >= count)
        return;
    __global uint4 *pad = pads + hash * PAD_BLOCKS;
    uint4 a = registers[2 * hash], b = registers[2 * hash + 1];
    for (uint step = 0; step < steps; step++) {
        __global uint4 *block = pad + amd_bfe(a.x, 4u, 17u);
        uint4 encrypted = aes_round(table, 1, *block, a);
        *block = encrypted ^ b;
        b = encrypted;

        block = pad + amd_bfe(b.x, 4u, 17u);
        uint4 found = *block;
        ulong x = as_ulong(b.lo), y = as_ulong(found.lo);
        *block = a = as_uint4(as_ulong2(a) + (ulong2)(mul_hi(x, y), x * y));
        a ^= found;
    }
    registers[2 * hash] = a;
    registers[2 * hash + 1] = b;
}

__kernel void fold_pad(__global uint *states, uint count, __global const uint4 *pads,
                       __constant uchar *sbox)
{
    __local uint copies[256 * TABLE_COPIES];
    __local const uint *table = share_table(copies, TABLE_COPIES, sbox);
    size_t hash = get_global_id(0) / TEXT_BLOCKS, part = get_global_id(0) % TEXT_BLOCKS;
    if (hash >= count)
        return;
    __global uint *state = states + hash * STATE_WORDS;
    __global const uint4 *pad = pads + hash * PAD_BLOCKS + part;

    uint4 keys[KEYS], block = vload4(TEXT_START + part, state), ahead = pad[0];
    expand_key(keys, state + 8, sbox);
    for (uint i = TEXT_BLOCKS; i <= PAD_BLOCKS; i += TEXT_BLOCKS) {
        block ^= ahead;
        // The next block arrives while this one is encrypted.
        ahead = pad[i % PAD_BLOCKS];
        block = encrypt(table, keys, block);
    }
    vstore4(block, TEXT_START + part, state);
}
