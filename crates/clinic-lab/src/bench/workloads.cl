// Six kinds of kernel, written as people write them. Each reads `in`, fills `out`, and is told a size.

// `opencl_words.cuh` gives these two a meaning in CUDA.
#ifndef HELPER
#define HELPER
#define LOCAL_POINTEE local
#endif

kernel void stencil(global const float *in, global float *out, int side)
{
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += in[clamp(y + dy, 0, side - 1) * side + clamp(x + dx, 0, side - 1)];
    out[y * side + x] = sum;
}

kernel void reduction(global const uint *in, global uint *out, int count)
{
    local uint sums[256];
    int own = get_local_id(0);
    uint sum = 0;
    for (int index = get_global_id(0); index < count; index += get_global_size(0))
        sum += in[index];
    sums[own] = sum;
    for (int step = 128; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < step)
            sums[own] += sums[own + step];
    }
    if (own == 0)
        atomic_add(out, sums[0]);
}

#define TILE 16

// The square of `in`.
kernel void matrix_product(global const float *in, global float *out, int side)
{
    local float left[TILE][TILE], right[TILE][TILE];
    int x = get_global_id(0), y = get_global_id(1);
    int column = get_local_id(0), row = get_local_id(1);
    float sum = 0;
    for (int start = 0; start < side; start += TILE) {
        left[row][column] = in[y * side + start + column];
        right[row][column] = in[(start + row) * side + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            sum += left[row][k] * right[k][column];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[y * side + x] = sum;
}

kernel void histogram(global const uint *in, global uint *out, int count)
{
    local uint bins[256];
    int own = get_local_id(0);
    bins[own] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int index = get_global_id(0); index < count; index += get_global_size(0))
        atomic_inc(&bins[in[index] >> 24]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&out[own], bins[own]);
}

// Inserts keys that are not 0, with linear probing.
kernel void hash_table(global const uint *in, global uint *out, int slots)
{
    uint key = in[get_global_id(0)];
    for (uint slot = key * 0x9E3779B1u >> 4;; slot++) {
        uint found = atomic_cmpxchg(&out[slot & (slots - 1)], 0, key);
        if (found == 0 || found == key)
            break;
    }
}

HELPER uint mix_column(LOCAL_POINTEE const uint *table, uint a, uint b, uint c, uint d)
{
    return table[a & 255] ^ rotate(table[b >> 8 & 255], 8u) ^ rotate(table[c >> 16 & 255], 16u) ^
           rotate(table[d >> 24], 24u);
}

// Rounds in the manner of AES. The table and the keys are the start of `in`.
kernel void table_cipher(global const uint *in, global uint *out, int rounds)
{
    local uint table[256];
    table[get_local_id(0)] = in[get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    uint4 s = vload4(get_global_id(0), in);
    for (int round = 0; round < rounds; round++) {
        uint4 mixed = {mix_column(table, s.x, s.y, s.z, s.w), mix_column(table, s.y, s.z, s.w, s.x),
                       mix_column(table, s.z, s.w, s.x, s.y), mix_column(table, s.w, s.x, s.y, s.z)};
        s = vload4(round, in) ^ mixed;
    }
    vstore4(s, get_global_id(0), out);
}
