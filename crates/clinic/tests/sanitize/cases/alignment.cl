// Byte k of `a` and of `c` holds k. Every kernel leaves `out` at zero if the accesses are carried out.

#define WORD(at) ((at) * 0x01010101u + 0x03020100u)

uint word_at(global const uint *from)
{
    return *from;                                                       //~ misaligned
}

kernel void reads(global uint *out, global uchar *a, constant uchar *c, int n)
{
    int i = get_global_id(0), odd = n / 128;
    out[i] = *(global uint *)(a + odd) ^ WORD(1);                       //~ misaligned
    out[i] |= *(global ushort *)(a + odd) ^ 0x0201;                     //~ misaligned
    out[i] |= (uint)(*(global ulong *)(a + 4 * odd) >> 32) ^ WORD(8);   //~ misaligned
    uint4 four = *(global uint4 *)(a + 8 * odd);                        //~ misaligned
    out[i] |= four.x ^ WORD(8) | four.w ^ WORD(20);
    out[i] |= ((global uint4 *)(a + 4 * odd))[1].y ^ WORD(24);          //~ misaligned
    out[i] |= word_at((global uint *)(a + 2 * odd)) ^ WORD(2);
    out[i] |= vload2(1, (global uint *)(a + odd)).y ^ WORD(13);         //~ misaligned
    out[i] |= *(constant uint *)(c + 3 * odd) ^ WORD(3);                //~ misaligned
    out[i] |= vloada_half4(0, (global half *)(a + 2 * odd)).x <= 0;     //~ misaligned
}

typedef struct {
    uint tag;
    ulong value;
} Slot;

kernel void writes(global uint *out, global uchar *wide, int n)
{
    int i = get_global_id(0), odd = n / 128;
    global uchar *slot = wide + 64 * i;
    *(global ulong *)(slot + 4 * odd) = 0x0807060504030201;             //~ misaligned
    out[i] = slot[4] ^ 1 | slot[11] ^ 8;
    *(global ulong2 *)(slot + 8 * odd) = (ulong2)(5, 6);                //~ misaligned
    out[i] |= slot[8] ^ 5 | slot[16] ^ 6;
    *(global uint *)(slot + 15 * odd) += 0x100;                         //~ misaligned
    out[i] |= slot[16] ^ 7;
    ((global Slot *)(slot + 28 * odd))->value = 9;                      //~ misaligned
    out[i] |= slot[36] ^ 9;
    vstore2((ushort2)(3, 4), 0, (global ushort *)(slot + 45 * odd));    //~ misaligned
    out[i] |= slot[47] ^ 4;
    slot[50] = 1;
    out[i] |= atomic_add((global uint *)(slot + 50 * odd), 2) ^ 1;      //~ misaligned
    out[i] |= slot[50] ^ 3;
}

kernel void in_other_spaces(global uint *out, local uint *l, int n)
{
    int i = get_global_id(0), own = get_local_id(0), odd = n / 128;
    l[own] = WORD(4 * own);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = *(local uint *)((local uchar *)l + odd) ^ WORD(1);         //~ misaligned
    out[i] |= (*(local uint2 *)(l + i % 2)).y ^ WORD(4 + i % 2 * 4);    //~ misaligned
    uint words[3] = {WORD(0), WORD(4), WORD(8)};
    out[i] |= *(uint *)((uchar *)words + 2 * odd) ^ WORD(2);            //~ misaligned
    *(ushort *)((uchar *)words + 3 * odd) = 0;                          //~ misaligned
    out[i] |= words[1] ^ 0x07060500;
}
