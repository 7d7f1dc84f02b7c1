// A half2 member gets its value in an initialiser.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef struct { half2 uv; int id; } Vertex;
__kernel void k(__global uint *out) {
    uint i = get_global_id(0);
    Vertex v = { (half2)(i, 3), 1 };
    half2 uv = v.uv;
    out[i] = (uint)(uv.x + uv.y);
}
