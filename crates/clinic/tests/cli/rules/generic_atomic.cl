#define BUMP(counter, by) atomic_add(counter, by)
void bump(uint *counter, uint by) { BUMP(counter, by); }
__kernel void k(__global uint *out)
{
    __local uint shared[64];
    uint i = get_global_id(0);
    out[i] = shared[i] = 0;
    bump(shared + i, i);
    bump(out + i, 3 * shared[i]);
}
