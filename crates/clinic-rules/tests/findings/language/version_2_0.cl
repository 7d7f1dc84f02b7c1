// options: -cl-std=CL2.0
#define PARAMETERS global int *g, local int *l, constant int *c, int *p, global atomic_int *a
int counter = 1; global atomic_int total = ATOMIC_VAR_INIT(0); int *pointer = &counter;
local int shared; //~ program-scope
kernel void pointers(global int *global *p, read_write image2d_t image) { write_imagei(image, (int2)0, read_imagei(image, (int2)0)); }
void t1(PARAMETERS) { p = g; p = l; g = (global int *)p; g = to_global(p); p = p == g ? g : p; static int calls; get_fence(p); }
void t2(PARAMETERS) { g = p; } //~ address-space
void t3(PARAMETERS) { p = c; } //~ missing-address-space
void t4(PARAMETERS) { to_local(c); } //~ type-mismatch
void t5(PARAMETERS) { int old = 0; atomic_compare_exchange_strong(a, &old, atomic_fetch_add_explicit(a, 1, memory_order_relaxed, memory_scope_device)); }
void t6(PARAMETERS) { *a = 1; } //~ invalid-operand
void t7(PARAMETERS) { *a + 1; } //~ invalid-operand
void t8(PARAMETERS) { atomic_int own = 0; } //~ initializer
void t9(PARAMETERS) { work_group_barrier(CLK_LOCAL_MEM_FENCE); *p = work_group_scan_inclusive_add(*p) + sub_group_reduce_max(*p) + ctz(*p); } //~ warning sub-group-function
kernel void pipes(read_only pipe int in, write_only pipe int out) { int x; read_pipe(in, &x); reserve_id_t r = reserve_write_pipe(out, 1); write_pipe(out, r, 0, &x); commit_write_pipe(out, r); }
kernel void wrong_way(read_only pipe int in) { int x; write_pipe(in, &x); } //~ type-mismatch
kernel void wrong_packet(read_only pipe int in) { float x; read_pipe(in, &x); } //~ type-mismatch
void t10(PARAMETERS) { pipe int own; } //~ invalid-declaration
void t11(PARAMETERS) { int (^add)(int) = ^(int x) { return x + *g; }; *p = add(1) + ^int { return 1; }(); }
void t12(PARAMETERS) { void (^unset)(void); } //~ initializer
void t13(PARAMETERS) { int (^f)(void) = ^{ return 1; }; f = f; } //~ not-assignable
void t14(PARAMETERS) { int captured = 0; ^{ captured = 1; }(); } //~ not-assignable
void t15(PARAMETERS) { clk_event_t done = CLK_NULL_EVENT; enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(8), 0, NULL, &done, ^(local void *m) { *g = 1; }, 16u); }
void t16(PARAMETERS) { enqueue_kernel(get_default_queue(), 0, ndrange_1D(8), ^(int x) {}, 1u); } //~ type-mismatch
void t17(PARAMETERS) { ndrange_t range = ndrange_1D(8); *p = get_kernel_work_group_size(^{}); }
