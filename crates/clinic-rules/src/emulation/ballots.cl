// cl_khr_subgroup_ballot and cl_khr_subgroup_non_uniform_vote. A mask has a bit for each lane, and the
// lanes all fit in its lower half.

CLINIC_FUNCTION uint4 clinic_as_mask(ulong bits) { return (uint4)((uint)bits, (uint)(bits >> 32), 0, 0); }

CLINIC_FUNCTION ulong clinic_all_lanes(uint width) { return ~0ul >> (64 - clinic_most_lanes(width)); }

CLINIC_FUNCTION ulong clinic_own_lane(uint width) { return 1ul << clinic_lane(width); }

CLINIC_FUNCTION ulong clinic_lanes_below(uint width) { return clinic_own_lane(width) - 1; }

CLINIC_FUNCTION ulong clinic_lanes_up_to(uint width) { return 2 * clinic_own_lane(width) - 1; }

CLINIC_FUNCTION ulong clinic_masked(uint4 mask, ulong lanes) { return upsample(mask.y, mask.x) & lanes; }

CLINIC_FUNCTION uint clinic_count_of(ulong lanes) { return popcount(lanes); }

CLINIC_FUNCTION uint clinic_highest_of(ulong lanes) { return 63 - clz(lanes); }

CLINIC_FUNCTION uint clinic_lowest_of(ulong lanes) { return clinic_highest_of(lanes & -lanes); }

CLINIC_FUNCTION int clinic_mask_bit(uint4 mask, uint index)
{
    uint2 pair = index < 64 ? mask.lo : mask.hi;
    return upsample(pair.y, pair.x) >> index & 1;
}

#define CLINIC_FROM_FIRST(T, U, low, high, name, unused)                                     \
    CLINIC_FUNCTION T name(T value, clinic_peers peers)                                      \
    {                                                                                        \
        return clinic_from_lane(value, clinic_lowest_of(clinic_active_lanes(peers)), peers); \
    }
CLINIC_FOR_SCALARS(CLINIC_FROM_FIRST, clinic_from_first_lane, 0)

#define CLINIC_ALL_EQUAL(T, U, low, high, name, unused)                                  \
    CLINIC_FUNCTION int name(T value, clinic_peers peers)                                \
    {                                                                                    \
        return clinic_ballot(value != clinic_from_first_lane(value, peers), peers) == 0; \
    }
CLINIC_FOR_SCALARS(CLINIC_ALL_EQUAL, clinic_all_equal, 0)

#define get_sub_group_eq_mask() clinic_as_mask(clinic_own_lane(CLINIC_WIDTH))
#define get_sub_group_ge_mask() clinic_as_mask(clinic_all_lanes(CLINIC_WIDTH) & ~clinic_lanes_below(CLINIC_WIDTH))
#define get_sub_group_gt_mask() clinic_as_mask(clinic_all_lanes(CLINIC_WIDTH) & ~clinic_lanes_up_to(CLINIC_WIDTH))
#define get_sub_group_le_mask() clinic_as_mask(clinic_lanes_up_to(CLINIC_WIDTH))
#define get_sub_group_lt_mask() clinic_as_mask(clinic_lanes_below(CLINIC_WIDTH))
#define sub_group_ballot(holds) clinic_as_mask(clinic_ballot((int)(holds), CLINIC_PEERS))
#define sub_group_ballot_bit_count(mask) clinic_count_of(clinic_masked(mask, clinic_all_lanes(CLINIC_WIDTH)))
#define sub_group_ballot_bit_extract(mask, index) clinic_mask_bit(mask, index)
#define sub_group_ballot_exclusive_scan(mask) clinic_count_of(clinic_masked(mask, clinic_lanes_below(CLINIC_WIDTH)))
#define sub_group_ballot_find_lsb(mask) clinic_lowest_of(clinic_masked(mask, clinic_all_lanes(CLINIC_WIDTH)))
#define sub_group_ballot_find_msb(mask) clinic_highest_of(clinic_masked(mask, clinic_all_lanes(CLINIC_WIDTH)))
#define sub_group_ballot_inclusive_scan(mask) clinic_count_of(clinic_masked(mask, clinic_lanes_up_to(CLINIC_WIDTH)))
#define sub_group_broadcast_first(value) clinic_from_first_lane(value, CLINIC_PEERS)
#define sub_group_elect() (clinic_lowest_of(clinic_active_lanes(CLINIC_PEERS)) == clinic_lane(CLINIC_WIDTH))
#define sub_group_inverse_ballot(mask) clinic_mask_bit(mask, clinic_lane(CLINIC_WIDTH))
#define sub_group_non_uniform_all(holds) (clinic_ballot(!(int)(holds), CLINIC_PEERS) == 0)
#define sub_group_non_uniform_all_equal(value) clinic_all_equal(value, CLINIC_PEERS)
#define sub_group_non_uniform_any(holds) (clinic_ballot((int)(holds), CLINIC_PEERS) != 0)
#define sub_group_non_uniform_broadcast(value, lane) clinic_from_lane(value, lane, CLINIC_PEERS)
