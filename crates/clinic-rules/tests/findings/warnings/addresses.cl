#define LENGTH 4
#define WORD_AT(bytes, at) (*(global uint *)((bytes) + (at)))
typedef struct { uint head; uchar body[12]; } slot;
typedef struct { uint count, more[1]; } open_ended;
typedef struct __attribute__((packed)) { uint word; } loose;
typedef uint __attribute__((aligned(1))) any_uint;
constant int table[LENGTH] = { 0 };
ulong load(global uchar *from) { return *(global ulong *)from; } //~ warning misaligned-cast
uint word(global uchar *from) { return *(global uint *)from; }
int fifth(const int *from) { return from[4]; } //~ warning index-out-of-range
int at(const int *from, int n) { return n > 4 ? from[4] : 0; }

kernel void alignment(global uchar *bytes, global float *reals, global slot *slots, global ulong *out, uint n)
{
    uint i = get_global_id(0);
    global uchar *record = bytes + 32 * i;
    out[0] = WORD_AT(record, 2); //~ warning misaligned-cast
    out[1] = load(record + 4);
    out[2] = ((global float4 *)(reals + 4 * i + 1))->x; //~ warning misaligned-cast
    out[3] = *(global ulong *)slots[i].body; //~ warning misaligned-cast
    out[4] = *(global ushort *)&bytes[(i << 1) | 1]; //~ warning misaligned-cast
    out[9] = ((global float4 *)&reals[3 * i])->x; //~ warning misaligned-cast
    if (i < n && n > 4)
        out[9] = *(global uint *)(bytes + 3 * i); //~ warning misaligned-cast

    if (i < 1)
        out[9] = *(global uint *)(bytes + i);
    if (i % 2 == 0)
        out[9] = word(bytes + 2 * i);
    if (i % 4 == 0 && ((size_t)(record + 1) & 3) == 0)
        out[9] = *(global uint *)(record + 1);
    if (i % 4 == 0)
        out[9] = *(global uint *)(bytes + i);
    out[5] = *(global uint *)(record + 8) + *(global uint *)(bytes + n) + *(global uint *)(bytes + n + 1);
    out[6] = *(global ulong *)(slots[i].body + 4) + vload4(0, reals + 1).x;
    out[7] = ((global loose *)(record + 1))->word + *(global any_uint *)(record + 1);
    for (global uchar *next = record + 1; next < record + 9; next++)
        if (((size_t)next & 3) == 0)
            out[8] = *(global uint *)next;
}

void put(global uchar3 *pixel) { vstore3((uchar3)1, 0, (global uchar *)pixel); }
void spoil(global uchar3 *pixel) { *pixel = 1; }
global uchar3 *pixel_at(global uchar *bytes) { return (global uchar3 *)bytes; } //~ warning misaligned-cast

kernel void carried(global uchar *bytes, global uint *out, int stride)
{
    global uchar *own = bytes + 3 * get_global_id(0);
    global uchar3 *row = (global uchar3 *)own, *other;
    for (int y = 0; y < 4; y++, row = (global uchar3 *)((global uchar *)row + stride))
        vstore3((uchar3)0, 0, (global uchar *)row);
    put(stride > 0 ? (global uchar3 *)own : row + 1);
    out[0] = (size_t)(global uint *)own & 3;
    out[1] = *(global ushort *)(global ulong *)(bytes + 2);

    out[2] = *(global uint *)(global ulong *)(bytes + 2); //~ warning misaligned-cast
    spoil((global uchar3 *)own); //~ warning misaligned-cast
    out[3] = pixel_at(own)->x;
    other = (global uchar3 *)own; //~ warning misaligned-cast
    put(other);
    global uchar3 *copy = other + 1;
    out[4] = copy[1].x;
}

ulong in_halves(global ulong *p) { return upsample(((global uint *)p)[1], *(global uint *)p); }
ulong of_round(uint round, global ulong *p) { return round == 1 || round == 2 ? p[1] ^ *p : in_halves(p); }
ulong of_slot(uint round, global char *table) { return of_round(round, (global ulong *)(table + 8 + (round - 1) / 2 * 4)); }
kernel void first_round(global char *table, global ulong *out) { *out = of_slot(1, table); }
kernel void third_round(global char *table, global ulong *out) { *out = of_slot(3, table) + of_slot(2, table); }
kernel void wrong_round(global char *table, global ulong *out) { *out = of_round(2, (global ulong *)(table + 4)); } //~ warning misaligned-cast
kernel void any_round(global char *table, global ulong *out, uint n) { *out = of_round(n, (global ulong *)(table + 4)); } //~ warning misaligned-cast

kernel void indices(global int *out, global open_ended *list, int n)
{
    int own[LENGTH] = { 0 }, grid[2][3] = { 0 }, *end = &own[LENGTH];
    const int last = LENGTH;
    out[0] = table[LENGTH]; //~ warning index-out-of-range
    own[-1] = 1; //~ warning index-out-of-range
    out[1] = n ? own[last] : 0; //~ warning index-out-of-range
    out[2] = grid[1][3]; //~ warning index-out-of-range
    out[3] = *end; //~ warning index-out-of-range
    out[4] = fifth(own);
    for (int i = 0; i <= LENGTH; i++)
        out[i] = own[i]; //~ warning index-out-of-range
    for (int i = LENGTH; i > 0; i--)
        out[i] = own[i]; //~ warning index-out-of-range
    for (int i = 0; i < 5; i += 2)
        out[i] = own[i]; //~ warning index-out-of-range
    if (n)
        out[0] = vload4(1, own).x; //~ warning index-out-of-range
    vstore3((int3)0, 0, own + 2); //~ warning index-out-of-range

    for (int i = 0; i < 9; i++) {
        if (i == n)
            break;
        out[i] = own[i];
    }
    for (int i = 0; i < 6; i += 3)
        out[i] = own[i];
    vstore3(vload3(0, own + 1), 1, &grid[0][0]);
    out[5] = end[-1] + at(own, n) + list->more[7] + (&grid[0][0])[5] + sizeof own[9];
    if (LENGTH > 4)
        out[6] = own[4];
    for (int i = 0; i < LENGTH; i++)
        out[7] += i > 0 ? own[i - 1] : 0;
}
