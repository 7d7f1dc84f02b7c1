#define PARAMETERS int i, uint u, uchar b, float f, double d, float4 v, global int *g, const global uint *r
#define IS(type, value) _Static_assert(__builtin_types_compatible_p(type, __typeof__(value)), "")
int two(int a, float b);
int none();
__attribute__((overloadable)) int over(int a);
__attribute__((overloadable)) float over(float a);
__attribute__((overloadable)) float4 over(float4 a);
void t1(PARAMETERS) { two(f, i); (min)(1, 2); (over)(1); none(); }
void t2(PARAMETERS) { two(1); } //~ argument-count
void t3(PARAMETERS) { none(1); } //~ argument-count
void t4(PARAMETERS) { two(v, 1); } //~ type-mismatch
void t5(PARAMETERS) { two(g, 1); } //~ type-mismatch
void t6(PARAMETERS) { absent(1); } //~ undeclared
void t7(PARAMETERS) { sqrtf(f); } //~ c-math-name
void t8(PARAMETERS) { i(1); } //~ invalid-operand
void t9(PARAMETERS) { i = two; } //~ unsupported
void t10(PARAMETERS) { IS(int, over(b)); IS(float, over(f)); IS(float4, over(v)); }
void t11(PARAMETERS) { over(d); } //~ ambiguous-call
void t12(PARAMETERS) { over(g); } //~ no-overload
void t13(PARAMETERS) { IS(uint, abs(i)); IS(float4, fmax(v, 1)); IS(int4, isnan(v)); IS(int, isnan(d)); IS(ushort, upsample(b, b)); }
void t14(PARAMETERS) { IS(int, min(b + b, 1)); IS(float4, clamp(v, 0.0, 1.0)); IS(float, pown(f, 2.0f)); IS(float, native_sin(1)); }
void t15(PARAMETERS) { min(i, u); } //~ ambiguous-call
void t16(PARAMETERS) { sqrt(i); } //~ ambiguous-call
void t17(PARAMETERS) { fmax(f, 1.0); } //~ ambiguous-call
void t18(PARAMETERS) { fdim(f, f, f); } //~ argument-count
void t19(PARAMETERS) { dot(v, v.xy); } //~ no-overload
void t20(PARAMETERS) { IS(uint, atomic_add((global uint *)g, 1)); IS(int, atomic_inc(g)); IS(uint4, vload4(0, r)); }
void t21(PARAMETERS) { atomic_inc(&i); } //~ no-overload
void t22(PARAMETERS) { vstore4((uint4)0, 0, r); } //~ warning incompatible-pointer
void t23(PARAMETERS) { IS(uchar4, convert_uchar4_sat_rte(v)); IS(ulong2, as_ulong2(v)); IS(float3, as_float3(v)); }
void t24(PARAMETERS) { convert_int2(v); } //~ no-overload
void t25(PARAMETERS) { convert_float_sat(i); } //~ undeclared
void t26(PARAMETERS) { as_int(b); } //~ type-mismatch
void t27(PARAMETERS) { printf("%d %v4f", i, v); barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }
void t28(PARAMETERS) { printf(); } //~ argument-count
void t29(PARAMETERS) { work_group_reduce_add(i); } //~ work-group-function
void t30(PARAMETERS) { amd_bfe(u, 1u, 2u); } //~ amd-media-ops
void t31(PARAMETERS) { int length = 1, step = length; i = step; }
void t32(PARAMETERS) { i = length; } //~ undeclared
void t33(PARAMETERS) { __builtin_clz(u); __builtin_expect(i, 0); }
void t34(PARAMETERS) { __builtin_abs(i); } //~ warning compiler-builtin
constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST;
void copy(image2d_t in, write_only image2d_t out) { write_imagef(out, (int2)0, read_imagef(in, nearest, (float2)0)); }
void reads_output(write_only image2d_t out) { read_imagef(out, (int2)0); } //~ no-overload
void waits(local int *l, global int *g) { event_t e = async_work_group_copy(l, g, 4, 0); wait_group_events(1, &e); }
