// options: -Werror
#define ENABLE_PRINTING _Pragma("OPENCL EXTENSION cl_amd_printf : enable")
ENABLE_PRINTING
#pragma OPENCL EXTENSION cl_amd_fp64 : enable
#pragma OPENCL EXTENSION cl_amd_vec3 : enable
__kernel void k(__global uint *out)
{
#ifdef cl_khr_fp64
    double big = 1000000001;
#else
    uint big = 1000000001;
#endif
    out[get_global_id(0)] = big + get_global_id(0);
}
