// From candidates to encoded solutions. A work-group follows one candidate at a time down through
// the tables. Dimension 1 of the launch runs over headers.

#include "tables.cl"

#define INDICES 512
#define SOLUTION_BYTES (INDICES * INDEX_BITS / 8)
#define VACANT UINT_MAX

#define FOR_ITEMS(count) for (uint item = get_local_id(0); item < (count); item += get_local_size(0))

// The last word of a slot's hash, and its origin.
INLINE uint2 slot_end(__global const uint *table, int t, uint place)
{
    return ((__global const uint2 *)table)[(place + 1) * (SLOT_WORDS(t) / 2) - 1];
}

// The places in table t of the parents of a slot in the next. An origin has room for part of the
// second only, but of the slots that fit it just one gives the right sum.
INLINE uint2 parents(__global const uint *table, int t, uint2 child)
{
    uint first = child.y >> ORIGIN_SLOT_BITS, wanted = child.x ^ slot_end(table, t, first).x;
    uint bucket = first - first % SLOTS(t), second = child.y % (1 << ORIGIN_SLOT_BITS), step = 1 << ORIGIN_SLOT_BITS;
    while (second + step < SLOTS(t) && slot_end(table, t, bucket + second).x != wanted)
        second += step;
    return (uint2)(first, bucket + second);
}

// Adds to a hash set whose size is a power of two. Returns false if the value was there.
INLINE bool insert(__local uint *set, uint size, uint value)
{
    for (uint at = value;; at++) {
        uint found = atomic_cmpxchg(set + at % size, VACANT, value);
        if (found == VACANT || found == value)
            return found == VACANT;
    }
}

// Where a leaf goes once each node has the child with the lesser index on its left.
INLINE uint ordered_position(__local const uint *tree, uint leaf)
{
    uint position = 0;
    for (uint node = INDICES + leaf, width = 1; node > 1; node /= 2, width *= 2)
        position += tree[node] > tree[node ^ 1] ? width : 0;
    return position;
}

INLINE uchar encoded_byte(__local const uint *indices, uint byte)
{
    uint first = 8 * byte / INDEX_BITS, skipped = 8 * byte % INDEX_BITS;
    ulong both = (ulong)indices[first] << INDEX_BITS | indices[(first + 1) % INDICES];
    return (uchar)(both >> (2 * INDEX_BITS - 8 - skipped));
}

// Solution n of each header comes before solution n + 1 of any, so that the host reads few gaps.
__kernel void recover(__global const uint *table0, __global const uint *table1, __global const uint *table2,
                      __global const uint *table3, __global const uint *table4, __global const uint *table5,
                      __global const uint *table6, __global const uint *table7, __global const uint *table8,
                      __global const uint *candidates, __global Tally *tallies, __global uchar *solutions)
{
    // The children of node n are 2n and 2n + 1.
    __local uint tree[2 * INDICES], scratch[2 * INDICES], repeats, number;
    size_t header = get_group_id(1);
    __global const uint *tables[TABLES] = {table0, table1, table2, table3, table4, table5, table6, table7, table8};
    for (int t = 0; t < TABLES; t++)
        tables[t] += header * TABLE_WORDS(t);
    candidates += header * 2 * MAX_CANDIDATES;

    uint count = min(tallies[header].candidates, (uint)MAX_CANDIDATES);
    for (uint candidate = get_group_id(0); candidate < count; candidate += get_num_groups(0)) {
        FOR_ITEMS(2)
            tree[2 + item] = candidates[2 * candidate + item];
        if (get_local_id(0) == 0)
            repeats = 0;
        barrier(CLK_LOCAL_MEM_FENCE);

        // A slot that occurs twice repeats its indices, and nearly all candidates end at the first step.
        for (int t = TABLES - 1, nodes = 2; t > 0; t--, nodes *= 2) {
            uint live = repeats ? 0 : nodes;
            FOR_ITEMS(4 * live)
                scratch[item] = VACANT;
            barrier(CLK_LOCAL_MEM_FENCE);
            FOR_ITEMS(live) {
                uint2 places = parents(tables[t - 1], t - 1, slot_end(tables[t], t, tree[nodes + item]));
                vstore2(places, nodes + item, tree);
                if (!insert(scratch, 4 * live, places.x) || !insert(scratch, 4 * live, places.y))
                    atomic_inc(&repeats);
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }

        // Places give way to indices: a leaf's own, and for any other node the least below it.
        uint leaves = repeats ? 0 : INDICES;
        FOR_ITEMS(leaves)
            tree[INDICES + item] = slot_end(tables[0], 0, tree[INDICES + item]).y;
        if (get_local_id(0) == 0)
            number = leaves ? atomic_inc(&tallies[header].solutions) : 0;
        for (uint nodes = INDICES / 2; nodes > 0; nodes /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            FOR_ITEMS(min(nodes, leaves))
                tree[nodes + item] = min(tree[2 * (nodes + item)], tree[2 * (nodes + item) + 1]);
        }
        FOR_ITEMS(leaves)
            scratch[ordered_position(tree, item)] = tree[INDICES + item];
        barrier(CLK_LOCAL_MEM_FENCE);

        if (get_local_id(0) == 0 && number >= MAX_SOLUTIONS)
            atomic_inc(&tallies[header].dropped);
        FOR_ITEMS(leaves && number < MAX_SOLUTIONS ? SOLUTION_BYTES : 0)
            solutions[(number * get_num_groups(1) + header) * SOLUTION_BYTES + item] = encoded_byte(scratch, item);
    }
}
