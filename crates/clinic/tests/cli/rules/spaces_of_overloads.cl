#define ANY __attribute__((overloadable))
#define TWICE(p) (first(p) + first(p))
ANY uint first(const uint *p) { return *p; }
ANY uint first(const float *p) { return *p * 1000; }
ANY void put(global uint *to, const uint *from) { *to = first(from); }
ANY void put(global uint *to, uint value) { *to = value; }
ANY uint which(uint *p) { return 1; }
ANY uint which(global uint *p) { return 2; }
constant float one = 1;
kernel void k(global uint *out) {
    local uint shared[64];
    uint i = get_global_id(0), own = 7, *unnamed = out;
    own *= which(unnamed);
    shared[i] = i;
    put(out + i, shared + i);
    put(out + i, TWICE(out + i) + first(shared + i) + first(&one) + 2 * first(&own));
}
