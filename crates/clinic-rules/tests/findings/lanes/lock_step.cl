// Each paragraph is a program for AMD. Its first word says whether it is `sound` as it is, is sound
// with its `fences` as barriers, counts on `lock-step`, is `doubted` and so ordered all the same, or is
// `refused`.
#define KERNEL kernel void k(global uint *out, global const uint *in, local uint *given, uint n)
#define START local uint s[256]; uint t = get_local_id(0), v = amd_bfe(t, 0u, 8u)
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)

// lock-step: a neighbour's element
KERNEL { START; s[t] = v; out[t] = s[t ^ 32]; }

// lock-step: a read that a later write must not overtake
KERNEL { START; s[t] = v; BARRIER; s[t] += s[t ^ 1]; BARRIER; out[t] = s[t]; }

// lock-step: the tail of a reduction, in a helper (run only)
void tail(volatile local uint *p, uint t) { for (int d = 32; d; d /= 2) p[t] += p[t + d]; }
KERNEL { START; s[t] = v; BARRIER; if (t < 32) tail(s, t); BARRIER; out[t] = s[0]; }

// lock-step: a total that an atomic function reads back
KERNEL { START; atomic_max(given, v); out[t] = atomic_or(given, 0); }

// lock-step: one work-item tells the others
KERNEL { START; if (t == 0) *given = n; out[t] = *given + v; }

// lock-step: a distance that the host chooses, after a tail guard (run only)
KERNEL { START; if (get_global_id(0) >= n) return; s[t] = v; out[t] = s[t + in[0]]; }

// lock-step: a rotation that the host chooses
KERNEL { START; s[t] = v; out[t] = s[(t + n) % 64]; }

// lock-step: a gather
KERNEL { START; s[t] = v; out[t] = s[in[t]]; }

// lock-step: a scatter
KERNEL { START; s[in[t] & 63] = v; out[t] = s[t]; }

// lock-step: global memory
KERNEL { START; out[t] = v; out[64 + t] = out[63 - t]; }

// lock-step: global memory from an offset that the host chooses
KERNEL { START; out += n; out[t] = v; out[64 + t] = out[t ^ 1]; }

// lock-step: in one mode only (run only)
KERNEL { START; if (t >= n) return; s[t] = v; if (n == 77) out[t] = s[t ^ 1]; }

// lock-step: in one case only
KERNEL { START; s[t] = v; switch (n) { case 5: out[t] = s[t]; break; case 9: out[t] = s[t ^ 1]; } }

// lock-step: after a long loop
KERNEL { START; for (int j = 0; j < 1000000; j++) v = v * 3 + j; s[t] = v; out[t] = s[t ^ 1]; }

// refused: a loop made of jumps
KERNEL { START; int d = 0; again: s[t] = v; v += s[t ^ d]; if (++d < 3) goto again; out[t] = v; }

// lock-step: through a structure
typedef struct { uint lane; local uint *board; } Place;
uint swap(Place at, uint v) { at.board[at.lane] = v; return at.board[at.lane ^ 1]; }
KERNEL { START; Place at = { t, s }; out[t] = swap(at, v); }

// lock-step: vectors written and words read
KERNEL { START; vstore4((uint4)(v), t, s); out[t] = s[t]; }

// lock-step: floats
KERNEL { START; local float f[64]; f[t] = v * 0.5f; out[t] = f[63 - t]; }

// lock-step: a table of partners
constant uchar partner[4] = { 1, 0, 3, 2 };
KERNEL { START; s[t] = v; out[t] = s[(t & ~3) + partner[t & 3]]; }

// lock-step: a counter that is cleared and counted
KERNEL { START; if (t == 0) s[0] = 0; atomic_add(s, v); BARRIER; out[t] = s[0]; }

// lock-step: a sum that is read too early
KERNEL { START; if (t == 0) s[0] = 0; BARRIER; atomic_add(s, v); out[t] = s[0]; }

// lock-step: a default that another work-item replaces
KERNEL { START; s[t] = 0; if (t == 0) s[9] = 7; BARRIER; out[t] = s[t] + v; }

// lock-step: a transposition
KERNEL { START; uint y = get_local_id(1); s[8 * y + t] = v; out[8 * y + t] = s[8 * t + y]; }

// lock-step: the last wavefront of a group
__attribute__((reqd_work_group_size(256, 1, 1)))
KERNEL { START; s[t] = v; if (t >= 192) out[t] = s[t ^ 1]; }

