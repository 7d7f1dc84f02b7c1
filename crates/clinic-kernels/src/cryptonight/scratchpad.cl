// The three passes of CryptoNight over a scratchpad: fill it, mix it, and fold it into the state.
// Mixing waits on memory and the other two on arithmetic, so one launch runs up to four jobs, each
// on a buffer of scratchpads and at a stage of its own.

#ifdef cl_amd_media_ops2
#pragma OPENCL EXTENSION cl_amd_media_ops2 : enable
#endif

// With a copy of the AES table in each bank of local memory, no look-up waits for another's bank.
#ifndef TABLE_COPIES
#define TABLE_COPIES 1
#endif

// One work-item in this many mixes. On a CPU, that gives each hash a group, and so a core.
#ifndef MIX_SPREAD
#define MIX_SPREAD 1
#endif

// The steps of the main loop in one launch.
#ifndef MIX_STEPS
#define MIX_STEPS (1 << 15)
#endif

// PoCL 3.1 gives wrong results if a function that is passed a kernel's local array is not inlined.
#define INLINE static __attribute__((always_inline))

// Bytes 64 to 191 of a state are its text: eight AES blocks, each with a work-item of its own.
#define TEXT_START 4
#define TEXT_BLOCKS 8
#define STATE_WORDS 50
#define PAD_BLOCKS (1 << 17)
#define KEYS 10

enum { FILL, MIX, FOLD };

// Entry i is the first column of MixColumns, times sbox[i]. Returns this work-item's copy.
INLINE __local const uint *share_table(__local uint *table, __constant uchar *sbox)
{
    for (uint i = get_local_id(0); i < 256 * TABLE_COPIES; i += get_local_size(0)) {
        uint once = sbox[i / TABLE_COPIES], twice = once << 1 ^ (once >> 7) * 0x11b;
        table[i] = twice | once << 8 | once << 16 | (once ^ twice) << 24;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return table + get_local_id(0) % TABLE_COPIES;
}

INLINE uint aes_column(__local const uint *table, uint4 columns)
{
    return table[amd_bfe(columns.x, 0u, 8u) * TABLE_COPIES]
         ^ rotate(table[amd_bfe(columns.y, 8u, 8u) * TABLE_COPIES], 8u)
         ^ rotate(table[amd_bfe(columns.z, 16u, 8u) * TABLE_COPIES], 16u)
         ^ rotate(table[amd_bfe(columns.w, 24u, 8u) * TABLE_COPIES], 24u);
}

INLINE uint4 aes_round(__local const uint *table, uint4 block, uint4 key)
{
    return key ^ (uint4)(aes_column(table, block), aes_column(table, block.yzwx),
                         aes_column(table, block.zwxy), aes_column(table, block.wxyz));
}

// The first ten round keys of AES-256.
INLINE void expand_key(uint4 *keys, __global const uint *key, __constant uchar *sbox)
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

INLINE uint4 two_rounds(__local const uint *table, const uint4 *keys, uint4 block)
{
    return aes_round(table, aes_round(table, block, keys[0]), keys[1]);
}

// No loop: if llvmpipe did not unroll it, a pass would take more turns than that driver allows.
INLINE uint4 encrypt(__local const uint *table, const uint4 *keys, uint4 block)
{
    block = two_rounds(table, keys, block);
    block = two_rounds(table, keys + 2, block);
    block = two_rounds(table, keys + 4, block);
    block = two_rounds(table, keys + 6, block);
    return two_rounds(table, keys + 8, block);
}

// `pad` points at this work-item's first block, here and in `fold_pad`.
INLINE void fill_pad(__global uint4 *pad, uint4 block, __local const uint *table, const uint4 *keys)
{
    for (uint i = 0; i < PAD_BLOCKS; i += TEXT_BLOCKS)
        pad[i] = block = encrypt(table, keys, block);
}

INLINE uint4 fold_pad(__global const uint4 *pad, uint4 block, __local const uint *table, const uint4 *keys)
{
    uint4 ahead = pad[0];
    for (uint i = TEXT_BLOCKS; i <= PAD_BLOCKS; i += TEXT_BLOCKS) {
        block ^= ahead;
        // The next block arrives while this one is encrypted.
        ahead = pad[i % PAD_BLOCKS];
        block = encrypt(table, keys, block);
    }
    return block;
}

INLINE void mix_pad(__global uint4 *pad, __global uint4 *registers, __local const uint *table)
{
    uint4 a = registers[0], b = registers[1];
    for (uint step = 0; step < MIX_STEPS; step++) {
        __global uint4 *block = pad + amd_bfe(a.x, 4u, 17u);
        uint4 encrypted = aes_round(table, *block, a);
        *block = encrypted ^ b;
        b = encrypted;

        block = pad + amd_bfe(b.x, 4u, 17u);
        uint4 found = *block;
        ulong x = as_ulong(b.lo), y = as_ulong(found.lo);
        *block = a = as_uint4(as_ulong2(a) + (ulong2)(mul_hi(x, y), x * y));
        a ^= found;
    }
    registers[0] = a;
    registers[1] = b;
}

// A job is its stage, its first work-item, its first state, and its number of states.
__kernel void advance(__global uint *states, __global uint4 *registers, __constant uchar *sbox,
                      uint4 job, __global uint4 *pads, uint4 job1, __global uint4 *pads1,
                      uint4 job2, __global uint4 *pads2, uint4 job3, __global uint4 *pads3)
{
    __local uint copies[256 * TABLE_COPIES];
    __local const uint *table = share_table(copies, sbox);

    uint item = get_global_id(0);
    pads = item >= job3.y ? pads3 : item >= job2.y ? pads2 : item >= job1.y ? pads1 : pads;
    job = item >= job3.y ? job3 : item >= job2.y ? job2 : item >= job1.y ? job1 : job;
    uint stage = job.x, first_item = job.y, first_state = job.z, count = job.w;
    uint width = stage == MIX ? MIX_SPREAD : TEXT_BLOCKS;
    uint hash = (item - first_item) / width, part = (item - first_item) % width;
    if (hash >= count)
        return;
    __global uint *state = states + (first_state + hash) * STATE_WORDS;
    __global uint4 *pad = pads + (size_t)hash * PAD_BLOCKS;
    registers += 2 * (first_state + hash);

    if (stage == MIX) {
        if (part == 0)
            mix_pad(pad, registers, table);
        return;
    }
    if (stage == FILL && part < 2)
        registers[part] = vload4(part, state) ^ vload4(part + 2, state);
    uint4 keys[KEYS], block = vload4(TEXT_START + part, state);
    expand_key(keys, stage == FILL ? state : state + 8, sbox);
    if (stage == FILL)
        fill_pad(pad + part, block, table, keys);
    else
        vstore4(fold_pad(pad + part, block, table, keys), TEXT_START + part, state);
}
