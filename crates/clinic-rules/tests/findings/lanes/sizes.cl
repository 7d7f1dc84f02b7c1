// Each paragraph is a program. Its first two words are the size of its sub-groups on PoCL and on
// NVIDIA, in a group of 80, or `-` if it is refused. Masks are for `run` only.
#define KERNEL kernel void k(global uint *out, global const uint *in, uint n)
#define START uint t = get_local_id(0), v = in[t]
#define LANE get_sub_group_local_id()
#define REQUIRED(size) __attribute__((intel_reqd_sub_group_size(size)))

// 32 32 a fold
KERNEL { START; out[t] = sub_group_reduce_add(v + t / 8); }

// 32 32 a butterfly
KERNEL { START; for (int d = 16; d; d /= 2) v += sub_group_shuffle_xor(v, d); out[t] = v; }

// 32 32 a shift that goes past the last lane
KERNEL { START; out[t] = sub_group_shuffle(v, LANE + 1) + sub_group_shuffle(v, LANE - 1); }

// 64 64 a wider butterfly, in a helper
uint across(uint v, int d) { return sub_group_shuffle_xor(v, d); }
KERNEL { START; for (int d = 32; d; d /= 2) v += across(v, d); out[t] = v; }

// 64 64 a reversal
KERNEL { START; out[t] = sub_group_shuffle(v, 63 - LANE); }

// 64 64 a rotation
KERNEL { START; out[t] = sub_group_shuffle(v, (LANE + 1) % 64); }

// 64 64 a lane that the data chooses
KERNEL { START; uint from = n & 63; out[t] = sub_group_shuffle(v, from); }

// 64 64 the last lane
KERNEL { START; out[t] = sub_group_broadcast(v, 63); }

// 64 64 a total for each 64 work-items
KERNEL { START; v = sub_group_reduce_add(v); if (t % 64 == 0) out[t / 64] = v; }

// 16 16 a total for each 16
KERNEL { START; uint row = t >> 4; v = sub_group_reduce_add(v); if (LANE == 0) out[row] = v; }

// 16 16 ids made of sub-groups of 16
KERNEL { START; out[get_sub_group_id() * 16 + LANE] = sub_group_reduce_add(v); }

// 16 16 a butterfly from 8, whose total lane 0 takes
KERNEL { START; for (int d = 8; d; d /= 2) v += sub_group_shuffle_xor(v, d); if (LANE == 0) out[get_sub_group_id()] = v; }

// 16 16 a butterfly from 8, whose total lane 0 hands to all
KERNEL { START; for (int d = 8; d; d /= 2) v += sub_group_shuffle_xor(v, d); out[t] = sub_group_broadcast(v, 0); }

// 64 64 shifts from 32
KERNEL { START; for (int d = 32; d; d /= 2) v += intel_sub_group_shuffle_down(v, 0u, d); if (!LANE) out[get_sub_group_id()] = v; }

// 32 32 a butterfly within each 8 lanes
KERNEL { START; for (int d = 4; d; d /= 2) v += sub_group_shuffle_xor(v, d); if (LANE % 8 == 0) out[get_sub_group_id() * 4 + LANE / 8] = v; }

// 16 16 a scan whose total lane 15 takes
KERNEL { START; v = sub_group_scan_inclusive_add(v); if (LANE == 15) out[get_sub_group_id()] = v; }

// 32 32 the same with lane 31 too
KERNEL { START; v = sub_group_scan_inclusive_add(v); if (LANE == 15) out[0] = v; if (LANE == 31) out[1] = v; }

// 16 16 a scan whose total all take from lane 15
KERNEL { START; out[t] = sub_group_broadcast(sub_group_scan_inclusive_add(v), 15); }

// 16 16 a reversal of lanes that are made of ids
KERNEL { START; uint lane = t % 16; out[t] = sub_group_shuffle(v, 15 - lane); }

// 32 32 a reversal within each half
KERNEL { START; out[t] = sub_group_shuffle(v, (t & 16) + 15 - t % 16); }

// 16 16 a value from the first of each 16
KERNEL { START; if (t % 16 == 0) v = n; out[t] = sub_group_shuffle(v, 0); }

// 16 16 a product with each lane's value in turn
KERNEL { START; uint sum = 0; for (int j = 0; j < 16; j++) sum += sub_group_broadcast(v, j) * in[j]; out[t] = sum; }

// 64 64 a mean of floats
KERNEL { START; out[t] = sub_group_reduce_add((float)v) / 64.0f; }

