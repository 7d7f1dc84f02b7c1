#define PARAMETERS int i, float f, int4 v
int valued(void) { return; } //~ control-flow
int converts(float f) { return f; }
int wrong(int4 v) { return v; } //~ type-mismatch
void nothing(void) { return (void)0; }
void t1(PARAMETERS) { return 1; } //~ control-flow
void t2(PARAMETERS) { if (f) ; else if (i) {} else do i++; while (f); for (;;) continue; while (&i) break; }
void t3(PARAMETERS) { if (v) {} } //~ type-mismatch
void t4(PARAMETERS) { break; } //~ control-flow
void t5(PARAMETERS) { switch (i) { default: continue; } } //~ control-flow
void t6(PARAMETERS) { case 1: ; } //~ control-flow
void t7(PARAMETERS) { switch (f) {} } //~ type-mismatch
void t8(PARAMETERS) { switch (i) { case 1: case 2: { case 3: ; } default: ; } }
void t9(PARAMETERS) { switch (i) { case 1: case 2 - 1: ; } } //~ control-flow
void t10(PARAMETERS) { switch (i) { case 1 ... 5: case 3: ; } } //~ control-flow
void t11(PARAMETERS) { switch (i) { default: default: ; } } //~ control-flow
void t12(PARAMETERS) { switch (i) { case i: ; } } //~ not-constant
void t13(PARAMETERS) { goto end; uint: end: ; }
void t14(PARAMETERS) { goto nowhere; } //~ undeclared
void t15(PARAMETERS) { again: again: ; } //~ redeclared
void t16(PARAMETERS) { end: } //~ syntax
void t17(PARAMETERS) { if (i) int x; } //~ syntax
void t18(PARAMETERS) { else i++; } //~ syntax
void t19(PARAMETERS) { for (int j = 0; j < 2; j++) {} j = 1; } //~ undeclared
void t20(PARAMETERS) { for (static int j = 0;;) {} } //~ program-scope
void t21(PARAMETERS) { i = 1 f = 2; } //~ syntax
