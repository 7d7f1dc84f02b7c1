// options: -cl-std=CL3.0
#if !defined(__opencl_c_generic_address_space) || !defined(__opencl_c_fp64) || __OPENCL_C_VERSION__ != 300
#error a feature is missing
#endif
global int counter;
int *widens(global int *g) { return g; }
float4 colours(float4 v) { return v.rgba + v.bgra; }
int loads(global atomic_int *a) { return atomic_load_explicit(a, memory_order_relaxed, memory_scope_work_group); }
