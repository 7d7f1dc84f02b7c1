// Each paragraph is a program that builds anywhere. Its first word says whose lock-step it is shown to
// count on: a `wavefront`'s, a `warp`'s, or `none`. One that is `refused` cannot be ordered.
#define KERNEL kernel void k(global uint *out, global const uint *in, local uint *given, uint n)
#define START local uint s[256]; uint t = get_local_id(0), id = get_global_id(0), v = in[id]
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)

// wavefront: a neighbour's element
KERNEL { START; s[t] = v; out[id] = s[t ^ 32]; }

// warp: a nearer neighbour's
KERNEL { START; s[t] = v; out[id] = s[t ^ 16]; }

// warp: in memory that the host gives
KERNEL { START; given[t] = v; out[id] = given[t ^ 1]; }

// warp: the unrolled tail of a reduction (run only)
KERNEL { START; s[t] = v; BARRIER; if (t < 16) { s[t] += s[t + 16]; s[t] += s[t + 8]; } BARRIER; out[id] = s[0]; }

// warp: sums that rotate
KERNEL { START; s[t] = 0; BARRIER; for (uint j = 0; j < 32; j++) s[(t & ~31) + (t + j) % 32] += v * j; BARRIER; out[id] = s[t]; }

// wavefront: one work-item tells the others
KERNEL { START; if (t == 0) s[0] = n; out[id] = s[0] + v; }

// warp: global memory
KERNEL { START; out[id] = v; out[id] += out[id ^ 1]; }

// warp: atomic swaps
KERNEL { START; atomic_xchg(s + t, v); out[id] = atomic_xchg(s + (t ^ 1), 0); }

// wavefront: an index that passes through a float
KERNEL { START; s[t] = v; out[id] = s[convert_int(63.0f - t)]; }

// wavefront: a table that the group fills, with a fence
KERNEL { START; for (uint i = t; i < 256; i += 64) s[i] = in[i]; mem_fence(CLK_LOCAL_MEM_FENCE); out[id] = s[v & 255]; }

// wavefront: stores that are tried until they hold (run only)
KERNEL { START; volatile local uint *best = s; if (t == 0) *best = 0; while (*best < v) *best = v; out[id] = *best; }

// warp: a wait for the group before
KERNEL { START; volatile global uint *done = out; uint g = get_group_id(0); s[t] = v; v = s[t ^ 1]; if (t == 0) { while (g && !done[g - 1]) {} done[g] = v; } }

// none: a chain of flags in global memory
KERNEL { START; volatile global uint *flags = out; while (t > 0 && !flags[id - 1]) {} flags[id] = 1; }

// warp: a search of a few turns, which waits for nobody
KERNEL { START; volatile local uint *p = s; uint turn = 0; p[t] = v; while (turn++ < 4 && p[t ^ turn] != n) {} out[id] = turn; }

// warp: a search through a scan
KERNEL { START; volatile local uint *p = s; uint j = 0; p[t] = v; v = p[t ^ 1]; BARRIER; while (j < n && p[j] < v) j++; out[id] = j; }

// warp: before a sum of floats by exchanges
KERNEL { START; global float *sum = (global float *)out; s[t] = v; float x = s[t ^ 1]; while ((x = atomic_xchg(sum, atomic_xchg(sum, 0.0f) + x)) != 0) {} }

// warp: an exchange before a lock
KERNEL { START; s[t] = v; v = s[t ^ 1]; while (atomic_cmpxchg(out, 0, 1)) {} out[1] += v; atomic_xchg(out, 0); }

// warp: an exchange after a lock is freed
KERNEL { START; s[t] = v; while (atomic_cmpxchg(out, 0, 1)) {} out[1] += v; atomic_xchg(out, 0); out[2 + id] = s[t ^ 1]; }

// warp: an exchange after a chain of flags and a barrier
KERNEL { START; volatile local uint *flags = given; while (t > 0 && !flags[t - 1]) {} flags[t] = 1; BARRIER; s[t] = v; out[id] = s[t ^ 1]; }

// warp: an exchange in a loop with a barrier, which a flag ends (run only)
KERNEL { START; volatile local uint *flag = given; while (*flag) { s[t] = v; v = s[t ^ 1]; BARRIER; } out[id] = v; }

// refused: a helper that exchanges, and is also called under a lock
uint swap(local uint *s, uint t, uint v) { s[t] = v; return s[t ^ 1]; }
KERNEL { START; v = swap(s, t, v); while (atomic_cmpxchg(out, 0, 1)) {} out[1] += swap(s, t, v); atomic_xchg(out, 0); }

