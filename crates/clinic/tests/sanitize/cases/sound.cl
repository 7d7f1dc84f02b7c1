// Nothing here is a fault, and the results must be those of a run without Clinic.

typedef struct __attribute__((packed)) {
    uchar tag;
    uint value;
} Packed;

typedef uint __attribute__((aligned(1))) Loose;

typedef struct {
    uint count;
    uint items[1];
} List;

typedef struct {
    struct {
        short x, y;
    } corner;
    union {
        uint word;
        uchar bytes[4];
    };
} Shape;

enum Colour { RED, GREEN };

typedef struct {
    global const uint *start, *end;
} Span;

uint last(Span span)
{
    return span.end[-1];
}

uint nothing(void);

uint nothing(void)
{
    return 0;
}

uint sum(const uint words[4], uint (*rows)[2])
{
    return words[3] + rows[1][1];
}

uint first_of(__private uint *words)
{
    return *words;
}

kernel void pointers(global uint *out, global const uint *a, global const uint *b, int n)
{
    int i = get_global_id(0);
    global const uint *one_based = a - 1, *end = a + n, *p = 0;
    uint total = one_based[i + 1] + end[-1] + sizeof(nothing()) + sizeof a[1000] + nothing();
    for (p = a; p != end; p += 32)
        total += *p;
    p = i % 2 ? b : a;
    total += p[i] + (i < 0 ? p[-1] : 0) + (i < n - 1 && p[i + 1]);
    Span spans[2] = {{a, end}, {b, b + n}};
    total += last(spans[i % 2]) + *spans[1].start;
    total += *(global const uint *)(((size_t)(a + 3) + 15) & ~(size_t)15);
    size_t number = (size_t)b;
    total += ((global const uint *)number)[i];
    uint words[4] = {1, 2, 3, i}, rows[2][2] = {{5, 6}, {7, i}}, *flat = &rows[0][0];
    // Rusticl's plain kernel reads zero past the first row, so these are no part of the result.
    volatile uint walked = flat[i % 4] + rows[0][i % 4];
    out[i] = total + sum(words, rows) + first_of(words + i % 4) + (uint[]){4, 5}[i % 2];
}

kernel void types(global uint *out, global uchar *a, global uint *wide)
{
    int i = get_global_id(0);
    uint total = ((global Packed *)a)[i % 100].value + *(global Loose *)(a + i);
    total += ((global List *)a)->items[i % 100];
    global Shape *shapes = (global Shape *)wide;
    shapes[i].word = i;
    shapes[i].corner.y = shapes[i].bytes[0]++;
    Shape copies[2] = {shapes[i]};
    copies[i % 2].corner = shapes[i].corner;
    enum Colour colours[2] = {GREEN, RED};
    global float4 *points = (global float4 *)(wide + 512);
    points[i] = (float4)a[i];
    points[i].xz *= 2;
    points[i].hi.y--;
    points[i].s1 += 0.1f * points[i].x;
    float whole, waves[2];
    waves[i % 2] = modf(points[i].y, &whole);
    total += as_uint(waves[i % 2] + whole) + abs((char)-a[i]) + isnan(NAN) + ilogb(0.0f) % 7;
    out[i] = total + colours[i % 2] + copies[i % 2].corner.y + (uint)dot(points[i].wzyx, (float4)1) + vload3(i, a).z;
}

