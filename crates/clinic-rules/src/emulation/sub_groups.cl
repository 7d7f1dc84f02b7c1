// cl_khr_subgroups with its extended types, shuffles and rotations, and the shuffles of cl_intel_subgroups.

// Intel's shifts read from two values in a row, `distance` lanes on from this one in `first`.
#define CLINIC_SHIFT_OF(T, name)                                                         \
    CLINIC_FUNCTION T name(T first, T second, uint distance, clinic_peers peers)         \
    {                                                                                    \
        uint from = clinic_lane(peers.width) + distance;                                 \
        first = clinic_from_lane(first, from, peers);                                    \
        second = clinic_from_lane(second, from - clinic_most_lanes(peers.width), peers); \
        return from < clinic_most_lanes(peers.width) ? first : second;                   \
    }
#define CLINIC_SHIFT(T, U, low, high, name, unused)                                      \
    CLINIC_SHIFT_OF(T, name) CLINIC_SHIFT_OF(T##2, name) CLINIC_SHIFT_OF(T##3, name)     \
    CLINIC_SHIFT_OF(T##4, name) CLINIC_SHIFT_OF(T##8, name) CLINIC_SHIFT_OF(T##16, name)
CLINIC_FOR_SCALARS(CLINIC_SHIFT, clinic_shift, 0)

// The lane that lies `distance` further on, in a ring of `size` lanes.
CLINIC_FUNCTION uint clinic_rotated_lane(int distance, uint size, uint width)
{
    uint lane = clinic_lane(width), place = lane % size;
    return lane - place + (place + size + distance % (int)size) % size;
}

#define get_enqueued_num_sub_groups() ((clinic_items() + CLINIC_WIDTH - 1) / CLINIC_WIDTH)
#define get_max_sub_group_size() clinic_most_lanes(CLINIC_WIDTH)
#define get_num_sub_groups() ((clinic_items() + CLINIC_WIDTH - 1) / CLINIC_WIDTH)
#define get_sub_group_id() (clinic_item() / CLINIC_WIDTH)
#define get_sub_group_local_id() clinic_lane(CLINIC_WIDTH)
#define get_sub_group_size() clinic_lanes(CLINIC_WIDTH)
#define intel_sub_group_shuffle(value, lane) clinic_from_lane(value, lane, CLINIC_PEERS)
#define intel_sub_group_shuffle_down(current, next, distance) clinic_shift(current, next, distance, CLINIC_PEERS)
#define intel_sub_group_shuffle_up(previous, current, distance) clinic_shift(previous, current, clinic_most_lanes(CLINIC_WIDTH) - (distance), CLINIC_PEERS)
#define intel_sub_group_shuffle_xor(value, flip) clinic_from_flipped_lane(value, flip, CLINIC_PEERS)
#define sub_group_all(holds) clinic_lane_least((int)(holds) != 0, CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_any(holds) clinic_lane_most((int)(holds) != 0, CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_barrier(flags...) clinic_wait_for_lanes(CLINIC_WIDTH, flags)
#define sub_group_broadcast(value, lane) clinic_from_lane(value, lane, CLINIC_PEERS)
#define sub_group_clustered_rotate(value, distance, cluster) clinic_from_lane(value, clinic_rotated_lane(distance, cluster, CLINIC_WIDTH), CLINIC_PEERS)
#define sub_group_rotate(value, distance) clinic_from_lane(value, clinic_rotated_lane(distance, clinic_most_lanes(CLINIC_WIDTH), CLINIC_WIDTH), CLINIC_PEERS)
#define sub_group_shuffle(value, lane) clinic_from_lane(value, lane, CLINIC_PEERS)
#define sub_group_shuffle_down(value, distance) clinic_from_lane(value, clinic_lane(CLINIC_WIDTH) + (distance), CLINIC_PEERS)
#define sub_group_shuffle_up(value, distance) clinic_from_lane(value, clinic_lane(CLINIC_WIDTH) - (distance), CLINIC_PEERS)
#define sub_group_shuffle_xor(value, flip) clinic_from_flipped_lane(value, flip, CLINIC_PEERS)
#define sub_group_reduce_add(value) clinic_lane_sum(value, CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_reduce_max(value) clinic_lane_most(value, CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_reduce_min(value) clinic_lane_least(value, CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_scan_exclusive_add(value) clinic_lane_sum(value, CLINIC_EXCLUSIVE, CLINIC_PEERS)
#define sub_group_scan_exclusive_max(value) clinic_lane_most(value, CLINIC_EXCLUSIVE, CLINIC_PEERS)
#define sub_group_scan_exclusive_min(value) clinic_lane_least(value, CLINIC_EXCLUSIVE, CLINIC_PEERS)
#define sub_group_scan_inclusive_add(value) clinic_lane_sum(value, CLINIC_INCLUSIVE, CLINIC_PEERS)
#define sub_group_scan_inclusive_max(value) clinic_lane_most(value, CLINIC_INCLUSIVE, CLINIC_PEERS)
#define sub_group_scan_inclusive_min(value) clinic_lane_least(value, CLINIC_INCLUSIVE, CLINIC_PEERS)
