// The rounds of Wagner's algorithm. Round r reads table r - 1 and writes table r; round 0 hashes,
// and round 9 lists candidates. Dimension 1 of a launch runs over headers.
//
// A work-group takes one bucket into local memory and pairs the slots that agree in the rest of
// their digit. It sorts the pairs by the bucket of their sum, so that it claims room with one global
// atomic a bucket, and neighbouring work-items store to neighbouring addresses.

#include "blake2b.cl"

// The work-items that hash, that read a wide table, and that read another.
#ifndef HASH_GROUP
#define HASH_GROUP 256
#endif
#ifndef WIDE_GROUP
#define WIDE_GROUP 256
#endif
#ifndef NARROW_GROUP
#define NARROW_GROUP 256
#endif

#define GROUP(r) ((r) == 0 ? HASH_GROUP : IS_WIDE((r) - 1) ? WIDE_GROUP : NARROW_GROUP)
// The hashes that a group holds, and the first word of each that it keeps.
#define HELD(r) ((r) == 0 ? MEAN(0) + 16 : SLOTS((r) - 1))
#define FIRST_HELD(r) ((r) == 0 ? 0 : FIRST_WORD((r) - 1))
// The values of the rest of a digit.
#define KEYS(t) (1 << (DIGIT_BITS - BUCKET_BITS(t)))
// A bucket's pairs have five times the variance of its slots.
#define PAIRS_IN(t) (MEAN(t) + SPARE * (DEVIATION(t) * 9 / 4 + DRIFT(t, (t) + 1)))
#define PAIRS(r) ((r) == 0 ? MEAN(0) : (r) < TABLES ? PAIRS_IN((r) - 1) : KEYS((r) - 1))
#define NO_SLOT 0xffff

// A group goes over `count` items in turns. No round has more than MOST_TURNS, since nothing counts
// more than four times a bucket's mean.
#define TURNS(r, count) (((count) + GROUP(r) - 1) / GROUP(r))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MOST_TURNS MAX(TURNS(0, 4 * MEAN(0)), MAX(TURNS(1, 4 * MEAN(0)), TURNS(TABLES, 4 * MEAN(8))))

// Unrolled, an array with an element for each turn lies in registers. That takes a bound which is
// constant even before inlining. A CPU's compiler would take minutes over it.
#ifdef UNROLL_TURNS
#define FOR_TURNS(r, count)                                                                          \
    _Pragma("unroll")                                                                                \
    for (uint turn = 0, item = get_local_id(0); turn < MOST_TURNS; turn++, item += GROUP(r))         \
        if (turn < (count) / GROUP(r) || (turn == (count) / GROUP(r) && get_local_id(0) < (count) % GROUP(r)))
#else
#define FOR_TURNS(r, count) \
    for (uint turn = 0, item = get_local_id(0); item < (count); turn++, item += GROUP(r))
#endif

// A group's local memory. Everything is inlined, so `round` is a constant.
typedef struct {
    int round;
    // A plane for each word of the hashes.
    __local uint *words;
    // Two slots of 16 bits each; in round 0, one.
    __local uint *pairs;
    // For each slot, the one before it with the same key.
    __local ushort *links;
    // 16 bits for each bucket of the next table.
    __local uint *runs;
    // How many pairs were found, and how many of them have a place in a run.
    __local uint *found, *placed;
} Group;

INLINE __local uint *word(Group group, int index, uint slot)
{
    return group.words + (index - FIRST_HELD(group.round)) * HELD(group.round) + slot;
}

INLINE uint word_of_sum(Group group, int index, uint pair)
{
    return *word(group, index, pair & 0xffff) ^ (group.round ? *word(group, index, pair >> 16) : 0);
}

// The `count` bits from `start`, out of the words that hold the first and the last of them.
INLINE uint bits(uint first, uint last, int start, int count)
{
    return (uint)(upsample(first, last) >> (-(start + count + 24) & 31)) & ((1 << count) - 1);
}

INLINE uint bucket_of_sum(Group group, uint pair)
{
    int start = group.round * DIGIT_BITS, count = BUCKET_BITS(group.round);
    return bits(word_of_sum(group, WORD_OF_BIT(start), pair),
                word_of_sum(group, WORD_OF_BIT(start + count - 1), pair), start, count);
}

INLINE uint run_of(Group group, uint bucket)
{
    return group.runs[bucket / 2] >> bucket % 2 * 16 & 0xffff;
}

// How full each bucket of a table is.
INLINE __global uint *fills_of(__global uint *fills, int table)
{
    return fills + (get_group_id(1) * TABLES + table) * MOST_BUCKETS;
}

INLINE void drop(__global Tally *tallies, uint count)
{
    atomic_add(&tallies[get_group_id(1)].dropped, count);
}

