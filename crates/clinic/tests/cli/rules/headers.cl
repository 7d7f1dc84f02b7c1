#include "headers.h"
#define T uint
#define NAME first
#include "template.h"
__constant uint table[1] = { 4 };
__kernel void k(__global uint *out)
{
    uint32_t i = get_global_id(0);
    out[i] = i;
    out[i] = first(out + i) + first(table) + root(i * i);
}