// refused: a loop made of jumps
KERNEL { START; again: s[t] = v; v = s[t ^ 1]; if (v & 1) goto again; out[id] = v; }

// warp: in small groups alone
KERNEL { START; s[t] = v; if (get_local_size(0) > 32) BARRIER; out[id] = s[t ^ 1]; }

// warp: in groups of one odd size
KERNEL { START; uint size = get_local_size(0); s[t] = v; out[id] = s[size == 96 ? t ^ 1 : t]; }

// warp: in a group that is larger than AMD's
KERNEL { START; given[t] = v; out[id] = given[t >= 512 ? t ^ 1 : t]; }

// warp: the end of a row in a flat tile
KERNEL { local uint tile[256]; uint x = get_local_id(0), y = get_local_id(1); tile[y * 32 + x] = in[y * n + x]; out[y * n + x] = tile[y * 32 + 31]; }

// warp: the end of a row in a group of three dimensions
KERNEL { local uint tile[4][16]; uint x = get_local_id(0), y = get_local_id(1) + get_local_id(2); tile[y][x] = in[x]; out[y * n + x] = tile[y][15]; }

// warp: for one value of the data (run only)
KERNEL { START; if (v == 12345) { s[t] = id; out[id] = s[t ^ 1]; } }

// warp: for a narrow range of the data, in a `switch` (run only)
KERNEL { START; if (v > 70 && v < 75) switch (v) { case 72: s[t] = id; out[id] = s[t ^ 1]; } }

// warp: for one value of an argument, which picks the index
KERNEL { START; s[t] = v; out[id] = s[n == 7 ? t ^ 1 : t]; }

// wavefront: at a distance that the host chooses
KERNEL { START; s[t] = v; out[id] = s[t + n]; }

// warp: in a late turn of a long loop
KERNEL { START; for (uint i = 0; i < 5000; i++) { v += in[i]; if (i == 4000) { s[t] = v; v = s[t ^ 1]; } } out[id] = v; }

// none: columns, for groups of 16
KERNEL { START; for (uint j = 0; j < 8; j++) s[j * 16 + t] = v + j; for (uint j = 0; j < 8; j++) out[id] += s[j * 16 + t]; }

// none: the same in an array of rows
KERNEL { START; local uint rows[16][16]; for (uint j = 0; j < 8; j++) rows[j][t] = v + j; for (uint j = 0; j < 8; j++) out[id] += rows[j][t]; }

// warp: a transposition in a group of 16
KERNEL { START; for (uint j = 0; j < 8; j++) s[j * 16 + t] = v + j; out[id] = s[t * 16 + 3]; }

// none: a chain of flags, in a loop without a condition
KERNEL { START; volatile global uint *flags = out; if (t > 0) for (;;) { if (flags[id - 1]) break; } flags[id] = 1; }

// warp: in the last wavefront alone
KERNEL { START; s[t] = v; out[id] = s[t >= 192 ? t ^ 1 : t]; }

// warp: in large groups alone
KERNEL { START; s[t] = v; if (get_local_size(0) >= 128) v = s[t ^ 1]; out[id] = v; }

// warp: the end of a tile's row
KERNEL { local uint tile[16][17]; uint x = get_local_id(0), y = get_local_id(1); tile[y][x] = in[y * n + x]; out[y * n + x] = tile[y][15]; }

// warp: the last lane of a row tells the others
KERNEL { local uint ends[8]; uint x = get_local_id(0), y = get_local_id(1); if (x == 31) ends[y] = in[y]; out[y * n + x] = ends[y]; }

// wavefront: a vote
KERNEL { START; if (t == 0) s[0] = 0; BARRIER; if (v == n) s[0] = 1; out[id] = s[0]; }

// warp: past a guard on an argument
KERNEL { START; if (n != 128) return; s[t] = v; out[id] = s[t ^ 1]; }

// none: a barrier in assembly
KERNEL { START; s[t] = v;
#ifdef __NV_CL_C_VERSION
__asm__ volatile("bar.sync 0;");
#else
BARRIER;
#endif
out[id] = s[t ^ 32]; }

// none: records whose size the host defines
typedef struct { uint words[LENGTH]; } Key;
KERNEL { START; global uint *own = ((global Key *)out)[id].words; for (uint j = 0; j < 8; j++) own[j] = v + j; own[0] += own[4]; }

