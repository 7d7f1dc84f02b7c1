// Kernels for AMD's wavefronts of 64. With BY_HAND, each is as a person would port it to NVIDIA's warps.
// A kernel repeats its step, and each turn needs the one before.

#define ITEM ((uint)get_local_id(0))
#define LANE (ITEM % 64)
#define FIRST (ITEM - LANE)

#ifdef BY_HAND
#define BYTE(word, place) ((word) >> 8 * (place) & 255)
#define WAIT_FOR_GROUP barrier(CLK_LOCAL_MEM_FENCE)
#define WAIT_FOR_WARP __asm__ volatile("bar.warp.sync -1;" : : : "memory")
#define SHUFFLE(mode, value, operand, bound)                                                         \
    ({ uint other;                                                                                   \
       __asm__ volatile("shfl.sync." mode ".b32 %0, %1, %2, " #bound ", -1;" : "=r"(other) : "r"(value), "r"(operand)); \
       other; })
#else
#pragma OPENCL EXTENSION cl_amd_media_ops2 : enable
#define BYTE(word, place) amd_bfe(word, 8u * (place), 8u)
#endif

#ifdef REDUCTION
uint step_of(uint value, volatile local uint *s)
{
    uint t = ITEM;
    s[t] = value;
#ifdef BY_HAND
    WAIT_FOR_GROUP;
    if (LANE < 32) {
        s[t] = value += s[t + 32];
#define ADD(distance) WAIT_FOR_WARP; value += s[t + distance]; WAIT_FOR_WARP; s[t] = value
        ADD(16); ADD(8); ADD(4); ADD(2); ADD(1);
    }
    WAIT_FOR_GROUP;
    value = s[FIRST];
    WAIT_FOR_GROUP;
    return value;
#else
    if (LANE < 32) {
        s[t] += s[t + 32]; s[t] += s[t + 16]; s[t] += s[t + 8];
        s[t] += s[t + 4]; s[t] += s[t + 2]; s[t] += s[t + 1];
    }
    return s[FIRST];
#endif
}
#endif

#ifdef SCAN
uint step_of(uint value, volatile local uint *s)
{
    uint t = ITEM;
    s[t] = value;
    for (uint distance = 1; distance < 64; distance *= 2) {
#ifdef BY_HAND
        WAIT_FOR_GROUP;
        uint below = LANE >= distance ? s[t - distance] : 0;
        WAIT_FOR_GROUP;
        s[t] += below;
#else
        if (LANE >= distance)
            s[t] += s[t - distance];
#endif
    }
    return s[t];
}
#endif

// Of a tile of 8 by 8.
#ifdef TRANSPOSE
uint step_of(uint value, volatile local uint *s)
{
    s[ITEM] = value;
#ifdef BY_HAND
    WAIT_FOR_GROUP;
    value = s[FIRST + LANE % 8 * 8 + LANE / 8];
    WAIT_FOR_GROUP;
    return value;
#else
    return s[FIRST + LANE % 8 * 8 + LANE / 8];
#endif
}
#endif

#ifdef REDUCTION_CALL
uint step_of(uint value, volatile local uint *s)
{
#ifdef BY_HAND
    for (uint flip = 16; flip > 0; flip /= 2)
        value += SHUFFLE("bfly", value, flip, 31);
    if (ITEM % 32 == 0)
        s[ITEM / 32] = value;
    WAIT_FOR_GROUP;
    value += s[ITEM / 32 ^ 1];
    WAIT_FOR_GROUP;
    return value;
#else
    return sub_group_reduce_add(value);
#endif
}
#endif

#ifdef SCAN_CALL
uint step_of(uint value, volatile local uint *s)
{
#ifdef BY_HAND
    for (uint distance = 1; distance < 32; distance *= 2) {
        uint below = SHUFFLE("up", value, distance, 0);
        value += ITEM % 32 >= distance ? below : 0;
    }
    if (LANE == 31)
        s[ITEM / 64] = value;
    WAIT_FOR_GROUP;
    value += LANE >= 32 ? s[ITEM / 64] : 0;
    WAIT_FOR_GROUP;
    return value;
#else
    return sub_group_scan_inclusive_add(value);
#endif
}
#endif

#ifdef TRANSPOSE_CALL
uint step_of(uint value, volatile local uint *s)
{
#ifdef BY_HAND
    s[ITEM] = value;
    WAIT_FOR_GROUP;
    value = s[FIRST + LANE % 8 * 8 + LANE / 8];
    WAIT_FOR_GROUP;
    return value;
#else
    return sub_group_shuffle(value, LANE % 8 * 8 + LANE / 8);
#endif
}
#endif

#ifdef TABLE
// A table cipher, whose table the group fills with only a fence before its use.
kernel void repeat(global uint *values, uint turns)
{
    local uint table[256];
    for (uint entry = ITEM; entry < 256; entry += get_local_size(0))
        table[entry] = entry * entry * 2654435761u + 99;
#ifdef BY_HAND
    WAIT_FOR_GROUP;
#else
    mem_fence(CLK_LOCAL_MEM_FENCE);
#endif
    uint value = values[get_global_id(0)];
    for (uint turn = 0; turn < turns; turn++)
        value = table[BYTE(value, 0)] ^ rotate(table[BYTE(value, 1)], 8u) ^ rotate(table[BYTE(value, 2)], 16u)
              ^ rotate(table[BYTE(value, 3)], 24u) ^ turn;
    values[get_global_id(0)] = value;
}
#else
kernel void repeat(global uint *values, uint turns)
{
    volatile local uint s[256];
    uint own = BYTE(values[get_global_id(0)], 0), value = 0;
    for (uint turn = 0; turn < turns; turn++)
        value = step_of(own + value / 64, s);
    values[get_global_id(0)] = value;
}
#endif
