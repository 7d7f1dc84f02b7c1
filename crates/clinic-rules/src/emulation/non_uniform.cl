// cl_khr_subgroup_non_uniform_arithmetic and cl_khr_subgroup_clustered_reduce. A logical fold is the
// bitwise one of zeros and ones.

#define CLINIC_DO_product(a, b) ((a) * (b))
#define CLINIC_START_product(low, high) 1
CLINIC_FOR_SCALARS(CLINIC_LANE_FOLD, clinic_lane_product, product)

#define CLINIC_BITWISE_FOLD(T, U, name, operation) \
    CLINIC_LANE_FOLD(T, U, 0, 0, name, operation) CLINIC_LANE_FOLD(U, U, 0, 0, name, operation)
#define CLINIC_BITWISE_FOLDS(name, operation)                                                             \
    CLINIC_BITWISE_FOLD(char, uchar, name, operation) CLINIC_BITWISE_FOLD(short, ushort, name, operation) \
    CLINIC_BITWISE_FOLD(int, uint, name, operation) CLINIC_BITWISE_FOLD(long, ulong, name, operation)

#define CLINIC_DO_bitwise_and(a, b) ((a) & (b))
#define CLINIC_START_bitwise_and(low, high) -1
CLINIC_BITWISE_FOLDS(clinic_lane_and, bitwise_and)

#define CLINIC_DO_bitwise_or(a, b) ((a) | (b))
#define CLINIC_START_bitwise_or(low, high) 0
CLINIC_BITWISE_FOLDS(clinic_lane_or, bitwise_or)

#define CLINIC_DO_bitwise_xor(a, b) ((a) ^ (b))
#define CLINIC_START_bitwise_xor(low, high) 0
CLINIC_BITWISE_FOLDS(clinic_lane_xor, bitwise_xor)

#define sub_group_clustered_reduce_add(value, cluster) clinic_lane_sum(value, CLINIC_TOTAL, cluster, CLINIC_PEERS)
#define sub_group_clustered_reduce_and(value, cluster) clinic_lane_and(value, CLINIC_TOTAL, cluster, CLINIC_PEERS)
#define sub_group_clustered_reduce_logical_and(holds, cluster) clinic_lane_and((int)(holds) != 0, CLINIC_TOTAL, cluster, CLINIC_PEERS)
#define sub_group_clustered_reduce_logical_or(holds, cluster) clinic_lane_or((int)(holds) != 0, CLINIC_TOTAL, cluster, CLINIC_PEERS)
#define sub_group_clustered_reduce_logical_xor(holds, cluster) clinic_lane_xor((int)(holds) != 0, CLINIC_TOTAL, cluster, CLINIC_PEERS)
#define sub_group_clustered_reduce_max(value, cluster) clinic_lane_most(value, CLINIC_TOTAL, cluster, CLINIC_PEERS)
#define sub_group_clustered_reduce_min(value, cluster) clinic_lane_least(value, CLINIC_TOTAL, cluster, CLINIC_PEERS)
#define sub_group_clustered_reduce_mul(value, cluster) clinic_lane_product(value, CLINIC_TOTAL, cluster, CLINIC_PEERS)
#define sub_group_clustered_reduce_or(value, cluster) clinic_lane_or(value, CLINIC_TOTAL, cluster, CLINIC_PEERS)
#define sub_group_clustered_reduce_xor(value, cluster) clinic_lane_xor(value, CLINIC_TOTAL, cluster, CLINIC_PEERS)
#define sub_group_non_uniform_reduce_add(value) clinic_lane_sum(value, CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_non_uniform_reduce_and(value) clinic_lane_and(value, CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_non_uniform_reduce_logical_and(holds) clinic_lane_and((int)(holds) != 0, CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_non_uniform_reduce_logical_or(holds) clinic_lane_or((int)(holds) != 0, CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_non_uniform_reduce_logical_xor(holds) clinic_lane_xor((int)(holds) != 0, CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_non_uniform_reduce_max(value) clinic_lane_most(value, CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_non_uniform_reduce_min(value) clinic_lane_least(value, CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_non_uniform_reduce_mul(value) clinic_lane_product(value, CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_non_uniform_reduce_or(value) clinic_lane_or(value, CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_non_uniform_reduce_xor(value) clinic_lane_xor(value, CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_non_uniform_scan_exclusive_add(value) clinic_lane_sum(value, CLINIC_EXCLUSIVE, CLINIC_PEERS)
#define sub_group_non_uniform_scan_exclusive_and(value) clinic_lane_and(value, CLINIC_EXCLUSIVE, CLINIC_PEERS)
#define sub_group_non_uniform_scan_exclusive_logical_and(holds) (clinic_lane_and((int)(holds) != 0, CLINIC_EXCLUSIVE, CLINIC_PEERS) & 1)
#define sub_group_non_uniform_scan_exclusive_logical_or(holds) clinic_lane_or((int)(holds) != 0, CLINIC_EXCLUSIVE, CLINIC_PEERS)
#define sub_group_non_uniform_scan_exclusive_logical_xor(holds) clinic_lane_xor((int)(holds) != 0, CLINIC_EXCLUSIVE, CLINIC_PEERS)
#define sub_group_non_uniform_scan_exclusive_max(value) clinic_lane_most(value, CLINIC_EXCLUSIVE, CLINIC_PEERS)
#define sub_group_non_uniform_scan_exclusive_min(value) clinic_lane_least(value, CLINIC_EXCLUSIVE, CLINIC_PEERS)
#define sub_group_non_uniform_scan_exclusive_mul(value) clinic_lane_product(value, CLINIC_EXCLUSIVE, CLINIC_PEERS)
#define sub_group_non_uniform_scan_exclusive_or(value) clinic_lane_or(value, CLINIC_EXCLUSIVE, CLINIC_PEERS)
#define sub_group_non_uniform_scan_exclusive_xor(value) clinic_lane_xor(value, CLINIC_EXCLUSIVE, CLINIC_PEERS)
#define sub_group_non_uniform_scan_inclusive_add(value) clinic_lane_sum(value, CLINIC_INCLUSIVE, CLINIC_PEERS)
#define sub_group_non_uniform_scan_inclusive_and(value) clinic_lane_and(value, CLINIC_INCLUSIVE, CLINIC_PEERS)
#define sub_group_non_uniform_scan_inclusive_logical_and(holds) clinic_lane_and((int)(holds) != 0, CLINIC_INCLUSIVE, CLINIC_PEERS)
#define sub_group_non_uniform_scan_inclusive_logical_or(holds) clinic_lane_or((int)(holds) != 0, CLINIC_INCLUSIVE, CLINIC_PEERS)
#define sub_group_non_uniform_scan_inclusive_logical_xor(holds) clinic_lane_xor((int)(holds) != 0, CLINIC_INCLUSIVE, CLINIC_PEERS)
#define sub_group_non_uniform_scan_inclusive_max(value) clinic_lane_most(value, CLINIC_INCLUSIVE, CLINIC_PEERS)
#define sub_group_non_uniform_scan_inclusive_min(value) clinic_lane_least(value, CLINIC_INCLUSIVE, CLINIC_PEERS)
#define sub_group_non_uniform_scan_inclusive_mul(value) clinic_lane_product(value, CLINIC_INCLUSIVE, CLINIC_PEERS)
#define sub_group_non_uniform_scan_inclusive_or(value) clinic_lane_or(value, CLINIC_INCLUSIVE, CLINIC_PEERS)
#define sub_group_non_uniform_scan_inclusive_xor(value) clinic_lane_xor(value, CLINIC_INCLUSIVE, CLINIC_PEERS)
