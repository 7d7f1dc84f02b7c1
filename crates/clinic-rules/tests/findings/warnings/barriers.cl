#define WAIT() barrier(CLK_LOCAL_MEM_FENCE)
uint place(void) { return get_local_id(0); }
void wait(void) { WAIT(); }
void wait_if(bool wanted) { if (wanted) WAIT(); } //~ warning conditional-barrier
void wait_for(uint rounds) { while (rounds--) WAIT(); }
uint first_only(uint i) { if (i > 0) return 0; return 1; }

kernel void direct(void) { if (get_local_id(0) < 8) barrier(CLK_LOCAL_MEM_FENCE); } //~ warning conditional-barrier
kernel void through_helpers(void) { if (place() & 1) wait(); } //~ warning conditional-barrier
kernel void through_an_argument(int n) { wait_if(place() == 0); wait_for(n); }
kernel void after_a_return(uint n) { if (get_global_id(0) >= n) return; wait(); } //~ warning conditional-barrier
kernel void in_a_loop(void) { for (uint n = 0; n < place(); n++) wait(); } //~ warning conditional-barrier
kernel void before_a_break(global int *in) { for (int n = 0; n < 9; n++) { wait(); if (in[place()] == n) break; } } //~ warning conditional-barrier
kernel void after_a_continue(void) { for (int n = 0; n < 9; n++) { if (place() == n) continue; wait(); } } //~ warning conditional-barrier
kernel void by_a_flag(void) { int flag = 0; if (place()) flag = 1; if (flag) wait(); } //~ warning conditional-barrier
kernel void by_a_result(void) { if (first_only(place())) wait(); } //~ warning conditional-barrier
kernel void by_an_atomic(global int *n) { if (atomic_inc(n) == 0) wait(); } //~ warning conditional-barrier
kernel void in_a_case(void) { switch (place()) { case 0: wait(); } } //~ warning conditional-barrier
kernel void after_a_goto(void) { if (place() > 3) goto end; wait(); end:; } //~ warning conditional-barrier
kernel void after_a_goto_in_a_loop(int n) { while (n--) if (place() == n) goto end; wait(); end:; } //~ warning conditional-barrier
kernel void beside_a_goto(int n) { if (n) goto end; if (place()) wait(); end:; } //~ warning conditional-barrier
kernel void after_a_cases_continue(int n) { while (n--) { switch (place()) { case 0: continue; } wait(); } } //~ warning conditional-barrier
kernel void by_another_size(void) { if (get_global_id(0) >= get_local_size(0)) return; wait(); } //~ warning conditional-barrier
kernel void by_the_last(void) { if (place() + 1 >= get_local_size(0)) return; wait(); } //~ warning conditional-barrier

kernel void within_the_group(void) { if (get_local_id(0) >= get_local_size(0)) return; wait(); }
kernel void within_the_launch(void) { int id = get_global_id(0), size = get_global_size(0); if (size > id) wait(); }
kernel void after_the_label(local int *a) { if (place()) goto on; if (a[0]) goto on; a[0] = 1; on: wait(); }
kernel void after_two_labels(local int *a) { if (place()) goto one; goto two; one: a[0] = 1; two: wait(); }
kernel void on_the_other_side(int n) { if (n) { if (place()) goto end; } else wait(); end:; }
kernel void at_the_end_of_a_turn(int n) { while (n--) { wait(); if (place()) goto next; place(); next:; } }
kernel void after_a_switch(local int *a) { for (int n = 0; n < 9; n++) { switch (place()) { case 0: a[0] = 1; break; } wait(); } }
kernel void by_a_shared_element(void) { int ids[2] = { place(), get_group_id(0) }; if (ids[1]) wait(); }
kernel void shared_conditions(global int *in, int n) { if (n > 0 && get_group_id(0) > 1 && in[0]) wait(); }
kernel void after_they_meet(local int *a) { for (uint s = 32; s > 0; s /= 2) { if (place() < s) a[place()] += a[place() + s]; wait(); } }
kernel void before_a_continue(void) { for (int n = 0; n < 9; n++) { wait(); if (place() == n) continue; } wait(); }
kernel void after_a_loop(local int *a) { for (uint i = place(); i < 99; i += 8) { if (a[i]) break; a[i] = 1; } wait(); }
kernel void reused(int n) { int i = place(); for (i = 0; i < n; i++) wait(); }
kernel void by_group(int n) { if (get_global_id(0) / get_local_size(0) >= n) return; wait(); }
kernel void one_row_a_group(int rows) { if (get_global_id(1) >= rows) return; wait(); }
kernel void after_a_helpers_return(global uint *out) { out[0] = first_only(place()); wait(); }
kernel void never(void) { if (0 && place()) wait(); }
__attribute__((reqd_work_group_size(1, 8, 1))) kernel void alone(void) { if (get_global_id(0)) wait(); }
kernel void by_the_groups_start(int n) { if (get_global_id(0) - get_local_id(0) >= n) return; wait(); }
kernel void by_a_shared_lane(void) { int2 p = (int2)(place(), get_group_id(0)); if (p.y > 3) return; wait(); }
kernel void by_a_shared_member(int n) { struct { int own, all; } c; c.own = place(); c.all = n; for (int j = 0; j < c.all; j++) wait(); }
kernel void own_flags(void) { barrier(get_local_id(0) ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE); } //~ warning conditional-barrier
kernel void shared_flags(int n) { barrier(n ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE); }
