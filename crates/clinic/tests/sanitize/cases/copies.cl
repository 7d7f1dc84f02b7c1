// Two groups of 64. `a` has 128 words, `wide` 2048 and `l` 64, and `n` is 128. Each group has a half
// of `wide`. The kernels whose names begin with `sound` come first.

#define BOTH (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// Intel's vectoriser crashes on a plain kernel in which work-items might not all reach a copy.
#ifdef cl_intel_vec_len_hint
#define SCALAR __attribute__((intel_vec_len_hint(1)))
#else
#define SCALAR
#endif

event_t fetch(local uint *to, global const uint *from, int count, event_t chain)
{
    return async_work_group_copy(to, from, count, chain);
}

void finish(event_t *events, int count)
{
    wait_group_events(count, events);
}

kernel void sound_double_buffering(global uint *out, global uint *a, global uint *wide, int n)
{
    local uint tiles[2][16], results[2][64];
    int own = get_local_id(0), turns = n / 16;
    uint sum = 0;
    event_t loads[2], stores[2];
    wide += 1024 * get_group_id(0);
    loads[0] = fetch(tiles[0], a, 16, 0);
    for (int turn = 0; turn < turns; turn++) {
        int now = turn & 1;
        if (turn + 1 < turns)
            loads[now ^ 1] = fetch(tiles[now ^ 1], a + 16 * turn + 16, 16, 0);
        finish(loads + now, 1);
        if (turn >= 2)
            wait_group_events(1, &stores[now]);
        results[now][own] = sum += tiles[now][own % 16] + a[own];
        barrier(BOTH);
        stores[now] = async_work_group_copy(wide + 64 * turn, results[now], 64, 0);
    }
    finish(stores, 2);
    out[get_global_id(0)] = sum;
}

kernel void sound_chains_and_strides(global uint *out, global uint *a, global uint *wide, local uint *l)
{
    local uint rows[32][4];
    local uint3 points[4];
    int own = get_local_id(0);
    wide += 1024 * get_group_id(0);
    event_t all = 0;
    for (int row = 0; row < 32; row++)
        all = async_work_group_copy(rows[row], a + 4 * row, 3, all);
    async_work_group_copy(points, (global uint3 *)a, 4, all);
    // These lie between the rows, and between the elements.
    if (own < 32)
        rows[own][3] = own;
    l[own] = own;
    barrier(BOTH);
    event_t spread = async_work_group_strided_copy(wide, l, 64, 3, 0);
    wide[3 * own + 1] = l[63 - own];
    wait_group_events(1, &all);
    uint sum = rows[own / 2][own % 4] + points[own % 4].z + wide[3 * own + 2];
    event_t nothing = async_work_group_copy(l, a, 0, 0);
    sum += l[0];
    wait_group_events(1, &spread);
    wait_group_events(1, &nothing);
    barrier(BOTH);
    out[get_global_id(0)] = sum + wide[3 * own];
}

// No proof shows that the group agrees, but it does.
SCALAR kernel void sound_by_its_data(global uint *out, global uint *a, local uint *l, int n)
{
    int own = get_local_id(0), group = get_global_id(0) / 64;
    event_t done = 0;
    if (group == 1) {
        done = async_work_group_copy(l, a + (a[0] & 7), own / 64 + 32, done);
        wait_group_events(1, &done);
    }
    out[get_global_id(0)] = group == 1 ? l[own / 2] : 0;
}

kernel void uses_before_the_wait(global uint *out, global uint *a, global uint *wide, local uint *l)
{
    int own = get_local_id(0), i = get_global_id(0);
    wide += 1024 * get_group_id(0);
    event_t done = async_work_group_copy(l, wide, 64, 0);
    out[i] = l[own];                                                //~ async-copy
    barrier(BOTH);
    out[i] += l[63 - own] + wide[own];                              //~ async-copy
    barrier(BOTH);
    l[own] = 1;                                                     //~ async-copy
    wide[own] = 2;                                                  //~ async-copy
    wide[64 + own] = 3;
    barrier(BOTH);
    atomic_inc(l + 63);                                             //~ async-copy
    barrier(BOTH);
    out[i] += vload2(own / 2, l).x;                                 //~ async-copy
    wait_group_events(1, &done);
    l[own] = own;
    barrier(BOTH);
    done = async_work_group_strided_copy(wide + 128, l, 64, 2, 0);
    out[i] += wide[128 + 2 * own];                                  //~ async-copy
    out[i] += wide[129 + 2 * own];
    l[own] += 1;                                                    //~ async-copy
    wait_group_events(1, &done);
}

uint peek(local uint *tile, int index)
{
    return tile[index];                                             //~ async-copy
}

kernel void wrong_events(global uint *out, global uint *a, global uint *wide, int n)
{
    local uint tiles[2][64], rows[24][2];
    int own = get_local_id(0), i = get_global_id(0);
    event_t events[2];
    for (int index = 0; index < 2; index++)
        events[index] = fetch(tiles[index], a + 64 * index, 64, 0);
    finish(events, n / 128);
    out[i] = tiles[0][own];
    out[i] += peek(tiles[1], own);
    events[0] = async_work_group_copy(wide + 64 * get_group_id(0),
                                      tiles[1], 64, 0);             //~ async-copy
    finish(events, 2);
    event_t chain = 0;
    for (int row = 0; row < 24; row++)
        chain = fetch(rows[row], a + 5 * row, 2, chain);
    finish(events, 1);
    out[i] += rows[23][1];                                          //~ async-copy
    wait_group_events(1, &chain);
    out[i] += rows[22][1];
}

kernel void missing_waits(global uint *out, global uint *a, local uint *l, int n)
{
    event_t first = async_work_group_copy(l, a, 16, 0);             //~ async-copy
    first = async_work_group_copy(l + 16, a, 16, 0);
    wait_group_events(1, &first);
    event_t last = async_work_group_strided_copy(l + 32, a, 16, 2, 0); //~ async-copy
    if (get_group_id(0) == n / 128)
        return;
    wait_group_events(1, &last);
}

SCALAR kernel void unequal_copies(global uint *out, global uint *a, local uint *l, int n)
{
    int own = get_local_id(0);
    event_t done = async_work_group_copy(l + own / 16, a, 1, 0);    //~ async-copy
    async_work_group_copy(l + 8, a + own, 8, done);                 //~ async-copy
    async_work_group_copy(l + 16, a + own / 64, 8, done);
    async_work_group_copy(l + 24, a, 8 - (own == 63), done);        //~ async-copy
    async_work_group_strided_copy(l + 32, a, 8, 1 + own % 2, done); //~ async-copy
    if (own == 0)
        async_work_group_copy(l + 40, a, 8, done);                  //~ async-copy
    if (own > 40)
        done = async_work_group_copy(l + 48, a, 8, done);           //~ async-copy
    async_work_group_copy(l + 56, a + own / 64, 8, done);
    wait_group_events(1, &done);
    done = async_work_group_copy(l, a, 64, 0);
    if (get_global_id(0) >= n - 8)
        return;
    wait_group_events(1, &done);                                    //~ async-copy
    out[get_global_id(0)] = l[own];
}
