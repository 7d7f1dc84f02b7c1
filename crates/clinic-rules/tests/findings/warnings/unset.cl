#define ADD(total, x) total += x
typedef struct { int a, b; } pair;
void fill(int *cell) { *cell = 1; }
int plain(void) { int x; return x; } //~ warning uninitialised-read
int summed(int n) { int x; for (int i = 0; i < n; i++) ADD(x, i); return x; } //~ warning uninitialised-read
int guarded_sum(int n) { int x; for (int i = 0; i < n; i++) if (n & i) x = x + i; return x; } //~ warning uninitialised-read
int best(global int *in) { int x; for (int i = 0; i < 9; i++) if (in[i] > x) x = in[i]; return x; } //~ warning uninitialised-read
int one_side(int n) { int x; if (n) x = 1; return x; } //~ warning uninitialised-read
int counts(int n) { int bins[4]; bins[n]++; return bins[0]; } //~ warning uninitialised-read
float4 vector(float4 v) { float4 sum; sum += v; return sum; } //~ warning uninitialised-read
int member(void) { pair p; return p.a; } //~ warning uninitialised-read
float lane(void) { float4 v; v.x = v.y = v.z = 1; return v.w; } //~ warning uninitialised-read
int other_member(void) { pair p; p.a = 1; return p.b; } //~ warning uninitialised-read
void pointer(void) { global int *p; *p = 1; } //~ warning uninitialised-read

int both_sides(int n) { int x; if (n) x = 1; else x = 2; return x; }
int same_condition(int n) { int x; if (n) x = 1; return n ? x : 0; }
int other_side_leaves(int n) { int x; if (n) x = 1; else return 0; return x; }
int chain(int n) { int x; if (n == 0) x = 1; else if (n == 1) x = 2; return x; }
int cases(int n) { int x; switch (n) { case 0: x = 1; break; case 1: x = 2; } return x; }
int by_address(void) { int x; fill(&x); return x; }
int previous(int n) { int last, sum = 0; for (int i = 0; i < n; i++) { if (i > 0) sum += last; last = i; } return sum; }
int flagged(int n, int first) { int last; for (int i = 0; i < n; i++) { if (first) { first = 0; last = i; continue; } n -= last; } return n; }
int in_parts(void) { int2 v; int a[2]; v.x = 1; a[0] = 1; return v.x + a[0]; }
float halves(void) { float4 v; v.lo = 1; v.hi = 2; return v.w; }
int measured(void) { int x; (void)x; return sizeof x; }
int in_a_condition(int n) { int x; return n && (x = n) && x; }
int jumps(int n) { int x; goto set; use: return x; set: x = n; goto use; }
