#define IS_SET(pointer) ((pointer) != NULL)
__kernel void k(__global uint *out)
{
    uint i = get_global_id(0);
    __global uint *target = i & 1 ? out + i : NULL;
    out[i] = IS_SET(target);
}
