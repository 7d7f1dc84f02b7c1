#define PARAMETERS int i, float f
#define IS(type, value) _Static_assert(__builtin_types_compatible_p(type, __typeof__(value)), "")
#define MAX(a, b) ({ __typeof__(a) x = (a), y = (b); x > y ? x : y; })
#define UNROLL _Pragma("unroll")
typedef float five __attribute__((ext_vector_type(5)));
typedef int four __attribute__((vector_size(16)));
struct point { int x, y; };
static inline __attribute__((always_inline, const)) int helper(int a __attribute__((unused))) { return 1; }
void t1(PARAMETERS) { IS(float, MAX(f, 1)); IS(int, i ?: 2); IS(float, _Generic(i, int: f, default: i)); IS(int, __builtin_choose_expr(0, f, i)); }
void t2(PARAMETERS) { __auto_type copy = f; IS(float, copy); __extension__ long long wide = __extension__ 1; _Alignas(8) int aligned; }
void t3(PARAMETERS) { i = ((struct point){ .y = 1 }).y + (int[]){ 1, 2 }[1] + _Alignof(int) + __alignof__(f) + sizeof __func__ + 0b101; }
void t4(PARAMETERS) { int digraphs<:1:> = <% 0 %>; five v = 0; v.s4 = 1; four w = { 1, 2, 3, 4 }; i = w[0]; }
void t5(PARAMETERS) { UNROLL for (;;) {} __attribute__((opencl_unroll_hint(2))) while (i) {} }
void t6(PARAMETERS) { UNROLL i++; } //~ syntax
void t7(PARAMETERS) { switch (i) { case 1 ... 3: __attribute__((fallthrough)); default: break; } }
void t8(PARAMETERS) { __asm__ volatile("nop"); __asm__("mov %1, %0" : "=r"(i) : [in] "r"(i) : "memory"); }
void t9(PARAMETERS) { __asm__("mov %1, %0" : "=r"(1) : "r"(i)); } //~ not-assignable
void t10(PARAMETERS) { int x __attribute__((aligned(3))); } //~ invalid-declaration
void t11(PARAMETERS) { _Generic(i, float: 1); } //~ type-mismatch
void t12(PARAMETERS) { int4 a = __builtin_convertvector((float4)f, int4); float2 b = __builtin_astype(1L, float2); }
void t13(PARAMETERS) { __attribute__((address_space(1))) int *numbered = 0; }
constant int outside = ({ 1; }); //~ syntax
enum narrow : uchar { NARROW }; enum __attribute__((packed)) tight { LOW = -1, HIGH = 300 }; enum { BITS = 31 - __builtin_clz(64) };
_Static_assert(sizeof(enum narrow) == 1 && sizeof(enum tight) == 2 && BITS == 6 && sizeof (float2)(1, 2) == 8, "");
global int *by_attribute(__attribute__((opencl_global)) int *p, __UINT32_TYPE__ n, __uint128_t wide) { return p + __INT_MAX__; }
void adds(global int *p) { __sync_fetch_and_add(p, 1); } //~ warning compiler-builtin
