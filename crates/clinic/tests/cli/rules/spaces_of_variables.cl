#define POINTER(type) type *
#define BYTE_AT(base, n) (((uchar *)(base))[n])
typedef uint *cursor;
typedef const uint *reader;
typedef struct { uint *cells; uint count; } view;
__constant uint table[2] = { 10, 20 };
__kernel void k(__global uint *out)
{
    __local uint shared[64];
    uint i = get_global_id(0), own = 1;
    uint *mine = &own, *ours = shared + i, count = 3, *slot = NULL;
    POINTER(uint) again = ours;
    cursor walker = out;
    reader fixed = table, plain = mine;
    uint **indirect = &slot, *both[2] = { out, out + i };
    view whole = { out, 64 };
    *indirect = both[1];
    *again = count;
    for (uint *next = out, n = 0; n < i; n++)
        walker = ++next;
    *walker = 0;
    atomic_add(slot, *ours + fixed[1] + *plain + (slot == out + i));
    whole.cells[i] += BYTE_AT(table, 0) + i;
}
