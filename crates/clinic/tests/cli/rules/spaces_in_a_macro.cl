#define LOAD(from) (*(const uint *)(from))
#define CALL(on) twice(on)
uint twice(const uint *cell) { return 2 * *cell; }
__constant uint seven = 7;
__kernel void k(__global uint *out)
{
    uint i = get_global_id(0);
    out[i] = i;
    out[i] = LOAD(out + i) + LOAD(&seven) + LOAD(&i) + CALL(&i) + CALL(&seven) + (FLT_MAX > 1);
}