// none: a cipher's table, for groups of one
KERNEL { START; for (uint i = 0; i < 16; i++) s[i] = i; for (uint i = 0; i < 16; i++) { uint j = (v >> i) & 15, a = s[i]; s[i] = s[j] + v; s[j] = a; } out[id] = s[v & 15]; }

// none: rows that are filled as far as the data says
KERNEL { START; local uint rows[256][28]; local uint *row = rows[t]; uint at = 0; for (uint i = 0; i < v; i++) row[at++] = i; for (uint i = 0; i < v / 4; i++) row[at++] = v; for (uint i = 0; i < 4; i++) row[at++] = row[i]; out[id] = row[0]; }

// none: a lock that each work-item takes
KERNEL { START; if (t == 0) s[0] = 0; BARRIER; while (atomic_xchg(out, 1)) {} s[0] += t; atomic_xchg(out, 0); }

// warp: the upper half of a neighbour's vector
KERNEL { START; local uint4 *p = (local uint4 *)s; p[t].w = v; out[id] = p[t ^ 1].hi.y; }

// none: other components of a neighbour's vector
KERNEL { START; local uint4 *p = (local uint4 *)s; p[t].xz = v; out[id] = p[t ^ 1].wy.x + p[t].wzyx.y + p[t ^ 1].odd.x; }

// none: a record of settings, of which one work-item updates a part
KERNEL { START; uint2 steps = *(global uint2 *)out; if (id == 0) ((global uint2 *)out)->x = steps.y; out[2 + id] = steps.y; }

// none: borders that overlap
KERNEL { START; s[t + 1] = in[id]; if (t < 2) s[t] = in[max(id, 1u) - 1]; BARRIER; out[id] = s[t] + s[t + 1]; }

// warp: a default that another work-item replaces
KERNEL { START; s[t] = 0; if (t == 0) s[9] = v; BARRIER; out[id] = s[t]; }

// none: loops whose stride is the size of a small group
KERNEL { START; for (uint i = t; i < 256; i += 16) s[i] = in[i]; for (uint i = t; i < 256; i += 16) out[i] += s[i]; }

// warp: an exchange after such a loop (run only)
KERNEL { START; for (uint i = t; i < 256; i += 32) s[i] = in[i]; out[id] = s[t ^ 1]; }

// none: a reduction with barriers
KERNEL { START; s[t] = v; for (uint d = get_local_size(0) / 2; d; d /= 2) { BARRIER; if (t < d) s[t] += s[t + d]; } if (t == 0) out[0] = s[0]; }

// none: a kernel for one work-item
KERNEL { START; s[0] = v; s[0] += n; out[0] += s[0]; out[1] = out[0]; }

// none: rows for a launch of 8
KERNEL { START; out[id] = v; out[id + 8] = out[id] + 1; out[id + 16] = out[id + 8] + out[id]; }

// none: two halves whose length the host chooses
KERNEL { START; local uint *upper = given + n; given[t] = v; upper[t] = v + 1; out[id] = given[t] + upper[t]; }

// none: slices, with indices from the data
KERNEL { START; local uint *own = s + 4 * t; for (int i = 0; i < 4; i++) own[i] = i; own[v & 3] += v; out[id] = own[in[t]]; }

// none: slots from a counter
KERNEL { START; if (t == 0) *given = 0; BARRIER; uint slot = atomic_inc(given); s[slot] = v; out[id] = s[slot]; }

// none: sums by compare-and-swap
void add(volatile local uint *sum, uint v) { uint old; do old = *sum; while (atomic_cmpxchg(sum, old, old + v) != old); }
KERNEL { START; if (t == 0) s[0] = 0; BARRIER; add(s, v); add(s, n); BARRIER; out[id] = s[0]; }

// none: a chain of flags, which lock-step would hang
KERNEL { START; volatile local uint *flags = s; flags[t] = 0; BARRIER; while (t > 0 && !flags[t - 1]) {} flags[t] = 1; }

// none: rows updated in place
KERNEL { START; for (uint i = 1; i < n; i++) out[id * n + i] += out[id * n + i - 1] + v; }

// none: atomic functions that one work-item tries out
KERNEL { *given = n; out[1] = atomic_add(given, 1); out[0] = *given; }

// none: a reduction of a column, for groups that are one wide
KERNEL { START; uint y = get_local_id(1); s[y] = in[y]; for (uint d = get_local_size(1) / 2; d; d /= 2) { BARRIER; if (y < d) s[y] += s[y + d]; } out[id] = s[y]; }
