// Each work-item sums a row of a tile whose rows all begin in one bank.
kernel void row_sums(global const float *in, global float *out) {
    local float tile[32][32 + MENDED];
    const int own = get_local_id(0);
    for (int i = 0; i < 4; i++) tile[own / 32 + 8 * i][own % 32] = in[(get_global_id(0) + 256 * i) % N];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int i = 0; i < 32; i++) sum += tile[own % 32][(i + own / 32) % 32];
    out[get_global_id(0)] = sum;
}
