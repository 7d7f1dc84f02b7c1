
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void halves(global uint *wide, int n)
{
    global uint *own = wide + 16 * get_global_id(0);
    half big = n * 256;
    KEEP((half2)(1, big) * big);                                //~ numeric
    KEEP((half2)(big + (half)n, (half)(n * 512)));              //~ numeric
}
