// Two groups of 64. A race is reported at the later of its two lines. None lies inside one warp.

kernel void in_local_memory(global uint *out, local uint *l)
{
    local uint board[64], flag, sum, bins[4], late[4];
    int i = get_global_id(0), own = get_local_id(0);
    board[own] = own;
    out[i] = board[own ^ 32];                           //~ race
    out[i] += board[own];
    flag = own;                                         //~ race
    if (own == 0)
        sum = 0;
    l[own] = own;
    if (own < 4)
        bins[own] = late[own] = 0;
    atomic_inc(&bins[(own + 1) % 4]);                   //~ race
    barrier(CLK_LOCAL_MEM_FENCE);
    sum += 1;                                           //~ race
    uint next = l[(own + 1) % 64];
    l[own] = next + 1;                                  //~ race
    atomic_inc(&late[own % 4]);
    out[i] += late[0];                                  //~ race
}

kernel void in_a_reduction(global uint *out, local uint *l)
{
    int own = get_local_id(0) % 32 * 2 + get_local_id(0) / 32;
    l[own] = own + 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 32; step > 0; step /= 2) {
        if (own < step)
            l[own] += l[own + step];                    //~ race
        if (step > 4)
            barrier(CLK_LOCAL_MEM_FENCE);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = l[0];
}

void count(global uint *bins, int bin)
{
    bins[bin]++;                                        //~ race
}

kernel void in_global_memory(global uint *out, global uint *a, global uint *wide)
{
    int i = get_global_id(0), own = get_local_id(0);
    out[i / 2] = i;                                     //~ race
    count(wide, i % 4);
    if (own == 0)
        wide[8] = i;                                    //~ race
    a[i] = i;
    barrier(CLK_GLOBAL_MEM_FENCE);
    wide[128 + i] = a[(i + 64) % 128];                  //~ race
    wide[256 + i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    wide[384 + i] = wide[256 + (i ^ 32)];               //~ race
    vstore2((uint2)(i), 0, wide + 512 + i);             //~ race
    ((global uchar *)(wide + 768))[i] = i;
    wide[896 + i] = wide[768 + (i ^ 32) / 4];           //~ race
}

// `again` is the same buffer as `a`.
kernel void through_two_names(global const uint *a, global uint *again)
{
    int i = get_global_id(0);
    uint next = a[(i + 1) % 128];
    again[i] = next + 1;                                //~ race
}

kernel void with_a_copy(global uint *out, global uint *a, local uint *l)
{
    l[get_local_id(0)] = a[get_global_id(0)];
    event_t done = async_work_group_copy(out + 64 * get_group_id(0), l, 64, 0); //~ race
    wait_group_events(1, &done);
}

// Only the first exchange writes, but the others read.
kernel void with_failed_exchanges(global uint *out, global uint *wide)
{
    local uint early, late;
    int own = get_local_id(0);
    if (own == 0)
        late = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own == 0)
        early = 0;
    atomic_cmpxchg(&early, 0, 1);                       //~ race
    atomic_cmpxchg(&late, 0, 1);
    if (own == 63)
        late = 2;                                       //~ race
}

kernel void with_values_that_are_much_alike(global uint *wide)
{
    int i = get_global_id(0);
    for (uint turn = 0; turn < 32; turn++)
        wide[i % 64 * 32 + turn] = i % 64 * 32 + turn + i / 64 * 251 * (turn + 1);  //~ race
}

kernel void after_thousands_of_barriers(global uint *out)
{
    local uint ring[64];
    int own = get_local_id(0);
    for (int turn = 0; turn < 9000; turn++)
        barrier(CLK_LOCAL_MEM_FENCE);
    ring[own] = own;
    out[get_global_id(0)] = ring[own ^ 32];             //~ race
}

// The first group has no race, so it cannot stand for the others.
kernel void only_in_a_later_group(global uint *out, global uint *a)
{
    local uint by_address[64], by_branch[64], by_value[1], by_data[64];
    int i = get_global_id(0), own = get_local_id(0), group = get_group_id(0);
    by_address[own] = by_branch[own] = by_data[own] = own;
    out[i] = by_address[own ^ 32 * group];              //~ race
    if (i >= 64)
        out[i] = by_branch[own ^ 32];                   //~ race
    out[i] = by_data[own ^ (a[i] - a[i] + i / 64 * 32)];    //~ race
    if (own % 32 == 0)
        by_value[0] = own * group;                      //~ race
}

kernel void in_an_image(write_only image2d_t target)
{
    int i = get_global_id(0);
    if (i < 64)
        write_imageui(target, (int2)(i % 16, i / 16), (uint4)i);
    write_imageui(target, (int2)(i % 16, 4), (uint4)7);
    write_imageui(target, (int2)(i % 16, 5 + i / 16 % 2), (uint4)(i / 64));     //~ race
}

kernel void called(global uint *wide, int n)
{
    wide[get_global_id(0) + 512] = n;
    if (n == 0)
        wide[1024 + get_local_id(0)] = get_group_id(0);     //~ race
}

kernel void calling(global uint *out, global uint *wide)
{
    int i = get_global_id(0);
    wide[(i ^ 32) + 512] = 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    called(wide, 0);
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = wide[(i ^ 32) + 512];
}

// Each is a step away from an access that needs no cell.
kernel void beside_own_elements(global uint *out)
{
    local uint tile[2][64], line[64];
    uint own = get_local_id(0);
    line[own] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[get_local_id(1)][get_local_id(2)] = own;           //~ race
    for (int turn = 0; turn < 2; turn++) {
        out[get_global_id(0)] = line[own ^ 32] & 0; barrier(CLK_LOCAL_MEM_FENCE); line[own] = turn; //~ race
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    line[(uchar)(own * 0)] = own;                           //~ race
}
