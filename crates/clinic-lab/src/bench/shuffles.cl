// A chain of reductions across a warp, each of which needs the one before.

#ifdef BY_HAND
T warp_sum(T value)
{
    for (uint flip = 16; flip > 0; flip /= 2) {
        uint other;
        __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=r"(other) : "r"(as_uint(value)), "r"(flip));
        value += __builtin_astype(other, T);
    }
    return value;
}
#else
#define warp_sum sub_group_reduce_add
#endif

__kernel void repeat(__global T *values, uint turns)
{
    T own = values[get_global_id(0)], total = 0;
    for (uint turn = 0; turn < turns; turn++)
        total = warp_sum(own + total / 64);
    values[get_global_id(0)] = total;
}
