#define BUFFER(name) uint *name
__kernel void k(BUFFER(out)) { out[get_global_id(0)] = 3; }
