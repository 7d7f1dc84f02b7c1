// Widens only the hash's stores. Wrong: they start 4 bytes into the slot.
#include "table.h"

kernel void store(global const uint *hashes, global uint *table, global uint *filled) {
    const uint id = get_global_id(0);
    global const uint *hash = hashes + 7 * id;
    global uint *slot = claim(table, filled, hash[0]);
    if (!slot) return;

    slot[0] = id;
    global ulong *wide = (global ulong *)(slot + 1);
    for (int i = 0; i < 3; i++) wide[i] = upsample(hash[2 * i + 1], hash[2 * i]);
    slot[7] = hash[6];
}
