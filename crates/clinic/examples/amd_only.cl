// Written for AMD's driver alone: it blends two RGB565 pixels and tells how far apart they are.
#pragma OPENCL EXTENSION cl_amd_media_ops : enable
#pragma OPENCL EXTENSION cl_amd_media_ops2 : enable

uint to_bytes(uint pixel)
{
    return amd_bfe(pixel, 11u, 5u) << 19 | amd_bfe(pixel, 5u, 6u) << 10 | amd_bfe(pixel, 0u, 5u) << 3;
}

kernel void compare(global const uint *pairs, global uint2 *results)
{
    uint pair = pairs[get_global_id(0)];
    uint left = to_bytes(pair), right = to_bytes(pair >> 16);
    results[get_global_id(0)] = (uint2)(amd_lerp(left, right, 0u), amd_sad(left, right, 0u));
}
