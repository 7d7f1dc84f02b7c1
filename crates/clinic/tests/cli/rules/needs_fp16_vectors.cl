#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__kernel void k(__global uint *out)
{
    uint i = get_global_id(0);
    ushort4 bits;
    half4 *quad = (half4 *)&bits;
    half4 value = convert_half4((uint4)(i, 1, 2, 3));
    *quad = value + value;
    out[i] = (uint)quad[0].x + bits.y;
}