uint total_of(local uint *l, uint value)
{
    int own = get_local_id(0);
    l[own] = value;
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own >= step)
            continue;
        l[own] += l[own + step];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    value = l[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

// The work-items agree at every barrier, though only running the kernel can tell.
kernel void meetings(global uint *out, global uint *a, local uint *l)
{
    local uint is_busy;
    int own = get_local_id(0);
    uint value = own, total = a[own] & 3;
    for (;;) {
        if (own == 0)
            is_busy = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (value /= 4)
            is_busy = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (!is_busy)
            break;
        total += total_of(l, value);
    }
    out[get_global_id(0)] = total;
}

kernel void a_meeting_that_nobody_goes_to(global uint *out, int n)
{
    out[get_global_id(0)] = 1;
    if (get_local_id(0) > n)
        barrier(CLK_LOCAL_MEM_FENCE);
}

uint mirrored(local uint *l, uint value)
{
    l[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = l[63 - get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

kernel void meetings_in_a_switch(global uint *out, global uint *a, local uint *l)
{
    local uint rounds;
    int own = get_local_id(0);
    uint value = own, way = a[get_group_id(0) + 1] >> 2 & 7;
    if (own == 0)
        rounds = way + 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int outer = 0; outer < (rounds & 1) + 2; outer++) {
        for (int inner = 0; inner < 1 + (rounds & 3); inner++) {
            switch (way & 3) {
            case 0:
                way += 1;
            case 1:
                value += mirrored(l, value);
                break;
            default:
                way += 1;
            }
            if (own >= inner)
                continue;
            value++;
        }
        value += mirrored(l, value) > 99 ? own : 1;
    }
    out[get_global_id(0)] = value;
}

typedef struct {
    uchar tag;
    uint value;
} Padded;

kernel void sharing(global uint *out, global uint *a, global uint *wide, local uint *l)
{
    local uchar bytes[64];
    local uint4 fours[16];
    local Padded common;
    int i = get_global_id(0), own = get_local_id(0);
    atomic_add(wide + i % 4, i);
    atomic_max(wide + 4, *(volatile global uint *)(wide + 4) > 1000 ? 0 : i);
    wide[5] = 42;
    vstore4((uint4)(7), 0, wide + 8 + i);
    ((global uchar *)(wide + 256))[i] = bytes[own] = i;
    if (own % 4 == 0)
        fours[own / 4].x = i;
    else if (own % 4 == 1)
        fours[own / 4].y = i;
    global uint4 *points = (global uint4 *)(wide + 1024);
    if (i % 2)
        points[i / 2].w = i;
    else
        wide[1536 + i] = dot(convert_float3(points[i / 2].xyz), 1);
    Padded padded = ((global Padded *)a)[own];
    padded.tag = padded.value = 1;
    common = padded;
    wide[512 + i] = i;
    event_t done = async_work_group_copy(l, a + 64 * get_group_id(0), 64, 0);
    wait_group_events(1, &done);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    out[i] = wide[512 + (i ^ 1)] + bytes[63 - own] + l[own ^ 5] + fours[own % 16].x;
}

static uint stirred(local const uint *table, uint value)
{
    for (int round = 0; round < 9; round++)
        value += table[value % 64] ^ table[value / 8 % 64] * table[value / 64 % 64] - table[value / 512 % 64];
    return value;
}

// The checks make the helper too large to inline, and it is always passed the same array.
kernel void with_a_static_helper(global uint *out)
{
    local uint table[64];
    int i = get_global_id(0);
    table[get_local_id(0)] = 77 * i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = stirred(table, stirred(table, stirred(table, i) + 1) + 2);
}

kernel void sampled(global uint *out, read_only image2d_t picture)
{
    const sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    int i = get_global_id(0);
    out[i] = read_imageui(picture, edge, (int2)(i - 20, i)).x + read_imageui(picture, (int2)(i % 16, 7)).y;
}

typedef struct {
    uint head, tail[3];
} Linked;

kernel void from_a_member_to_its_container(global uint *wide)
{
    global uint *tail = ((global Linked *)wide)[get_global_id(0)].tail;
    ((global Linked *)((global char *)tail - sizeof(uint)))->head = 5;
}

// One exchange succeeds. Those that fail write nothing, so the reads are no races.
kernel void electing(global uint *out, global uint *wide)
{
    local uint owner;
    if (get_local_id(0) == 0)
        owner = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (atomic_cmpxchg(&owner, 0, 1) == 0)
        out[get_group_id(0)] = owner;
    if (atomic_cmpxchg(wide, 0, 7) == 0)
        out[2] = wide[0];
    out[3 + get_global_id(0) / 128] = atomic_cmpxchg(wide + 1, 5, 6) + wide[1];
}

// Clang makes -1 of `true` in a cast to a vector, and 1 in a literal.
kernel void truth_in_vectors(global int *wide, global const int *a)
{
    bool is_odd[1] = {a[get_global_id(0)] & 4};
    wide[get_global_id(0)] = ((int2)is_odd[a[0] & 0]).y;
}
