#define PARAMETERS int i, struct inner s
#define COUNT(array, count) _Static_assert(sizeof array / sizeof *array == count, "")
struct inner { int a, b; };
struct outer { struct inner first; float4 vector; char text[4]; union { int whole; float real; }; };
constant int counted[] = { 1, [4] = 2, 3, [1] = 4 }; COUNT(counted, 6);
constant struct inner elided[] = { 1, 2, 3 }; COUNT(elided, 2);
constant int square[][2] = { { 1 }, 2, 3, [3][1] = 4 }; COUNT(square, 4);
constant char text[] = "a\n" "b", braced[] = { "abc" }, exact[3] = "abc", rows[][2] = { "a", "b" }; COUNT(text, 4); COUNT(braced, 4); COUNT(rows, 2);
constant int ranged[] = { [0 ... 3] = 1 }; COUNT(ranged, 4);
constant float folded = M_PI_F / 2 + INFINITY, from_other = folded * 2;
constant int from_array = counted[1]; //~ not-constant
constant int *constant element = &counted[1];
constant float4 vectors[] = { (float4)(1, 2, 3, 4), 0, { 1, 2, 3, 4 } }; COUNT(vectors, 3);
constant float called = sqrt(2.0f); //~ not-constant
constant int divided = 1 / 0; //~ not-constant
constant char too_long[2] = "abc"; //~ warning initializer
void t1(PARAMETERS) { struct outer o = { s, 0, "abc", { 1 } }, p = { .first.b = 1, .real = 2 }, q = { 0 }, r = {}; int x = { i }; }
void t2(PARAMETERS) { int a[1] = { 1, 2 }; } //~ warning initializer
void t3(PARAMETERS) { int a[2] = 1; } //~ initializer
void t4(PARAMETERS) { int a[2] = { [2] = 1 }; } //~ initializer
void t5(PARAMETERS) { int a[2] = { [i] = 1 }; } //~ not-constant
void t6(PARAMETERS) { int a[2] = "a"; } //~ initializer
void t7(PARAMETERS) { int a = {}; } //~ initializer
void t8(PARAMETERS) { struct inner t = { .c = 1 }; } //~ unknown-member
void t9(PARAMETERS) { struct inner t = { [0] = 1 }; } //~ initializer
void t10(PARAMETERS) { struct inner t = { &i }; } //~ type-mismatch
void t11(PARAMETERS) { struct inner t = 0; } //~ type-mismatch
