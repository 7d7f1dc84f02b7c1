#define SHARED(type, name) __local type name
#define SPARE 10
uint neighbour(uint value);
uint count(void)
{
    SHARED(uint, tally);
    __local uchar spare[SPARE];
    if (get_local_id(0) == 0)
        tally = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&tally);
    barrier(CLK_LOCAL_MEM_FENCE);
    return tally + sizeof spare;
}
#undef SPARE
#define SPARE 1
uint both(uint value) { return neighbour(value) + count(); }
uint neighbour(uint value)
{
    __local uint board[64];
    board[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    return board[get_local_id(0) ^ 1];
}
__kernel void k(__global uint *out)
{
    uint board = get_global_id(0);
    out[board] = both(board);
}