// 16 16 a mean in steps, by a reciprocal
KERNEL { START; float x = v; x = sub_group_reduce_add(x); x *= 1.0f / 16; out[t] = x; }

// 64 64 a count of sub-groups
KERNEL { START; out[get_group_id(0) * (get_local_size(0) / 64) + get_sub_group_id()] = sub_group_reduce_add(v); }

// 64 64 a function of AMD's
KERNEL { START; out[t] = sub_group_reduce_add(amd_bfe(v, 0u, 8u)); }

// 64 64 AMD's name for `popcount`
KERNEL { START; out[t] = sub_group_reduce_add(popcnt(v)); }

// 8 8 a required size
REQUIRED(8) KERNEL { START; out[t] = sub_group_reduce_add(amd_bfe(v, 0u, 8u)); }

// 1 1 a required size of one
REQUIRED(1) KERNEL { START; if (v) out[t] = sub_group_shuffle(v, 0); }

// 16 32 a loop over the size, which the last sub-group must share
KERNEL { START; for (uint d = get_sub_group_size() / 2; d; d /= 2) v += sub_group_shuffle_xor(v, d); out[t] = v; }

// 32 32 a condition that the whole group shares
KERNEL { START; for (uint i = 0; i < n; i++) if (in[i]) v = sub_group_shuffle_xor(v, 1); out[t] = v; }

// 32 32 a helper that nothing calls
uint unused(uint v) { return v ? sub_group_shuffle_xor(v, 1) : 0; }
KERNEL { START; out[t] = sub_group_shuffle_xor(v, 1); }

// 32 32 an atomic sum after a tail guard
KERNEL { START; if (t >= n) return; uint lane = LANE; v = sub_group_reduce_add(v); if (lane == 0) atomic_add(out, v); }

// 32 32 a mean after a tail guard
KERNEL { START; if (t >= n) return; out[t] = sub_group_reduce_add(3u) / get_sub_group_size(); }

// 32 32 a shuffle after a tail guard (run only)
KERNEL { START; if (t >= n) return; out[t] = sub_group_shuffle_xor(v, 1); }

// 32 32 a shuffle under a condition on memory that may change (run only)
KERNEL { START; if (out[0]) out[t + 1] = sub_group_shuffle_xor(v, 1); }

// 32 32 a shuffle in a helper that only some call (run only)
uint across(uint v) { return sub_group_shuffle_xor(v, 1); }
KERNEL { START; out[t] = across(v) + (v > 5 && across(v)); }

// 32 32 a total for the group after a tail guard (run only)
KERNEL { START; if (t >= n) return; v = sub_group_reduce_add(v); if (LANE == 0) out[get_group_id(0)] = v; }

// 32 32 an array with an element for each sub-group (run only)
KERNEL { START; local uint parts[8]; if (t < n) parts[get_sub_group_id()] = sub_group_reduce_add(v) / get_sub_group_size(); }

// 32 32 a test of the size (run only)
KERNEL { START; if (t < n && get_sub_group_size() == 32) out[t] = sub_group_reduce_add(v); }

// - 32 a library
uint across(uint v) { return sub_group_shuffle_xor(v, 1); }

// 64 64 64 lanes after a tail guard (run only)
KERNEL { START; if (t >= n) return; out[t] = sub_group_reduce_add(amd_bfe(v, 0u, 8u)); }

// - - 64 lanes in a loop made of jumps
KERNEL { START; again: v = sub_group_reduce_add(amd_bfe(v, 0u, 8u)); if (v & 1) goto again; out[t] = v; }

// - - two sizes assumed
KERNEL { START; v = sub_group_reduce_add(v); if (t % 16 == 0) out[t / 32] = v; }

// - - more lanes than any sub-group has
KERNEL { START; out[t] = sub_group_shuffle_xor(v, 64); }

// 32 32 a kernel that needs more than another requires
REQUIRED(8) kernel void other(global uint *out) { *out = get_sub_group_size(); }
KERNEL { START; out[t] = sub_group_shuffle_xor(v, 16); }

// 16 16 lock-step within a sub-group
REQUIRED(16) KERNEL { START; local uint s[64]; s[t] = sub_group_scan_inclusive_add(v); out[t] = s[t ^ 1]; }

// 16 16 the same with its barrier
REQUIRED(16) KERNEL { START; local uint s[64]; s[t] = v; sub_group_barrier(CLK_LOCAL_MEM_FENCE); out[t] = s[t ^ 1]; }
