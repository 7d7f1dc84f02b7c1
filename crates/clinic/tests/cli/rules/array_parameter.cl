typedef struct { uint part[3], grid[2][2]; } record;
#define SUMMER(name) uint name(const uint part[3])
SUMMER(total);
SUMMER(total) { return part[0] + part[1] + part[2]; }
uint corner(uint grid[2][2]) { return grid[1][1]; }
uint of(record *r) { return total(r->part) + corner(r->grid); }
__kernel void k(__global uint *out)
{
    uint i = get_global_id(0);
    record r = { { i, i + 1, i + 2 }, { { 0, 0 }, { 0, 7 } } };
    out[i] = of(&r);
}
