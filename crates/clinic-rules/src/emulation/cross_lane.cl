// What all cross-lane functions build on. sub_groups.rs writes the settings that are read here.
//
// On NVIDIA a sub-group of up to 32 lanes is a warp, or a part of one. Otherwise values pass through
// local memory, which the whole group must reach. So a function that is built on these calls them
// unconditionally. In masked code inactive work-items call it too, with arbitrary arguments.

#ifdef CLINIC_WIDEST_SUB_GROUP
#define CLINIC_WIDTH clinic_width
#else
#define CLINIC_WIDEST_SUB_GROUP CLINIC_SUB_GROUP_SIZE
#define CLINIC_WIDTH CLINIC_SUB_GROUP_SIZE
#endif
#if defined(CLINIC_PTX) && CLINIC_WIDEST_SUB_GROUP <= 32
#define CLINIC_WARPS
#elif defined(CLINIC_NEEDS_WARPS)
#error "only NVIDIA's warps can serve these sub-group calls, since some work-items may not reach them"
#elif defined(CLINIC_SINGLE_LANES)
#undef CLINIC_WIDTH
#define CLINIC_WIDTH 1
#elif defined(CLINIC_EVEN_SUB_GROUPS)
#undef CLINIC_WIDTH
#define CLINIC_WIDTH clinic_even_width()
CLINIC_FUNCTION uint clinic_even_width(void)
{
    uint items = clinic_items(), most = CLINIC_SUB_GROUP_SIZE;
    return items > most && items % most != 0 ? items & -items : most;
}
#endif

CLINIC_FUNCTION uint clinic_lane(uint width) { return clinic_item() & (width - 1); }

CLINIC_FUNCTION uint clinic_lanes(uint width) { return min(clinic_items() - (clinic_item() & -width), width); }

CLINIC_FUNCTION uint clinic_most_lanes(uint width)
{
#ifdef CLINIC_REQUIRED_SIZES
    return width;
#else
    return min(clinic_items(), width);
#endif
}

// `members` are the lanes of a warp that execute a call. Masked code defines CLINIC_IS_ACTIVE anew.
typedef struct {
    uint width, members;
    bool is_active;
#if !defined(CLINIC_WARPS) && !defined(CLINIC_SINGLE_LANES)
    __local ulong *slots;
#endif
} clinic_peers;
CLINIC_FUNCTION uint clinic_whole_mask(uint width)
{
    return width >= 32 ? ~0u : ((1u << width) - 1) << (clinic_item() & (32 - width));
}
CLINIC_FUNCTION uint clinic_members(uint width)
{
    uint executing = ~0u;
#if defined(CLINIC_WARPS) && defined(CLINIC_DIVERGENT_CALLS)
    __asm__ volatile("activemask.b32 %0;" : "=r"(executing));
#endif
    return clinic_whole_mask(width) & executing;
}
#define CLINIC_IS_ACTIVE true
#if defined(CLINIC_WARPS) || defined(CLINIC_SINGLE_LANES)
#define CLINIC_PEERS ((clinic_peers){CLINIC_WIDTH, clinic_members(CLINIC_WIDTH), CLINIC_IS_ACTIVE})
#else
#define CLINIC_PEERS ((clinic_peers){CLINIC_WIDTH, clinic_members(CLINIC_WIDTH), CLINIC_IS_ACTIVE, clinic_scratch})
#endif

