// Uses of memory that nothing has written, each beside sound code that is like it.
// `blank` and `spare` are new buffers, `out` and `wide` hold zeros, and `a` counts its bytes.

typedef struct {
    uchar tag;
    uint value, mass;
} Particle;

uint twice(uint value) { return 2 * value; }
uint ignore(uint value, uint other) { return other; }
uint fetch(global const uint *from, int i) { return from[i]; } //~ unwritten
uint peek(global const uint *from, int i) { return from[i]; }
void fill(uint *to, int count) { for (int k = 0; k < count; k++) to[k] = k; }
uint last(const uint *of) { return of[3]; } //~ unwritten
uint first(const uint *of) { return of[0]; }

kernel void buffers(global uint *out, global uint *blank, global uint *spare, global uint *wide)
{
    int i = get_global_id(0);
    out[i] = blank[i]; //~ unwritten
    out[i] = 3 * blank[i] + 1; //~ unwritten
    if (blank[i] > 7) //~ unwritten
        out[i] = 1;
    out[i] = wide[blank[i] % 4]; //~ unwritten
    uint kept = blank[i]; //~ unwritten
    out[i] = kept + i;
    out[i] = twice(blank[i]); //~ unwritten
    out[i] = fetch(blank, i);
    out[i] = min(blank[i], 9u); //~ unwritten
    out[i] = sqrt((float)blank[i]) > 2; //~ unwritten
    out[i] = i < 1000 ? blank[i] : 0; //~ unwritten
    out[i] = vload4(i / 4, blank).y; //~ unwritten
    spare[i] += 1; //~ unwritten
    out[i] = spare[i];
}

kernel void loaded_and_dropped(global uint *out, global uint *blank, int n)
{
    int i = get_global_id(0);
    uint beyond = blank[i], sum = 0;
    if (i >= n)
        out[i] = beyond;
    sum += i >= n ? beyond * 3 : 1;
    sum += beyond * (i >= n);
    sum += beyond & -(uint)(i >= n);
    sum += select(1u, beyond, i >= n);
    sum += ignore(blank[i], 1);
    uint lost = peek(blank, i);
    lost = 5;
    out[i] = sum + lost + (uint4)(1, 2, 3, beyond).x;
}

kernel void atomics(global uint *out, global uint *blank, global uint *spare)
{
    int i = get_global_id(0);
    local uint counter, cleared;
    atomic_inc(&blank[i % 4]); //~ unwritten
    atomic_xchg(&spare[i], 1);
    atomic_add(&spare[i], 1);
    if (get_local_id(0) == 0)
        cleared = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&cleared);
    atomic_inc(&counter); //~ unwritten
}

kernel void lanes_and_padding(global uint *out, global uint4 *blank, global Particle *spare)
{
    int i = get_global_id(0) % 32;
    if (get_global_id(0) >= 32)
        return;
    blank[i].xy = 1;
    uint4 copy = blank[i];
    out[i] = copy.x + blank[i].y + (2 * copy).y;
    out[i] = copy.w; //~ unwritten
    out[i] = blank[i].z; //~ unwritten
    blank[i] = copy;

    Particle made;
    made.tag = 1;
    made.value = 2;
    Particle moved = made;
    out[i] = moved.tag + moved.value;
    out[i] = moved.mass; //~ unwritten
    spare[i].value = 3;
    moved = spare[i];
    out[i] = moved.value;
    out[i] = moved.tag; //~ unwritten
    spare[i] = made;

    float3 three = 1;
    float4 four;
    four.xyz = three;
    out[i] = four.x + dot(four.xyz, three);
    out[i] = four.w; //~ unwritten
}

kernel void variables(global uint *out, int n)
{
    int i = get_global_id(0);
    uint sometimes, always, sum, bits;
    if (i % 2)
        sometimes = 1;
    if (i % 2)
        always = 1;
    else
        always = 2;
    if (i % 2)
        out[i] = sometimes + always;
    out[i] = sometimes; //~ unwritten
    for (int k = 0; k < n / 64; k++)
        sum += k; //~ unwritten
    out[i] = sum;
    bits = (bits & ~0xFFu) | 1;
    out[i] = bits & 0xFF;

    uint row[4], table[4] = {1};
    fill(row, n / 64);
    out[i] = row[i % 2] + first(row) + table[i % 4];
    out[i] = row[i % 4]; //~ unwritten
    out[i] = last(row);
    for (int turn = 0; turn < n / 64; turn++) {
        uint fresh[2];
        if (turn == 0)
            fresh[i % 2] = 1;
        out[i] = fresh[i % 2]; //~ unwritten
    }
    float whole;
    out[i] = modf(i / 2.0f, &whole) + whole;
}

kernel void tiles(global uint *out, global uint *blank, global uint *a, local uint *l)
{
    local uint partial[64], whole[64], halo[66], passed[64];
    int i = get_global_id(0), own = get_local_id(0);
    if (i < 120)
        partial[own] = i;
    if (own < 32)
        l[own] = i;
    whole[own] = i;
    halo[own] = own < 60 ? a[i] : blank[i];
    passed[own] = own < 60 ? a[i] : blank[i]; //~ unwritten
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = whole[63 - own] + partial[own % 56] + l[own / 2] + halo[own % 60];
    out[i] = partial[63 - own]; //~ unwritten
    out[i] = l[own]; //~ unwritten
    out[i] = passed[63 - own];
}

// The first sum takes in garbage that never reaches its result.
kernel void reductions(global uint *out)
{
    local uint spare_half[128], short_half[64];
    int own = get_local_id(0);
    spare_half[own] = 1;
    if (own < 40)
        short_half[own] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint pair = spare_half[own] + spare_half[own + 32];
    uint other = own < 32 ? short_half[own] + short_half[own + 32] : 0; //~ unwritten
    if (own < 32)
        out[get_global_id(0)] = pair + other;
}

kernel void copied(global uint *out, global uint *a)
{
    local uint tile[64];
    int i = get_global_id(0), own = get_local_id(0);
    event_t done = async_work_group_copy(tile, a, 48, 0);
    wait_group_events(1, &done);
    out[i] = tile[own % 48];
    out[i] = tile[own]; //~ unwritten
}

kernel void through_operators(global uint *out, global uint *blank, global uint *wide, int n)
{
    int i = get_global_id(0), unset, copy;
    if (i > n)
        unset = 0;
    wide[256 + i] = ++unset;                                //~ unwritten
    if ((copy = blank[i]) > 0)                              //~ unwritten
        wide[i] = 1;
    blank[i] > 0 ? (wide[i] = 1) : (wide[i] = 2);           //~ unwritten
    blank[i] && (wide[i] = 1);                              //~ unwritten
}

kernel void dropped_on_the_way(global uint *out, global uint *blank, global uchar *a, int n)
{
    int i = get_global_id(0), none = n - 128;
    bool is_beyond = i >= n;
    uint word;
    for (int k = 0; k < 4; k++)
        word = word << 8 | a[4 * i + k];
    out[i] = blank[i] * is_beyond + none * blank[i] + (word == 0);
}

// The elements that are out of bounds are copied as zeros, and count as written.
kernel void after_a_faulty_copy(global uint *out, global uint *a, local uint *l)
{
    event_t done = async_work_group_copy(l, a + 96, 64, 0); //~ out-of-bounds
    wait_group_events(1, &done);
    out[get_global_id(0)] = l[get_local_id(0)];
}
