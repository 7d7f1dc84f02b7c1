#define ADDER(name) void name(uint *cell, uint by) { *cell += by; }
#define TWICE(call) call; call
ADDER(bump)
uint *at(uint *, uint);
// Adds one array to another.
static void add(uint *to, const uint *from, uint n)
{
    for (uint j = 0; j < n; j++)
        bump(at(to, j), from[j]); // through a chain
}
uint *at(uint *base, uint index) { return base + index; }
void clear(uint *cell) { if (cell) *cell = 0; }
__constant uint table[1] = { 100 };
__kernel void k(__global uint *out)
{
    __local uint shared[64];
    uint i = get_global_id(0), own = i;
    clear(0);
    clear(out + i);
    *at(shared, i) = 1;
    TWICE(add(&own, table, 1));
    add(shared + i, &own, 1);
    add(out + i, shared + i, 1);
}
