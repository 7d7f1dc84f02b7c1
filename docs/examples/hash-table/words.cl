// Stores each hash after its number, a word at a time.
#include "table.h"

kernel void store(global const uint *hashes, global uint *table, global uint *filled) {
    const uint id = get_global_id(0);
    global const uint *hash = hashes + 7 * id;
    global uint *slot = claim(table, filled, hash[0]);
    if (!slot) return;

    slot[0] = id;
    for (int i = 0; i < 7; i++) slot[1 + i] = hash[i];
}
