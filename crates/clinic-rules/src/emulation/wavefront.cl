// The built-in functions of AMD's compiler that reach across lanes, as the manuals of its instruction
// sets define them.

// What a lane holds if it is active, and else `otherwise`.
CLINIC_FUNCTION int clinic_from_active_lane(int value, uint lane, int otherwise, clinic_peers peers)
{
#ifdef CLINIC_WARPS
    bool is_active = clinic_active_lanes(peers) >> lane & 1;
    value = clinic_from_lane(value, lane, peers);
#else
    // One exchange carries both facts.
    ulong both = clinic_from_lane(upsample((uint)peers.is_active, (uint)value), lane, peers);
    bool is_active = both >> 32;
    value = (uint)both;
#endif
    return lane < clinic_lanes(peers.width) && is_active ? value : otherwise;
}

// An address is a lane's number times four.
CLINIC_FUNCTION int clinic_gather(int address, int value, clinic_peers peers)
{
    return clinic_from_active_lane(value, (uint)address / 4 % peers.width, 0, peers);
}

// A ballot for each bit of the address leaves the lanes that send to this one. The highest wins.
CLINIC_FUNCTION int clinic_scatter(int address, int value, clinic_peers peers)
{
    ulong senders = clinic_active_lanes(peers);
    uint bit = 1;
    do {
        bool is_set = clinic_lane(peers.width) & bit;
        ulong with_bit = clinic_ballot((uint)address / 4 & bit, peers);
        senders &= is_set ? with_bit : ~with_bit;
    } while ((bit *= 2) < peers.width);
    value = clinic_from_lane(value, clinic_highest_of(senders), peers);
    return senders != 0 ? value : 0;
}

CLINIC_FUNCTION uint clinic_quad_source(uint lane, uint picks) { return (lane & ~3u) | (picks >> 2 * (lane & 3) & 3); }

// The lane that is read, within a group of 32.
CLINIC_FUNCTION uint clinic_swizzle_source(uint lane, uint pattern)
{
    uint low = pattern & 31, middle = pattern >> 5 & 31, high = pattern >> 10 & 31;
    if (pattern >= 0xe000) {
        uint reversed = (lane & 1) << 4 | (lane & 2) << 2 | (lane & 4) | (lane & 8) >> 2 | lane >> 4;
        return reversed >> clinic_count_of(low) | (lane & low);
    }
    if (pattern >= 0xc000)
        return (lane & low) | ((high & 1 ? lane - middle : lane + middle) & ~low & 31);
    return pattern >= 0x8000 ? clinic_quad_source(lane, pattern) : ((lane & low) | middle) ^ high;
}
CLINIC_FUNCTION int clinic_swizzle(int value, int pattern, clinic_peers peers)
{
    uint lane = clinic_lane(peers.width);
    return clinic_from_active_lane(value, (lane & 32) | clinic_swizzle_source(lane & 31, pattern & 0xffff), 0, peers);
}

// The lane that a DPP control reads, or a number past every lane. A row is 16 lanes.
CLINIC_FUNCTION uint clinic_dpp_source(uint lane, uint control)
{
    uint row = lane & ~15u, place = lane & 15, count = control & 15, none = ~0u;
    if (control < 0x100)
        return clinic_quad_source(lane, control);
    switch (control - count) {
    case 0x100: return place + count < 16 ? lane + count : none; // row_shl
    case 0x110: return place >= count ? lane - count : none;     // row_shr
    case 0x120: return row | ((place - count) & 15);             // row_ror
    case 0x150: return row | count;                              // row_share
    case 0x160: return lane ^ count;                             // row_xmask
    }
    switch (control) {
    case 0x130: return lane + 1;               // wave_shl
    case 0x134: return (lane + 1) & 63;        // wave_rol
    case 0x138: return lane - 1;               // wave_shr
    case 0x13c: return (lane - 1) & 63;        // wave_ror
    case 0x140: return lane ^ 15;              // row_mirror
    case 0x141: return lane ^ 7;               // row_half_mirror
    case 0x142: return row - 1;                // row_bcast:15
    case 0x143: return lane >= 32 ? 31 : none; // row_bcast:31
    }
    return none;
}
// The masks choose the rows, and the banks of four lanes in each, that take a new value.
CLINIC_FUNCTION int clinic_update_dpp(int old, int value, int control, int rows, int banks, bool has_zeros, clinic_peers peers)
{
    uint lane = clinic_lane(peers.width);
    value = clinic_from_active_lane(value, clinic_dpp_source(lane, control), has_zeros ? 0 : old, peers);
    return rows >> lane / 16 & banks >> lane / 4 % 4 & 1 ? value : old;
}

