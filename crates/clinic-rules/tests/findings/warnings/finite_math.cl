// options: -cl-finite-math-only
#define IS_NAN(x) ((x) != (x))
int nan_test(float x) { return isnan(x); } //~ warning finite-math
int4 infinities(float4 v) { return isinf(v); } //~ warning finite-math
float cleaned(float x) { return isfinite(x) ? x : 0; } //~ warning finite-math
int own_test(global float *p) { return IS_NAN(p[1]); } //~ warning finite-math
int is_number(float x) { return x == x; } //~ warning finite-math
int bits(float x) { return (as_uint(x) & 0x7fffffff) > 0x7f800000; }
int others(global float *p, int n) { return p[0] != p[1] || n != n || signbit(*p); }
float next(void);
int two_calls(void) { return next() != next(); }
int unequal(float x, float y) { return x != y; }
