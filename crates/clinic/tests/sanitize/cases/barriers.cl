// Two groups of 64, and `n` is 128. Every kernel leaves `out` at zero if each work-item has taken
// the way that the source gives it.

kernel void in_branches(global uint *out, int n)
{
    int i = get_global_id(0), own = get_local_id(0), steps = 0;
    if (own < n / 4) {
        steps += 1;
        barrier(CLK_LOCAL_MEM_FENCE);                   //~ divergent-barrier
        steps += 2;
    }
    if (own & 1) {
        barrier(CLK_LOCAL_MEM_FENCE);                   //~ divergent-barrier
        steps += 4;
    } else
        barrier(CLK_GLOBAL_MEM_FENCE);                  //~ divergent-barrier
    out[i] = steps ^ ((own < 32 ? 3 : 0) + (own & 1) * 4);
}

kernel void after_a_return(global uint *out, local uint *l, int n)
{
    int i = get_global_id(0), own = get_local_id(0);
    if (i >= n - 28)
        return;
    l[own] = own;
    barrier(CLK_LOCAL_MEM_FENCE);                       //~ divergent-barrier
    out[i] = l[own ^ 1] ^ own ^ 1 | i >= 100;
}

kernel void in_loops(global uint *out, int n)
{
    int i = get_global_id(0), own = get_local_id(0), steps = 0, round = 0;
    for (int index = own; index < n - 28; index += 64) {
        barrier(CLK_LOCAL_MEM_FENCE);                   //~ divergent-barrier
        steps += 1;
    }
    while (true) {
        if (round++ > own % 2)
            break;
        barrier(CLK_LOCAL_MEM_FENCE);                   //~ divergent-barrier
        steps += 10;
    }
    round = 0;
    do {
        if (own == round)
            continue;
        barrier(CLK_LOCAL_MEM_FENCE);                   //~ divergent-barrier
        steps += 100;
    } while (++round < 2);
    out[i] = steps ^ ((own < 36 ? 2 : 1) + 10 + own % 2 * 10 + (own < 2 ? 100 : 200));
}

uint twice(uint value)
{
    barrier(CLK_LOCAL_MEM_FENCE);                       //~ divergent-barrier
    return 2 * value;
}

kernel void in_a_helper(global uint *out, global uint *a)
{
    int i = get_global_id(0);
    uint value = 1;
    if (i % 64 > 0)
        value = twice(a[i - 1] & 0xFF) + 1;
    out[i] = value ^ (i % 64 ? (4 * (i - 1) & 0xFF) * 2 + 1 : 1);
}

kernel void after_jumps(global uint *out, int n)
{
    int i = get_global_id(0), own = get_local_id(0), steps = 0;
    switch (own % 4) {
    case 0:
        steps += 1;
    case 1:
        barrier(CLK_LOCAL_MEM_FENCE);                   //~ divergent-barrier
        steps += 2;
        break;
    case 2:
        steps += 4;
    }
    if (own >= n / 4)
        goto end;
    barrier(CLK_LOCAL_MEM_FENCE);                       //~ divergent-barrier
    steps += 8;
end:
    out[i] = steps ^ ((0x0423 >> own % 4 * 4 & 15) + (own < 32 ? 8 : 0));
}
