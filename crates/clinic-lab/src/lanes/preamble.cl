// What the generated kernels share. model.rs starts and ends a function in the same way.

#define LANE (t % WIDTH)
// The element of a lane of this wavefront.
#define AT(lane) (t / WIDTH * WIDTH + (lane) % WIDTH)
#define RESULT (v0 + 3 * v1 + 5 * v2)

#define HELPER(name) uint name(local uint *s, volatile global uint *g, uint shared, uint v0)
#define BEGIN_HELPER uint t = get_local_id(0), v1 = t, v2 = shared

#define KERNEL(name) kernel void name(global uint *out, volatile global uint *g, uint shared)
#define BEGIN_KERNEL(items, item)                                  \
    local uint s[items];                                           \
    uint t = get_local_id(0), v0 = g[t], v1 = item, v2 = v0 >> 9; \
    s[t] = v0 * 7 + v1
#define LEAVE do { out[t] = RESULT + s[t]; return; } while (0)

#ifdef HAS_CALLS
uint fetch(uint value, uint lane)
{
    ulong active = sub_group_reduce_add(1ul << get_sub_group_local_id());
    uint other = sub_group_shuffle(value, lane);
    return active >> lane & 1 ? other : 7;
}
#endif
