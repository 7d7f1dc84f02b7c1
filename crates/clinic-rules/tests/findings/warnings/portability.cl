constant uint huge[20000] = { 1 }; //~ warning memory-limit
constant uint unused[90000] = { 1 };
kernel void tiles(global uint *out) { local uint a[4096], b[4097]; a[0] = b[0] = huge[*out]; } //~ warning memory-limit
kernel void fits(void) { local uint a[8192]; a[0] = 0; }
void ptx(uint x) { __asm__("mov.u32 %0, %%laneid;" : "=r"(x)); } //~ warning foreign-assembly
void fence(void) { __asm__ volatile("" ::: "memory"); }
#ifdef __AMDGCN__
void gcn(void) { __asm__("s_nop 0"); }
#endif
ulong high_bits(ulong x) { return x * 0x9E3779B97F4A7C15ULL >> 32; } //~ warning long-long
ulong low_bits(ulong x, uint y) { return x * 0x9E3779B97F4A7C15ULL + (y * 3ULL >> 1) + (x & 255ULL) % 7 + (x * 5ULL & 0xffffffffULL) / 3; }
long double extended(void); //~ warning long-long
double twice(double x) { return 2 * x; } //~ warning needs-fp64
uint votes(void) { return sub_group_reduce_add(1u) + get_sub_group_size(); } //~ warning sub-group-function