INLINE void clear(Group group)
{
    const int r = group.round;
    if (r < TABLES)
        FOR_TURNS(r, BUCKETS(r) / 2)
            group.runs[item] = 0;
    if (get_local_id(0) == 0)
        *group.found = *group.placed = 0;
}

// Brings in the group's bucket, chains its slots by key, and says how many there are.
INLINE uint load_bucket(Group group, __global const uint *table, __global uint *fills)
{
    const int r = group.round, t = r - 1, halves = IS_WIDE(t) ? 2 : 1;
    uint count = min(fills_of(fills, t)[get_group_id(0)], (uint)SLOTS(t));
    table += get_group_id(1) * TABLE_WORDS(t) + get_group_id(0) * SLOTS(t) * SLOT_WORDS(t);

    // The list of pairs is not yet needed, and lends its room to the chains' heads.
    __local uint *heads = group.pairs;
    FOR_TURNS(r, KEYS(t))
        heads[item] = NO_SLOT;
    clear(group);
    FOR_TURNS(r, halves * SLOTS(t)) {
        uint4 piece = 0;
        if (item < halves * count)
            piece = t == 8 ? ((__global const uint2 *)table)[item].xxxy : ((__global const uint4 *)table)[item];
        #pragma unroll
        for (int i = 0; i < 3; i++) {
            int index = i + (IS_WIDE(t) && item % 2 == 0 ? 1 : 4);
            if (index >= FIRST_WORD(t))
                *word(group, index, item / halves) = i == 0 ? piece.x : i == 1 ? piece.y : piece.z;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const int start = t * DIGIT_BITS + BUCKET_BITS(t), key_bits = DIGIT_BITS - BUCKET_BITS(t);
    FOR_TURNS(r, SLOTS(t)) {
        if (item < count) {
            uint key = bits(*word(group, WORD_OF_BIT(start), item),
                            *word(group, WORD_OF_BIT(start + key_bits - 1), item), start, key_bits);
            group.links[item] = atomic_xchg(heads + key, item);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return count;
}

// Lists each slot with each before it in its chain, and says how many pairs there are. Walking the
// chains twice costs less than an atomic for each pair.
INLINE uint list_pairs(Group group, uint slots, __global Tally *tallies)
{
    const int r = group.round;
    uint mine = 0;
    FOR_TURNS(r, HELD(r))
        for (uint other = item < slots ? group.links[item] : NO_SLOT; other != NO_SLOT; other = group.links[other])
            mine++;
    uint next = atomic_add(group.found, mine);
    if (next + mine > PAIRS(r))
        drop(tallies, min(mine, next + mine - PAIRS(r)));
    FOR_TURNS(r, HELD(r))
        for (uint other = item < slots ? group.links[item] : NO_SLOT; other != NO_SLOT && next < PAIRS(r); other = group.links[other])
            group.pairs[next++] = other << 16 | item;
    barrier(CLK_LOCAL_MEM_FENCE);
    return min(*group.found, (uint)PAIRS(r));
}

// Brings together the pairs whose sums go to one bucket, and claims room for each such run. After
// it, a pair's position in the list plus `run_of` its bucket is its slot, modulo 2^16.
INLINE void sort_pairs(Group group, uint count, __global uint *fills)
{
    const int r = group.round;
    // A tag is a bucket and a rank in its run.
    uint pairs[MOST_TURNS], tags[MOST_TURNS];
    FOR_TURNS(r, PAIRS(r)) {
        tags[turn] = UINT_MAX;
        if (item < count) {
            uint pair = pairs[turn] = r ? group.pairs[item] : item, bucket = bucket_of_sum(group, pair);
            // A sum of zero comes from the same indices on both sides, and such sums would multiply.
            if (r == 0 || bucket != 0 || word_of_sum(group, HASH_WORDS - 1, pair) != 0) {
                uint shift = bucket % 2 * 16;
                tags[turn] = bucket << 16 | (atomic_add(group.runs + bucket / 2, 1 << shift) >> shift & 0xffff);
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // Runs may lie in any order, so an atomic does the work of a prefix sum.
    uint2 firsts[MOST_TURNS];
    FOR_TURNS(r, BUCKETS(r) / 2) {
        uint even = run_of(group, 2 * item), odd = run_of(group, 2 * item + 1);
        __global uint *fill = fills_of(fills, r) + 2 * item;
        firsts[turn] = (uint2)(even ? atomic_add(fill, even) : 0, odd ? atomic_add(fill + 1, odd) : 0);
        uint start = atomic_add(group.placed, even + odd);
        group.runs[item] = start | (start + even) << 16;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    FOR_TURNS(r, PAIRS(r))
        if (tags[turn] != UINT_MAX)
            group.pairs[run_of(group, tags[turn] >> 16) + (tags[turn] & 0xffff)] = pairs[turn];
    barrier(CLK_LOCAL_MEM_FENCE);

    FOR_TURNS(r, BUCKETS(r) / 2) {
        uint2 starts = (uint2)(run_of(group, 2 * item), run_of(group, 2 * item + 1));
        uint2 shifts = min(firsts[turn], (uint)SLOTS(r)) - starts;
        group.runs[item] = (shifts.x & 0xffff) | shifts.y << 16;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

// Two work-items share a wide slot, so that it reaches memory whole: half a sector costs a GPU
// more than all of one.
INLINE void store_sums(Group group, __global uint *table, __global Tally *tallies)
{
    const int r = group.round, halves = IS_WIDE(r) ? 2 : 1;
    table += get_group_id(1) * TABLE_WORDS(r);
    uint count = *group.placed, first_held = get_group_id(0) * (r ? SLOTS(r - 1) : MEAN(0));
    for (uint item = get_local_id(0); item < halves * count; item += GROUP(r)) {
        uint pair = group.pairs[item / halves], bucket = bucket_of_sum(group, pair);
        uint slot = (item / halves + run_of(group, bucket)) & 0xffff, words[3];
        #pragma unroll
        for (int i = 0; i < 3; i++) {
            int index = i + (IS_WIDE(r) && item % 2 == 0 ? 1 : 4);
            words[i] = index >= FIRST_WORD(r) ? word_of_sum(group, index, pair) : 0;
        }
        uint origin = first_held + (pair & 0xffff), place = bucket * SLOTS(r) + slot;
        if (r > 0)
            origin = origin << ORIGIN_SLOT_BITS | (pair >> 16) % (1 << ORIGIN_SLOT_BITS);

        if (slot >= SLOTS(r)) {
            if (item % halves == 0)
                drop(tallies, 1);
        } else if (r == 8) {
            ((__global uint2 *)table)[place] = (uint2)(words[2], origin);
        } else {
            ((__global uint4 *)table)[halves * place + item % halves] = (uint4)(words[0], words[1], words[2], origin);
        }
    }
}

#define KERNEL(r) __kernel __attribute__((reqd_work_group_size(GROUP(r), 1, 1))) void
#define DECLARE_GROUP(r)                                                                             \
    __local uint words[(HASH_WORDS - FIRST_HELD(r)) * HELD(r)], pairs[PAIRS(r)], runs[BUCKETS(r) / 2]; \
    __local uint found, placed;                                                                      \
    __local ushort links[r ? HELD(r) : 1];                                                           \
    Group group = {r, words, pairs, links, runs, &found, &placed}

KERNEL(0) round0(__global const ulong *headers, __global uint *table, __global uint *fills, __global Tally *tallies)
{
    DECLARE_GROUP(0);
    clear(group);
    #pragma unroll 1
    for (uint slot = 2 * get_local_id(0); slot < MEAN(0); slot += 2 * GROUP(0)) {
        ulong digest[8];
        blake2b_digest(digest, headers + get_group_id(1) * HEADER_WORDS, (get_group_id(0) * MEAN(0) + slot) / 2);
        // A digest is two hashes of 25 bytes.
        #pragma unroll
        for (int i = 0; i < 2 * HASH_WORDS; i++) {
            int second = i / HASH_WORDS, index = i % HASH_WORDS, end = 25 * second + 4 * index + 1;
            *word(group, index, slot + second) = digest_word(digest, end);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    sort_pairs(group, MEAN(0), fills);
    store_sums(group, table, tallies);
}

#define ROUND(r)                                                                                                   \
    KERNEL(r) round##r(__global const uint *last, __global uint *next, __global uint *fills, __global Tally *tallies) \
    {                                                                                                              \
        DECLARE_GROUP(r);                                                                                          \
        uint slots = load_bucket(group, last, fills);                                                              \
        sort_pairs(group, list_pairs(group, slots, tallies), fills);                                               \
        store_sums(group, next, tallies);                                                                          \
    }
ROUND(1) ROUND(2) ROUND(3) ROUND(4) ROUND(5) ROUND(6) ROUND(7) ROUND(8)

// A candidate is the places of two equal sums in table 8.
KERNEL(9) round9(__global const uint *last, __global uint2 *candidates, __global uint *fills, __global Tally *tallies)
{
    DECLARE_GROUP(9);
    uint slots = load_bucket(group, last, fills);
    for (uint slot = get_local_id(0); slot < slots; slot += GROUP(9)) {
        for (uint other = links[slot]; other != NO_SLOT; other = links[other]) {
            if (words[slot] != words[other])
                continue;
            uint number = atomic_inc(&tallies[get_group_id(1)].candidates);
            if (number < MAX_CANDIDATES)
                candidates[get_group_id(1) * MAX_CANDIDATES + number] = (uint)get_group_id(0) * SLOTS(8) + (uint2)(slot, other);
            else
                drop(tallies, 1);
        }
    }
}
