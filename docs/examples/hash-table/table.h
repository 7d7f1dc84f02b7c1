// A table of ROWS rows, each with SLOTS slots of eight words.
#define SLOT_WORDS 8

// Takes the next free slot of the key's row, or gives 0 if the row is full.
static global uint *claim(global uint *table, global uint *filled, uint key) {
    const uint row = key % ROWS, slot = atomic_inc(&filled[row]);
    return slot < SLOTS ? table + (row * SLOTS + slot) * SLOT_WORDS : 0;
}
