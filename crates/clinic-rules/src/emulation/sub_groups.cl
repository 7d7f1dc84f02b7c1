// cl_khr_subgroups with its shuffles, and cl_intel_subgroups.
//
// On NVIDIA a sub-group is a warp, or a part of one. Elsewhere, and for 64 lanes, values pass through
// local memory, which the whole group must reach. sub_groups.rs writes the settings that are read here.
// Only Intel's folds have narrow forms; for the others, `+` promotes the value.

#if defined(CLINIC_PTX) && CLINIC_SUB_GROUP_SIZE <= 32
#define CLINIC_WARPS
#define CLINIC_LANES CLINIC_SUB_GROUP_SIZE
#elif defined(CLINIC_NEEDS_WARPS)
#error "only NVIDIA's warps can serve these sub-group calls, since some work-items may not reach them"
#elif defined(CLINIC_SINGLE_LANES)
#define CLINIC_LANES 1
#elif defined(CLINIC_EVEN_SUB_GROUPS)
#define CLINIC_LANES clinic_even_lanes()
CLINIC_FUNCTION uint clinic_even_lanes(void)
{
    uint items = clinic_items(), most = CLINIC_SUB_GROUP_SIZE;
    return items > most && items % most != 0 ? items & -items : most;
}
#else
#define CLINIC_LANES CLINIC_SUB_GROUP_SIZE
#endif

CLINIC_FUNCTION uint clinic_lane(void) { return clinic_item() % CLINIC_LANES; }

CLINIC_FUNCTION uint clinic_lanes(void) { return min(clinic_items() - (clinic_item() - clinic_lane()), (uint)CLINIC_LANES); }

CLINIC_FUNCTION uint clinic_most_lanes(void) { return min(clinic_items(), (uint)CLINIC_LANES); }

// How a call reaches the other lanes: the mask of those in the warp that take part, or local memory.
#if defined(CLINIC_WARPS)
#define CLINIC_WHOLE_MASK (~0u >> (32 - CLINIC_LANES) << (clinic_item() & (32 - CLINIC_LANES)))
CLINIC_FUNCTION uint clinic_members(void)
{
    uint active = ~0u;
#ifdef CLINIC_DIVERGENT_CALLS
    __asm__ volatile("activemask.b32 %0;" : "=r"(active));
#endif
    return CLINIC_WHOLE_MASK & active;
}
typedef uint clinic_peers;
#define CLINIC_PEERS clinic_members()
#elif defined(CLINIC_SINGLE_LANES)
typedef uint clinic_peers;
#define CLINIC_PEERS 0
#else
typedef __local ulong *clinic_peers;
#define CLINIC_PEERS clinic_scratch
#endif

// The bits that a lane holds: lane `from`, or with `is_flip` the one whose number differs by those bits.
CLINIC_FUNCTION uint clinic_lane_bits(uint bits, uint from, bool is_flip, clinic_peers peers)
{
#if defined(CLINIC_WARPS)
    uint result, bounds = (32 - CLINIC_LANES) << 8 | 31;
    if (is_flip)
        __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(bits), "r"(from), "r"(bounds), "r"(peers));
    else
        __asm__ volatile("shfl.sync.idx.b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(bits), "r"(from), "r"(bounds), "r"(peers));
    return result;
#elif defined(CLINIC_SINGLE_LANES)
    return bits;
#else
    uint lane = (is_flip ? clinic_lane() ^ from : from) % CLINIC_LANES;
    return (uint)clinic_exchange(bits, clinic_item() - clinic_lane() + lane, peers);
#endif
}
#define CLINIC_SHUFFLE_HALVES(T, name, first, second)                                        \
    CLINIC_FUNCTION T name(T value, uint from, clinic_peers peers)                           \
    {                                                                                        \
        return (T)(name(value.first, from, peers), name(value.second, from, peers));         \
    }
