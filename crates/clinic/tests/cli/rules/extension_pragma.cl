// options: -Werror
#define ENABLE_PRINTING _Pragma("OPENCL EXTENSION cl_amd_printf : enable")
ENABLE_PRINTING
#pragma OPENCL EXTENSION cl_amd_fp64 : enable
#pragma OPENCL EXTENSION cl_amd_vec3 : enable
__kernel void k(__global uint *out)
{
    double big = 1000000001;
    out[get_global_id(0)] = big + get_global_id(0);
}
