#define SIZE(type, size) _Static_assert(sizeof(type) == size, "")
typedef unsigned int uint;
typedef int pair[2], *pointer, function(int);
function by_typedef;
typedef long int pair; //~ redeclared
typedef unsigned long long ulong; //~ redeclared
SIZE(long long, 16); SIZE(float3, 16); SIZE(bool, 1); SIZE(pair, 8); SIZE(int (*)[3], 8); SIZE(size_t, 8);
struct padded { char a; int b; char c[3]; }; SIZE(struct padded, 12);
struct __attribute__((packed)) tight { char a; int b; }; SIZE(struct tight, 5);
struct roomy { char a __attribute__((aligned(32))); }; SIZE(struct roomy, 32);
typedef int wide_int __attribute__((aligned(16))); struct holds_wide { char a; wide_int b; }; SIZE(struct holds_wide, 32);
#pragma pack(push, 2)
struct capped { char a; long b; }; SIZE(struct capped, 10);
#pragma pack(pop)
typedef float4 __attribute__((aligned(4))) loose4; struct holds_loose { float a; loose4 b[2]; }; SIZE(struct holds_loose, 36);
struct __attribute__((packed)) packs_wide { char a; wide_int b; }; SIZE(struct packs_wide, 5);
_Static_assert(_Alignof(wide_int) == 16 && _Alignof(loose4) == 4 && _Alignof(wide_int *) == sizeof(int *), "");
#define PACKING 1
#pragma pack(push, outermost, PACKING)
struct capped_at_its_start { char a; int b;
#pragma pack(push, 2)
}; SIZE(struct capped_at_its_start, 5);
#pragma pack(pop, outermost)
struct uncapped { char a; int b; }; SIZE(struct uncapped, 8);
struct outer { union { int a; struct { char b, c; }; }; int flexible[]; }; SIZE(struct outer, 4);
_Static_assert(__builtin_offsetof(struct outer, c) == 1, "");
_Static_assert(sizeof(int) == 8, "too narrow"); //~ static-assert
enum colour { RED, GREEN = 5, BLUE, }; _Static_assert(BLUE == 6, "");
enum again { RED }; //~ redeclared
enum fraction { HALF = 0.5 }; //~ not-constant
struct padded { int a; }; //~ redeclared
union padded *wrong_kind(void); //~ redeclared
struct twice { int a; int a; }; //~ redeclared
struct itself { struct itself inner; }; //~ invalid-declaration
struct bits { int a : 3; }; //~ unsupported
struct holds_image { image2d_t a; }; //~ invalid-declaration
struct flexible_first { int n; int a[]; int b; }; //~ invalid-declaration
int declared(int); int declared(int x) { return x; } int declared(const int);
float declared(int); //~ redeclared
int declared(int x) { return x; } //~ redeclared
int linkage(void); static int linkage(void); //~ redeclared
int same_names(int a, int a); //~ redeclared
int variadic(int a, ...); //~ unsupported
int takes_function(int (*f)(int)); //~ unsupported
int returns_array(void)[2]; //~ invalid-declaration
int void_among(int a, void); //~ invalid-declaration
int main(void); //~ reserved-word
static no_type(void); //~ warning implicit-int
mystery unknown_result(void); //~ undeclared
void t1(void) { int x; { float x; } for (int x = 0;;) { int x; } }
void t2(void) { int x; int x; } //~ redeclared
void t3(void) { int uint = 1; uint++; typedef float T; T T2; { int T; T = 1; } }
void t4(void) { unsigned float x; } //~ invalid-declaration
void t5(void) { short long x; } //~ invalid-declaration
void t6(void) { long unsigned int const a = 1; signed char b; unsigned c; long double d; }
void t7(void) { register int x; } //~ storage-class
void t8(void) { void x; } //~ invalid-declaration
void t9(void) { struct undefined x; } //~ invalid-declaration
void t10(void) { int x[]; } //~ invalid-declaration
void t11(void) { int x[-1]; } //~ invalid-declaration
void t12(void) { int x[1.0]; } //~ not-constant
void t13(void) { int n = 2; int x[n]; } //~ unsupported
void t14(void) { const int n = 2; int x[n * RED + 1][(int)2.5f]; int y[0]; }
void t15(void) { restrict int x; } //~ invalid-declaration
void t16(void) { inline int x; } //~ invalid-declaration
void t17(void) { image2d_t x; } //~ invalid-declaration
void t18(void) { read_only int x; } //~ access-qualifier
void t19(void) { uint32_t x; } //~ c-name
void t20(void) { int local = 1; local++; } //~ reserved-word
void t21(void) { int pipe, asm, typeof; }
void t22(void) { half x; } //~ needs-fp16
half *halves(global half *p, half *q) { return q + 1; }
float reads_half(half *p) { return *p; } //~ needs-fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
half adds_halves(half a, half2 b) { return a + b.x + 1.0h; }
