#define PARAMETERS global int *g, local int *l, constant int *c, int *p, global void *v
constant int table[2] = { 1, 2 };
constant int *constant into_table = table + 1;
extern constant int elsewhere;
const int only_const = 1; //~ program-scope
global int in_global; //~ program-scope
constant int *pointer_in_no_space = table; //~ program-scope
constant int never_set; //~ initializer
global local int *two_spaces(void); //~ address-space
global int qualified_result(void); //~ address-space
void qualified_parameter(global int x); //~ address-space
void array_parameter(global int x[4], private int y);
struct member { global int x; }; //~ address-space
struct pointer_member { global int *x; };
void takes_private(int *x);
void t1(PARAMETERS) { g = v; v = g; p = 0; g = NULL; l = (void *)0; c = "text" ? table : c; }
void t2(PARAMETERS) { p = g; } //~ missing-address-space
void t3(PARAMETERS) { int *q = &l[1]; } //~ missing-address-space
void t4(PARAMETERS) { takes_private(c); } //~ missing-address-space
void t5(PARAMETERS) { p = (int *)g; } //~ missing-address-space
void t6(PARAMETERS) { g = l; } //~ address-space
void t7(PARAMETERS) { g = (global int *)p; } //~ address-space
void t8(PARAMETERS) { g = (global int *)(ulong)l; }
void t9(PARAMETERS) { (void)(g == l); } //~ address-space
void t10(PARAMETERS) { (void)(g - l); } //~ address-space
void t11(PARAMETERS) { (void)(*p ? g : l); } //~ address-space
void t12(PARAMETERS) { (void)(g == 0 || l != NULL || (*p ? g : 0) || !c); }
void t13(PARAMETERS) { global int **gg = &g; int **pp = gg; } //~ address-space
void t14(PARAMETERS) { *c = 1; } //~ not-assignable
void t15(PARAMETERS) { "text"[0] = 0; } //~ not-assignable
void t16(PARAMETERS) { char *s = "text"; } //~ missing-address-space
void t17(PARAMETERS) { global int x; } //~ address-space
void t18(PARAMETERS) { local int x; } //~ misplaced-local
void t19(PARAMETERS) { constant int x = 1; } //~ program-scope
void t20(PARAMETERS) { static constant int x = 1; } //~ program-scope
void t21(PARAMETERS) { generic int *x; } //~ address-space
kernel void outermost(void) { local int a[4]; constant int b = 1; local int *c = a; }
kernel void nested(void) { { local int a; } } //~ misplaced-local
kernel void initialised(void) { local int a = 0; } //~ initializer
kernel void at_run_time(int n) { constant int a = n; } //~ not-constant
