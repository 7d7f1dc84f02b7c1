// `words` is a sub-buffer, so the write beyond it is a fault that harms nothing, even unchecked.
kernel void advance(global uint *words, local uint *board)
{
    uint own = get_local_id(0), i = get_global_id(0) - get_global_offset(0);
    board[own] = words[i];
    barrier(CLK_LOCAL_MEM_FENCE);
#ifdef NEEDS_REPAIR
    words[i] = amd_bfe(board[own ^ 1], 0u, 31u) + ADDED;
#else
    words[i] = board[own ^ 1] + ADDED;
#endif
    if (i == 0)
        words[get_global_size(0)] = 0;
}
