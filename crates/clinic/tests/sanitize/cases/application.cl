// The kernels of the tests that are about the application. They are one program, so that a driver's
// cache has it after the first test.

#pragma OPENCL FP_CONTRACT OFF

// The last of eight work-items writes too far.
kernel void shifted(global uint *out)
{
    out[get_global_id(0) + 1] = 1;
}

kernel void calling(global uint *out)
{
    shifted(out);
}

kernel void backwards(global uint *out)
{
    out[(int)get_global_id(0) - 4] = 1;
}

kernel void tiled(global uint *out)
{
    local uint tile[2][4];
    int x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[0] = tile[0][0];
}

// With its checks, this takes more registers than NVIDIA's devices have for a large group.
#ifdef __NV_CL_C_VERSION
#define KEPT 40
#else
#define KEPT 2
#endif

kernel void hungry(global uint *out)
{
    uint kept[KEPT], sum = 0, i = get_global_id(0);
#pragma unroll
    for (int k = 0; k < KEPT; k++)
        sum += kept[k] = out[(i * k + sum) % 1024];
#pragma unroll
    for (int k = 0; k < KEPT; k++)
        sum = sum * kept[KEPT - 1 - k] + out[sum % 1024];
    out[1025 + i] = sum;
}

kernel void unfused(global uint *out)
{
    float third = as_float(out[0] & 0x3EAAAAAB);
    out[0] = as_uint(third * 3 - 1);
#if defined(__clang__) || defined(__NV_CL_C_VERSION)
    out[0] += 2;
#endif
}

kernel void texels(global uint *out, read_only image1d_buffer_t line)
{
    out[get_global_id(0)] = read_imageui(line, (int)get_global_id(0)).x;
}

kernel void in_local_bytes(global uint *out)
{
    local uint words[8];
    words[0] = words[1] = 0x04030201;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = *(local uint *)((local uchar *)words + 1);
}

kernel void opaque(global uint *out)
{
    out[get_global_id(0)] = __builtin_parity(7);
}

kernel void jumping_back(global uint *out)
{
    uint rounds = 0;
again:
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (++rounds < 2)
        goto again;
    out[get_global_id(0)] = rounds;
}

kernel void locked(global uint *out)
{
    for (bool is_done = false; !is_done;) {
        if (atomic_cmpxchg(out, ~0u, 0) == ~0u) {
            ((volatile global uint *)out)[1] += 1;
            atomic_xchg(out, ~0u);
            is_done = true;
        }
    }
}

// The work-item that finishes last reads what two others have left.
kernel void ticketed(global uint *out)
{
    if (get_global_id(0) < 2)
        out[get_global_id(0)] = 5;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_inc(out + 7) == 6)
        out[6] = out[0] + out[1];
}

// A work-item keeps the bounds of only so many objects whose addresses it stores.
kernel void keeping_many(global uint *out)
{
    struct {
        uint pair[2];
    } cells[25];
    uint *kept[25], sum = 0;
    for (int index = 0; index < 25; index++)
        (kept[index] = cells[index].pair)[0] = 1;
    for (int index = 0; index < 25; index++)
        sum += *kept[index];
    out[get_global_id(0)] = sum;
}
