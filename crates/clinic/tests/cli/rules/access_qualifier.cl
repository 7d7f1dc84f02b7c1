#define OUTPUT(name) __write_only __global uint *name
void emit(OUTPUT(sink), __read_only uint at) { sink[at] = at + 500; }
__kernel void k(OUTPUT(out)) { emit(out, get_global_id(0)); }
