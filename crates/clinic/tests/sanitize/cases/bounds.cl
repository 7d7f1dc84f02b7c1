// `a` and `b` are neighbours of 128 words each, `c` has 16 and `l` 64, and `n` is 128.
// Every kernel leaves `out` at zero if bad reads give zero, and must not change `b`.

kernel void global_memory(global uint *out, global uint *a, global uint *b, int n)
{
    int i = get_global_id(0);
    out[i] = i == 127 ? a[i + 1] : 0;                       //~ out-of-bounds
    out[i] |= i == 0 ? b[i - 1] : 0;                        //~ out-of-bounds
    a[n + i] = 7;                                           //~ out-of-bounds
    a[n] += 1;                                              //~ out-of-bounds
    a[n + 1]++;                                             //~ out-of-bounds
    --a[-1 - i];                                            //~ out-of-bounds
    out[i] |= *(a + n);                                     //~ out-of-bounds
    out[i] |= n[a];                                         //~ out-of-bounds
    out[i] |= a[(ulong)n << 33];                            //~ out-of-bounds
    out[i] |= a[(uint)(i - n)];                             //~ out-of-bounds
}

kernel void moving_pointers(global uint *out, global uint *a, global uint *b, int n)
{
    int i = get_global_id(0);
    global uint *p = a + n - 1;
    p++;
    *p = 1;                                                 //~ out-of-bounds
    p = i & 1 ? a : b;
    out[i] = p[i & 1 ? n : -1];                             //~ out-of-bounds
    for (global uint *q = a + i; q <= a + n; q += 64)
        *q++ = 0, q--;                                      //~ out-of-bounds
    global uint *r = (global uint *)((size_t)a + 4 * n);
    *r = 2;                                                 //~ out-of-bounds
    global uint *none = n ? 0 : a;
    out[i] |= none[i];                                      //~ out-of-bounds
    out[i] |= (p = &a[n - 2])[2];                           //~ out-of-bounds
    global uint *braced = {a};
    out[i] |= braced[n];                                    //~ out-of-bounds
}

uint fetch(global const uint *from, int index)
{
    return from[index];                                     //~ out-of-bounds
}

void put(global uint *to, uint value);

global uint *row(global uint *table, int number)
{
    return table + 16 * number;
}

void put_in_row(global uint *table, int number)
{
    put(row(table, number), 3);
}

void put(global uint *to, uint value)
{
    *to = value;                                            //~ out-of-bounds
}

__attribute__((overloadable)) uint peek(local uint *from, int index)
{
    return from[index];                                     //~ out-of-bounds
}

__attribute__((overloadable)) uint peek(constant uint *from, int index)
{
    return from[index];                                     //~ out-of-bounds
}

#define AT(buffer, x, y) buffer[(y) * 16 + (x)]
#define CLEAR(buffer, y) AT(buffer, 0, y) = 0

kernel void helpers_and_macros(global uint *out, global uint *a, constant uint *c, local uint *l, int n)
{
    int i = get_global_id(0);
    out[i] = fetch(a, n) | peek(l, n / 2) | peek(c, n / 8);
    put_in_row(a, n / 16);
    out[i] |= row(a, 7)[n / 8];                             //~ out-of-bounds
    out[i] |= AT(a, 0, n / 16);                             //~ out-of-bounds
    CLEAR(a, n / 16);                                       //~ out-of-bounds
}

kernel void casts_and_vectors(global uint *out, global uint *a, int n)
{
    int i = get_global_id(0);
    out[i] = ((global uchar *)a)[4 * n];                    //~ out-of-bounds
    ((global ulong *)a)[n / 2] = 1;                         //~ out-of-bounds
    global uint4 *fours = (global uint4 *)a;
    out[i] |= fours[n / 4].y;                               //~ out-of-bounds
    fours[n / 4].zw = (uint2)(1, 2);                        //~ out-of-bounds
    fours[n / 4].lo.x += 5;                                 //~ out-of-bounds
    out[i] |= vload4(0, a + n - 3).x;                       //~ out-of-bounds
    out[i] |= vload3(n / 3, a).x;                           //~ out-of-bounds
    vstore8((uint8)(9), n / 8, a);                          //~ out-of-bounds
    vstore2((uint2)(9), 0, a + n - 1);                      //~ out-of-bounds
    out[i] |= as_uint(vload_half(2 * n, (global half *)a)); //~ out-of-bounds
    vstore_half4((float4)(1), n / 2, (global half *)a);     //~ out-of-bounds
    fract(1.5f, (global float *)a + n);                     //~ out-of-bounds
}

typedef struct {
    uint head;
    uint words[3];
    uint tail;
} Entry;

typedef struct {
    global uint *first, *second;
} Pair;

uint second_at(Pair pair, int index)
{
    return pair.second[index];                              //~ out-of-bounds
}

