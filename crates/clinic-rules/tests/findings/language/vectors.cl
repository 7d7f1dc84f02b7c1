#define PARAMETERS int i, uchar b, float f, int4 v, uint4 u, uchar4 c, float4 w, float3 t, float4 *p
#define IS(type, value) _Static_assert(__builtin_types_compatible_p(type, __typeof__(value)), "")
void t1(PARAMETERS) { IS(float4, w * 2 + f); IS(int4, w < 1); IS(char4, c == c); IS(int4, !w); IS(uchar4, c + b); IS(uchar4, c << v); IS(uint4, u + i); }
void t2(PARAMETERS) { IS(float2, w.lo); IS(float2, t.odd); w.sB; } //~ unknown-member
void t3(PARAMETERS) { IS(float8, w.xxyyzzww); IS(float3, w.s012); IS(float, w.hi.x); IS(int, v[1] + 0); IS(float2, p->xy + 0); IS(float4, v ? w : 1); }
void t4(PARAMETERS) { IS(float4, v ? f : f); IS(int4, i ? v : 0); IS(int4, v && w.x > 0); _Static_assert(vec_step(t) == 4, ""); }
void t5(PARAMETERS) { w = 1; w = (float4)f; w = (float4)(1, t); w = (float4)(w.lo, 1, i); w = (float4)(w); w.xy = t.zx; v++; f = (float4)(1, 2, 3, 4).z; }
void t6(PARAMETERS) { float4 braced = { w.lo, 1, 2 }, empty = {}; w = (float4){ 1, 2, 3, 4 }; w = (float4)(float)i; }
void t7(PARAMETERS) { w * 0.5; } //~ double-literal
void t8(PARAMETERS) { c + 1; } //~ mixed-vectors
void t9(PARAMETERS) { v + 1u; } //~ mixed-vectors
void t10(PARAMETERS) { v * f; } //~ mixed-vectors
void t11(PARAMETERS) { v + u; } //~ mixed-vectors
void t12(PARAMETERS) { w + t; } //~ invalid-operand
void t13(PARAMETERS) { w & w; } //~ invalid-operand
void t14(PARAMETERS) { i << v; } //~ invalid-operand
void t15(PARAMETERS) { v << v.lo; } //~ invalid-operand
void t16(PARAMETERS) { w++; } //~ invalid-operand
void t17(PARAMETERS) { f += w; } //~ invalid-operand
void t18(PARAMETERS) { w ? v : v; } //~ invalid-operand
void t19(PARAMETERS) { c ? v : v; } //~ invalid-operand
void t20(PARAMETERS) { &w.x; } //~ invalid-operand
void t21(PARAMETERS) { v = u; } //~ mixed-vectors
void t22(PARAMETERS) { f = w; } //~ type-mismatch
void t23(PARAMETERS) { (int4)w; } //~ mixed-vectors
void t24(PARAMETERS) { (int)c; } //~ type-mismatch
void t25(PARAMETERS) { (float4)(v.lo, 1, 2); } //~ mixed-vectors
void t26(PARAMETERS) { (float4)(1, 2); } //~ initializer
void t27(PARAMETERS) { float4 few = { 0 }; } //~ initializer
void t28(PARAMETERS) { t.w; } //~ unknown-member
void t29(PARAMETERS) { w.xs1; } //~ unknown-member
void t30(PARAMETERS) { w.xxxxx; } //~ unknown-member
void t31(PARAMETERS) { w.xx = 0; } //~ not-assignable
