// Two repairs of half meet in one expression.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__kernel void k(__global uint *out) {
    uint i = get_global_id(0);
    half t[4];
    for (int j = 0; j < 4; j++) t[j] = i + j;
    half4 v = vload4(0, t);
    out[i] = (uint)(v.x + v.y + v.z + v.w);
}
