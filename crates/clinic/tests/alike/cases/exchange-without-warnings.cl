// The option silences the warning, and the kernel still needs its repair.
// options: -w
// expect: (i ^ 32) + 1
kernel void k(global uint *out)
{
    uint i = get_global_id(0);
    volatile local uint board[64];
    board[i] = i + 1;
    out[i] = board[i ^ 32];
}