void advance(global uint *__private *cursor, int steps)
{
    *cursor += steps;
}

kernel void structures(global uint *out, global uint *a, global uint *b, int n)
{
    int i = get_global_id(0);
    global Entry *entries = (global Entry *)a;
    out[i] = entries[n / 5].tail;                           //~ out-of-bounds
    (entries + n / 4)->head = 1;                            //~ out-of-bounds
    out[i] |= entries[1].words[n / 40];                     //~ out-of-bounds
    Entry own = entries[n / 5];                             //~ out-of-bounds
    entries[n / 4] = own;                                   //~ out-of-bounds
    own.words[n / 40] = 1;                                  //~ out-of-bounds
    out[i] |= own.head | own.tail;
    global uint *words = entries[2].words;
    out[i] |= words[-n / 128];                              //~ out-of-bounds

    Pair pair = {a, b};
    pair.first[n] = 1;                                      //~ out-of-bounds
    out[i] |= second_at(pair, -1);
    global uint *both[2];
    both[0] = a + 1;
    both[1] = b + 1;
    out[i] |= both[i & 1][i & 1 ? -2 : n - 1];              //~ out-of-bounds
    global uint *cursor = a;
    advance(&cursor, n + 4);
    *cursor = 1;                                            //~ out-of-bounds
}

constant uint primes[4] = {2, 3, 5, 7};

void fill(uint *to, int count)
{
    for (int index = 0; index < count; index++)
        to[index] = 0;                                      //~ out-of-bounds
}

kernel void other_spaces(global uint *out, constant uint *c, local uint *l, int n)
{
    local uint line[64], tile[8][8];
    int i = get_global_id(0), own = get_local_id(0);
    line[own] = l[own] = tile[own / 8][own % 8] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = c[n / 8];                                      //~ out-of-bounds
    out[i] |= primes[n / 32];                               //~ out-of-bounds
    out[i] |= "abc"[n / 32];                                //~ out-of-bounds
    out[i] |= line[own + 1];                                //~ out-of-bounds
    out[i] |= l[own - 1];                                   //~ out-of-bounds
    l[n / 2] = 1;                                           //~ out-of-bounds
    tile[n / 16][0] = 1;                                    //~ out-of-bounds
    tile[7][n / 16] = 1;                                    //~ out-of-bounds
    out[i] |= vload2(n / 4, line).x;                        //~ out-of-bounds

    uint small[4] = {0}, next[4] = {0}, single = 0;
    small[n / 32] = 1;                                      //~ out-of-bounds
    for (int index = 0; index <= 4; index++)
        out[i] |= next[index];                              //~ out-of-bounds
    out[i] |= small[(i + n - 128) & 4];                     //~ out-of-bounds
    out[i] |= (&single)[n / 128];                           //~ out-of-bounds
    fill(small, n / 25);
}

kernel void atomics_and_copies(global uint *out, global uint *a, local uint *l, int n)
{
    int i = get_global_id(0);
    out[i] = atomic_inc(a + n);                             //~ out-of-bounds
    out[i] |= atomic_cmpxchg(&a[-1], 0, 1);                 //~ out-of-bounds
    out[i] |= atomic_add(&l[n / 2], 1);                     //~ out-of-bounds
    event_t done = async_work_group_copy(l, a + 96, 64, 0); //~ out-of-bounds
    wait_group_events(1, &done);
    out[i] |= l[31] ^ 0xFFFEFDFC | l[32];
    barrier(CLK_LOCAL_MEM_FENCE);
    done = async_work_group_copy(l + 32, a, n / 2, 0);      //~ out-of-bounds
    wait_group_events(1, &done);
    done = async_work_group_strided_copy(a + n, l, 4, 2, 0); //~ out-of-bounds
    wait_group_events(1, &done);
}

// Both images are 16 by 8.
kernel void images(global uint *out, write_only image2d_t target, read_only image2d_t picture, int n)
{
    int i = get_global_id(0);
    write_imageui(target, (int2)(i % 16 + 1, i / 16), 1);   //~ out-of-bounds
    write_imageui(target, (int2)(0, -n), 1);                //~ out-of-bounds
    out[i] = read_imageui(picture, (int2)(0, n / 16)).x;    //~ out-of-bounds
}

kernel void pointers_from_expressions(global uint *out, global uint *a, int n)
{
    int i = get_global_id(0);
    uint small[2] = {0};
    out[i] = ({ global uint *p = a; p + 1; })[n - 1];       //~ out-of-bounds
    out[i] |= *({ ({ a + n; }); });                         //~ out-of-bounds
    out[i] |= ({ small[1] = 0; small; })[n / 64];           //~ out-of-bounds
    out[i] |= (a ?: out)[n];                                //~ out-of-bounds
    out[i] |= (uint[]){1, 2}[n / 64];                       //~ out-of-bounds
}