// A shuffle among `reach` lanes of a warp: from lane `from`, from the one whose number differs by
// those bits, or from the one that lies so far below.
#ifdef CLINIC_PTX
enum { CLINIC_NUMBERED, CLINIC_FLIPPED, CLINIC_BELOW };
CLINIC_FUNCTION uint clinic_warp_word(uint word, uint from, int mode, uint reach, uint members)
{
    uint result, bounds = (32 - reach) << 8 | (mode == CLINIC_BELOW ? 0 : 31);
    if (mode == CLINIC_BELOW)
        __asm__ volatile("shfl.sync.up.b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(word), "r"(from), "r"(bounds), "r"(members));
    else if (mode == CLINIC_FLIPPED)
        __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(word), "r"(from & (reach - 1)), "r"(bounds), "r"(members));
    else
        __asm__ volatile("shfl.sync.idx.b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(word), "r"(from), "r"(bounds), "r"(members));
    return result;
}
CLINIC_FUNCTION ulong clinic_warp_bits(ulong bits, uint bytes, uint from, int mode, uint reach, uint members)
{
    uint upper = bytes == 8 ? clinic_warp_word(bits >> 32, from, mode, reach, members) : 0;
    return upsample(upper, clinic_warp_word(bits, from, mode, reach, members));
}
// For a lane that `listens`, what the other warp of its wavefront offers in the one lane that `speaks`.
CLINIC_FUNCTION ulong clinic_other_warp(ulong bits, uint bytes, bool speaks, bool listens, ulong otherwise, clinic_peers peers)
{
#if !defined(CLINIC_WARPS) && !defined(CLINIC_SINGLE_LANES)
    uint warp = clinic_item() / 32;
    __local uint *words = (__local uint *)peers.slots;
    if (speaks && bytes <= 4)
        words[warp] = bits;
    else if (speaks)
        peers.slots[warp] = bits;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (listens && (warp ^ 1) * 32 < clinic_items())
        otherwise = bytes <= 4 ? words[warp ^ 1] : peers.slots[warp ^ 1];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return otherwise;
}
#endif

CLINIC_FUNCTION ulong clinic_lane_bits(ulong bits, uint bytes, uint from, bool is_flip, clinic_peers peers)
{
#if defined(CLINIC_WARPS)
    return clinic_warp_bits(bits, bytes, from, is_flip ? CLINIC_FLIPPED : CLINIC_NUMBERED, peers.width, peers.members);
#elif defined(CLINIC_SINGLE_LANES)
    return bits;
#else
#ifdef CLINIC_PTX
    bool stays_in_warp = peers.width <= 32;
#ifdef CLINIC_UNIFORM_FLIPS
    stays_in_warp |= is_flip && from < 32;
#endif
    if (stays_in_warp)
        return clinic_warp_bits(bits, bytes, from, is_flip ? CLINIC_FLIPPED : CLINIC_NUMBERED, min(peers.width, 32u), peers.members);
#endif
    uint item = clinic_item(), lane = (is_flip ? item ^ from : from) & (peers.width - 1);
    from = (item & -peers.width) + lane;
#ifdef CLINIC_PTX
    // Whole slots would take twice the banks of local memory.
    if (bytes <= 4 && clinic_items() <= 512) {
        __local uint *words = (__local uint *)peers.slots;
        words[item] = bits;
        barrier(CLK_LOCAL_MEM_FENCE);
        bits = words[from];
        barrier(CLK_LOCAL_MEM_FENCE);
        return bits;
    }
#endif
    return clinic_exchange(bits, from, peers.slots);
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
        return as_##T((U)clinic_lane_bits(as_##U(value), sizeof(T), from, is_flip, peers));  \
    }                                                                                        \
    CLINIC_SHUFFLE_HALVES(T##2, name, x, y) CLINIC_SHUFFLE_HALVES(T##3, name, xy, z)         \
    CLINIC_SHUFFLE_HALVES(T##4, name, lo, hi) CLINIC_SHUFFLE_HALVES(T##8, name, lo, hi)      \
    CLINIC_SHUFFLE_HALVES(T##16, name, lo, hi)

CLINIC_FOR_SCALARS(CLINIC_SHUFFLE, clinic_from_lane, false)

CLINIC_FOR_SCALARS(CLINIC_SHUFFLE, clinic_from_flipped_lane, true)

// The body of a fold over runs of `size` lanes, in which inactive lanes hold the identity, `start`.
#if defined(CLINIC_PTX) && (defined(CLINIC_WARPS) || !defined(CLINIC_SINGLE_LANES))
// A butterfly leaves the total in all lanes with the fewest shuffles, but needs them all. Where
// some lanes of the warp are elsewhere, the others read each other's values in turn.
#define CLINIC_IN_WARP(T, U, value, from, mode) \
    as_##T((U)clinic_warp_bits(as_##U(value), sizeof(T), from, mode, reach, peers.members))
#define CLINIC_FOLD_LANES(T, U, combine)                                                     \
    uint reach = min(size, 32u), place = clinic_lane(reach), last = clinic_lanes(reach) - 1; \
    T result = start;                                                                        \
    if (peers.members != clinic_whole_mask(peers.width)) {                                   \
        uint end = part == CLINIC_TOTAL ? reach : place + (part == CLINIC_INCLUSIVE);        \
        for (uint rest = peers.members; rest != 0; rest &= rest - 1) {                       \
            uint from = 31 - clz(rest & -rest) - (clinic_lane(32) - place);                  \
            T other = CLINIC_IN_WARP(T, U, value, from, CLINIC_NUMBERED);                    \
            result = from < end ? (T)(combine(result, other)) : result;                      \
        }                                                                                    \
        return result;                                                                       \
    }                                                                                        \
    if (part == CLINIC_TOTAL && clinic_items() % reach == 0) {                               \
        for (uint flip = reach / 2; flip > 0; flip /= 2) {                                   \
            T other = CLINIC_IN_WARP(T, U, value, flip, CLINIC_FLIPPED);                     \
            value = combine(value, other);                                                   \
        }                                                                                    \
        result = value;                                                                      \
    } else {                                                                                 \
        for (uint distance = 1; distance < reach; distance *= 2) {                           \
            T below = CLINIC_IN_WARP(T, U, value, distance, CLINIC_BELOW);                   \
            value = place >= distance ? (T)(combine(below, value)) : value;                  \
        }                                                                                    \
        result = value;                                                                      \
        if (part != CLINIC_INCLUSIVE)                                                        \
            result = CLINIC_IN_WARP(T, U, value, part == CLINIC_TOTAL ? last : place - 1, CLINIC_NUMBERED); \
        result = part == CLINIC_EXCLUSIVE && place == 0 ? start : result;                    \
    }                                                                                        \
    if (size <= 32)                                                                          \
        return result;                                                                       \
    bool is_upper = clinic_lane(64) >= 32, listens = part == CLINIC_TOTAL || is_upper;       \
    bool speaks = place == last && (part == CLINIC_TOTAL || !is_upper);                      \
    T other = as_##T((U)clinic_other_warp(as_##U(value), sizeof(T), speaks, listens, as_##U(start), peers)); \
    return listens ? (T)(combine(other, result)) : result
#elif defined(CLINIC_SINGLE_LANES)
#define CLINIC_FOLD_LANES(T, U, combine) return part == CLINIC_EXCLUSIVE ? start : value
#else
// Each lane reads the others' values itself, since barriers cost most. It reads eight a turn,
// because Mesa's CPU driver allows a kernel only so many turns.
#define CLINIC_FOLD_LANES(T, U, combine)                                                     \
    uint place = clinic_lane(size), first = 0;                                               \
    uint end = part == CLINIC_TOTAL ? clinic_lanes(size) : place + (part == CLINIC_INCLUSIVE); \
    T result = start;                                                                        \
    do {                                                                                     \
        uint slot = clinic_item() - first;                                                   \
        if (slot < 256)                                                                      \
            peers.slots[slot] = as_##U(value);                                               \
        barrier(CLK_LOCAL_MEM_FENCE);                                                        \
        for (uint done = 0; slot < 256 && done < end; done += 8)                             \
            for (uint next = 0; next < 8; next++) {                                          \
                T other = as_##T((U)peers.slots[slot - place + min(done + next, end - 1)]);  \
                result = done + next < end ? (T)(combine(result, other)) : result;           \
            }                                                                                \
        barrier(CLK_LOCAL_MEM_FENCE);                                                        \
    } while ((first += 256) < clinic_items());                                               \
    return result
#endif
#define CLINIC_LANE_FOLD(T, U, low, high, name, operation)                                   \
    CLINIC_FUNCTION T name(T value, int part, uint cluster, clinic_peers peers)              \
    {                                                                                        \
        uint size = clamp(cluster, 1u, peers.width);                                         \
        T start = (T)(CLINIC_START_##operation(low, high));                                  \
        value = peers.is_active ? value : start;                                             \
        CLINIC_FOLD_LANES(T, U, CLINIC_DO_##operation);                                      \
    }                                                                                        \
    CLINIC_FUNCTION T name(T value, int part, clinic_peers peers) { return name(value, part, peers.width, peers); }

CLINIC_FOR_SCALARS(CLINIC_LANE_FOLD, clinic_lane_sum, sum)

CLINIC_FOR_SCALARS(CLINIC_LANE_FOLD, clinic_lane_least, least)

CLINIC_FOR_SCALARS(CLINIC_LANE_FOLD, clinic_lane_most, most)

// A bit for each active lane of the sub-group in which a condition holds.
CLINIC_FUNCTION ulong clinic_ballot(bool holds, clinic_peers peers)
{
#if defined(CLINIC_PTX) && (defined(CLINIC_WARPS) || !defined(CLINIC_SINGLE_LANES))
    uint votes, vote = holds && peers.is_active, place = clinic_lane(32);
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, %2; }" : "=r"(votes) : "r"(vote), "r"(peers.members));
    if (peers.width <= 32)
        return (votes & peers.members) >> (place & -peers.width);
    uint others = clinic_other_warp(votes, sizeof votes, place == 0, true, 0, peers);
    return clinic_lane(64) < 32 ? upsample(others, votes) : upsample(votes, others);
#else
    return clinic_lane_sum((ulong)holds << clinic_lane(peers.width), CLINIC_TOTAL, peers);
#endif
}

CLINIC_FUNCTION ulong clinic_active_lanes(clinic_peers peers) { return clinic_ballot(true, peers); }

CLINIC_FUNCTION void clinic_wait_for_lanes(uint width, uint flags)
{
#if defined(CLINIC_WARPS)
    __asm__ volatile("bar.warp.sync %0;" : : "r"(clinic_members(width)) : "memory");
#elif !defined(CLINIC_SINGLE_LANES)
    clinic_group_barrier(flags);
#endif
}
CLINIC_FUNCTION void clinic_wait_for_lanes(uint width, uint flags, uint scope)
{
    mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    clinic_wait_for_lanes(width, flags);
}
