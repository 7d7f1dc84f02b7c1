// Each line that ends in a comment has those counts, for 4 groups of 64 work-items. They are worked out by
// hand, from the definitions in the manual.

typedef struct { float x, y, z; int tag; } particle;
typedef struct __attribute__((packed)) { uchar kind; uint value; } packet;

float fetch(global const float *in, int index) {
    if (index % 2) // executions=16 branches=16 divergent_branches=8
        return 0; // executions=8 active_lanes=16
    return in[index]; // requests=16 sectors=96 active_lanes=24
}

#define STORE(to, value) (to)[id] = (value)

kernel void counted(global const float *in, global float *out, global const particle *particles,
                    global const packet *packets, global uint *counters) {
    local float tile[64 * 4];
    const int id = get_global_id(0), own = get_local_id(0);
    float sum = in[id]; // executions=8 active_lanes=32 requests=8 sectors=32 fewest_sectors=32
    sum += in[id + 1]; // requests=8 sectors=40 fewest_sectors=32
    sum += in[8 * id]; // requests=8 sectors=256 fewest_sectors=32
    sum += in[get_group_id(0)]; // requests=8 sectors=8
    sum += particles[id].y; // requests=8 sectors=128
    sum += packets[id].value % 2; // requests=8 sectors=40
    sum += vload4(id, in).w; // requests=8 sectors=128 fewest_sectors=128
    sum += ((global const float4 *)in)[2 * id].x; // requests=8 sectors=256 fewest_sectors=32
    sum += own < 8 ? in[id] : 0; // requests=4 sectors=4
    sum += fetch(in, id) + fetch(in, 2 * id);

    tile[own] = sum; // local_requests=8 bank_conflicts=0 requests=0
    tile[64 + 2 * own] = sum; // local_requests=8 bank_conflicts=8
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = tile[own % 2 * 32]; // bank_conflicts=8

#pragma unroll 1
    for (int turn = 0; turn < own % 4; turn++) { // branches=32 divergent_branches=24
        if (turn == own / 32) // executions=24 active_lanes=16
            continue;
        sum += in[id]; // requests=16 sectors=64
    }
    int left = own % 2;
    while (left-- > 0) // branches=16 divergent_branches=8
        sum += in[id]; // requests=8 active_lanes=16
    for (;;) {
        if (++left > own % 2) break; // branches=24 divergent_branches=8
    }
    do
        sum += 1; // executions=8
    while (in[id] < 0); // requests=8 branches=8 divergent_branches=0
    switch (own % 2) { // divergent_branches=8
    case 0:
        sum += in[id / 2]; // requests=8 sectors=16 active_lanes=16
    default:
        sum += 1; // executions=8 active_lanes=32
    }
    if (own >= 48) goto done; // divergent_branches=4
    atomic_inc(counters + own % 2); // requests=8 sectors=8 atomics=192 atomic_conflicts=176
done:
    STORE(out, sum); // requests=8 sectors=32
    out[id] += 1; // requests=16 sectors=64
}
