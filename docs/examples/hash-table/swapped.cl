// As wide.cl, but wrong: one pair of words is joined the other way round.
#include "table.h"

kernel void store(global const uint *hashes, global uint *table, global uint *filled) {
    const uint id = get_global_id(0);
    global const uint *hash = hashes + 7 * id;
    global uint *slot = claim(table, filled, hash[0]);
    if (!slot) return;

    global ulong2 *wide = (global ulong2 *)slot;
    wide[0] = (ulong2)(upsample(hash[0], id), upsample(hash[2], hash[1]));
    wide[1] = (ulong2)(upsample(hash[3], hash[4]), upsample(hash[6], hash[5]));
}