// lock-step: a fence that only some work-items reach (run only)
KERNEL { START; if (t < 32) { s[t] = v; mem_fence(CLK_LOCAL_MEM_FENCE); out[t] = s[t ^ 1]; } }

// lock-step: a fence in the wrong place
KERNEL { START; s[t] = v; mem_fence(CLK_LOCAL_MEM_FENCE); s[t] += s[t ^ 1]; }

// lock-step: atomic swaps
KERNEL { START; atomic_xchg(s + t, v); out[t] = atomic_xchg(s + (t ^ 1), 0); }

// lock-step: atomic swaps in global memory
KERNEL { START; atomic_xchg(out + t, v); out[64 + t] = atomic_xchg(out + (t ^ 1), 0); }

// lock-step: an index that passes through a float
KERNEL { START; s[t] = v; out[t] = s[(int)(63.0f - t * 0.5f)]; }

// doubted: an index that passes through a function of floats
KERNEL { START; s[t] = v; out[t] = s[(int)sqrt((float)t)]; }

// doubted: work-items beyond the first wavefront
KERNEL { START; s[t] = v; if (t >= 128) v = s[t ^ 1]; out[t] = v; }

// lock-step: a counter that all clear
KERNEL { START; s[0] = 0; atomic_add(s, v); BARRIER; out[t] = s[0]; }

// lock-step: a gather from global memory
KERNEL { START; out[t] = v; out[64 + t] = out[in[t]]; }

// fences: a table that the group fills together
uint mix(const local uint *table, uint x) { return table[amd_bfe(x, 8u, 8u)] ^ table[x & 255]; }
__attribute__((reqd_work_group_size(8, 8, 1))) KERNEL {
    START;
    for (uint i = t; i < 256; i += 8) s[i] = in[i];
    v = in[get_global_id(0)];
    mem_fence(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < 0x4000; i++) out[(8 * i + get_local_id(1)) * get_global_size(0) + get_global_id(0)] = v = mix(s, v);
}

// fences: a reduction
KERNEL { START; s[t] = v; for (uint d = 32; d; d /= 2) { mem_fence(CLK_LOCAL_MEM_FENCE); if (t < d) s[t] += s[t + d]; } }

// sound: a reduction with barriers
KERNEL { START; s[t] = v; for (uint d = get_local_size(0) / 2; d; d /= 2) { BARRIER; if (t < d) s[t] += s[t + d]; } if (t == 0) out[0] = s[0]; }

// sound: volatile memory and a fence, but only a work-item's own element
KERNEL { START; volatile local uint *p = s; p[t] = v; mem_fence(CLK_LOCAL_MEM_FENCE); out[t] = p[t]; }

// doubted: slices, with indices from the data
KERNEL { START; local uint *own = s + 4 * t; for (int i = 0; i < 4; i++) own[i] = i; own[in[t] & 3] += v; out[t] = own[in[t]]; }

// sound: interleaved slices
KERNEL { START; for (int i = 0; i < 4; i++) s[64 * i + t] = v + i; out[t] = s[in[t] % 4 * 64 + t]; }

// sound: slices whose length the host chooses
KERNEL { START; for (int i = 0; i < 4; i++) given[t * n + i] = v + i; out[t] = given[mad24(t, n, 2u)]; }

// sound: slices for a small group whose size is not declared
KERNEL { START; local uint few[32]; for (int i = 0; i < 4; i++) few[8 * i + t] = v + i; out[t] = few[t] + few[t + 8]; }

// sound: every work-item fills the whole table alike
KERNEL { START; for (int i = 0; i < 16; i++) s[i] = in[i]; out[t] = s[v & 15]; }

// sound: a histogram
KERNEL { START; s[t] = 0; BARRIER; atomic_inc(s + (in[t] & 63)); atomic_inc(s + (v & 1)); BARRIER; out[t] = s[t]; }

// sound: slots from a counter
KERNEL { START; if (t == 0) *given = 0; BARRIER; uint slot = atomic_inc(given); s[slot] = v; out[t] = s[slot]; }

// sound: a miner's rare result
KERNEL { START; if (out[254]) return; if (in[t] * v <= n) { out[out[255]++] = t; out[254] = 1; } }

// sound: scratchpads in global memory
KERNEL { START; for (int i = 0; i < 99999; i++) v = out[(v & 0xfff) * get_global_size(0) + get_global_id(0)] += v; }

// sound: rows updated in place
KERNEL { START; for (uint i = 1; i < n; i++) out[t * n + i] += out[t * n + i - 1] + v; }