CLINIC_FUNCTION int clinic_move_dpp(int value, int control, int rows, int banks, bool has_zeros, clinic_peers peers)
{
    return clinic_update_dpp(value, value, control, rows, banks, has_zeros, peers);
}

CLINIC_FUNCTION uint clinic_move_dpp8(uint value, uint picks, clinic_peers peers)
{
    uint lane = clinic_lane(peers.width);
    return clinic_from_active_lane(value, (lane & ~7u) | (picks >> 3 * (lane & 7) & 7), 0, peers);
}

// The comparisons are numbered as LLVM's predicates are. Extending the sign keeps both orders.
CLINIC_FUNCTION bool clinic_integers_compare(long a, long b, int predicate)
{
    bool is_less = predicate >= 38 ? a < b : (ulong)a < (ulong)b;
    switch (predicate) {
    case 32: return a == b;
    case 33: return a != b;
    case 34: case 38: return !is_less && a != b;
    case 35: case 39: return !is_less;
    case 36: case 40: return is_less;
    }
    return is_less || a == b;
}

// A predicate has a bit each for equal, greater, less and unordered.
CLINIC_FUNCTION bool clinic_floats_compare(float a, float b, int predicate)
{
    return predicate & (a == b ? 1 : a > b ? 2 : a < b ? 4 : 8);
}

#define __builtin_amdgcn_ballot_w32(holds) ((uint)clinic_ballot(holds, CLINIC_PEERS))
#define __builtin_amdgcn_ballot_w64(holds) clinic_ballot(holds, CLINIC_PEERS)
#define __builtin_amdgcn_ds_bpermute(address, value) clinic_gather(address, value, CLINIC_PEERS)
#define __builtin_amdgcn_ds_permute(address, value) clinic_scatter(address, value, CLINIC_PEERS)
#define __builtin_amdgcn_ds_swizzle(value, pattern) clinic_swizzle(value, pattern, CLINIC_PEERS)
#define __builtin_amdgcn_fcmpf(a, b, predicate) clinic_ballot(clinic_floats_compare(a, b, predicate), CLINIC_PEERS)
#define __builtin_amdgcn_mbcnt_hi(mask, base) (clinic_count_of((uint)(mask) & clinic_lanes_below(CLINIC_WIDTH) >> 32) + (uint)(base))
#define __builtin_amdgcn_mbcnt_lo(mask, base) (clinic_count_of((uint)(mask) & clinic_lanes_below(CLINIC_WIDTH)) + (uint)(base))
#define __builtin_amdgcn_mov_dpp(value, control, rows, banks, has_zeros) clinic_move_dpp(value, control, rows, banks, has_zeros, CLINIC_PEERS)
#define __builtin_amdgcn_mov_dpp8(value, picks) clinic_move_dpp8(value, picks, CLINIC_PEERS)
#define __builtin_amdgcn_read_exec() clinic_active_lanes(CLINIC_PEERS)
#define __builtin_amdgcn_read_exec_hi() ((uint)(clinic_active_lanes(CLINIC_PEERS) >> 32))
#define __builtin_amdgcn_read_exec_lo() ((uint)clinic_active_lanes(CLINIC_PEERS))
#define __builtin_amdgcn_readfirstlane(value) clinic_from_first_lane((int)(value), CLINIC_PEERS)
#define __builtin_amdgcn_readlane(value, lane) clinic_from_lane((int)(value), lane, CLINIC_PEERS)
#define __builtin_amdgcn_sicmp(a, b, predicate) clinic_ballot(clinic_integers_compare((int)(a), (int)(b), predicate), CLINIC_PEERS)
#define __builtin_amdgcn_sicmpl(a, b, predicate) clinic_ballot(clinic_integers_compare(a, b, predicate), CLINIC_PEERS)
#define __builtin_amdgcn_uicmp(a, b, predicate) clinic_ballot(clinic_integers_compare((int)(uint)(a), (int)(uint)(b), predicate), CLINIC_PEERS)
#define __builtin_amdgcn_uicmpl(a, b, predicate) clinic_ballot(clinic_integers_compare((ulong)(a), (ulong)(b), predicate), CLINIC_PEERS)
#define __builtin_amdgcn_update_dpp(old, value, control, rows, banks, has_zeros) clinic_update_dpp(old, value, control, rows, banks, has_zeros, CLINIC_PEERS)
#define __builtin_amdgcn_wave_barrier() clinic_wait_for_lanes(CLINIC_WIDTH, CLK_LOCAL_MEM_FENCE)
#define __builtin_amdgcn_wavefrontsize() ((uint)CLINIC_WIDTH)