#define CLINIC_SHUFFLE(T, U, low, high, name, is_flip)                                       \
    CLINIC_FUNCTION T name(T value, uint from, clinic_peers peers)                           \
    {                                                                                        \
        ulong bits = as_##U(value);                                                          \
        uint upper = sizeof(T) == 8 ? clinic_lane_bits(bits >> 32, from, is_flip, peers) : 0; \
        return as_##T((U)upsample(upper, clinic_lane_bits(bits, from, is_flip, peers)));     \
    }                                                                                        \
    CLINIC_SHUFFLE_HALVES(T##2, name, x, y) CLINIC_SHUFFLE_HALVES(T##3, name, xy, z)         \
    CLINIC_SHUFFLE_HALVES(T##4, name, lo, hi) CLINIC_SHUFFLE_HALVES(T##8, name, lo, hi)      \
    CLINIC_SHUFFLE_HALVES(T##16, name, lo, hi)

CLINIC_FOR_SCALARS(CLINIC_SHUFFLE, clinic_from_lane, false)

CLINIC_FOR_SCALARS(CLINIC_SHUFFLE, clinic_from_flipped_lane, true)

// Where every warp is full, a butterfly leaves the total in all lanes with the fewest shuffles.
// Where some lanes are elsewhere, the others read each other's values in turn.
#ifdef CLINIC_WARPS
#define CLINIC_HAS_FULL_WARPS (clinic_items() % CLINIC_LANES == 0)
#else
#define CLINIC_HAS_FULL_WARPS 0
#endif
#if defined(CLINIC_WARPS) && defined(CLINIC_DIVERGENT_CALLS)
#define CLINIC_FOLD_IF_SPARSE(T, low, high, operation)                                                      \
    if (peers != CLINIC_WHOLE_MASK) {                                                                       \
        uint end = part == CLINIC_TOTAL ? 32 : clinic_item() % 32 + (part == CLINIC_INCLUSIVE);             \
        T result = (T)(CLINIC_START_##operation(low, high));                                                \
        for (uint rest = peers; rest != 0; rest &= rest - 1) {                                              \
            uint from = 31 - clz(rest & -rest);                                                             \
            T other = clinic_from_lane(value, from % CLINIC_LANES, peers);                                  \
            result = from < end ? CLINIC_DO_##operation(result, other) : result;                            \
        }                                                                                                   \
        return result;                                                                                      \
    }
#else
#define CLINIC_FOLD_IF_SPARSE(T, low, high, operation)
#endif
#define CLINIC_LANE_FOLD(T, U, low, high, name, operation)                                                  \
    CLINIC_FUNCTION T name(T value, int part, clinic_peers peers)                                           \
    {                                                                                                       \
        CLINIC_FOLD_IF_SPARSE(T, low, high, operation)                                                      \
        if (CLINIC_HAS_FULL_WARPS && part == CLINIC_TOTAL) {                                                \
            for (uint flip = CLINIC_LANES / 2; flip > 0; flip /= 2)                                         \
                value = CLINIC_DO_##operation(value, clinic_from_flipped_lane(value, flip, peers));         \
            return value;                                                                                   \
        }                                                                                                   \
        CLINIC_SCAN(T, low, high, operation, clinic_from_lane, clinic_lane(), clinic_lanes(), CLINIC_LANES); \
    }

CLINIC_FOR_SCALARS(CLINIC_LANE_FOLD, clinic_lane_sum, sum)

CLINIC_FOR_SCALARS(CLINIC_LANE_FOLD, clinic_lane_least, least)

CLINIC_FOR_SCALARS(CLINIC_LANE_FOLD, clinic_lane_most, most)

// Intel's shifts read from two values in a row, `distance` lanes on from this one in `first`.
#define CLINIC_SHIFT_OF(T, name)                                                                     \
    CLINIC_FUNCTION T name(T first, T second, uint distance, clinic_peers peers)                     \
    {                                                                                                \
        uint from = clinic_lane() + distance;                                                        \
        first = clinic_from_lane(first, from, peers);                                                \
        second = clinic_from_lane(second, from - clinic_most_lanes(), peers);                        \
        return from < clinic_most_lanes() ? first : second;                                          \
    }
#define CLINIC_SHIFT(T, U, low, high, name, unused)                                                  \
    CLINIC_SHIFT_OF(T, name) CLINIC_SHIFT_OF(T##2, name) CLINIC_SHIFT_OF(T##3, name)                 \
    CLINIC_SHIFT_OF(T##4, name) CLINIC_SHIFT_OF(T##8, name) CLINIC_SHIFT_OF(T##16, name)
CLINIC_FOR_SCALARS(CLINIC_SHIFT, clinic_shift, 0)

// Component n of a lane's value lies n whole sub-groups into the block.
#define CLINIC_BLOCK_HALVES(T, n, m)                                                                           \
    CLINIC_FUNCTION T##n clinic_read_block##n(const __global T *block)                                         \
    {                                                                                                          \
        return (T##n)(clinic_read_block##m(block), clinic_read_block##m(block + n / 2 * clinic_most_lanes())); \
    }                                                                                                          \
    CLINIC_FUNCTION void clinic_write_block(__global T *block, T##n value)                                     \
    {                                                                                                          \
        clinic_write_block(block, value.lo);                                                                   \
        clinic_write_block(block + n / 2 * clinic_most_lanes(), value.hi);                                     \
    }
#define CLINIC_BLOCKS(T)                                                                                       \
    CLINIC_FUNCTION T clinic_read_block1(const __global T *block) { return block[clinic_lane()]; }             \
    CLINIC_FUNCTION void clinic_write_block(__global T *block, T value) { block[clinic_lane()] = value; }      \
    CLINIC_BLOCK_HALVES(T, 2, 1) CLINIC_BLOCK_HALVES(T, 4, 2) CLINIC_BLOCK_HALVES(T, 8, 4) CLINIC_BLOCK_HALVES(T, 16, 8)
CLINIC_BLOCKS(uchar) CLINIC_BLOCKS(ushort) CLINIC_BLOCKS(uint) CLINIC_BLOCKS(ulong)
#define CLINIC_READ_BLOCK(n, block) clinic_read_block##n(block)

CLINIC_FUNCTION void clinic_lane_barrier(uint flags)
{
#if defined(CLINIC_WARPS)
    __asm__ volatile("bar.warp.sync %0;" : : "r"(clinic_members()) : "memory");
#elif !defined(CLINIC_SINGLE_LANES)
    clinic_group_barrier(flags);
#endif
}
CLINIC_FUNCTION void clinic_lane_barrier(uint flags, uint scope)
{
    mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    clinic_lane_barrier(flags);
}

#define get_enqueued_num_sub_groups() ((clinic_items() + CLINIC_LANES - 1) / CLINIC_LANES)
#define get_max_sub_group_size() clinic_most_lanes()
#define get_num_sub_groups() ((clinic_items() + CLINIC_LANES - 1) / CLINIC_LANES)
#define get_sub_group_id() (clinic_item() / CLINIC_LANES)
#define get_sub_group_local_id() clinic_lane()
#define get_sub_group_size() clinic_lanes()
#define intel_sub_group_block_read(block) CLINIC_READ_BLOCK(1, block)
#define intel_sub_group_block_read16(block) CLINIC_READ_BLOCK(16, block)
#define intel_sub_group_block_read2(block) CLINIC_READ_BLOCK(2, block)
#define intel_sub_group_block_read4(block) CLINIC_READ_BLOCK(4, block)
#define intel_sub_group_block_read8(block) CLINIC_READ_BLOCK(8, block)
#define intel_sub_group_block_write clinic_write_block
#define intel_sub_group_shuffle(value, lane) clinic_from_lane(value, lane, CLINIC_PEERS)
#define intel_sub_group_shuffle_down(current, next, distance) clinic_shift(current, next, distance, CLINIC_PEERS)
#define intel_sub_group_shuffle_up(previous, current, distance) clinic_shift(previous, current, clinic_most_lanes() - (distance), CLINIC_PEERS)
#define intel_sub_group_shuffle_xor(value, flip) clinic_from_flipped_lane(value, flip, CLINIC_PEERS)
#define sub_group_all(holds) clinic_lane_least((int)(holds) != 0, CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_any(holds) clinic_lane_most((int)(holds) != 0, CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_barrier clinic_lane_barrier
#define sub_group_broadcast(value, lane) clinic_from_lane(value, lane, CLINIC_PEERS)
#define sub_group_shuffle(value, lane) clinic_from_lane(value, lane, CLINIC_PEERS)
#define sub_group_shuffle_down(value, distance) clinic_from_lane(value, clinic_lane() + (distance), CLINIC_PEERS)
#define sub_group_shuffle_up(value, distance) clinic_from_lane(value, clinic_lane() - (distance), CLINIC_PEERS)
#define sub_group_shuffle_xor(value, flip) clinic_from_flipped_lane(value, flip, CLINIC_PEERS)
#define sub_group_reduce_add(value) clinic_lane_sum(+(value), CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_reduce_max(value) clinic_lane_most(+(value), CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_reduce_min(value) clinic_lane_least(+(value), CLINIC_TOTAL, CLINIC_PEERS)
#define sub_group_scan_exclusive_add(value) clinic_lane_sum(+(value), CLINIC_EXCLUSIVE, CLINIC_PEERS)
#define sub_group_scan_exclusive_max(value) clinic_lane_most(+(value), CLINIC_EXCLUSIVE, CLINIC_PEERS)
#define sub_group_scan_exclusive_min(value) clinic_lane_least(+(value), CLINIC_EXCLUSIVE, CLINIC_PEERS)
#define sub_group_scan_inclusive_add(value) clinic_lane_sum(+(value), CLINIC_INCLUSIVE, CLINIC_PEERS)
#define sub_group_scan_inclusive_max(value) clinic_lane_most(+(value), CLINIC_INCLUSIVE, CLINIC_PEERS)
#define sub_group_scan_inclusive_min(value) clinic_lane_least(+(value), CLINIC_INCLUSIVE, CLINIC_PEERS)
#define intel_sub_group_reduce_add(value) clinic_lane_sum(value, CLINIC_TOTAL, CLINIC_PEERS)
#define intel_sub_group_reduce_max(value) clinic_lane_most(value, CLINIC_TOTAL, CLINIC_PEERS)
#define intel_sub_group_reduce_min(value) clinic_lane_least(value, CLINIC_TOTAL, CLINIC_PEERS)
#define intel_sub_group_scan_exclusive_add(value) clinic_lane_sum(value, CLINIC_EXCLUSIVE, CLINIC_PEERS)
#define intel_sub_group_scan_exclusive_max(value) clinic_lane_most(value, CLINIC_EXCLUSIVE, CLINIC_PEERS)
#define intel_sub_group_scan_exclusive_min(value) clinic_lane_least(value, CLINIC_EXCLUSIVE, CLINIC_PEERS)
#define intel_sub_group_scan_inclusive_add(value) clinic_lane_sum(value, CLINIC_INCLUSIVE, CLINIC_PEERS)
#define intel_sub_group_scan_inclusive_max(value) clinic_lane_most(value, CLINIC_INCLUSIVE, CLINIC_PEERS)
#define intel_sub_group_scan_inclusive_min(value) clinic_lane_least(value, CLINIC_INCLUSIVE, CLINIC_PEERS)
