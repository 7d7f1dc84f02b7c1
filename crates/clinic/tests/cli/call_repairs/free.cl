// Kernels that cannot observe their groups.
typedef ulong wide;
typedef int narrow;

uint place(void) { return get_global_id(0); }

kernel void number(global uint *out) { out[place()] = place(); }

kernel void last(global uint *out) { if (place() == get_global_size(0) - 1) *out = place(); }

kernel void add(global uint *out) { out[place()] += 2; }

kernel void echo(global uint *out, int width, narrow count, wide total, float scale) {
    out[0] = width;
    out[1] = count;
    out[2] = total;
    out[3] = total >> 32;
}
