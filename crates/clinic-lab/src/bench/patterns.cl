// Ways to reach memory, for a comparison of counts. Each kernel moves words of `in` to `out`.

kernel void copy(global const uint *in, global uint *out, int count)
{
    out[get_global_id(0)] = in[get_global_id(0)];
}

kernel void wide_copy(global const uint4 *in, global uint4 *out, int count)
{
    out[get_global_id(0)] = in[get_global_id(0)];
}

kernel void shifted(global const uint *in, global uint *out, int count)
{
    out[get_global_id(0)] = in[(get_global_id(0) + 3) % count];
}

kernel void every_third(global const uint *in, global uint *out, int count)
{
    out[get_global_id(0)] = in[3 * get_global_id(0) % count];
}

kernel void gather(global const uint *in, global uint *out, int count)
{
    out[get_global_id(0)] = in[in[get_global_id(0)] % count];
}

// Each work-item follows a chain for as many steps as its own word says.
kernel void chase(global const uint *in, global uint *out, int count)
{
    uint word = in[get_global_id(0)];
    for (uint steps = word >> 29; steps > 0; steps--)
        if (word & 1)
            word = in[word % count];
        else
            word = in[(get_global_id(0) + steps) % count];
    out[get_global_id(0)] = word;
}

kernel void transpose(global const uint *in, global uint *out, int side)
{
    out[get_global_id(0) * side + get_global_id(1)] = in[get_global_id(1) * side + get_global_id(0)];
}

#define TILED_TRANSPOSE(name, width)                                  \
    kernel void name(global const uint *in, global uint *out, int side) \
    {                                                                 \
        local uint tile[16][width];                                   \
        int x = get_local_id(0), y = get_local_id(1);                 \
        int left = get_global_id(0) - x, top = get_global_id(1) - y;  \
        tile[y][x] = in[(top + y) * side + left + x];                 \
        barrier(CLK_LOCAL_MEM_FENCE);                                 \
        out[(left + y) * side + top + x] = tile[x][y];                \
    }

TILED_TRANSPOSE(tiled_transpose, 16)
TILED_TRANSPOSE(padded_transpose, 17)

// A group shuffles pairs of words through local memory.
kernel void shuffled_pairs(global const uint2 *in, global uint2 *out, int count)
{
    local uint2 pairs[256];
    int own = get_local_id(0);
    pairs[own] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = pairs[own % 64 * 4 + own / 64];
}
