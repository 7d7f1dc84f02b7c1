#define PARAMETERS int i, uchar b, long l, float f, int *p, const int *c, struct S s, struct S *ps
#define IS(type, value) _Static_assert(__builtin_types_compatible_p(type, __typeof__(value)), "")
struct S { int member; int array[2]; };
struct Fixed { const int member; };
struct Undefined;
struct S made(void);
void t1(PARAMETERS) { IS(int, b + b); IS(long, i + l); IS(float, l * f); IS(int, b << l); IS(uint, 1u + i); IS(long, 1u + l); IS(int, f < 1); }
void t2(PARAMETERS) { IS(int, 2147483647); IS(long, 2147483648); IS(uint, 0x80000000); IS(ulong, 1UL); IS(double, 1.); IS(float, 0x1p3f); IS(int, 'a'); }
void t3(PARAMETERS) { IS(long, p - c); IS(int *, 1 + p); IS(const int *, i ? p : c); IS(float, (i, f)); IS(ulong, sizeof f); IS(int, -b); }
void t4(PARAMETERS) { i = 08; } //~ invalid-literal
void t5(PARAMETERS) { f = 1f; } //~ invalid-literal
void t6(PARAMETERS) { f = 1e; } //~ invalid-literal
void t7(PARAMETERS) { l = 0x100000000000000000000000000000000; } //~ invalid-literal
void t8(PARAMETERS) { i = ''; } //~ invalid-literal
void t9(PARAMETERS) { i = '\x100'; } //~ invalid-literal
void t10(PARAMETERS) { f % 2; } //~ invalid-operand
void t11(PARAMETERS) { i <<= f; } //~ invalid-operand
void t12(PARAMETERS) { ~f; } //~ invalid-operand
void t13(PARAMETERS) { p + p; } //~ invalid-operand
void t14(PARAMETERS) { p * 2; } //~ invalid-operand
void t15(PARAMETERS) { p < f; } //~ invalid-operand
void t16(PARAMETERS) { s + 1; } //~ invalid-operand
void t17(PARAMETERS) { !s; } //~ invalid-operand
void t18(PARAMETERS) { *i; } //~ invalid-operand
void t19(PARAMETERS) { &1; } //~ invalid-operand
void t20(PARAMETERS) { i[1]; } //~ invalid-operand
void t21(PARAMETERS) { p[f]; } //~ invalid-operand
void t22(PARAMETERS) { f ? 1 : 2; } //~ invalid-operand
void t23(PARAMETERS) { i ? s : 1; } //~ invalid-operand
void t24(PARAMETERS) { sizeof(struct Undefined); } //~ invalid-operand
void t25(PARAMETERS) { (struct Undefined *)p + 1; } //~ invalid-operand
void t26(PARAMETERS) { 1[p] = !p + (p && f) + made().member + ps->array[1] + (&s)->member; p += b; p = &*p; f++; s = i ? s : made(); }
void t27(PARAMETERS) { p == 1; } //~ warning incompatible-pointer
void t28(PARAMETERS) { p = &f; } //~ warning incompatible-pointer
void t29(PARAMETERS) { p = c; } //~ warning incompatible-pointer
void t30(PARAMETERS) { p = i; } //~ type-mismatch
void t31(PARAMETERS) { i = p; } //~ type-mismatch
void t32(PARAMETERS) { i += p; } //~ invalid-operand
void t33(PARAMETERS) { bool is = p; l = (long)p; p = (int *)l; (void)s; }
void t34(PARAMETERS) { (float)p; } //~ type-mismatch
void t35(PARAMETERS) { (int)s; } //~ type-mismatch
void t36(PARAMETERS) { s = 1; } //~ type-mismatch
void t37(PARAMETERS) { 1 = i; } //~ not-assignable
void t38(PARAMETERS) { i++ ++; } //~ not-assignable
void t39(PARAMETERS) { (int)i = 1; } //~ not-assignable
void t40(PARAMETERS) { *c = 1; } //~ not-assignable
void t41(PARAMETERS) { s.array = p; } //~ not-assignable
void t42(PARAMETERS) { made().member = 1; } //~ not-assignable
void t43(PARAMETERS) { struct Fixed a = { 1 }, other = a; a = other; } //~ not-assignable
void t44(PARAMETERS) { s.membre; } //~ unknown-member
void t45(PARAMETERS) { i.member; } //~ unknown-member
void t46(PARAMETERS) { ps.member; } //~ invalid-operand
void t47(PARAMETERS) { s->member; } //~ invalid-operand
void t48(PARAMETERS) { i = uint; } //~ syntax
