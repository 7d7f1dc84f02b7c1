#pragma OPENCL EXTENSION cl_amd_media_ops2 : enable // for amd_bfe
#define FIELD(kind, x) amd_##kind(x, 1u, 2u)
__kernel void k(__global uint *out)
{
    uint i = get_global_id(0);
    out[i] = FIELD(bfe, i) + amd_bitalign(i, 0u, 28u);
}
