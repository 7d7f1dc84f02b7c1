// Declarations that lower an alignment or promise that a function has no effects. `n` is 128.

typedef struct __attribute__((packed)) {
    uchar tag;
    uint value;
} Packed;

typedef uint __attribute__((aligned(1))) Loose;

__attribute__((noinline, pure)) uint fetch(global const uint *from, int index)
{
    return from[index];                                     //~ out-of-bounds
}

__attribute__((noinline, const)) global uint *after(global uint *word)
{
    return word + 1;
}

kernel void functions_without_effects(global uint *out, global uint *a, int n)
{
    int i = get_global_id(0);
    fetch(a, n);
    out[i] = after(a)[0] ^ 0x07060504;
    out[i] |= after(a)[n];                                  //~ out-of-bounds
}

kernel void unaligned_neighbours(global uchar *wide)
{
    int i = get_global_id(0);
    ((global Packed *)wide)[i].value = i;
    ((global Packed *)wide)[i].tag = ((global Packed *)wide)[i].value;
    *(global Loose *)(wide + 1025 + 4 * i) += i;
}

kernel void unaligned_races(global uint *out, global uchar *wide)
{
    int i = get_global_id(0);
    ((global Packed *)wide)->value = i;                     //~ race
    *(global Loose *)(wide + 65) += 1;                      //~ race
    wide[512 + 5 * i + 1] = 0;
    out[i] = ((global Packed *)(wide + 512))[4 - i % 2 * 4].value;  //~ race
}

kernel void a_shared_pointer(constant uint *c)
{
    constant uint *local latest;
    latest = c + get_local_id(0) % 16;                      //~ race
}
