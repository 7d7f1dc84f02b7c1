// Two groups of 64, for warps of 32. The first three kernels keep their exchanges inside a warp.

// As in OpenMM, each lane meets every other's sum in turn, in a branch that only some take.
kernel void rotating(global uint *out)
{
    local uint sums[64];
    uint own = get_local_id(0), first = own & 32;
    sums[own] = 0;
    for (uint turn = 0; turn < 32; turn++) {
        if ((own + turn) % 3 != 0)
            sums[first + (own + turn) % 32] += own;
        mem_fence(CLK_LOCAL_MEM_FENCE);
    }
    uint expected = 0;
    for (uint lane = first; lane < first + 32; lane++)
        expected += (lane + (own - lane) % 32) % 3 != 0 ? lane : 0;
    out[get_global_id(0)] = sums[own] - expected;
}

kernel void reducing(global uint *out)
{
    volatile local uint parts[64];
    uint own = get_local_id(0);
    parts[own] = 1;
    for (uint step = 16; step > 0; step /= 2)
        if (own % 32 < step)
            parts[own] += parts[own + step];
    out[get_global_id(0)] = parts[own & 32] - 32;
}

// One store meets its own earlier turns: those of other lanes, and those with another value.
kernel void refilling(global uint *out)
{
    volatile local uint slots[64], latest[2];
    uint own = get_local_id(0), first = own & 32, errors = 0;
    for (uint turn = 0; turn < 8; turn++) {
        slots[first + (own + turn / 2) % 32] = own + turn;
        latest[own / 32] = turn;
        errors += slots[own] != first + (own - turn / 2) % 32 + turn || latest[own / 32] != turn;
    }
    out[get_global_id(0)] = errors;
}

kernel void across_warps(global uint *out)
{
    volatile local uint board[64];
    uint own = get_local_id(0);
    board[own] = own;
    out[get_global_id(0)] = board[own ^ 32] ^ own ^ 32; //~ race
}

kernel void in_one_instruction(global uint *a)
{
    a[get_global_id(0) / 2] += 1; //~ race
}
